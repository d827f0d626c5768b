package githubtest

// State is all that the server knows besides the repository's refs.
type State struct {
	// Issues holds the pull requests too, since the two share their numbers.
	Issues []*Issue
	Jobs   []Job
	// Protected and Ruled name the checks that branch protection and a ruleset require.
	Protected, Ruled   []string
	ReadOnly, NoDrafts bool
	Faults             []Fault

	// results holds each job's last result on each commit. Its position gives its id.
	results []result
}

// An Issue is an issue, or with a Branch a pull request.
type Issue struct {
	Number int
	Title  string
	Post
	Labels   []string
	Closed   bool
	Comments []Post

	Branch, Base  string
	Draft, Merged bool
	// Shown, if set, is the head that the API reports, as it does for a while after a push.
	Shown   string
	Reviews []Review
}

// A Post is something that a user wrote. An empty Login is a deleted account, and an issue's empty Body is null.
type Post struct{ Login, Association, Body string }

// A Review may have one comment on the first line of a file.
type Review struct {
	Post
	State         string
	File, Comment string
}

// A Job is a check. Its Script runs in the bare repository whenever a client looks at the commit in $SHA, and its
// output is the job's log. It exits 0 to pass, with one of the codes below, or with any other to fail.
type Job struct {
	Name, Script string
	// Status reports it as a commit status, and not as a check run of GitHub Actions.
	Status bool
}

const (
	exitPending = 10 + iota
	exitAbsent
	exitCancelled
)

type result struct {
	Job
	commit, log string
	code        int
}

// Issue returns the issue or pull request with a number, or nil.
func (s *State) Issue(number int) *Issue {
	for _, issue := range s.Issues {
		if issue.Number == number {
			return issue
		}
	}
	return nil
}

// Add gives an issue or a pull request the next number, unless it has one.
func (s *State) Add(issue Issue) *Issue {
	if issue.Number == 0 {
		issue.Number = 1
		for _, other := range s.Issues {
			issue.Number = max(issue.Number, other.Number+1)
		}
	}
	s.Issues = append(s.Issues, &issue)
	return &issue
}
