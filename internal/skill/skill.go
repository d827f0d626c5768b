// Package skill reads skills, and holds them to the Agent Skills standard.
//
// A skill is a folder with a SKILL.md, whose YAML front matter gives its name and says when to use it.
package skill

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"golang.org/x/text/unicode/norm"

	"bridle/internal/text"
)

// FileName is the file that makes a folder a skill.
const FileName = "SKILL.md"

// The standard's limits, in characters, and its advice on length, in lines.
const (
	maxName          = 64
	maxDescription   = 1024
	maxCompatibility = 500
	advisedLines     = 500
)

// These bounds are Bridle's own, in bytes.
const (
	maxFileSize    = 1 << 20
	maxFrontMatter = 16 << 10
)

// A Skill is one folder as it was read. It is valid if it has no problems.
type Skill struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Path        string   `json:"path,omitempty"`
	Problems    []string `json:"problems,omitempty"`
	Warnings    []string `json:"warnings,omitempty"`
}

func (s *Skill) object(format string, args ...any) {
	s.Problems = append(s.Problems, fmt.Sprintf(format, args...))
}

// Read reads the skill in a folder. Whatever keeps it from being read is one of its problems.
func Read(dir string) Skill {
	s := Skill{Name: filepath.Base(dir)}
	file := filepath.Join(dir, FileName)
	if info, err := os.Stat(file); err != nil {
		s.object("the folder has no %s; the name is in capitals", FileName)
	} else if !info.Mode().IsRegular() || info.Size() > maxFileSize {
		s.object("%s is not a file of at most 1 MB", FileName)
	} else if content, err := os.ReadFile(file); err != nil {
		s.object("%v", err)
	} else {
		s = Parse(s.Name, content)
	}
	s.Path = dir
	return s
}

// In reads the skills in the folders directly under dir.
func In(dir string) []Skill {
	var skills []Skill
	entries, _ := os.ReadDir(dir) // a place that does not exist holds none
	for _, entry := range entries {
		folder := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(folder); err == nil && info.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			skills = append(skills, Read(folder))
		}
	}
	return skills
}

// Parse reads the SKILL.md of the folder with the given name.
func Parse(folder string, content []byte) Skill {
	s := Skill{Name: folder}
	if !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
		s.object("%s is not UTF-8; save it as that", FileName)
		return s
	}
	source, marked := strings.CutPrefix(string(content), "\ufeff")
	if marked {
		s.object("%s starts with a byte order mark, which hides its front matter from some agents; save it without one", FileName)
	}
	var fields map[string]field
	body, err := FrontMatter(source, &fields)
	if err != nil {
		s.object("%s:%v", FileName, err)
		return s
	}
	s.checkFields(fields)
	if strings.TrimSpace(body) == "" {
		s.Warnings = append(s.Warnings, "there are no instructions after the front matter")
	} else if lines := strings.Count(body, "\n"); lines > advisedLines {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%d lines, where %d are advised; move some to references/", lines, advisedLines))
	}
	return s
}

// FrontMatter decodes the YAML at the top of a Markdown file, and returns the rest. An error starts with its line.
func FrontMatter(source string, into any) (body string, err error) {
	lines := strings.SplitAfter(strings.ReplaceAll(source, "\r\n", "\n"), "\n")
	isFence := func(line string) bool { return strings.TrimRight(line, " \t\n") == "---" }
	if !isFence(lines[0]) {
		return "", errors.New("1: no front matter; start with ---, then name and description, then ---")
	}
	end := slices.IndexFunc(lines[1:], isFence) + 1
	if end == 0 {
		return "", errors.New("1: the front matter never ends; close it with a line of ---")
	}
	header := "\n" + strings.Join(lines[1:end], "") // the blank line keeps the file's line numbers
	if len(header) > maxFrontMatter {
		return "", fmt.Errorf("1: the front matter is over %d KB; move text to the body", maxFrontMatter>>10)
	}
	err = yaml.Unmarshal([]byte(header), into)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return "", fmt.Errorf("%d: %s; write `key: value`, and quote a value that holds a colon", syntax.GetToken().Position.Line, text.Line(syntax.GetMessage(), 200))
	} else if err != nil {
		return "", fmt.Errorf("2: %s", text.Line(err.Error(), 200))
	}
	return strings.TrimLeft(strings.Join(lines[end+1:], ""), "\n"), nil
}

// A field is a value of the front matter.
type field struct {
	text          string
	isList, isMap bool
}

func (f *field) UnmarshalYAML(decode func(any) error) error {
	var value any
	err := decode(&value)
	switch value := value.(type) {
	case nil:
	case []any:
		f.isList = true
	case map[string]any:
		f.isMap = true
	default:
		f.text = strings.TrimSpace(fmt.Sprint(value))
	}
	return err
}

func (s *Skill) checkFields(fields map[string]field) {
	known := []string{"name", "description", "license", "compatibility", "metadata", "allowed-tools"}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch f := fields[key]; {
		case !slices.Contains(known, key):
			s.object("the standard has no field %q; use %s", text.Line(key, 40), strings.Join(known, ", "))
		case key == "metadata" && (f.isList || f.text != ""):
			s.object("metadata has to hold keys with their values")
		case key == "compatibility" && (f.isList || f.isMap || utf8.RuneCountInString(f.text) > maxCompatibility):
			s.object("compatibility has to be text of at most %d characters", maxCompatibility)
		}
	}
	name := fields["name"].text
	if err := CheckName(name); err != nil {
		s.object("%v", err)
	} else if norm.NFKC.String(name) != norm.NFKC.String(s.Name) {
		s.object("the name %q is not the folder's, %q; make them the same", name, s.Name)
	}
	s.Description = fields["description"].text
	if length := utf8.RuneCountInString(s.Description); length == 0 {
		s.object("there is no description; say what the skill does, and when to use it")
	} else if length > maxDescription {
		s.object("the description has %d characters, and may have %d", length, maxDescription)
	}
}

// CheckName rejects a name that the standard does not allow.
func CheckName(name string) error {
	name = norm.NFKC.String(name)
	foreign := func(r rune) bool { return r != '-' && !unicode.IsDigit(r) && !unicode.IsLetter(r) }
	switch {
	case name == "":
		return errors.New("there is no name")
	case utf8.RuneCountInString(name) > maxName:
		return fmt.Errorf("the name is over %d characters", maxName)
	case name != strings.ToLower(name) || strings.ContainsFunc(name, foreign):
		return fmt.Errorf("the name %q may have only lower-case letters, digits and hyphens", name)
	case slices.Contains(strings.Split(name, "-"), ""):
		return fmt.Errorf("the name %q has a hyphen at an end, or two in a row", name)
	}
	return nil
}
