package run

import (
	"context"
	"slices"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/damage"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rewrite"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/trace"
	"github.com/onceberg/onceberg/snapshot"
)

// Mode is how a run's rows join the table. Nothing else in this package asks which mode a run has.
type Mode interface {
	// Displaced returns the rows that give way to the run's.
	Displaced(ctx context.Context, rows *rowset.Reader, run Prepared) (rowset.Set, error)

	// withdraw takes out what an applied commit of the run's ID put in, where Displaced would not.
	// It returns how many rows that replaces.
	withdraw(ctx context.Context, edit *rewrite.Edit, base Base, run Prepared, earlier ledger.Entry) (int64, error)
	// remains returns the rows that stand where an earlier commit of these same rows put them, and whether they are
	// still just those.
	remains(ctx context.Context, edit *rewrite.Edit, base Base, run Prepared, earlier ledger.Entry) (_ rowset.Set, intact bool, _ error)

	// check refuses a run that cannot work on its table, before any input is read.
	check(run Prepared) error
	// ownsDays reports whether the table must have days, even for a run with no interval.
	ownsDays() bool
	// days returns what the ledger keeps of the days that the run has rows for.
	days(found ledger.DaySet) (ledger.DaySet, error)
	// touched returns what the ledger keeps of the days that displaced rows were on.
	touched(rows *rowset.Reader, displaced rowset.Set) ledger.DaySet
	// usesKey reports whether the key is part of what the run does, and not only a check.
	usesKey() bool
	// updates reports whether the run's rows are new values for those that they displace.
	updates() bool
	// conflictHint says what to do about other rows under an applied ID. correction is how to name a corrected run.
	conflictHint(correction string) string
}

func modeOf(name snapshot.Mode) Mode {
	switch name {
	case snapshot.Append:
		return appendMode{}
	case snapshot.Merge:
		return mergeMode{}
	case snapshot.Dynamic:
		return dynamicMode{}
	case snapshot.Overwrite:
		return overwriteMode{}
	case snapshot.Delete:
		return deleteMode{}
	}
	return replaceMode{}
}

// usualMode is what a mode does unless it says otherwise.
type usualMode struct{}

func (usualMode) check(Prepared) error { return nil }

func (usualMode) ownsDays() bool { return false }

func (usualMode) usesKey() bool { return false }

func (usualMode) updates() bool { return false }

//nolint:unparam // Mode sets the signature.
func (usualMode) days(found ledger.DaySet) (ledger.DaySet, error) { return found.Coarse(), nil }

func (usualMode) touched(*rowset.Reader, rowset.Set) ledger.DaySet { return ledger.DaySet{} }

func (usualMode) conflictHint(correction string) string {
	return "To record a correction, " + correction + ". To overwrite, add --on-conflict replace."
}

func (usualMode) remains(ctx context.Context, edit *rewrite.Edit, _ Base, run Prepared, earlier ledger.Entry) (rowset.Set, bool, error) {
	displaced, err := run.mode().Displaced(ctx, edit.Reader, run)
	if err != nil {
		return nil, false, err
	}
	sum, err := edit.Digest(ctx, displaced, earlier.Recipe.Hash)
	if damage.Is(err) {
		return displaced, false, nil
	}
	return displaced, sum == earlier.Digest, err
}

// withdraw undoes the earlier commit. That brings back any commit that it overwrote, which has to go too.
func (usualMode) withdraw(ctx context.Context, edit *rewrite.Edit, base Base, _ Prepared, earlier ledger.Entry) (int64, error) {
	sameID := func(later ledger.Entry) bool { return later.ID == earlier.ID }
	for _, entry := range slices.Backward(base.ledger.Of(earlier.ID)) {
		if entry.Undone() {
			continue
		}
		undo, err := edit.Tracer(base.ledger, sameID).PlanUndo(ctx, entry)
		if err != nil {
			return 0, err
		}
		if err := edit.Undo(ctx, undo); err != nil || !entry.Overwrites {
			return 0, err
		}
	}
	return 0, nil
}

// replaceMode displaces the rows of the run's interval and scope.
type replaceMode struct{ usualMode }

func (replaceMode) ownsDays() bool { return true }

func (replaceMode) Displaced(ctx context.Context, rows *rowset.Reader, run Prepared) (rowset.Set, error) {
	if err := checkSpelling(rows); err != nil {
		return nil, err
	}
	owned, err := region.Of(rows.Layout, run.entry.Extent(), run.entry.Scope)
	if err != nil {
		return nil, err
	}
	return rows.SelectRegion(ctx, owned)
}

func checkSpelling(rows *rowset.Reader) error {
	for _, m := range rows.Tree.Manifests {
		if err := region.CheckSpelling(rows.Layout, m, rows.Tree.SpecByID(m.PartitionSpecID())); err != nil {
			return err
		}
	}
	return nil
}

func (replaceMode) withdraw(context.Context, *rewrite.Edit, Base, Prepared, ledger.Entry) (int64, error) {
	return 0, nil
}

// overwriteMode is a replace of every row in the run's scope.
type overwriteMode struct{ replaceMode }

func (overwriteMode) ownsDays() bool { return false }

func (overwriteMode) Displaced(ctx context.Context, rows *rowset.Reader, run Prepared) (rowset.Set, error) {
	owned, err := region.Of(rows.Layout, nil, run.entry.Scope)
	if err != nil {
		return nil, err
	}
	return rows.SelectRegion(ctx, owned)
}

// dynamicMode is a replace of the days that the run has rows for.
type dynamicMode struct{ replaceMode }

func (dynamicMode) days(found ledger.DaySet) (ledger.DaySet, error) {
	if found.Anywhere {
		return found, snapshot.Errorf(snapshot.ErrRejected, "some rows have no date, so --mode dynamic cannot tell which day they replace").
			WithHint("Fix the export, or give the run an interval and --outside drop.")
	}
	return found, nil
}

func (dynamicMode) withdraw(ctx context.Context, edit *rewrite.Edit, base Base, run Prepared, earlier ledger.Entry) (int64, error) {
	if days := run.entry.Days; slices.Equal(days.Union(earlier.Days).Ranges, days.Ranges) {
		return 0, nil
	}
	return usualMode{}.withdraw(ctx, edit, base, run, earlier)
}

// appendMode displaces nothing.
type appendMode struct{ usualMode }

func (appendMode) Displaced(context.Context, *rowset.Reader, Prepared) (rowset.Set, error) {
	return nil, nil
}

func (appendMode) conflictHint(string) string {
	return "If these are further rows, give them their own --run-id. To overwrite, add --on-conflict replace."
}

func (appendMode) withdraw(ctx context.Context, edit *rewrite.Edit, base Base, _ Prepared, earlier ledger.Entry) (int64, error) {
	rows, err := edit.Tracer(base.ledger, nil).Withdraw(ctx, earlier)
	if err != nil {
		return 0, err
	}
	return remove(ctx, edit, rows)
}

func (appendMode) remains(ctx context.Context, edit *rewrite.Edit, base Base, run Prepared, earlier ledger.Entry) (rowset.Set, bool, error) {
	// All that the edit has removed so far is the earlier commit's damaged files.
	dropped := rowset.Fresh(edit.Net().Remove)
	if lost, err := edit.Count(ctx, dropped); err != nil || lost > 0 && lost == earlier.Rows {
		return nil, false, err
	}
	tracer := edit.Tracer(base.ledger, nil)
	tracer.Dropped = edit.Days(dropped)
	found, missing, err := tracer.Find(ctx, run.rows(), earlier, earlier.Recipe.Hash)
	return found, missing == 0, err
}

// mergeMode displaces the rows that have the run's keys, wherever they are.
type mergeMode struct{ usualMode }

func (mergeMode) usesKey() bool { return true }

func (mergeMode) updates() bool { return true }

func (mergeMode) Displaced(ctx context.Context, rows *rowset.Reader, run Prepared) (rowset.Set, error) {
	if run.resolution != nil {
		return run.resolution.Displaced, nil
	}
	key, err := trace.MergeKey(rows.Layout, run.entry)
	if err != nil {
		return nil, err
	}
	files, err := rows.Files(ctx, nil)
	if err != nil {
		return nil, err
	}
	return rows.Remembering(run.spec.Keys).SelectKeys(ctx, files, run.rows(), key)
}

func (mergeMode) remains(ctx context.Context, edit *rewrite.Edit, base Base, run Prepared, earlier ledger.Entry) (rowset.Set, bool, error) {
	if run.resolution != nil {
		// The earlier digest is that of the changes, so the rows that they come to now stand in for it.
		var err error
		if earlier.Digest, err = edit.Digest(ctx, run.rows(), earlier.Recipe.Hash); err != nil {
			return nil, false, err
		}
	}
	return usualMode{}.remains(ctx, edit, base, run, earlier)
}

func (mergeMode) touched(rows *rowset.Reader, displaced rowset.Set) ledger.DaySet {
	return rows.Days(displaced).Coarse()
}
