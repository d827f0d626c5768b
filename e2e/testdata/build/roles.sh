# Honest roles for a build of greet.sh. A script sources this, redefines what it wants to, and calls play.

ROUND=${BRIDLE_TASK_ID#round-0}

GREETS='{"criterion": "greet.sh Ada prints Hello, Ada", "howToCheck": "run it with a name", "hardFail": true, "command": "sh greet.sh Ada | grep -qx \"Hello, Ada\""}'
EXPLAINS='{"criterion": "greet.sh starts with a comment on its use", "howToCheck": "read its first line", "hardFail": true}'
SCORES='"feature_completeness": 8, "functionality": 8, "ux_or_design_quality": 7, "code_quality": 9'

# contract CRITERIA [MORE JSON FIELDS] proposes one.
contract() {
	verdict pass "\"contract\": {\"goal\": \"Greet by name\", \"deliverables\": [\"a script\"], \"handoffPaths\": [\"greet.sh\"], \"verificationPlan\": [$1]${2:+, $2}}"
}

# evaluation VERDICT MET [SCORES [MORE JSON FIELDS]] says so of both criteria.
evaluation() {
	verdict "$1" "${4:+$4, }\"summary\": \"I read it\", \"evaluation\": {\"scores\": {${3:-$SCORES}}, \"nextActions\": [\"Greet in French\"],
		\"criteria\": [{\"number\": 1, \"met\": $2, \"evidence\": \"it echoes\"}, {\"number\": 2, \"met\": $2, \"evidence\": \"line 1 of greet.sh\"}]}"
}

specify() {
	verdict pass '"spec": {"title": "Greeter", "problem": "Nobody says hello", "userOutcomes": ["Is greeted"], "scope": {"mustHave": ["greet"]}, "risks": ["long names"]}'
}
propose() { contract "$GREETS, $EXPLAINS"; }
negotiate() { verdict pass; }
greet() { printf '# usage: greet.sh NAME\necho "%s, $1"\n' "${1:-Hello}" >greet.sh; }
work() { greet; }
evaluate() { evaluation pass true; }

# play takes the step that the prompt asks for, keeps the prompt as $OUT/STEP-ROUND, and adds a line to $OUT/steps.
play() {
	step=work
	grep -q '^## Write the spec' "$PROMPT" && step=specify
	grep -q '^## Propose the contract' "$PROMPT" && step=propose
	grep -q '^## Agree to it' "$PROMPT" && step=negotiate
	grep -q '^## Evaluate the round' "$PROMPT" && step=evaluate
	cp "$PROMPT" "$OUT/$step-$ROUND"
	echo "$step $ROUND" >>"$OUT/steps"
	"$step"
}
