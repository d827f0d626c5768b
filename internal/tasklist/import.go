package tasklist

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/tailscale/hujson"

	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/task"
	"bridle/internal/text"
)

// FeatureListPath is where imported tasks go.
const FeatureListPath = "memory/feature_list.json"

// An Import is a list turned into a feature list.
type Import struct {
	Content []byte `json:"-"`
	// Total and Passing count the features of the result, and Added those that are new.
	Total   int      `json:"total"`
	Passing int      `json:"passing"`
	Added   int      `json:"added"`
	Notes   []string `json:"notes,omitempty"`
}

// A featureFile is an existing feature list: as tasks, and as the JSON that they came from.
type featureFile struct {
	*List
	root     jsonval.Object
	features []jsonval.Value
}

// ImportedFrom returns the list that a feature list was made from, or "".
func ImportedFrom(data []byte) string {
	f, _ := readFeatureFile(data)
	return f.root.Get("source").Text()
}

func readFeatureFile(data []byte) (f featureFile, err error) {
	d, err := parse(FeatureListPath, data)
	if err != nil {
		return f, err
	}
	f.List = &d.List
	if plain, err := hujson.Standardize([]byte(d.src.text + "\n")); err == nil {
		root, _ := jsonval.Parse(plain)
		f.root, f.features = root.Object(), root.At("features").Or(root).Items()
	}
	if len(f.features) != len(f.Tasks) {
		return f, fault.Input("%s does not keep its tasks in an array under \"features\"", FeatureListPath).Try("move it away, or add --replace")
	}
	return f, nil
}

// ToFeatureList merges a list into the feature list old, which may be empty. About holds keys for the top level.
//
// A feature stays passing, and keeps the keys that a list cannot give, for as long as its title stays.
// One that the list lacks is kept too, unless another task has taken its id.
func ToFeatureList(from *List, old []byte, about jsonval.Object) (*Import, error) {
	before, err := readFeatureFile(old)
	if err != nil {
		return nil, err
	}
	result := &Import{}
	features, matched := make([]jsonval.Value, len(from.Tasks)), make([]bool, len(before.Tasks))
	byTitle := map[string][]int{}
	for i, t := range before.Tasks {
		byTitle[t.Title] = append(byTitle[t.Title], i)
	}
	for i, t := range from.Tasks {
		var earlier jsonval.Object
		if at := before.counterpart(t, byTitle[t.Title], matched); at < 0 {
			result.Added++
		} else if matched[at], earlier = true, before.features[at].Object(); before.Tasks[at].Status != task.Pending && t.Status != task.Done {
			t.Status = before.Tasks[at].Status
		}
		features[i] = jsonval.Of(merge(earlier, featureOf(t)))
	}
	if source := before.root.Get("source").Text(); len(before.Tasks) > 0 && source != from.Path && (source != "" || !slices.Contains(matched, true)) {
		return nil, fault.Refuse("%s holds the %s of %s", FeatureListPath, text.Count(len(before.Tasks), "task"), cmp.Or(source, "another list")).
			Try("add --replace to drop them, or run the list as it is: bridle run --tasks %s", text.ShellWord(from.Path))
	}
	features = append(features, result.leftOver(before, matched, from)...)
	root := before.root
	for _, m := range about {
		root = root.With(m.Key, root.Get(m.Key).Or(m.Value))
	}
	result.Content = jsonval.Document(root.With("source", from.Path).With("features", features))
	return result, result.count()
}

// counterpart picks, among the features with a task's title, the one with its id or else the first that is free.
func (f featureFile) counterpart(t task.Task, candidates []int, taken []bool) int {
	found := -1
	for _, i := range candidates {
		if !taken[i] && (f.Tasks[i].ID == t.ID || found < 0 && (len(candidates) == 1 || !hasOwnID(t))) {
			found = i
		}
	}
	return found
}

func (r *Import) leftOver(before featureFile, matched []bool, from *List) (kept []jsonval.Value) {
	ids := map[string]bool{}
	for _, t := range from.Tasks {
		ids[t.ID] = true
	}
	for i, t := range before.Tasks {
		switch {
		case matched[i]:
		case !ids[t.ID]:
			kept = append(kept, jsonval.Of(before.features[i].Object().With("id", idValue(t.ID))))
			r.Notes = append(r.Notes, fmt.Sprintf("feature %s (%s) is not in %s, and was kept", t.ID, text.Line(t.Title, 60), from.Path))
		default:
			r.Notes = append(r.Notes, fmt.Sprintf("feature %s (%s, %s) was replaced: its id now has another title", t.ID, text.Line(t.Title, 60), t.Status))
		}
	}
	return kept
}

// count reads the result back, so that nothing unreadable is ever written.
func (r *Import) count() error {
	list, err := Parse(FeatureListPath, r.Content)
	if err != nil {
		return err
	}
	for _, t := range list.Tasks {
		if r.Total++; t.Status == task.Done {
			r.Passing++
		}
	}
	return nil
}

// merge puts a task's keys over a feature's, each in its old place. An absent value takes a key out.
func merge(feature, fresh jsonval.Object) jsonval.Object {
	for _, m := range fresh {
		if m.Value.Given() {
			feature = feature.With(m.Key, m.Value)
		} else {
			feature = slices.DeleteFunc(feature, func(old jsonval.Member) bool { return old.Key == m.Key })
		}
	}
	return feature
}

// featureOf has an absent value for each key that the list decides and this task lacks.
func featureOf(t task.Task) jsonval.Object {
	var f jsonval.Object
	put := func(key string, value any, given bool) {
		if f = append(f, jsonval.Member{Key: key}); given {
			f[len(f)-1].Value = jsonval.Of(value)
		}
	}
	dependencies := make([]jsonval.Value, len(t.DependsOn))
	for i, id := range t.DependsOn {
		dependencies[i] = idValue(id)
	}
	put("id", idValue(t.ID), true)
	put("name", t.Title, true)
	put("description", cmp.Or(t.Description, t.Title), true)
	put("priority", priorityValue(t.Priority), t.Priority != nil)
	put("steps", append([]string{}, t.Criteria...), true)
	put("section_ref", t.Section, t.Section != "")
	put("phase", t.Phase.Number, t.Phase.Number > 0)
	put("parallel", true, t.Parallel)
	put("depends_on", dependencies, len(dependencies) > 0)
	put("check", t.Check, t.Check != "")
	put("may_edit", t.MayEdit, len(t.MayEdit) > 0)
	put("status", t.Status, t.Status == task.Skipped || t.Status == task.Blocked)
	put("passes", t.Status == task.Done, true)
	// Bridle or the user may have set these two in the feature list.
	if t.Bug {
		put("category", "bug", true)
	}
	if t.TestFile != "" {
		put("test_file", t.TestFile, true)
	}
	return f
}

// idValue writes a whole number as one, as feature lists do.
func idValue(id string) jsonval.Value {
	if n, err := strconv.ParseUint(id, 10, 32); err == nil && strconv.FormatUint(n, 10) == id {
		return jsonval.Of(json.Number(id))
	}
	return jsonval.Of(id)
}

func priorityValue(priority *int) jsonval.Value {
	if words := []string{"critical", "high", "medium", "low"}; priority != nil && *priority >= 0 && *priority < len(words) {
		return jsonval.Of(words[*priority])
	}
	return jsonval.Of(priority)
}
