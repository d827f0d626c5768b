package engine

import (
	"context"
	"time"

	"bridle/internal/crash"
	"bridle/internal/evidence"
	"bridle/internal/pipeline"
	"bridle/internal/prove"
	"bridle/internal/text"
)

func (j *job) subject(work string) (prove.Subject, error) {
	board, err := j.board()
	if err != nil {
		return prove.Subject{}, err
	}
	return j.subjectOn(board, work)
}

func (j *job) subjectOn(board *Board, work string) (prove.Subject, error) {
	base, err := j.reference()
	if err != nil {
		return prove.Subject{}, err
	}
	return prove.Subject{
		Task: &j.task, Check: j.check, Base: base, Work: work, Red: j.record.State.Red,
		Last: board.isLast(j.task.Key), Promises: board.promises(), Build: j.record.Build,
		Compose: func(work string) (bare, tree string, err error) {
			if bare, _, err = j.book.Strip(j.record.Base, work); err == nil {
				tree, _, err = j.book.Compose(bare, j.tick())
			}
			return bare, tree, err
		},
	}, nil
}

func (j *job) seeRed(ctx context.Context) (pipeline.Observation, error) {
	subject, err := j.subject(j.record.State.Work)
	if err != nil {
		return nil, err
	}
	seen, tests, dropped, err := j.prover.SeeRed(ctx, subject)
	if err != nil {
		return nil, err
	}
	if j.record.State.Work = tests; len(dropped) > 0 && j.offer == nil {
		j.notice("left out the test-writer's changes to %s, which are not tests", text.List(dropped, 5))
		err = j.keep(tests)
	}
	if seen.Red != nil {
		j.notice("saw red: %s", seen.Red)
	}
	return seen, err
}

func (j *job) prove(ctx context.Context) (pipeline.Observation, error) {
	j.record.Proving = time.Now()
	subject, err := j.subject(j.record.State.Work)
	if err != nil {
		return nil, err
	}
	proof, work, err := j.prover.Prove(ctx, subject)
	crash.Point("checked")
	if err != nil {
		return nil, err
	}
	return j.proved(proof, work)
}

func (j *job) proved(proof evidence.Proof, work string) (_ pipeline.Observation, err error) {
	if work != j.record.State.Work {
		j.record.State.Work = work
		err = j.keep(work)
	}
	for _, remark := range proof.Remarks {
		j.notice("%s", remark)
	}
	return pipeline.Proved{Proof: proof}, err
}
