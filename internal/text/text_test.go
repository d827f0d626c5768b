package text

import (
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still choose another
	os.Exit(m.Run())
}

func TestPlain(t *testing.T) {
	for in, want := range map[string]string{
		"a\x1b[31mb\x1b[0m": "ab", "\x1b]0;title\x07x": "x", "a\r\nb\tc": "a\nb\tc", "\u009b2J\u202e": "2J", "caf\xe9": "caf\ufffd", "日本語": "日本語",
	} {
		if got := Plain(in); got != want {
			t.Errorf("Plain(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestLineIsShortAndHasNoControlCharacters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got := Line(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))+rapid.String().Draw(t, "text"), 20)
		if !utf8.ValidString(got) || utf8.RuneCountInString(got) > 20 || strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("%q", got)
		}
	})
}

func TestBufferKeepsBothEndsHoweverItIsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chunks := rapid.SliceOf(rapid.StringMatching(`[a-z]{0,30}`)).Draw(t, "chunks")
		buffer := NewBuffer(10, 10)
		for _, chunk := range chunks {
			_, _ = buffer.Write([]byte(chunk))
		}
		if got, want := buffer.String(), Clip(strings.Join(chunks, ""), 20); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestShellWordSurvivesAShell(t *testing.T) {
	for _, word := range []string{"", "plain-1.txt", "a b", "it's", "$(false)", "`x`", "a\nb", "*", "~", "é;"} {
		out, err := exec.Command("sh", "-c", "printf '<%s>' "+ShellWord(word)).Output()
		if err != nil || string(out) != "<"+word+">" {
			t.Errorf("%q came back as %q (%v)", word, out, err)
		}
	}
}

func TestNearest(t *testing.T) {
	for word, want := range map[string]string{"check": "checks", "Agnet": "agent", "colour": "", "x": ""} {
		if got := Nearest(word, []string{"agent", "checks", "carry"}); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
