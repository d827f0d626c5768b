package workflow

import (
	"cmp"
	"fmt"
	"strings"

	"bridle/internal/report"
	"bridle/internal/text"
)

// A Voice words messages for one command line and one audience.
type Voice struct {
	// Tool is what comes before a verb, as in "bridle workflow".
	Tool      string
	StatePath string
	// View is the command that shows the step's report.
	View string
	// ToAgent leaves out the commands that only a person may run.
	ToAgent bool
	// Findings adds what the failed checks found, so that the report need not be opened.
	Findings bool

	// inside is the address of the subworkflow being spoken of, with a final slash.
	inside string
}

func (v Voice) within(id string) Voice {
	v.inside += id + "/"
	return v
}

func (v Voice) command(verb string) string {
	return fmt.Sprintf("%s %s --state %s", v.Tool, verb, text.ShellWord(v.StatePath))
}

// lines joins the parts that are not empty.
func lines(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n")
}

func titled(id, title string) string {
	if title == "" || strings.HasSuffix("/"+id, "/"+title) {
		return "'" + id + "'"
	}
	return fmt.Sprintf("'%s' (%s)", id, title)
}

func joined(ids []string) string { return cmp.Or(strings.Join(ids, ", "), "-") }

func (v Voice) blocked(r *NodeReport) string {
	const maxFixes = 20
	parts := []string{fmt.Sprintf("Node %s failed its checks.", titled(v.inside+r.NodeID, r.Title)), "Report: " + v.View}
	fixes := report.NextActions(r.Checks)
	switch {
	case v.Findings:
		return lines(append(parts, "Required fixes:", report.Brief(r.Checks))...)
	case len(fixes) == 0:
		return lines(append(parts, "Read the report to see what has to be fixed.")...)
	}
	parts = append(parts, "Required fixes:")
	for i, fix := range fixes {
		if i == maxFixes {
			parts = append(parts, fmt.Sprintf("- and %d more in the report", len(fixes)-i))
			break
		}
		parts = append(parts, "- "+text.Clip(fix, 2000))
	}
	return lines(parts...)
}

func (t Transition) instructions() string {
	parts := []string{t.Prompt}
	for _, command := range t.Commands {
		parts = append(parts, "Run: "+command)
	}
	return lines(parts...)
}

func (d Decision) objection() string {
	if d.Verdict != Rejected || !d.Reason.Truthy() {
		return ""
	}
	return "Reason for the rejection: " + d.Reason.Text()
}

// moved describes a move, given the decision that it followed and the state after it.
func (v Voice) moved(m move, verdict Verdict, s *State) string {
	how := "passed"
	if verdict == Rejected {
		how = "was rejected"
	} else if m.outcome == Failed {
		how = "failed its checks"
	}
	parts := []string{
		fmt.Sprintf("Node '%s' %s.", v.inside+m.node, how),
		fmt.Sprintf("Applied transition: %s (%s).", m.ID, m.Action),
		m.instructions(), s.Decisions[m.node].objection(),
	}
	if m.outcome == Failed && v.View != "" {
		parts = append(parts, "Report: "+v.View)
	}
	if len(s.Active) > 0 {
		parts = append(parts, "Active node(s): "+v.inside+strings.Join(s.Active, ", "+v.inside))
	}
	if s.Over() || s.Halted() {
		parts = append(parts, v.ending(s))
	} else if m.Action == WaitForUser {
		parts = append(parts, v.approval(nil, m.node))
	}
	return lines(parts...)
}

func (v Voice) ending(s *State) string {
	subject := "Workflow"
	if v.inside != "" {
		subject = fmt.Sprintf("Subworkflow '%s'", strings.TrimSuffix(v.inside, "/"))
	}
	at := v.inside + s.haltedAt()
	switch {
	case s.Over():
		return fmt.Sprintf("%s %s.", subject, s.Status)
	case s.Status == StatusHandoff:
		return lines(fmt.Sprintf("%s handed off to a person at node '%s'.", subject, at), v.resetHint(text.ShellWord(at)))
	case s.Decisions[s.haltedAt()].Verdict == Rejected:
		return lines(fmt.Sprintf("%s failed: node '%s' was rejected.", subject, at), v.resetHint(text.ShellWord(at)))
	}
	return lines(fmt.Sprintf("%s failed at node '%s'.", subject, at), v.resetHint(text.ShellWord(at)))
}

const askTheUser = "Only the user can decide this. Tell them what is needed, then stop."

func (v Voice) resetHint(node string) string {
	if v.ToAgent {
		return askTheUser
	}
	return "A person can start it again with: " + v.command("reset-node "+node)
}

func (v Voice) notActive(id string, s *State) string {
	return fmt.Sprintf("Node '%s' is not active. Active node(s): %s", id, joined(s.Active))
}

func (v Voice) joining(n *Node) string {
	return lines(fmt.Sprintf("Join node '%s' is waiting for: %s.", v.inside+n.ID, joined(n.WaitFor)), "Status: "+v.command("status"))
}

func (v Voice) approval(w *Workflow, id string) string {
	n, address := cmp.Or(w.Node(id), &Node{}), v.inside+id
	head := lines(fmt.Sprintf("Node %s is waiting for user approval.", titled(address, n.Title)), n.Question)
	if v.ToAgent {
		return lines(head, askTheUser)
	}
	return lines(head, "These commands are for a person, never for the agent.",
		"Approve: "+v.command("approve "+text.ShellWord(address))+` --reason "..."`,
		"Reject: "+v.command("reject "+text.ShellWord(address))+` --reason "..."`)
}

// Choice lists the options of a pending choice, and how to take one.
func (v Voice) Choice(p *Pending) string {
	need := "Choose the next transition"
	if p.ForPerson {
		need = "The user has to choose the next transition"
	}
	parts := []string{fmt.Sprintf("Node '%s' needs a choice. %s:", v.inside+p.Address, need)}
	for _, o := range p.Options {
		line := fmt.Sprintf("- %s: %s", o.ID, o.Label)
		if o.To.Truthy() {
			line += " -> " + joined(o.To.Names())
		}
		if parts = append(parts, line); o.Prompt != "" {
			parts = append(parts, "  "+o.Prompt)
		}
	}
	if p.ForPerson && v.ToAgent {
		return lines(parts...) + "\n\n" + askTheUser
	}
	return lines(parts...) + "\n\n" + lines("Options: "+v.command("options"), "Choose: "+v.command("choose <transition-id>")+` --reason "..."`)
}
