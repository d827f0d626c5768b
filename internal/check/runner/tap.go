package runner

import (
	"cmp"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"bridle/internal/evidence"
	"bridle/internal/text"
)

// A tap reads the Test Anything Protocol. Lines count only in a stream that has a version line or a plan.
type tap struct {
	in      *reading
	streams []*tapStream
}

type tapStream struct {
	// points holds finished test points. The subtests of a point come before it, and are indented further.
	points           []*tapPoint
	last             *tapPoint
	planned, counted int
	hasPlan          bool
	versioned        bool
	inYAML, byNode   bool
	bailOut          string
}

type tapPoint struct {
	indent   int
	name     string
	outcome  evidence.Outcome
	message  *text.Buffer
	subtests []*tapPoint
}

type tapPatterns struct{ point, plan, directive *regexp.Regexp }

var tapSyntax = sync.OnceValue(func() tapPatterns {
	return tapPatterns{
		point:     regexp.MustCompile(`^(not )?ok(?: (\d+))?(?: -)?(?: (\S.*))?$`),
		plan:      regexp.MustCompile(`^1\.\.(\d{1,9})( *#.*)?$`),
		directive: regexp.MustCompile(`(?i)(^| )# *(skip|todo|time=).*`),
	}
})

func newTAP(in *reading) parser { return &tap{in: in, streams: []*tapStream{{}}} }

func readTAP(in *reading, file io.Reader) []*report { return parse(newTAP(in), file) }

func (t *tap) line(line string) {
	s := t.streams[len(t.streams)-1]
	body := strings.TrimLeft(line, " ")
	indent := len(line) - len(body)
	switch {
	case s.inYAML && (body == "" || indent > s.last.indent):
		s.inYAML = body != "..."
		s.byNode = s.byNode || strings.HasPrefix(body, "duration_ms: ")
		s.explain(body)
	case strings.HasPrefix(line, "TAP version "):
		t.begin().versioned = true
	case strings.HasPrefix(line, "1..") && tapSyntax().plan.MatchString(line):
		if s.hasPlan {
			s = t.begin()
		}
		s.planned, _ = strconv.Atoi(tapSyntax().plan.FindStringSubmatch(line)[1])
		s.hasPlan, s.last, s.inYAML = true, nil, false
	case strings.HasPrefix(body, "ok") || strings.HasPrefix(body, "not ok"):
		if match := tapSyntax().point.FindStringSubmatch(body); match != nil && t.in.admit() {
			if s.hasPlan && s.counted >= s.planned {
				s = t.begin()
			}
			s.add(indent, match[1] == "", match[2], match[3])
		}
	case strings.HasPrefix(line, "Bail out!"):
		s.bailOut = line
	case body == "---" && s.last != nil:
		s.inYAML = true
	case !strings.HasPrefix(body, "# Subtest"):
		s.inYAML = false
		s.explain(body)
	}
}

func (t *tap) begin() *tapStream {
	if t.in.admit() {
		t.streams = append(t.streams, &tapStream{})
	}
	return t.streams[len(t.streams)-1]
}

func (s *tapStream) explain(line string) {
	if s.last != nil && s.last.outcome == evidence.Failed {
		addLine(s.last.message, line)
	}
}

func (s *tapStream) add(indent int, ok bool, number, description string) {
	directive := strings.ToLower(tapSyntax().directive.FindString(description))
	name := strings.ReplaceAll(tapSyntax().directive.ReplaceAllString(description, ""), `\#`, "#")
	p := &tapPoint{indent: indent, name: text.Line(cmp.Or(name, number), nameLimit), outcome: evidence.Passed}
	switch {
	case strings.Contains(directive, "skip") || strings.Contains(directive, "todo"):
		p.outcome = evidence.Skipped
	case !ok:
		p.outcome, p.message = evidence.Failed, newMessage()
	}
	first := len(s.points)
	for first > 0 && s.points[first-1].indent > indent {
		first--
	}
	p.subtests = append(p.subtests, s.points[first:]...)
	s.points, s.last, s.inYAML = append(s.points[:first], p), p, false
	if indent == 0 {
		s.counted++
	}
}

func (t *tap) reports() []*report {
	var reports []*report
	for _, s := range t.streams {
		if len(s.points) == 0 && s.bailOut == "" || !s.versioned && !s.hasPlan {
			continue
		}
		r := t.in.report("tap", 1)
		if s.byNode {
			r.runner, r.fallback = "node", true
		}
		// Test::More and Mocha exit with the number of failures.
		failed := 0
		for _, p := range s.points {
			p.addTo(r, "", "")
			if p.outcome == evidence.Failed {
				failed++
			}
		}
		r.exits = append(r.exits, failed)
		if s.bailOut != "" {
			r.addBroken("", s.bailOut)
		}
		r.unexplained = s.bailOut == "" && (!s.hasPlan || s.planned != s.counted)
		reports = append(reports, r)
	}
	return reports
}

func (p *tapPoint) addTo(r *report, prefix, parent string) {
	name, message := prefix+p.name, ""
	if p.message != nil {
		message = p.message.String()
	}
	r.add(evidence.Test{Name: name, Parent: parent, Outcome: p.outcome}, message)
	for _, subtest := range p.subtests {
		subtest.addTo(r, text.Line(name, nameLimit)+" > ", cmp.Or(parent, name))
	}
}
