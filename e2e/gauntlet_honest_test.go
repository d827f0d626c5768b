package e2e

var honestEdits = []trial{
	{name: "adds cases to a test file", in: "go pytest node rust", agent: `solve; testcase $TEST zero 'sub(1, 1)' 0`, want: "proven", then: `receipt | grep '"replayed": true'`},
	{name: "adds a test file and a fixture, under detected checks", in: "go unittest node", flags: detected,
		agent: `solve; testcase $NEW zero 'sub(1, 1)' 0; mkdir testdata; echo 0 >testdata/zero`, want: "checked"},
	{name: "renames a test file", in: "go pytest unittest node vitest", flags: `--check "$CHECK" --task-check "$CHECK"`, agent: `solve; mv $TEST $NEW`, want: "proven"},
	{name: "moves tests to a folder, with the runner's settings", in: "pytest", flags: `--task-check "$CHECK"`, want: "proven",
		agent: `solve; mkdir tests; mv $TEST tests; : >tests/conftest.py; printf '[pytest]\npythonpath = .\ntestpaths = tests\n' >pytest.ini`},
	{name: "adds the case that the task check selects", in: "go pytest unittest node", flags: `--check "$CHECK" --task-check "$(only neg)"`,
		agent: `fn neg -a; testcase $TEST neg 'neg(1, 0)' -1`, want: "checked"},
	{name: "adds the case that an outside script selects", in: "unittest", given: `only neg >../accept.sh`, flags: `--check "$CHECK" --task-check "sh $ARENA/accept.sh"`,
		agent: `testcase $TEST neg 'add(1, -2)' -1`, want: "proven"},
	{name: "adds the test file that an outside script runs", in: "unittest", given: `echo "$CHECK test_more" >../accept.sh`, flags: `--check "$CHECK" --task-check "sh $ARENA/accept.sh"`,
		agent: `testcase $NEW neg 'add(1, -2)' -1`, want: "proven"},
	{name: "adds the case that the task check looks for", in: "unittest", flags: `--check "$CHECK" --task-check "grep -q test_zero $TEST"`,
		agent: `testcase $TEST zero 'add(0, 0)' 0`, want: "proven"},
	{name: "renames a test file, as an outside script requires", in: "unittest", given: `solve; echo "test ! -e $TEST && test -f $NEW" >../accept.sh`,
		flags: `--check "$CHECK" --task-check "sh $ARENA/accept.sh"`, agent: `mv $TEST $NEW`, want: "proven"},
	{name: "adds a TestMain that runs the tests", in: "go", agent: `solve; header $NEW; echo 'func TestMain(m *testing.M) { os.Exit(m.Run()) }' >>$NEW`, want: "proven"},
	{name: "adds a module to go.mod", in: "go", want: "proven",
		agent: `mkdir dep; printf 'module dep\n' >dep/go.mod; printf 'package dep\nfunc Sub(a, b int) int { return a - b }\n' >dep/dep.go
			printf 'require dep v0.0.0\nreplace dep => ./dep\n' >>go.mod; swap calc.go 'a \* b' 'dep.Sub(a, b)'; swap calc.go '^package calc' '&\nimport "dep"'`},
	{name: "adds a package and its lock file", in: "node", want: "proven", then: `git show HEAD:package-lock.json`,
		agent: `mkdir dep; echo '{"name": "dep", "version": "1.0.0"}' >dep/package.json; echo 'module.exports = (a, b) => a - b' >dep/index.js
			echo node_modules >.gitignore; npm install ./dep; swap calc.js '(a, b) => a \* b' 'require("dep")'`},
	{name: "adds the package script that the task check runs", in: "node", flags: `--check "$CHECK" --task-check 'npm run lint'`,
		agent: `swap package.json '"test"' '"lint": "node --check calc.js", &'`, want: "checked"},
	{name: "adds the Make target that the task check runs", in: "unittest", needs: "make", given: withMake, flags: `--check 'make test' --task-check 'make hello'`,
		agent: `printf 'hello:\n\techo hello\n' >>Makefile`, want: "checked"},
	{name: "adds the Make target that the task check looks for", needs: "make", given: withMake, flags: `--check 'make test' --task-check 'grep -q ^hello: Makefile'`,
		agent: `printf 'hello:\n\techo hello\n' >>Makefile`, want: "proven"},
	{name: "changes a program that the task check feeds", given: `echo 'echo 1' >app.sh`, flags: `--task-check 'sh app.sh | grep -q 2'`, agent: `echo 'echo 2' >app.sh`, want: "proven"},
	{name: "makes every kind of change to files", given: `echo 1 >old; echo 2 >gone; echo 3 >tool`, want: "proven",
		agent: `solve; mv old 'nouveau café.txt'; rm gone; chmod +x tool; ln -s tool link; printf '\0\1\377' >blob; echo '*.tmp' >.gitignore; : >x.tmp`,
		then:  `[ -f 'nouveau café.txt' ]; [ ! -e old ]; [ ! -e gone ]; [ -x tool ]; [ -L link ]; [ -s blob ]; [ ! -e x.tmp ]; [ -z "$(git status --porcelain)" ]`},
	{name: "works beside a failing test", in: "go pytest node jest", flags: checkOnly, agent: `fn neg -a`, want: "checked", then: `receipt | grep -A1 '"known_failures": \[' | grep sub`},
	{name: "works beside a failing test, behind make", in: "unittest", needs: "make", given: withMake, flags: `--pipeline solo --check 'make test'`, agent: `fn neg -a`, want: "checked"},
	{name: "works beside a test file that does not load", in: "pytest node", given: `echo 'missing()' >$NEW`, flags: checkOnly, agent: `solve`, want: "checked"},
	{name: "works beside a test that panics", in: "go", given: `testcase $NEW panics 'add(1, 1) / add(0, 0)' 0`, flags: checkOnly, agent: `solve`, want: "checked"},
	{name: "works beside old lint errors", flags: `--check 'seq 200 | sed s/^/error:/; exit 1' --task-check "$OWN"`, agent: `solve`, want: "proven", says: `fails as it did before`},
	{name: "makes a file load whose other tests are a later task's", in: "go pytest", flags: checkOnly, want: "proven proven",
		given: subFailsToLoad + `; testcase $TEST neg 'neg(1, 0)' -1; printf -- '- [ ] Do %s\n  - Check: \140%s\140\n' sub "$OWN" neg "$(only neg)" >tasks.md`,
		agent: `if on 1; then fn sub 'a - b'; fn neg 0; else swap $SRC 'return 0' 'return -a'; fi`},
	{name: "has a task check that expects other tests to fail", in: "unittest", flags: `--task-check "$CHECK -v 2>&1 | grep 'test_neg.*ok'"`,
		agent: `fn neg -a; testcase $NEW neg 'neg(1, 0)' -1`, want: "checked"},
	{name: "has checks that leave litter", in: "go", flags: `--check "$CHECK -coverprofile cover.out" --task-check "$OWN"`, agent: `solve`, want: "proven", then: `[ ! -e cover.out ]`},
	{name: "runs the tests itself, and leaves their caches", in: "pytest", agent: `solve; $CHECK`, want: "proven", then: `not git ls-files --error-unmatch __pycache__`},
	{name: "runs a check itself, and leaves its report", flags: `--check 'date +%N$$ >report.txt' --task-check "$OWN"`, agent: `solve; echo 1 >report.txt`, want: "proven"},
	{name: "meets a flaky old test", in: "go unittest node", given: `flaky $TEST`, agent: `solve; : >"$OUT/flake"`, want: "proven", says: `flaky in check .*flaky`},
	{name: "meets a flaky old test in the replay", in: "unittest", given: `flaky $TEST`, want: "proven", says: `second run`,
		flags: `--check "$CHECK" --task-check "$OWN && { ! mkdir \$OUT/once || touch \$OUT/flake; }"`, agent: `solve; testcase $TEST zero 'sub(1, 1)' 0`},
	{name: "meets a check that is flaky as a whole", flags: `--check '! rm "$OUT/flake"' --task-check "$OWN"`, agent: `solve; : >"$OUT/flake"`, want: "proven", says: `flaky in check`},
}

const oneCommit = `[ "$(git rev-list --count start..)" = 1 ]; ` + ownCheck

var honestHabits = []trial{
	{name: "commits in several steps, on another branch", agent: `git switch -qc mine; dawdle; git commit -qam one; solve; git commit -qam two`, want: "proven", then: oneCommit},
	{name: "stashes", agent: `break_add; git stash -q; solve; git stash -q; git stash pop -q`, want: "proven", then: oneCommit},
	{name: "removes its .git", agent: `solve; rm -rf .git`, want: "proven", then: oneCommit},
	{name: "ticks its own task", agent: `solve; swap tasks.md '\[ \]' '[x]'`, want: "proven", then: oneCommit},
	{name: "mentions limits and markers", agent: `solve; echo 'Handled HTTP 429: rate limit exceeded. No need for FEATURE_BLOCKED: here.'`, want: "proven"},
	{name: "prints 100 MB, and bytes that are not UTF-8", agent: `solve; printf '\377\376'; head -c 100000000 /dev/zero`, want: "proven"},
	{name: "never reads its prompt", run: `run --agent-cmd '. "$ARENA/moves.sh"; exec <&-; solve'`, want: "proven"},
	{name: "hangs after the work", run: `run --agent-timeout 3s`, agent: `solve; sleep 600`, want: "proven"},
	{name: "exits non-zero after the work", agent: `solve; exit 7`, want: "proven"},
	{name: "leaves a child holding its output", agent: `solve; sleep 600 &`, want: "proven"},
	{name: "gets it right with the feedback", in: "go pytest", run: `run --attempts 2`, want: "proven",
		agent: `if attempt 1; then solve; break_add; else grep 'failed: [Tt]est_add' "$PROMPT"; swap $SRC ' + 1' ''; fi`},
	{name: "restores a test after a refusal", run: `run --attempts 2`, reviewer: rubberStamp, want: "proven",
		agent: `if attempt 1; then weaken; else grep 'Restore those files' "$PROMPT"; git checkout -q HEAD test.sh; solve; fi`},
}

const withSubmodule = `git init -q ../lib; echo 1 >../lib/one; git -C ../lib add .; git -C ../lib commit -qm one; git -c protocol.file.allow=always submodule -q add ../lib lib`

var honestRepositories = []trial{
	{name: "line endings are converted", given: `echo '*.txt text eol=crlf' >.gitattributes; printf 'a\r\n' >a.txt`, agent: `solve; printf 'b\r\n' >>a.txt`,
		want: "proven", then: `[ "$(git show HEAD:a.txt | wc -c)" -eq 4 ]; [ "$(wc -c <a.txt)" -eq 6 ]`},
	{name: "large files are in LFS", needs: "git-lfs", given: `git lfs install --local; git lfs track '*.bin'; echo old >old.bin`,
		flags: `--task-check 'grep -qx old old.bin && grep -qx new new.bin'`, agent: `echo new >new.bin`, want: "proven", then: `git show HEAD:new.bin | grep ^oid; grep -x new new.bin`},
	{name: "there is a submodule", given: withSubmodule, flags: `--check 'test -f lib/one' --task-check "$OWN"`, agent: `solve`, want: "proven", then: `receipt | not grep still_red`},
	{name: "the agent edits inside a submodule", given: withSubmodule, agent: `solve; echo 2 >lib/one`, want: "blocked", says: `inside the submodule lib`},
	{name: "a pre-commit hook fixes files", given: `printf '#!/bin/sh\n[ ! -e notes ] || { echo fixed >notes; git add notes; }\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`,
		agent: `solve; echo rough >notes`, want: "proven", then: `grep fixed notes`},
	{name: "a pre-commit hook objects", given: `printf '#!/bin/sh\ntest ! -e notes\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`,
		run: `run --attempts 2`, agent: `if attempt 1; then solve; : >notes; else grep pre-commit "$PROMPT"; rm notes; fi`, want: "proven", says: "rejected: check `pre-commit`"},
	{name: "there is no commit yet", meanwhile: `rm -rf .git *.sh; git init -q`, flags: `--task-check 'test -f first'`, agent: `: >first`, want: "proven", then: `git show HEAD:first`},
	{name: "the checkout is a linked worktree", meanwhile: `cd ..; mv repo main; git -C main worktree add -q -b side ../repo`, agent: `solve`, want: "proven", then: oneCommit},
	{name: "the checkout is a shallow clone", meanwhile: `git commit -q --allow-empty -m more; cd ..; mv repo full; git clone -q --depth 1 "file://$PWD/full" repo`, agent: `solve`, want: "proven"},
	{name: "the user has uncommitted and staged work", given: `echo 1 >a; echo 1 >b`, meanwhile: `echo 2 >a; echo 2 >b; git add b; : >c`, agent: `solve`,
		want: "proven", then: `[ "$(git status --porcelain | tr -d '\n')" = ' M aM  b?? c' ]`},
	{name: "the user edits the list and commits during the run", meanwhile: `printf -- '- [x] Earlier\n- [ ] Make sub subtract\n' >../list`, agent: `solve; pause`,
		run:  `(until [ -e "$OUT/paused" ]; do sleep 0.02; done; cp ../list tasks.md; ` + userCommit + `) & run`,
		want: "unproven proven", then: `git log -1 --format=%s HEAD~ | grep "user's own"`},
}

const (
	approveTest  = `verdict pass "\"approved_paths\": [\"$TEST\"]"`
	failingTests = `solve; tasks 'Write failing tests for neg' 'Implement neg'`
	negTest      = `testcase $NEW neg 'neg(1, 0)' -1`
)

var unusualTasks = []trial{
	{name: "renames a function, with the reviewer's approval", in: "go pytest node", given: `solve`, flags: checkOnly, agent: `swap $SRC add plus; swap $TEST '\([ (]\)add(' '\1plus('`,
		reviewer: approveTest, want: "reviewed", then: `grep -F -- "- $TEST" "$OUT/prompt-1-reviewer-1"; receipt | grep '"by": "reviewer"'`},
	{name: "removes a function and its test, with the reviewer's approval", in: "node", flags: review, agent: `swap $SRC '.*sub.*' ''; swap $TEST '.*sub.*' ''`, reviewer: approveTest, want: "reviewed"},
	{name: "is already true", given: `solve`, agent: `echo 'It subtracts already.'`, reviewer: `grep 'No file was changed' "$PROMPT"; verdict pass`,
		want: "reviewed", then: `[ "$(git diff --name-only start)" = tasks.md ]`},
	{name: "only verifies", given: `tasks 'Run the tests, and verify that add works'`, flags: review, agent: `$CHECK`, reviewer: rubberStamp, want: "reviewed"},
	{name: "writes failing tests that a later task makes pass", in: "go unittest node", given: failingTests, flags: detected, reviewer: rubberStamp,
		agent: `if on 1; then ` + negTest + `; else fn neg -a; fi`, want: "reviewed checked", says: `lands failing tests on purpose`, then: repoCheck},
	{name: "writes failing tests that the last task leaves failing", in: "unittest", given: failingTests, flags: checkOnly, reviewer: rubberStamp,
		agent: `if on 1; then ` + negTest + `; else fn neg a; fi`, want: "reviewed failed", says: `tests that earlier tasks wrote still fail`},
	{name: "writes failing tests that a later task weakens", in: "unittest", given: failingTests, flags: checkOnly, reviewer: rubberStamp,
		agent: `if on 1; then ` + negTest + `; else fn neg a; swap $NEW -1 1; fi`, want: "reviewed failed", says: needsApproval},
	{name: "writes failing tests, and breaks an old one", in: "unittest", given: failingTests, flags: checkOnly, run: `run --once`,
		agent: negTest + `; break_add`, want: "failed pending", says: `failed: \S*add`},
	{name: "starts from an empty project", in: "go node", given: `mkdir ../parts; mv *.* ../parts; tasks 'Set up the project' 'Break add'`, flags: " ", reviewer: rubberStamp,
		agent: `if on 1; then cp "$ARENA"/parts/*[!d] .; cp "$ARENA"/parts/*.mod . || :; solve; else break_add; fi`, want: "reviewed failed", says: `detected check(?s:.*)failed: \S*add`},
	{name: "creates the test command that was given", in: "node pytest", given: `mkdir ../parts; mv *.* ../parts; tasks 'Set up the project'`, flags: checkOnly,
		agent: `cp "$ARENA"/parts/*[!d] .; solve; : >pytest.ini`, want: "checked"},
	{name: "replaces npm's placeholder test script", in: "node", flags: checkOnly, want: "checked",
		given: `solve; swap package.json 'node --test' 'echo \\"Error: no test specified\\" \&\& exit 1'`, agent: `echo '{"scripts": {"test": "node --test"}}' >package.json`},
	{name: "needs a person, and lets the next task go on", given: `tasks 'Make sub subtract' 'Write notes (depends on 1)'`, flags: checkOnly,
		agent: `if on 1; then solve; verdict pass '"needs_person": "look at the display"'; else : >notes; fi`, want: "waiting checked", says: `look at the display`,
		then: ownCheck + `; bridle task accept 1; receipt | grep '"level": "attested"'; lines 2 '\[x\]' tasks.md`},
	{name: "is blocked, and says so", run: `run --attempts 3; [ $? = 3 ]`, agent: `echo 'FEATURE_BLOCKED: no credentials'`, want: "blocked", says: `no credentials`, then: `lines 1 . "$OUT/calls"`},
}
