package report

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"bridle/internal/jsonval"
)

// MaxOutput is the most that a check may print on stdout.
const MaxOutput = 8 << 20

// Unnamed is the name of a check that has none.
const Unnamed = "unnamed_check"

// An Output is all that was observed of one run of a command that speaks the JSON protocol.
type Output struct {
	Command        []string
	Stdout, Stderr string
	ExitCode       int
	// StartError is why the command could not be started.
	StartError error
	// TimedOut is the limit that the command ran into, if it did.
	TimedOut time.Duration
	// Flooded is set if the command was stopped for printing more than MaxOutput.
	Flooded bool
}

// Read returns the verdict on a run of a check. The severity is the one that the check was
// declared with, and may be empty; only then does the check get to choose its own.
// A pass needs a JSON object that says so and an exit code of 0.
func Read(name, severity string, out Output) Result {
	name = cmp.Or(name, Unnamed)
	printed, problem := out.object()
	if problem != nil {
		return problem.Result(name, SeverityOf(severity))
	}
	result := Result{
		Check:    cmp.Or(printed.Get("check").Text(), name),
		Severity: SeverityOf(severity, printed.Get("severity").Text()),
		Summary:  cmp.Or(printed.Get("summary").Text(), "The check gave no summary."),
		Reasons:  readReasons(printed.Get("reasons")),
		Score:    printed.Get("score"),
		Metadata: out.Metadata(printed.Get("metadata").Object()),
	}
	result.Passed, problem = verdict(printed.Get("passed"), out.ExitCode)
	if problem != nil {
		result.Reasons = append(result.Reasons, problem.reason())
	}
	return result
}

// Metadata adds the facts of the run to a check's own metadata.
func (o Output) Metadata(own jsonval.Object) jsonval.Object {
	all := own.With("command", o.Command).With("exit_code", o.ExitCode)
	if strings.TrimSpace(o.Stderr) != "" {
		all = all.With("stderr_tail", tail(o.Stderr))
	}
	return all
}

// Unfinished returns the problem if the command did not run to its own end.
func (o Output) Unfinished() *Problem {
	evidence := jsonval.Object{}.With("command", o.Command)
	switch {
	case o.StartError != nil:
		return &Problem{"The check could not be started.", o.StartError.Error(),
			"Correct the check's command, or install the program that it names.", evidence}
	case o.Flooded:
		return &Problem{"The check printed too much.", fmt.Sprintf("It was stopped after %d MB on stdout.", MaxOutput>>20),
			"Make the check print one JSON object on stdout, and its logs on stderr.", o.withStreams(evidence)}
	case o.TimedOut > 0:
		seconds := jsonval.Of(o.TimedOut.Seconds())
		if !strings.ContainsAny(string(seconds), ".e") {
			seconds += ".0"
		}
		evidence = evidence.With("timeout_seconds", seconds).With("stdout", tailOrNull(o.Stdout)).With("stderr", tailOrNull(o.Stderr))
		return &Problem{"The check timed out.", fmt.Sprintf("It timed out after %s and was stopped.", o.TimedOut),
			"Find what makes the check hang, or give it a longer timeout.", evidence}
	}
	return nil
}

func (o Output) object() (jsonval.Object, *Problem) {
	if problem := o.Unfinished(); problem != nil {
		return nil, problem
	}
	const summary = "The check did not print a valid JSON result."
	const fix = `Make the check print one JSON object on stdout. To judge a command by its exit code alone, declare it with "run".`
	evidence := jsonval.Object{}.With("command", o.Command).With("exit_code", o.ExitCode)
	stdout := strings.TrimSpace(strings.TrimPrefix(o.Stdout, "\uFEFF"))
	value, err := jsonval.Parse([]byte(nullNonFinite(stdout)))
	switch {
	case stdout == "":
		return nil, &Problem{summary, fmt.Sprintf("It printed nothing on stdout and exited with code %d.", o.ExitCode), fix, o.withStreams(evidence)}
	case !utf8.ValidString(stdout):
		return nil, &Problem{summary, "Its stdout is not valid UTF-8.", fix, o.withStreams(evidence)}
	case err != nil:
		return nil, &Problem{summary, "Its stdout is not JSON: " + err.Error() + ".", fix, o.withStreams(evidence)}
	case value.Kind() != jsonval.Map:
		return nil, &Problem{summary, "Its stdout is JSON, but not an object.", fix, evidence}
	}
	return value.Object(), nil
}

var stringOrNonFinite = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`) })

// nullNonFinite puts null for the NaN and Infinity that Python's json module prints, though JSON has neither.
func nullNonFinite(document string) string {
	if !strings.Contains(document, "NaN") && !strings.Contains(document, "Infinity") {
		return document
	}
	return stringOrNonFinite().ReplaceAllStringFunc(document, func(token string) string {
		if token[0] == '"' {
			return token
		}
		return "null"
	})
}

func (o Output) withStreams(evidence jsonval.Object) jsonval.Object {
	return evidence.With("stdout", tail(o.Stdout)).With("stderr", tail(o.Stderr))
}

// verdict takes only an unmistakable yes for a pass.
func verdict(passed jsonval.Value, exitCode int) (bool, *Problem) {
	number, _ := passed.Float()
	switch {
	case !passed.Truthy():
		return false, nil
	case number != 1 && !strings.EqualFold(passed.Text(), "true"):
		return false, &Problem{Message: `The check's "passed" is not a boolean.`, Suggestion: `Make the check print "passed": true or "passed": false.`,
			Evidence: jsonval.Object{}.With("passed", passed)}
	case exitCode != 0:
		return false, &Problem{Message: fmt.Sprintf("The check printed a pass but exited with code %d.", exitCode),
			Suggestion: "Find out why the check ended in an error; a passing check exits with code 0.",
			Evidence:   jsonval.Object{}.With("exit_code", exitCode)}
	}
	return true, nil
}

func readReasons(v jsonval.Value) []Reason {
	if v.Kind() != jsonval.Absent && v.Kind() != jsonval.List {
		return []Reason{{Message: `The check's "reasons" is not a list.`}}
	}
	reasons := []Reason{}
	for _, item := range v.Items() {
		reasons = append(reasons, readReason(item))
	}
	return reasons
}

func readReason(v jsonval.Value) Reason {
	const placeholder = "The check gave no message."
	if v.Kind() != jsonval.Map {
		return Reason{Message: cmp.Or(v.Text(), placeholder)}
	}
	o := v.Object()
	return Reason{
		Message:           cmp.Or(o.Get("message").Text(), placeholder),
		RequiresUserInput: o.Get("requires_user_input").Truthy(),
		File:              o.Get("file"), Line: o.Get("line"), Suggestion: o.Get("suggestion"), Evidence: o.Get("evidence"),
	}
}

// tail returns the last 2,000 characters, with bytes that are not UTF-8 replaced.
func tail(s string) string {
	const limit = 2000
	runes := []rune(s[max(len(s)-limit*utf8.UTFMax, 0):])
	return string(runes[max(len(runes)-limit, 0):])
}

func tailOrNull(s string) jsonval.Value {
	if s == "" {
		return "null"
	}
	return jsonval.Of(tail(s))
}
