package pipeline

import "testing"

func TestReadReport(t *testing.T) {
	block := func(body string) string { return "```json\n" + body + "\n```\n" }
	const pass, rework = `{"ticket": "t", "verdict": "pass"}`, `{"ticket": "t", "verdict": "rework"}`
	for name, test := range map[string]struct {
		file, message string
		want          Verdict
	}{
		"in the file":                 {pass, "", Pass},
		"with a BOM":                  {"\ufeff" + pass, "", Pass},
		"the file comes first":        {rework, block(pass), Rework},
		"in a block":                  {"", "Looks good.\n" + block(pass) + "Bye.", Pass},
		"in a block with CRLF":        {"", "```json\r\n" + pass + "\r\n```\r\n", Pass},
		"in a block with no language": {"", "```\n" + pass + "\n```", Pass},
		"after a stray fence":         {"", "```\noops\n" + block(pass), Pass},
		"before a block of code":      {"", block(pass) + "```sh\nls\n```", Pass},
		"only the last block counts":  {"", block(pass) + block(`{"ticket": "old", "verdict": "pass"}`), ""},
		"any case":                    {`{"ticket": "t", "verdict": "PASS"}`, "", Pass},
		"odd optional fields":         {`{"ticket": "t", "verdict": "rework", "findings": ["bare", {"file": 3}], "summary": 1}`, "", Rework},
		"another call's ticket":       {`{"ticket": "u", "verdict": "pass"}`, "", ""},
		"no ticket":                   {`{"verdict": "pass"}`, "", ""},
		"an unknown verdict":          {`{"ticket": "t", "verdict": "lgtm"}`, "", ""},
		"cut short":                   {`{"ticket": "t", "verdict": "pass"`, "", ""},
		"not fenced":                  {"", pass, ""},
		"the marker":                  {"", "Hm.\nFEATURE_BLOCKED: no key\n", Blocked},
		"the marker in mid-sentence":  {"", "I did not need FEATURE_BLOCKED: at all", ""},
		"a report beats the marker":   {pass, "FEATURE_BLOCKED: no", Pass},
	} {
		var got Verdict
		if report := ReadReport("t", []byte(test.file), test.message); report != nil {
			got = report.Verdict
		}
		if got != test.want {
			t.Errorf("%s: verdict %q, want %q", name, got, test.want)
		}
	}
}

func FuzzReadReport(f *testing.F) {
	f.Add([]byte(`{"ticket": "t", "verdict": "pass", "findings": [1]}`), "```json\n{}\n```")
	f.Fuzz(func(t *testing.T, file []byte, message string) {
		if report := ReadReport("a ticket that is nowhere", file, message); report != nil && report.Verdict != Blocked {
			t.Errorf("a report without the ticket counted: %+v", report)
		}
	})
}
