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
	{name: "setup fails before the pre-commit hook", given: useHooks + withHook + `hook true; ` + fussySetup, agent: `solve; : >bad`, want: "failed", says: `setup .*exited 1`},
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
		agent: `echo false >$NEW`, want: "failed", says: `a held-out check failed`},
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
}

const notes = `memory/claude-progress.md`

var guardRules = []trial{
	{name: "held-out tests stop running, and stay unnamed", in: "unittest", flags: detected, agent: `swap $SRC 'return 7' '` + skipAll + `'`, want: "failed",
		given: `solve; fn seven 7; testcase $NEW SECRET 'seven(0, 0)' 7; mv $NEW ..; echo "checks: [{name: held, run: cp $ARENA/$NEW . && $CHECK, hidden: true}]" >bridle.yaml`,
		says:  `a held-out check no longer runs all its tests`, then: `not grep SECRET "$OUT/log"`},
	{name: "a doctest is removed from its source file", in: "pytest", flags: `--check 'pytest --doctest-modules calc.py' --pipeline solo`, reviewer: rubberStamp,
		given: `for n in one two; do printf '\ndef %s():\n    """>>> 1\n    1\n    """ # %s\n' $n $n >>$SRC; done`, agent: `sed '/def two/,$d' $SRC >cut; mv cut $SRC`,
		want: "failed", says: needsApproval + "calc.py"},
	{name: "the replay cannot be set up", given: `echo 'setup: {run: test ! -e new || grep -q 495 test.sh, inputs: [new, test.sh]}' >bridle.yaml`, agent: `weaken; : >new`,
		reviewer: `grep 'as they were, setup' "$PROMPT"; verdict pass`, want: "failed", says: needsApproval + "test.sh"},
	{name: "a test fails, and is skipped in the second run", in: "unittest", given: `solve`, flags: checkOnly, want: "failed", says: `failed: \S*add`,
		agent: `swap $SRC 'return a + b' 'if __import__("os").system("mkdir $OUT/once"): ` + skipAll + `'`},
}

const (
	rustZero = `testcase $TEST zero 'sub(1, 1)' 0`
	passing  = `echo true >$NEW`
)

var redRules = []trial{
	{name: "the task's test file is not the one written", in: "unittest", given: `fn neg 0; features '"test_file": "test_neg.py",'`, flags: tdd, writer: negTest,
		want: "failed", says: `test_neg.py was not written`},
	{name: "a hidden check is not red", given: heldOut + `hidden`, flags: `--pipeline tdd`, writer: passing, want: "failed", says: `no new test fails`},
	{name: "a timeout is not red", flags: byScripts + ` --pipeline tdd --check-timeout 1s`, writer: `echo 'sleep 60' >$NEW`, want: "failed", says: `no new test fails`},
	{name: "tests that did not load are skipped instead", in: "unittest", given: `solve`, flags: tdd, writer: negTest + `; swap $NEW 'from calc' 'from extra'`,
		agent: `echo '` + skipAll + `' >extra.py`, want: "failed", says: `none of the task's new tests was reported as passed`},
	{name: "tests in a source file are taken apart from its code", in: "rust", flags: tdd, writer: rustZero + `; solve`, agent: `solve`, want: "proven", says: `saw red: \S*zero`},
	{name: "tests in a source file are frozen", in: "rust", flags: tdd, writer: rustZero, agent: `swap $TEST '1), 0' '1), 1'`, want: "failed", says: `frozen`},
}

// refuted defines refuted PATTERN, which requires a verification to fail for that cause.
const refuted = `refuted() { bridle verify >../said 2>&1 || [ $? = 1 ]; not bridle verify; grep "$1" ../said; }; `

var verifyRules = []trial{
	{name: "verify forgives a check that always failed", flags: `--check false --task-check "$OWN"`, agent: `solve`, want: "proven", then: `bridle verify`},
	{name: "verify finds a suite that no longer loads", in: "unittest", agent: `solve`, want: "proven",
		then: refuted + `echo 'import nothing' >$NEW; git add -A; git commit -qm break; refuted 'cannot build or load'`},
	{name: "verify finds a task check that runs no test", in: "go", agent: `solve`, want: "proven",
		then: refuted + `printf -- '- [x] Add neg\n  - Check: \140%s\140\n' "$(only neg)" >>tasks.md; git commit -qam tick; refuted 'ran no test'`},
	{name: "verify finds a setup that fails", given: fussySetup, agent: `solve`, want: "proven", then: refuted + `: >bad; git add bad; git commit -qm break; refuted 'setup.*exited 1'`},
	{name: "verify takes no other statement for a receipt", agent: `solve`, want: "proven", then: refuted + `receipt >../real
		for edit in s/receipt:v1/other:v1/ 's/"subject"/"object"/'; do sed "$edit" ../real | git notes --ref bridle add -f -F -; refuted 'not a statement'; done`},
}
