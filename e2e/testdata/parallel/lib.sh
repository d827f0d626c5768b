# Lets a script decide which tasks meet in the merge queue. Its first task is the gate, whose proof keeps the
# queue busy until the others are in it. The run's events have to go to $OUT/log.

queued() { until [ "$(grep -c '"message":"merge queue"' "$OUT/log")" -ge "$1" ]; do sleep 0.02; done; }

# in_turn is for an implementer. The gate is done at once, and task N finishes as the Nth.
in_turn() {
	if [ "$BRIDLE_TASK_ID" = 1 ]; then
		echo open >gate.txt
		exit 0
	fi
	queued $((BRIDLE_TASK_ID - 1))
}

# suite N is for a repository check. It notes the tree that it runs on, and holds the gate until N tasks have queued.
suite() {
	git rev-parse 'HEAD^{tree}' >>"$OUT/suites"
	[ ! -e gate.txt ] || queued "$1"
}

# run is `bridle run` with the script's agent and check.sh.
run() { bridle run --json --agent-cmd ". '$TESTDATA/parallel/lib.sh'; $AGENT" --check ". '$TESTDATA/parallel/lib.sh'; . '$WORK/check.sh'" "$@" >"$OUT/log"; }
