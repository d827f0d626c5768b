package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/proc"
	"bridle/internal/text"
)

// errNoServer is the cause of the error for an MCP server that is of no use.
var errNoServer = errors.New("MCP server")

// servers returns a role's MCP servers. It first confirms those of every role that works with this
// one, so that nothing is spent on a task that a later role could not finish.
func (s *Session) servers(ctx context.Context, role pipeline.Role) (own []agent.Server, err error) {
	for _, colleague := range config.Colleagues(role) {
		commands := s.Settings.Roles[colleague].MCP
		for _, name := range slices.Sorted(maps.Keys(commands)) {
			server := agent.Server{Name: name, Run: commands[name], Tools: s.tools[commands[name]]}
			if server.Tools == nil {
				if server, err = s.confirm(ctx, colleague, server); err != nil {
					return nil, err
				}
			}
			if colleague == role {
				own = append(own, server)
			}
		}
	}
	return own, nil
}

// confirm tries a server in the user's checkout, which it cannot write to.
func (s *Session) confirm(ctx context.Context, role pipeline.Role, server agent.Server) (_ agent.Server, err error) {
	cell, err := s.Host.Enter(s.Root, "mcp-"+server.Name)
	if err != nil {
		return server, err
	}
	defer func() { err = errors.Join(err, cell.Close()) }()
	cell.Confinement.Writable = slices.DeleteFunc(cell.Confinement.Writable, func(path string) bool { return path == s.Root })
	s.Emit(ledger.Event{Kind: ledger.Stage, Message: "confirm the MCP server " + server.Name, Log: cell.Log})
	server, err = server.Confirm(ctx, proc.Spec{Dir: s.Root, Env: cell.Env, Stderr: cell.Output, Confinement: cell.Confinement})
	if err != nil {
		unfit := fault.Refuse("the %s's %w %s: %s", role, errNoServer, server.Name, s.Host.Masker.Mask(err.Error())).
			Try("install it, or mend roles.%s.mcp.%s in bridle.yaml", role, server.Name)
		return server, cmp.Or(ctx.Err(), error(unfit))
	}
	if s.tools == nil {
		s.tools = map[string][]string{}
	}
	s.tools[server.Run] = server.Tools
	s.Emit(ledger.Event{Kind: ledger.Notice, Message: fmt.Sprintf("the %s's MCP server %s has %s", role, server.Name, text.Count(len(server.Tools), "tool"))})
	return server, nil
}
