package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"bridle/internal/ledger"
	"bridle/internal/text"
)

const (
	instantAgent = `echo "$BRIDLE_TASK_ID" >work.txt`
	instantCheck = "test -d src"
	// warmUp is how many tasks go untimed, on both sides. They fill the pool, and run the baseline.
	warmUp = 2
)

// A workload is one `bridle run`.
type workload struct {
	tasks, jobs  int
	agent, check string
}

func instant(tasks int) workload {
	return workload{tasks: tasks, jobs: 1, agent: instantAgent, check: instantCheck}
}

// An outcome is what was seen of a run that landed every task.
type outcome struct {
	project *project
	elapsed time.Duration
	// landings has the time of each, and prompts the file of each.
	landings  []time.Time
	prompts   []string
	megabytes float64
}

func (o *outcome) perTask() time.Duration {
	timed := o.landings[warmUp-1:]
	return timed[len(timed)-1].Sub(timed[0]) / time.Duration(len(timed)-1)
}

// once is run for a workload that several rows share.
func (b *bench) once(w workload) (o *outcome, err error) {
	if b.outcomes[w] == nil {
		b.outcomes[w], err = b.run(w)
	}
	return b.outcomes[w], err
}

// run carries a workload out in a new, small project.
func (b *bench) run(w workload) (*outcome, error) {
	p, err := b.newProject(smallFiles)
	if err != nil {
		return nil, err
	}
	return p.run(w)
}

// run commits a new list, and has Bridle do all of it.
func (p *project) run(w workload) (*outcome, error) {
	var list strings.Builder
	for range w.tasks {
		p.listed++
		fmt.Fprintf(&list, "- [ ] T%04d Implement part %[1]d of the loan service\n", p.listed)
	}
	_, err := p.sh("cat >tasks.md; git add tasks.md; git commit -qm 'List the tasks'", list.String())
	before, countErr := p.commits()
	if err := errors.Join(err, countErr); err != nil {
		return nil, err
	}
	cmd := p.command(p.bridle(), "run", "--json", "--tasks", "tasks.md", "--sandbox", "required", "--pipeline", "solo", "--agent-cmd", w.agent, "--check", w.check)
	if w.jobs > 1 {
		cmd.Args = append(cmd.Args, "-j", strconv.Itoa(w.jobs))
	}
	var events, complaints bytes.Buffer
	cmd.Stdout, cmd.Stderr = &events, &complaints
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended, peak := make(chan struct{}), make(chan int64, 1)
	go func() { peak <- peakMemory(p.bridle(), cmd.Process.Pid, ended) }()
	err = cmd.Wait()
	o := &outcome{project: p, elapsed: time.Since(began)}
	close(ended)
	if o.megabytes = float64(<-peak) / 1e6; err != nil {
		last := events.String()[max(events.Len()-500, 0):]
		return nil, fmt.Errorf("bridle run: %w: %s", err, text.Line(complaints.String()+last, 1000))
	}
	after, err := p.commits()
	if err := errors.Join(err, o.read(&events)); err != nil {
		return nil, err
	}
	if after-before != w.tasks || len(o.landings) != w.tasks {
		return nil, fmt.Errorf("%d tasks gave %d landings and %d commits", w.tasks, len(o.landings), after-before)
	}
	return o, nil
}

func (o *outcome) read(events *bytes.Buffer) error {
	for stream := json.NewDecoder(events); stream.More(); {
		var event ledger.Event
		if err := stream.Decode(&event); err != nil {
			return fmt.Errorf("read the run's events: %w", err)
		}
		if event.Kind == ledger.AgentFinished {
			o.prompts = append(o.prompts, strings.TrimSuffix(event.Log, ".log")+".prompt.md")
		} else if event.Kind == ledger.TaskFinished && event.Commit != "" {
			o.landings = append(o.landings, event.Time)
		}
	}
	return nil
}

// peakMemory samples Bridle and its supervisors until the run has ended. A page that they share counts once.
func peakMemory(binary string, bridle int, ended <-chan struct{}) (peak int64) {
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		select {
		case <-ended:
			return peak
		case <-time.After(pause):
		}
		var total int64
		processes, _ := os.ReadDir("/proc")
		for _, process := range processes {
			pid, err := strconv.Atoi(process.Name())
			if err != nil {
				continue
			}
			// A supervisor leads a session. A child that has yet to exec does not, or shows its parent's name and memory.
			dir := filepath.Join("/proc", process.Name())
			session, _ := unix.Getsid(pid)
			if exe, _ := os.Readlink(dir + "/exe"); exe == binary && (pid == bridle || session == pid && field(dir+"/cmdline", "bridle-supervisor") != "") {
				total += bytesOf(field(dir+"/smaps_rollup", "Pss:"))
			}
		}
		peak = max(peak, total)
	}
}
