package run

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/ingest/change"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/rewrite"
	"github.com/onceberg/onceberg/internal/table/trace"
)

// numbering is a merge's rows, written again with the IDs of those that they update.
type numbering struct {
	files []iceberg.DataFile
	// of identifies both, so that a later try which finds the same need not write again.
	of string
}

// withRowIDs returns the planned run with files in which an updated row has the ID that it had. The IDs are those
// that this try finds, so a staged run gets them only when it is published.
func (d *delivery) withRowIDs(ctx context.Context, planned plan) (Prepared, error) {
	run, rows := planned.run, planned.edit.Reader
	resolvedWithIDs := run.changes != nil
	if !rows.HasLineage() || !run.mode().updates() || run.spec.Stage || resolvedWithIDs || len(planned.displaced) == 0 {
		return run, nil
	}
	if of := rewrite.KeyOf(run.layout, slices.Concat(run.rows(), planned.displaced)); d.numbering.of != of {
		key, err := trace.MergeKey(run.layout, run.entry)
		if err != nil {
			return run, err
		}
		shares := run.spec.Memory.Resolving()
		outcome, err := change.Resolve(ctx, change.Job{
			Rows: rows, Changes: run.rows(), Matched: planned.displaced, Columns: run.layout.Schema, Key: key, RowIDs: true,
			Files: rewrite.FileOptions(run.base.View, run.layout, ledger.OwnPrefix(run.entry.ID), shares.Files), Memory: shares.Join,
		})
		if err != nil {
			return run, err
		}
		d.written = append(d.written, outcome.Files...)
		d.numbering = numbering{outcome.Files, of}
	}
	run.pieces = []piece{{schema: run.layout.Schema, files: d.numbering.files}}
	return run, nil
}
