package check

import (
	"strings"

	"bridle/internal/check/runner"
	"bridle/internal/text"
)

const (
	gistTail = 1800
	// gistFollowing is how many lines after a complaint are kept with it.
	gistFollowing = 3
)

// A gist keeps what matters of output that no parser understands: all of it when it is short,
// and otherwise its first complaints, wherever they came, and its end.
type gist struct {
	*runner.Lines
	start, complaints strings.Builder
	end               *text.Buffer
	following         int
}

func newGist() *gist {
	g := &gist{end: text.NewBuffer(0, gistTail)}
	g.Lines = runner.NewLines(g.add)
	return g
}

func (g *gist) add(line string) {
	if g.start.Len() <= excerptLimit {
		g.start.WriteString(line + "\n")
	}
	_, _ = g.end.Write([]byte(line + "\n"))
	if g.complaints.Len() >= excerptLimit-gistTail {
		return
	}
	if runner.Complains(line) {
		g.following = gistFollowing + 1
	}
	if g.following > 0 {
		g.following--
		g.complaints.WriteString(text.Clip(line, 300) + "\n")
	}
}

func (g *gist) String() string {
	g.Flush()
	switch {
	case g.start.Len() <= excerptLimit:
		return g.start.String()
	case g.complaints.Len() == 0:
		return g.start.String()[:gistTail] + g.end.String()
	}
	return g.complaints.String() + g.end.String()
}
