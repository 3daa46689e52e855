// Package trace follows a run's rows through the commits that have moved them since, and works out what undoing the
// run would move. It changes nothing.
package trace

import (
	"context"
	"maps"
	"slices"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Tracer finds runs' rows among a table's present ones.
type Tracer struct {
	// View has the runs' snapshots.
	View *view.View
	// Ledger is the view's, with any earlier changes of the try.
	Ledger *ledger.Ledger
	// Going says which later entries are taken out in the same commit, and already have been from Rows. It may be nil.
	Going func(ledger.Entry) bool
	// Dropped is the days of the damaged files that this try has dropped from Rows.
	Dropped ledger.DaySet
	Rows    *rowset.Reader
	// Past is what Recall found. It may be nil.
	Past *Past
}

// staying returns the runs after an entry that may bear on some rows, and are not undone and not going, oldest first.
func (t Tracer) staying(entry ledger.Entry, rows rowset.Set) (runs []ledger.Entry) {
	for _, later := range t.Ledger.Bearing(entry, t.Rows.Days(rows)) {
		if t.Going == nil || !t.Going(*later) {
			runs = append(runs, *later)
		}
	}
	return runs
}

// Own returns the files of an entry's own rows, as it wrote them. Once its snapshot has expired they are found only
// if the table still holds them all untouched, and otherwise the error matches snapshot.ErrRefused.
func (t Tracer) Own(ctx context.Context, entry ledger.Entry) ([]scan.File, error) {
	tree, _, err := t.View.Past(ctx, entry)
	if err != nil {
		return nil, err
	}
	if tree != nil {
		added, _, err := tree.Changes(ctx)
		own, _ := rowset.SplitOwn(added, entry.ID)
		return own, err
	}
	files, err := t.Rows.Files(ctx, nil)
	own, _ := rowset.SplitOwn(files, entry.ID)
	own = slices.DeleteFunc(own, func(f scan.File) bool { return f.Sequence != entry.Sequence || f.HasDeletes() })
	var rows int64
	for _, file := range own {
		rows += file.Data.Count()
	}
	if err == nil && rows != entry.Rows {
		err = snapshot.Errorf(snapshot.ErrRefused, "the rows of run %s can no longer be told apart: its snapshot has %w, and its files have changed", entry.ID, view.ErrExpired).
			WithHint("Work by day instead: `cat --date` shows a day, and a replace rewrites it.")
	}
	return own, err
}

// Withdraw finds the rows of an append where they are now. If any is gone, other than by a delete of
// ours, the error matches snapshot.ErrRefused.
func (t Tracer) Withdraw(ctx context.Context, entry ledger.Entry) (rowset.Set, error) {
	if err := t.checkNotRewritten(entry); err != nil {
		return nil, err
	}
	own, err := t.Own(ctx, entry)
	if err != nil {
		return nil, err
	}
	return t.findAll(ctx, rowset.Whole(own), entry)
}

func (t Tracer) findAll(ctx context.Context, rows rowset.Set, entry ledger.Entry) (rowset.Set, error) {
	found, missing, err := t.Find(ctx, rows, entry, digest.Recipe{})
	if err == nil && missing > 0 {
		if rows, err = t.undeleted(ctx, entry, rows); err == nil {
			found, missing, err = t.Find(ctx, rows, entry, digest.Recipe{})
		}
	}
	if err == nil && missing > 0 {
		err = snapshot.Errorf(snapshot.ErrRefused, "run %s cannot be undone exactly: a later commit changed or deleted %d of its rows", entry.ID, missing).
			WithHint("See the later commits with `onceberg runs`. Write the right rows with a new version, or roll back with --with-later.")
	}
	return found, err
}

// MergeKey returns the fields on which a merge matches rows. The scope's are among them, so that a merge leaves the
// rows of other scopes alone.
func MergeKey(layout *schema.Layout, run ledger.Entry) ([]int, error) {
	scope, err := layout.FieldIDs("--scope", slices.Collect(maps.Keys(run.Scope)))
	key := slices.Concat(run.Recipe.Key, scope)
	slices.Sort(key)
	return slices.Compact(key), err
}
