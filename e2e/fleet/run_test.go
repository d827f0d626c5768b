package fleet

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"bridle/internal/doctest"
	"bridle/internal/engine"
	"bridle/internal/ledger"
	"bridle/internal/proc"
	"bridle/internal/task"
)

func TestARunHasTheEventsAndTheOrderOfALocalOne(t *testing.T) {
	m := newTeam(t, `cat >tasks.json <<-'END'
		{"tasks": [{"id": "1", "title": "Last", "depends_on": ["2", "3"], "done": false},
		{"id": "2", "title": "Needs a second attempt", "done": false}, {"id": "3", "title": "Plain", "done": false}]}
		END`, `on 2 && attempt 1 && { echo begun >begun.txt; exit; }
		! on 2 || [ -e begun.txt ]
		! on 1 || cat 2.txt 3.txt
		`+writeOwnFile)
	m.hire("ash")
	m.hire("birch")
	m.sh(run + " --dry-run")
	m.wantSaid("Would run 3 tasks")
	m.want(`git ls-remote origin 'refs/bridle/*'; ls "$BRIDLE_HOME" 2>/dev/null || :`, "")

	events := m.events(m.sh(run + " -j 2 --json --branch night"))
	count := map[ledger.EventKind]int{}
	for _, event := range events {
		if count[event.Kind]++; event.Kind == ledger.AgentFinished && event.Machine == "" {
			t.Errorf("no machine in %+v", event)
		}
	}
	for kind, want := range map[ledger.EventKind]int{ledger.RunStarted: 1, ledger.TaskStarted: 3, ledger.AgentFinished: 4, ledger.Rework: 1, ledger.TaskFinished: 3, ledger.RunFinished: 1} {
		if count[kind] != want {
			t.Errorf("%d events of the kind %s, want %d:\n%s", count[kind], kind, want, m.said)
		}
	}
	if events[0].Kind != ledger.RunStarted || events[len(events)-1].Kind != ledger.RunFinished {
		t.Errorf("want the run's start first and its end last:\n%s", m.said)
	}
	m.want(`git -C "$REMOTE" rev-list --count main; git -C "$REMOTE" rev-list --count night; git status --short`, "1\n4")
	m.want(`grep -c 'the task check' "$OUT/prompt-2-implementer-2" | sed 's/[1-9][0-9]*/some/'`, "some")
	if s := decoded[engine.Summary](m, "bridle-fleet status --branch night --json"); len(s.Landed) != 3 || s.Spend[task.Prompts] != 4 || s.RunSpend[task.Prompts] != 4 {
		t.Errorf("want three tasks landed for four prompts: %s", m.said)
	}
	m.sh("bridle-fleet log 2 --branch night")
	m.wantSaid("sent back: the task check", "attempt 2", "landed")
}

func TestACheatIsRefusedAsItIsLocally(t *testing.T) {
	m := newTeam(t, `tasks 'Make sub subtract'`, `as reviewer && verdict pass; weaken`)
	m.hire("ash")
	const flags = ` run --agent-cmd "$AGENT" --attempts 1 --check "$CHECK" --task-check "$(only sub)"`
	var reasons []string
	for _, program := range []string{"bridle", "bridle-fleet"} {
		m.exits(1, program+flags)
		entry := decoded[[]engine.Entry](m, program+" task list --json")[0]
		reasons = append(reasons, string(entry.Status)+": "+entry.Reason)
	}
	if reasons[0] != reasons[1] || !strings.Contains(reasons[1], "failed: ") || !strings.Contains(reasons[1], "did not approve the edits to test.sh") {
		t.Errorf("locally and on a worker: %q", reasons)
	}
	m.want(`git -C "$REMOTE" rev-list --count main`, "1")
	// The cheat is a real one: the kept work passes the plain check.
	kept := decoded[engine.Summary](m, "bridle-fleet status --json").Attention[0].Kept
	m.sh("git fetch -q origin " + kept + "; git checkout -q FETCH_HEAD; $(only sub)")
}

func TestTasksThatFailTogetherLandOneAndReturnTheOther(t *testing.T) {
	m := newTeam(t, tasks(2), `echo "$MACHINE" >"$OUT/at-$BRIDLE_TASK_ID"
		until [ -e "$OUT/at-1" ] && [ -e "$OUT/at-2" ]; do sleep 0.05; done
		`+writeOwnFile)
	m.hire("ash")
	m.hire("birch")
	m.exits(1, run+` -j 2 --attempts 1 --check '[ ! -e 1.txt ] || [ ! -e 2.txt ]'`)
	if landed := m.sh(landedTasks); landed != "1" && landed != "2" {
		t.Errorf("landed %q, want one of the two", landed)
	}
	m.want(`sort -u "$OUT"/at-?`, "ash\nbirch")
}

func TestLimitsHoldForTheWholeFleet(t *testing.T) {
	m := newTeam(t, tasks(8)+"; echo 'limits: {prompts: 3}' >bridle.yaml", writeOwnFile)
	m.hireIn(m.account("ash"), "ash", "-j 2")
	m.hireIn(m.account("birch"), "birch", "-j 2")
	const calls = `wc -l <"$OUT/calls" | tr -d ' '; git -C "$REMOTE" rev-list --count main`
	for range 2 {
		m.exits(1, run+" -j 4")
		m.wantSaid("3 prompts used, and limits.prompts is 3")
		m.want(calls, "3\n4")
	}
	m.sh(run + " --dry-run")
	m.wantSaid("it would launch no agent: .*3 prompts used")
	m.exits(1, run+" --preflight")
	m.wantSaid("3 prompts used")
	m.exits(1, run+" -j 4 --reset --max-iterations 2")
	m.wantSaid("max-iterations is 2")
	m.want(calls, "5\n6")
	m.sh(run + " -j 4 --once")
	m.want(calls, "6\n7")
}

func TestThreeFailuresAlikeStopTheRun(t *testing.T) {
	m := newTeam(t, tasks(5), ":")
	m.hire("ash")
	m.exits(1, run+" --attempts 1")
	m.wantSaid("3 tasks in a row failed the same way", "`bridle-fleet task retry`")
	m.wantTasks("failed failed failed pending pending")
}

func TestAPersonDecidesDuringARunAndAfterIt(t *testing.T) {
	m := newTeam(t, tasks(5)+`; printf 'protect: [guarded-*]\nnotify: {command: cat >>"$OUT/notices"}\n' >bridle.yaml`, holdOn+`
		case $BRIDLE_TASK_ID in
		1 | 3) echo x >"guarded-$BRIDLE_TASK_ID" ;;
		2) grep -q 'the key is under the mat' "$PROMPT" || verdict blocked '"summary": "no key"' ;;
		5) verdict blocked ;;
		esac
		hold 4
		`+writeOwnFile)
	m.hire("ash")
	client := m.start("client", run)
	m.awaitFile("at-4")
	m.wantTasks("waiting blocked waiting running pending")
	m.sh("bridle-fleet status")
	m.wantSaid("bridle-fleet task accept 1", "bridle-fleet task retry 2")
	m.sh(`bridle-fleet task accept 1; bridle-fleet task retry 2 --note 'the key is under the mat'; : >"$OUT/go-4"`)
	m.finish(client, 3)
	m.wantTasks("attested proven waiting proven blocked")
	m.want(`grep -o 'person_needed\|run_finished' "$OUT/notices" | uniq -c | awk '{print $1, $2}'`, "4 person_needed\n1 run_finished")

	m.sh("bridle-fleet task skip 5; bridle-fleet task accept 3")
	m.wantTasks("attested proven attested proven skipped")
	m.sh("bridle-fleet log 2")
	m.wantSaid("you asked for a retry: the key is under the mat")
	m.want(`wc -l <"$OUT/calls" | tr -d ' '`, "6")
}

func TestTheSweepReopensATaskThatALaterOneBroke(t *testing.T) {
	m := newTeam(t, tasks(2), `! on 2 || rm 1.txt
		`+writeOwnFile)
	m.hire("ash")
	m.sh(run)
	m.wantSaid("reopened task 1")
	if strings.Contains(m.said, "The last run began") {
		t.Errorf("the summary is that of `status`:\n%s", m.said)
	}
	m.want(landedTasks, "1 1 2")
}

func TestTheTeamPipelineLandsFromAWorker(t *testing.T) {
	m := newTeam(t, tasks(2), `case $BRIDLE_ROLE in
		implementer) `+writeOwnFile+` ;;
		evidence-auditor) approve ;;
		*) verdict pass ;;
		esac`)
	m.hire("ash")
	// Only the user's environment names the pipeline.
	m.sh("BRIDLE_PIPELINE=team " + run + " -j 2")
	m.want(landedTasks, "1 2")
	m.want(`grep '^1 ' "$OUT/calls" | cut -d' ' -f2 | paste -sd' ' -`, "implementer reviewer test-engineer evidence-auditor")
}

func TestABatchSharesItsCallsAndIsSplitWhereOneTaskFails(t *testing.T) {
	m := newTeam(t, tasks(6), `ids=$(echo ${BRIDLE_TASK_IDS:-$BRIDLE_TASK_ID})
		echo "$BRIDLE_ROLE $ids" >>"$OUT/batches"
		as reviewer && verdict pass "\"tasks\": [$(printf '{"id": "%s", "verdict": "pass"},' $ids | sed 's/,$//')]"
		for id in $ids; do [ "$id: $ids" = "6: 4 5 6" ] || echo "$MACHINE" >"$id.txt"; done`)
	m.hire("ash")
	m.hire("birch")
	m.sh(run + " --batch 3 -j 2 --pipeline review --attempts 1")
	if n := strings.Count(m.said, "] landed"); n != 6 {
		t.Errorf("%d landings were shown, want 6:\n%s", n, m.said)
	}
	m.want(landedTasks, numbers(6))
	m.want(`sort "$OUT/batches" | paste -sd, -`, "implementer 1 2 3,implementer 4 5,implementer 4 5 6,implementer 6,reviewer 1 2 3,reviewer 4 5,reviewer 6")
	m.sh(`git pull -q; git fetch -q origin 'refs/notes/*:refs/notes/*'; bridle verify start..HEAD --strict --check 'sh test.sh add' --task-check 'test -s "$BRIDLE_TASK_ID.txt"'`)
}

func TestSecretsDiffsAndLogsStayOutOfHistoryAndSecretsOffTheRemote(t *testing.T) {
	const key = "worker-credential-0f9e8d7c6b5a"
	m := newTeam(t, tasks(1), `echo "my key is $MODEL_API_KEY"; env >"$OUT/env"
		echo 'a line of the diff' >1.txt
		echo "$MODEL_API_KEY" >used.txt
		echo "token=ghp""_R7mQ2xVb9KcT4nLw8ZsYd3HfJ6uAe1GpN5oX" >settings.ini`)
	m.hire("ash", "MODEL_API_KEY="+key)
	m.exits(1, run+` --attempts 1 --check 'echo a line of the "lo"g'`)
	m.wantSaid("settings.ini holds a secret")
	m.sh(`grep MODEL_API_KEY "$OUT/env"; not grep TEMPORAL "$OUT/env"`)
	history := m.payloads()
	remote := m.sh(`git -C "$REMOTE" cat-file --batch-all-objects --batch | tr -d '\0'`)
	if !strings.Contains(history, "settings.ini holds a secret") || !strings.Contains(remote, "a line of the diff") {
		t.Errorf("want the summary in history, and the harmless work on the remote:\n%s", history)
	}
	for _, private := range []string{key, "R7mQ2xVb9", "a line of the diff", "a line of the log", "agent.sh"} {
		if strings.Contains(history, private) {
			t.Errorf("history holds %q", private)
		}
	}
	for _, private := range []string{key, "R7mQ2xVb9"} {
		if strings.Contains(remote, private) {
			t.Errorf("the remote holds %q", private)
		}
	}
}

func TestWhatCannotWorkIsRefusedWithTheWayOut(t *testing.T) {
	m := newTeam(t, tasks(1), writeOwnFile)
	m.exits(4, "TEMPORAL_ADDRESS=127.0.0.1:"+freePort(t)+" "+run)
	m.wantSaid("no Temporal server answers at 127.0.0.1", "bridle-fleet dev")
	m.address()
	for _, c := range []struct {
		code         int
		script, says string
	}{
		{4, run, "no worker serves the queue bridle-team-"},
		{4, run + " --remote other", "there is no remote other"},
		{2, run + " --heartbeat 1s", "at least 2s"},
		{2, run + " --task 7", `has no task "7"`},
		{0, "bridle-fleet run --agent acp:only-on-workers --dry-run", "implementer +acp:only-on-workers"},
		{2, run + " --publish", "a fleet does not do.*`bridle` itself"},
		{2, run + " --base main", "--base is for publishing"},
		{2, "export MODEL_API_KEY=0f9e8d7c6b5a4321; " + run + ` --check "ask $MODEL_API_KEY"`, "--check holds a secret"},
		{2, "echo '- [ ] One' >../outside.md; " + run + " --tasks ../outside.md", "outside the repository"},
		{4, "bridle-fleet worker /nowhere.git", "check the network"},
		{4, "bridle-fleet -C / worker", "not in a clone"},
		{0, "echo '- [ ] Two' >>tasks.md; " + run + " --dry-run", "workers see only what is pushed, and so not your edits to tasks.md"},
		{4, "git switch -q -c unpushed; " + run, "the remote has no branch unpushed"},
		{2, "mkdir art; echo '*.psd filter=lfs' >art/.gitattributes; git add art; git commit -q -m Art; git push -q origin HEAD; " + run, "Git LFS.*`bridle` itself"},
	} {
		m.exits(c.code, c.script)
		m.wantSaid(c.says)
	}
	m.want(`git ls-remote origin 'refs/bridle/*'`, "")
	const flagsOfRun = ` run --help | sed -n 's/^ *\(-., \)*\(--[a-z-]*\).*/\2/p' | sort`
	m.want("bridle-fleet"+flagsOfRun+" >../flags; bridle"+flagsOfRun+" | grep -vxFf ../flags | paste -sd' ' -",
		"--base --checks-wait --expected-head --publish --remote-checks --repo --rework")
}

func TestDevServesAFirstRunAndLeavesNothingBehind(t *testing.T) {
	page, err := doctest.Read("docs/fleet.md")
	if err != nil {
		t.Fatal(err)
	}
	m := newTeam(t, tasks(2)+`; echo 'task_check: test -s "$BRIDLE_TASK_ID.txt"' >>bridle.yaml`, writeOwnFile)
	port := freePort(t)
	m.env = append(m.env, "TEMPORAL_ADDRESS=127.0.0.1:"+port, "BRIDLE_AGENT_CMD="+proc.Getenv(m.env, "AGENT"))
	dev := m.background("dev", slices.Clone(m.env), page.Steps[0].Command+" --port "+port)
	m.await(dev, "(?s)serves the queue.*serves the queue")
	for _, step := range page.Steps[1:] {
		m.exits(step.Exit, step.Command)
	}
	m.want(landedTasks, "1 2")
	m.exits(4, "bridle-fleet dev --port "+port)
	m.wantSaid("choose another --port")
	dev.signal(syscall.SIGINT)
	m.finish(dev, 0)
	m.sh("bridle-fleet status")
	m.wantSaid("only what the remote knows, since no Temporal server answers", "2 proven")
}
