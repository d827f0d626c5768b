package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"bridle/internal/testenv"
)

func TestSandboxConfinesAgentsChecksAndSetup(t *testing.T) {
	t.Parallel()
	for _, sandbox := range []string{"bubblewrap", "landlock"} {
		t.Run(sandbox, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, trackedList, 1)
			// The repository is under the temporary directory, which must not open it to writes.
			r.env = append(r.env, "BRIDLE_SANDBOX="+sandbox, "TMPDIR="+r.top, "PROJECT="+r.repo,
				"CONFINED="+filepath.Join(testenv.Root(), "e2e", "testdata", "safety", "confined.sh"))
			const settings = `agent: {command: sh "$CONFINED" agent}
setup: {run: sh "$CONFINED" setup}
checks: [{name: test, run: sh "$CONFINED" check}]
task_check: test -f done.txt
sandbox:
  mode: required
`
			r.write(filepath.Join(r.repo, "bridle.yaml"), settings)
			r.sh(`mkdir "$HOME/app-data"`)
			if out, err := r.command("bridle run --dry-run").CombinedOutput(); err != nil && strings.Contains(string(out), "a sandbox is required") {
				testenv.Missing(t, sandbox+": "+string(out))
			}

			r.says(r.ends(r.start("exec bridle run"), 4), "check `test` could not write to "+r.top+"/home/app-data/state", "sandbox.write")
			r.write(filepath.Join(r.repo, "bridle.yaml"), settings+"  write: [~/app-data]\n")
			before := r.uncommitted()
			r.ends(r.start("exec bridle run"), 0)

			r.says(r.seen("ran"), "setup\n", "check\n", "agent\n", "/proof/repo\n")
			r.equal("escapes", "", r.seen("escapes"))
			r.equal("the user's uncommitted work", before, r.uncommitted())
			r.equal("refs", "refs/heads/main\nrefs/notes/bridle\n", r.sh("git for-each-ref --format='%(refname)'"))
			r.says(r.sh("git notes --ref bridle show"), `"sandbox": "`+sandbox+`"`)
			r.noProcessIsLeft()
		})
	}
}
