package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"bridle/internal/testenv"
)

// inOwnMounts reports whether the test may mount. If not, it runs the test again in a mount namespace of its own.
func inOwnMounts(t *testing.T) bool {
	const inside = "BRIDLE_TEST_OWN_MOUNTS"
	if os.Getenv(inside) != "" {
		return true
	}
	t.Parallel()
	unshare := []string{"--map-root-user", "--mount"}
	if out, err := exec.Command(testenv.Tool(t, "unshare"), append(unshare, "mount", "-t", "tmpfs", "none", t.TempDir())...).CombinedOutput(); err != nil {
		testenv.Missing(t, "a mount namespace: "+string(out))
	}
	cmd := exec.Command("unshare", append(unshare, os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")...)
	cmd.Env = append(os.Environ(), inside+"=1")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Errorf("%v\n%s", err, out)
	} else {
		t.Logf("%s", out)
	}
	return false
}

// smallDiskRig returns a rig of which one directory is a disk of 8 MB.
func smallDiskRig(t *testing.T, dir string) (r *rig, disk string) {
	top := t.TempDir()
	disk = filepath.Join(top, dir)
	if err := os.Mkdir(disk, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mount("none", disk, "tmpfs", 0, "size=8m"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) }) // the namespace ends with the test
	return newRigIn(t, top, trackedList, 1), disk
}

// fill leaves a disk so many kilobytes, and returns the way to undo that.
func (r *rig) fill(disk string, leave int) (makeRoom func()) {
	filler := filepath.Join(disk, "filler.local")
	r.sh(`cat /dev/zero >>"$1" || truncate -s "-$2" "$1"`, filler, fmt.Sprint(leave, "K"))
	return func() { r.sh(`rm "$1"`, filler) }
}

func (r *rig) refusesForRoom(run *rigRun) {
	r.Helper()
	lines := strings.Split(strings.TrimSpace(r.ends(run, 4)), "\n")
	r.says(lines[len(lines)-1], "bridle: ", "disk", "room", "the same command")
}

func TestFullDisk(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	for name, dir := range map[string]string{"repository": "repo", "BRIDLE_HOME": "state", "TMPDIR": "tmp"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, disk := smallDiskRig(t, dir)
			for _, leave := range []int{0, 40, 100} {
				makeRoom := r.fill(disk, leave)
				r.refusesForRoom(r.start("exec bridle run"))
				makeRoom()
			}
			for _, stage := range []string{"agent", "check", "review"} {
				run := r.holdAt(stage)
				makeRoom := r.fill(disk, 0)
				r.release()
				r.refusesForRoom(run)
				r.fill(disk, 0) // a run that ends gives back its temporary files
				r.refusesForRoom(r.start("exec bridle run"))
				makeRoom()
			}
			r.carriesOn()
		})
	}
	t.Run("in a landing", func(t *testing.T) {
		t.Parallel()
		r, disk := smallDiskRig(t, "repo")
		r.write(filepath.Join(r.out, "big"), "2000000")
		r.crashAt("intended")
		makeRoom := r.fill(disk, 1000)
		r.refusesForRoom(r.start("exec bridle run"))
		r.sh("test -s work/big.txt")
		makeRoom()
		r.carriesOn()
	})
	t.Run("not by checks that each fit", func(t *testing.T) {
		t.Parallel()
		r, _ := smallDiskRig(t, "tmp")
		r.ends(r.start(`exec bridle run --check 'cd $TMPDIR; head -c 6000000 /dev/zero | split -a 4 -b 4096' --check 'head -c 6000000 /dev/zero >$TMPDIR/big'`), 0)
	})
	t.Run("by a check that tidies up", func(t *testing.T) {
		t.Parallel()
		r, _ := smallDiskRig(t, "tmp")
		r.write(filepath.Join(r.out, "fill"), "")
		r.refusesForRoom(r.start("exec bridle run --attempts 1"))
		r.says(r.sh("bridle task list"), "pending")
		r.carriesOn()
	})
}
