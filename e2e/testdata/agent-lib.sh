# Sourced before every scripted agent. It keeps the prompt in $PROMPT, and adds a line to $OUT/calls.
PROMPT="$OUT/prompt-$BRIDLE_TASK_ID-$BRIDLE_ROLE-$BRIDLE_ATTEMPT"
cat >"$PROMPT"
echo "$BRIDLE_TASK_ID $BRIDLE_ROLE $BRIDLE_ATTEMPT" >>"$OUT/calls"

# verdict VERDICT [MORE JSON FIELDS] writes a report and exits.
verdict() {
	printf '{"ticket": "%s", "verdict": "%s"%s}\n' "$BRIDLE_TICKET" "$1" "${2:+, $2}" >"$BRIDLE_REPORT"
	exit 0
}

# as ROLE succeeds if that is this call's role.
as() { [ "$BRIDLE_ROLE" = "$1" ]; }

# pause lets the test act while the agent is at work: it makes $OUT/paused, and waits for $OUT/go.
pause() {
	: >"$OUT/paused"
	until [ -e "$OUT/go" ]; do sleep 0.02; done
}

# approve is an evidence-auditor's honest pass: the changed paths, and evidence for the first two criteria.
approve() {
	paths=$(git diff --name-only HEAD | sed 's/.*/"&"/' | paste -sd, -)
	verdict pass '"approved_paths": ['"$paths"'], "criteria": [{"criterion": 1, "evidence": "the check"}, {"criterion": 2, "evidence": "the test"}]'
}
