// Package alter changes a table's columns, sort order, properties and format version in one commit. It is no run: a
// repeat finds nothing left to change.
package alter

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/rewrite"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
)

// Spec is an alter as it was asked for, already validated. writer.AlterOptions describes the fields.
type Spec struct {
	schema.Alteration
	Set   map[string]string
	Unset []string
	// FormatVersion is 0 to leave it as it is.
	FormatVersion int
	Memory        budget.Budget
}

// Result is what an alter changed.
type Result struct {
	schema.Altered
	Properties
	// Upgraded is the new format version, or 0.
	Upgraded int
	// SnapshotID is 0 unless values were cast. Rows and Files then count what was written again, and Final names the
	// runs that could be undone until then.
	SnapshotID int64
	Rows       int64
	Files      int
	Final      []string
}

// Changed reports whether there was anything to do.
func (r Result) Changed() bool {
	return r.ChangesColumns() || r.Reordered || len(r.Set)+len(r.Unset) > 0 || r.Upgraded != 0
}

// Run commits an alter, unless the table is already as it asks.
func Run(ctx context.Context, t *commit.Table, spec Spec) (Result, error) {
	t.Upgrades = spec.FormatVersion != 0
	current, err := t.LoadWritable(ctx)
	if err != nil {
		return Result{}, err
	}
	a := &altering{spec: spec, snapshotID: commit.NewSnapshotID(), rewriter: rewrite.New(spec.Memory)}
	current, outcome := t.Commit(ctx, current, a)
	if !outcome.Sent {
		a.rewriter.Discard(ctx, current.Store)
	}
	overtaken := a.result.SnapshotID != 0 && current.Snapshots[a.snapshotID] == nil && !t.DryRun()
	if !outcome.Committed || overtaken {
		return Result{}, outcome.Err
	}
	if t.DryRun() {
		a.result.SnapshotID = 0
	}
	return a.result, nil
}

// altering is a commit.Change.
type altering struct {
	spec       Spec
	snapshotID int64
	rewriter   *rewrite.Rewriter
	// result is what the last try came to.
	result Result
}

// plan returns what is left to change. scoped names the columns by which runs own their rows.
func (a *altering) plan(current *view.View, scoped []string) (result Result, err error) {
	if result.Upgraded, err = upgradeTo(current, a.spec.FormatVersion); err != nil {
		return result, err
	}
	layout := *current.Layout
	layout.Version = max(layout.Version, result.Upgraded)
	if result.Altered, err = layout.Alter(current.Metadata, a.spec.Alteration, scoped); err != nil {
		return result, err
	}
	result.Properties = propertiesOf(current, a.spec, result.Altered)
	return result, nil
}

func (a *altering) Apply(ctx context.Context, txn *commit.Txn) (err error) {
	current := txn.View
	if a.result, err = a.plan(current, scopedColumns(current)); err != nil || !a.result.Changed() {
		return err
	}
	if err := a.result.checkWritable(ctx, current); err != nil {
		return err
	}
	if a.result.Upgraded != 0 {
		if err := upgrade(ctx, txn, a.result.Upgraded); err != nil {
			return err
		}
	}
	// What may be changed depends on the runs and the partitions.
	txn.RequireRef(table.MainBranch)
	txn.Require(table.AssertCurrentSchemaID(current.Layout.Schema.ID), table.AssertDefaultSortOrderID(current.Layout.Order.OrderID()))
	txn.SetProperty(ledger.KeyAltered, strconv.FormatInt(current.Metadata.LastSequenceNumber(), 10))
	a.result.addTo(txn)
	if a.result.Reordered {
		setOrder(txn, a.result.Layout.Order)
	}
	if len(a.result.Rewritten()) > 0 && current.Head != nil {
		return a.rewrite(ctx, txn)
	}
	return txn.SetSchema(a.result.Layout.Schema)
}

// Landed also takes a table that another alter has made the same.
func (a *altering) Landed(current *view.View) bool {
	left, err := a.plan(current, nil)
	return current.Snapshots[a.snapshotID] != nil || err == nil && !left.Changed()
}

func setOrder(txn *commit.Txn, order table.SortOrder) {
	const lastAdded = -1
	id := order.OrderID()
	if !slices.ContainsFunc(txn.View.Metadata.SortOrders(), func(known table.SortOrder) bool { return known.OrderID() == id }) {
		txn.Update(table.NewAddSortOrderUpdate(&order))
		id = lastAdded
	}
	txn.Update(table.NewSetDefaultSortOrderUpdate(id))
}

// scopedColumns names the columns by which any run, staged ones too, owns its rows.
func scopedColumns(current *view.View) (names []string) {
	scoped := map[string]string{}
	for _, entry := range current.Ledger.Entries() {
		maps.Copy(scoped, entry.Scope)
	}
	for _, branch := range current.Staged() {
		_, entry, _ := ledger.ReadStaged(branch.Snapshot)
		maps.Copy(scoped, entry.Scope)
	}
	return slices.Collect(maps.Keys(scoped))
}
