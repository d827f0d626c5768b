package mcp

import (
	"context"
	"strconv"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/link"
	"bridle/internal/text"
)

// Arguments are strings, numbers and booleans only, which every provider's dialect of JSON Schema takes.
type (
	noArgs   struct{}
	listArgs struct {
		Open bool `json:"open,omitempty" jsonschema:"List only what is neither done nor skipped."`
		Page int  `json:"page,omitempty" jsonschema:"Which page of 100 tasks, from 1."`
	}
	showArgs struct {
		ID string `json:"id" jsonschema:"The task's id."`
	}
	ownShowArgs struct {
		ID string `json:"id,omitempty" jsonschema:"The task's id. The default is your own."`
	}
	startArgs struct {
		ID      string `json:"id,omitempty" jsonschema:"The task's id."`
		Restore bool   `json:"restore,omitempty" jsonschema:"Put the work that an earlier try kept into the checkout."`
		Include string `json:"include,omitempty" jsonschema:"A glob of files that you changed for this task before you called start."`
	}
	checkArgs struct {
		File string `json:"file,omitempty" jsonschema:"A task file. The default is the nearest task.json or bridle.yaml."`
	}
	reportArgs struct {
		ID         string `json:"id,omitempty" jsonschema:"The report's id or path. The default is the newest."`
		Check      string `json:"check,omitempty" jsonschema:"Show only the check of this name."`
		FailedOnly bool   `json:"failed_only,omitempty" jsonschema:"Leave out checks that passed."`
		Page       int    `json:"page,omitempty" jsonschema:"Which page, from 1."`
	}
	addArgs struct {
		Text     string `json:"text" jsonschema:"What is wrong or wanted."`
		Category string `json:"category,omitempty" jsonschema:"Such as bug, which is closed only with a test that failed before the fix. The default is adhoc."`
		Priority string `json:"priority,omitempty" jsonschema:"critical, high, medium (the default) or low."`
		Related  string `json:"related,omitempty" jsonschema:"The id of the task that it is about."`
	}
	stepArgs struct {
		File string `json:"file,omitempty" jsonschema:"The workflow file. The default is the nearest workflow.json."`
		Node string `json:"node,omitempty" jsonschema:"Step only this node."`
	}
	chooseArgs struct {
		Option string `json:"option" jsonschema:"The option's id."`
		Reason string `json:"reason" jsonschema:"Why; it is recorded."`
		File   string `json:"file,omitempty" jsonschema:"The workflow file. The default is the nearest workflow.json."`
	}
	runArgs struct {
		Task string `json:"task,omitempty" jsonschema:"Do only the task with this id."`
		Once bool   `json:"once,omitempty" jsonschema:"Stop after one task."`
	}
)

func (s *server) addCommonTools(to *sdk.Server) {
	add(to, "status", reads, "Say what has landed, what needs a person and why, what it cost, and whether a run is at work.",
		func(ctx context.Context, _ caller, _ noArgs) answer {
			return s.look(ctx, engine.Query{Topic: engine.AboutStatus})
		})
	add(to, "list", reads, "List the tasks in file order, each with its status.",
		func(ctx context.Context, _ caller, in listArgs) answer {
			return s.look(ctx, engine.Query{Topic: engine.AboutList, Open: in.Open, Page: in.Page})
		})
	add(to, "next", reads, "Show the task that is in hand, or else the one to do first. It is null when nothing is left.",
		func(ctx context.Context, _ caller, _ noArgs) answer {
			return s.look(ctx, engine.Query{Topic: engine.AboutNext})
		})
	add(to, "check", acts, "Run the project's checks on the files as they are, and write a report. It lands nothing, and marks nothing done.",
		func(ctx context.Context, by caller, in checkArgs) answer {
			return s.run(ctx, by, bridle("check").on(in.File))
		})
	add(to, "report", reads, "Page through a report that check or workflow_step wrote, for the details of a failure.",
		func(ctx context.Context, by caller, in reportArgs) answer {
			page := ""
			if in.Page != 0 {
				page = strconv.Itoa(in.Page)
			}
			return s.run(ctx, by, bridle("report").with("check", in.Check).with("page", page).when(in.FailedOnly, "failed-only").on(in.ID))
		})
}

func addShow[In showArgs | ownShowArgs](s *server, to *sdk.Server) {
	add(to, "show", reads, "Show one task in full, with where it stands and what it cost.",
		func(ctx context.Context, _ caller, in In) answer {
			return s.look(ctx, engine.Query{Topic: engine.AboutTask, ID: showArgs(in).ID})
		})
}

func (s *server) addTaskTools(to *sdk.Server) {
	addShow[showArgs](s, to)
	add(to, "start", acts, "Begin or resume a task in this checkout, and get its briefing. Call it before you change a file. With no id, it takes the task in hand, or else the next.",
		func(ctx context.Context, by caller, in startArgs) answer {
			return s.run(ctx, by, bridle("task", "start").when(in.Restore, "restore").with("include", in.Include).on(in.ID))
		})
	add(to, "done", acts, "Have Bridle prove what has changed since start, in a clean checkout. If it holds, Bridle commits it and ticks the task. If not, you are told what to mend.",
		func(ctx context.Context, by caller, _ noArgs) answer {
			return s.run(ctx, by, bridle("task", "done"))
		})
	add(to, "add", acts, "Add a task for later, as an open issue. It commits nothing.",
		func(ctx context.Context, by caller, in addArgs) answer {
			if in.Text == "" {
				return failure(fault.Input("the task has no text").Try("say what is wrong or wanted"))
			}
			return s.run(ctx, by, bridle("task", "add").with("category", in.Category).with("priority", in.Priority).with("related", in.Related).on(in.Text))
		})
}

func (s *server) addDrivingTools(to *sdk.Server) {
	add(to, "workflow_step", acts, "Run the checks of a workflow's active nodes and take their transitions. It says what to do next.",
		func(ctx context.Context, by caller, in stepArgs) answer {
			return s.run(ctx, by, bridle("workflow", "step").with("node", in.Node).on(in.File))
		})
	add(to, "workflow_choose", acts, "Take an option of a workflow's pending choice. A choice that is the user's is refused.",
		func(ctx context.Context, by caller, in chooseArgs) answer {
			return s.run(ctx, by, bridle("workflow", "choose").with("reason", in.Reason).with("task", in.File).on(in.Option))
		})
	add(to, "run_start", acts, "Start an unattended run over the list, with the agent, checks and limits of bridle.yaml. It costs what those agents cost, and goes on after this session. Follow it with status.",
		func(ctx context.Context, _ caller, in runArgs) answer {
			return s.detach(ctx, bridle("run", "--json").with("task", in.Task).when(in.Once, "once"))
		})
	add(to, "run_cancel", acts, "Stop the run that is at work. Its work is kept, and run_start carries on from there.",
		func(ctx context.Context, by caller, _ noArgs) answer {
			return s.run(ctx, by, bridle("cancel"))
		})
}

// nothingToAdd must not read as a pass: Bridle is also silent about work that it has already objected to.
const nothingToAdd = "Bridle has no new objection. That is not a pass, and nothing has landed. End your turn once the work is complete: Bridle then judges it."

func (s *server) addLaunchedTools(to *sdk.Server) {
	addShow[ownShowArgs](s, to)
	add(to, "done", acts, "Ask what Bridle would object to in your work so far. It lands nothing: Bridle proves the work after you have ended your turn.",
		func(ctx context.Context, _ caller, _ noArgs) answer {
			return s.jobs.await(ctx, string(link.TryOut), func(ctx context.Context) answer {
				// A role whose work is not tried out as it goes is refused.
				switch objection, err := link.TryOut.Ask(ctx, s.socket, link.Stopping{}); {
				case err != nil && fault.KindOf(err) != fault.Refused:
					return failure(err)
				case objection.Reason != "":
					return answer{text.Clip(objection.Reason, maxAnswer), true}
				}
				return answer{text: nothingToAdd}
			})
		})
}

// look reads the project afresh, since its settings and list may have changed since the last call.
func (s *server) look(ctx context.Context, query engine.Query) answer {
	found, err := func() ([]byte, error) {
		if s.launched() {
			return engine.Looking.Ask(ctx, s.socket, query)
		}
		project, err := engine.Open(s.Dir, config.Flags{}, s.Env)
		if err != nil {
			return nil, err
		}
		defer project.Close()
		project.NoBuilds = query.Topic == engine.AboutNext
		if err := project.FollowLastRun(); err != nil {
			return nil, err
		}
		return project.Look(query)
	}()
	if err != nil {
		return failure(err)
	}
	return answer{text: string(found)}
}
