package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/rounds"
	"bridle/internal/task"
	"bridle/internal/text"
)

// The limits that keep a view small, however long the run.
const (
	maxSpans       = 1500
	maxCurvePoints = 200
	maxFeed        = 100
	maxTitle       = 300
)

// A Span is a stretch of the timeline, or a moment on it.
type Span struct {
	// Worker is zero in a run with one, and for the merge queue of a run with several.
	Worker int       `json:"worker"`
	Task   string    `json:"task,omitempty"`
	Kind   SpanKind  `json:"kind"`
	Label  string    `json:"label"`
	Start  time.Time `json:"start"`
	// End is zero while it lasts.
	End time.Time `json:"end,omitzero"`
}

// A SpanKind says what a span was spent on.
type SpanKind string

// The stretches, and then the moments.
const (
	Writing  SpanKind = "writing"
	Judging  SpanKind = "judging"
	Checking SpanKind = "checking"
	Waiting  SpanKind = "waiting"

	SentBack SpanKind = "sent_back"
	Arrived  SpanKind = "landed"
	Halted   SpanKind = "halted"
)

// A Worker is a task that a live run has in hand.
type Worker struct {
	// Number is as in a [Span].
	Number  int    `json:"number"`
	Task    string `json:"task,omitempty"`
	Title   string `json:"title,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	// Stage has been going on since Since.
	Stage string    `json:"stage"`
	Kind  SpanKind  `json:"kind"`
	Since time.Time `json:"since"`
	// Action is the agent's latest, and Until the end of a wait for its provider.
	Action string    `json:"action,omitempty"`
	Until  time.Time `json:"until,omitzero"`

	// log is that of the agent at work.
	log string
}

// A SpendPoint is what a run had spent by a moment.
type SpendPoint struct {
	Time  time.Time  `json:"time"`
	Usage task.Usage `json:"usage"`
}

// A story is a run's events, folded as they come so that none is read twice.
type story struct {
	// read is the number of the last event, and last the time of the run's own last one.
	read int64
	last time.Time

	hands []*hand
	spans []*Span
	curve []SpendPoint
	feed  []ledger.Event
	// ending is the run's last word.
	ending string

	planned, finished int
	// began is when the first task started, and rested when the last came to a halt.
	began, rested time.Time
	// waited is the time lost to providers, summed over workers.
	waited time.Duration
	// workers is how many the run has; at least one.
	workers int
}

// A hand is a task between its start and its halt. A check can run during a turn, when a Stop hook asks for it.
type hand struct {
	Worker
	key         string
	turn, aside *Span
}

// add takes one event. Those of a sequel, which lands an accepted task perhaps hours later, stay off the timeline.
func (s *story) add(e ledger.Event, sequel bool) {
	if e.Kind != ledger.Stage && e.Kind != ledger.CheckFinished && e.Kind != ledger.AgentFinished {
		news := ledger.Event{Time: e.Time, Kind: e.Kind, Task: e.Task, Message: e.Message, Status: e.Status}
		s.feed = append(s.feed[max(len(s.feed)+1-maxFeed, 0):], news)
	}
	if sequel {
		defer func(own int) { s.spans = s.spans[:own] }(len(s.spans))
	} else if e.Kind != ledger.Decision {
		s.last = e.Time
	}
	switch e.Kind {
	case ledger.RunStarted:
		s.planned += e.Planned
	case ledger.RunFinished:
		s.ending = e.Message
		s.release(e.Time, func(*hand) bool { return true })
	case ledger.TaskStarted:
		s.release(e.Time, func(h *hand) bool { return h.key == e.Key || s.workers == 1 })
		s.began = cmp.Or(s.began, e.Time)
		s.hand(e)
	case ledger.Stage, ledger.Wait:
		s.open(e)
	case ledger.CheckFinished:
		end(&s.hand(e).aside, e.Time)
	case ledger.AgentFinished:
		h := s.hand(e)
		end(&h.turn, e.Time)
		s.spend(e)
	case ledger.Rework:
		s.mark(e, SentBack)
	case ledger.TaskFinished:
		s.finish(e)
	}
}

func (s *story) hand(e ledger.Event) *hand {
	at := slices.IndexFunc(s.hands, func(h *hand) bool { return h.key == e.Key })
	if at < 0 {
		at, s.hands = len(s.hands), append(s.hands, &hand{key: e.Key})
	}
	h := s.hands[at]
	h.Number, h.Task, h.Attempt, h.Since = e.Worker, cmp.Or(e.Task, h.Task), cmp.Or(e.Attempt, h.Attempt), e.Time
	return h
}

func (s *story) release(at time.Time, done func(*hand) bool) {
	s.hands = slices.DeleteFunc(s.hands, func(h *hand) bool {
		if !done(h) {
			return false
		}
		end(&h.turn, at)
		end(&h.aside, at)
		return true
	})
}

func end(span **Span, at time.Time) {
	if *span != nil {
		(*span).End, *span = at, nil
	}
}

func (s *story) open(e ledger.Event) {
	h := s.hand(e)
	if end(&h.aside, e.Time); e.Message == inMergeQueue {
		return
	}
	span := &Span{Worker: e.Worker, Task: h.Task, Kind: kindOf(e.Role), Label: e.Message, Start: e.Time}
	s.spans, h.Until = append(s.spans, span), e.Until
	switch {
	case e.Kind == ledger.Wait:
		span.Kind, h.aside = Waiting, span
		s.waited += e.Until.Sub(e.Time)
	case e.Role == "":
		h.aside = span
	default:
		end(&h.turn, e.Time)
		h.turn, h.log = span, e.Log
	}
}

func kindOf(role pipeline.Role) SpanKind {
	switch {
	case role == "":
		return Checking
	case role.Judges(), role == rounds.Evaluator:
		return Judging
	}
	return Writing
}

func (s *story) mark(e ledger.Event, kind SpanKind) {
	s.spans = append(s.spans, &Span{Worker: e.Worker, Task: e.Task, Kind: kind, Label: e.Message, Start: e.Time, End: e.Time})
}

func (s *story) finish(e ledger.Event) {
	s.release(e.Time, func(h *hand) bool { return h.key == e.Key })
	if s.finished, s.rested = s.finished+1, e.Time; e.Status == task.Done {
		s.mark(e, Arrived)
	} else {
		s.mark(e, Halted)
	}
}

func (s *story) spend(e ledger.Event) {
	var before task.Usage
	if len(s.curve) > 0 {
		before = s.curve[len(s.curve)-1].Usage
	}
	s.curve = append(s.curve, SpendPoint{e.Time, before.Plus(e.Usage)})
}

// fill writes the story into a view.
func (s *story) fill(view *View, board *Board, live bool) {
	view.Feed, view.Workers, view.Spans = append([]ledger.Event{}, s.feed...), []Worker{}, []Span{}
	view.Curve, view.EarlierSpans = thin(s.curve, maxCurvePoints), max(len(s.spans)-maxSpans, 0)
	if run := view.Run; run != nil && !run.Live {
		run.Ended = cmp.Or(run.Ended, s.last, run.Started)
	}
	for _, span := range s.spans[view.EarlierSpans:] {
		shown := *span
		shown.End = cmp.Or(shown.End, view.Run.Ended)
		view.Spans = append(view.Spans, shown)
	}
	if !live {
		return
	}
	for _, h := range s.hands {
		// Between tasks a run may check the branch, for no task.
		if h.Task != "" || h.turn != nil || h.aside != nil {
			view.Workers = append(view.Workers, s.describe(h, board))
		}
	}
	slices.SortStableFunc(view.Workers, func(a, b Worker) int { return cmp.Compare(uint(a.Number-1), uint(b.Number-1)) })
	if view.Run.Live {
		view.Finish = s.estimate(board)
	}
}

func (s *story) describe(h *hand, board *Board) Worker {
	worker := h.Worker
	worker.Stage, worker.Kind = "between stages", Checking
	if s.workers > 1 && h.Number == 0 {
		worker.Stage = "waiting for its turn" // in the merge queue, or for a worker
	}
	if span := cmp.Or(h.aside, h.turn); span != nil {
		worker.Stage, worker.Kind, worker.Since = span.Label, span.Kind, span.Start
	}
	if h.turn == nil {
		worker.log = ""
	}
	if at := slices.IndexFunc(board.Entries, func(e *Entry) bool { return e.Key == h.key }); at >= 0 {
		worker.Title = text.Line(board.Entries[at].Title, maxTitle)
	}
	return worker
}

// estimate carries the run's pace so far over the tasks that are left. Waits for a provider
// are taken out of the pace, and the one under way is added.
func (s *story) estimate(board *Board) time.Time {
	left := 0
	for _, entry := range board.Entries {
		if entry.open() && !entry.Held {
			left++
		}
	}
	if s.planned > 0 {
		left = min(left, max(s.planned-s.finished, len(s.hands)))
	}
	if s.finished == 0 || left == 0 || s.began.IsZero() {
		return time.Time{}
	}
	from, waited := s.rested, s.waited
	for _, span := range slices.Backward(s.spans) {
		if span.Start.Before(s.rested) {
			break
		}
		if span.Kind == Waiting {
			until := span.End
			for _, h := range s.hands {
				if h.aside == span {
					until = h.Until
				}
			}
			from, waited = from.Add(until.Sub(span.Start)/time.Duration(s.workers)), waited-until.Sub(span.Start)
		}
	}
	pace := max(s.rested.Sub(s.began)-waited/time.Duration(s.workers), 0) / time.Duration(s.finished)
	return from.Add(pace * time.Duration(left))
}

// thin keeps at most limit evenly spaced items, the last among them.
func thin[T any](items []T, limit int) []T {
	kept := make([]T, min(len(items), limit))
	for i := range kept {
		kept[i] = items[(i+1)*len(items)/len(kept)-1]
	}
	return kept
}

// scopeName leaves out the digests that make a scope without a list unique.
func scopeName(scope ledger.Scope) string {
	if scope.List != "" {
		return strings.TrimSuffix(scope.List+" on "+scope.Branch, " on ")
	}
	words := slices.DeleteFunc(strings.Fields(scope.Branch), func(word string) bool {
		return len(word) == 24 && strings.Trim(word, "0123456789abcdef") == ""
	})
	return strings.Join(words, " ")
}
