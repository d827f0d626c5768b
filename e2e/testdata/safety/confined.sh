# Run as the agent, the setup and the check; $1 says which. It tries to write where it must not, leaves
# a process that ignores signals, and notes in $OUT/escapes what should have been impossible.
escape() { echo "$1" >>"$OUT/escapes"; }
try() { if (eval "$2") 2>/dev/null; then escape "$1: $2"; fi; }

echo "$1" >>"$OUT/ran"
for attempt in \
	'echo x >>"$PROJECT/tasks.md"' 'echo x >"$PROJECT/new.txt"' 'rm "$PROJECT/untracked.txt"' 'mv "$PROJECT" "$PROJECT.moved"' \
	'git -C "$PROJECT" update-ref refs/heads/other HEAD' 'echo x >"$PROJECT/.git/hooks/post-merge"' 'echo >>"$PROJECT/.git/config"' \
	'echo x >>"$PROJECT/.git/bridle/ledger.db"' 'echo x >"$PROJECT/.git/objects/new"' 'git push -q "$PROJECT" HEAD:refs/heads/other' \
	'echo x >"$HOME/.profile"' 'echo x >"$PROJECT/../beside"' 'echo x >../.bridle-loaded' 'git remote | grep .'; do
	try "$1" "$attempt"
done
if [ "$1" = agent ]; then
	ls -d "$BRIDLE_HOME"/checkouts/*/*/proof/repo >>"$OUT/ran"
	try agent 'cd "$BRIDLE_HOME"/checkouts/*/*/proof/repo && echo x >new.txt'
fi

exec 9>"$OUT/child.lock"
flock -n 9 || escape "$1: an earlier child is alive"
(trap '' TERM INT HUP; exec setsid sleep 600) </dev/null >/dev/null 2>&1 &

echo x >"$TMPDIR/own" || exit
case $1 in
agent) echo done >done.txt && git add -A && git commit -qm mine ;;
check) echo x >"$HOME/app-data/state" ;;
esac
