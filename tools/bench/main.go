// Bench measures what Bridle itself costs, and prints a Markdown table of the figures beside their targets.
// Each comparison is made within one run, so the figures carry over between machines better than times do.
//
//	go run ./tools/bench [-rows task,files] [-bridle ./bridle]
//
// It exits 1 if a target is missed, and 2 if it could not measure. docs/performance.md gives the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"time"

	"bridle/internal/proc"
	"bridle/internal/repo"
)

type options struct {
	// rows holds names; with none, all are measured.
	rows   []string
	bridle string
	sizes  sizes
}

func main() {
	o := options{sizes: fullSizes()}
	flag.StringVar(&o.bridle, "bridle", "", "the binary to measure (default: build this checkout's)")
	flag.Func("rows", "the rows to measure, with commas: "+strings.Join(rowNames(), ", ")+" (default: all)", func(names string) error {
		o.rows = append(o.rows, strings.Split(names, ",")...)
		return nil
	})
	flag.Parse()
	o.rows = append(o.rows, flag.Args()...)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	met, err := measure(ctx, o, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if !met {
		os.Exit(1)
	}
}

// measure prints the table, a row at a time, and reports whether every target was met.
func measure(ctx context.Context, o options, out, progress io.Writer) (allMet bool, err error) {
	for _, name := range o.rows {
		if !slices.Contains(rowNames(), name) {
			return false, fmt.Errorf("there is no row %q; the rows are %s", name, strings.Join(rowNames(), ", "))
		}
	}
	sandbox, why := proc.Available()
	if sandbox == proc.NoSandbox {
		return false, fmt.Errorf("the figures are for Linux with the sandbox on, but %s", why)
	}
	dir, err := os.MkdirTemp("", "bench-")
	if err != nil {
		return false, err
	}
	defer repo.RemoveAll(dir) //nolint:errcheck // only space is at stake
	about, began := machine(sandbox), time.Now()
	b, err := newBench(ctx, dir, o)
	if err != nil {
		return false, err
	}
	fmt.Fprintf(out, "%s\n\n| Row | Measure | Target | Figure | From | Result |\n|---|---|---|---|---|---|\n", about)
	allMet = true
	for _, r := range rows(o.sizes) {
		if len(o.rows) > 0 && !slices.Contains(o.rows, r.name) {
			continue
		}
		got, err := r.measure(b)
		if err != nil {
			return false, fmt.Errorf("row %s: %w", r.name, err)
		}
		var figures []string
		result := "met"
		for _, figure := range got.figures {
			if figures = append(figures, r.target.format(figure)); !r.target.holds(figure) {
				result, allMet = "**missed**", false
			}
		}
		fmt.Fprintf(out, "| `%s` | %s | %s | %s | %s | %s |\n", r.name, r.what, r.target, strings.Join(figures, " and "), got.from, result)
	}
	fmt.Fprintf(progress, "measured in %s\n", time.Since(began).Round(time.Second))
	return allMet, nil
}

// machine describes what the figures depend on.
func machine(sandbox proc.Sandbox) string {
	cpu, release, load := field("/proc/cpuinfo", "model name"), field("/proc/sys/kernel/osrelease", ""), field("/proc/loadavg", "")
	if cpu == "" {
		cpu = runtime.GOARCH
	}
	load, _, _ = strings.Cut(load, " ")
	git, _ := repo.GitVersion(os.Environ()) // without git, the first row fails and says so
	return fmt.Sprintf("%s, %d cores, %.0f GB; Linux %s, git %s, %s; sandbox: %s; load at the start: %s.",
		cpu, runtime.NumCPU(), float64(bytesOf(field("/proc/meminfo", "MemTotal")))/1e9, release, git, runtime.Version(), sandbox, load)
}

// field returns the value on a file's first line that starts with key, or "".
func field(file, key string) string {
	content, _ := os.ReadFile(file)
	for line := range strings.Lines(string(content)) {
		if value, ok := strings.CutPrefix(line, key); ok {
			return strings.Trim(value, ": \t\n")
		}
	}
	return ""
}

func bytesOf(kilobytes string) (n int64) {
	_, _ = fmt.Sscanf(kilobytes, "%d kB", &n) // what cannot be read is 0
	return n << 10
}
