package policy

import (
	"fmt"
	"strings"

	"bridle/internal/text"
)

// A rule is a reason to deny a command, with what to do instead.
type rule struct{ name, reason, instead string }

const askTheUser = "if the task needs it, report that you are blocked"

// These hold in every profile.
var (
	rulePush       = rule{"push", "publishes commits", "leave the work in the workspace, and Bridle lands it once it is proven"}
	ruleMerge      = rule{"merge-pr", "merges a pull request", "leave merging to a person"}
	rulePrivilege  = rule{"privilege", "needs or grants another user's rights", "work without them inside the workspace; " + askTheUser}
	ruleDisk       = rule{"disk", "can overwrite a disk", "write only to ordinary files in the workspace, and write their paths out"}
	rulePipe       = rule{"pipe-to-shell", "runs code that comes from another command", "save the code to a file in the workspace, read it, then run the file"}
	ruleForkBomb   = rule{"fork-bomb", "starts copies of itself without end", "use a loop"}
	ruleDelete     = rule{"delete-outside", "deletes something that is not inside the workspace", "delete only inside the workspace, and keep scratch files under $TMPDIR"}
	ruleChmod      = rule{"chmod-outside", "changes permissions outside the workspace", "change only files in the workspace or under $TMPDIR"}
	ruleHiddenPath = rule{"unknown-path", "works recursively on a path that cannot be told from the command line", "write the path out"}
	ruleHiddenVerb = rule{"unknown-subcommand", "runs a git subcommand that cannot be told from the command line", "write the subcommand out"}
	ruleKillAll    = rule{"kill-all", "signals every process of the user's", "stop only processes that you started, by their ids"}
	ruleUser       = rule{"user-deny", "is denied by the project's rule", "do without it; " + askTheUser}
	ruleSyntax     = rule{"syntax", "cannot be read as a shell command", "correct the quoting, or put the commands in a script in the workspace"}
	ruleTooComplex = rule{"too-complex", "is too long or too deeply nested to judge", "split it up, and write large files with the file tools"}
)

// These limit Locked and Safe.
var (
	ruleLocked        = rule{"profile-locked", "is not a file operation, and the locked profile allows nothing else", "only read and edit files; Bridle runs the checks"}
	ruleSafe          = rule{"profile-safe", "is not among the programs that the safe profile allows", "use the project's toolchain, checks or scripts; " + askTheUser + " and name the rule to add to policy.allow"}
	ruleHiddenProgram = rule{"unknown-program", "runs a program that cannot be told from the command line", "write the program's name out"}
	ruleNetwork       = rule{"network", "reaches another machine, which the safe profile leaves to package managers", "work with what is in the workspace, or install a package; " + askTheUser}
	ruleWrite         = rule{"write-outside", "changes files outside the workspace", "write only inside the workspace, and keep scratch files under $TMPDIR"}
	ruleGitOutside    = rule{"git-outside", "changes a repository or settings outside the workspace", "use git on the workspace only"}
	ruleGlobalInstall = rule{"global-install", "installs outside the workspace", "add it to the project, or to a virtual environment in the workspace"}
	rulePublish       = rule{"publish", "publishes a package", "build the package and leave publishing to a person"}
)

// deny records the first denial of a walk. The words are the command at fault.
func (w *walker) deny(r rule, words ...string) {
	if w.denial != nil || w.collect != nil && r != ruleTooComplex {
		return
	}
	shown := strings.NewReplacer(tempDir, "$TMPDIR", unknown, "…", downloaded, "…").Replace(strings.Join(words, " "))
	w.denial = &Decision{Rule: r.name, Reason: fmt.Sprintf("`%s` %s", text.Line(shown, 120), r.reason), Instead: r.instead}
}

// with adds a detail to the reason.
func (r rule) with(detail string) rule {
	r.reason += " (" + text.Line(detail, 120) + ")"
	return r
}
