package live

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/kit"
	"bridle/internal/pipeline"
	"bridle/internal/report"
	"bridle/internal/taskfile"
)

// judge has a read-only agent fill in a checklist. A judge that cannot be asked has not approved.
func (s *Service) judge(ctx context.Context, b batch, e taskfile.Entry) (report.Result, error) {
	severity := report.SeverityOf(string(e.Severity))
	failed := func(summary, message, suggestion string) report.Result {
		return report.Problem{Summary: summary, Message: message, Suggestion: suggestion}.Result(e.Name, severity)
	}
	checklist, err := taskfile.ReadText(taskfile.Under(b.root, e.Judge.Checklist))
	asked := report.ReadChecklist(checklist)
	if err != nil || len(asked) == 0 {
		return failed("The checklist cannot be used.", cmp.Or(err, fmt.Errorf("%s has no items", e.Judge.Checklist)).Error(),
			"Give the judge a Markdown file with lines such as `- [ ] The title names the product`."), nil
	}
	files := e.Judge.Files
	if len(files) == 0 {
		files = artifactPaths(b.artifacts)
	}
	prompt, err := kit.ChecklistPrompt(files, e.Judge.Checklist, report.BlankChecklist(asked))
	if err != nil {
		return report.Result{}, err
	}
	watched := append([]string{e.Judge.Checklist}, files...)
	before, _ := taskfile.Fingerprint(b.root, "", watched)
	answer, err := s.askJudge(ctx, b.root, judgeTurn(b.root, e, prompt))
	switch after, _ := taskfile.Fingerprint(b.root, "", watched); {
	case err != nil && (ctx.Err() != nil || s.crew != nil):
		return report.Result{}, err // A limit or a quota ends an unattended run, and uses up no attempt.
	case err != nil:
		result := failed("The judge could not be asked.", err.Error(), "Tell the user; this is not a fault of the work.")
		result.Reasons[0].RequiresUserInput = fault.KindOf(err) != fault.BadInput
		return result, nil
	case after != before:
		return failed("The files changed while they were being judged.", "The verdict is void.",
			"Look at what changed in "+strings.Join(watched, ", ")+", and run the check again."), nil
	case answer.Ending != agent.Finished:
		return failed("The judge did not finish.", fmt.Sprintf("%s: %s", answer.Ending, answer.Detail), "Run the check again."), nil
	}
	return report.Grade(e.Name, severity, asked, answer.Message), nil
}

func judgeTurn(root string, e taskfile.Entry, prompt string) turn {
	return turn{engine.Assignment{Role: pipeline.Reviewer, TaskID: e.Name, Attempt: 1, Dir: root}, prompt, func(settings *config.Settings) {
		own := config.Agent{Name: e.Judge.Agent, Command: e.Judge.Command}
		if !own.Chosen() {
			own = settings.AgentFor(pipeline.Reviewer)
		}
		own.Model = cmp.Or(e.Judge.Model, own.Model)
		settings.Roles[pipeline.Reviewer] = config.Role{Agent: own}
		settings.AgentTimeout = cmp.Or(e.Timeout, settings.AgentTimeout)
	}}
}

// askJudge uses the crew of the run that is under way, or else one of its own.
func (s *Service) askJudge(ctx context.Context, root string, t turn) (engine.Answer, error) {
	if s.crew != nil {
		return s.crew.call(ctx, t)
	}
	unlock, err := taskfile.Lock(ctx, taskfile.NotePath(root, "judges"))
	if err != nil {
		return engine.Answer{}, err
	}
	defer unlock()
	own, err := s.hire(ctx, root, "judges", s.warn)
	if err != nil {
		return engine.Answer{}, err
	}
	answer, err := own.call(ctx, t)
	return answer, own.dismiss(err)
}
