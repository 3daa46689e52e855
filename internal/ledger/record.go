package ledger

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/onceberg/onceberg/snapshot"
)

// This file is format 1 of a ledger's records, and must never change. Numbers are zigzag varints, hashes and snapshot
// IDs are 8 bytes little-endian, and texts and lists start with their length. A sequence number, a commit time and an
// interval's start count from the previous record's. marshal gives the order of the fields.
// Format 2 is the same, and may set flagBlocked. Format 3 may also have the last two modes and the later flags.

var storedModes = []snapshot.Mode{snapshot.Replace, snapshot.Append, snapshot.Merge, snapshot.Dynamic, snapshot.Overwrite, snapshot.Delete}

const (
	flagDays = 1 << iota
	flagInstants
	flagDedupe
	flagOverwrites
	flagRolledBack
	flagRevertRolledBack
	flagUndo
	flagBlocked
	flagUnbounded
	flagResolved
	flagDeletes
	flagBefore
)

func format3Flags(e Entry) int64 {
	return flag(e.Unbounded, flagUnbounded) | flag(e.Resolved, flagResolved) | flag(e.Deletes, flagDeletes) | flag(e.Before != nil, flagBefore)
}

func needsFormat3(e Entry) bool { return e.OwnsAllDays() || e.IsDelete() || format3Flags(e) != 0 }

func flag(set bool, bit int64) int64 {
	if set {
		return bit
	}
	return 0
}

func marshal(entries []Entry) []byte {
	var out encoder
	var previous Entry
	for _, e := range entries {
		hasUndo := e.RevertedIn != 0 || e.UndoneBy != 0 || !e.UndoneAt.IsZero()
		out.number(flag(e.Interval.WholeDays(), flagDays) | flag(!e.Interval.WholeDays() && !e.Interval.IsZero(), flagInstants) |
			flag(e.Recipe.Dedupe, flagDedupe) | flag(e.Overwrites, flagOverwrites) | flag(e.RolledBack, flagRolledBack) |
			flag(e.RevertRolledBack, flagRevertRolledBack) | flag(hasUndo, flagUndo) | flag(e.Blocked, flagBlocked) | format3Flags(e))
		out.number(int64(slices.Index(storedModes, e.Mode)))
		out.number(int64(e.Recipe.SchemaID))
		out.fieldIDs(e.Recipe.Hash.Ignored)
		out.fieldIDs(e.Recipe.Hash.Float32)
		out.fieldIDs(e.Recipe.Key)
		out.number(int64(e.Recipe.LatestBy))
		out.days(e.Days)
		out.days(e.Touched)
		out.scope(e.Scope)
		out.text(e.BackfillID)
		out.number(e.Sequence - previous.Sequence)
		out.text(e.ID)
		out.interval(e.Interval, previous.Interval)
		out.number(e.CommittedAt.Unix() - previous.CommittedAt.Unix())
		out.number(e.Rows)
		out.fixed(e.Digest.Hi)
		out.fixed(e.Digest.Lo)
		out.fixed(uint64(e.SnapshotID))
		if hasUndo {
			out.number(e.RevertedIn)
			out.fixed(uint64(e.UndoneBy))
			out.number(e.UndoneAt.Unix())
		}
		if e.Before != nil {
			out.number(int64(*e.Before))
		}
		previous = e
	}
	return out
}

func unmarshal(records []byte) ([]Entry, error) {
	in := &decoder{rest: records}
	var entries []Entry
	var previous Entry
	for len(in.rest) > 0 {
		var e Entry
		flags := in.number()
		e.Recipe.Dedupe, e.Overwrites = flags&flagDedupe != 0, flags&flagOverwrites != 0
		e.RolledBack, e.RevertRolledBack = flags&flagRolledBack != 0, flags&flagRevertRolledBack != 0
		e.Blocked, e.Unbounded = flags&flagBlocked != 0, flags&flagUnbounded != 0
		e.Resolved, e.Deletes = flags&flagResolved != 0, flags&flagDeletes != 0
		e.Mode = storedModes[in.below(len(storedModes))]
		e.Recipe.SchemaID = int(in.number())
		e.Recipe.Hash.Ignored = in.fieldIDs()
		e.Recipe.Hash.Float32 = in.fieldIDs()
		e.Recipe.Key = in.fieldIDs()
		e.Recipe.LatestBy = int(in.number())
		e.Days, e.Touched = in.days(), in.days()
		e.Scope = in.scope()
		e.BackfillID = in.text()
		e.Sequence = previous.Sequence + in.number()
		e.ID = in.text()
		e.Interval = in.interval(flags, previous.Interval)
		e.CommittedAt = time.Unix(previous.CommittedAt.Unix()+in.number(), 0).UTC()
		e.Rows = in.number()
		e.Digest.Hi = in.fixed()
		e.Digest.Lo = in.fixed()
		e.SnapshotID = int64(in.fixed())
		if flags&flagUndo != 0 {
			e.RevertedIn = in.number()
			e.UndoneBy = int64(in.fixed())
			e.UndoneAt = time.Unix(in.number(), 0).UTC()
		}
		if flags&flagBefore != 0 {
			e.Before = new(snapshot.Date(in.number()))
		}
		if in.failed || e.Sequence < 0 {
			return nil, errors.New("a record is malformed")
		}
		entries, previous = append(entries, e), e
	}
	return entries, nil
}

type encoder []byte

func (e *encoder) number(n int64) { *e = binary.AppendVarint(*e, n) }

func (e *encoder) fixed(n uint64) { *e = binary.LittleEndian.AppendUint64(*e, n) }

func (e *encoder) text(s string) {
	e.number(int64(len(s)))
	*e = append(*e, s...)
}

func (e *encoder) fieldIDs(ids []int) {
	e.number(int64(len(ids)))
	for _, id := range ids {
		e.number(int64(id))
	}
}

func (e *encoder) scope(scope map[string]string) {
	e.number(int64(len(scope)))
	for _, column := range slices.Sorted(maps.Keys(scope)) {
		e.text(column)
		e.text(scope[column])
	}
}

func (e *encoder) days(set DaySet) {
	e.number(flag(set.Anywhere, 1))
	e.number(int64(len(set.Ranges)))
	for _, r := range set.Ranges {
		e.number(int64(r.Start))
		e.number(int64(r.End - r.Start))
	}
}

func (e *encoder) interval(interval, previous snapshot.Interval) {
	if !interval.IsZero() {
		origin, _ := bounds(previous)
		start, end := bounds(interval)
		e.number(start - origin)
		e.number(end - start)
	}
}

// bounds returns an interval's ends in days or in microseconds, as it is counted.
func bounds(interval snapshot.Interval) (start, end int64) {
	if interval.WholeDays() {
		first, next := interval.Dates(time.UTC)
		return int64(first), int64(next)
	}
	from, to := interval.Times(time.UTC)
	return from.UnixMicro(), to.UnixMicro()
}

// decoder reads zeros once it has failed, so that a record needs one check.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) fail() { d.rest, d.failed = nil, true }

func (d *decoder) number() int64 {
	n, size := binary.Varint(d.rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) below(limit int) int {
	n := d.number()
	if n < 0 || n >= int64(limit) {
		d.fail()
		return 0
	}
	return int(n)
}

func (d *decoder) length() int { return d.below(len(d.rest)) }

func (d *decoder) bytes(n int) []byte {
	if n > len(d.rest) {
		d.fail()
		return make([]byte, n)
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) fixed() uint64 { return binary.LittleEndian.Uint64(d.bytes(8)) }

func (d *decoder) text() string { return string(d.bytes(d.length())) }

func (d *decoder) fieldIDs() (ids []int) {
	for range d.length() {
		ids = append(ids, int(d.number()))
	}
	return ids
}

func (d *decoder) scope() (scope map[string]string) {
	for range d.length() {
		if scope == nil {
			scope = map[string]string{}
		}
		column := d.text()
		scope[column] = d.text()
	}
	return scope
}

func (d *decoder) days() DaySet {
	set := DaySet{Anywhere: d.number() != 0}
	for range d.length() {
		start := snapshot.Date(d.number())
		set.Ranges = append(set.Ranges, DayRange{start, start + snapshot.Date(d.number())})
	}
	return set
}

func (d *decoder) interval(flags int64, previous snapshot.Interval) snapshot.Interval {
	if flags&(flagDays|flagInstants) == 0 {
		return snapshot.Interval{}
	}
	origin, _ := bounds(previous)
	start := origin + d.number()
	end := start + d.number()
	if flags&flagDays != 0 {
		return snapshot.Days(snapshot.Date(start), snapshot.Date(end))
	}
	return snapshot.Between(time.UnixMicro(start), time.UnixMicro(end))
}
