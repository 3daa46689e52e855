package trace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Find returns where an entry's rows are now, and how many of them are gone. rows is those rows as once written.
//
// Once files have been rewritten, a row can be found only by its value, and another run may have an equal one. So the
// history says which of the rows are still there, and only those are looked for. If it cannot say, the error matches
// snapshot.ErrRefused. A row whose file is still in the table is known by its place there.
func (t Tracer) Find(ctx context.Context, rows rowset.Set, entry ledger.Entry, recipe digest.Recipe) (found rowset.Set, missing int64, err error) {
	around, err := t.Rows.Around(rows)
	if err != nil {
		return nil, 0, err
	}
	files, err := t.Rows.Files(ctx, around)
	if err != nil {
		return nil, 0, err
	}
	portions := make(map[string]rowset.Portion, len(rows))
	for _, portion := range rows {
		portions[portion.Path()] = portion
	}
	var unmoved, mixed []scan.File
	for _, file := range files {
		location := file.Data.FilePath()
		switch portion, inPlace := portions[location]; {
		case inPlace:
			live, err := t.stillLive(ctx, portion, file)
			if err != nil {
				return nil, 0, err
			}
			found = append(found, live)
		case ledger.IsOwn(location, entry.ID) && file.Sequence == entry.Sequence:
			unmoved = append(unmoved, file)
		case !ledger.IsSomeRunsOwn(location) && file.Sequence >= entry.Sequence:
			// Rows move only into later kept or compacted files, so an equal row in any other file is not one of these.
			mixed = append(mixed, file)
		}
	}
	sought := rows.Minus(found).Trimmed()
	found = found.Trimmed()
	candidates := slices.Concat(unmoved, mixed)
	more, missing, err := t.Rows.SelectRows(ctx, candidates, sought, recipe)
	inMixed := rowset.Whole(mixed).Paths()
	isMixed := func(p rowset.Portion) bool { return inMixed[p.Path()] }
	if err != nil || !slices.ContainsFunc(more, isMixed) {
		return append(found, more...), missing, err
	}

	surviving, err := t.surviving(ctx, sought, entry, around)
	if err != nil {
		return nil, 0, err
	}
	gone, err := t.Rows.Count(ctx, sought.Minus(surviving))
	if err == nil && gone > 0 {
		more, missing, err = t.Rows.SelectRows(ctx, candidates, surviving, recipe)
	}
	if moved := more.Where(isMixed); err == nil && len(moved) > 0 && t.lostSince(entry, t.Rows.Days(moved)) {
		err = cannotTell(entry, errors.New("a damaged file that may have held them has been dropped"))
	}
	return append(found, more...), gone + missing, err
}

// stillLive returns the rows of a portion that its file's present deletes leave.
func (t Tracer) stillLive(ctx context.Context, portion rowset.Portion, now scan.File) (rowset.Portion, error) {
	if portion.IsEntireFile() && !now.HasDeletes() {
		return rowset.Portion{File: now}, nil
	}
	positions, err := t.Rows.Positions(ctx, portion)
	if err != nil {
		return rowset.Portion{}, err
	}
	deleted, err := t.Rows.Deleted(ctx, now)
	if err != nil {
		return rowset.Portion{}, err
	}
	positions.AndNot(deleted)
	return rowset.Portion{File: now, Positions: positions}, nil
}

// surviving returns those of an entry's rows that no later commit has taken out.
func (t Tracer) surviving(ctx context.Context, rows rowset.Set, entry ledger.Entry, around *region.Region) (rowset.Set, error) {
	if rewrite, rewritten := t.View.Ledger.RewrittenSince(entry.Sequence); rewritten {
		return nil, cannotTell(entry, fmt.Errorf("the column %s has another type now", cell.Name(rewrite.Column)))
	}
	rows, err := t.leftBy(ctx, rows, t.staying(entry, rows))
	if err != nil {
		return nil, err
	}
	if count, err := t.Rows.Count(ctx, rows); err != nil || count == 0 {
		return nil, err
	}
	since, complete := t.lossesSince(entry)
	if !complete {
		return nil, cannotTell(entry, fmt.Errorf("the snapshots since then have %w", view.ErrExpired))
	}
	for _, s := range since {
		if ledger.Action(s) == ledger.ActionRepair {
			continue
		}
		// Some of the rows may have been out of the table then, and have been brought back since.
		present, err := t.leftBy(ctx, rows, t.liveAt(entry, s.SequenceNumber))
		if err != nil {
			return nil, err
		}
		deleted, err := t.deletedBy(ctx, s, present, entry, around)
		if err != nil {
			return nil, err
		}
		rows = rows.Minus(deleted)
	}
	return rows, nil
}

// lostSince reports whether a damaged file of these days has been dropped since an entry. Nobody knows its rows.
func (t Tracer) lostSince(entry ledger.Entry, days ledger.DaySet) bool {
	since, _ := t.lossesSince(entry)
	return !t.Dropped.IsEmpty() && t.Dropped.Meets(days) || slices.ContainsFunc(since, func(s *table.Snapshot) bool {
		return ledger.Action(s) == ledger.ActionRepair && ledger.RepairedDays(s).Meets(days)
	})
}

// liveAt returns the runs after an entry that were not undone when a later snapshot of main was committed.
func (t Tracer) liveAt(entry ledger.Entry, sequence int64) []ledger.Entry {
	return slices.DeleteFunc(slices.Clone(t.Ledger.After(entry.Sequence)), func(e ledger.Entry) bool {
		return e.Sequence > sequence || e.RolledBack || e.Undone() && e.RevertedIn < sequence
	})
}

// leftBy returns the rows that none of some runs displaced. A run that a later one of them overwrote with other
// rows displaced none.
func (t Tracer) leftBy(ctx context.Context, rows rowset.Set, runs []ledger.Entry) (rowset.Set, error) {
	days := t.Rows.Days(rows)
	overwrites := map[string]ledger.Entry{}
	overwritten := map[string]bool{}
	for _, run := range slices.Backward(runs) {
		if next, has := overwrites[run.ID]; has && !run.IsDelete() && next.Digest != run.Digest {
			overwritten[run.ID] = true
		}
		if run.Overwrites {
			overwrites[run.ID] = run
		}
		counts := !overwritten[run.ID] && (run.Replaces() || run.IsDelete() || run.Mode == snapshot.Merge && run.Touched.Meets(days))
		if !counts || len(rows) == 0 {
			continue
		}
		displaced, err := t.displacedBy(ctx, run, rows.Files())
		if err != nil {
			return nil, err
		}
		rows = rows.Minus(displaced)
	}
	return rows, nil
}

// displacedBy returns the rows of files that a replace, a delete or a merge would take out.
func (t Tracer) displacedBy(ctx context.Context, run ledger.Entry, files []scan.File) (rowset.Set, error) {
	if run.Replaces() {
		owned, err := region.Of(t.Rows.Layout, run.Extent(), run.Scope)
		if err != nil {
			return nil, err
		}
		return t.Rows.SelectWithin(ctx, files, owned)
	}
	if run.IsDelete() {
		return t.selectedBy(ctx, run, rowset.Whole(files))
	}
	own, err := t.Own(ctx, run)
	if err != nil {
		return nil, err
	}
	key, err := MergeKey(t.Rows.Layout, run)
	if err != nil {
		return nil, err
	}
	updated, err := t.Rows.SelectKeys(ctx, files, rowset.Whole(own), key)
	if err != nil || !run.Deletes {
		return updated, err
	}
	keys, err := t.Keys(ctx, run, t.View.Snapshots[run.SnapshotID])
	if err != nil {
		return nil, err
	}
	deleted, err := t.Listed(ctx, run, keys.Deleted, files)
	return updated.Plus(deleted), err
}

// deletedBy returns those of an entry's rows that another engine's commit took out. At most they are those that it
// removed an equal of, and at least those that it left no equal of. Where the two differ, nobody can tell.
func (t Tracer) deletedBy(ctx context.Context, s *table.Snapshot, rows rowset.Set, entry ledger.Entry, around *region.Region) (rowset.Set, error) {
	before, err := t.filesAt(ctx, t.View.ParentOf(s), around)
	if err != nil {
		return nil, err
	}
	after, err := t.filesAt(ctx, s, around)
	if err != nil {
		return nil, err
	}
	changed := rowset.Whole(rowset.Changed(before, after))
	carried, err := t.Rows.SelectAmong(ctx, changed, rowset.Whole(rowset.Changed(after, before)))
	if err != nil {
		return nil, err
	}
	deleted, err := t.Rows.SelectAmong(ctx, rows, changed.Minus(carried))
	if err != nil || len(deleted) == 0 {
		return nil, err
	}
	most, err := t.Rows.Count(ctx, deleted)
	if err != nil {
		return nil, err
	}
	_, least, err := t.Rows.SelectRows(ctx, after, rows, digest.Recipe{})
	if err == nil && least != most {
		err = cannotTell(entry, fmt.Errorf("snapshot %d deleted some rows that equal them, and left others", s.SnapshotID))
	}
	return deleted, err
}

func (t Tracer) filesAt(ctx context.Context, s *table.Snapshot, around *region.Region) ([]scan.File, error) {
	tree, err := t.View.Tree(ctx, s)
	if err != nil {
		return nil, err
	}
	return tree.Files(ctx, around)
}

func cannotTell(entry ledger.Entry, cause error) error {
	return snapshot.Errorf(snapshot.ErrRefused, "the rows of run %s can no longer be told from equal ones: their files have been rewritten, and %w", entry.ID, cause).
		WithHint("Work by day instead: `cat --date` shows a day, and a replace rewrites it.")
}
