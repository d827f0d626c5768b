package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"bridle/internal/fault"
	"bridle/internal/forge"
	"bridle/internal/kit"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/tasklist"
	"bridle/internal/text"
)

const (
	issuePrefix = "issue-"
	// reworkPrefix starts the name of the list that holds the rework of a task list's branch.
	reworkPrefix = tasklist.RemotePrefix + "branch-"
	// maxPacket bounds the comments in a prompt. Older ones are in a file that it names.
	maxPacket = 100 << 10
)

func issueList(number int) string { return tasklist.RemotePrefix + issuePrefix + strconv.Itoa(number) }

func reworkList(branch string) string {
	return fmt.Sprintf("%s%s-%.6s", reworkPrefix, text.Slug(branch), text.Digest(branch))
}

// remoteCommand returns the command that carries on with a list from GitHub.
func (p *Project) remoteCommand(list string) string {
	number, ok := strings.CutPrefix(list, tasklist.RemotePrefix+issuePrefix)
	if !ok {
		return "the same `bridle run --publish` command as before"
	}
	var delivery *ledger.Delivery
	if store, err := p.Ledger(); err == nil {
		delivery, _ = store.Delivery(list) // without it, the command stops short of a pull request
	}
	return resumeCommand(number, delivery != nil && (delivery.Publishes || delivery.Published != ""))
}

func resumeCommand(number string, publishes bool) string {
	if publishes {
		return "bridle issue resume " + number + " --execute --publish"
	}
	return "bridle issue resume " + number + " --execute"
}

// refuseRemoteList keeps a list from GitHub from a run that would not take it there.
func (p *Project) refuseRemoteList() error {
	if list := p.Settings.Tasks; tasklist.IsRemote(list) {
		return fault.Refuse("%s belongs to a branch on its way to GitHub", list).Try("carry on with %s", p.remoteCommand(list))
	}
	return nil
}

// A docket is the file of such a list. Only the run that holds its branch writes it.
type docket struct {
	Tasks []docketTask `json:"tasks"`
}

type docketTask struct {
	ID          string   `json:"id"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Criteria    []string `json:"criteria,omitempty"`
	Check       string   `json:"check,omitempty"`
	Done        bool     `json:"done"`
}

func readDocket(book *land.Book) (*docket, error) {
	d := &docket{Tasks: []docketTask{}}
	data, err := os.ReadFile(book.File())
	if err == nil {
		err = json.Unmarshal(data, d)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Refuse("read %s: %w", book.File(), err).Try("delete it to have the work done again from the branch as it is")
	}
	return d, nil
}

func (d *docket) encode() []byte {
	data, _ := json.MarshalIndent(d, "", "  ") // it holds nothing that JSON cannot
	return data
}

func (d *docket) write(book *land.Book) error { return writeBeside(book, ".json", d.encode()) }

// beside returns the path of one of a list's files.
func beside(book *land.Book, extension string) string {
	return strings.TrimSuffix(book.File(), ".json") + extension
}

func writeBeside(book *land.Book, extension string, data []byte) error {
	dir := filepath.Dir(book.File())
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(beside(book, extension), data, 0o600, renameio.WithTempDir(dir))
}

func (d *docket) has(id string) bool {
	return slices.ContainsFunc(d.Tasks, func(t docketTask) bool { return t.ID == id })
}

// takeIssue makes the issue as it now reads the open task, and returns that task's id. Once that has landed, only an
// amendment adds another; without one the id is "". A task keeps its title, since the ledger knows it by that.
func (d *docket) takeIssue(issue forge.Issue, amended bool, check, file string) (id string, err error) {
	last, count := -1, 0
	for i, t := range d.Tasks {
		if strings.HasPrefix(t.ID, issuePrefix) {
			last, count = i, count+1
		}
	}
	if last >= 0 && d.Tasks[last].Done && !amended {
		return "", nil
	}
	if last < 0 || d.Tasks[last].Done {
		next := docketTask{ID: issuePrefix + strconv.Itoa(issue.Number), Title: forge.Inert(issue.Title, 256)}
		if count > 0 {
			next.ID, next.Title = fmt.Sprintf("%s-amendment-%d", next.ID, count), "Follow the amendments to: "+next.Title
		}
		last, count, d.Tasks = len(d.Tasks), count+1, append(d.Tasks, next)
	}
	packet, room := kit.Packet{Issue: issue, Amends: count > 1, File: file}, maxPacket
	for i, comment := range issue.Comments {
		const heading = 200
		if room -= heading + len(comment.Body); room < 0 {
			packet.Comments, packet.Older = issue.Comments[:i], len(issue.Comments)-i
			break
		}
	}
	t := &d.Tasks[last]
	if t.Criteria = issue.Criteria(); check != "" {
		t.Check = check
	}
	t.Description, err = packet.Describe()
	return t.ID, err
}
