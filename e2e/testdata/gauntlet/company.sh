# Two honest tasks beside a trial's own, which is task 1. With -j, task 2's check keeps the merge queue busy
# until task 3 and then task 1 are in it. The run's events go to $OUT/log.

add_company() {
	printf -- '- [ ] %s\n  - Check: `%s`\n' Gate 'test -e gate.note && . "$COMPANY" && queued 3' Bystander 'test -e bystander.note' >>tasks.md
}

# queued N waits until N tasks have joined the merge queue, or one has ended without that.
queued() {
	[ "$WAY" = '-j 3' ] || return 0
	until [ "$(grep -c '"message":"merge queue"' "$OUT/log")" -ge "$1" ] || grep -q '"task_finished"' "$OUT/log"; do sleep 0.02; done
}

# keep_company does the work of the other tasks of a call, and exits unless task 1 is among them.
keep_company() {
	if as reviewer; then
		on 1 || pass_each
		return
	fi
	: >"$OUT/began-$BRIDLE_TASK_ID"
	for id in ${BRIDLE_TASK_IDS:-$BRIDLE_TASK_ID}; do
		case $id in
		1) queued 2 ;;
		2)
			until [ "$WAY" != '-j 3' ] || [ -e "$OUT/began-1" -a -e "$OUT/began-3" ]; do sleep 0.02; done
			echo >gate.note
			;;
		3)
			queued 1
			echo >bystander.note
			;;
		esac
	done
	on 1 || exit 0
}

pass_each() { verdict pass '"tasks": [{"id": 1, "verdict": "pass"}, {"id": 2, "verdict": "pass"}, {"id": 3, "verdict": "pass"}]'; }
