// Replay measures how much honest work Bridle holds up. It hands a repository's last commits to
// `bridle run` as an agent's work, one task each, in a scratch clone, and counts what comes of them.
//
//	go run ./tools/replay -n 30 -bridle ./bridle -check 'go test ./...'
//
// It exits 1 if a commit whose checks pass was rejected, and 2 if it could not measure.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"bridle/internal/repo"
	"bridle/internal/text"
)

type options struct {
	repo, bridle string
	commits      int
	checks       []string
}

func main() {
	var o options
	flag.StringVar(&o.repo, "repo", ".", "the repository, which is only read")
	flag.StringVar(&o.bridle, "bridle", "bridle", "the binary to measure")
	flag.IntVar(&o.commits, "n", 30, "how many commits of the first-parent history to replay")
	flag.Func("check", "a repository check (repeatable; at least one)", func(command string) error {
		o.checks = append(o.checks, command)
		return nil
	})
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	counts, err := replay(ctx, o, os.Environ(), os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "replay:", err)
		os.Exit(2)
	}
	if counts[falselyRejected] > 0 {
		os.Exit(1)
	}
}

func replay(ctx context.Context, o options, env []string, out io.Writer) (map[outcome]int, error) {
	if len(o.checks) == 0 || o.commits < 1 {
		return nil, errors.New("give at least one -check, and a positive -n")
	}
	dir, err := os.MkdirTemp("", "replay-")
	if err != nil {
		return nil, err
	}
	defer repo.RemoveAll(dir) //nolint:errcheck // only space is at stake
	if strings.Contains(o.bridle, "/") {
		if o.bridle, err = filepath.Abs(o.bridle); err != nil {
			return nil, err
		}
	}
	c, commits, err := newClone(ctx, o, env, dir)
	if err != nil {
		return nil, err
	}
	counts := map[outcome]int{}
	for _, commit := range commits {
		result, why, err := c.try(ctx, commit)
		if err != nil {
			return nil, fmt.Errorf("commit %.8s: %w", commit.id, err)
		}
		counts[result]++
		fmt.Fprintf(out, "%.8s  %-17s  %s\n", commit.id, result, text.Line(commit.subject, 72))
		if why != "" {
			fmt.Fprintf(out, "%29s%s\n", "", text.Line(why, 300))
		}
	}
	fmt.Fprintf(out, "\n%s\n", text.Count(len(commits), "commit"))
	for _, result := range []outcome{landed, reviewed, approved, rightlyRejected, falselyRejected} {
		fmt.Fprintf(out, "%4d %s\n", counts[result], result)
	}
	return counts, nil
}
