package task

import "slices"

// Equal reports whether two tasks say the same. Each tick compares a whole list, which reflection would slow.
func (t *Task) Equal(u *Task) bool {
	return t.ID == u.ID && t.Key == u.Key && t.Title == u.Title && t.Status == u.Status && t.Origin == u.Origin &&
		t.File == u.File && t.Line == u.Line && t.Description == u.Description && slices.Equal(t.Criteria, u.Criteria) &&
		t.Section == u.Section && t.Phase == u.Phase && t.Parallel == u.Parallel && slices.Equal(t.DependsOn, u.DependsOn) &&
		(t.Priority == u.Priority || t.Priority != nil && u.Priority != nil && *t.Priority == *u.Priority) &&
		t.Category == u.Category && t.Created.Equal(u.Created) && t.Issue == u.Issue &&
		t.Bug == u.Bug && t.Check == u.Check && t.TestFile == u.TestFile && slices.Equal(t.MayEdit, u.MayEdit)
}
