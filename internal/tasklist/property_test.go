package tasklist

import (
	"flag"
	"fmt"
	"path"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"bridle/internal/fault"
	"bridle/internal/task"
)

// A style writes lists of one shape, as a model for the readers to be held to.
type style struct {
	name, path string
	head, tail string
	// entry is a format for the task's number, title and mark.
	entry      string
	open, done string
}

var styles = []style{
	{"json", "feature_list.json", "{\"features\": [\n", "]}\n", "  {\"id\": %d, \"name\": %q, \"steps\": [\"x\"], \"passes\": %s},\n", "false", "true"},
	{"status", "prd.json", "[", "]", `{"id":"US-%d","title":%q,"status":"%s"},`, "pending", "done"},
	{"yaml", "tasks.yaml", "tasks:\n", "", "  - id: %d\n    title: %q # why\n    done: %s\n", "no", "yes"},
	{"flow", "tasks.yaml", "tasks:\n", "", "  - {id: %d, title: %q, status: %s}\n", "pending", "done"},
	{"speckit", "tasks.md", "## Phase 1\n", "```\n- [ ] T0 no\n```\n", "- [%[3]s] T%03[1]d [P] %[2]s\n  - Depends on: T001\n", " ", "x"},
	{"checklist", "TODO.md", "", "<!--\n- [ ] no\n-->\n", "* [%[3]s] %[2]s\n  - [ ] step %[1]d\n", " ", "x"},
	{"headings", "plan.md", "# Plan\n", "", "### Task %d: %s\n\n- [%s] step\n\n", " ", "x"},
	{"table", "tasks.md", "| ID | Task | Done |\n|-|-|-|\n", "", "| T%d | %s | [%s] |\n", " ", "x"},
}

func (s style) write(titles []string, done []bool) string {
	var out strings.Builder
	for i, title := range titles {
		mark := s.open
		if done[i] {
			mark = s.done
		}
		fmt.Fprintf(&out, s.entry, i+1, title, mark)
	}
	return s.head + out.String() + s.tail
}

func seed(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
}

func TestMarkingGivesTheFileThatWouldHaveBeenWritten(t *testing.T) {
	seed(t)
	word := rapid.SampledFrom([]string{"a", "café", "貸出", "📚", `"q"`, `b\c`, "[x]", "`[P]`", "passes: false", "{", "$(x)", "//"})
	title := rapid.Map(rapid.SliceOfN(word, 0, 3), func(words []string) string { return strings.Join(append([]string{"do"}, words...), " ") })
	for _, s := range styles {
		t.Run(s.name, rapid.MakeCheck(func(t *rapid.T) {
			titles := rapid.SliceOfN(title, 1, 6).Draw(t, "titles")
			done := rapid.SliceOfN(rapid.Bool(), len(titles), len(titles)).Draw(t, "done")
			save := savings[rapid.IntRange(0, len(savings)-1).Draw(t, "saving")].save
			data := []byte(save(s.write(titles, done)))
			list, err := Parse(s.path, data)
			if err != nil || len(list.Tasks) != len(titles) {
				t.Fatalf("read %v, %v", list, err)
			}
			for i, got := range list.Tasks {
				if got.Title != titles[i] || isDone(got) != done[i] {
					t.Fatalf("task %d is %s %q", i, got.Status, got.Title)
				}
			}
			i := rapid.IntRange(0, len(titles)-1).Draw(t, "task")
			done[i] = rapid.Bool().Draw(t, "mark")
			got, err := Set(s.path, data, list.Tasks[i], Mark{Done: done[i]})
			if want := save(s.write(titles, done)); string(got) != want {
				t.Fatalf("got %q, %v\nwant %q", got, err, want)
			}
		}))
	}
}

func TestALoaderThatRemembersAgreesWithOneThatDoesNot(t *testing.T) {
	seed(t)
	for _, s := range styles {
		t.Run(s.name, rapid.MakeCheck(func(t *rapid.T) {
			var loader Loader
			versions := [][]byte{[]byte(s.write([]string{"do a", "do b", "do c"}, make([]bool, 3)))}
			for range 6 {
				data := versions[max(len(versions)-rapid.IntRange(1, 2).Draw(t, "age"), 0)]
				list, err := loader.Load(oneFile(data), "/"+s.path)
				if want, _ := Parse("/"+s.path, data); err != nil || !reflect.DeepEqual(list, want) {
					t.Fatalf("loaded %v, %v\nwant %v", list, err, want)
				}
				marked, mark := rapid.SampledFrom(list.Tasks).Draw(t, "task"), Mark{Done: rapid.Bool().Draw(t, "done")}
				got, err := loader.Set(list.Path, data, marked, mark)
				if want, _ := Set(list.Path, data, marked, mark); err != nil || string(got) != string(want) {
					t.Fatalf("got %q, %v\nwant %q", got, err, want)
				}
				versions = append(versions, got)
			}
		}))
	}
}

type oneFile []byte

func (f oneFile) ReadFile(string) ([]byte, error) { return f, nil }
func (oneFile) Names(string) ([]string, bool)     { return nil, false }

func FuzzJSON(f *testing.F)     { fuzzReader(f, "feature_list.json") }
func FuzzYAML(f *testing.F)     { fuzzReader(f, "tasks.yaml") }
func FuzzMarkdown(f *testing.F) { fuzzReader(f, "tasks.md") }

// fuzzReader holds any input to a one-line fault, or to tasks that can be told apart and marked safely.
func fuzzReader(f *testing.F, name string) {
	for i, s := range shapes {
		if path.Ext(s.file) == path.Ext(name) {
			f.Add([]byte(fixture(f, s.file)), uint8(i))
			f.Add([]byte(savings[i%len(savings)].save(fixture(f, s.file))), uint8(i+1))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, pick uint8) {
		list, err := Parse(name, data)
		if err != nil {
			wantOneLineFault(t, err)
			return
		}
		ids, keys := map[string]bool{"": true}, map[string]bool{"": true}
		for _, got := range list.Tasks {
			if ids[got.ID] || keys[got.Key] || strings.ContainsAny(got.Key, " \t\n#") || !utf8.ValidString(got.Title) {
				t.Fatalf("task %q has id %q and key %q", got.Title, got.ID, got.Key)
			}
			ids[got.ID], keys[got.Key] = true, true
		}
		if len(list.Tasks) == 0 {
			return
		}
		i := int(pick) % len(list.Tasks)
		done := !isDone(list.Tasks[i])
		out, err := Set(name, data, list.Tasks[i], Mark{Done: done, Gates: &Gates{TestFile: "a_test.go"}})
		if err != nil {
			wantOneLineFault(t, err)
		} else if got := mustParse(t, name, string(out)).Tasks[i]; isDone(got) != done {
			t.Fatalf("task %s is %s after setting done to %t", got.ID, got.Status, done)
		}
	})
}

func wantOneLineFault(t *testing.T, err error) {
	t.Helper()
	if fault.KindOf(err) != fault.BadInput || strings.ContainsAny(err.Error(), "\n\x1b") {
		t.Fatalf("error %q", err)
	}
}

func benchmarkStyles(b *testing.B, run func(path string, data []byte, last task.Task) error) {
	for _, s := range styles {
		for _, n := range []int{1000, 10000} {
			b.Run(fmt.Sprintf("%s/%d", s.name, n), func(b *testing.B) {
				titles := make([]string, n)
				for i := range titles {
					titles[i] = fmt.Sprintf("Implement part %d of the loan service in src/loans/part.go", i)
				}
				data := []byte(s.write(titles, make([]bool, n)))
				last := mustParse(b, s.path, string(data)).Tasks[n-1]
				for b.Loop() {
					if err := run(s.path, data, last); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkParse(b *testing.B) {
	benchmarkStyles(b, func(path string, data []byte, _ task.Task) error {
		_, err := Parse(path, data)
		return err
	})
}

func BenchmarkSet(b *testing.B) {
	benchmarkStyles(b, func(path string, data []byte, last task.Task) error {
		_, err := Set(path, data, last, Mark{Done: true})
		return err
	})
}
