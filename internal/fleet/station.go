package fleet

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/mirror"
	"bridle/internal/repo"
	"bridle/internal/secret"
)

// landingSlots is how many surveys and landings, of any branch, a worker takes at once.
const landingSlots = 4

// A station is one worker: a machine's share of the fleet.
type station struct {
	name   string
	origin repo.Origin
	queue  queue
	// jobs is how many attempts it takes at once for each of its agents.
	jobs   int
	client client.Client
	report func(ledger.Event)

	env    []string
	home   string
	routes []engine.Route
	masker *secret.Masker

	mu   sync.Mutex
	idle []*mirror.Mirror
}

// withoutTemporal keeps the fleet's address and keys from agents and checks.
func withoutTemporal(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, "TEMPORAL_") })
}

// serve works until ctx ends. Work that is under way is then pushed, for another worker to go on with.
func (w *station) serve(ctx context.Context, env []string, ready func()) (err error) {
	w.env, w.routes, w.masker = withoutTemporal(env), engine.Routes(env), secret.NewMasker(append(slices.Clone(env), "REMOTE="+w.origin.URL))
	if w.home, err = config.Home(env); err != nil {
		return err
	}
	defer func() {
		for _, m := range w.idle {
			m.Close()
		}
	}()
	if err := w.tryRemote(ctx); err != nil {
		return err
	}
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var stopping sync.WaitGroup
	defer stopping.Wait()
	for _, polls := range w.pollers(fail) {
		if err := polls.Start(); err != nil {
			fail(err)
			break
		}
		stopping.Go(func() {
			<-running.Done()
			polls.Stop()
		})
	}
	if running.Err() == nil {
		ready()
	}
	if <-running.Done(); ctx.Err() != nil {
		return nil
	}
	return fault.Refuse("Temporal: %w", context.Cause(running)).Try("check TEMPORAL_NAMESPACE and this worker's access to it")
}

// agents says what the worker can launch.
func (w *station) agents() string {
	return strings.Join(append(agent.Installed(w.env), "agent commands"), ", ")
}

// tryRemote refuses at once a worker that could not pull or commit.
func (w *station) tryRemote(ctx context.Context) error {
	m, err := w.borrow(ctx)
	if err != nil {
		return err
	}
	defer w.giveBack(m)
	return m.Check(ctx)
}

func (w *station) pollers(fail func(error)) []worker.Worker {
	options := worker.Options{Identity: w.name, WorkerStopTimeout: lastPush + callTimeout, OnFatalError: fail}
	conducting := options
	// A worker that has died holds up the run's next decision by this much.
	conducting.LocalActivityWorkerOnly, conducting.StickyScheduleToStartTimeout = true, 2*time.Second
	all := []worker.Worker{worker.New(w.client, string(w.queue), conducting)}
	all[0].RegisterWorkflowWithOptions(conduct, workflow.RegisterOptions{Name: runWorkflow})
	type works = map[string]func(*stint, context.Context) error
	add := func(queue string, slots int, activities works) {
		options := options
		options.DisableWorkflowWorker, options.MaxConcurrentActivityExecutionSize, options.MaxConcurrentActivityTaskPollers = true, slots, min(slots, 2)
		polls := worker.New(w.client, queue, options)
		for name, work := range activities {
			polls.RegisterActivityWithOptions(w.activity(work), activity.RegisterOptions{Name: name})
		}
		all = append(all, polls)
	}
	for _, route := range w.routes {
		add(w.queue.attempts(route), w.jobs, works{attemptActivity: (*stint).attempt})
		add(w.queue.landings(route), landingSlots, works{
			openActivity: (*stint).open, surveyActivity: (*stint).survey, landActivity: (*stint).land, concludeActivity: (*stint).conclude,
		})
	}
	return all
}

// borrow returns a mirror that no other activity has.
func (w *station) borrow(ctx context.Context) (*mirror.Mirror, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if last := len(w.idle) - 1; last >= 0 {
		m := w.idle[last]
		w.idle = w.idle[:last]
		return m, nil
	}
	return mirror.Open(ctx, w.home, w.origin, w.env)
}

func (w *station) giveBack(m *mirror.Mirror) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.idle = append(w.idle, m)
}
