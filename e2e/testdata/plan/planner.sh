# A scripted planner for a small shell project. Each function writes one step's document to $BRIDLE_OUTPUT.
constitution() { printf '# Constitution\n\n## Principles\n\n- Plain text in and out.\n'; }
spec() { printf '# Greeter\n\n## Requirements\n\n- FR-1 It greets.\n\n## Acceptance criteria\n\n- It prints hello.\n'; }
plan() { printf '# Plan\n\n## Stack\n\nPOSIX shell.\n\n## Checks\n\n- `%s`\n' "${1:-sh -n greet.sh}"; }
tasks() {
	cat <<'LIST'
## Phase 1: Greeting

- [ ] T001 Greet
  - Check: `sh greet.sh | grep hello`
- [ ] T002 Say goodbye
  - Depends on: T001
  - Check: `sh greet.sh | grep goodbye`
LIST
}

# act does what this call's role should.
act() {
	case $BRIDLE_ROLE-$BRIDLE_TASK_ID in
	implementer-T001) echo 'echo hello' >>greet.sh ;;
	implementer-T002) echo 'echo goodbye' >>greet.sh ;;
	*) "$BRIDLE_ROLE" >"$BRIDLE_OUTPUT" ;;
	esac
}
