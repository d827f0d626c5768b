package repo

import "strings"

// An Inspection is what a commit object itself says.
type Inspection struct {
	Tree    string
	Parents []string
	// Trailers are the lines of the message's last paragraph.
	Trailers []string
}

// Inspect reads a commit object.
func (r *Repo) Inspect(id string) (Inspection, error) {
	content, err := r.Read(id)
	head, message, _ := strings.Cut(strings.TrimSpace(string(content)), "\n\n")
	paragraphs := strings.Split(message, "\n\n")
	seen := Inspection{Parents: []string{}, Trailers: strings.Split(paragraphs[len(paragraphs)-1], "\n")}
	for line := range strings.SplitSeq(head, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "tree":
			seen.Tree = value
		case "parent":
			seen.Parents = append(seen.Parents, value)
		}
	}
	return seen, err
}
