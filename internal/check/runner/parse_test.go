package runner

import (
	"bytes"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"bridle/internal/evidence"
	"bridle/internal/text"
)

func command() Command { return Command{Root: "/checkout", Dir: "/checkout", Mask: unmasked} }

// FuzzParsers gives the same bytes to every parser.
func FuzzParsers(f *testing.F) {
	for _, s := range scenarios(f) {
		recording, err := txtar.ParseFile(s.recordingFile())
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range recording.Files {
			f.Add(file.Data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		w := newWatch(command())
		w.reading.failed = true
		_, _ = w.Write(data)
		w.Flush()
		reports := w.outputReports(nil)
		for _, format := range formats() {
			if format.hooked != nil {
				reports = append(reports, parse(format.hooked(w.reading), bytes.NewReader(data))...)
			}
			if format.file != nil {
				reports = append(reports, format.file(w.reading, bytes.NewReader(data))...)
			}
		}
		result, _ := merge(reports, 1)
		seen := map[identity]bool{}
		for _, test := range result.Tests {
			if seen[identify(test)] || test.Name == "" || test.Name != text.Plain(test.Name) || weight(test.Outcome) < 0 {
				t.Errorf("repeated or malformed test %+v", test)
			}
			seen[identify(test)] = true
		}
		for _, test := range result.Tests {
			if test.Parent != "" && !seen[identity{test.Suite, test.Parent}] {
				t.Errorf("test %+v has no parent", test)
			}
		}
	})
}

func seeded(t *testing.T, property func(*rapid.T)) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, property)
}

func TestLinesDoNotDependOnHowOutputIsSplit(t *testing.T) {
	seeded(t, func(t *rapid.T) {
		chunks := rapid.SliceOf(rapid.StringOf(rapid.SampledFrom([]rune("ab \r\n\x16")))).Draw(t, "chunks")
		read := func(chunks ...string) (lines []string) {
			w := NewLines(func(line string) { lines = append(lines, line) })
			for _, chunk := range chunks {
				_, _ = w.Write([]byte(chunk))
			}
			w.Flush()
			return lines
		}
		if diff := cmp.Diff(read(strings.Join(chunks, "")), read(chunks...)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestGoResultsIgnoreWhatTestsPrint(t *testing.T) {
	noise := rapid.SampledFrom([]string{"", "--- FAIL: Test0 (0.00s)\n", "--- PASS: Test1 (0.00s)\n", "=== RUN   TestX\n",
		"PASS\n", "exit 0\n", "panic: no\n", "unfinished", strings.Repeat("x", lineLimit+1)})
	verbs := map[evidence.Outcome]string{evidence.Passed: "PASS", evidence.Failed: "FAIL", evidence.Skipped: "SKIP"}
	outcome := rapid.SampledFrom([]evidence.Outcome{evidence.Passed, evidence.Failed, evidence.Skipped})
	seeded(t, func(t *rapid.T) {
		var want []evidence.Test
		log := "\x16dir /checkout/p\n"
		for i, o := range rapid.SliceOfN(outcome, 0, 9).Draw(t, "outcomes") {
			want = append(want, evidence.Test{Suite: "p", Name: fmt.Sprint("Test", i), Outcome: o})
			log += fmt.Sprintf("\x16=== RUN   Test%d\n%s\x16--- %s: Test%[1]d (0.00s)\n", i, noise.Draw(t, "noise"), verbs[o])
		}
		got, _ := merge(parse(newGoLog(newReading(command())), strings.NewReader(log)), 1)
		if diff := cmp.Diff(want, got.Tests); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestEveryTestKeepsAnIdentityOfItsOwn(t *testing.T) {
	seeded(t, func(t *rapid.T) {
		names := rapid.SliceOf(rapid.SampledFrom([]string{"a", "a #2", "a #3", "a\n", "", "/checkout/a"})).Draw(t, "names")
		r := newReading(command()).report("any")
		for _, name := range names {
			r.add(evidence.Test{Name: name, Outcome: evidence.Passed}, "")
		}
		if got, _ := merge([]*report{r}, 0); len(got.Tests) != len(names) {
			t.Fatalf("%d tests became %v", len(names), got.Tests)
		}
	})
}

func TestARepeatedTestFailsOnlyAFailedCommand(t *testing.T) {
	outcome := rapid.SampledFrom([]evidence.Outcome{evidence.Passed, evidence.Failed})
	seeded(t, func(t *rapid.T) {
		outcomes, exit := rapid.SliceOfN(outcome, 1, 4).Draw(t, "runs"), rapid.IntRange(0, 1).Draw(t, "exit")
		var reports []*report
		for _, o := range outcomes {
			r := newReading(command()).report("any")
			r.add(evidence.Test{Name: "a", Outcome: o}, "")
			reports = append(reports, r)
		}
		want := outcomes[len(outcomes)-1]
		if exit != 0 && slices.Contains(outcomes, evidence.Failed) {
			want = evidence.Failed
		}
		if got, _ := merge(reports, exit); got.Tests[0].Outcome != want {
			t.Fatalf("got %v, want %s", got.Tests, want)
		}
	})
}

func TestLaterStepDecides(t *testing.T) {
	for script, want := range map[string]bool{
		"pytest; ruff check .":                      true,
		"go test ./...\nmake lint":                  true,
		"bash -c 'cargo test; exit 1'":              true,
		"npm test; npm run lint":                    true,
		"go vet ./...; go test ./...":               false,
		"pytest unit; pytest slow":                  false,
		"pytest && ruff check .":                    false,
		"set -eu; pytest; ruff check .":             false,
		"#!/bin/sh -e\npytest\nruff check .":        false,
		"pytest || exit 1; ruff check .":            false,
		"pytest; s=$?; rm -r tmp; exit $s":          false,
		"go test ./... >out; ! grep FAIL out":       false,
		"go test ./...; ./scripts/test-integration": false,
		"pytest; (": false,
	} {
		if got := laterStepDecides(script, t.TempDir()); got != want {
			t.Errorf("%q: got %t", script, got)
		}
	}
}

func TestJUnitHoweverSaved(t *testing.T) {
	const body = "<testsuite name='s'><testcase name='caf%s'><system-out>\x1b[0m</system-out></testcase></testsuite>"
	for name, file := range map[string]string{
		"mark":    "\ufeff<?xml version='1.0'?>\r\n" + fmt.Sprintf(body, "é"),
		"latin-1": "<?xml version='1.0' encoding='ISO-8859-1'?>" + fmt.Sprintf(body, "\xe9"),
	} {
		got, _ := merge(readJUnit(newReading(command()), strings.NewReader(file)), 0)
		if diff := cmp.Diff([]string{"green junit", "passed s | café"}, render(got)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	cut := readJUnit(newReading(command()), strings.NewReader("<testsuite><testcase name='a'/><testcase na"))
	if len(cut) != 1 || !cut[0].unexplained {
		t.Errorf("a file that was cut short counts as whole")
	}
}

func BenchmarkOutput(b *testing.B) {
	chunk := []byte(strings.Repeat("12:00:00 request served in 12ms, and nothing of note happened\n12:00:01 another one\n", 400))
	w := newWatch(command())
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		_, _ = w.Write(chunk)
	}
}
