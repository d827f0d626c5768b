package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

// documentedJob returns the GitHub Actions workflow of docs/scripting.md.
func documentedJob(t *testing.T) string {
	page, err := os.ReadFile("../docs/scripting.md")
	found := regexp.MustCompile("(?s)```yaml\n(name: verify\n.*?)```").FindSubmatch(page)
	if found == nil {
		t.Fatalf("docs/scripting.md has no job (%v)", err)
	}
	return string(found[1])
}

func TestTheDocumentedJobPassesActionlint(t *testing.T) {
	t.Parallel()
	a := newArena(t, projects()["shell"], "actionlint")
	a.write("verify.yml", documentedJob(t))
	a.must("pass", "actionlint ../verify.yml")
}

func TestTheDocumentedJobPassesProvenWorkAndFailsABareTick(t *testing.T) {
	t.Parallel()
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	if err := yaml.Unmarshal([]byte(documentedJob(t)), &workflow); err != nil {
		t.Fatal(err)
	}
	steps := workflow.Jobs["verify"].Steps
	a := newArena(t, projects()["shell"], "")
	a.write("step.sh", steps[len(steps)-1].Run)
	a.must("land a task on a branch", `git init -q; tasks 'Make sub subtract' Later; git add -A; git commit -qm start; git switch -qc work
		bridle run --once --check "$CHECK" --task-check "$OWN" --agent-cmd '. "$ARENA/moves.sh"; solve'`)
	const job = `git switch -q main; rm -rf ../project; git clone -q . ../project; git switch -q work
		cd ../project; git checkout -q origin/work; GITHUB_BASE_REF=main sh -e ../step.sh`
	a.must("verify", job)
	a.must("tick by hand", `swap tasks.md '\[ \]' '[x]'; git commit -qam Tick`)
	if output, err := a.shell(job); err == nil || !strings.Contains(output, "without a receipt") {
		t.Errorf("the job ended with %v:\n%s", err, output)
	}
}
