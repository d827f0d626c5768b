# The agent, setup, checks and git filter of the crash tests; $1 says which.

# stage NAME stays there, once, if the test has asked for that, until it removes $OUT/holding.
stage() {
	if rm "$OUT/hold-$1" 2>/dev/null; then
		: >"$OUT/holding"
		while [ -e "$OUT/holding" ]; do sleep 0.05; done
	fi
}

agent() {
	# The lock is held for as long as any process of this agent lives, and one of them tries to stay.
	exec 9>"$OUT/agent${SIDE_BY_SIDE:+-$BRIDLE_TASK_ID}.lock"
	flock -n 9 || echo "$BRIDLE_TASK_ID $BRIDLE_ROLE" >>"$OUT/overlaps"
	(trap '' TERM INT HUP; exec setsid sleep 600) </dev/null >/dev/null 2>&1 &

	if [ "$BRIDLE_ROLE" = reviewer ]; then
		stage review
		printf '{"ticket": "%s", "verdict": "pass"}' "$BRIDLE_TICKET" >"$BRIDLE_REPORT"
		return
	fi
	line="attempt $BRIDLE_ATTEMPT $BRIDLE_TICKET"
	mkdir -p work
	echo "$line" >>"work/$BRIDLE_TASK_ID.txt"
	echo "$line" >>"$OUT/wrote-$BRIDLE_TASK_ID"
	stage agent
	# Side by side, the first two tasks conflict, and the rest can share a proof.
	case $SIDE_BY_SIDE$BRIDLE_TASK_ID in T* | yesT00[12])
		sed -i '/^[<=>|]\{7\}/d' shared.txt
		echo "$line" >>shared.txt
		;;
	esac
	echo "$line" >"work/$BRIDLE_TASK_ID.slow"
	[ ! -e "$OUT/big" ] || head -c "$(cat "$OUT/big")" /dev/zero | tr '\0' x >work/big.txt
	# A file becomes a directory, and a directory a file.
	rm -rf "file-$BRIDLE_TASK_ID" "dir-$BRIDLE_TASK_ID"
	mkdir "file-$BRIDLE_TASK_ID"
	echo new | tee "file-$BRIDLE_TASK_ID/inner" >"dir-$BRIDLE_TASK_ID"
	echo "Wrote $BRIDLE_TASK_ID."
}

case $1 in
agent) agent ;;
setup)
	mkdir -p deps
	stage setup
	echo built >deps/lib
	;;
check)
	if [ -d work ]; then stage check; else stage baseline; fi
	if [ -d work ] && rm "$OUT/fill" 2>/dev/null; then
		head -c 20000000 /dev/zero >"$TMPDIR/filler"
		rm "$TMPDIR/filler"
		exit 1
	fi
	test -f deps/lib
	;;
task-check)
	# The first task needs a second attempt.
	if [ "$BRIDLE_TASK_ID" = T001 ]; then need=2; else need=1; fi
	grep -qs "^attempt $need " "work/$BRIDLE_TASK_ID.txt"
	;;
smudge)
	# Git runs this in the middle of a landing, with some files written and the index locked.
	if [ -d .git/bridle ]; then
		: >"$OUT/landing"
		stage landing
		sleep 0.02
	fi
	cat
	;;
esac
