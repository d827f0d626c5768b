package config

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualNamesEverySetting(t *testing.T) {
	page, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	names := listKeys()
	for _, option := range Options() {
		names = append(names, option.Key, option.Env)
		if option.Flag != "" {
			names = append(names, "--"+option.Flag)
		}
	}
	for _, name := range names {
		if name != "" && !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("docs/settings.md does not name %s", name)
		}
	}
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1]
	if s := mustLoad(t, string(example), Flags{}); len(s.Checks) == 0 {
		t.Error("the example has no checks")
	}
}
