package mirror

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bridle/internal/engine"
	"bridle/internal/ledger"
	"bridle/internal/repo"
	"bridle/internal/task"
	"bridle/internal/text"
)

// parcelFile holds a task's dossier. Its commit, the task's parcel, has the task's base as its parent,
// and holds the work and the failing tests as the folders work and red.
const parcelFile = "task.json"

// A holding says that a task's rows in the ledger, by their digest, are those of a parcel.
type holding struct{ commit, digest string }

func (m *Mirror) listPrefix() string {
	return fmt.Sprintf("%s%.6s/", prefix(m.branch), text.Digest(m.scope.List))
}

func (m *Mirror) parcelRef(key string) string {
	return fmt.Sprintf("%s%s-%.8s", m.listPrefix(), text.Slug(key), text.Digest(key))
}

// Project opens the clone as a project with a run's settings. Its ledger is brought into step with the last pull.
func (m *Mirror) Project(wish Wish) (*engine.Project, error) {
	if scope := (ledger.Scope{Branch: m.branch, List: wish.List()}); scope != m.scope {
		m.scope, m.held = scope, map[string]holding{}
	}
	if err := m.unpack(); err != nil {
		return nil, err
	}
	project, err := engine.Open(m.repo.Root, wish.Flags, m.env)
	if err == nil {
		project.Dispatched, project.CarryFrom = true, m.origin.Checkout
	}
	return project, err
}

// unpack drops from the ledger whatever the remote does not hold, and reads the parcels that are new.
func (m *Mirror) unpack() error {
	digests, err := m.store.Digests(m.scope)
	if err != nil {
		return err
	}
	maps.DeleteFunc(m.held, func(key string, h holding) bool { return h != holding{m.refs[m.parcelRef(key)], digests[key]} })
	var dossiers []ledger.Dossier
	for key := range digests {
		if _, kept := m.held[key]; !kept {
			dossiers = append(dossiers, ledger.Dossier{Key: key})
		}
	}
	current, read := map[string]bool{}, map[string]string{}
	for _, h := range m.held {
		current[h.commit] = true
	}
	for ref, commit := range m.refs {
		if !strings.HasPrefix(ref, m.listPrefix()) || current[commit] {
			continue
		}
		d, err := unseal[ledger.Dossier](m.repo, commit, parcelFile)
		if err != nil {
			return err
		}
		dossiers, read[d.Key] = append(dossiers, *d), commit
	}
	if err = m.store.Replace(m.scope, dossiers); err == nil && len(read) > 0 {
		digests, err = m.store.Digests(m.scope)
	}
	for key, commit := range read {
		m.held[key] = holding{commit, digests[key]}
	}
	return err
}

// Push sends, all or nothing, what the project has changed since the last pull or push: the branch, its receipts and the tasks.
// It also sends the claimed tasks afresh, after which no push succeeds that began from what they were before.
func (m *Mirror) Push(ctx context.Context, project *engine.Project, claimed ...string) error {
	digests, err := m.store.Digests(m.scope)
	tip, tipErr := m.repo.Tip(m.branch)
	notes, notesErr := m.repo.Resolve(repo.NotesRef)
	if err = cmp.Or(err, tipErr, notesErr); err != nil {
		return err
	}
	updates, sent := map[string]string{}, map[string]holding{}
	if tip.ID != m.refs[head(m.branch)] {
		updates[head(m.branch)], updates[repo.NotesRef] = tip.ID, notes.ID
	}
	for _, key := range slices.Concat(claimed, slices.Collect(maps.Keys(digests)), slices.Collect(maps.Keys(m.held))) {
		if _, packed := sent[key]; packed || digests[key] == m.held[key].digest && !slices.Contains(claimed, key) {
			continue
		}
		if err := m.pack(project, key, updates); err != nil {
			return err
		}
		sent[key] = holding{updates[m.parcelRef(key)], digests[key]}
	}
	if err := m.pushBesideOthers(ctx, updates); err != nil {
		return err
	}
	maps.Copy(m.held, sent)
	return nil
}

// pushBesideOthers is push for updates that may hold receipts. All branches keep theirs under one ref, and a landing is not
// done again only because another branch has had one. The other leases stay as they were.
func (m *Mirror) pushBesideOthers(ctx context.Context, updates map[string]string) error {
	const tries = 5
	refused := m.push(ctx, updates)
	for try := 1; try < tries && errors.Is(refused, ErrOvertaken) && updates[repo.NotesRef] != ""; try++ {
		landed, err := m.repo.Log(m.refs[head(m.branch)] + ".." + updates[head(m.branch)])
		if err != nil {
			return err
		}
		theirs, ours, err := m.remote.StackReceipts(ctx, landed)
		if err != nil || theirs.ID == m.refs[repo.NotesRef] || ours.ID == "" {
			return cmp.Or(err, refused)
		}
		if err := m.repo.SetRef(repo.NotesRef, ours.ID); err != nil {
			return err
		}
		m.refs[repo.NotesRef], updates[repo.NotesRef] = theirs.ID, ours.ID
		refused = m.push(ctx, updates)
	}
	return refused
}

// pack adds a task's parcel to updates. Work that has come to a halt also goes under the ref that `status` names.
func (m *Mirror) pack(project *engine.Project, key string, updates map[string]string) error {
	p, err := project.Portable(key)
	if err != nil {
		return err
	}
	record, files := cmp.Or(p.Record, &ledger.Record{}), map[string]repo.Entry{}
	if work := record.State.Work; work != "" {
		files["work"] = repo.Entry{Mode: repo.Directory, ID: work}
	}
	if red := record.State.Red; red != nil {
		files["red"] = repo.Entry{Mode: repo.Directory, ID: red.Tree}
	}
	if record.State.Halt != nil && record.Landing == nil && record.Ref != "" && record.State.Work != record.Base.Tree {
		kept, err := m.repo.Draft(record.State.Work, record.Base, "Work on "+text.Line(record.ID+": "+record.Title, 60))
		if err != nil {
			return err
		}
		record.Ref = fmt.Sprintf("%skept/%s-%.8s", prefix(m.branch), text.Slug(key), kept.ID)
		updates[record.Ref] = kept.ID
	}
	if files[parcelFile], err = seal(m.repo, p); err != nil {
		return err
	}
	tree, err := m.repo.Edit(m.repo.EmptyTree(), files)
	if err != nil {
		return err
	}
	// The random word makes a claim a new commit, even within the second of the last.
	commit, err := m.repo.Draft(tree, record.Base, fmt.Sprintf("Task %s\n\n%s", text.Line(key, 60), rand.Text()))
	updates[m.parcelRef(key)] = commit.ID
	return err
}

// Spent returns what the tasks of an order's list have spent since it was last reset.
func (m *Mirror) Spent(order *Order) (task.Usage, error) {
	since := order.Since[order.List()]
	var counted []*ledger.Call
	for key := range m.held {
		calls, err := m.store.Calls(m.scope, key)
		if err != nil {
			return task.Usage{}, err
		}
		counted = append(counted, slices.DeleteFunc(calls, func(call *ledger.Call) bool { return call.Started.Before(since) })...)
	}
	return ledger.Total(counted), nil
}
