package e2e

// These trials hold the rules on what one task or role leaves to another.

// byTAP writes a check that reports each test script by name. Its test of sub fails from the start.
const byTAP = `echo "$OWN" >test_sub.sh
	echo 'set -- test_*.sh; echo 1..$#; for t; do sh $t && echo "ok - $t" || { echo "not ok - $t"; code=1; }; done; exit ${code:-0}' >tap.sh; `

var promisesLeft = []trial{
	{name: "promised tests may grow, but not weaken or stay failing", flags: checkOnly + ` --check 'sh tap.sh' --attempts 2`, reviewer: rubberStamp,
		given: byTAP + `chain 'Write failing tests for neg' 'Cover zero' 'Implement neg'`,
		agent: `expect() { echo ". ./calc.sh; [ \$(neg $1) $2 ] || exit 1"; }
			case $BRIDLE_TASK_ID.$BRIDLE_ATTEMPT in
			1.1) echo 'neg() { echo 0; }' >>$SRC; expect 1 '= -1' >$NEW ;;
			2.1) expect 1 '!= 0' >$NEW ;;
			2.2) { expect 1 '= -1'; expect 0 '= 0'; } >$NEW ;;
			*) dawdle ;;
			esac`,
		want: "reviewed checked failed", says: needsApproval + `test_more.sh(?s:.*)earlier tasks wrote still fail: test_more.sh`},
	{name: "a promised suite has to load and pass, beside an old failure", in: "unittest", flags: checkOnly + ` --attempts 2`, reviewer: rubberStamp,
		given: `chain 'Write failing tests for neg' 'Implement neg'`, agent: `if on 1; then ` + importsNeg + `; elif attempt 1; then dawdle; else fn neg a; fi`,
		want: "reviewed failed", says: `still fail: test_more(?s:.*)still fail: \S*neg`},
	{name: "tests that hang are no failing tests", given: failingTests, flags: byScripts + ` --check-timeout 1s`, run: `run --once`,
		agent: `echo 'sleep 60' >$NEW`, want: "failed pending", says: `timed out`},
}

var testsLeft = []trial{
	{name: "a test-engineer adds tests to a Rust source file", given: `echo 'pub fn one() -> u8 { 1 }' >lib.rs`, want: "proven",
		run: `run --pipeline team --agent-cmd '. "$ARENA/team.sh"'`, reviewer: rubberStamp, agent: `solve`, then: `grep is_one lib.rs`,
		meanwhile: `cat >../team.sh <<-'END'
			. "$ARENA/agent.sh"
			as test-engineer && printf '#[cfg(test)]\nmod tests {\n    #[test]\n    fn is_one() { assert_eq!(super::one(), 1); }\n}\n' >>lib.rs
			as evidence-auditor && approve
			verdict pass
		END`},
}

// refused defines refused PATTERN FLAG..., which requires a verification to be refused for that cause.
const refused = `refused() { why=$1; shift; bridle verify "$@" >../said 2>&1 && return 1 || [ $? = 4 ]; grep "$why" ../said; }; `

var receiptsLeft = []trial{
	{name: "verify tells a fault of the machine from one of the work", needs: "sandbox", agent: `solve`, want: "proven",
		given: `echo 'setup: {run: test ! -e bad || touch "$ARENA/repo/stray", inputs: [bad]}' >bridle.yaml`,
		then: refused + `refused 'not on PATH' --check no-such-program
			: >bad; git add bad; git commit -qm stray; refused 'sandbox.write'`},
}
