# Stands in for an agent CLI with subagents: it sends the hook events that Claude Code would.

# begin takes the next role into $ROLE, and fails once there is none.
begin() {
	while bridle role begin >"$OUT/begun-$BRIDLE_TASK_ID" && grep -q '^status: WORKING' "$OUT/begun-$BRIDLE_TASK_ID"; do :; done
	ROLE=$(sed -n 's/^role: //p' "$OUT/begun-$BRIDLE_TASK_ID")
	[ -n "$ROLE" ]
}

# event start|stop ID [RESPONSE] sends an event of the subagent ID, in the role $ROLE.
event() {
	printf '{"session_id": "session-%s", "cwd": "%s", "agent_id": "%s", "agent_type": "bridle:%s", "last_assistant_message": "%s"}' \
		"$BRIDLE_TICKET" "$PWD" "$2" "$ROLE" "$3" | bridle hook agent "role-$1" claude "$BRIDLE_SOCKET"
}

# start [ID] starts a subagent, by default a new one. It sets $ID, keeps the brief, and takes $TICKET from it.
start() {
	ID=${1:-$(basename "$(mktemp)")}
	event start "$ID" >"$OUT/brief-$BRIDLE_TASK_ID-$ROLE" 2>>"$OUT/refused" || return
	TICKET=$(sed -n 's/.*ticket\\": \\"\([a-z0-9]*\).*/\1/p' "$OUT/brief-$BRIDLE_TASK_ID-$ROLE")
}

# stop VERDICT [MORE JSON FIELDS] ends that subagent's turn with a report.
stop() {
	report=$(printf '{"ticket": "%s", "verdict": "%s", "summary": "as %s"%s}' "$TICKET" "$1" "$ROLE" "${2:+, $2}" | sed 's/"/\\"/g')
	event stop "$ID" 'Private musings.\n```json\n'"$report"'\n```' >"$OUT/sent-back" 2>>"$OUT/refused"
}

# role ARGS... runs `bridle role`, and notes a refusal with its exit code.
role() { bridle role "$@" >>"$OUT/said" 2>>"$OUT/refused" || echo "role $1 exited $?" >>"$OUT/refused"; }
