// Package snapshot holds the plain values that describe a run: what it owns, what became of it,
// the keys under which a snapshot's summary records it, and the ways it can fail. It does no I/O.
package snapshot
