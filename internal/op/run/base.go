package run

import (
	"context"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Base is the table that rows are prepared for, or that one try finds.
type Base struct {
	View *view.View
	// Layout is the view's, as the run's options have named its zone and date column.
	Layout *schema.Layout

	ledger       *ledger.Ledger
	lastColumnID int
}

// BaseOf returns an existing or drafted table as the base of a run.
func BaseOf(current *view.View, spec Spec) (Base, error) {
	layout, err := schema.Of(current.Metadata, spec.Table)
	if err == nil {
		err = checkSameDays(current, layout)
	}
	return Base{View: current, Layout: layout, ledger: current.Ledger, lastColumnID: current.Metadata.LastColumnID()}, err
}

// checkSameDays keeps a run from drawing days elsewhere than the earlier runs did. A table that does not record its
// zone or its date column has had them by default.
func checkSameDays(current *view.View, asked *schema.Layout) error {
	usual := current.Layout
	sameColumn := usual.DateField == 0 || usual.DateField == asked.DateField
	if sameColumn && usual.Zone.String() == asked.Zone.String() {
		return nil
	}
	entries := slices.Clone(current.Ledger.Entries())
	for _, branch := range current.Staged() {
		_, entry, _ := ledger.ReadStaged(branch.Snapshot)
		entries = append(entries, entry)
	}
	if !slices.ContainsFunc(entries, ledger.Entry.HasDays) {
		return nil
	}
	if sameColumn {
		return snapshot.Errorf(snapshot.ErrInvalid, "--timezone %s disagrees with the table: the days of its runs begin in %s", asked.Zone, usual.Zone).
			WithHint("Leave --timezone out, or write to a new table.")
	}
	return snapshot.Errorf(snapshot.ErrInvalid, "--date-column disagrees with the table: the days of its runs come from %s", cell.Name(usual.Field(usual.DateField).Name)).
		WithHint("Leave --date-column out, or write to a new table.")
}

// Draft returns a new table with the input's columns, which the first commit on it creates.
func Draft(ctx context.Context, t *commit.Table, columns *arrow.Schema, spec Spec) (Base, error) {
	if columns = spec.stored(columns); columns.NumFields() == 0 {
		return Base{}, snapshot.Errorf(snapshot.ErrRejected, "the input has no columns to create %s from", t.Name).
			WithHint("Write a run that has rows first.")
	}
	needsDays := !spec.bounds(time.UTC).IsZero() || modeOf(spec.Run.Mode).ownsDays()
	definition, err := schema.Define(columns, spec.Table, needsDays)
	if err != nil {
		return Base{}, err
	}
	draft, err := t.Draft(ctx, definition)
	if err != nil {
		return Base{}, err
	}
	return BaseOf(draft, spec)
}

// within returns the table as a try finds it, with the earlier changes of that try.
func (b Base) within(txn *commit.Txn, spec Spec) (_ Base, err error) {
	if txn.View != b.View {
		if b, err = BaseOf(txn.View, spec); err != nil {
			return b, err
		}
	}
	b.ledger = txn.Ledger
	b.lastColumnID = txn.LastColumnID()
	if txn.Schema != txn.View.Layout.Schema {
		b.Layout = b.Layout.WithSchema(txn.Schema)
	}
	return b, nil
}
