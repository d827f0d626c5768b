package relay

import (
	"strings"
	"testing"
)

func TestApprovalsAreWellFormed(t *testing.T) {
	blob := "=" + strings.Repeat("a", 40)
	for words, ok := range map[string]bool{
		"a.json" + blob + " .claude/settings.json" + blob: true,
		"a.json" + blob + strings.Repeat("0", 24):         true,
		"a.json" + blob + " .github/hooks/a.json" + blob:  false,
		"a.json": false, "a.json=abc": false, "a.sh" + blob: false, ".a.json" + blob: false, "/a.json" + blob: false,
	} {
		if _, err := ParseApprovals(strings.Fields(words)); (err == nil) != ok {
			t.Errorf("%s: %v", words, err)
		}
	}
}

func TestWhichHookFilesAreTrusted(t *testing.T) {
	copilot := func(line string) []byte {
		return []byte(`{"hooks": {"agentStop": [{"type": "command", "bash": "` + line + `"}]}}`)
	}
	const file = HookDir + "/a.json"
	for name, c := range map[string]struct {
		path     string
		content  []byte
		approved Approvals
		trusted  bool
	}{
		"a hook":                       {file, copilot("audit"), nil, false},
		"approved":                     {file, copilot("audit"), Approvals{file: "blob"}, true},
		"changed since":                {file, copilot("audit"), Approvals{file: "older"}, false},
		"a link, or too large":         {file, nil, Approvals{file: "blob"}, false},
		"no JSON":                      {file, []byte("{"), nil, false},
		"settings with no hook":        {".claude/settings.json", []byte(`{"model": "x"}`), nil, true},
		"Bridle's own":                 {file, copilot("/usr/bin/bridle hook stop --agent copilot --max-blocks 3"), nil, true},
		"Bridle's own, and more":       {file, copilot("bridle hook stop --agent copilot; audit"), nil, false},
		"a hook in a group":            {".claude/settings.json", []byte(`{"hooks": {"SubagentStop": [{"hooks": [{"type": "prompt", "prompt": "x"}]}]}}`), nil, false},
		"the predecessor's, not run":   {predecessorsHooks, copilot("audit"), nil, true},
		"the predecessor's, to be run": {predecessorsHooks, copilot("audit"), Approvals{file: "blob"}, false},
	} {
		if untrusted := c.approved.Untrusted([]HookFile{{c.path, "blob", c.content}}); (len(untrusted) == 0) != c.trusted {
			t.Errorf("%s: trusted is %t", name, !c.trusted)
		}
	}
}
