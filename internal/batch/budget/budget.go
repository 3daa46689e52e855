// Package budget divides a verb's memory between the parts that hold rows. No other package takes a share of the
// whole: each is handed its own, and may divide that further.
package budget

import "runtime"

const (
	// Default is the budget of a verb that is given none.
	Default = 256 << 20
	// Least is the smallest that a write can work in.
	Least = 16 << 20
)

// Budget is all the memory that one verb, or one run of a backfill, may fill with rows, in bytes.
type Budget int64

// Of returns a budget of so many bytes, or the default if that is not positive.
func Of(bytes int64) Budget {
	if bytes <= 0 {
		return Default
	}
	return Budget(bytes)
}

// PerRun returns the budget of each of several runs that are prepared at once.
func (b Budget) PerRun(runs int) Budget { return max(b/Budget(runs), Least) }

// MostRuns returns how many runs fit, if each has the least budget.
func (b Budget) MostRuns() int { return int(b / Least) }

// Intake is the shares of reading an input. They add up to the whole.
type Intake struct {
	Source, Checks, Files int64
}

// Intake returns the shares while an input is read.
func (b Budget) Intake() Intake {
	return Intake{Source: b.over(3), Checks: b.over(6), Files: b.over(2)}
}

// Split returns the share of an input that is only being sorted into runs, in the place of Checks and Files. It gives
// way to the metadata of those runs' snapshots.
func (b Budget) Split(runs int) int64 {
	const perSnapshot = 8 << 10
	return max(b.over(3)-int64(runs)*perSnapshot, b.over(24))
}

// Rework is the shares of finding and rewriting a table's rows. A match has ended before any file is written.
type Rework struct {
	// Files is how many are worked on at once. Read and Write are the shares of each.
	Files       int
	Read, Write int64
	Match       int64
	// Ahead holds the bytes that are fetched before they are needed, of all files together.
	Ahead int64
}

// Rework returns the shares once the input is in, or of a verb that has none.
func (b Budget) Rework() Rework {
	files := min(runtime.GOMAXPROCS(0), 4)
	return Rework{Files: files, Read: b.over(4 * max(files, 2)), Write: b.over(2 * files), Match: b.over(2), Ahead: b.over(8)}
}

// Resolving is the shares of joining changes with a table's rows. The last quarter is Rework's, for reading files.
type Resolving struct{ Join, Files int64 }

// Resolving returns the shares while changes become rows.
func (b Budget) Resolving() Resolving { return Resolving{Join: b.over(2), Files: b.over(4)} }

// Verify is the shares of checking a table. The last quarter is Rework's, for reading files.
type Verify struct{ SourceRows, TableRows, Totals, Differences int64 }

// Verify returns the shares while a table is compared with its ledger and its source.
func (b Budget) Verify() Verify {
	return Verify{SourceRows: b.over(4), TableRows: b.over(8), Totals: b.over(4), Differences: b.over(8)}
}

// Diff is the shares of comparing two states of a table. The last quarter is Rework's, for reading files.
type Diff struct {
	// Held is for each of the two sets of buckets that can be open at once, and Join for the bucket that is worked on.
	Held, Join int64
}

// Diff returns the shares while rows are compared.
func (b Budget) Diff() Diff { return Diff{Held: b.over(4), Join: b.over(4)} }

func (b Budget) over(n int) int64 { return int64(b) / int64(n) }
