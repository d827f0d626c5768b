package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/text"
)

// A crew launches agents for one project, one at a time, through the engine: under its
// supervisor, sandbox, limits and ledger.
type crew struct {
	*engine.Session
	mu sync.Mutex
}

// hire opens the ledger. Spend is counted, and the lock taken, for the given name within root.
func (s *Service) hire(ctx context.Context, root, name string, report func(ledger.Event)) (*crew, error) {
	project, err := engine.Open(root, s.Flags, s.Env)
	if err != nil {
		return nil, err
	}
	session, err := project.Begin(ctx, ledger.Scope{Branch: name + " " + text.Digest(root)}, report)
	if err != nil {
		project.Close()
		return nil, err
	}
	session.Host.Root = root // The work is done in place, so no path has to be moved to another checkout.
	c := &crew{Session: session}
	if s.ResetSpend {
		if err := session.ForgetSpend(); err != nil {
			return nil, c.dismiss(err)
		}
	}
	return c, nil
}

// dismiss ends the session and returns why the work stopped, if it did.
func (c *crew) dismiss(stopped error) error {
	defer c.Close()
	defer c.Conclude(stopped)
	if err := c.End(stopped); err != nil {
		return errors.Join(stopped, err)
	}
	return stopped
}

// A turn is one call of an agent.
type turn struct {
	engine.Assignment
	prompt string
	// adjust, if set, changes the settings for this turn only.
	adjust func(*config.Settings)
}

func (c *crew) call(ctx context.Context, t turn) (engine.Answer, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if shared := c.Settings; t.adjust != nil {
		own := *shared
		own.Roles = map[pipeline.Role]config.Role{}
		maps.Copy(own.Roles, shared.Roles)
		t.adjust(&own)
		c.Settings = &own
		defer func() { c.Settings = shared }()
	}
	t.Key, t.ReadOnly = t.TaskID, t.Role.Judges()
	t.Prompt = func(_, _ string) (string, error) { return t.prompt, nil }
	return c.Call(ctx, t.Assignment)
}

// warn passes on the events that a person has to see when nobody is following the rest.
func (s *Service) warn(event ledger.Event) {
	if event.Kind == ledger.Warning || event.Kind == ledger.Wait {
		fmt.Fprintln(s.Progress, event.Message)
	}
}
