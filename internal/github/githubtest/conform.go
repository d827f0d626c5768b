package githubtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"bridle/internal/testenv"
)

// An Exchange is a request and its reply, on the way to the validator and back.
type Exchange struct {
	Method, Target          string
	Status                  int
	SentHeader, ReplyHeader http.Header
	Sent, Reply             []byte
	// Departure says how it differs from the description.
	Departure string
}

// NeedDescription skips a test where GitHub's description is not installed. Other tests run without it, unvalidated.
func NeedDescription(t testing.TB) {
	t.Helper()
	if running, err := validator(); running == nil && err == nil {
		testenv.Missing(t, "`npm ci` in testdata/npm/github")
	}
}

// validator starts the program in ./validator, which ends with the test binary. It is nil without the description.
var validator = sync.OnceValues(func() (func(*Exchange) error, error) {
	file := filepath.Join(testenv.Root(), "testdata/npm/github/node_modules/@octokit/openapi/generated/api.github.com.json")
	if _, err := os.Stat(file); err != nil {
		return nil, nil
	}
	cmd := exec.Command("go", "run", "-buildvcs=false", "./internal/github/githubtest/validator", file)
	for _, op := range operations() {
		cmd.Args = append(cmd.Args, "/repos/{owner}/{repo}"+op.path)
	}
	var said strings.Builder
	cmd.Dir, cmd.Stderr = testenv.Root(), &said
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	var turn sync.Mutex
	encoder, decoder := json.NewEncoder(in), json.NewDecoder(out)
	ask := func(e *Exchange) error {
		turn.Lock()
		defer turn.Unlock()
		if err := cmp.Or(encoder.Encode(e), decoder.Decode(e)); err != nil {
			return fmt.Errorf("the validator has ended: %w: %s", cmp.Or(cmd.Wait(), err), &said)
		}
		return nil
	}
	// It has to be built and ready before a client's timeout starts to run.
	return ask, ask(&Exchange{})
})

// conform validates the exchange, and returns the reply with every member that GitHub always sends.
func (e Exchange) conform() ([]byte, error) {
	ask, err := validator()
	if ask != nil && err == nil {
		if err = ask(&e); err == nil && e.Departure != "" {
			err = errors.New(e.Departure)
		}
	}
	return e.Reply, err
}
