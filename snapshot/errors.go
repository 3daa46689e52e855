package snapshot

import (
	"errors"
	"fmt"
)

// The kinds of failure. Tell them apart with [errors.Is].
var (
	// ErrInvalid means that the options make no sense, alone or for this table.
	ErrInvalid = errors.New("invalid options")
	// ErrConflict means that the run ID exists with other rows, or that another run got to the interval first.
	ErrConflict = errors.New("conflict")
	// ErrRejected means that the input, an audit or a verification failed.
	ErrRejected = errors.New("rejected")
	// ErrHeld means that these rows were undone, and stay out until they are reapplied.
	ErrHeld = errors.New("held")
	// ErrRefused means that the operation is unsafe on this table or store.
	ErrRefused = errors.New("refused")
	// ErrNotFound means that the table, run or snapshot does not exist.
	ErrNotFound = errors.New("not found")
	// ErrEffect means that the data is in the table and a side effect is still owed.
	ErrEffect = errors.New("side effect failed")
	// ErrTemporary means that nothing was committed and that the same call may work later.
	ErrTemporary = errors.New("temporary failure")
	// ErrUnknownOutcome means that the commit may or may not have landed. The same call settles it.
	ErrUnknownOutcome = errors.New("unknown outcome")
)

// Error is a failure of a known kind, with the way out. Get it with [errors.As].
type Error struct {
	// Kind is one of this package's Err values, or nil for a failure of no special kind.
	Kind error
	// Err says what happened and where.
	Err error
	// Hint says what to do about it, in whole sentences. It may be empty.
	Hint string
}

// Errorf returns an Error of the given kind. The format is that of [fmt.Errorf].
func Errorf(kind error, format string, args ...any) *Error {
	return &Error{Kind: kind, Err: fmt.Errorf(format, args...)}
}

// WithHint returns a copy of e that names the way out.
func (e *Error) WithHint(format string, args ...any) *Error {
	return &Error{Kind: e.Kind, Err: e.Err, Hint: fmt.Sprintf(format, args...)}
}

// Error says what happened, without the hint.
func (e *Error) Error() string { return e.Err.Error() }

// Is reports whether target is e's kind.
func (e *Error) Is(target error) bool { return e.Kind != nil && target == e.Kind }

// Unwrap returns what happened.
func (e *Error) Unwrap() error { return e.Err }
