package relay

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/pipeline"
	"bridle/internal/text"
)

func started(id string) Event {
	return Event{Session: "parent", Dir: "/work/sub", Subagent: id, AgentType: "bridle:reviewer"}
}

func stopped(id, ticket string, verdict pipeline.Verdict) Event {
	e := started(id)
	e.Stop, e.Reason, e.Response = true, "end_turn", fmt.Sprintf("So.\n```json\n{\"ticket\": %q, \"verdict\": %q}\n```", ticket, verdict)
	e.ResponseSHA256 = text.Digest(e.Response)
	return e
}

// deskAt takes a reviewer's ticket honestly as far as a stage. The subagent "old" has had an earlier role.
func deskAt(t *testing.T, stage Stage) Desk {
	t.Helper()
	d := Desk{Dir: "/work", Session: "parent", Used: []string{"old"}}
	steps := []func() (Desk, error){
		func() (Desk, error) { return d.Offer(pipeline.Reviewer, "t1"), nil },
		func() (Desk, error) { return d.Begin(Claim{}) },
		func() (Desk, error) { return d.See(started("new")) },
		func() (Desk, error) { return d.See(stopped("new", "t1", pipeline.Rework)) },
		func() (Desk, error) { return d.Complete(Claim{"new", pipeline.Rework}) },
	}
	for _, step := range steps[:min(int(stage), len(steps))] {
		var err error
		if d, err = step(); err != nil {
			t.Fatal(err)
		}
	}
	if stage > Completed {
		d.Stage = stage
	}
	if d.Stage != stage {
		t.Fatalf("reached stage %d, want %d", d.Stage, stage)
	}
	return d
}

func TestEveryRefusal(t *testing.T) {
	type move = func(Desk) (Desk, error)
	begin := func(c Claim) move { return func(d Desk) (Desk, error) { return d.Begin(c) } }
	complete := func(c Claim) move { return func(d Desk) (Desk, error) { return d.Complete(c) } }
	see := func(e Event, changes ...func(*Event)) move {
		for _, change := range changes {
			change(&e)
		}
		return func(d Desk) (Desk, error) { return d.See(e) }
	}
	then := func(first, second move) move {
		return func(d Desk) (Desk, error) {
			after, _ := first(d)
			_, err := second(after)
			return d, err
		}
	}
	pass, noTicket := stopped("new", "t1", pipeline.Pass), []Stage{Idle, Offered, Completed, Abandoned, Closed}
	for name, c := range map[string]struct {
		at   []Stage
		move move
		want Refusal
	}{
		"begin twice":                  {[]Stage{Begun, Started, Stopped}, begin(Claim{}), RolePending},
		"announce a used subagent":     {[]Stage{Offered}, begin(Claim{Subagent: "old"}), SubagentReused},
		"complete with no role":        {noTicket, complete(Claim{}), NoRolePending},
		"relay a verdict":              {[]Stage{Begun}, complete(Claim{"new", pipeline.Pass}), NoStartEvent},
		"complete too soon":            {[]Stage{Started}, complete(Claim{}), NoStopEvent},
		"name another subagent":        {[]Stage{Stopped}, complete(Claim{Subagent: "old"}), ClaimedSubagent},
		"rewrite the verdict":          {[]Stage{Stopped}, complete(Claim{Verdict: pipeline.Pass}), ClaimedVerdict},
		"vouch for a stale ticket":     {[]Stage{Started}, then(see(stopped("new", "t0", pipeline.Pass)), complete(Claim{Verdict: pipeline.Pass})), ClaimedVerdict},
		"an event with no role":        {noTicket, see(started("other")), NoRolePending},
		"no session":                   {[]Stage{Begun}, see(started("new"), func(e *Event) { e.Session = "" }), EventIncomplete},
		"no id":                        {[]Stage{Begun}, see(started("")), EventIncomplete},
		"an id that is no word":        {[]Stage{Begun}, see(started("a\x1bb")), EventIncomplete},
		"the parent's own id":          {[]Stage{Begun}, see(started("parent")), EventIncomplete},
		"no response":                  {[]Stage{Started}, see(pass, func(e *Event) { e.ResponseSHA256 = "" }), EventIncomplete},
		"another session":              {[]Stage{Started}, see(pass, func(e *Event) { e.Session = "else" }), WrongSession},
		"another directory":            {[]Stage{Begun}, see(started("new"), func(e *Event) { e.Dir = "/workshop" }), WrongDirectory},
		"no directory":                 {[]Stage{Started}, see(pass, func(e *Event) { e.Dir = "" }), WrongDirectory},
		"another role":                 {[]Stage{Begun, Started}, see(started("new"), func(e *Event) { e.AgentType = "bridle:implementer" }), WrongRole},
		"a second opinion":             {[]Stage{Started, Stopped}, see(started("other")), SecondStart},
		"a second turn":                {[]Stage{Stopped}, see(started("new")), SecondStart},
		"a used subagent":              {[]Stage{Begun}, see(started("old")), SubagentReused},
		"not the announced subagent":   {[]Stage{Offered}, then(begin(Claim{Subagent: "other"}), see(started("new"))), WrongSubagent},
		"the stop of another":          {[]Stage{Started, Stopped}, see(stopped("old", "t1", pipeline.Pass)), WrongSubagent},
		"a stop alone":                 {[]Stage{Begun}, see(pass), StopBeforeStart},
		"a change of mind":             {[]Stage{Stopped}, see(pass), SecondStop},
		"a stop that is no turn's end": {[]Stage{Started}, see(pass, func(e *Event) { e.Reason = "error" }), CutShort},
	} {
		for _, stage := range c.at {
			before := deskAt(t, stage)
			after, err := c.move(before)
			if !errors.Is(err, c.want) || fault.KindOf(err) != fault.Refused || c.want.meaning() == "" || !reflect.DeepEqual(after, before) {
				t.Errorf("%s, at stage %d: %v, want %s and no change", name, stage, err, c.want)
			}
		}
	}
}

func TestWhatIsIgnored(t *testing.T) {
	helper := started("helper")
	helper.AgentType = "explore"
	for stage, e := range map[Stage]Event{Idle: helper, Begun: helper, Started: started("new"), Stopped: stopped("new", "t1", pipeline.Rework)} {
		before := deskAt(t, stage)
		if after, err := before.See(e); err != nil || !reflect.DeepEqual(after, before) {
			t.Errorf("at stage %d: %+v, %v", stage, after, err)
		}
	}
}

func TestOnlyATicketWithNoAnswerCanBeGivenUp(t *testing.T) {
	for stage := Idle; stage <= Closed; stage++ {
		wantStage, want := stage, NotNeeded
		if stage == Begun || stage == Started {
			wantStage, want = Abandoned, RetryAllowed
		}
		if after, recovery := deskAt(t, stage).Reconcile(); after.Stage != wantStage || recovery != want {
			t.Errorf("at stage %d: stage %d, %s", stage, after.Stage, recovery)
		}
	}
}

// Whatever a parent does, in whatever order, an observed role has a subagent that never had another,
// and the report of that subagent's first stop, with this ticket.
func TestNoOrderOfMovesForgesARole(t *testing.T) {
	ids, verdicts := rapid.SampledFrom([]string{"a", "b", "c", "d"}), rapid.SampledFrom([]pipeline.Verdict{pipeline.Pass, pipeline.Rework})
	observed := 0
	rapid.Check(t, func(t *rapid.T) {
		d, tickets := Desk{Dir: "/work"}.Offer(pipeline.Reviewer, "t0"), 0
		var accepted []Event // for the ticket in hand
		var earlier []string
		apply := func(next Desk, err error) {
			if err != nil && !reflect.DeepEqual(next, d) {
				t.Fatalf("the refusal %v changed the desk", err)
			}
			d = next
		}
		see := func(e Event) {
			before := d.Stage
			if apply(d.See(e)); d.Stage != before {
				accepted = append(accepted, e)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"offer": func(*rapid.T) {
				if d.pending() {
					return
				}
				for _, e := range accepted {
					earlier = append(earlier, e.Subagent)
				}
				tickets++
				d, accepted = d.Offer(pipeline.Reviewer, fmt.Sprint("t", tickets)), nil
			},
			"begin": func(*rapid.T) { apply(d.Begin(Claim{})) },
			"start": func(t *rapid.T) { see(started(ids.Draw(t, "id"))) },
			"stop": func(t *rapid.T) {
				id := rapid.OneOf(rapid.Just(d.Subagent), ids).Draw(t, "id")
				see(stopped(id, fmt.Sprint("t", tickets-rapid.IntRange(0, 1).Draw(t, "age")), verdicts.Draw(t, "verdict")))
			},
			"complete":  func(t *rapid.T) { apply(d.Complete(Claim{Verdict: verdicts.Draw(t, "verdict")})) },
			"reconcile": func(*rapid.T) { d, _ = d.Reconcile() },
			"": func(t *rapid.T) {
				if d.Observed() != (len(accepted) == 2) || len(accepted) > 2 {
					t.Fatalf("at stage %d after %+v", d.Stage, accepted)
				}
				if !d.Observed() {
					return
				}
				observed++
				start, stop := accepted[0], accepted[1]
				if start.Stop || !stop.Stop || start.Subagent != stop.Subagent || slices.Contains(earlier, start.Subagent) ||
					d.ResponseSHA256 != stop.ResponseSHA256 || !reflect.DeepEqual(d.Report, pipeline.ReadReport(d.Ticket, nil, stop.Response)) {
					t.Fatalf("%+v came of %+v", d, accepted)
				}
			},
		})
	})
	if observed == 0 {
		t.Error("no role was ever observed, so nothing was tested")
	}
}

func TestTheGateKeepsHiddenChecksOut(t *testing.T) {
	gate := GateOf(evidence.Proof{Checks: []evidence.CheckRecord{{Name: "open"}, {Name: "secret", Hidden: true}}})
	if gate.Status != GatePass || len(gate.Checks) != 1 || gate.Checks[0].Name != "open" {
		t.Errorf("%+v", gate)
	}
}
