package check

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"bridle/internal/evidence"
	"bridle/internal/jsonval"
	"bridle/internal/proc"
	"bridle/internal/report"
	"bridle/internal/text"
)

// Speaking returns c as a check that runs command and speaks the JSON protocol. Its Run becomes
// the same command as a shell line, which is what is shown and what guards the check's script.
func (c Check) Speaking(command []string) Check {
	c.Command, c.Run = append([]string{}, command...), strings.ReplaceAll(text.ShellLine(command), "'{python}'", "python3")
	return c
}

// runProtocol gives a verdict the shape of any other result, so that it gates work in the same way.
func runProtocol(ctx context.Context, c Check, dir string, at Place) (evidence.Result, error) {
	out, err := Exchange(ctx, c, dir, at)
	if err != nil {
		return evidence.Result{}, err
	}
	verdict := report.Read(c.Name, string(c.Severity), out)
	digest := sha256.Sum256([]byte(out.Stdout + out.Stderr))
	result := evidence.Result{TimedOut: out.TimedOut > 0, Digest: hex.EncodeToString(digest[:]), Verdict: &verdict}
	if !verdict.Passed {
		explained := verdict.Explain(10)
		if strings.TrimSpace(out.Stderr) != "" {
			explained += "\n\n" + text.Clip(tidy(out.Stderr, at), excerptLimit/4)
		}
		result.Excerpt = text.Clip(explained, excerptLimit-100)
	}
	// A check that calls its own failure a warning, and was not declared otherwise, does not block.
	if verdict.Blocks() || !verdict.Passed && c.Severity != "" {
		result.ExitCode, result.Unexplained = 1, true
	}
	return result, nil
}

// Exchange hands c's Command its input file and collects what it prints, without reading it.
// A command that cannot be started is an output; an error is ctx's own, or Bridle's.
func Exchange(ctx context.Context, c Check, dir string, at Place) (report.Output, error) {
	private, err := os.MkdirTemp(at.Scratch, "bridle-check-")
	if err != nil {
		return report.Output{}, fmt.Errorf("write input of check %s: %w", c.Name, err)
	}
	defer os.RemoveAll(private)
	input := filepath.Join(private, fileName(c.Name)+".input.json")
	if err := os.WriteFile(input, jsonval.Document(c.input(at)), 0o600); err != nil {
		return report.Output{}, fmt.Errorf("write input of check %s: %w", c.Name, err)
	}
	var out report.Output
	if out.Command, out.StartError = resolve(c.Command, input, at.Env); out.StartError != nil {
		return out, nil
	}

	running, stop := context.WithCancel(ctx)
	defer stop()
	log, stdout, stderr := cmp.Or(at.Log, io.Discard), &cappedOutput{full: stop}, text.NewBuffer(0, 16<<10)
	masked := at.Masker.Writer(io.MultiWriter(stderr, log))
	confinement := at.Confinement
	confinement.Writable = append(slices.Clip(confinement.Writable), private)
	timeout := cmp.Or(c.Timeout, at.Timeout)
	ended, err := proc.Run(running, proc.Spec{
		Argv: out.Command, Dir: dir, Env: at.Env, Stdin: at.Stdin, Stdout: stdout, Stderr: masked, Timeout: timeout, Confinement: confinement,
	})
	masked.Close()
	out.Stdout, out.Stderr, out.ExitCode, out.Flooded = maskJSON(stdout.kept.Bytes(), at), stderr.String(), ended.Code, stdout.flooded
	if out.StartError = err; ended.Ending == proc.TimedOut {
		out.TimedOut = timeout
	}
	_, _ = io.WriteString(log, text.Clip(out.Stdout, 64<<10))
	return out, ctx.Err()
}

// maskJSON masks string by string where it can, so that hiding a secret does not break the result around it.
func maskJSON(stdout []byte, at Place) string {
	if value, err := jsonval.Parse(stdout); err == nil && utf8.Valid(stdout) {
		return string(value.MapText(at.Masker.Mask))
	}
	return at.Masker.Mask(string(stdout))
}

// input returns the content of the input file. A check from bridle.yaml is the one check of its task.
func (c Check) input(at Place) jsonval.Object {
	entry := c.Entry.Or("{}")
	task := jsonval.Object{}.With("id", cmp.Or(proc.Getenv(at.Env, "BRIDLE_TASK_ID"), "checks")).With("checks", []jsonval.Value{entry})
	input := jsonval.Object{}.With("root", at.Root).With("task_path", filepath.Join(at.Root, "bridle.yaml")).With("task", task).With("check", entry)
	for _, m := range at.Input {
		input = input.With(m.Key, m.Value)
	}
	return input
}

// resolve fills in {input} and {python}. A command that does not take the input is given it as a flag.
func resolve(command []string, input string, env []string) (argv []string, err error) {
	mentions := func(s string) bool {
		return slices.ContainsFunc(command, func(word string) bool { return strings.Contains(word, s) })
	}
	if len(command) == 0 {
		return command, errors.New("the command is an empty list")
	}
	python := "{python}"
	if mentions(python) {
		if python, err = findPython(env); err != nil {
			return command, err
		}
	}
	fill := strings.NewReplacer("{input}", input, "{python}", python)
	for _, word := range command {
		argv = append(argv, fill.Replace(word))
	}
	if !mentions("{input}") {
		argv = append(argv, "--input", input)
	}
	return argv, nil
}

func findPython(env []string) (string, error) {
	names := []string{"python3", "python"}
	if chosen := proc.Getenv(env, "BRIDLE_PYTHON"); chosen != "" {
		names = []string{chosen}
	}
	for _, name := range names {
		if path, err := proc.LookPath(env, name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("{python}: no %s on PATH; install Python, or set BRIDLE_PYTHON to an interpreter", names[0])
}

// fileName makes a check's name safe as a file name, also where {input} is part of a shell line.
func fileName(name string) string {
	safe := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '.' {
			return r
		}
		return '_'
	}, cmp.Or(name, report.Unnamed)))
	return string(safe[:min(len(safe), 60)])
}

// A cappedOutput keeps a stream up to the protocol's limit, and calls full when it goes past.
type cappedOutput struct {
	kept    bytes.Buffer
	flooded bool
	full    func()
}

func (c *cappedOutput) Write(p []byte) (int, error) {
	if c.flooded = c.flooded || c.kept.Len()+len(p) > report.MaxOutput; c.flooded {
		c.full()
		return len(p), nil
	}
	return c.kept.Write(p)
}

// Verdict returns the result of either kind of check in the form that reports hold.
func Verdict(c Check, result evidence.Result) report.Result {
	if v := result.Verdict; v != nil && (!v.Passed || result.ExitCode == 0) {
		return *v
	}
	severity := report.SeverityOf(string(c.Severity))
	verdict := report.Result{Check: c.Name, Passed: true, Severity: severity, Summary: "The command exited with code 0.", Reasons: []report.Reason{}}
	failed := slices.ContainsFunc(result.Tests, func(t evidence.Test) bool { return t.Outcome == evidence.Failed })
	if result.ExitCode != 0 || failed {
		summary := fmt.Sprintf("The command exited with code %d.", result.ExitCode)
		if result.TimedOut {
			summary = "The check timed out."
		} else if result.ExitCode == 0 {
			summary = "The command exited with code 0, but tests failed."
		}
		verdict = report.Problem{Summary: summary, Message: result.Excerpt, Suggestion: "Make this command pass: " + c.Run}.Result(c.Name, severity)
	}
	verdict.Metadata = report.Output{Command: proc.Shell(c.Run), ExitCode: result.ExitCode}.Metadata(nil)
	return verdict
}
