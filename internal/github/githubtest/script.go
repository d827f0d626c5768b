package githubtest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// Connect makes the server the origin of a script's repository, with its current branch as the default one.
// Git goes straight to the bare repository, which is $BARE, unless overHTTP is set.
func (s *Server) Connect(ts *testscript.TestScript, overHTTP bool) {
	for _, entry := range append(s.Env(), "BARE="+s.Bare, "REMOTE="+s.Remote()) {
		name, value, _ := strings.Cut(entry, "=")
		ts.Setenv(name, value)
	}
	script := `git remote add origin "$REMOTE" && git push -q "$BARE" HEAD && git -C "$BARE" symbolic-ref HEAD "$(git symbolic-ref HEAD)"`
	if !overHTTP {
		script += ` && git config --global "url.$BARE.insteadOf" "$REMOTE"`
	}
	ts.Check(ts.Exec("sh", "-c", script))
}

// Script carries out a script's `github` command. A LOGIN of - is a deleted account, and a BODY of @FILE is that file.
//
//	issue N TITLE BODY [LABEL...]                  open an issue, as a member
//	comment N LOGIN ASSOCIATION BODY [COUNT]       comment; with COUNT, that often, each time with its number
//	pull BRANCH BASE [BODY]                        open a pull request, with the next number
//	close N, reopen N, merge N
//	show N [COMMIT]                                report this as a pull request's head, or the true one again
//	review N LOGIN ASSOCIATION STATE BODY [FILE COMMENT]
//	job NAME SCRIPT, status NAME SCRIPT            set a [Job]; exit 10 is pending, 11 not begun and 12 cancelled
//	protect NAME..., rule NAME...                  require checks
//	read-only                                      say that the token may not push
//	fail REQUEST TIMES STATUS [HEADER VALUE]...    add a [Fault]; lose is the same with TakesEffect
//	pulls, requests                                print them
func (s *Server) Script(ts *testscript.TestScript, args []string) {
	verb, args := args[0], append(slices.Clone(args[1:]), make([]string, 8)...)
	given := args[:len(args)-8]
	number := func(at int) int {
		n, err := strconv.Atoi(args[at])
		ts.Check(err)
		return n
	}
	post := func(login, association, body string) Post {
		if file, ok := strings.CutPrefix(body, "@"); ok {
			body = ts.ReadFile(file)
		}
		return Post{strings.TrimPrefix(login, "-"), association, body}
	}
	s.With(func(state *State) {
		switch verb {
		case "issue":
			state.Add(Issue{Number: number(0), Title: args[1], Post: post("reporter", "MEMBER", args[2]), Labels: given[3:]})
		case "comment":
			issue := state.Issue(number(0))
			if args[4] == "" {
				issue.Comments = append(issue.Comments, post(args[1], args[2], args[3]))
			}
			for n := 1; args[4] != "" && n <= number(4); n++ {
				comment := post(args[1], args[2], args[3])
				comment.Body = fmt.Sprint(strings.TrimSpace(comment.Body), " ", n)
				issue.Comments = append(issue.Comments, comment)
			}
		case "pull":
			state.Add(Issue{Title: args[0], Branch: args[0], Base: args[1], Post: post("reporter", "MEMBER", args[2])})
		case "close", "reopen", "merge":
			issue := state.Issue(number(0))
			issue.Closed, issue.Merged = verb != "reopen", verb == "merge"
		case "show":
			state.Issue(number(0)).Shown = args[1]
		case "review":
			pull := state.Issue(number(0))
			pull.Reviews = append(pull.Reviews, Review{post(args[1], args[2], args[4]), args[3], args[5], args[6]})
		case "job", "status":
			state.Jobs = append(slices.DeleteFunc(state.Jobs, func(j Job) bool { return j.Name == args[0] }), Job{args[0], args[1], verb == "status"})
		case "protect":
			state.Protected = given
		case "rule":
			state.Ruled = given
		case "read-only":
			state.ReadOnly = true
		case "fail", "lose":
			fault := Fault{Request: args[0], Times: number(1), Status: number(2), Header: http.Header{}, TakesEffect: verb == "lose"}
			for pair := range slices.Chunk(given[3:], 2) {
				fault.Header.Set(pair[0], pair[1])
			}
			state.Faults = append(state.Faults, fault)
		case "pulls":
			out := ts.Stdout() // with no pull request, what an earlier command printed has to go too
			for _, i := range slices.DeleteFunc(slices.Clone(state.Issues), func(i *Issue) bool { return i.Branch == "" }) {
				fmt.Fprintf(out, "pull %d %s draft=%t %s into %s: %s\n%s\n", i.Number, i.state(), i.Draft, i.Branch, i.Base, i.Title, i.Body)
			}
		case "requests":
			fmt.Fprintln(ts.Stdout(), strings.Join(s.requests, "\n"))
		default:
			ts.Fatalf("there is no command `github %s`", verb)
		}
	})
}
