package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// sizes are those of the experiments. The test shrinks them.
type sizes struct {
	// rounds is how often the two sides of a comparison take turns, with tasks each time, or largeTasks among largeFiles.
	rounds, tasks          int
	largeFiles, largeTasks int
	shortList, longList    int
	// earlyTask is the task whose prompt the last one's is compared with.
	earlyTask            int
	jobs, parallelTasks  int
	agentTime, suiteTime time.Duration
	// attemptsEach is how many attempts each task of the short list has in the full ledger.
	attemptsEach, statusCalls int
}

func fullSizes() sizes {
	return sizes{
		rounds: 3, tasks: 100, largeFiles: 50_000, largeTasks: 10, shortList: 100, longList: 1000, earlyTask: 10,
		jobs: 8, parallelTasks: 24, agentTime: 2 * time.Second, suiteTime: 3 * time.Second, attemptsEach: 100, statusCalls: 21,
	}
}

// smallFiles is the size of the repository in every row but one.
const smallFiles = 20

type row struct {
	name, what string
	target     target
	measure    func(*bench) (reading, error)
}

// A reading is a row's figures, each of which has to meet the target, and the measurements that they come from.
type reading struct {
	figures []float64
	from    string
}

type bound string

const (
	atMost  bound = "at most"
	atLeast bound = "at least"
	under   bound = "under"
)

type unit string

const (
	times     unit = "×"
	runs      unit = " runs"
	megabytes unit = " MB"
)

type target struct {
	bound bound
	limit float64
	unit  unit
}

func (t target) String() string { return fmt.Sprintf("%s %g%s", t.bound, t.limit, t.unit) }

func (t target) format(figure float64) string {
	if t.unit == times {
		return fmt.Sprintf("%.2f%s", figure, t.unit)
	}
	return fmt.Sprintf("%.0f%s", figure, t.unit)
}

func (t target) holds(figure float64) bool {
	if figure == t.limit {
		return t.bound != under
	}
	if t.bound == atLeast {
		return figure > t.limit
	}
	return figure < t.limit
}

func rows(s sizes) []row {
	return []row{
		{"task", "Time for a task, against a bare shell loop", target{atMost, 6, times},
			func(b *bench) (reading, error) { return b.overhead(smallFiles, s.tasks) }},
		{"files", fmt.Sprintf("The same among %d files", s.largeFiles), target{atMost, 4, times},
			func(b *bench) (reading, error) { return b.overhead(s.largeFiles, s.largeTasks) }},
		{"list", fmt.Sprintf("Time and memory for a task in a list of %d, against %d", s.longList, s.shortList), target{atMost, 1.3, times}, (*bench).growth},
		{"jobs", fmt.Sprintf("Speed of %d tasks of %s with `-j %d`, against `-j 1`", s.parallelTasks, s.agentTime, s.jobs), target{atLeast, 6.5, times}, (*bench).speedUp},
		{"suites", fmt.Sprintf("Runs of a %s suite for those tasks with `-j %d`", s.suiteTime, s.jobs), target{atMost, 10, runs}, (*bench).suiteRuns},
		{"prompt", fmt.Sprintf("Size of the prompt at task %d, against task %d", s.longList, s.earlyTask), target{atMost, 1.1, times}, (*bench).promptGrowth},
		{"status", fmt.Sprintf("Time for `status` with %d attempts in the ledger, against %d", s.shortList*s.attemptsEach, s.shortList), target{atMost, 3, times}, (*bench).statusGrowth},
		{"memory", fmt.Sprintf("Bridle's own memory with `-j %d`", s.jobs), target{under, 80, megabytes}, (*bench).memory},
	}
}

func rowNames() (names []string) {
	for _, r := range rows(sizes{}) {
		names = append(names, r.name)
	}
	return names
}

// A pair is the two sides of one round.
type pair struct{ measured, reference time.Duration }

func (p pair) ratio() float64 { return float64(p.measured) / float64(p.reference) }

func (p pair) String() string {
	if p.reference >= time.Second {
		return fmt.Sprintf("%.1f s against %.1f s", p.measured.Seconds(), p.reference.Seconds())
	}
	return fmt.Sprintf("%.1f ms against %.1f ms", 1000*p.measured.Seconds(), 1000*p.reference.Seconds())
}

// medianOf plays rounds, and returns the one with the middle ratio.
func medianOf(rounds int, play func() (pair, error)) (reading, error) {
	pairs := make([]pair, rounds)
	for i := range pairs {
		var err error
		if pairs[i], err = play(); err != nil {
			return reading{}, err
		}
	}
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Compare(a.ratio(), b.ratio()) })
	return reading{[]float64{pairs[rounds/2].ratio()}, pairs[rounds/2].String()}, nil
}

func (b *bench) overhead(files, tasks int) (reading, error) {
	p, err := b.newProject(files)
	if err != nil {
		return reading{}, err
	}
	return medianOf(b.rounds, func() (pair, error) {
		run, err := p.run(instant(tasks))
		if err != nil {
			return pair{}, err
		}
		bare, err := p.bareLoop(tasks)
		return pair{run.perTask(), bare}, err
	})
}

// growth runs the short list before and after the long one, so that a machine which drifts favours neither.
func (b *bench) growth() (reading, error) {
	before, err := b.run(instant(b.shortList))
	if err != nil {
		return reading{}, err
	}
	long, err := b.once(instant(b.longList))
	if err != nil {
		return reading{}, err
	}
	after, err := b.run(instant(b.shortList))
	if err != nil {
		return reading{}, err
	}
	took, memory := pair{long.perTask(), (before.perTask() + after.perTask()) / 2}, (before.megabytes+after.megabytes)/2
	return reading{[]float64{took.ratio(), long.megabytes / memory}, fmt.Sprintf("%s; %.0f MB against %.0f MB", took, long.megabytes, memory)}, nil
}

func (b *bench) promptGrowth() (reading, error) {
	long, err := b.once(instant(b.longList))
	if err != nil {
		return reading{}, err
	}
	if len(long.prompts) != b.longList {
		return reading{}, fmt.Errorf("%d tasks took %d prompts", b.longList, len(long.prompts))
	}
	early, earlyErr := os.Stat(long.prompts[b.earlyTask-1])
	last, lastErr := os.Stat(long.prompts[b.longList-1])
	if err := errors.Join(earlyErr, lastErr); err != nil {
		return reading{}, err
	}
	return reading{[]float64{float64(last.Size()) / float64(early.Size())}, fmt.Sprintf("%d bytes against %d", last.Size(), early.Size())}, nil
}

// slow is a list whose agent takes its time, and writes a file for each task, so that no two conflict.
func (b *bench) slow(jobs int, check string) workload {
	agent := fmt.Sprintf(`sleep %g; echo done >"$BRIDLE_TASK_ID.txt"`, b.agentTime.Seconds())
	return workload{tasks: b.parallelTasks, jobs: jobs, agent: agent, check: check}
}

func (b *bench) speedUp() (reading, error) {
	many, err := b.once(b.slow(b.jobs, instantCheck))
	if err != nil {
		return reading{}, err
	}
	one, err := b.run(b.slow(1, instantCheck))
	if err != nil {
		return reading{}, err
	}
	took := pair{many.elapsed, one.elapsed}
	return reading{[]float64{1 / took.ratio()}, took.String()}, nil
}

// withSuite has the suite count its own runs, in the cache directory, which the sandbox leaves writable.
func (b *bench) withSuite() (*outcome, error) {
	return b.once(b.slow(b.jobs, fmt.Sprintf(`echo >>"$HOME/.cache/suite-runs"; sleep %g`, b.suiteTime.Seconds())))
}

func (b *bench) suiteRuns() (reading, error) {
	run, err := b.withSuite()
	if err != nil {
		return reading{}, err
	}
	tally, err := os.ReadFile(filepath.Join(b.home(), ".cache", "suite-runs"))
	return reading{[]float64{float64(strings.Count(string(tally), "\n"))}, fmt.Sprintf("with the baseline; %.1f s in all", run.elapsed.Seconds())}, err
}

func (b *bench) memory() (reading, error) {
	quick, err := b.once(b.slow(b.jobs, instantCheck))
	if err != nil {
		return reading{}, err
	}
	queued, err := b.withSuite()
	if err != nil {
		return reading{}, err
	}
	from := fmt.Sprintf("%.0f MB in `jobs`, %.0f MB in `suites`", quick.megabytes, queued.megabytes)
	return reading{[]float64{max(quick.megabytes, queued.megabytes)}, from}, nil
}

func (b *bench) statusGrowth() (reading, error) {
	few, err := b.run(instant(b.shortList))
	if err != nil {
		return reading{}, err
	}
	many, err := b.run(instant(b.shortList))
	if err != nil {
		return reading{}, err
	}
	if err := many.project.repeatAttempts(b.attemptsEach); err != nil {
		return reading{}, err
	}
	return medianOf(b.statusCalls, func() (pair, error) {
		full, fullErr := many.project.status(b.shortList * b.attemptsEach)
		light, lightErr := few.project.status(b.shortList)
		return pair{full, light}, errors.Join(fullErr, lightErr)
	})
}
