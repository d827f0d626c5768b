package runner

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"bridle/internal/evidence"
	"bridle/internal/text"
)

const (
	entryLimit   = 250_000
	nameLimit    = 500
	messageLimit = 4000
	messageRoom  = 16 << 20
)

// A reading is what the parsers of one run share.
type reading struct {
	// dirs and roots hold the check's directory and the checkout, each with and without links resolved.
	dirs, roots []string
	mask        func(string) string
	// quote is told the lines that are a test's own log.
	quote func(line string)
	// failed says that the command exited non-zero. It is known by the time that reports are asked for.
	failed bool

	entries, messageBytes int
	overflowed            bool
}

func newReading(c Command) *reading {
	spellings := func(dir string) []string {
		resolved, _ := filepath.EvalSymlinks(dir)
		return []string{cmp.Or(resolved, dir), dir}
	}
	return &reading{dirs: spellings(c.Dir), roots: spellings(c.Root), mask: c.Mask, quote: func(string) {}}
}

// admit counts one more thing to remember, and reports whether there is room for it.
func (in *reading) admit() bool {
	in.entries++
	in.overflowed = in.entries > entryLimit
	return !in.overflowed
}

// file returns a path in the checkout relative to the check's directory.
func (in *reading) file(name string) string {
	name = strings.TrimPrefix(name, "file://")
	for i, root := range in.roots {
		if strings.HasPrefix(name+"/", root+"/") {
			if rel, err := filepath.Rel(in.dirs[i], name); err == nil {
				return rel
			}
		}
	}
	return name
}

var objectAddress = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` at 0x[0-9a-f]+`) })

// stable returns a name without the parts that differ from one checkout or process to the next.
func (in *reading) stable(name string) string {
	for _, root := range in.roots {
		name = strings.ReplaceAll(strings.ReplaceAll(name, root+"/", ""), root, ".")
	}
	if strings.Contains(name, " at 0x") {
		name = objectAddress().ReplaceAllString(name, "")
	}
	return text.Line(in.mask(name), nameLimit)
}

func (in *reading) message(s string) string {
	if in.messageBytes > messageRoom {
		return ""
	}
	s = strings.Clone(text.Clip(in.mask(s), messageLimit))
	in.messageBytes += len(s)
	return s
}

type identity struct{ suite, name string }

func identify(t evidence.Test) identity { return identity{t.Suite, t.Name} }

type entry struct {
	evidence.Test
	message string
}

// A report is one run of one runner.
type report struct {
	in     *reading
	runner string
	tests  []entry
	broken []Failure
	// unfinished holds the tests that were running when the runner exited 0.
	unfinished []evidence.Test
	// exits holds the statuses with which the runner exits when it fails as it did.
	exits []int
	// noTests and unexplained say that the runner failed for want of tests, or for a reason that it did not report.
	noTests, unexplained bool
	// fallback marks a report from the output that the runner's hook, if it worked, has made too.
	fallback bool
	seen     map[identity]int
}

func (in *reading) report(runner string, exits ...int) *report {
	return &report{in: in, runner: runner, exits: exits}
}

// add records a test, and numbers it if its name is taken.
func (r *report) add(t evidence.Test, message string) {
	if !r.in.admit() {
		return
	}
	t.Suite, t.Name, t.Parent = r.in.stable(t.Suite), cmp.Or(r.in.stable(t.Name), "(unnamed)"), r.in.stable(t.Parent)
	if r.seen == nil {
		r.seen = map[identity]int{}
	}
	for first := identify(t); r.seen[identify(t)] > 0; {
		r.seen[first]++
		t.Name = first.name + " #" + strconv.Itoa(r.seen[first])
	}
	r.seen[identify(t)]++
	if t.Outcome != evidence.Failed {
		message = ""
	}
	r.tests = append(r.tests, entry{t, r.in.message(message)})
}

func (r *report) addUnfinished(suite, name string) {
	r.unfinished = append(r.unfinished, evidence.Test{Suite: r.in.stable(suite), Name: r.in.stable(name)})
}

func (r *report) addBroken(suite, message string) {
	if r.in.admit() {
		r.broken = append(r.broken, Failure{Suite: cmp.Or(r.in.stable(suite), "."), Message: r.in.message(message)})
	}
}

func (r *report) failing() bool {
	return len(r.broken) > 0 || slices.ContainsFunc(r.tests, func(e entry) bool { return e.Outcome == evidence.Failed })
}

// without removes what the other reports hold too, and reports whether r still stands for a run.
func (r *report) without(others []*report) bool {
	had := len(r.tests) + len(r.broken)
	for _, other := range others {
		r.tests = slices.DeleteFunc(r.tests, func(e entry) bool { return other.seen[identify(e.Test)] > 0 })
		r.broken = slices.DeleteFunc(r.broken, func(f Failure) bool {
			return slices.ContainsFunc(other.broken, func(g Failure) bool { return g.Suite == f.Suite })
		})
	}
	return had == 0 || len(r.tests)+len(r.broken) > 0
}
