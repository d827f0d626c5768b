package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"bridle/internal/pipeline"
	"bridle/internal/policy"
	"bridle/internal/schema"
	"bridle/internal/task"
)

// An Option is a setting with a single value.
type Option struct {
	// Key is its path in bridle.yaml. Flag and Env may be empty.
	Key, Flag, Env string
	// Short is the flag's one-letter form, if it has one.
	Short   string
	Default string
	// Usage describes the flag, and the key to an editor; a word in backquotes names its value.
	Usage string
	// Choices lists the values, where they are few.
	Choices []string
	// Switch is set for a flag that takes no value.
	Switch bool
	// Command, if set, is the only command that has the flag.
	Command string

	set setter
	// shown, if set, leaves the secret part out of a value that is printed.
	shown func(string) string
}

// Publishing stands for the commands that can open a pull request.
const Publishing = "publish"

// A setter is a kind of value.
type setter struct {
	// store keeps a value, or says what kind it wants.
	store func(s *Settings, value string) error
	// shape says the same to an editor.
	shape func() *schema.Schema
}

// Options returns every single-valued setting.
func Options() []Option {
	options := []Option{
		{Key: "tasks", Flag: "tasks", Env: "BRIDLE_TASKS", Usage: "the task list, at `PATH` (default: the one that is found)", set: word(func(s *Settings) *string { return &s.Tasks })},
		{Key: "branch", Flag: "branch", Usage: "land on the branch `NAME`, made if missing (default: the current one)", set: word(func(s *Settings) *string { return &s.Branch })},
		{Key: "agent.name", Flag: "agent", Env: "BRIDLE_AGENT", Usage: "use the agent `NAME` (default: the one installed)", set: word(func(s *Settings) *string { return &s.Agent.Name })},
		{Key: "agent.command", Flag: "agent-cmd", Env: "BRIDLE_AGENT_CMD", Usage: "use a `SHELL` command as the agent; the prompt is on its stdin", set: word(func(s *Settings) *string { return &s.Agent.Command })},
		{Key: "agent.model", Flag: "model", Env: "BRIDLE_MODEL", Usage: "ask the agent for the model `NAME`", set: word(func(s *Settings) *string { return &s.Agent.Model })},
		{Key: "agent.narrow_tools", Flag: "narrow-tools", Default: "false", Switch: true, Usage: "leave it to Copilot's own settings which tools it may use", set: toggle(func(s *Settings) *bool { return &s.NarrowTools })},
		{Key: "fallback.name", Usage: "go on with the agent `NAME` when a quota runs out", set: word(func(s *Settings) *string { return &s.Fallback.Name })},
		{Key: "fallback.command", Usage: "go on with a `SHELL` command as the agent when a quota runs out", set: word(func(s *Settings) *string { return &s.Fallback.Command })},
		{Key: "fallback.model", Usage: "ask that agent for the model `NAME`", set: word(func(s *Settings) *string { return &s.Fallback.Model })},
		choice(Option{Key: "pipeline", Flag: "pipeline", Env: "BRIDLE_PIPELINE", Usage: "use the pipeline `NAME` for every task (default: chosen for each)"},
			pipeline.Names(), func(s *Settings) *pipeline.Name { return &s.Pipeline }),
		{Key: "orchestrated", Flag: "orchestrated", Switch: true, Usage: "one-parent mode: give each task one agent process, whose subagents take the roles (default: for Copilot on premium requests)",
			set: toggle(func(s *Settings) *bool { s.Orchestrated = new(bool); return s.Orchestrated })},
		{Key: "task_check", Flag: "task-check", Usage: "a `SHELL` command that exits 0 once the task in $BRIDLE_TASK_ID is done", set: word(func(s *Settings) *string { return &s.TaskCheck })},
		{Key: "jobs", Flag: "jobs", Short: "j", Default: "1", Usage: "run at most `N` agents at once", set: atOnce("agents", maxFleetJobs, func(s *Settings) *int { return &s.Jobs })},
		{Key: "check_jobs", Flag: "check-jobs", Default: "1", Usage: "run the checks of at most `N` trees at once", set: atOnce("suites", MaxJobs, func(s *Settings) *int { return &s.CheckJobs })},
		{Key: "batch", Flag: "batch", Default: "1", Usage: "give `N` small tasks to one agent call and one review; --batch phase gives a whole phase", set: setter{setBatch, batchShape}},
		{Key: "limits.attempts", Flag: "attempts", Default: "3", Usage: "give each task `N` attempts", set: count(1, func(s *Settings) *int { return &s.Attempts })},
		{Key: "limits.rounds", Flag: "rounds", Command: "build", Default: "5", Usage: "give a build `N` rounds at most", set: count(1, func(s *Settings) *int { return &s.Rounds })},
		{Key: "limits.min_score", Flag: "min-score", Command: "build", Default: "7", Usage: "import a round only with a score of `N` out of 10, or more, in every theme", set: minScore()},
		{Key: "limits.max_iterations", Flag: "max-iterations", Env: "MAX_ITERATIONS", Usage: "stop after `N` attempts in all", set: count(1, func(s *Settings) *int { return &s.MaxIterations })},
		{Key: "limits.until", Flag: "until", Usage: "launch no agent after this `TIME` of day, such as 07:00", set: setter{setUntil, untilShape}},
		{Key: "limits.stop_blocks", Default: "3", Usage: "let a stop hook send a live agent back `N` times in a row", set: count(0, func(s *Settings) *int { return &s.StopBlocks })},
		{Key: "limits.rate_limit_wait", Flag: "rate-limit-wait", Default: "1h", Usage: "wait this `DURATION` at most for a rate limit to lift", set: duration(func(s *Settings) *time.Duration { return &s.RateLimitWait })},
		{Key: "limits.agent_timeout", Flag: "agent-timeout", Default: "45m", Usage: "stop an agent after this `DURATION`", set: duration(func(s *Settings) *time.Duration { return &s.AgentTimeout })},
		{Key: "limits.idle_timeout", Flag: "idle-timeout", Default: "15m", Usage: "stop an agent that prints nothing for this `DURATION`", set: duration(func(s *Settings) *time.Duration { return &s.IdleTimeout })},
		{Key: "limits.check_timeout", Flag: "check-timeout", Default: "30m", Usage: "stop a check or setup after this `DURATION`", set: duration(func(s *Settings) *time.Duration { return &s.CheckTimeout })},
		choice(Option{Key: "sandbox.mode", Flag: "sandbox", Default: "auto", Usage: "the sandbox `MODE`"},
			[]SandboxMode{SandboxAuto, SandboxOff, SandboxRequired}, func(s *Settings) *SandboxMode { return &s.Sandbox.Mode }),
		choice(Option{Key: "policy.profile", Flag: "profile", Env: "ALLOW_PROFILE", Default: "safe", Usage: "the command policy, by `NAME`"},
			[]policy.Profile{policy.Locked, policy.Safe, policy.Dev}, func(s *Settings) *policy.Profile { return &s.Policy.Profile }),
		{Key: "github.remote", Flag: "remote", Command: Publishing, Usage: "the git remote on GitHub, by `NAME` (default: origin, or the only one)", set: word(func(s *Settings) *string { return &s.GitHub.Remote })},
		{Key: "github.base", Flag: "base", Command: Publishing, Usage: "the `BRANCH` that a pull request is to merge into (default: the repository's default)", set: word(func(s *Settings) *string { return &s.GitHub.Base })},
		choice(Option{Key: "github.checks", Flag: "remote-checks", Command: Publishing, Default: "auto", Usage: "`WHICH` of GitHub's checks count"},
			[]RemoteChecks{AutoChecks, RequiredChecks}, func(s *Settings) *RemoteChecks { return &s.GitHub.Checks }),
		{Key: "github.checks_wait", Flag: "checks-wait", Command: Publishing, Default: "1h", Usage: "wait this `DURATION` at most for GitHub's checks on one commit", set: duration(func(s *Settings) *time.Duration { return &s.GitHub.ChecksWait })},
		{Key: "github.rework", Flag: "rework", Command: Publishing, Default: "3", Usage: "send a pull request back to the agents `N` times at most", set: count(0, func(s *Settings) *int { return &s.GitHub.Rework })},
	}
	for _, unit := range task.Units() {
		options = append(options, Option{Key: "limits." + string(unit), Usage: "launch no agent once the list has spent this much in " + string(unit), set: spend(unit)})
	}
	return append(options, notifyOptions()...)
}

func word(field func(*Settings) *string) setter {
	return setter{shape: textShape, store: func(s *Settings, value string) error {
		if strings.TrimSpace(value) == "" {
			return errors.New("give a value, or leave it out")
		}
		*field(s) = value
		return nil
	}}
}

func choice[T ~string](o Option, values []T, field func(*Settings) *T) Option {
	for _, value := range values {
		o.Choices = append(o.Choices, string(value))
	}
	list := strings.Join(o.Choices, ", ")
	o.Usage += ": " + list
	o.set.shape = func() *schema.Schema { return &schema.Schema{Enum: schema.Values(values)} }
	o.set.store = func(s *Settings, value string) error {
		if !slices.Contains(values, T(value)) {
			return errors.New("use one of " + list)
		}
		*field(s) = T(value)
		return nil
	}
	return o
}

func toggle(field func(*Settings) *bool) setter {
	shape := func() *schema.Schema { return &schema.Schema{Type: "boolean"} }
	return setter{shape: shape, store: func(s *Settings, value string) (err error) {
		if *field(s), err = strconv.ParseBool(value); err != nil {
			return errors.New("use true or false")
		}
		return nil
	}}
}

func count(least int, field func(*Settings) *int) setter {
	shape := func() *schema.Schema { return &schema.Schema{Type: "integer", Minimum: new(float64(least))} }
	return setter{shape: shape, store: func(s *Settings, value string) (err error) {
		if *field(s), err = strconv.Atoi(value); err != nil || *field(s) < least {
			return fmt.Errorf("use a whole number of at least %d", least)
		}
		return nil
	}}
}

// MaxJobs bounds the checkouts and processes that a run may ask of one machine, and maxFleetJobs those of a fleet.
const MaxJobs, maxFleetJobs = 64, 1000

func atOnce(things string, most int, field func(*Settings) *int) setter {
	shape := func() *schema.Schema {
		return &schema.Schema{Type: "integer", Minimum: new(1.0), Maximum: new(float64(most))}
	}
	return setter{shape: shape, store: func(s *Settings, value string) error {
		switch {
		case count(1, field).store(s, value) == nil && *field(s) <= most:
			return nil
		case most > MaxJobs:
			return fmt.Errorf("use a number of %s from 1 to %d, or to %d in a fleet", things, MaxJobs, most)
		}
		return fmt.Errorf("use a number of %s from 1 to %d", things, most)
	}}
}

// maxBatch bounds the tasks of one call, and with them its prompt and what a failure throws away.
const maxBatch = 20

// setBatch takes "phase" as the most, since no batch goes past the end of a phase.
func setBatch(s *Settings, value string) (err error) {
	if value == "phase" {
		s.Batch = maxBatch
	} else if s.Batch, err = strconv.Atoi(value); err != nil || s.Batch < 1 || s.Batch > maxBatch {
		return fmt.Errorf("use phase, or a number of tasks from 1 to %d", maxBatch)
	}
	return nil
}

func batchShape() *schema.Schema {
	return &schema.Schema{Types: []string{"string", "integer"}, Pattern: `^phase$`, Minimum: new(1.0), Maximum: new(float64(maxBatch))}
}

func duration(field func(*Settings) *time.Duration) setter {
	return setter{shape: durationShape, store: func(s *Settings, value string) (err error) {
		*field(s), err = parseDuration(value)
		return err
	}}
}

func parseDuration(value string) (time.Duration, error) {
	d, err := time.ParseDuration(value)
	if err != nil || d < 0 {
		return 0, errors.New("use a duration with a unit, as in 90s, 45m or 2h")
	}
	return d, nil
}

func setUntil(s *Settings, value string) error {
	if value == "none" {
		return nil
	}
	if _, err := time.Parse("15:04", value); err != nil {
		return errors.New("use a time of day on the 24-hour clock, as in 07:00, or none")
	}
	s.Until = value
	return nil
}

func untilShape() *schema.Schema {
	return &schema.Schema{Type: "string", Pattern: `^(none|([01]?[0-9]|2[0-3]):[0-5][0-9])$`}
}

func spend(unit task.Unit) setter {
	shape := func() *schema.Schema { return &schema.Schema{Type: "number", ExclusiveMinimum: new(0.0)} }
	return setter{shape: shape, store: func(s *Settings, value string) error {
		amount, err := strconv.ParseFloat(value, 64)
		if err != nil || !(amount > 0) || math.IsInf(amount, 0) {
			return errors.New("use a number above zero")
		}
		s.Spend = s.Spend.Plus(task.Usage{unit: amount})
		return nil
	}}
}
