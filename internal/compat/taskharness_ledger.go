package compat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"bridle/internal/agent"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/proc"
	"bridle/internal/text"
)

type sessionStatus string

const (
	sessionStarting    sessionStatus = "STARTING"
	sessionRunning     sessionStatus = "RUNNING"
	sessionCancelling  sessionStatus = "CANCEL_REQUESTED"
	sessionExited      sessionStatus = "SESSION_EXITED"
	sessionFailed      sessionStatus = "FAILED_SESSION"
	sessionCancelled   sessionStatus = "CANCELLED"
	sessionInterrupted sessionStatus = "INTERRUPTED"
	sessionNotStarted  sessionStatus = "NOT_STARTED"
)

// A session is what task-harness calls an issue's ledger: a file of the old tool's, or a view of Bridle's own ledger.
type session struct {
	RunID       string            `json:"run_id"`
	SessionID   string            `json:"session_id"`
	PreviousRun *string           `json:"previous_run_id"`
	Attempt     int               `json:"attempt"`
	Status      sessionStatus     `json:"status"`
	Phase       string            `json:"phase"`
	Reason      string            `json:"reason,omitempty"`
	Model       string            `json:"model"`
	Billing     *agent.Billing    `json:"billing_policy"`
	NeedsHooks  bool              `json:"require_subagent_hooks"`
	Approved    map[string]string `json:"approved_extra_hook_blobs"`

	Issue    int    `json:"issue"`
	Repo     string `json:"repo"`
	Pull     int    `json:"pr"`
	Head     string `json:"head"`
	Worktree string `json:"worktree"`

	PID      int    `json:"pid"`
	PIDStart string `json:"pid_start"`
	Boot     string `json:"boot_id"`
	ExitCode *int   `json:"exit_code"`
	Started  string `json:"started_at"`
	Updated  string `json:"updated_at"`
	Log      string `json:"log"`

	Roles *roleCheckpoint `json:"role_checkpoint,omitempty"`
	// State is Bridle's finer word for Status.
	State engine.IssueState `json:"state,omitempty"`

	// file is set for the old tool's, and stored is then all that it holds.
	file   string
	stored json.RawMessage
}

func (s *session) active() bool {
	return s != nil && slices.Contains([]sessionStatus{sessionStarting, sessionRunning, sessionCancelling}, s.Status)
}

func (s *session) process() proc.Identity {
	start, _ := strconv.ParseUint(s.PIDStart, 10, 64) // without one, no process matches
	return proc.Identity{PID: s.PID, Start: start, Boot: s.Boot}
}

func (s *session) document() any {
	if s.stored != nil {
		return s.stored
	}
	return s
}

const maxOldLedger = 16 << 20

func (d *delivery) oldLedger() string {
	return filepath.Join(d.root, workflowDir, "issue-runs", fmt.Sprintf("issue-%d.json", d.number("issue")))
}

// readOldSession returns nil where there is no file. A value of an unexpected type counts as absent, and is kept.
func readOldSession(file string) (*session, error) {
	unusable := func(why string) error {
		return fault.Refuse("the ledger %s %s", file, why).Try("mend it, or move it away once its session has ended")
	}
	switch info, err := os.Stat(file); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && (!info.Mode().IsRegular() || info.Size() > maxOldLedger):
		return nil, unusable("is not a file of at most 16 MB")
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	s := &session{file: file, stored: json.RawMessage(strings.TrimPrefix(string(data), "\ufeff"))}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(s.stored, s)); ok {
		return nil, unusable("is corrupt: " + text.Line(syntax.Error(), 200))
	}
	if s.RunID == "" || s.Status == "" {
		return nil, unusable("is corrupt: it lacks run_id or status")
	}
	return s, nil
}

// changeOldSession reads the file under the old tool's own lock, and writes the members that change returns.
func changeOldSession(ctx context.Context, file string, change func(*session) (jsonval.Object, error)) (*session, error) {
	lock := flock.New(strings.TrimSuffix(file, ".json") + ".lock")
	defer lock.Close()
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fault.Refuse("lock %s: %w", lock.Path(), err).Try("try again once the old tool has let go of it")
	}
	s, err := readOldSession(file)
	if s == nil {
		return nil, cmp.Or[error](err, fault.Refuse("the ledger %s is gone", file).Try("run the same command"))
	}
	members, err := change(s)
	if err != nil || members == nil {
		return s, err
	}
	data := sortedJSON(s.stored, members, member("updated_at", stamp(time.Now())))
	if err := renameio.WriteFile(file, data, 0o600, renameio.WithTempDir(filepath.Dir(file))); err != nil {
		return nil, err
	}
	return readOldSession(file)
}

func stamp(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05-07:00") }

type recovery string

const (
	recoveryNotNeeded recovery = "NOT_NEEDED"
	stillRunning      recovery = "PROCESS_STILL_RUNNING"
	confirmedGone     recovery = "INTERRUPTED_CONFIRMED"
)

// recovery says what has become of the session's process. It signals nothing.
func (s *session) recovery() recovery {
	switch process := s.process(); {
	case s.State == engine.IssueInterrupted:
		return confirmedGone
	case !s.active():
		return recoveryNotNeeded
	case process.Alive():
		return stillRunning
	case s.PID <= 0 && s.Status == sessionStarting:
		return "BLOCKED_STARTING_PID_UNKNOWN"
	case s.PID <= 0 || s.PIDStart == "" || s.Boot == "":
		return "BLOCKED_PROCESS_IDENTITY_UNKNOWN"
	case proc.Self().Boot == "":
		return "BLOCKED_HOST_BOOT_UNKNOWN"
	case s.file == "" || process.GroupGone():
		return confirmedGone
	}
	return "BLOCKED_PROCESS_GROUP_UNVERIFIED"
}

func (d *delivery) reconcileOldSession(file string) (s *session, found recovery, err error) {
	s, err = changeOldSession(d.ctx, file, func(s *session) (jsonval.Object, error) {
		if found = s.recovery(); found != confirmedGone {
			return nil, nil
		}
		return jsonval.Object{jsonval.Field("status", sessionInterrupted), jsonval.Field("interrupted_at", stamp(time.Now()))}, nil
	})
	return s, found, err
}

// cancelOldSession asks as the old tool did. Its launcher waits for the lock, and then records the end.
func (d *delivery) cancelOldSession(file string) (*session, error) {
	return changeOldSession(d.ctx, file, func(s *session) (jsonval.Object, error) {
		if err := s.process().SignalGroup(syscall.SIGTERM); err != nil {
			return nil, fault.Refuse("the process of run %s cannot be verified, so nothing was signalled", s.RunID).Try("see `%s issue-reconcile`", TaskHarnessName)
		}
		return member("status", sessionCancelling), nil
	})
}
