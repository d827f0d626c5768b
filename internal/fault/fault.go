// Package fault marks the errors that a user can put right.
//
// A fault names its cause and the way out on one line. Its kind decides the exit code.
package fault

import (
	"errors"
	"fmt"
)

// A Kind says who has to act on an error.
type Kind int

const (
	// Failed is work that did not succeed. Errors with no kind count as this.
	Failed Kind = iota
	// BadInput is a wrong flag, setting or file.
	BadInput
	// Waiting means that only a person or a provider's quota can move things on.
	Waiting
	// Refused is a precondition that does not hold, such as a missing tool or a held lock.
	Refused
)

// An Error is a cause together with the way out of it.
type Error struct {
	Kind   Kind
	Cause  error
	WayOut string
}

func (e *Error) Error() string {
	if e.WayOut == "" {
		return e.Cause.Error()
	}
	return e.Cause.Error() + "; " + e.WayOut
}

func (e *Error) Unwrap() error { return e.Cause }

// New returns a fault of the given kind. The format is that of [fmt.Errorf].
func New(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Cause: fmt.Errorf(format, args...)}
}

// Input returns a [BadInput] fault.
func Input(format string, args ...any) *Error { return New(BadInput, format, args...) }

// Refuse returns a [Refused] fault.
func Refuse(format string, args ...any) *Error { return New(Refused, format, args...) }

// Try adds the way out, written as an instruction: "run `bridle task retry 3`".
func (e *Error) Try(format string, args ...any) *Error {
	e.WayOut = fmt.Sprintf(format, args...)
	return e
}

// KindOf returns the kind of the first fault in err's chain.
func KindOf(err error) Kind {
	if f, ok := errors.AsType[*Error](err); ok {
		return f.Kind
	}
	return Failed
}
