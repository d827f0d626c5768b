package engine

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/planning"
	"bridle/internal/tasklist"
)

// Imported is what an import did.
type Imported struct {
	From string `json:"from"`
	To   string `json:"to"`
	*tasklist.Import
	// Next is the command that runs the feature list.
	Next string `json:"next"`
}

// ImportOptions say how to import a list.
type ImportOptions struct {
	// File is the list, relative to where the command was started. Without it, the list is found.
	File string
	// Replace drops what the feature list holds, progress included.
	Replace, DryRun bool
}

// Import turns a list into memory/feature_list.json, and makes that the project's list. It commits nothing.
func (p *Project) Import(options ImportOptions) (*Imported, error) {
	const target = tasklist.FeatureListPath
	var old []byte
	if _, err := os.Stat(filepath.Join(p.Root, target)); err == nil {
		if old, err = tasklist.ReadFile(filepath.Join(p.Root, target)); err != nil {
			return nil, err
		}
	}
	list, err := p.listToImport(options.File, tasklist.ImportedFrom(old))
	if err != nil {
		return nil, err
	}
	if options.Replace {
		old = nil
	}
	result := &Imported{From: list.Path, To: target}
	if result.Import, err = tasklist.ToFeatureList(list, old, p.about(list)); err != nil {
		return nil, err
	}
	if result.Notes = append(slices.Clone(list.Notes), result.Notes...); options.DryRun {
		return result, nil
	}
	if err := p.writeInPlace(target, result.Content); err != nil {
		return nil, err
	}
	if err := p.carryLandings(list, result.Content); err != nil {
		return nil, err
	}
	settings, _, unfit := p.amendSettings(config.Amendment{Tasks: target})
	if unfit != nil {
		result.Notes = append(result.Notes, "`tasks:` was not set in "+config.FileName+": "+unfit.Error())
	} else if settings != nil {
		err = p.writeInPlace(config.FileName, settings)
		result.Notes = append(result.Notes, config.FileName+" now has `tasks: "+target+"`")
	}
	result.Next = p.commandToRun(target, nil)
	return result, err
}

// carryLandings gives each feature the record of the commit that landed it in the old list,
// so that it keeps its proof level, and its check goes on being run.
func (p *Project) carryLandings(from *tasklist.List, content []byte) error {
	features, err := tasklist.Parse(tasklist.FeatureListPath, content)
	if err != nil || p.Repo == nil {
		return err
	}
	book, err := p.bookOf(ledger.Scope{Branch: p.Settings.Branch, List: features.Path})
	if err != nil {
		return err
	}
	store, err := p.Ledger()
	if err != nil {
		return err
	}
	old, oldErr := store.Records(ledger.Scope{Branch: book.Branch, List: from.Path})
	own, err := store.Records(book.Scope)
	if err = cmp.Or(oldErr, err); err != nil {
		return err
	}
	// The features are the list's tasks, in order, and then those that it no longer has.
	for i, t := range from.Tasks {
		record, feature := old[t.Key], features.Tasks[i]
		if record == nil || record.Landing == nil || !describes(record, t) || own[feature.Key] != nil && own[feature.Key].Title == feature.Title {
			continue
		}
		if store, err = p.durableLedger(); err != nil {
			return err
		}
		record.Key, record.ID, record.Title = feature.Key, feature.ID, feature.Title
		if err := store.Save(book.Scope, record); err != nil {
			return err
		}
	}
	return nil
}

func (p *Project) listToImport(named, lastSource string) (*tasklist.List, error) {
	name, err := p.findListToImport(named, lastSource)
	if err != nil {
		return nil, err
	}
	if name == tasklist.FeatureListPath {
		return nil, fault.Input("%s is what an import writes", name).Try("name the list to read, as in `bridle task import specs/001-loans/tasks.md`")
	}
	// The file is read by itself: the project's issues stay in their own.
	book := &land.Book{Root: p.Root, Scope: ledger.Scope{List: name}}
	data, err := tasklist.ReadFile(book.File())
	if err != nil {
		return nil, err
	}
	list, err := tasklist.Parse(name, data)
	if err != nil {
		return nil, err
	}
	if len(list.Tasks) == 0 {
		return nil, fault.Input("%s holds no tasks", name).Try("write each as `- [ ] T001 title`, or name another list")
	}
	return list, newBoard(book.Scope, list, nil, false).checkDependencies()
}

// findListToImport prefers the list that is named, then the current feature's, the configured one, and the last that was imported.
func (p *Project) findListToImport(named, lastSource string) (string, error) {
	if named = cmp.Or(named, p.flags.Values["tasks"]); filepath.IsAbs(named) {
		return p.listPath(named), nil
	} else if named != "" {
		return p.listPath(filepath.Join(p.Dir, named)), nil
	}
	candidates := []string{p.branchFeature().File(planning.Tasks), p.Settings.Tasks, lastSource}
	for _, name := range candidates {
		if name != "" && name != tasklist.FeatureListPath && p.holds(name) {
			return p.listPath(filepath.Join(p.Root, name)), nil
		}
	}
	found, err := tasklist.Discover(p.Root)
	switch found = slices.DeleteFunc(found, func(name string) bool { return name == tasklist.FeatureListPath }); {
	case err != nil:
		return "", err
	case len(found) == 0:
		return "", fault.Input("%w to import in %s", ErrNoList, p.Root).Try("name one, or make one with `bridle plan`")
	case len(found) > 1:
		return "", fault.Input("there are %d task lists: %s", len(found), strings.Join(found, ", ")).Try("name the one to import")
	}
	return found[0], nil
}

// about returns the top-level keys of a new feature list.
func (p *Project) about(list *tasklist.List) jsonval.Object {
	about := jsonval.Object{}.With("name", filepath.Base(p.Root))
	if list.Context != "" {
		about = about.With("description", list.Context)
	}
	about = about.With("version", "1.0.0")
	dir := path.Dir(list.Path)
	if path.Dir(dir) == planning.SpecsDir {
		about = about.With("branch", path.Base(dir))
	}
	if spec := cmp.Or(list.Spec, path.Join(dir, "spec.md")); p.holds(spec) {
		about = about.With("specification", spec)
	}
	return about
}

// isImported reports whether a list's progress is kept in the feature list that was made from it.
func (p *Project) isImported(list string) bool { return p.sourceOf(tasklist.FeatureListPath) == list }

// sourceOf returns the list that a list was imported from, or "".
func (p *Project) sourceOf(list string) string {
	if list != tasklist.FeatureListPath {
		return ""
	}
	return tasklist.ImportedFrom(p.document(list))
}
