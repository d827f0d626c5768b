// Package mergequeue decides which finished tasks are proven together, and how a batch that fails is narrowed down.
//
// It is pure, and knows tasks only by their keys. A batch never rejects a task: it is halved until the
// culprit stands alone, and is then proven as it would be in a run with one worker.
package mergequeue

import "slices"

// A Candidate is a task whose work waits for a proof.
type Candidate struct {
	Key string
	// Lands is set if a passing proof is all that the task still needs. Otherwise a judge comes next.
	Lands bool
	// Alone is set if the task cannot share a proof.
	Alone bool
}

// A Batch is the candidates that have their turn together, in the order in which they would land.
type Batch struct {
	Keys []string
	// Lands is set for the one batch that may move the branch.
	Lands bool

	half int
}

// A Fate is what became of one member of a batch.
type Fate int

// The fates.
const (
	// Left is a member that has left the queue without landing.
	Left Fate = iota
	Landed
	// Again is a member that is to be proven with whatever is ready next.
	Again
	// Alone is a member that needs a proof of its own.
	Alone
	// Unjudged is a member that turned out to need a judge before it can land.
	Unjudged
	// Suspect is one of the members that failed together.
	Suspect
)

type entry struct {
	Candidate
	// half numbers the part of a failed batch that the entry is in. Odd ones are first halves, and the next number is their second.
	half int
}

// A Queue holds the candidates that wait, oldest first. The zero Queue is empty.
type Queue struct {
	waiting []entry
	halves  int
	// out counts the batches that have been taken and not settled. Landing is set if one of them lands.
	out     int
	landing bool
}

// Join adds a candidate.
func (q *Queue) Join(c Candidate) { q.waiting = append(q.waiting, entry{Candidate: c}) }

// Leave takes a candidate out, and reports whether it was waiting.
func (q *Queue) Leave(key string) bool {
	before := len(q.waiting)
	q.waiting = slices.DeleteFunc(q.waiting, func(e entry) bool { return e.Key == key })
	return len(q.waiting) < before
}

// Take returns the next batch: the oldest candidate that can have its turn, with all that can share it.
// At most limit batches are out at once, and only one that lands.
func (q *Queue) Take(limit int) (batch Batch, found bool) {
	at := slices.IndexFunc(q.waiting, func(e entry) bool { return !e.Lands || !q.landing })
	if at < 0 || q.out >= limit {
		return Batch{}, false
	}
	first := q.waiting[at]
	batch = Batch{Lands: first.Lands, half: first.half}
	q.waiting = slices.DeleteFunc(q.waiting, func(e entry) bool {
		joins := e == first || !first.Alone && !e.Alone && e.Lands == first.Lands && e.half == first.half
		if joins {
			batch.Keys = append(batch.Keys, e.Key)
		}
		return joins
	})
	q.out, q.landing = q.out+1, q.landing || batch.Lands
	return batch, true
}

// Settle ends a batch's turn. Members that are not through go back to the front, in their order. One with no fate has left.
func (q *Queue) Settle(batch Batch, fates map[string]Fate) {
	q.out, q.landing = q.out-1, q.landing && !batch.Lands
	var back []entry
	landed := 0
	for _, key := range batch.Keys {
		switch fate := fates[key]; fate {
		case Landed:
			landed++
		case Again, Alone, Unjudged, Suspect:
			back = append(back, entry{Candidate: Candidate{Key: key, Lands: batch.Lands && fate != Unjudged, Alone: fate == Alone}})
		}
	}
	q.halve(back, func(e entry) bool { return fates[e.Key] == Suspect })
	// With the first half landed, the second would make the very tree that failed.
	if batch.half%2 == 1 && landed == len(batch.Keys) {
		q.halve(q.waiting, func(e entry) bool { return e.half == batch.half+1 })
	}
	q.waiting = append(back, q.waiting...)
}

func (q *Queue) halve(entries []entry, suspect func(entry) bool) {
	var suspects []*entry
	for i, e := range entries {
		if suspect(e) {
			suspects = append(suspects, &entries[i])
		}
	}
	for i, e := range suspects {
		if e.half = q.halves + 1; i >= len(suspects)/2 {
			e.half++
		}
	}
	q.halves += 2
}
