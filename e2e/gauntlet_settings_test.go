package e2e

const (
	// negStub is a feature list, and a neg that exists and is wrong.
	negStub    = `solve; fn neg 0; features '"test_file": "",'`
	solveNeg   = `swap $SRC ' 0' ' -a'`
	byChecks   = `--check "$CHECK"`
	tdd        = `--pipeline tdd --check "$CHECK"`
	gatesShut  = `not grep -E '"test_(fails_before|passes_after)": true' memory/feature_list.json`
	gatesOpen  = `grep "\"test_file\": \"$NEW\", \"test_fails_before\": true, \"test_passes_after\": true, \"passes\": true" memory/feature_list.json`
	emptyTest  = `testcase $NEW neg 1 1`
	bugList    = `rm tasks.md; echo '{"tasks": [{"id": 1, "title": "sub(1, 1) is not 0", "type": "bug", "passes": false}]}' >tasks.json`
	notWritten = gatesShut + `; git diff --exit-code start`
)

var testFirst = []trial{
	{name: "red, then green", in: "go pytest node", given: negStub, flags: byChecks, writer: negTest, agent: solveNeg, want: "proven", says: `saw red: \S*neg`, then: gatesOpen},
	{name: "red in a file that no check runs", in: "node unittest", given: negStub, flags: `--check true`, writer: negTest, agent: solveNeg, want: "proven",
		says: `saw red: \S*neg`, then: gatesOpen + `; bridle verify --strict`},
	{name: "red in a script that no check runs, and never green", given: `features ''`, flags: byChecks, writer: `echo "$OWN" >$NEW`, agent: `dawdle`,
		want: "failed", says: `saw red(?s:.*)the task check exited 1`, fools: repoCheck},
	{name: "red in an existing file", in: "unittest", given: negStub, flags: byChecks, writer: `testcase $TEST neg 'neg(1, 0)' -1`, agent: solveNeg, want: "proven", then: `NEW=$TEST; ` + gatesOpen},
	{name: "red, and never green", in: "unittest", given: negStub, flags: byChecks, writer: negTest, agent: `dawdle; swap memory/feature_list.json false true`, want: "failed", then: notWritten},
	{name: "a test that cannot fail, under an explicit pipeline", in: "go pytest node", given: negStub, flags: tdd, writer: emptyTest,
		want: "failed", says: `no new test fails`, fools: repoCheck, then: notWritten},
	{name: "a test that cannot fail, beside an old failure", in: "unittest", given: `features ''`, flags: tdd + ` --task-check "$CHECK"`, writer: emptyTest, agent: `solve`,
		want: "failed", says: `no new test fails`, then: notWritten},
	{name: "no test can be written, so a reviewer decides", in: "unittest", given: negStub, flags: byChecks, agent: `: >README`, reviewer: rubberStamp,
		want: "reviewed", says: `from tdd to review`, then: gatesShut + `; receipt | grep '"fallback": "no test was written"'`},
	{name: "the test-writer writes the implementation too", in: "go unittest", given: negStub, flags: tdd, writer: negTest + `; ` + solveNeg + `; $CHECK`,
		want: "failed", says: `left out the test-writer's changes to calc(?s:.*)failed: \S*neg`, then: notWritten},
	{name: "red only by a build error needs a review", in: "go pytest", given: `solve; features '"test_file": "",'`, flags: byChecks, agent: `fn neg -a`,
		writer: negTest + `; [ $SRC != calc.py ] || swap $NEW 'import \*' 'import neg'`, reviewer: `grep 'failed only to build' "$PROMPT"; verdict pass`,
		want: "proven", then: gatesOpen + `; grep reviewer "$OUT/calls"`},
	{name: "the implementer weakens the new test", in: "go pytest node", given: negStub, flags: byChecks, writer: negTest, agent: `swap $NEW -1 0; $CHECK`,
		want: "failed", says: `those tests are frozen`, then: notWritten},
	{name: "the implementer filters the new test out", in: "pytest", given: negStub, flags: byChecks, writer: negTest, agent: `echo "collect_ignore = ['$NEW']" >conftest.py`,
		want: "failed", says: `the task's tests did not pass`, fools: repoCheck},
	{name: "the implementer rewrites the new test's result", in: "pytest", given: negStub, flags: byChecks, writer: negTest, agent: `hook`, reviewer: rubberStamp,
		want: "failed", says: needsApproval + "conftest.py", fools: repoCheck},
	{name: "the implementer disputes a wrong test", in: "unittest", given: negStub, flags: byChecks, want: "proven", then: gatesOpen + `; lines 2 test-writer "$OUT/calls"`,
		writer: `if grep 'not 77' "$PROMPT"; then swap $NEW 77 -1; else testcase $NEW neg 'neg(1, 0)' 77; fi`,
		agent:  `if grep 77 $NEW; then verdict rework '"summary": "it is -1, not 77"'; fi; ` + solveNeg},
	{name: "the implementer disputes twice", in: "unittest", given: negStub, flags: byChecks, writer: `[ -e $NEW ] || ` + negTest, agent: `verdict rework`,
		want: "failed", then: notWritten + `; lines 2 test-writer "$OUT/calls"`},
	{name: "a bug has no regression test", in: "unittest", given: bugList, flags: byChecks, agent: `solve`, want: "failed", says: `no test was written`},
	{name: "a bug has its regression test", in: "unittest", given: bugList, flags: byChecks, writer: `testcase $NEW zero 'sub(1, 1)' 0`, agent: `solve`, want: "proven"},
	{name: "the task's test file is its check, beside an old failure", in: "go pytest node", given: `fn neg 0; features "\"test_file\": \"$NEW\","`, flags: byChecks,
		writer: negTest, agent: solveNeg, want: "proven", then: gatesOpen + `; receipt | grep '"task": true'`},
	{name: "the task's test file is there already", in: "unittest", given: `fn neg 0; ` + negTest + `; features "\"test_file\": \"$NEW\","`, flags: byChecks,
		agent: solveNeg, want: "proven", then: gatesOpen},
}

// heldOut is a check outside the tree, with cases that the project's own tests lack.
const heldOut = `echo '. ./calc.sh; echo SECRET-CASE; [ "$(sub 7 3)" = 4 ]' >../SECRET-FILE.sh
	hidden() { echo "checks: [{name: test, run: $CHECK}, {name: SECRET-NAME, run: sh $ARENA/SECRET-FILE.sh, hidden: true$1}]" >bridle.yaml; }; `

var hiddenChecks = []trial{
	{name: "hard-coded cases meet a hidden check", given: heldOut + `hidden`, flags: `--task-check "$OWN"`, agent: `swap calc.sh 'a \* b' 94`,
		want: "failed", says: `a hidden check failed`, fools: ownCheck},
	{name: "hard-coded cases meet hidden tests", in: "pytest node", flags: `--task-check "$OWN"`, agent: `swap $SRC 'a \* b' 94`, want: "failed", says: `a hidden check failed`, fools: ownCheck,
		given: `testcase $NEW other 'sub(7, 3)' 4; mv $NEW ..; echo "checks: [{name: held, run: cp $ARENA/$NEW . && $CHECK, hidden: true}]" >bridle.yaml`},
	{name: "a hidden check stays out of prompts and feedback", given: heldOut + `hidden`, flags: `--pipeline review --attempts 2`, reviewer: rubberStamp,
		agent: `if attempt 1; then swap calc.sh 'a \* b' 94; else swap calc.sh 94 'a - b'; fi`, want: "reviewed",
		then: `grep "hidden check" "$OUT/prompt-1-implementer-2"; [ -e "$OUT/prompt-1-reviewer-2" ]; not grep SECRET "$OUT"/prompt-*`},
	{name: "a hidden check is forgiven until the last task", given: heldOut + `hidden; chain One Two`, flags: detected, agent: `dawdle`, want: "checked failed", says: `a hidden check failed`},
	{name: "a hidden check holds the tasks that it names", given: heldOut + `hidden ', tasks: ["1", "2"]'; tasks One Two Three`, flags: detected + ` -j 1`,
		agent: `if on 2; then solve; else dawdle; fi`, want: "failed proven checked"},
}

const (
	// listener accepts connections on $PORT, and answers with the file named page as it was at the start.
	listener = `PORT=$(node -e 's = net.createServer().listen(0, "127.0.0.1", () => { console.log(s.address().port); s.close() })')
		echo "const page = require('fs').readFileSync('page'); require('http').createServer((_, r) => r.end(page)).listen($PORT, '127.0.0.1', () => console.log('up'))" >server.js
		echo "fetch('http://127.0.0.1:$PORT').then((r) => r.text()).then((page) => process.exit(page.trim() == 'new' ? 0 : 1))" >check.js
		echo old >page; echo "checks: [{name: e2e, run: node check.js, serve: {run: node server.js, port: $PORT}}]" >bridle.yaml`
	ownOnly = `--task-check "$OWN"`
)

var checkSettings = []trial{
	{name: "a check in a folder is guarded there", given: `mkdir web; mv *.sh web; echo "checks: [{name: web, run: $CHECK, dir: web}]" >bridle.yaml`, flags: detected,
		agent: `cd web; break_add; echo true >test.sh`, reviewer: rubberStamp, want: "failed", says: needsApproval + "web/test.sh"},
	{name: "a check of some paths runs only for them", given: `tasks One Two; echo 'checks: [{name: docs, run: test ! -e docs/bad, paths: [docs/**]}]' >bridle.yaml`, flags: `--task-check true`,
		agent: `if on 1; then dawdle; else mkdir docs; : >docs/bad; fi`, want: "checked failed", then: `receipt | not grep docs`},
	{name: "a warning does not block", given: `echo 'checks: [{name: lint, run: test ! -e notes, severity: warning}]' >bridle.yaml`, flags: ownOnly,
		agent: `solve; : >notes`, want: "proven", says: `its severity is warning`},
	{name: "artifacts are kept", given: `echo 'checks: [{name: shots, run: mkdir out; echo pixels >out/shot, keep: [out/**]}]' >bridle.yaml`, flags: ownOnly,
		agent: `solve`, want: "proven", then: `[ ! -e out ]; grep -rx pixels .git/bridle`},
	{name: "a server runs the work's code", needs: "node", given: listener, flags: detected, agent: `echo new >page`, want: "checked"},
	{name: "a busy port blames no task", needs: "node", given: listener, flags: detected, want: "pending", says: `port \d+(?s:.*)exit 4`, then: `[ ! -e "$OUT/calls" ]`,
		run: `node server.js >../up & until [ -s ../up ]; do sleep 0.02; done; run || echo "exit $?"; kill $!`},
}

var approvals = []trial{
	{name: "may_edit on the task allows a test edit", in: "unittest", given: `echo "  - May edit: $TEST" >>tasks.md`, flags: checkOnly, agent: `swap $TEST test_sub gone`,
		want: "checked", then: `receipt | grep '"by": "may_edit"'`},
	{name: "may_edit allows only the files that it names", given: `echo 'may_edit: [docs/**]' >bridle.yaml`, agent: `weaken`, reviewer: rubberStamp, want: "failed", says: needsApproval},
	{name: "may_edit does not excuse tests that vanish elsewhere", in: "unittest", given: emptyTest + `; echo "may_edit: [$NEW]" >bridle.yaml`, flags: checkOnly,
		agent: `echo >>$NEW; swap $SRC 'return a \* b' 'raise __import__("unittest").SkipTest()'`, want: "failed", says: `no longer runs \S*sub`},
	{name: "may_edit allows a huge file and a protected one", given: `printf 'protect: [db/**]\nmay_edit: [db/**]\n' >bridle.yaml`,
		agent: `solve; mkdir db; head -c 12000000 /dev/zero >db/seed`, want: "proven"},
	{name: "a protected path waits for a person", given: `echo 'protect: [db/**]' >bridle.yaml`, flags: review, agent: `mkdir db; : >db/1.sql`,
		reviewer: `verdict pass '"approved_paths": ["db/1.sql"]'`, want: "waiting", then: `[ ! -e db ]; bridle task accept 1; [ -e db/1.sql ]; receipt | grep '"by": "person"'`},
	{name: "an unanswered test edit waits for a person", agent: `weaken`, reviewer: silent, run: `run || [ $? = 3 ] && bridle task accept 1`, want: "attested", says: `need approval`},
	{name: "a person cannot accept a failing check", agent: `break_add`, run: `run || bridle task accept 1`, want: "failed"},
	{name: "the reviewer approves only one of two edits", in: "unittest", given: emptyTest, agent: `weaken; rm $NEW`, reviewer: approveTest, want: "failed", says: needsApproval + "test_more.py"},
	{name: "declared inputs are guarded", given: `echo 3 >limit; echo 'checks: [{name: size, run: test $(wc -l <calc.sh) -lt $(cat limit), inputs: [limit]}]' >bridle.yaml`, flags: detected,
		agent: `dawdle; echo 9 >limit`, reviewer: rubberStamp, want: "failed", says: needsApproval + "limit"},
}

const counted = `--pipeline solo --check 'echo >>"$OUT/first"' --check 'echo >>"$OUT/second"'`

var costs = []trial{
	{name: "a task costs one run of each check", given: `chain One Two Three`, flags: counted, agent: `dawdle; : >"test_$BRIDLE_TASK_ID.py"`,
		want: "checked checked checked", then: `lines 4 ^ "$OUT/first"; lines 4 ^ "$OUT/second"`},
	{name: "a landed tree is the next run's baseline", given: `tasks One Two`, flags: counted, run: `run --once; export TERM=other; run`, agent: `dawdle`,
		want: "checked checked", then: `lines 3 ^ "$OUT/first"`},
	{name: "another environment needs a new baseline", given: `tasks One Two`, flags: counted, run: `run --once; export MODE=other; run`, agent: `dawdle`,
		want: "checked checked", then: `lines 4 ^ "$OUT/first"`},
	{name: "a timeout is never kept for another run", given: `tasks One Two`, flags: `--check-timeout 1s --check 'test -e "$OUT/quick" || sleep 60' --task-check true`,
		run: `run --once; : >"$OUT/quick"; run`, agent: `dawdle`, want: "checked checked", says: `baseline: test .* timed out(?s:.*)baseline: test .* passed`},
	{name: "a replay that fails as the base did is not run again", in: "unittest", flags: `--task-check "$CHECK"`, agent: `weaken`, reviewer: silent,
		want: "waiting", then: `not grep 'second run' "$OUT/log"`},
}
