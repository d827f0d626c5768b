package engine

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path"
	"slices"

	"bridle/internal/kit"
	"bridle/internal/planning"
	"bridle/internal/repo"
	"bridle/internal/skill"
	"bridle/internal/text"
)

// readOutput returns a regular file of the workspace, cut just past the largest size, or nil.
func readOutput(dir, file string) []byte {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	if info, err := root.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	opened, err := root.Open(file)
	if err != nil {
		return nil
	}
	defer opened.Close()
	content, _ := io.ReadAll(io.LimitReader(opened, 2*planning.MaxSize+2)) // room for CRLF; a short read fails the review
	return append([]byte{}, unixLines(content)...)
}

func (w *planner) examine(s *writing, tree string) error {
	var lost []string
	var unmarkable error
	if s.Step == planning.Tasks && len(s.content) <= planning.MaxSize {
		var marked []byte
		if marked, lost, unmarkable = planning.KeepProgress(s.File, s.before, s.content); unmarkable == nil {
			s.content = marked
		}
	}
	s.review = w.review(w.Feature, s.Step, s.content)
	if unmarkable != nil {
		s.review.Problems = append(s.review.Problems, unmarkable.Error())
	}
	if len(lost) > 0 {
		s.review.Warnings = append(s.review.Warnings, "the new list drops or rewords tasks that were done: "+text.List(lost, 10))
	}
	changes, err := w.Repo.Diff(s.start, tree)
	s.extras, s.skills, s.dropped = map[string]repo.Entry{}, nil, nil
	for _, change := range changes {
		if change.Path != s.File {
			err = errors.Join(err, w.consider(s, change, tree))
		}
	}
	return err
}

// consider keeps what the agent added beside its document: notes in the feature's folder, and from the plan step, skills.
func (w *planner) consider(s *writing, change repo.Change, tree string) error {
	name, inside, isSkill := planning.SkillPath(w.Feature, change.Path)
	isSkill = isSkill && s.Step == planning.Plan
	if !change.New.IsFile() || !isSkill && (s.Step == planning.Constitution || !w.Feature.IsNote(change.Path)) {
		s.dropped = append(s.dropped, change.Path)
		return nil
	}
	content := readOutput(w.work.Dir, change.Path)
	if len(bytes.TrimSpace(content)) > 0 {
		s.review.Problems = append(s.review.Problems, planning.Unfit(change.Path, content)...)
	}
	if !isSkill {
		s.extras[change.Path] = change.New
		return nil
	}
	manifest := path.Join(change.Path[:len(change.Path)-len(inside)], skill.FileName)
	if entry, err := w.Repo.Lookup(tree, manifest); err != nil || !entry.IsFile() {
		s.dropped = append(s.dropped, change.Path)
		return err
	}
	if change.Path == manifest {
		for _, problem := range skill.Parse(name, content).Problems {
			s.review.Problems = append(s.review.Problems, manifest+": "+problem)
		}
	}
	tools, err := kit.Tools()
	for _, dir := range kit.SkillDirs(tools) {
		// A skill that the project has is the user's, and stays.
		if !w.holds(path.Join(dir, name)) {
			if s.extras[path.Join(dir, name, inside)] = change.New; !slices.Contains(s.skills, name) {
				s.skills = append(s.skills, name)
			}
		}
	}
	return err
}
