agent: {command: '. "$TESTDATA/agent-lib.sh"; . "$TESTDATA/views/agent.sh"'}
pipeline: review
task_check: sh check.sh "$BRIDLE_TASK_ID"
checks:
  - {name: page, run: sh check.sh page, keep: [shots/**]}
protect: [schema.sql]
limits: {attempts: 2, prompts: 60}
