package pipeline

import "testing"

func TestOnlyAPassOfTheWholeAndOfTheTaskApprovesIt(t *testing.T) {
	for name, c := range map[string]struct {
		fields    string
		want      Verdict
		holdsBack bool
	}{
		"both pass":         {`"verdict": "pass", "tasks": [{"id": "7", "verdict": "pass"}]`, Pass, false},
		"a number":          {`"verdict": "pass", "tasks": [{"id": 7, "verdict": "PASS"}]`, Pass, false},
		"not named":         {`"verdict": "pass", "tasks": [{"id": "8", "verdict": "pass"}]`, "", false},
		"no list":           {`"verdict": "pass", "tasks": "all"`, "", false},
		"an unknown word":   {`"verdict": "pass", "tasks": [{"id": "7", "verdict": "fine"}, 7]`, "", false},
		"rework of it all":  {`"verdict": "rework", "tasks": [{"id": "7", "verdict": "pass"}]`, Rework, false},
		"named twice":       {`"verdict": "pass", "tasks": [{"id": "7", "verdict": "rework"}, {"id": "7", "verdict": "pass"}]`, Rework, true},
		"another's trouble": {`"verdict": "pass", "tasks": [{"id": "7", "verdict": "pass"}, {"id": "8", "verdict": "pass", "needs_person": "look"}]`, Pass, true},
	} {
		report := ReadReport("t", []byte(`{"ticket": "t", `+c.fields+`}`), "")
		if got := report.For("7").Verdict; got != c.want || report.HoldsBack() != c.holdsBack {
			t.Errorf("%s: the verdict is %q and HoldsBack is %v, want %q and %v", name, got, report.HoldsBack(), c.want, c.holdsBack)
		}
	}
}
