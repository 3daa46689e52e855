package run

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/rewrite"
	"github.com/onceberg/onceberg/internal/table/view"
)

// Change is a prepared run on its way through the commit loop.
type Change interface {
	commit.Change
	// Finish tidies up after the loop's outcome, and goes on to the audit or the side effects.
	Finish(ctx context.Context, current *view.View, outcome commit.Outcome) (Result, error)
}

// NewChange returns the change that lands a run, or stages it.
func NewChange(t *commit.Table, run Prepared) Change {
	if run.spec.Stage {
		return Staging{newDelivery(t, run)}
	}
	return Landing{newDelivery(t, run)}
}

// delivery is what lasts from one try of a run's commit to the next.
type delivery struct {
	table *commit.Table
	// snapshotID stays the same through every try, so that a commit whose reply was lost can be found.
	snapshotID int64
	// run is the newest preparation.
	run      Prepared
	rewriter *rewrite.Rewriter
	// written is the data files that this call wrote, and offered says that a try has named some of them.
	written []iceberg.DataFile
	offered bool
	// named holds the paths of those that a try has named.
	named     map[string]bool
	numbering numbering
	// resolution is the last that the run's changes came to.
	resolution *resolution
	// creates says that the run was prepared for a table which its commit has to create empty first.
	creates bool
	// result is what the last try came to.
	result Result
}

func newDelivery(t *commit.Table, run Prepared) *delivery {
	return &delivery{
		table: t, snapshotID: commit.NewSnapshotID(), run: run, rewriter: rewrite.New(run.spec.Memory),
		written: run.files(), named: map[string]bool{}, result: *cmp.Or(run.answer, &run.known),
		creates: run.View() != nil && run.View().IsDraft() && t.Limits().NoStagedCreation,
	}
}

// Landed reports whether the table has our snapshot. The ledger remembers it even after it has expired.
func (d *delivery) Landed(current *view.View) bool {
	_, found := current.Ledger.Find(d.run.entry.ID, d.snapshotID)
	return found || current.Snapshots[d.snapshotID] != nil
}

// catchUp starts a try. It returns the table as the try finds it, and prepares the run again if it no longer fits.
func (d *delivery) catchUp(ctx context.Context, txn *commit.Txn) (Base, error) {
	base, err := d.run.base.within(txn, d.run.spec)
	if err == nil && !d.run.Answered() && !d.run.fits(base) {
		err = d.recast(ctx, base)
	}
	if err == nil && !d.run.Answered() {
		d.run, err = d.run.hashedForLookalikes(ctx, base)
	}
	return base, err
}

func (d *delivery) recast(ctx context.Context, base Base) error {
	again, err := d.run.recast(ctx, d.table, base)
	if err != nil {
		d.written = append(d.written, again.files()...)
		return err
	}
	// No commit on a draft can land once the table exists elsewhere, and no clean-up would look in the draft's folder.
	drafted := d.run.base.View
	if !d.offered || drafted.IsDraft() && drafted.Metadata.Location() != base.View.Metadata.Location() {
		rewrite.Discard(ctx, d.run.base.View.Store, d.written)
		d.written = nil
	}
	d.written = append(d.written, again.files()...)
	d.run = again
	d.result = *cmp.Or(again.answer, &again.known)
	return nil
}

// answer ends a try that commits nothing, with what a verdict came to.
func (d *delivery) answer(result Result, err error) error {
	if err == nil {
		d.result = result
	}
	return err
}

// offer plans the run against main's head, and notes what its commit would come to. It returns nil if the table
// holds the run's rows already.
func (d *delivery) offer(ctx context.Context, txn *commit.Txn, base Base, decision ledger.Decision) (*plan, error) {
	if err := d.run.checkMinimum(base); err != nil {
		return nil, err
	}
	head, err := txn.Head(ctx)
	if err != nil {
		return nil, err
	}
	planned, err := d.plan(ctx, d.rewriter.Edit(txn.View, head, d.run.layout), base, decision)
	if err != nil {
		return nil, err
	}
	if planned.needless {
		d.result = d.run.skipped(base, decision.Entry, true)
		return nil, nil
	}
	run := planned.run
	d.result = run.known
	d.result.Warnings = withWarnings(d.result.Warnings, planned.warnings...)
	d.result.Warnings = withWarnings(d.result.Warnings, run.unsorted()...)
	creates := (txn.View.IsDraft() || d.creates) && head.Snapshot == nil
	if creates {
		d.result.Warnings = withWarnings(d.result.Warnings, run.smallFiles()...)
	}
	if err := run.checkWarnings(d.result.Warnings); err != nil {
		return nil, err
	}
	d.table.Logger.DebugContext(ctx, "planned", "run", d.run.known.ID, "snapshot", d.snapshotID, "replaced_rows", planned.replaced)
	d.offered = true
	maps.Copy(d.named, run.rows().Paths())
	d.result.SnapshotID = d.snapshotID
	d.result.CommittedAt = time.Now().UTC()
	d.result.ReplacedRows = planned.replaced
	if run.entry.IsDelete() {
		d.result.Deleted = planned.replaced
	}
	d.result.Files = len(run.files())
	d.result.Created = creates
	d.result.Columns = changedColumns(txn.Schema, d.run.layout.Schema)
	if d.result.Created {
		d.result.Columns = d.run.layout.Schema.Fields()
	}
	d.rememberLayout(txn)
	return &planned, nil
}

// rememberLayout records the zone and date column with which a run drew days on another engine's table, so that later
// verbs draw them in the same place.
func (d *delivery) rememberLayout(txn *commit.Txn) {
	if asked := d.run.spec.Table; asked.TimeZone == "" && asked.DateColumn == "" && !d.run.entry.HasDays() {
		return
	}
	for key, value := range d.run.layout.Properties() {
		if _, set := txn.View.Properties[key]; !set {
			txn.SetProperty(key, value)
		}
	}
}

const endStaged = "Publish or discard what is staged."

func (d *delivery) Finish(ctx context.Context, current *view.View, outcome commit.Outcome) (Result, error) {
	if prepared := d.run.View(); !outcome.Sent && prepared != nil {
		rewrite.Discard(ctx, prepared.Store, d.written)
		d.rewriter.Discard(ctx, prepared.Store)
	} else if prepared != nil {
		rewrite.Discard(ctx, prepared.Store, slices.DeleteFunc(d.written, func(f iceberg.DataFile) bool { return d.named[f.FilePath()] }))
	}
	status := d.result.Status
	switch {
	case outcome.Err != nil:
		return d.result.failed(), outcome.Err
	case d.table.DryRun() && outcome.Committed && status != Skipped:
		return d.result.planned(), nil
	case d.table.DryRun() || status == Empty:
		return d.result, nil
	case status != Staged:
		return runEffects(ctx, d.table, current, d.result, d.run.spec.Effects)
	case d.run.spec.Audit != nil:
		return auditAndPublish(ctx, d.table, current, d.result, d.run.spec)
	}
	d.table.WarnOfRef(ctx, endStaged)
	return d.result, nil
}
