package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/trace"
	"github.com/onceberg/onceberg/snapshot"
)

// history is main's surviving commits that are no runs and may yet have changed rows, read as they are needed.
type history struct {
	// since is the oldest surviving sequence number.
	since    int64
	suspects []*suspect
	loaded   map[int64]ledger.DaySet
}

// suspect is another engine's commit, a compaction or a repair.
type suspect struct {
	*table.Snapshot
	days *ledger.DaySet
}

func (v *verifier) openHistory() {
	if v.history.loaded != nil {
		return
	}
	v.history.loaded = map[int64]ledger.DaySet{}
	for _, s := range slices.Backward(v.view.Ancestors(v.view.Head)) {
		v.history.since = cmp.Or(v.history.since, s.SequenceNumber)
		if action := ledger.Action(s); action == "" || action == ledger.ActionCompact || action == ledger.ActionRepair {
			v.history.suspects = append(v.history.suspects, &suspect{Snapshot: s})
		}
	}
}

// finding is what the history says of a day.
type finding struct {
	// loaded says that one of the runs does have to do with the day.
	loaded  bool
	differs bool
	// gap says why some commit since then could not be judged.
	gap string
}

// follow takes a day from the snapshots of its runs to the present, and fails it if anything but a run has changed
// the rows that they own.
func (v *verifier) follow(ctx context.Context, day *Day, candidates []ledger.Entry) (found finding, err error) {
	v.openHistory()
	var entries []ledger.Entry
	for _, entry := range candidates {
		if days, err := v.loadedDays(ctx, entry); err != nil {
			return found, err
		} else if days.Has(day.Date) {
			entries = append(entries, entry)
		}
	}
	if found.loaded = len(entries) > 0; !found.loaded {
		return found, nil
	}
	first := slices.MinFunc(entries, func(a, b ledger.Entry) int { return cmp.Compare(a.Sequence, b.Sequence) }).Sequence
	if first < v.history.since {
		found.gap = "the snapshots since then have expired"
	}
	var (
		before, after measure
		deeds         []string
	)
	for _, s := range v.history.suspects {
		if s.SequenceNumber < first {
			continue
		}
		if ledger.Action(s.Snapshot) == ledger.ActionRepair {
			found.gap = fmt.Sprintf("a repair dropped files in snapshot %d", s.SnapshotID)
			continue
		}
		was, is, err := v.effect(ctx, s, day.Date, entries)
		switch {
		case isDamage(err):
			found.gap = fmt.Sprintf("the files around snapshot %d can no longer be read", s.SnapshotID)
		case err != nil:
			return found, err
		case was == is:
		case v.mergedSince(s.SequenceNumber, day.Date):
			found.gap = deed(s.Snapshot, was, is) + " before a merge that may have put that right"
		default:
			before = before.plus(was)
			after = after.plus(is)
			deeds = append(deeds, deed(s.Snapshot, was, is))
		}
	}
	if found.differs = before != after; found.differs {
		day.Problems = append(day.Problems, deeds...)
	}
	return found, nil
}

// loadedDays returns the days that a run wrote to, as exactly as can still be told.
func (v *verifier) loadedDays(ctx context.Context, entry ledger.Entry) (ledger.DaySet, error) {
	v.openHistory()
	days, known := v.history.loaded[entry.Sequence]
	if known {
		return days, nil
	}
	if entry.OwnsAllDays() {
		return ledger.DaySet{Anywhere: true}, nil
	}
	if days = entry.DaysIn(v.view.Layout.Zone); entry.Vague() && v.view.Layout.DateField != 0 {
		if own, err := (trace.Tracer{View: v.view, Rows: v.head}).Own(ctx, entry); err == nil {
			days = v.head.Days(rowset.Whole(own))
		} else if !errors.Is(err, snapshot.ErrRefused) {
			return days, err
		}
	}
	v.history.loaded[entry.Sequence] = days
	return days, nil
}

func (v *verifier) mergedSince(sequence int64, day snapshot.Date) bool {
	return slices.ContainsFunc(v.view.Ledger.After(sequence), func(e ledger.Entry) bool { return !e.Undone() && e.Touched.Has(day) })
}

// effect measures the rows that a commit took from a day and those that it put there, among the rows that earlier runs
// own and that no later one has replaced.
func (v *verifier) effect(ctx context.Context, s *suspect, day snapshot.Date, entries []ledger.Entry) (was, is measure, err error) {
	if touches, err := v.touches(ctx, s, day); err != nil || !touches {
		return was, is, err
	}
	removed, added, err := v.changedFiles(ctx, s.Snapshot, day)
	if err != nil {
		return was, is, err
	}
	later := func(e ledger.Entry) bool { return e.Sequence > s.SequenceNumber }
	owned, err := areaOf(v.view.Layout, slices.DeleteFunc(slices.Clone(entries), later))
	if err != nil {
		return was, is, err
	}
	replaced, err := areaOf(v.view.Layout, slices.DeleteFunc(slices.Clone(entries), func(e ledger.Entry) bool { return !later(e) || !e.Replaces() }))
	if err != nil {
		return was, is, err
	}
	if was, err = v.measure(ctx, removed, day, owned, replaced); err != nil {
		return was, is, err
	}
	is, err = v.measure(ctx, added, day, owned, replaced)
	return was, is, err
}

func (v *verifier) touches(ctx context.Context, s *suspect, day snapshot.Date) (bool, error) {
	if s.days == nil {
		tree, err := v.view.Tree(ctx, s.Snapshot)
		if err != nil {
			return false, err
		}
		files, err := tree.Touched(ctx)
		if err != nil {
			return false, err
		}
		s.days = new(v.head.Days(rowset.Fresh(files)))
	}
	return day == schema.NoDay || s.days.Has(day), nil
}

// changedFiles returns a day's files that differ between a snapshot's parent and itself, as each has them.
// Without the parent, only an append can be told.
func (v *verifier) changedFiles(ctx context.Context, s *table.Snapshot, day snapshot.Date) (before, after []scan.File, err error) {
	tree, parent, err := v.view.Past(ctx, ledger.Entry{SnapshotID: s.SnapshotID})
	switch {
	case err != nil:
		return nil, nil, err
	case parent == nil && ledger.Operation(s) == string(table.OpAppend):
		after, _, err = tree.Changes(ctx)
		return nil, after, err
	case parent == nil:
		return nil, nil, nil
	}
	owned, err := regionOf(v.view.Layout, only(day))
	if err != nil {
		return nil, nil, err
	}
	if before, err = parent.Files(ctx, owned); err != nil {
		return nil, nil, err
	}
	after, err = tree.Files(ctx, owned)
	return rowset.Changed(before, after), rowset.Changed(after, before), err
}

func (v *verifier) measure(ctx context.Context, files []scan.File, day snapshot.Date, owned, replaced area) (total measure, err error) {
	shape := v.view.Layout
	hasher := digest.New(shape.Schema, digest.Recipe{})
	for batch, err := range v.head.Read(ctx, rowset.Whole(files), shape.Schema) {
		if err != nil {
			return total, err
		}
		keep, gone := owned.rows(batch), replaced.rows(batch)
		for i, date := range shape.Days(batch) {
			keep[i] = keep[i] && !gone[i] && date == day
		}
		total = total.plus(measureOf(batch, keep, hasher))
	}
	return total, nil
}

// deed says what a commit did.
func deed(s *table.Snapshot, was, is measure) string {
	who := cmp.Or(ledger.Engine(s), "another engine")
	what := "changed rows"
	if ledger.Action(s) != "" {
		who = "a compaction"
	}
	if is.rows > was.rows {
		what = "added " + counted(is.rows-was.rows, "row", "rows")
	} else if is.rows < was.rows {
		what = "deleted " + counted(was.rows-is.rows, "row", "rows")
	}
	return fmt.Sprintf("%s %s in snapshot %d (%s UTC)", who, what, s.SnapshotID, time.UnixMilli(s.TimestampMs).UTC().Format("2006-01-02 15:04"))
}
