agent:
  command: sh agent.sh # scripted; a real project names an agent, as in `name: copilot`
checks:
  - {name: syntax, run: sh -n words.sh}
task_check: sh test.sh "$BRIDLE_TASK_ID"
