package run

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// fits reports whether the files and digests are right for a base.
func (p Prepared) fits(base Base) bool {
	unhashed := func(e ledger.Entry) bool {
		_, ok := p.digests[e.Recipe.HashKey()]
		return !ok
	}
	otherSchema := func(piece piece) bool { return !piece.schema.Equals(p.layout.Schema) }
	moved := p.base.View.Metadata.Location() != base.View.Metadata.Location()
	resalted := p.entry.Deletes && p.base.View.Salt() != base.View.Salt()
	if moved || resalted || slices.ContainsFunc(p.pieces, otherSchema) {
		return false
	}
	uncompared := func(r reading) bool { return !slices.Contains(p.compared, r.entry.SnapshotID) }
	// Staged changes were compared when they were staged, and cannot be read again.
	if p.stagedChanges == nil && (slices.ContainsFunc(p.rivals(base), unhashed) || slices.ContainsFunc(p.otherReadings(base), uncompared)) {
		return false
	}
	if p.layout.Same(base.Layout) {
		return true
	}
	// The run evolves the table. Its new field IDs must still be free, or already be taken by this very schema.
	usable := p.base.lastColumnID == base.lastColumnID || slices.ContainsFunc(base.View.Metadata.Schemas(), p.layout.Schema.Equals)
	return usable && p.base.Layout.Same(base.Layout)
}

// recast prepares the run again for a table that another writer has created or reshaped. It reads the run's own
// files, since a pipe cannot be read twice.
func (p Prepared) recast(ctx context.Context, t *commit.Table, base Base) (Prepared, error) {
	if p.stagedChanges != nil {
		p.pieces = nil // The files are the branch's, and not this call's to discard.
		if decision := p.decide(base); !decision.Commits() {
			return p.answered(p.judge(base, decision))
		}
		return Prepared{}, p.stageAgain("the table's columns")
	}
	if p.known.Outside > 0 && p.layout.Zone.String() != base.Layout.Zone.String() {
		return Prepared{}, snapshot.Errorf(snapshot.ErrConflict, "another writer created %s meanwhile, with days in %s", t.Name, base.Layout.Zone).
			WithHint("Run the same command again.")
	}
	t.Logger.DebugContext(ctx, "the table has changed shape, so the run's files are written again", "run", p.known.ID)
	spec := p.spec
	spec.Progress = nil
	again, err := begin(base, spec)
	if err != nil || again.Answered() {
		return again, err
	}
	again.baselines = p.baselines
	again.known.Outside = p.known.Outside
	again.known.Duplicates = p.known.Duplicates
	again.known.Warnings = p.known.Warnings
	if p.changes != nil {
		return again.read(ctx, t, p.changes.reread)
	}
	return again.read(ctx, t, p.reread)
}

// reread is a source of the run's rows, from its files, with the columns that its input had.
func (p Prepared) reread(ctx context.Context, request ingest.Request) (array.RecordReader, error) {
	fields := p.givenFields()
	reader := scan.NewReader(p.base.View.Store, p.base.View.Metadata, request.Memory)
	return ingest.ReaderOf(column.ArrowSchema(iceberg.NewSchema(0, fields...)), func(yield func(arrow.RecordBatch, error) bool) {
		for _, piece := range p.pieces {
			projection := piece.project(fields)
			for _, file := range piece.files {
				for batch, err := range reader.Read(ctx, scan.File{Data: file}, projection) {
					if !yield(batch, err) || err != nil {
						return
					}
				}
			}
		}
	}), nil
}

// givenFields returns the input's columns by name, each with the widest type that a piece has for it.
func (p Prepared) givenFields() (fields []iceberg.NestedField) {
	for _, piece := range p.pieces {
		for _, field := range piece.schema.Fields() {
			if slices.Contains(piece.absent, field.Name) {
				continue
			}
			field.Required = false
			if i := slices.IndexFunc(fields, func(f iceberg.NestedField) bool { return f.Name == field.Name }); i < 0 {
				fields = append(fields, field)
			} else if schema.Promotes(fields[i].Type, field.Type) {
				fields[i].Type = field.Type
			}
		}
	}
	return fields
}

// project returns fields under the IDs that the piece's files use. One that they lack gets an unused ID, and so is null.
func (p piece) project(fields []iceberg.NestedField) *iceberg.Schema {
	const unusedIDs = 1 << 30
	fields = slices.Clone(fields)
	for i, field := range fields {
		own, ok := p.schema.FindFieldByName(field.Name)
		if !ok {
			fields[i].ID = unusedIDs + i
			continue
		}
		fields[i].ID = own.ID
		if _, isNested := own.Type.(iceberg.NestedType); isNested {
			fields[i].Type = own.Type
		}
	}
	return iceberg.NewSchema(0, fields...)
}
