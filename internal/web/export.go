package web

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"strings"
	"time"

	"bridle/internal/engine"
)

// The limits that keep an export small enough to open and to send on.
const (
	exportRoom     = 40 << 20
	largestPicture = 4 << 20
)

// A snapshot is all that the page would ask a server for.
type snapshot struct {
	Made  time.Time                  `json:"made"`
	View  *engine.View               `json:"view"`
	Tasks map[string]json.RawMessage `json:"tasks"`
	// Pictures holds data URLs by the names of kept files.
	Pictures map[string]string `json:"pictures"`

	room int
}

// An Export is one run as a single HTML file.
type Export struct {
	HTML []byte `json:"-"`
	Run  int64  `json:"run"`
	// Tasks counts those whose attempts are in it, and LeftOut those for which there was no room.
	Tasks   int `json:"tasks"`
	LeftOut int `json:"left_out"`
}

// NewExport takes the tasks that need a person first, and then the others that have been tried, for as long as there is room.
func NewExport(ctx context.Context, viewer *engine.Viewer, run int64) (*Export, error) {
	view, err := viewer.View(run)
	if err != nil {
		return nil, err
	}
	// The command repeats the user's flags, which may hold what a reader is not to see.
	view.Next = ""
	export := &Export{}
	if view.Run != nil {
		export.Run, view.Runs = view.Run.ID, []*engine.RunInfo{view.Run}
	}
	s := &snapshot{Made: time.Now(), View: view, Tasks: map[string]json.RawMessage{}, Pictures: map[string]string{}, room: exportRoom}
	for _, urgent := range []bool{true, false} {
		for _, card := range view.Cards {
			switch {
			case ctx.Err() != nil:
				return nil, ctx.Err()
			case card.Attempts == 0, urgent != (card.Lane == engine.Attention):
			case s.room <= 0:
				export.LeftOut++
			default:
				if err := s.add(viewer, export.Run, card.ID); err != nil {
					return nil, err
				}
			}
		}
	}
	data, err := json.Marshal(s)
	export.HTML, export.Tasks = []byte(newPage(string(data)).html), len(s.Tasks)
	return export, err
}

func (s *snapshot) add(viewer *engine.Viewer, run int64, id string) error {
	task, err := viewer.Task(run, id)
	if err != nil {
		return err
	}
	if s.Tasks[id], err = json.Marshal(task); err != nil {
		return err
	}
	s.room -= len(s.Tasks[id])
	for _, attempt := range task.History {
		for _, step := range attempt.Steps {
			for _, kept := range step.Files {
				if kept.Size <= largestPicture && int(kept.Size) < s.room {
					s.addPicture(viewer, kept.Path)
				}
			}
		}
	}
	return nil
}

// addPicture passes over a file that is no picture, or is gone. The page then shows its name alone.
func (s *snapshot) addPicture(viewer *engine.Viewer, name string) {
	file, err := viewer.OpenFile(name)
	if err != nil {
		return
	}
	defer file.Close()
	kind := inertType(file)
	if !strings.HasPrefix(kind, "image/") {
		return
	}
	if content, err := io.ReadAll(io.LimitReader(file, largestPicture)); err == nil {
		s.Pictures[name] = "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(content)
		s.room -= len(s.Pictures[name])
	}
}
