package ledger

import (
	"cmp"
	"database/sql"
	"time"

	"bridle/internal/agent"
	"bridle/internal/pipeline"
	"bridle/internal/relay"
	"bridle/internal/task"
)

// A Call is one launch of an agent.
type Call struct {
	ID      int64         `json:"-"`
	Run     int64         `json:"run"`
	Role    pipeline.Role `json:"role"`
	Attempt int           `json:"attempt"`
	Ticket  string        `json:"ticket"`
	Agent   string        `json:"agent"`
	Model   string        `json:"model,omitempty"`
	Session string        `json:"session,omitempty"`
	Started time.Time     `json:"started"`
	// Ended and Ending are empty for a call that Bridle did not live to see end.
	Ended   time.Time      `json:"ended,omitzero"`
	Ending  agent.Ending   `json:"ending,omitempty"`
	Usage   task.Usage     `json:"usage,omitempty"`
	Billing *agent.Billing `json:"billing_policy,omitempty"`
	// HooksMissing is set if the agent worked without the hooks that hold the command policy.
	HooksMissing bool `json:"hooks_missing,omitempty"`
	// Checkpoint is set where the call is a subagent's, in one-parent mode. Its usage is then the parent's.
	Checkpoint *relay.Checkpoint `json:"checkpoint,omitempty"`
	// Log is the directory with the prompt and the transcript.
	Log string `json:"log"`
}

// A Session is an agent's conversation, with what has been billed for it.
type Session struct {
	Agent  string        `json:"agent"`
	Role   pipeline.Role `json:"role"`
	ID     string        `json:"id"`
	Billed task.Usage    `json:"billed,omitempty"`
}

// SaveCall stores a call, new or changed, and moves the spend of its scope and its run by the change in its usage.
func (l *Ledger) SaveCall(scope Scope, key string, call *Call) error {
	// Running totals take no longer to read as calls pile up.
	const amounts = `, usage.key, ?1 * usage.value FROM calls, json_each(call, '$.usage') AS usage WHERE calls.id = ?2
		ON CONFLICT DO UPDATE SET amount = amount + excluded.amount`
	save, saveErr := l.prepare("INSERT OR REPLACE INTO calls VALUES (nullif(?, 0), ?, ?, ?, ?, ?) RETURNING id")
	toScope, scopeErr := l.prepare("INSERT INTO spend SELECT branch, list" + amounts)
	toRun, runErr := l.prepare("INSERT INTO run_spend SELECT run" + amounts)
	if err := cmp.Or(saveErr, scopeErr, runErr); err != nil {
		return err
	}
	return l.transact(func(tx *sql.Tx) error {
		addSpend := func(sign int) error {
			_, err := tx.Stmt(toScope).Exec(sign, call.ID)
			if err == nil {
				_, err = tx.Stmt(toRun).Exec(sign, call.ID)
			}
			return err
		}
		if err := addSpend(-1); err != nil {
			return err
		}
		if err := tx.Stmt(save).QueryRow(call.ID, scope.Branch, scope.List, call.Run, key, document(call)).Scan(&call.ID); err != nil {
			return err
		}
		return addSpend(1)
	})
}

// Calls returns a task's calls, oldest first.
func (l *Ledger) Calls(scope Scope, key string) ([]*Call, error) {
	return query[Call](l, "SELECT call FROM calls WHERE branch = ? AND list = ? AND key = ? ORDER BY id", scope.Branch, scope.List, key)
}

// Spend returns what a scope has spent since it was last reset.
func (l *Ledger) Spend(scope Scope) (task.Usage, error) {
	return l.spend("spend WHERE branch = ? AND list = ?", scope.Branch, scope.List)
}

func (l *Ledger) spend(rows string, args ...any) (task.Usage, error) {
	usage, err := first[task.Usage](l, "SELECT json_group_object(unit, amount) FROM "+rows, args...)
	if err != nil {
		return nil, err
	}
	if (*usage)[task.Unmetered] == 0 {
		delete(*usage, task.Unmetered)
	}
	return *usage, nil
}

// Total adds up the usage of calls.
func Total(calls []*Call) task.Usage {
	total := task.Usage{}
	for _, call := range calls {
		total = total.Plus(call.Usage)
	}
	return total
}

// RunSpend returns what one run has spent.
func (l *Ledger) RunSpend(run *Run) (task.Usage, error) {
	return l.spend("run_spend WHERE run = ?", run.ID)
}

// ForgetSpend makes a scope's limits count from zero. Its calls keep their usage.
func (l *Ledger) ForgetSpend(scope Scope) error {
	return l.exec("DELETE FROM spend WHERE branch = ? AND list = ?", scope.Branch, scope.List)
}

// CallsByRole counts calls by their roles.
func CallsByRole(calls []*Call) map[pipeline.Role]int {
	counts := map[pipeline.Role]int{}
	for _, call := range calls {
		counts[call.Role]++
	}
	return counts
}
