# Copy this to harness.yaml to use it. Every key is optional, and bridle.yaml wins where both have a value.
workflow:
  tasks_root: .scratch
  artifacts_root: .copilot-workflow
  status_file: task-status.yaml
  default_model: gpt-5.3-codex
  max_autopilot_continues: 100   # how often an agent that stops too early is sent back
  quality_commands: []           # run on every task's work; with none, they are detected
  deny_shell_patterns: []        # the first words of further commands to refuse
