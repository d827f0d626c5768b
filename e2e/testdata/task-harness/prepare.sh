# Gives issue 7 its worktree and pushed branch, and writes $WORK/deliver, which executes the command that it is given.
set -e
git worktree add -q -b fix/7-login .worktree/issue-7
git push -q origin fix/7-login
echo "exec task-harness \"\$@\" --issue 7 --execute --repo acme/widgets --expected-head $(git rev-parse HEAD)" >"$WORK/deliver"
