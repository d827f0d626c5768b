package skill

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	const good = "---\nname: pdf\ndescription: Reads PDF files.\n---\nSteps.\n"
	with := func(line string) string { return strings.Replace(good, "name:", line+"\nname:", 1) }
	for name, c := range map[string]struct{ folder, content, problem string }{
		"plain":            {"pdf", good, ""},
		"CRLF":             {"pdf", strings.ReplaceAll(good, "\n", "\r\n"), ""},
		"every field":      {"pdf", with("license: MIT\ncompatibility: Linux\nallowed-tools: Read\nmetadata:\n  version: 1"), ""},
		"folded":           {"pdf", "---\nname: pdf\ndescription: >\n  Reads --- files.\n---", ""},
		"not ASCII":        {"cafe\u0301", strings.Replace(good, "pdf", "caf\u00e9", 1), ""},
		"longest":          {"pdf", strings.Replace(good, "Reads PDF files.", strings.Repeat("é", 1024), 1), ""},
		"long description": {"pdf", strings.Replace(good, "Reads PDF files.", strings.Repeat("a", 1025), 1), "1025 characters"},
		"long name":        {"pdf", strings.Replace(good, "pdf", strings.Repeat("a", 65), 1), "over 64"},
		"capitals":         {"PDF", strings.Replace(good, "pdf", "PDF", 1), "lower-case"},
		"two hyphens":      {"a--b", strings.Replace(good, "pdf", "a--b", 1), "two in a row"},
		"other folder":     {"docs", good, "not the folder's"},
		"unknown field":    {"pdf", with("version: 1"), `no field "version"`},
		"flat metadata":    {"pdf", with("metadata: none"), "metadata has to hold keys"},
		"compatibility":    {"pdf", with("compatibility: " + strings.Repeat("a", 501)), "at most 500"},
		"repeated key":     {"pdf", with("name: pdf"), "SKILL.md:3: "},
		"no description":   {"pdf", "---\nname: pdf\ndescription:\n---\n", "no description"},
		"empty header":     {"pdf", "---\n---\n", "no name"},
		"a list":           {"pdf", "---\n- pdf\n---\n", "SKILL.md:2: "},
		"empty":            {"pdf", "", "no front matter"},
		"unclosed":         {"pdf", "---\nname: pdf\n", "never ends"},
		"byte order mark":  {"pdf", "\ufeff" + good, "byte order mark"},
		"UTF-16":           {"pdf", "\xff\xfe-\x00", "not UTF-8"},
	} {
		got := strings.Join(Parse(c.folder, []byte(c.content)).Problems, "\n")
		if (got == "") != (c.problem == "") || !strings.Contains(got, c.problem) {
			t.Errorf("%s: problems %q, want %q", name, got, c.problem)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("---\nname: pdf\ndescription: &a Reads.\nmetadata: {a: *a}\n---\nSteps.\n")
	f.Fuzz(func(t *testing.T, content string) {
		if s := Parse("pdf", []byte(content)); len(s.Problems) == 0 && s.Description == "" {
			t.Errorf("valid without a description: %q", content)
		}
	})
}
