package mirror

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/repo"
	"bridle/internal/secret"
)

// format is the version of orders and parcels.
const format = 1

const orderFile = "order.json"

// An Order is what a run was asked to do. It travels through the remote, so only those who may push there can give workers commands.
type Order struct {
	Wish
	// ID is the order's commit.
	ID string `json:"-"`
	// Selection holds the keys of the tasks that the options came to. With none, it is the whole list.
	Selection []string `json:"selection,omitempty"`
	// Since holds, for each list that was reset, when its spend began to count.
	Since    map[string]time.Time `json:"since,omitempty"`
	Until    string               `json:"until,omitempty"`
	Deadline time.Time            `json:"deadline,omitzero"`
	// Heartbeat is how long a worker may be silent.
	Heartbeat time.Duration `json:"heartbeat,omitempty"`
}

// A Wish is the user's own command line.
type Wish struct {
	// Flags always names the list.
	Flags   config.Flags   `json:"flags"`
	Options engine.Options `json:"options"`
}

// List returns the path of the task list.
func (w *Wish) List() string { return w.Flags.Values["tasks"] }

// CheckPublic refuses flags that hold a secret, since the remote would keep it for good.
func (w *Wish) CheckPublic(env []string) error {
	masker := secret.NewMasker(env)
	given := map[string]string{"check": strings.Join(w.Flags.Checks, "\n")}
	maps.Copy(given, w.Flags.Values)
	for _, flag := range slices.Sorted(maps.Keys(given)) {
		if masker.Mask(given[flag]) != given[flag] && flag != "branch" && flag != "tasks" {
			return fault.Input("--%s holds a secret, and a run's flags are pushed to the remote", flag).
				Try("set it in the workers' environment, and name the variable inside single quotes")
		}
	}
	return nil
}

// An envelope says which format its content has.
type envelope[T any] struct {
	Format  int `json:"format"`
	Content T   `json:"content"`
}

func seal[T any](r *repo.Repo, content T) (repo.Entry, error) {
	data, err := json.MarshalIndent(envelope[T]{format, content}, "", "  ")
	if err != nil {
		return repo.Entry{}, err
	}
	id, err := r.WriteBlob(data)
	return repo.Entry{Mode: repo.File, ID: id}, err
}

func unseal[T any](r *repo.Repo, commit, file string) (*T, error) {
	var sealed envelope[T]
	data, err := r.Read(commit + ":" + file)
	if err == nil {
		err = json.Unmarshal(data, &sealed)
	}
	if sealed.Format > format {
		return nil, fault.Input("the fleet's %s comes from a newer Bridle", file).Try("upgrade bridle-fleet here")
	} else if err != nil {
		return nil, fault.Input("read the fleet's %s in commit %.8s: %w", file, commit, err).Try("delete the ref under refs/bridle/fleet/ that names it from the remote")
	}
	return &sealed.Content, nil
}

func (m *Mirror) orderRef() string { return prefix(m.branch) + "order" }

// LastOrder returns the newest order of the branch, or nil.
func (m *Mirror) LastOrder() (*Order, error) {
	if id := m.refs[m.orderRef()]; id != "" {
		return m.Order(id)
	}
	return nil, nil
}

// Order returns an order of the branch by its commit. Any other commit, which a stranger could have got onto the remote, is refused.
func (m *Mirror) Order(id string) (*Order, error) {
	if given, _ := m.repo.Contains(m.refs[m.orderRef()], id); !given {
		return nil, fault.Input("the run's order is not on this worker's remote, so the worker serves another repository").Try("give each repository its own --queue")
	}
	order, err := unseal[Order](m.repo, id, orderFile)
	if err == nil {
		order.ID = id
	}
	return order, err
}

// Place pushes an order, and the branch if that is new.
func (m *Mirror) Place(ctx context.Context, order *Order) error {
	entry, err := seal(m.repo, order)
	if err != nil {
		return err
	}
	tree, err := m.repo.Edit(m.repo.EmptyTree(), map[string]repo.Entry{orderFile: entry})
	if err != nil {
		return err
	}
	commit, err := m.repo.Draft(tree, repo.Commit{ID: m.refs[m.orderRef()]}, fmt.Sprintf("Run %s on %s", order.List(), m.branch))
	if err != nil {
		return err
	}
	tip, err := m.repo.Tip(m.branch)
	if err != nil {
		return err
	}
	order.ID = commit.ID
	return m.push(ctx, map[string]string{m.orderRef(): commit.ID, head(m.branch): tip.ID})
}
