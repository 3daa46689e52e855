// Package writer puts a batch job's output into an Iceberg table exactly once, and undoes it.
//
// [Write] commits one run as one snapshot, and skips a run that is already there. [Backfill] does that for many days.
// [Delete] removes rows, and [Alter] changes columns. [Rollback] and [Revert] undo runs, and [Runs], [Read] and [Verify]
// show what a table holds.
//
// A skip is a result, not an error. Tell failures apart with [errors.Is] and the Err values of package snapshot.
// Every verb is safe to repeat, and to run from several processes at once.
package writer

import (
	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/commit"
)

// DefaultMemory is the memory budget, in bytes, of a verb that is given none.
const DefaultMemory = budget.Default

func open(table *catalog.Table, dryRun bool) *commit.Table {
	return commit.Open((*catalogs.Handle)(table), dryRun)
}
