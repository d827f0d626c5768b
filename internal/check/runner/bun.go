package runner

import (
	"strconv"
	"strings"

	"bridle/internal/evidence"
	"bridle/internal/text"
)

// A bun reads the output of `bun test`, which takes no reporter from its environment.
type bun struct {
	in   *reading
	runs []*report
	// run is the one that has begun and not ended, and named counts the passes that it has printed.
	run   *report
	named int
	// complete is set once its summary has as many.
	complete bool
	file     string
	// log is what has been printed since the last result, and unhandled says that it is an error of the whole file.
	log       *text.Buffer
	unhandled bool
}

var (
	bunFile   = text.Pattern(`^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$`)
	bunResult = text.Pattern(`^(\(pass\)|\(fail\)|\(skip\)|\(todo\)|[✓✗»✎]) (.*?)(?: \(attempt \d+\))?(?: \[[\d.]+m?s\])?$`)
	bunPasses = text.Pattern(`^ +(\d+) pass$`)
	// bunRecap heads the skipped and failed tests, which a long run lists again.
	bunRecap = text.Pattern(`^\d+ tests? (skipped|todo|failed):$`)
)

func newBun(in *reading) parser { return &bun{in: in} }

func (b *bun) line(line string) {
	switch {
	case b.run == nil:
		if strings.HasPrefix(line, "bun test v") {
			*b = bun{in: b.in, runs: b.runs, run: b.in.report("bun", 1), log: newMessage()}
		}
	case bunFile().MatchString(line):
		b.enter(bunFile().FindStringSubmatch(line)[1])
	case bunRecap().MatchString(line):
		b.enter("")
	case bunPasses().MatchString(line):
		b.enter("")
		b.complete = bunPasses().FindStringSubmatch(line)[1] == strconv.Itoa(b.named)
	case strings.HasPrefix(line, "Ran ") && b.file == "":
		// Bun can be told to name only its failures, and then the passes would seem to have vanished.
		if b.complete && b.in.admit() {
			b.runs = append(b.runs, b.run)
		}
		b.run = nil
	case b.file != "" && bunResult().MatchString(line):
		b.result(bunResult().FindStringSubmatch(line))
	default:
		b.unhandled = b.unhandled || line == "# Unhandled error between tests"
		addLine(b.log, line)
	}
}

// enter moves on to a file's results, or with "" to the summary.
func (b *bun) enter(file string) {
	if b.unhandled {
		b.run.addBroken(b.file, b.log.String())
	}
	b.file, b.log, b.unhandled = strings.Clone(file), newMessage(), false
}

func (b *bun) result(match []string) {
	outcome := evidence.Skipped
	switch match[1] {
	case "(pass)", "✓":
		outcome, b.named = evidence.Passed, b.named+1
	case "(fail)", "✗":
		outcome = evidence.Failed
	}
	b.run.add(evidence.Test{Suite: b.file, Name: match[2], Outcome: outcome}, b.log.String())
	b.enter(b.file)
}

func (b *bun) reports() []*report { return b.runs }
