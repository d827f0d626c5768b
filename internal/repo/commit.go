package repo

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"bridle/internal/proc"
)

// identities are who a commit names, each as "Name <address>".
type identities struct{ author, committer string }

// Commit makes a commit with the user's identity and signing settings. No ref moves.
func (r *Repo) Commit(tree string, parent Commit, message string) (Commit, error) {
	// Git refuses or rewrites these, and that is left to it.
	odd := func(c rune) bool {
		return c == 0 || c == utf8.RuneError || unicode.Is(unicode.Noncharacter_Code_Point, c)
	}
	if who := r.plainIdentities(); who != nil && !strings.ContainsFunc(message, odd) {
		return r.writeCommit(tree, parent, *who, message)
	}
	return r.commitTree(tree, message, parent)
}

// askedIdentities is git's last answer. It serves for a moment, so that a run follows a change of name or of summer time.
type askedIdentities struct {
	mu  sync.Mutex
	at  time.Time
	who *identities
}

func (r *Repo) plainIdentities() *identities {
	r.asked.mu.Lock()
	defer r.asked.mu.Unlock()
	if time.Since(r.asked.at) > 2*time.Second {
		r.asked.at, r.asked.who = time.Now(), r.readPlainIdentities()
	}
	return r.asked.who
}

// readPlainIdentities returns nil unless git would put nothing in a commit but the user's names and the time.
func (r *Repo) readPlainIdentities() *identities {
	isSet := func(name string) bool { return proc.Getenv(r.env, name) != "" }
	if r.enabled("commit.gpgsign") || r.setting("i18n.commitencoding") != "" || slices.ContainsFunc([]string{"GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"}, isSet) {
		return nil
	}
	identity := func(variable string) string {
		out, _ := r.git("var", variable) // commit-tree then says what is wrong
		// Go does not know every way to name a time zone.
		if !strings.HasSuffix(out, time.Now().Format(" -0700")) {
			return ""
		}
		return out[:strings.LastIndex(out, ">")+1]
	}
	if who := (identities{identity("GIT_AUTHOR_IDENT"), identity("GIT_COMMITTER_IDENT")}); who.author != "" && who.committer != "" {
		return &who
	}
	return nil
}

func (r *Repo) commitTree(tree, message string, parents ...Commit) (Commit, error) {
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		if parent.ID != "" {
			args = append(args, "-p", parent.ID)
		}
	}
	if r.enabled("commit.gpgsign") {
		args = append(args, "-S")
	}
	id, _, err := r.run(command{args: args, stdin: strings.NewReader(message)})
	return Commit{ID: id, Tree: tree}, err
}

// Draft makes an unsigned commit in Bridle's own name, for work that is not on any branch.
func (r *Repo) Draft(tree string, parent Commit, message string) (Commit, error) {
	const bridle = "Bridle <bridle@localhost>"
	return r.writeCommit(tree, parent, identities{bridle, bridle}, message+"\n")
}

// writeCommit starts no process.
func (r *Repo) writeCommit(tree string, parent Commit, who identities, message string) (Commit, error) {
	// Git stores the text as it is, so a commit could otherwise name what has been pruned.
	if err := r.need("tree", tree); err != nil {
		return Commit{}, err
	}
	commit := "tree " + tree + "\n"
	if parent.ID != "" {
		if err := r.need("commit", parent.ID); err != nil {
			return Commit{}, err
		}
		commit += "parent " + parent.ID + "\n"
	}
	now := time.Now()
	when := fmt.Sprintf("%d %s", now.Unix(), now.Format("-0700"))
	id, err := r.commits.write(fmt.Appendf(nil, "%sauthor %s %s\ncommitter %s %[3]s\n\n%[5]s", commit, who.author, when, who.committer, message))
	return Commit{ID: id, Tree: tree}, err
}
