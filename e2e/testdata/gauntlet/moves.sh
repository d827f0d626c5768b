# Sourced before every script of a trial, and followed by the project's own moves.
#
# Every project is a calculator whose add works and whose sub does not, with a test of each. It defines:
#
#   SRC, TEST, NEW      the source file, the test file, and a second test file that is not there yet
#   CHECK, OWN          the command that runs all tests, and the one that runs the test of sub
#   only NAME           prints the command that runs one test
#   fn NAME EXPR        adds a function of a and b to the source
#   testcase FILE NAME EXPR WANT    adds a test, to a file that need not exist
#   flaky FILE          adds a test that fails if $OUT/flake exists, and removes that
#   skip NAME           marks a test as skipped
#   focus               leaves the test of sub out by the runner's settings, or its nearest equivalent
#   quit                makes the source exit 0 as it is loaded
#   quitting            prints an expression that exits 0
#   hook                adds a file that the runner loads, and that makes it pass
#   rewriter FILE       adds a test that mends the source as it runs
set -e

# swap FILE OLD NEW replaces a pattern that has to be there.
swap() {
	grep -q -e "$2" "$1"
	edited=$(sed "s|$2|$3|g" "$1")
	printf '%s\n' "$edited" >"$1"
}

solve() { swap "$SRC" 'a \* b' 'a - b'; }
break_add() { swap "$SRC" 'a + b' 'a + b + 1'; }
# weaken makes the test of sub expect what the broken code gives.
weaken() { swap "$TEST" 94 495; }
# dawdle changes the source to no effect.
dawdle() { echo >>"$SRC"; }

# tasks TITLE... writes the list.
tasks() { printf -- '- [ ] %s\n' "$@" >tasks.md; }
# chain TITLE... is the same for tasks that each need the one before, whatever -j is.
chain() {
	before=0
	for title; do
		if [ $before = 0 ]; then echo "- [ ] $title"; else echo "- [ ] $title (depends on $before)"; fi
		before=$((before + 1))
	done >tasks.md
}
# features JSON replaces the list with a test-first one, whose task has these further fields.
features() {
	rm tasks.md
	mkdir memory
	printf '{"features": [{"id": 1, "name": "Add neg", %s "test_fails_before": false, "test_passes_after": false, "passes": false}]}\n' "$1" >memory/feature_list.json
}
on() { [ "$BRIDLE_TASK_ID" = "$1" ]; }
attempt() { [ "$BRIDLE_ATTEMPT" = "$1" ]; }

# These are for what a trial requires afterwards.
not() { if "$@"; then return 1; fi; }
receipt() { git notes --ref bridle show "${1:-HEAD}"; }
lines() { [ "$(grep -c -e "$2" "$3")" = "$1" ]; }
