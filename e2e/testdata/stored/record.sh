#!/bin/sh
# Usage: record.sh BRIDLE DIR
#
# Has the binary BRIDLE work on a small project, and keeps in the new folder DIR what it stored and what it printed.
# Run it when a stored format gets a new version. TestStored holds every later version to each such folder.
set -eu
bridle=$(realpath "$1")
mkdir "$2" "$2/printed"
kept=$(realpath "$2")
scratch=$(mktemp -d /tmp/stored.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/project" "$scratch/home"
cd "$scratch/project"
bridle() { env -i PATH=/usr/bin:/bin HOME="$scratch/home" BRIDLE_HOME="$scratch/state" "$bridle" "$@"; }

git init -q -b main
git config user.name 'Test User'
git config user.email user@example.com
cat >tasks.md <<'EOF'
- [ ] T1 Write one.txt
- [ ] T2 Write two.txt
- [ ] T3 Write three.txt
- [ ] T4 Write four.txt
- [ ] T5 Write five.txt
- [ ] T6 Write six.txt
EOF
cat >bridle.yaml <<'EOF'
tasks: tasks.md
pipeline: review
checks:
  - {name: sound, run: 'test ! -e broken'}
  - {name: lint, run: 'true', severity: warning}
protect: [five.txt]
limits: {attempts: 2, prompts: 200}
EOF
cat >workflow.json <<'EOF'
{"id": "guide", "nodes": [
  {"id": "draft", "checks": [{"name": "written", "run": "test -s one.txt"}], "transitions": [{"to": "signoff"}]},
  {"id": "signoff", "type": "human_approval", "question": "Publish it?", "transitions": [{"when": "user.approved", "to": "done"}]},
  {"id": "done", "type": "terminal"}]}
EOF
echo .bridle/ >.gitignore
git add -A
git commit -q -m start

# T1 lands, T2 lands at its second attempt, T3 fails, T4 is blocked, T5 waits for a person and T6 is skipped.
agent='cat >/dev/null
say() { echo "{\"ticket\": \"$BRIDLE_TICKET\", \"verdict\": \"$1\", \"summary\": \"$2\"}" >"$BRIDLE_REPORT"; }
case $BRIDLE_TASK_ID-$BRIDLE_ROLE-$BRIDLE_ATTEMPT in
T2-reviewer-1) say rework "too short" ;;
*-reviewer-*) say pass "looks right" ;;
T1-*) echo 1 >one.txt ;;
T2-*) echo 2 >>two.txt ;;
T3-*) echo 3 >>three.txt; touch broken ;;
T4-*) say blocked "needs a key" ;;
T5-*) echo 5 >five.txt ;;
esac'
bridle task skip T6
bridle run --agent-cmd "$agent" || [ $? = 1 ]
bridle workflow step
bridle workflow step || [ $? = 3 ]
bridle check --report-id kept

# Each file is named for the command that printed it.
for command in status 'task list' 'task show T2' 'task show T3' 'task show T5' 'receipt T1' 'receipt T2' 'log T2' \
	'workflow status' 'workflow history' 'report kept'; do
	# shellcheck disable=SC2086
	bridle $command --json >"$kept/printed/$(echo "$command" | tr ' ' _).json" || true
done

# Every command with its flags, as the shell completion lists them.
surface() {
	echo "$*:" $(bridle __complete "$@" - 2>/dev/null | cut -f1 | grep '^-')
	for word in $(bridle "$@" --help | sed -n '/^Usage:/,/^Flags:/s/^  \([a-z][a-z-]*\)  *[A-Z].*/\1/p'); do
		[ "$word" = help ] || (surface "$@" "$word")
	done
}
surface >"$kept/commands.txt"

git bundle create -q "$kept/repository.bundle" --all
tar --create --gzip --owner 0 --group 0 --file "$kept/state.tar.gz" .git/bridle/ledger.db .git/bridle/logs .bridle
