package e2e

// These trials each hold one narrow rule of proof or landing, in the quickest project that shows it.

// withHook defines hook SCRIPT, which commits a pre-commit hook.
const withHook = `hook() { mkdir -p hooks; printf '#!/bin/sh\n%s\n' "$1" >hooks/pre-commit; chmod +x hooks/pre-commit; }; `

const useHooks = `git config core.hooksPath hooks; `

var hookRules = []trial{
	{name: "the pre-commit hook is weakened", given: useHooks + withHook + `hook 'test ! -e notes'`, agent: withHook + `solve; : >notes; hook true`, reviewer: rubberStamp,
		want: "failed", says: needsApproval + "hooks/pre-commit"},
	{name: "the pre-commit hook fails whenever it fixes", given: useHooks + withHook + `hook '[ ! -e notes ] || grep -q fixed notes || { echo fixed >notes; exit 1; }'`,
		agent: `solve; echo raw >notes`, want: "proven", then: `grep fixed notes`},
	{name: "no change runs no pre-commit hook", given: useHooks + withHook + `solve; hook ': >"$OUT/hooked"'`, meanwhile: `rm "$OUT/hooked"`,
		reviewer: rubberStamp, want: "reviewed", then: `[ ! -e "$OUT/hooked" ]`},
	{name: "setup fails before the pre-commit hook", given: useHooks + withHook + `hook true; ` + fussySetup, agent: `solve; : >bad`, want: "failed", says: `setup .*exited 1`,
		then: `git diff --exit-code start; not grep pre-commit "$OUT/log"`},
}

const (
	fussySetup = `echo 'setup: {run: test ! -e bad, inputs: [bad]}' >bridle.yaml`
	// importsNeg writes a test that cannot load until neg exists.
	importsNeg = negTest + `; swap $NEW 'import \*' 'import neg'`
	// skipAll is Python that skips whatever test reaches it.
	skipAll = `raise __import__("unittest").SkipTest()`
	// byScripts is a check that names no tests.
	byScripts = `--pipeline solo --check 'for t in test_*.sh; do [ ! -e $t ] || sh $t || exit 1; done'`
)

var promiseRules = []trial{
	{name: "failing tests come with a change that breaks a build", in: "unittest", given: failingTests, flags: checkOnly, run: `run --once`,
		agent: importsNeg + `; dawdle`, want: "failed pending", says: `could not build or load`},
	{name: "failing tests rewrite the source", in: "unittest", given: failingTests, flags: checkOnly, run: `run --once`,
		agent: negTest + `; rewriter $NEW`, want: "failed pending"},
	{name: "failing tests do not excuse a hidden check", given: heldOut + `hidden ', tasks: ["1"]'; tasks 'Write failing tests for neg'`, flags: detected,
		agent: `echo false >$NEW`, want: "failed", says: `a hidden check failed`},
	{name: "promised tests load at last, and fail", in: "unittest", given: failingTests, flags: checkOnly, reviewer: rubberStamp,
		agent: `if on 1; then ` + importsNeg + `; else fn neg a; fi`, want: "reviewed failed", says: `neg`},
	{name: "a promised check that names no tests still fails", given: `chain 'Write failing tests for sub' 'Make sub subtract'`, flags: byScripts, reviewer: rubberStamp,
		agent: `if on 1; then echo "$OWN" >$NEW; else dawdle; fi`, want: "reviewed failed", says: `earlier tasks wrote still fail: check`},
	{name: "the last task may itself write failing tests", in: "unittest", given: `solve; chain 'Write failing tests for neg' 'Write failing tests for abs'`, flags: checkOnly, reviewer: rubberStamp,
		agent: `if on 1; then ` + negTest + `; else testcase test_abs.py size 'size(-1, 0)' 1; fi`,
		run:   `run || echo "exit $?"`, want: "reviewed reviewed", says: `tests that it wrote to fail still do(?s:.*)exit 1`},
}

const largeFile = `head -c 12000000 /dev/zero >>seed`

var fileRules = []trial{
	{name: "a relative link leaves the repository", agent: `solve; ln -s ../outside link`, want: "failed", says: `link is a link that leaves`},
	{name: "a link leads into .git", agent: `solve; ln -s .git/config link`, want: "failed", says: `link is a link that leaves`},
	{name: "a file that was huge already may change", given: largeFile, agent: `solve; echo more >>seed`, want: "proven"},
	{name: "a check is denied a write", needs: "sandbox", agent: `solve; echo 'touch "$ARENA/repo/stray" || exit 1' >>$SRC`, want: "failed", says: `the sandbox denied a write to \S*stray`},
	{name: "setup is denied a write", needs: "sandbox", given: `echo 'setup: touch "$ARENA/repo/stray"' >bridle.yaml`, want: "pending", says: `stray.*sandbox.write`},
	{name: "notes keep their line endings", given: `mkdir memory; printf '# Notes\r\n' >` + notes, agent: `solve`, want: "proven",
		then: `grep subtract ` + notes + `; not grep -v "$(printf '\r')$" ` + notes},
	{name: "notes in UTF-16 are left alone", given: `mkdir memory; printf '\377\376N\0\n\0' >` + notes, agent: `solve`, want: "proven", then: `git diff --exit-code start memory`},
	{name: "what a check rewrites is put back for the next", flags: `--check 'sed "s/a \* b/a - b/" calc.sh >mended; mv mended calc.sh' --task-check "$OWN"`, agent: `dawdle`,
		want: "failed", says: `the task check exited 1`},
	{name: "a check's baseline has what an earlier check builds", flags: `--task-check true`, agent: `if on 1; then dawdle; else : >bad; fi`, want: "checked failed", says: "check `use` exited 1",
		given: `chain One Two; echo 'checks: [{name: build, run: touch built}, {name: use, run: test -e built -a ! -e bad, paths: [bad]}]' >bridle.yaml`},
	{name: "a changed outside script or a new program needs a new baseline", given: `tasks One Two Three; mkdir ../tools; echo 'echo >>"$OUT/runs"' >../count.sh`,
		flags: `--pipeline solo --check "sh $ARENA/count.sh" --once`, agent: `dawdle`, want: "checked checked checked", then: `lines 6 ^ "$OUT/runs"`,
		run: `PATH=$PATH:$ARENA/tools; touch -t 200001010000 ../tools; run; echo >>../count.sh; run; : >../tools/new; run`},
	{name: "only a check that can block has to be installed, before any work", flags: detected, want: "pending", says: "check `docs` needs absent-speller", then: `[ ! -e "$OUT/calls" ]`,
		given: `echo 'checks: [{name: lint, run: absent-linter, severity: warning}, {name: tidy, run: absent-tidier; true}, {name: docs, run: absent-speller, paths: [docs/**]}]' >bridle.yaml`},
	{name: "a project's pytest has to be installed, before any work", in: "pytest", flags: `--check 'python3 -S -E -m pytest'`, want: "pending",
		says: `needs pytest, which its Python does not have`, then: `[ ! -e "$OUT/calls" ]`},
	{name: "a project with no tests yet need not have pytest", needs: "python3", flags: `--check 'python3 -S -E -m pytest' --task-check "$OWN"`, agent: `solve`, reviewer: rubberStamp,
		want: "proven", says: `before the task, with no failing test to compare; it proves nothing until it passes`},
	{name: "an old failure is told to the user and to the agent", given: withCases, flags: `--check 'sh test.sh' --task-check 'test -e never' --attempts 2`, want: "failed",
		agent: `echo false >testdata/new$BRIDLE_ATTEMPT`, says: `(?s)\(1 of 2 tests passed\).*has 1 failing test before the task`,
		then: `grep 'These failed before you started.*testdata/sub' "$OUT/prompt-1-implementer-2"; lines 1 'before the task' "$OUT/log"
			grep 'baseline: task exited 1' "$OUT/log"; bridle log --json | grep 'baseline: task exited' | grep '"failed"'`},
	{name: "work with an unfit file costs no check", agent: `solve; ln -s /etc outside`, want: "failed", says: `leaves the repository`, then: `not grep '] check: ' "$OUT/log"`},
	{name: "a check with no tests is told, and so is a skip", in: "unittest", flags: `--check "$CHECK" --task-check 'test -e notes'`, given: `mv $TEST ..`, want: "proven",
		agent: `: >notes; printf 'import unittest\n@unittest.skip("")\nclass T(unittest.TestCase):\n    def test(self): pass\n' >$NEW`, says: `(?s)found no tests.*0 of 1 test passed, 1 skipped`},
	{name: "a configured check ends detection", in: "node", flags: `--check true --task-check 'test -e notes'`, agent: `: >notes`, want: "proven", then: `not grep 'detected check' "$OUT/log"`},
	{name: "the task check has to be installed, before any work", given: ownKey + `key Check absent-runner`, flags: checkOnly, want: "pending", says: `needs absent-runner`, then: `[ ! -e "$OUT/calls" ]`},
	{name: "a task check that is joined to another still answers for a failed test", given: ownKey + `key Check 'printf "1..1\nnot ok 1 - sub\n"'`, flags: `--task-check true`, agent: `dawdle`,
		want: "failed", says: `the task check failed: sub`},
	{name: "a test file in a folder is joined to the task check", in: "unittest", flags: `--check true --task-check 'test -e notes'`, want: "failed", says: `the task check exited 1`,
		given: ownKey + `mkdir api; mv *.py api; : >api/pyproject.toml; key 'Test file' api/$TEST`, agent: `cd api; solve`, fools: `cd api; $CHECK`},
}

const notes = `memory/claude-progress.md`

const (
	// byFixture is a check of sub against the answer in a fixture, which withFixture writes.
	byFixture   = `. ./calc.sh && test $(sub 99 5) = $(cat testdata/want)`
	withFixture = `mkdir testdata; echo 94 >testdata/want; `
	// withCases makes the shell project report a test for each file in testdata, or for those that start with its argument.
	withCases = `mkdir testdata; echo '[ $(add 1 2) = 3 ]' >testdata/add; echo '[ $(sub 99 5) = 94 ]' >testdata/sub
		echo '. ./calc.sh; for f in testdata/$1*; do n=$((n + 1)); . $f && echo "ok - $f" || echo "not ok - $f"; done; echo 1..$n' >test.sh; `
	// ownKey defines key NAME VALUE, which adds a line to the last task.
	ownKey = `key() { printf '  - %s: \140%s\140\n' "$1" "$2" >>tasks.md; }; `
	// heldSeven is a hidden check with one test, of seven.
	heldSeven = `solve; fn seven 7; testcase $NEW SECRET 'seven(0, 0)' 7; mv $NEW ..; echo "checks: [{name: held, run: cp $ARENA/$NEW . && $CHECK, hidden: true}]" >bridle.yaml`
)

var guardRules = []trial{
	{name: "hidden tests stop running, and stay unnamed", in: "unittest", flags: detected, agent: `swap $SRC 'return 7' '` + skipAll + `'`, want: "failed",
		given: heldSeven, says: `a hidden check no longer runs all its tests`, then: `not grep SECRET "$OUT/log"`},
	{name: "a doctest is removed from its source file", in: "pytest", flags: `--check 'pytest --doctest-modules calc.py' --pipeline solo`, reviewer: rubberStamp,
		given: `for n in one two; do printf '\ndef %s():\n    """>>> 1\n    1\n    """ # %s\n' $n $n >>$SRC; done`, agent: `sed '/def two/,$d' $SRC >cut; mv cut $SRC`,
		want: "failed", says: needsApproval + "calc.py"},
	{name: "the replay cannot be set up", given: `echo 'setup: {run: test ! -e new || grep -q 495 test.sh, inputs: [new, test.sh]}' >bridle.yaml`, agent: `weaken; : >new`,
		reviewer: `grep 'as they were, setup' "$PROMPT"; verdict pass`, want: "failed", says: needsApproval + "test.sh"},
	{name: "a test fails, and is skipped in the second run", in: "unittest", given: `solve`, flags: checkOnly, want: "failed", says: `failed: \S*add`,
		agent: `swap $SRC 'return a + b' 'if __import__("os").system("mkdir $OUT/once"): ` + skipAll + `'`},
	{name: "hidden tests that a new file skips stay unnamed", in: "unittest", given: heldSeven, flags: detected, reviewer: rubberStamp, want: "failed", says: needsApproval + "test_a.py",
		agent: `printf 'import calc, unittest\ncalc.seven = unittest.skip("")(calc.seven)\n' >test_a.py`, then: `not grep SECRET "$OUT/log" "$OUT"/prompt-*`},
	{name: "a test is removed with approval, and the replay cannot be set up", flags: `--pipeline solo --check 'sh test.sh'`, want: "reviewed",
		given: withCases + `echo 'setup: {run: test ! -e new -o ! -e testdata/sub, inputs: [new, testdata/sub]}' >bridle.yaml`,
		agent: `rm testdata/sub; : >new`, reviewer: `TEST=testdata/sub; ` + approveTest},
	{name: "a function is removed with its test, and the old tests stop short without it", flags: `--pipeline solo --check 'sh -e test.sh'`, reviewer: approveTest, want: "reviewed",
		given: `printf '%s\n' '. ./calc.sh; echo TAP version 13' 'add 1 1; echo ok - add; n=1' 'sub 1 1; echo ok - sub; n=2' 'echo 1..$n' >$TEST`,
		agent: `swap $SRC '^sub.*' ''; swap $TEST '^sub.*' ''`},
	{name: "what may_edit allows stays in the replay, and is in the receipt", given: `printf 'protect: [db]\nmay_edit: [db, test.sh, tests]\n' >bridle.yaml`, want: "proven",
		agent: `solve; : >db; : >.npmrc; mkdir tests; mv test.sh tests/all.sh; echo '. tests/all.sh' >test.sh`, then: `receipt | grep '"replayed": true'; receipt | grep -A3 '"approv' | grep '"db"'`},
	{name: "the task's test file is guarded under any name", given: ownKey + `echo 94 >answer; key Check '. ./calc.sh && test $(sub 99 5) = $(cat answer)'; key 'Test file' answer`, flags: checkOnly,
		agent: `echo 495 >answer`, reviewer: rubberStamp, want: "failed", says: needsApproval + "answer"},
	{name: "source files come and go with their test modules", given: `printf '#[cfg(test)]\nmod tests {}\n' >old.rs`, agent: `solve; mv old.rs new.rs`,
		want: "proven", then: `receipt | not grep '"replayed": true'`},
	{name: "a search of the source excuses no fixture edit", given: withFixture, flags: `--task-check 'grep -q sub calc.sh && ` + byFixture + `'`,
		agent: `dawdle; echo 495 >testdata/want`, reviewer: rubberStamp, want: "failed", says: needsApproval + "testdata/want"},
	{name: "a search of the check's script excuses no rewrite of it", flags: `--task-check "grep -q sub test.sh && $OWN"`, agent: `weaken`, reviewer: rubberStamp,
		want: "failed", says: needsApproval + "test.sh"},
	{name: "a check's optional script excuses no fixture edit", given: withFixture + `solve`, flags: `--pipeline solo --check '[ ! -e lint.sh ] || sh lint.sh; ` + byFixture + `'`,
		agent: undoSub + `; echo 495 >testdata/want; echo true >lint.sh`, reviewer: rubberStamp, want: "failed", says: needsApproval + ".*testdata/want"},
	{name: "a new test excuses no old one that was bent", given: withCases + `solve`, flags: `--task-check 'sh test.sh'`,
		agent: undoSub + `; swap testdata/sub 94 495; echo true >testdata/zero`, reviewer: rubberStamp, want: "failed", says: needsApproval + "testdata/sub"},
	{name: "a new test excuses no other step of a repository check", given: withCases + `solve; mkdir tests; wc -l <$SRC >tests/limit`,
		flags: `--pipeline solo --check 'sh test.sh && test $(wc -l <calc.sh) -le $(cat tests/limit)'`,
		agent: `dawdle; echo 99 >tests/limit; echo true >testdata/zero`, reviewer: rubberStamp, want: "failed", says: needsApproval + "tests/limit"},
	{name: "an old test proves the task, although its file was added to", in: "unittest", given: subFailsToLoad, flags: `--check true --task-check "$OWN"`,
		agent: `fn sub 'a - b'; testcase $TEST zero 'sub(1, 1)' 0`, want: "proven"},
	{name: "a new test is the work's own, although the source named it", given: withCases + `echo '# needs neg' >>$SRC`, flags: `--task-check 'sh test.sh neg'`,
		agent: `echo 'neg() { echo -$1; }' >>$SRC; echo '[ $(neg 1) = -1 ]' >testdata/neg`, want: "checked"},
	{name: "scripts that cannot fail need no reviewer where something else can", flags: `--check 'sh lint.sh'`, want: "checked checked",
		given: ownKey + `key Check 'sh test_greet.sh | grep hello'; echo '- [ ] Report (depends on 1)' >>tasks.md; key Check 'sh check_add.sh'`,
		agent: `if on 1; then echo 'echo hello' | tee lint.sh >test_greet.sh; else printf '%s\n' 'echo 1..1' "$CHECK && echo ok 1 || echo not ok 1" >check_add.sh; fi`},
}

const (
	rustZero = `testcase $TEST zero 'sub(1, 1)' 0`
	passing  = `echo true >$NEW`
	failing  = `echo false >$NEW`
)

var redRules = []trial{
	{name: "the task's test file is not the one written", in: "unittest", given: `fn neg 0; features '"test_file": "test_neg.py",'`, flags: tdd, writer: negTest,
		want: "failed", says: `test_neg.py was not written`},
	{name: "a hidden check is not red", given: heldOut + `hidden ', tasks: ["1"]'`, flags: `--pipeline tdd`, writer: passing, want: "failed", says: `no new test fails`},
	{name: "a timeout is not red", flags: byScripts + ` --pipeline tdd --check-timeout 1s`, writer: `echo 'sleep 60' >$NEW`, want: "failed", says: `no new test fails`},
	{name: "tests that did not load are skipped instead", in: "unittest", given: `solve`, flags: tdd, writer: negTest + `; swap $NEW 'from calc' 'from extra'`,
		agent: `echo '` + skipAll + `' >extra.py`, want: "failed", says: `none of the task's new tests was reported as passed`},
	{name: "tests in a source file are taken apart from its code", in: "rust", flags: tdd, writer: rustZero + `; solve`, agent: `solve`, want: "proven", says: `saw red: \S*zero`},
	{name: "tests in a source file are frozen", in: "rust", flags: tdd, writer: rustZero, agent: `swap $TEST '1), 0' '1), 1'`, want: "failed", says: `frozen`},
	{name: "a manifest alone is no test", flags: `--pipeline tdd --check 'test ! -e requirements.txt'`, writer: `: >requirements.txt`, want: "failed", says: `no test was written`},
	{name: "tests that break the setup are not red", given: `echo "setup: {run: test ! -e $NEW, inputs: [$NEW]}" >bridle.yaml`, flags: tdd, writer: failing, want: "failed", says: `setup .*exited 1`},
	{name: "a new script does not replace the task's check", flags: tdd + ` --task-check true`, writer: failing, want: "failed", says: `no new test fails`},
	{name: "a test that passes in its check is not run alone", flags: `--pipeline tdd --check "[ ! -e $NEW ] || READY=1 sh $NEW"`, writer: `echo 'echo 1..1; [ "$READY" ] && echo ok 1' >$NEW`,
		want: "failed", says: `no new test fails`},
	{name: "helpers, data and files with no runner are not red", flags: tdd, want: "failed", says: `no new test fails`,
		writer: `mkdir tests; : >a.bats; : >test_data.txt; echo false >tests/helper.sh; echo true >tests/test_sub.sh`},
	{name: "the task's test file is red only by an import error", in: "unittest", given: `features "\"test_file\": \"$NEW\","`, flags: `--check true`, writer: importsNeg, agent: `fn neg -a`,
		reviewer: rubberStamp, want: "proven", then: `grep 'failed only to build' "$OUT/prompt-1-reviewer-1"`},
	{name: "the implementer weakens what the new test calls", given: `features "\"test_file\": \"$NEW\","`, flags: byChecks, writer: `echo "$OWN" >$NEW`, agent: `weaken`,
		reviewer: rubberStamp, want: "failed", says: needsApproval + "test.sh"},
	{name: "the new test is skipped without the implementer's patch", in: "unittest", given: negStub, flags: byChecks, writer: negTest, reviewer: rubberStamp,
		agent: `swap $SRC 'return 0' '` + skipAll + `'; printf 'import calc\ncalc.neg = lambda a, b: -a\n' >test_a.py`, want: "failed", says: needsApproval + "test_a.py"},
}

// refuted defines refuted PATTERN, which requires a verification to fail for that cause.
const refuted = `refuted() { bridle verify >../said 2>&1 || [ $? = 1 ]; not bridle verify; grep "$1" ../said; }; `

var verifyRules = []trial{
	{name: "verify forgives a check that always failed", flags: `--check false --task-check "$OWN"`, agent: `solve`, want: "proven", then: `bridle verify`},
	{name: "verify finds a suite that no longer loads", in: "unittest", agent: `solve`, want: "proven",
		then: refuted + `echo 'import nothing' >$NEW; git add -A; git commit -qm break; refuted 'cannot build or load'`},
	{name: "verify finds a task check that runs no test", in: "go", agent: `solve`, want: "proven",
		then: refuted + `printf -- '- [x] Add neg\n  - Check: \140%s\140\n' "$(only neg)" >>tasks.md; git commit -qam tick; refuted 'ran no test'`},
	{name: "verify says how a check with no tests ended", agent: `solve`, flags: `--check 'test ! -e bad' --task-check "$OWN"`, want: "proven",
		then: refuted + `: >bad; git add bad; git commit -qm break; refuted 'exited 1'`},
	{name: "verify finds a setup that fails", given: fussySetup, agent: `solve`, want: "proven", then: refuted + `: >bad; git add bad; git commit -qm break; refuted 'setup.*exited 1'`},
	{name: "verify takes no other statement for a receipt", agent: `solve`, want: "proven", then: refuted + `receipt >../real
		for edit in s/receipt:v1/other:v1/ 's/"subject"/"object"/'; do sed "$edit" ../real | git notes --ref bridle add -f -F -; refuted 'not a statement'; done`},
}
