package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/repo"
	"bridle/internal/text"
)

func (p *program) newWorker() *cobra.Command {
	var name string
	var jobs int
	cmd := &cobra.Command{
		Use:   "worker [URL]",
		Short: "Take attempts and landings on this machine, until interrupted",
		Long: "Serves the repository at URL, or the remote of the clone that it is started in, with the agents that are\n" +
			"installed here. It works in clones of its own. An interrupt hands the work in hand to another worker.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if jobs < 1 {
				return fault.Input("-j: %d is not a number of agents", jobs).Try("use a whole number of at least 1")
			}
			origin, err := p.origin(args)
			if err != nil {
				return err
			}
			connected, err := connect(cmd.Context())
			if err != nil {
				return err
			}
			defer connected.Close()
			host, _ := os.Hostname() // a name is only for people to read
			return p.serve(cmd.Context(), connected, origin, jobs, cmp.Or(text.Line(name, 60), host))
		},
	}
	cmd.Flags().IntVarP(&jobs, "jobs", "j", 1, "take at most `N` attempts at once for each agent")
	cmd.Flags().StringVar(&name, "name", "", "the worker's `NAME` in events (default: the host's)")
	return cmd
}

func (p *program) newDev() *cobra.Command {
	var port int
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Start a local Temporal server and two workers, for a first try",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if port < 1 || port > 65535 {
				return fault.Input("--port: %d is not a port", port).Try("use a number from 1 to 65535")
			}
			origin, err := p.origin(nil)
			if err != nil {
				return err
			}
			home, err := config.Home(p.Env())
			if err != nil {
				return err
			}
			return devServer(cmd.Context(), filepath.Join(home, "fleet", "dev"), port, p.Env(), func(ctx context.Context, connected client.Client) error {
				p.Notef("in another terminal, run: TEMPORAL_ADDRESS=127.0.0.1:%d bridle-fleet run -j 2", port)
				return p.serve(ctx, connected, origin, 1, "dev-1", "dev-2")
			})
		},
	}
	cmd.Flags().IntVar(&port, "port", 7233, "the server's `PORT` on loopback")
	return cmd
}

// origin returns the remote that the arguments name, or else that of the clone here.
func (p *program) origin(args []string) (repo.Origin, error) {
	dir, err := p.Dir()
	if err != nil {
		return repo.Origin{}, err
	}
	if len(args) > 0 {
		return repo.OriginAt(dir, args[0]), nil
	}
	clone, err := repo.Open(dir, p.Env())
	if err != nil {
		return repo.Origin{}, fault.Refuse("%s is not in a clone of the team's repository", dir).Try("start in one, or give a worker the remote's URL")
	}
	defer clone.Close()
	return clone.Origin(p.remote)
}

// serve runs a worker for each name, until ctx ends or one of them fails.
func (p *program) serve(ctx context.Context, connected client.Client, origin repo.Origin, jobs int, names ...string) error {
	return p.Follow(false, func(report func(ledger.Event)) (*engine.Summary, error) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		failures := make([]error, len(names))
		var workers sync.WaitGroup
		for i, name := range names {
			w := &station{name: name, origin: origin, queue: p.queue(origin), jobs: jobs, client: connected, report: report}
			workers.Go(func() {
				defer stop()
				failures[i] = w.serve(ctx, p.Env(), func() {
					report(ledger.Event{Time: time.Now(), Kind: ledger.Notice, Message: fmt.Sprintf("%s serves the queue %s, with %s", name, w.queue, w.agents())})
				})
			})
		}
		workers.Wait()
		for _, err := range failures {
			if err != nil && !errors.Is(err, context.Canceled) {
				return nil, err
			}
		}
		return nil, nil
	})
}
