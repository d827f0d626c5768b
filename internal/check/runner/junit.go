package runner

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"bridle/internal/evidence"
)

type junitCase struct {
	Name      string         `xml:"name,attr"`
	ClassName string         `xml:"classname,attr"`
	File      string         `xml:"file,attr"`
	Status    string         `xml:"status,attr"`
	Failures  []junitProblem `xml:"failure"`
	Errors    []junitProblem `xml:"error"`
	Skipped   *struct{}      `xml:"skipped"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

func readJUnit(in *reading, file io.Reader) []*report {
	buffered := bufio.NewReader(file)
	start, _ := buffered.Peek(64)
	if !bytes.HasPrefix(bytes.TrimLeft(start, "\ufeff \t\r\n"), []byte("<")) {
		return nil
	}
	decoder := xml.NewDecoder(withoutControls{buffered})
	decoder.Strict, decoder.CharsetReader = false, decodeCharset
	r := in.report("junit", 1)
	var suite string
	isJUnit := false
	for {
		token, err := decoder.Token()
		if err != nil {
			r.unexplained = !errors.Is(err, io.EOF)
			break
		}
		element, _ := token.(xml.StartElement)
		switch element.Name.Local {
		case "testsuites", "testsuite":
			isJUnit, suite = true, attribute(element, "name")
		case "testcase":
			var c junitCase
			if decoder.DecodeElement(&c, &element) == nil {
				c.addTo(r, suite)
			}
		case "error", "failure":
			var p junitProblem
			if decoder.DecodeElement(&p, &element) == nil {
				r.addBroken(in.file(suite), p.String())
			}
		}
	}
	if !isJUnit {
		return nil
	}
	return []*report{r}
}

func (c junitCase) addTo(r *report, suite string) {
	test := evidence.Test{Suite: r.in.file(cmp.Or(c.ClassName, c.File, suite)), Name: c.Name, Outcome: evidence.Passed}
	var messages []string
	for _, p := range append(c.Failures, c.Errors...) {
		messages = append(messages, p.String())
	}
	switch {
	case c.Skipped != nil || c.Status == "notrun" || c.Status == "disabled":
		test.Outcome = evidence.Skipped
	case len(messages) > 0:
		test.Outcome = evidence.Failed
	}
	r.add(test, strings.Join(messages, "\n"))
}

func (p junitProblem) String() string {
	if strings.Contains(p.Detail, p.Message) {
		return strings.TrimSpace(p.Detail)
	}
	return strings.TrimSpace(p.Message + "\n" + p.Detail)
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// decodeCharset reads any declared encoding but UTF-8 as Windows-1252, which covers ASCII and Latin-1 and never fails.
func decodeCharset(_ string, input io.Reader) (io.Reader, error) {
	return charmap.Windows1252.NewDecoder().Reader(input), nil
}

// withoutControls blanks the control characters that runners copy from tests' output, and that XML forbids.
type withoutControls struct{ io.Reader }

func (w withoutControls) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	for i, b := range p[:n] {
		if b < ' ' && b != '\n' && b != '\t' {
			p[i] = ' '
		}
	}
	return n, err
}
