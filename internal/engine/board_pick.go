package engine

import (
	"slices"
	"strings"

	"bridle/internal/fault"
	"bridle/internal/task"
	"bridle/internal/tasklist"
)

// A Filter picks tasks. The zero Filter picks all.
type Filter struct {
	// Open picks what is neither done nor skipped.
	Open, Stale        bool
	Category, Priority string
}

// Filter returns the entries that a filter picks, in file order.
func (b *Board) Filter(f Filter) (_ []*Entry, err error) {
	if f.Priority != "" {
		if f.Priority, err = oneOf("--priority", f.Priority, task.PriorityNames()); err != nil {
			return nil, err
		}
	}
	if f.Category != "" {
		known := tasklist.Categories()
		for _, entry := range b.Entries {
			if category := strings.ToLower(entry.Category); category != "" && !slices.Contains(known, category) {
				known = append(known, category)
			}
		}
		if _, err := oneOf("--category", f.Category, known); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(b.Entries), func(e *Entry) bool {
		return f.Open && e.Status.Finished() || f.Stale && !e.Stale ||
			f.Category != "" && !strings.EqualFold(e.Category, f.Category) || f.Priority != "" && e.PriorityName() != f.Priority
	}), nil
}

// IssueCounts counts a project's issues. Urgent and Stale count open ones.
type IssueCounts struct {
	Total  int `json:"total"`
	Open   int `json:"open"`
	Urgent int `json:"critical_or_high"`
	Stale  int `json:"stale"`
}

func (b *Board) countIssues() *IssueCounts {
	count := func(counts func(*Entry) bool) int {
		return len(b.ids(func(e *Entry) bool { return e.Issue && counts(e) }))
	}
	c := &IssueCounts{
		Total: count(func(*Entry) bool { return true }), Open: count(func(e *Entry) bool { return !e.Status.Finished() }),
		Urgent: count(func(e *Entry) bool { return e.Urgent() && !e.Status.Finished() }), Stale: count(func(e *Entry) bool { return e.Stale }),
	}
	if c.Total == 0 {
		return nil
	}
	return c
}

func (b *Board) ids(picks func(*Entry) bool) []string {
	var ids []string
	for _, entry := range b.Entries {
		if picks(entry) {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

// Next returns the task that is to be done next. With none, it returns nil and
// an error that says what is left, or no error if all is done.
func (b *Board) Next() (*Entry, error) {
	if at := slices.IndexFunc(b.Entries, func(e *Entry) bool { return e.Supervised }); at >= 0 {
		return b.Entries[at], nil
	}
	if err := b.checkDependencies(); err != nil {
		return nil, err
	}
	if order := b.schedule(nil); len(order) > 0 {
		return order[0], nil
	}
	for _, stop := range []struct {
		kind  fault.Kind
		picks func(*Entry) bool
	}{
		{fault.Failed, func(e *Entry) bool { return e.Status == task.Failed }},
		{fault.Waiting, func(e *Entry) bool { return !e.Status.Finished() && !e.Held }},
	} {
		if at := slices.IndexFunc(b.Entries, stop.picks); at >= 0 {
			entry := b.Entries[at]
			return nil, fault.New(stop.kind, "no task is ready: %s is %s", entry.ID, entry.Status).Try("`bridle status` says why, and what moves it on")
		}
	}
	return nil, nil
}
