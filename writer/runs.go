package writer

import (
	"context"
	"time"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/op/inspect"
	"github.com/onceberg/onceberg/snapshot"
)

// RunsOptions narrows the history. The zero value is all of it.
type RunsOptions struct {
	// RunID keeps the commits of one run. It is snapshot.ErrNotFound if there are none.
	RunID string
	// Interval keeps what may have added or removed rows in this time.
	Interval snapshot.Interval
	// States keeps the records that are in one of these states. By default it is all of them but snapshot.Undoing.
	States []snapshot.State
	// BackfillID keeps the runs that one backfill committed.
	BackfillID string
}

// RunsResult is a table's history.
type RunsResult struct {
	// Zone is where the table's days begin.
	Zone *time.Location
	// Records come newest first.
	Records []RunRecord
}

// RunRecord is one commit of a run, a staged run, an undo, or a commit of another engine. The last two have no ID.
// Another engine's Rows and ReplacedRows are those that its summary says it added and removed.
type RunRecord struct {
	snapshot.Run
	// Expired says that the snapshot is gone, and with it whatever only the snapshot records.
	Expired bool
	// Revertible says that the run is applied, that the snapshots that [Revert] needs survive, and that no column has
	// been rewritten since. A later run that replaced or merged into some of its rows must still be reverted first.
	Revertible bool
	// Supersedes and SupersededBy name the runs whose place it has taken, and those that have taken its place.
	Supersedes, SupersededBy []string
	// EffectsDone and EffectsOwed name its side effects.
	EffectsDone, EffectsOwed []string
	// Undo is set for an undone run, and for an undo. Undid names the runs that an undo has taken out, newest first.
	Undo  *Undo
	Undid []string
	// Branches hold a staged run: one for each part that is present, of Parts.
	Branches []string
	Parts    int
	// Operation is Iceberg's word for another engine's commit, and Engine names that engine if the commit does.
	Operation, Engine string
}

// Undo says who undid a run, when and why. SnapshotID is 0 if another engine rolled the table back, and nothing more
// is known then. Verb, Actor and Reason are empty once that snapshot has expired.
type Undo struct {
	SnapshotID int64
	At         time.Time
	// Verb is "rollback" or "revert".
	Verb          string
	Actor, Reason string
}

// Runs returns a table's history. It reads no data file.
func Runs(ctx context.Context, table *catalog.Table, options RunsOptions) (RunsResult, error) {
	for _, state := range options.States {
		if err := oneOf("--state", state, snapshot.Applied, snapshot.Superseded, snapshot.Undone, snapshot.Staged, snapshot.External, snapshot.Undoing); err != nil {
			return RunsResult{}, err
		}
	}
	if err := validRange(options.Interval); err != nil {
		return RunsResult{}, err
	}
	current, err := open(table, false).Load(ctx)
	if err != nil {
		return RunsResult{}, err
	}
	records, err := inspect.Runs(ctx, current, inspect.Filter(options))
	if err != nil {
		return RunsResult{}, err
	}
	result := RunsResult{Zone: current.Layout.Zone, Records: make([]RunRecord, len(records))}
	for i, r := range records {
		result.Records[i] = RunRecord{
			Run: r.Run, Expired: r.Expired, Revertible: r.Revertible, Supersedes: r.Supersedes, SupersededBy: r.SupersededBy,
			EffectsDone: r.EffectsDone, EffectsOwed: r.EffectsOwed, Undo: (*Undo)(r.Undo), Undid: r.Undid,
			Branches: r.Branches, Parts: r.Parts, Operation: r.Operation, Engine: r.Engine,
		}
	}
	return result, nil
}
