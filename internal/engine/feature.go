package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/fault"
	"bridle/internal/kit"
	"bridle/internal/planning"
	"bridle/internal/stack"
	"bridle/internal/text"
)

// maxIdea bounds an idea, in bytes.
const maxIdea = 64 << 10

// FeatureOptions say which feature to plan, and which of its documents.
type FeatureOptions struct {
	// Idea starts a new feature, unless it is the current one's. Name replaces the name that is made from it.
	Idea, Name string
	// Feature names a folder under specs/ that exists.
	Feature string
	// Steps are done whether or not their documents exist. With none, the missing documents are written.
	Steps []planning.Step
	// Note tells the agents what the user wants changed.
	Note  string
	Stack planning.Stack
	// Ask, if set, puts the questions about the stack to the user.
	Ask func() ([]planning.Answer, error)
}

// A FeaturePlan is the planning of one feature: what is to be done, and then what was.
type FeaturePlan struct {
	// Feature is empty where only the constitution is written.
	Feature planning.Feature `json:"feature,omitempty"`
	Branch  string           `json:"branch"`
	// New is set if the feature and its branch did not exist before.
	New   bool            `json:"new,omitempty"`
	Steps []planning.Step `json:"steps"`
	// Documents are those that were written, or that were validated.
	Documents []Document `json:"documents"`
	Skills    []string   `json:"skills,omitempty"`
	// Next is the command to go on with.
	Next string `json:"next,omitempty"`

	options FeatureOptions
}

// A Document is one step's result.
type Document struct {
	planning.Review
	// Commit is empty if nothing had to be committed.
	Commit string `json:"commit,omitempty"`
}

// Feature works out which feature and which steps some options stand for. It writes nothing.
func (p *Project) Feature(options FeatureOptions) (*FeaturePlan, error) {
	if err := p.NeedRepo(); err != nil {
		return nil, err
	}
	if options.Idea = strings.TrimSpace(options.Idea); len(options.Idea) > maxIdea {
		return nil, fault.Input("the idea is over %d KB", maxIdea>>10).Try("commit the long text as a file, and name that file in a short idea")
	}
	plan := &FeaturePlan{options: options, Steps: []planning.Step{}, Documents: []Document{}}
	var err error
	if plan.Branch, err = p.Repo.CurrentBranch(); err != nil {
		return nil, err
	}
	if !slices.Equal(options.Steps, []planning.Step{planning.Constitution}) {
		if err := p.chooseFeature(plan); err != nil {
			return nil, err
		}
	}
	for _, step := range planning.Steps() {
		if slices.Contains(options.Steps, step) || len(options.Steps) == 0 && !p.isWritten(plan.Feature, step) {
			plan.Steps = append(plan.Steps, step)
		}
	}
	plan.options.Stack.Detected = stack.Detect(os.DirFS(p.Root)).String()
	return plan, p.checkSources(plan)
}

func (p *Project) chooseFeature(plan *FeaturePlan) (err error) {
	options := &plan.options
	switch current := p.branchFeature(); {
	case options.Feature != "":
		plan.Feature, err = p.findFeature(options.Feature)
	case current != "" && (options.Idea == "" || p.isIdeaOf(current, *options)):
		plan.Feature = current
	case options.Idea == "":
		plan.Feature, err = p.findFeature("")
	default:
		plan.Feature, err = p.newFeature(cmp.Or(options.Name, planning.Name(options.Idea)), plan.Branch)
		plan.New, plan.Branch = true, string(plan.Feature)
	}
	options.Idea = cmp.Or(options.Idea, p.ideaOf(plan.Feature))
	return err
}

// branchFeature returns the feature whose branch is checked out, or "".
func (p *Project) branchFeature() planning.Feature {
	if p.Repo == nil {
		return ""
	}
	branch, _ := p.Repo.CurrentBranch() // with no branch there is no such feature
	if feature := planning.Feature(path.Base(branch)); branch != "" && p.holds(feature.Dir()) {
		return feature
	}
	return ""
}

func (p *Project) ideaOf(feature planning.Feature) string {
	return strings.TrimSpace(string(p.document(feature.IdeaFile())))
}

func (p *Project) isIdeaOf(feature planning.Feature, options FeatureOptions) bool {
	sameName := options.Name == "" || strings.HasSuffix(string(feature), "-"+strings.ToLower(text.Slug(options.Name)))
	return sameName && slices.Equal(strings.Fields(p.ideaOf(feature)), strings.Fields(options.Idea))
}

func (p *Project) features() []string {
	var names []string
	entries, _ := os.ReadDir(filepath.Join(p.Root, planning.SpecsDir)) // with no folder there are none
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// findFeature takes a folder's name, its path or its number. With none of those, it takes
// the feature of the configured list, or the only one.
func (p *Project) findFeature(name string) (planning.Feature, error) {
	names := p.features()
	wanted := path.Base(cmp.Or(name, path.Dir(p.Settings.Tasks)))
	matches := slices.DeleteFunc(slices.Clone(names), func(n string) bool { return n != wanted && !strings.HasPrefix(n, wanted+"-") })
	switch {
	case len(matches) == 1:
		return planning.Feature(matches[0]), nil
	case slices.Contains(matches, wanted):
		return planning.Feature(wanted), nil
	case len(names) == 0:
		return "", fault.Input("there is no feature under %s/ yet", planning.SpecsDir).Try("start one with `bridle plan \"your idea\"`")
	case name == "" && len(names) == 1:
		return planning.Feature(names[0]), nil
	case name == "":
		return "", fault.Input("there are %d features: %s", len(names), text.List(names, 10)).Try("choose one with --feature, or give a new idea")
	}
	return "", fault.Input("no one feature is called %q", text.Line(name, 80)).Try("use one of %s", text.List(names, 10))
}

// newFeature counts features that are still on branches of their own too, so that no two get one number.
func (p *Project) newFeature(name, currentBranch string) (planning.Feature, error) {
	highest := 0
	for _, existing := range p.features() {
		highest = max(highest, planning.Feature(existing).Number())
	}
	refs, err := p.Repo.Refs("refs/heads/")
	if err != nil {
		return "", err
	}
	remote, err := p.Repo.Refs("refs/remotes/")
	for _, ref := range slices.Concat(refs, remote) {
		if other := planning.Feature(path.Base(ref)); other.Number() > highest {
			tip, _ := p.Repo.Resolve(ref) // a broken ref holds no feature
			if entry, _ := p.Repo.Lookup(tip.Tree, other.Dir()); entry.Exists() {
				highest = other.Number()
			}
		}
	}
	for number := highest + 1; ; number++ {
		branch := fmt.Sprintf("%03d-%s", number, strings.ToLower(text.Slug(name)))
		if branch == currentBranch || !slices.Contains(refs, "refs/heads/"+branch) {
			return planning.Feature(branch), err
		}
	}
}

// specKitConstitution is where Spec Kit keeps the constitution.
const specKitConstitution = ".specify/memory/constitution.md"

func (p *Project) isWritten(feature planning.Feature, step planning.Step) bool {
	return !isBlank(p.document(feature.File(step))) || step == planning.Constitution && p.holds(specKitConstitution)
}

// isBlank reports whether a document holds none of the user's work.
func isBlank(content []byte) bool {
	return len(bytes.TrimSpace(content)) == 0 || bytes.Equal(content, kit.BlankConstitution())
}

// checkSources refuses a step whose input neither exists nor is about to.
func (p *Project) checkSources(plan *FeaturePlan) error {
	for _, step := range plan.Steps {
		for _, earlier := range step.Earlier() {
			if earlier != planning.Constitution && !slices.Contains(plan.Steps, earlier) && !p.isWritten(plan.Feature, earlier) {
				return fault.Refuse("the %s step needs %s", step, plan.Feature.File(earlier)).Try("add --step %s, or leave --step out", earlier)
			}
		}
		if step == planning.Spec && plan.options.Idea == "" && !p.isWritten(plan.Feature, step) {
			return fault.Input("there is no idea to specify").Try("give one: bridle plan \"your idea\" --feature %s", text.ShellWord(string(plan.Feature)))
		}
	}
	return nil
}
