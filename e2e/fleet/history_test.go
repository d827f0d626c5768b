package fleet

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/proto"
)

var record = flag.String("record", "", "add the histories of these tests to internal/fleet/testdata, with names that start so")

// histories returns those of the newest run on main, and of each workflow that it was continued from.
func (m *team) histories() (all []*history.History) {
	connected, err := client.DialContext(m.Context(), client.Options{HostPort: m.server.address, Logger: quiet{}})
	if err != nil {
		m.Fatal(err)
	}
	defer connected.Close()
	for runID := ""; len(all) == 0 || runID != ""; {
		h := &history.History{}
		for events := connected.GetWorkflowHistory(m.Context(), "bridle-"+filepath.Base(m.dir)+"/main", runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			if err != nil {
				m.Fatal(err)
			}
			h.Events = append(h.Events, event)
		}
		all, runID = append(all, h), h.Events[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId()
	}
	return all
}

type quiet struct{}

func (quiet) Debug(string, ...any) {}
func (quiet) Info(string, ...any)  {}
func (quiet) Warn(string, ...any)  {}
func (quiet) Error(string, ...any) {}

// payloads returns every byte that Temporal has stored of the newest run.
func (m *team) payloads() string {
	var all strings.Builder
	for _, h := range m.histories() {
		data, err := proto.Marshal(h)
		if err != nil {
			m.Fatal(err)
		}
		all.Write(data)
	}
	return all.String()
}

// keep stores a history for the replay test, under -record.
func (m *team) keep(name string, h *history.History) {
	if *record == "" {
		return
	}
	data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(h)
	// The SDK names a worker's own queue after its host.
	if host, _ := os.Hostname(); err == nil {
		data = bytes.ReplaceAll(data, []byte(`"`+host+":"), []byte(`"worker:`))
		err = os.WriteFile(filepath.Join("..", "..", "internal", "fleet", "testdata", *record+"-"+name+".json"), data, 0o644)
	}
	if err != nil {
		m.Fatal(err)
	}
}

func TestALongListContinuesAsNew(t *testing.T) {
	m := newTeam(t, tasks(6)+"; echo 'limits: {prompts: 5}' >bridle.yaml", writeOwnFile)
	m.hire("ash")
	m.hire("birch")
	m.exits(1, "BRIDLE_FLEET_HISTORY=60 "+run+" -j 2")
	m.wantSaid("5 prompts used")
	if n := strings.Count(m.said, "] landed"); n != 5 {
		t.Errorf("%d landings were shown, want 5:\n%s", n, m.said)
	}
	m.want(`git -C "$REMOTE" rev-list --count main`, "6")
	all := m.histories()
	if len(all) < 2 {
		t.Fatalf("the run was one workflow of %d events", len(all[0].Events))
	}
	if who := all[len(all)-1].Events[0].GetWorkflowExecutionStartedEventAttributes().GetIdentity(); who != "bridle-fleet" {
		t.Errorf("history names the client as %q", who)
	}
	m.keep("continued", all[len(all)-1])
	m.keep("limited", all[0])
}
