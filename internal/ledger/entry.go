package ledger

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/snapshot"
)

// Entry is one commit of a run.
type Entry struct {
	// ID is the run ID as StoredID gives it.
	ID       string
	Mode     snapshot.Mode
	Interval snapshot.Interval
	Scope    map[string]string
	// Before is the first day that a delete by age keeps.
	Before *snapshot.Date
	// Unbounded says that the interval only names the run, whose rows may lie anywhere.
	Unbounded bool
	// Resolved says that the input was changes, and that the digest is theirs and not that of the rows that they left.
	// The snapshot has a KeyList. Deletes says that some of them were deletes.
	Resolved, Deletes bool
	// Days holds the run's rows, for a dynamic run (exactly) or one that no interval bounds (at least).
	Days DaySet
	// Touched is at least the days from which a merge or a delete removed rows.
	Touched DaySet

	Digest digest.Sum
	Recipe Recipe
	Rows   int64

	SnapshotID  int64
	Sequence    int64
	CommittedAt time.Time
	BackfillID  string
	// Overwrites says that the entry took the place of the earlier ones with its ID.
	Overwrites bool

	// RolledBack says that main's history jumps over the entry.
	RolledBack bool
	// RevertedIn is the sequence number of the snapshot that took the rows out again, or 0.
	RevertedIn int64
	// RevertRolledBack says that main's history jumps over that snapshot.
	RevertRolledBack bool
	// UndoneBy is the snapshot that undid the entry. It is 0 if another engine did.
	UndoneBy int64
	UndoneAt time.Time
	// Blocked says that while the entry is undone, its rows are held under any ID.
	Blocked bool
}

// Undone reports whether the entry was rolled back or reverted.
func (e Entry) Undone() bool { return e.RolledBack || (e.RevertedIn != 0 && !e.RevertRolledBack) }

// Replaces reports whether the entry removed every earlier row in what it owns.
func (e Entry) Replaces() bool {
	return e.Mode == snapshot.Replace || e.Mode == snapshot.Dynamic || e.OwnsAllDays()
}

// OwnsAllDays reports whether the entry replaced every day, also those that it has no rows for.
func (e Entry) OwnsAllDays() bool { return e.Mode == snapshot.Overwrite }

// IsDelete reports whether the entry only removed rows.
func (e Entry) IsDelete() bool { return e.Mode == snapshot.Delete }

// OwnsAs reports whether two entries have the same mode, and own the same rows.
func (e Entry) OwnsAs(other Entry) bool {
	sameCut := e.Before == other.Before || e.Before != nil && other.Before != nil && *e.Before == *other.Before
	return e.Mode == other.Mode && e.Interval == other.Interval && maps.Equal(e.Scope, other.Scope) && sameCut
}

// GoesByDays reports whether the days of the entry's rows say where it lies, since no interval does.
func (e Entry) GoesByDays() bool {
	return e.Mode == snapshot.Dynamic || e.Interval.IsZero() || e.Unbounded || e.IsDelete()
}

// HasDays reports whether the entry depends on where the table's days begin.
func (e Entry) HasDays() bool {
	return !e.Interval.IsZero() && !e.Unbounded || len(e.Days.Ranges) > 0 || e.Before != nil
}

// Extent returns the intervals that hold the entry's rows. Nil means that they may be anywhere.
func (e Entry) Extent() []snapshot.Interval {
	switch {
	case e.OwnsAllDays():
		return nil
	case !e.GoesByDays():
		return []snapshot.Interval{e.Interval}
	}
	return e.Days.Intervals()
}

// earliestDay is before any day that a table holds, and late enough for its microseconds to fit in 64 bits.
const earliestDay snapshot.Date = -100_000_000

// Reach returns the time within which a delete removes rows. The zero interval means all time.
func (e Entry) Reach() snapshot.Interval {
	if e.Before != nil {
		return snapshot.Days(earliestDay, *e.Before)
	}
	return e.Interval
}

// Recipe is how a run's rows were chosen and hashed, so that a retry can be treated the same way.
type Recipe struct {
	SchemaID int
	Hash     digest.Recipe
	Dedupe   bool
	Key      []int
	LatestBy int
}

// HashKey is equal for two recipes that give the same rows the same digest.
func (r Recipe) HashKey() string {
	if len(r.Hash.Ignored)+len(r.Hash.Float32) == 0 {
		return "" // Asked of every entry of a long ledger, so the usual answer is quick.
	}
	return fmt.Sprint(r.Hash.Ignored, r.Hash.Float32)
}

const (
	longestStoredID = 40
	storedIDPrefix  = 16
)

// StoredID returns id as the ledger keeps it: whole if it is short, and otherwise its start, "~" and a hash.
// A stored ID is its own stored form.
func StoredID(id string) string {
	if len(id) <= longestStoredID {
		return id
	}
	hash := sha256.Sum256([]byte(id))
	return strings.ToValidUTF8(id[:storedIDPrefix], "") + "~" + base64.RawURLEncoding.EncodeToString(hash[:16])
}
