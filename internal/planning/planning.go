// Package planning knows the documents that lead from an idea to a task list: where each is kept,
// and what it must hold. It opens no file and calls no agent.
package planning

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"bridle/internal/pipeline"
	"bridle/internal/text"
)

// SpecsDir holds a folder for each feature.
const SpecsDir = "specs"

// A Step writes one document.
type Step string

// The steps.
const (
	Constitution Step = "constitution"
	Spec         Step = "spec"
	Plan         Step = "plan"
	Tasks        Step = "tasks"
)

// Steps returns every step, in order.
func Steps() []Step { return []Step{Constitution, Spec, Plan, Tasks} }

// Role returns the role that does the step. It has the step's name.
func (s Step) Role() pipeline.Role { return pipeline.Role(s) }

// Earlier returns the steps that come before this one.
func (s Step) Earlier() []Step { return Steps()[:slices.Index(Steps(), s)] }

// A Feature is the name of a folder under specs/, and of its branch: 003-loans.
type Feature string

// Dir returns the feature's folder, from the project's root.
func (f Feature) Dir() string { return path.Join(SpecsDir, string(f)) }

// IdeaFile keeps the words that the feature started from, so that any step can be run again.
func (f Feature) IdeaFile() string { return path.Join(f.Dir(), "idea.md") }

// File returns a step's document, from the project's root.
func (f Feature) File(s Step) string {
	if s == Constitution {
		return "memory/constitution.md"
	}
	return path.Join(f.Dir(), string(s)+".md")
}

// IsNote reports whether a file is in the feature's folder, and is none of its steps' own.
func (f Feature) IsNote(file string) bool {
	isStep := slices.ContainsFunc(Steps(), func(s Step) bool { return f.File(s) == file })
	return strings.HasPrefix(file, f.Dir()+"/") && !isStep && file != f.IdeaFile()
}

// SkillPath splits the path of a file in a proposed skill into the skill's name and the path inside it.
// An agent is asked to use the feature's folder, but may well use a place that it reads skills from.
func SkillPath(f Feature, file string) (name, inside string, ok bool) {
	for _, dir := range []string{f.Dir(), ".agents", ".claude", ".github"} {
		if rest, found := strings.CutPrefix(file, dir+"/skills/"); found {
			return strings.Cut(rest, "/")
		}
	}
	return "", "", false
}

// Number returns the number that the name starts with, or 0. A date is not a number.
func (f Feature) Number() int {
	digits, _, _ := strings.Cut(string(f), "-")
	if n, err := strconv.Atoi(digits); err == nil && n > 0 && n < 2000 {
		return n
	}
	return 0
}

// Name returns a short name for an idea: its first few words that carry meaning, in ASCII.
func Name(idea string) string {
	const most = 4
	filler := strings.Fields("a an the to for of in on with and or that which is are i we me my our it want need would like let lets please add build create make write")
	var words []string
	for word := range strings.FieldsSeq(strings.ToLower(idea)) {
		word = kebab(word)
		if word != "" && !slices.Contains(filler, word) {
			if words = append(words, word); len(words) == most {
				break
			}
		}
	}
	if len(words) == 0 {
		return "feature"
	}
	return text.Slug(strings.Join(words, "-"))
}

// kebab keeps a word's ASCII letters and digits, without their accents.
func kebab(word string) string {
	word = strings.Map(func(r rune) rune {
		if unicode.IsMark(r) || r == '\'' || r == '’' {
			return -1
		}
		return r
	}, norm.NFD.String(word))
	return strings.Join(strings.FieldsFunc(word, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "-")
}

// A Question helps to choose a stack. Flag answers it without a terminal.
type Question struct{ Flag, Text string }

// Questions returns what a new project's stack is chosen by.
func Questions() []Question {
	return []Question{
		{"project-type", "What kind of project is it (web app, API, command-line tool, library)?"},
		{"scale", "At what scale (personal, team, public)?"},
		{"needs", "What does it need most (sign-in, stored data, live updates, offline use)?"},
		{"prefer", "Which languages or tools do you prefer?"},
		{"constraints", "What is fixed (hosting, licences, budget)?"},
	}
}

// An Answer is a reply to one of [Questions].
type Answer struct{ Question, Text string }

// A Stack is what is known about the stack before the plan is written. All of it may be empty.
type Stack struct {
	Given, Detected string
	Answers         []Answer
}
