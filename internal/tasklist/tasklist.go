// Package tasklist reads and ticks task lists in the formats that people already keep them in.
//
// A list is never written out afresh. [Set] changes the bytes of one task's mark and nothing else,
// and proves that by reading its result back. Task text is returned as it was written:
// callers make it safe for a terminal.
package tasklist

import (
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/fault"
	"bridle/internal/task"
)

// MaxSize is the size in bytes of the largest list that is read.
const MaxSize = 20 << 20

// maxDepth bounds nesting, which the parsers follow by recursion.
const maxDepth = 100

// maxContext bounds [List.Context], in characters.
const maxContext = 600

// A Format is a family of task lists.
type Format string

// The formats that [Parse] tells apart.
const (
	FeatureList Format = "feature-list"
	PRD         Format = "prd"
	Issues      Format = "issues"
	JSON        Format = "json"
	YAML        Format = "yaml"
	SpecKit     Format = "speckit"
	Checklist   Format = "checklist"
	// Packages is a task package, or a folder of them.
	Packages Format = "packages"
)

// A List is a task list as it was read.
type List struct {
	Path   string
	Format Format
	// Tasks are in file order. No two share an ID or a Key.
	Tasks []task.Task
	// Notes say which reading was taken where the file is ambiguous, and what was left out.
	Notes []string
	// Context is the project's name and description, if the list gives them.
	Context string
	// Spec is the path of the specification, if the list gives one.
	Spec string
	// TestFirst is set for memory/feature_list.json, whose tasks are done test first.
	TestFirst bool
	// Packages holds the task packages that the tasks come from, in order.
	Packages []*Package
}

// A document is a list together with the means to change it.
type document struct {
	List
	src *source
	// markers holds one marker for each task.
	markers []marker
	// guessed is set when only numbering suggests that the file is a task list.
	guessed bool
	// records is set for JSON and YAML.
	records *recordList
}

// A marker returns the edits that give one task a mark.
type marker func(Mark) []edit

func (d *document) add(t task.Task, m marker) {
	d.Tasks = append(d.Tasks, t)
	d.markers = append(d.markers, m)
}

// A reader fills a document from one syntax.
type reader struct {
	extensions []string
	// sniff recognises the syntax in a file whose name does not give it.
	sniff func(text string) bool
	read  func(*document) error
}

// readers are tried in order. The last takes any text.
var readers = []reader{
	{[]string{".json", ".jsonc"}, looksLikeJSON, readJSON},
	{[]string{".yaml", ".yml"}, looksLikeYAML, readYAML},
	{[]string{".md", ".markdown"}, func(string) bool { return true }, readMarkdown},
}

// Parse reads a list. The path is used in messages and as a hint to the format; it is not opened.
// A list with no tasks is not an error. Every error is a [fault.BadInput].
func Parse(path string, data []byte) (*List, error) {
	d, err := parse(path, data)
	if err != nil {
		return nil, err
	}
	list := d.List // a copy, so that the syntax tree can be collected
	return &list, nil
}

func parse(path string, data []byte) (*document, error) {
	if len(data) > MaxSize {
		return nil, tooLarge(path)
	}
	src, err := decode(path, data)
	if err != nil {
		return nil, err
	}
	if err := src.refuseConflict(); err != nil {
		return nil, err
	}
	d := &document{src: src}
	d.Path = path
	d.TestFirst = strings.HasSuffix("/"+filepath.ToSlash(path), "/memory/feature_list.json")
	if err := readerFor(src).read(d); err != nil {
		if strings.HasPrefix(src.text, "```") {
			return nil, src.fault(1, "the list is wrapped in a Markdown code fence").Try("remove the lines of backticks")
		}
		return nil, err
	}
	d.Notes = src.notes.sentences()
	// A run keeps these of every task that it has done. As slices of the text, each would keep its own version of the whole file.
	for i := range d.Tasks {
		t := &d.Tasks[i]
		t.ID, t.Key, t.Title = strings.Clone(t.ID), strings.Clone(t.Key), strings.Clone(t.Title)
		t.Check, t.TestFile = strings.Clone(t.Check), strings.Clone(t.TestFile)
	}
	return d, nil
}

func readerFor(src *source) reader {
	extension := filepath.Ext(src.name())
	i := slices.IndexFunc(readers, func(r reader) bool { return slices.Contains(r.extensions, extension) })
	if i < 0 {
		i = slices.IndexFunc(readers, func(r reader) bool { return r.sniff(src.text) })
	}
	return readers[i]
}

func tooLarge(path string) error {
	return fault.Input("%s: larger than the %d MB that a task list may be", path, MaxSize>>20).
		Try("check that this is the task list, or split it")
}
