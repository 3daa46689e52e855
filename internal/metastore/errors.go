package metastore

import "errors"

var (
	// ErrNoTable means that the catalog has no such table.
	ErrNoTable = errors.New("no such table")
	// ErrPermanent marks a commit that did not land and never will: wrong keys, a missing bucket, an unsafe store.
	ErrPermanent = errors.New("permanent failure")
)

// Permanent returns err, with its text unchanged, marked as ErrPermanent.
func Permanent(err error) error { return permanentError{err} }

type permanentError struct{ error }

func (e permanentError) Unwrap() []error { return []error{e.error, ErrPermanent} }
