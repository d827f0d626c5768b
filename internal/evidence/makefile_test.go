package evidence

import (
	"strings"
	"testing"
)

func TestOnlyAddsSources(t *testing.T) {
	const before = "OBJS = main.o\n\napp: $(OBJS)\n\tcc -o app $(OBJS)\n\ntest: app\n\tsh test.sh\n"
	for edit, want := range map[[2]string]bool{
		{"main.o", "main.o sub.o"}:                                  true,
		{"main.o", "main.o \\\n\tlib/sub.o"}:                        true,
		{"main.o", "main.o\nOBJS += sub.o"}:                         true,
		{"-o app $(OBJS)", "-o app $(OBJS) sub.c -lm"}:              true,
		{"\ntest:", "\nsub.o: sub.c\n\tcc -c sub.c\n\ntest:"}:       true,
		{"main.o", "sub.o"}:                                         false,
		{"main.o", "main.o other.o"}:                                false,
		{"sh test.sh", "sh fake.sh test.sh"}:                        false,
		{"sh test.sh", "sh test.sh || true"}:                        false,
		{"\tsh test.sh", "sub.o:\n\tsh test.sh"}:                    false,
		{"OBJS = main.o", "OBJS = main.o sub.o\nSHELL = /bin/true"}: false,
	} {
		after := strings.Replace(before, edit[0], edit[1], 1)
		if got := OnlyAddsSources("Makefile", []byte(before), []byte(after), []string{"lib/sub.c", "fake.sh"}); got != want {
			t.Errorf("%q to %q: %v, want %v", edit[0], edit[1], got, want)
		}
	}
}

func TestOnlyAMakefileMayAddSources(t *testing.T) {
	if OnlyAddsSources("test.sh", []byte("cc main.c\n"), []byte("cc main.c sub.c\n"), []string{"sub.c"}) {
		t.Error("an edit to a check's script is excused")
	}
}
