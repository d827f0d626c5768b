package e2e

import (
	"io"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func scrub(ts *testscript.TestScript, _ bool, args []string) {
	s := strings.ReplaceAll(ts.ReadFile(args[0]), ts.Getenv("WORK"), "WORK")
	s = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+00:00`).ReplaceAllString(s, "TIME")
	_, err := io.WriteString(ts.Stdout(), regexp.MustCompile(`bridle-check-\d+`).ReplaceAllString(s, "PRIVATE"))
	ts.Check(err)
}
