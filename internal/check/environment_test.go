package check

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"bridle/internal/proc"
	"bridle/internal/testenv"
)

func TestEnvironment(t *testing.T) {
	user := files{"bin/tool": "", "ignored/tool": "", "go.work": "", ".venv/pyvenv.cfg": "", ".venv/bin/python3": ""}.write(t, t.TempDir())
	checkout := files{"bin/tool": "", "go.work": ""}.write(t, t.TempDir())
	files{
		"a.pth":                       user + "/src\r\nimport os\n/elsewhere\n",
		"b.egg-link":                  user + "/old\n.",
		"__editable___c_1_finder.py":  "MAPPING: dict[str, str] = {'c': '" + user + "/flat/c'}",
		"_editable_impl_d.py":         "F.map_module('d', '" + user + "/hatch/d/__init__.py')",
		"not_an_install_of_anything.": user + "/no",
	}.write(t, filepath.Join(user, ".venv/lib/python3.12/site-packages"))
	expand := strings.NewReplacer("USER", user, "CHECKOUT", checkout).Replace

	got := Environment(strings.Fields(expand("PATH=USER/bin:USER/ignored:USER-other/bin PYTHONPATH=USER GOWORK=USER/go.work "+
		"CARGO_TARGET_DIR=USER/target GIT_DIR=USER/.git PWD=USER KEPT=USER/bin")), user, checkout)
	slices.Sort(got)
	want := strings.Fields(expand("GOWORK=CHECKOUT/go.work KEPT=USER/bin PATH=USER/.venv/bin:CHECKOUT/bin:USER/ignored:USER-other/bin " +
		"PWD=CHECKOUT PYTHONPATH=CHECKOUT/flat:CHECKOUT/hatch:CHECKOUT/src:CHECKOUT/old:CHECKOUT"))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestChecksImportTheCheckoutOverAnEditableInstall(t *testing.T) {
	testenv.Tool(t, "python3")
	users := place(t, files{"src/calc.py": "print('of the user')"})
	const install = `python3 -m venv --without-pip .venv && for site in .venv/lib/*/site-packages; do echo "$PWD/src" >"$site/calc.pth"; done`
	if result := run(t, Check{Run: install + " && .venv/bin/python3 -c 'import calc'"}, users); result.ExitCode != 0 {
		t.Fatal(result.Excerpt)
	}
	at := place(t, files{"src/calc.py": "print('of the checkout')"})
	at.Env = Environment(os.Environ(), users.Root, at.Root)
	result := run(t, Check{Run: "python3 -c 'import calc, sys; sys.exit(sys.prefix)'"}, at)
	mentions(t, result.Excerpt, "of the checkout", ".venv")
}

func TestAnEditableInstallIsSeenAsSoonAsItIsMade(t *testing.T) {
	user, checkout := t.TempDir(), t.TempDir()
	site := files{"a.pth": user + "/a"}.write(t, filepath.Join(user, ".local/versions/3.12/lib/python3.12/site-packages"))
	pythonPath := func() string {
		return strings.ReplaceAll(proc.Getenv(Environment([]string{"HOME=" + user}, user, checkout), "PYTHONPATH"), checkout+"/", "")
	}
	// The second time stands for a clock so coarse that the install does not move it.
	for i, modified := range []time.Time{time.Now().Add(-time.Hour), time.Now().Add(time.Hour)} {
		err, name := os.Chtimes(site, modified, modified), string(rune('b'+i))
		before := pythonPath()
		if (files{name + ".pth": user + "/" + name}).write(t, site); i > 0 {
			err = errors.Join(err, os.Chtimes(site, modified, modified))
		}
		if got := pythonPath(); err != nil || got != before+":"+name {
			t.Errorf("got %q after %q, %v", got, before, err)
		}
	}
}
