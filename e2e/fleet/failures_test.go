package fleet

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// holdOn makes the agent of one task wait, the first time only, until the test lets it go. It says on which machine.
const holdOn = `hold() {
	if on "$1" && mkdir "$OUT/held-$1" 2>/dev/null; then
		echo "$MACHINE" >"$OUT/at-$1"
		until [ -e "$OUT/go-$1" ]; do sleep 0.05; done
	fi
}
`

func TestThirtyTasksLandOnceWhateverFails(t *testing.T) {
	// Each held task and its neighbours wait for the one held before. Two held at once could leave no worker to take over.
	list := `for n in ` + numbers(30) + `; do
		echo "- [ ] Task $n"
		[ $n -lt 9 ] || echo "  - Depends on: $((n < 16 ? 4 : n < 23 ? 11 : 18))"
	done >tasks.md`
	m := newTeam(t, list, holdOn+"hold 4; hold 11; hold 18; hold 25\n"+writeOwnFile)
	m.server = newServer(t, filepath.Join(m.dir, "server"))
	t.Cleanup(func() { m.server.end() })
	workers := map[string]*process{"ash": m.hire("ash"), "birch": m.hire("birch"), "cedar": m.hire("cedar")}
	const command = run + " -j 3 --heartbeat 5s"
	client := m.start("client", command)

	workers[m.awaitFile("at-4")].end()
	m.await(client, `\[4\] landed`)

	paused := workers[m.awaitFile("at-11")]
	paused.signal(syscall.SIGSTOP)
	m.await(client, `\[11\] landed`)
	m.sh(`: >"$OUT/go-11"`)
	paused.signal(syscall.SIGCONT)

	m.awaitFile("at-18")
	m.server.end()
	m.await(client, "Temporal does not answer")
	m.sh(`: >"$OUT/go-18"`)
	m.server.start(t)

	m.awaitFile("at-25")
	client.end()
	m.sh(`: >"$OUT/go-25"`)
	eventually(t, "the run to go on with no client", m.story, func() bool { return strings.Contains(m.sh(landedTasks), "25") })

	m.sh(command)
	m.wantSaid(`30 .*30 proven`)
	m.want(landedTasks, numbers(30))
	m.want(`git -C "$REMOTE" rev-list --count main`, "31")
	m.sh(`git clone -q "$REMOTE" ../fresh; cd ../fresh; git fetch -q origin 'refs/notes/*:refs/notes/*'; not grep '\[ \]' tasks.md
		bridle verify --check 'sh test.sh add' --task-check 'test -s "$BRIDLE_TASK_ID.txt"'`)
	m.wantSaid("30 ")
	m.want(`cd ../fresh; git notes --ref bridle list | wc -l | tr -d ' '`, "30")
}

// The worker has made the commit, and is frozen before its push arrives. It thaws after another has landed the task.
func TestAWorkerThatComesBackCannotLandAgain(t *testing.T) {
	m := newTeam(t, tasks(1), writeOwnFile)
	m.write("slow-receive", `#!/bin/sh
if git show HEAD:tasks.md | grep -q '\[x\]' && mkdir "$OUT/held" 2>/dev/null; then
	echo frozen >"$OUT/frozen"
	until [ -e "$OUT/thaw" ]; do sleep 0.05; done
	git receive-pack "$@"
	echo over >"$OUT/pushed"
else
	exec git receive-pack "$@"
fi
`)
	zombie := m.hire("zombie", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=remote.origin.receivepack", "GIT_CONFIG_VALUE_0=sh "+filepath.Join(m.dir, "slow-receive"))
	client := m.start("client", run+" --heartbeat 4s")
	m.awaitFile("frozen")
	zombie.signal(syscall.SIGSTOP)
	m.hire("heir")
	m.finish(client, 0)
	m.wantSaid("heir takes over Land")
	tip := m.sh(`git -C "$REMOTE" rev-parse main`)

	m.sh(`: >"$OUT/thaw"`)
	zombie.signal(syscall.SIGCONT)
	m.awaitFile("pushed")
	m.want(`git -C "$REMOTE" rev-parse main`, tip)
	m.want(landedTasks, "1")
	m.want(`wc -l <"$OUT/calls" | tr -d ' '`, "1")
}

// The push has arrived, and the run never hears of it.
func TestAWorkerThatDiesAfterItsPushCostsNoSecondTurn(t *testing.T) {
	m := newTeam(t, tasks(2), writeOwnFile)
	m.sh(`cat >"$REMOTE/hooks/post-receive" <<-'END'
		#!/bin/sh
		if grep -q refs/heads/main && mkdir "$OUT/held" 2>/dev/null; then
			echo "$MACHINE" >"$OUT/pushed"
			until [ -e "$OUT/dead" ]; do sleep 0.05; done
		fi
		END
		chmod +x "$REMOTE/hooks/post-receive"`)
	workers := map[string]*process{"ash": m.hire("ash"), "birch": m.hire("birch")}
	client := m.start("client", run+" --heartbeat 4s")
	workers[m.awaitFile("pushed")].end()
	m.sh(`: >"$OUT/dead"`)
	m.finish(client, 0)
	m.wantSaid(`\[1\] landed`, `\[2\] landed`)
	m.want(landedTasks, "1 2")
	m.want(`wc -l <"$OUT/calls" | tr -d ' '`, "2")
}

func TestAStoppedWorkerAndACancelledRunKeepTheirWork(t *testing.T) {
	m := newTeam(t, tasks(1), `echo "$MACHINE" >>notes.txt
		if [ ! -e "$OUT/go" ]; then echo there >"$OUT/at-$MACHINE"; sleep 600; fi
		`+writeOwnFile)
	first := m.hire("ash")
	client := m.start("client", run)
	m.awaitFile("at-ash")
	m.sh("bridle-fleet status")
	m.wantSaid("1 running", "on ash")
	for _, other := range []string{" --attempts 9", " --reset", " --heartbeat 9s"} {
		m.exits(4, run+other)
		m.wantSaid("another run of the fleet holds the branch main")
	}
	m.exits(4, "bridle-fleet task skip 1")
	m.wantSaid("task 1 is running")

	first.signal(syscall.SIGTERM)
	m.finish(first, 0)
	m.hire("birch")
	m.awaitFile("at-birch")
	client.signal(syscall.SIGINT)
	m.finish(client, 130)
	m.wantSaid("the run goes on without this terminal")
	client = m.start("client-again", run)
	m.await(client, "following the run that is at work")

	m.sh("bridle-fleet cancel")
	m.wantSaid("stopped the run on main")
	m.finish(client, 130)
	m.want("bridle-fleet cancel", "no run is at work")
	m.sh(`: >"$OUT/go"; ` + run + " --attempts 1")
	m.want(`git -C "$REMOTE" show main:notes.txt`, "ash\nbirch\nbirch")
}

func TestSomeoneElsePushesMeanwhile(t *testing.T) {
	m := newTeam(t, tasks(1), holdOn+"hold 1\n"+writeOwnFile)
	m.hire("ash")
	client := m.start("client", run)
	m.awaitFile("at-1")
	m.sh(`echo mine >mine.txt; git add mine.txt; git commit -q -m Mine; git push -q; : >"$OUT/go-1"`)
	m.finish(client, 0)
	m.want(`git pull -q; git log --format=%s -2 HEAD^; cat mine.txt 1.txt`, "Mine\nstart\nmine\nash")
}

func TestARemoteThatDeclinesStopsTheRunAndLosesNothing(t *testing.T) {
	m := newTeam(t, tasks(1), writeOwnFile)
	m.sh(`printf '#!/bin/sh\n! grep -q refs/heads/main || { echo main is protected; exit 1; }\n' >"$REMOTE/hooks/pre-receive"; chmod +x "$REMOTE/hooks/pre-receive"`)
	m.hire("ash")
	m.exits(4, run)
	m.wantSaid("main is protected", "--branch")
	m.sh(`rm "$REMOTE/hooks/pre-receive"; ` + run)
	m.want(`wc -l <"$OUT/calls" | tr -d ' '`, "1")
}

func TestAKilledWorkersPromptCountsInLaterRuns(t *testing.T) {
	m := newTeam(t, tasks(2)+"; echo 'limits: {prompts: 2}' >bridle.yaml", holdOn+"hold 1\n"+writeOwnFile)
	first := m.hire("ash")
	client := m.start("client", run+" --heartbeat 4s")
	m.awaitFile("at-1")
	first.end()
	m.hire("birch")
	m.finish(client, 1)
	m.exits(1, run)
	m.wantSaid("2 prompts used")
	m.want(`wc -l <"$OUT/calls" | tr -d ' '; `+landedTasks, "2\n1")
	m.want(`bridle-fleet log 1 | grep -c 'implementer (the agent command)'`, "2")
}

func TestAPaidTurnOutlastsAnOutageOfTheRemote(t *testing.T) {
	m := newTeam(t, tasks(1), holdOn+"hold 1\n"+writeOwnFile)
	m.write("flaky-upload", `! rm "$OUT/refuse-once" 2>/dev/null && exec git upload-pack "$@"`)
	first := m.hire("ash", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=remote.origin.uploadpack", "GIT_CONFIG_VALUE_0=sh "+filepath.Join(m.dir, "flaky-upload"))
	m.write("cache/out/refuse-once", "")
	client := m.start("client", run)
	m.await(client, "Open-1 is to be done again: git fetch")
	m.awaitFile("at-1")
	m.sh(`mv "$REMOTE" "$REMOTE.away"; : >"$OUT/go-1"`)
	m.await(client, "ash keeps its work until it can push")
	// Not even a stop ends that at once.
	first.signal(syscall.SIGTERM)
	m.sh(`mv "$REMOTE.away" "$REMOTE"`)
	m.finish(first, 0)
	m.hire("birch")
	m.finish(client, 0)
	m.want(`wc -l <"$OUT/calls" | tr -d ' '; git -C "$REMOTE" show main:1.txt`, "1\nash")
}

// A receipt arrives for another branch between the landing's pull and its push.
func TestReceiptsOfAnotherBranchDoNotUndoALanding(t *testing.T) {
	m := newTeam(t, tasks(1), writeOwnFile)
	m.write("busy-receive", `if git show HEAD:tasks.md | grep -q '\[x\]' && mkdir "$OUT/noted" 2>/dev/null; then
	env -u GIT_DIR git -C "$1" notes --ref bridle add -m theirs main
fi
exec git receive-pack "$@"
`)
	m.hire("ash", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=remote.origin.receivepack", "GIT_CONFIG_VALUE_0=sh "+filepath.Join(m.dir, "busy-receive"))
	if m.sh(run); strings.Contains(m.said, "takes over") {
		t.Errorf("the landing was done again:\n%s", m.said)
	}
	m.want(`cd "$REMOTE"; git notes --ref bridle show main^; git notes --ref bridle show main | grep -o proven | uniq`, "theirs\nproven")
}

func TestAServerThatRefusesUpdatesStopsTheRun(t *testing.T) {
	m := newTeam(t, tasks(1), writeOwnFile)
	m.server = newServer(t, filepath.Join(m.dir, "server"), "--dynamic-config-value", "frontend.enableUpdateWorkflowExecution=false")
	t.Cleanup(m.server.end)
	m.hire("ash")
	m.exits(4, run)
	m.wantSaid("Temporal refuses the update")
	m.sh(`[ ! -e "$OUT/calls" ]`)
}
