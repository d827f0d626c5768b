// Package hook installs and answers the Stop hook of an agent that the user runs.
package hook

import (
	"cmp"
	"context"
	"io"
	"time"

	"bridle/internal/agent/hookwire"
	"bridle/internal/live"
	"bridle/internal/proc"
	"bridle/internal/taskfile"
	"bridle/internal/text"
)

// StopOptions are the flags of `bridle hook stop`.
type StopOptions struct {
	// Dialect may be empty, since the payload shows which answer is wanted.
	Dialect   hookwire.Dialect
	File      string
	MaxBlocks int
}

// Stop answers the Stop hook of an agent that a person is working with.
func Stop(ctx context.Context, service *live.Service, opts StopOptions, stdin io.Reader, stdout io.Writer) error {
	payload := hookwire.ReadWithin(stdin, 3*time.Second)
	stop := live.StopOf(payload, opts.MaxBlocks)
	// Copilot also runs a project's Claude hooks. Answering twice would step a workflow twice.
	if project := proc.Getenv(service.Env, "COPILOT_PROJECT_DIR"); opts.Dialect == hookwire.Claude && project != "" &&
		taskfile.IsFile(settingsFile(hookwire.Copilot, project)) {
		return nil
	}
	answer, err := service.Stop(ctx, stop, opts.File)
	if err != nil {
		return err
	}
	if answer.Reason == "" {
		return hookwire.Release(stdout, text.Plain(answer.Note))
	}
	if payload.Event == hookwire.Gemini.EventName(hookwire.Stop) {
		opts.Dialect = hookwire.Gemini
	}
	return cmp.Or(opts.Dialect, hookwire.Codex).Block(stdout, text.Plain(answer.Reason))
}
