// Release builds Bridle's archives and Debian packages from the clone that it is started in.
//
//	go run ./tools/release [-targets linux/amd64,...] [-out dist] [-predecessors] [-maintainer 'NAME <ADDRESS>']
//
// The version and every date come from the commit, so one commit and one Go release always give the same bytes.
package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/google/renameio/v2"
)

const checksumsFile = "SHA256SUMS"

type options struct {
	targets      []target
	out          string
	predecessors bool
	maintainer   string
}

func main() {
	o, err := parseOptions()
	code := 2
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		code, err = 1, release(ctx, o)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(code)
	}
}

func parseOptions() (o options, err error) {
	targets := flag.String("targets", allTargets, "build only these `OS/ARCH`, with commas between them; host is this machine's")
	flag.StringVar(&o.out, "out", "dist", "write into `DIR`")
	flag.BoolVar(&o.predecessors, "predecessors", false, "add agent-harness and task-harness, as links to bridle")
	flag.StringVar(&o.maintainer, "maintainer", "unspecified", "the Debian package's maintainer, as `NAME <ADDRESS>`")
	flag.Parse()
	if flag.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q; the version comes from a git tag, and -help lists the flags", flag.Arg(0))
	}
	if strings.TrimSpace(o.maintainer) == "" || strings.ContainsFunc(o.maintainer, unicode.IsControl) {
		return o, errors.New("-maintainer must be one line of text")
	}
	o.targets, err = parseTargets(*targets)
	return o, err
}

func release(ctx context.Context, o options) error {
	// The go command takes no version from a linked worktree, or takes that of a clone above it.
	if info, err := os.Stat(".git"); err != nil || !info.IsDir() {
		return errors.New("the version comes from git, so start at the root of a clone that is not a linked worktree")
	}
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "bridle-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	// All is compiled before anything is written, since a new file in the clone would change the version.
	var builds []build
	for _, t := range o.targets {
		fmt.Fprintln(os.Stderr, "compiling for", t)
		b, err := compile(ctx, t, scratch)
		if err != nil {
			return fmt.Errorf("compile for %s: %w", t, err)
		}
		builds = append(builds, b)
	}
	shared, err := sharedFiles(builds[0].stamp, scratch)
	if err != nil {
		return err
	}
	if o.predecessors {
		shared = append(shared, predecessorLinks()...)
	}
	out := output{dir: o.out}
	for _, b := range builds {
		files := slices.Concat(b.programs, shared)
		slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.path, b.path) })
		err := out.write(b.name()+".tar.gz", func(w io.Writer) error { return writeArchive(w, b, files) })
		if err == nil && b.os == "linux" {
			err = out.write(b.name()+".deb", func(w io.Writer) error { return writeDeb(w, b, files, o.maintainer) })
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return out.write(checksumsFile, func(w io.Writer) error {
		_, err := io.WriteString(w, out.checksums)
		return err
	})
}

// An output is the folder of results. checksums has a line for each so far, as sha256sum prints it.
type output struct{ dir, checksums string }

// write makes a whole file or none, and prints its path.
func (o *output) write(name string, fill func(io.Writer) error) error {
	path, sum := filepath.Join(o.dir, name), sha256.New()
	pending, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // it only removes what a failure left
	if err := fill(io.MultiWriter(pending, sum)); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	if err := pending.CloseAtomicallyReplace(); err != nil {
		return err
	}
	o.checksums += fmt.Sprintf("%x  %s\n", sum.Sum(nil), name)
	fmt.Println(path)
	return nil
}
