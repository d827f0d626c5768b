// Package config resolves Bridle's settings: a flag, then bridle.yaml, then the environment, then the default.
package config

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"bridle/internal/check"
	"bridle/internal/fault"
	"bridle/internal/pipeline"
	"bridle/internal/policy"
	"bridle/internal/proc"
	"bridle/internal/task"
)

// FileName is the settings file, at the root of the project.
const FileName = "bridle.yaml"

// Settings are the resolved values. A run stores them, so that later commands prove work as it did.
type Settings struct {
	// Tasks is the task list, relative to the project's root unless it is outside. It may be empty.
	Tasks  string `json:"tasks,omitempty"`
	Branch string `json:"branch,omitempty"`

	Agent       Agent                  `json:"agent"`
	Fallback    Agent                  `json:"fallback,omitzero"`
	Roles       map[pipeline.Role]Role `json:"roles,omitempty"`
	NarrowTools bool                   `json:"narrow_tools,omitempty"`
	// Orchestrated is nil where the billing mode decides. ApprovedHooks are the project's, each as FILE=BLOB.
	Orchestrated  *bool    `json:"orchestrated,omitempty"`
	ApprovedHooks []string `json:"approved_hooks,omitempty"`
	// CopilotArgs are further arguments for Copilot, which only task-harness gives.
	CopilotArgs []string `json:"copilot_args,omitempty"`
	// Pipeline is empty where each task gets the one that suits it.
	Pipeline pipeline.Name `json:"pipeline,omitempty"`

	Setup     []check.Setup `json:"setup,omitempty"`
	Carry     []string      `json:"carry,omitempty"`
	Checks    []check.Check `json:"checks,omitempty"`
	TaskCheck string        `json:"task_check,omitempty"`
	Protect   []string      `json:"protect,omitempty"`
	MayEdit   []string      `json:"may_edit,omitempty"`

	// Jobs bounds the agents that run at once, and CheckJobs the proving checkouts. Zero, as earlier versions stored, is one.
	Jobs      int `json:"jobs,omitempty"`
	CheckJobs int `json:"check_jobs,omitempty"`
	// Batch is how many tasks of one phase may share a call.
	Batch int `json:"batch,omitempty"`

	Attempts int `json:"attempts"`
	// Rounds caps a build, and MinScore is the least score of a round that is imported.
	Rounds   int `json:"rounds,omitempty"`
	MinScore int `json:"min_score,omitempty"`
	// MaxIterations bounds one invocation's attempts. Zero is no bound.
	MaxIterations int `json:"max_iterations,omitempty"`
	// Spend holds a limit for some units.
	Spend task.Usage `json:"spend,omitempty"`
	// Until is a time of day, as 07:00, after which no agent is launched.
	Until         string        `json:"until,omitempty"`
	StopBlocks    int           `json:"stop_blocks"`
	RateLimitWait time.Duration `json:"rate_limit_wait"`
	AgentTimeout  time.Duration `json:"agent_timeout"`
	IdleTimeout   time.Duration `json:"idle_timeout"`
	CheckTimeout  time.Duration `json:"check_timeout"`

	Sandbox Sandbox       `json:"sandbox"`
	Policy  policy.Policy `json:"policy"`
	GitHub  GitHub        `json:"github,omitzero"`

	Notify Notify `json:"-"`

	// Values lists every setting with its source, for `bridle config`.
	Values []Value `json:"-"`
}

// An Agent is a named agent or a shell command. With neither, the one that is installed is used.
type Agent struct {
	Name    string `json:"name,omitempty"`
	Command string `json:"command,omitempty"`
	Model   string `json:"model,omitempty"`
}

// Chosen reports whether an agent was named.
func (a Agent) Chosen() bool { return a.Name != "" || a.Command != "" }

// A Role is what one role does differently.
type Role struct {
	Agent
	// Prompt is a file, relative to the root, that replaces the role's own instructions.
	Prompt string `json:"prompt,omitempty"`
	// MCP holds the shell command of each of the role's MCP servers, by name.
	MCP map[string]string `json:"mcp,omitempty"`
}

// AgentFor returns the agent of a role. A role with its own agent does not inherit the other's model.
func (s *Settings) AgentFor(role pipeline.Role) Agent {
	own := s.Roles[role].Agent
	if own.Chosen() {
		return own
	}
	shared := s.Agent
	shared.Model = cmp.Or(own.Model, shared.Model)
	return shared
}

// A SandboxMode says what to do about confinement.
type SandboxMode string

// The modes.
const (
	SandboxAuto     SandboxMode = "auto"
	SandboxOff      SandboxMode = "off"
	SandboxRequired SandboxMode = "required"
)

// Sandbox is how agents, checks and setup are confined.
type Sandbox struct {
	Mode SandboxMode `json:"mode"`
	// Write lists further paths that they may write to.
	Write []string `json:"write,omitempty"`
	// KeepEnv names withheld variables that they get all the same.
	KeepEnv []string `json:"keep_env,omitempty"`
}

// GitHub is where a branch is published, and when its pull request is ready.
type GitHub struct {
	// Remote and Base are empty where they are left to the repository.
	Remote string       `json:"remote,omitempty"`
	Base   string       `json:"base,omitempty"`
	Checks RemoteChecks `json:"checks,omitempty"`
	// ChecksWait bounds the wait for the checks of one head. Zero is no bound.
	ChecksWait time.Duration `json:"checks_wait,omitempty"`
	// Rework bounds the tasks that publishing may add before the pull request is ready.
	Rework int `json:"rework,omitempty"`
}

// RemoteChecks says which of GitHub's checks count.
type RemoteChecks string

// The choices. AutoChecks counts the required ones, or all where the base requires none.
const (
	AutoChecks     RemoteChecks = "auto"
	RequiredChecks RemoteChecks = "required"
)

// A Value is one setting as `bridle config` shows it.
type Value struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// Source is a flag, a line of bridle.yaml, an environment variable, [Default] or [Detected].
	Source string `json:"source"`
}

// The sources of a value that the user has not given.
const (
	Default  = "default"
	Detected = "detected"
)

// EnvironmentAsFlags returns, by flag name, the settings that environment variables gave.
func (s *Settings) EnvironmentAsFlags() map[string]string {
	flags := map[string]string{}
	for _, option := range Options() {
		for _, value := range s.Values {
			if option.Flag != "" && value.Key == option.Key && value.Source == "$"+option.Env {
				flags[option.Flag] = value.Value
			}
		}
	}
	return flags
}

// Home returns the directory for workspaces and proving checkouts.
func Home(env []string) (string, error) {
	if home := proc.Getenv(env, "BRIDLE_HOME"); home != "" {
		return filepath.Abs(home)
	}
	if state := proc.Getenv(env, "XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "bridle"), nil
	}
	home := proc.Getenv(env, "HOME")
	if _, err := os.Stat(home); err != nil {
		return "", fault.Refuse("there is no home directory to keep workspaces in").Try("set BRIDLE_HOME to a writable directory")
	}
	return filepath.Join(home, ".local", "state", "bridle"), nil
}
