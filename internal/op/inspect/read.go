// Package inspect shows what a table holds: its rows, its runs and its days. It changes nothing.
package inspect

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/take"
	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/trace"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Rows says which rows to read. writer.ReadOptions describes the fields.
type Rows struct {
	Interval   snapshot.Interval
	SnapshotID int64
	RunID      string
	Columns    []string
	Where      map[string]string
	Memory     budget.Budget
}

// Read streams rows in order of day.
func Read(ctx context.Context, current *view.View, options Rows) (array.RecordReader, error) {
	r := &reading{view: current, options: options}
	choose := r.chooseRun
	if options.RunID == "" {
		choose = r.chooseSnapshot
	}
	if err := choose(ctx); err != nil {
		return nil, err
	}
	if err := r.chooseColumns(); err != nil {
		return nil, err
	}
	return ingest.ReaderOf(r.shown, r.rows(ctx)), nil
}

type reading struct {
	view    *view.View
	options Rows

	shape  *schema.Layout
	within *region.Region // Nil for all rows.
	files  []fileToRead
	// shown is the columns that were asked for.
	shown *arrow.Schema
}

func (r *reading) chooseColumns() error {
	ids, err := r.shape.FieldIDs("--select", r.options.Columns)
	fields := r.shape.Schema.Fields()
	if len(ids) > 0 {
		fields = nil
	}
	for _, id := range ids {
		fields = append(fields, r.shape.Field(id))
	}
	r.shown = column.ArrowSchema(iceberg.NewSchema(0, fields...))
	return cmp.Or(err, schema.CheckReadable(fields))
}

// toRead returns the columns of a schema that are shown, or that say which rows are.
func (r *reading) toRead(all *iceberg.Schema) *iceberg.Schema {
	var filtering []string
	if r.within != nil {
		for _, id := range r.within.FieldIDs() {
			filtering = append(filtering, r.shape.Field(id).Name)
		}
	}
	return iceberg.NewSchema(all.ID, slices.DeleteFunc(all.Fields(), func(field iceberg.NestedField) bool {
		return !r.shown.HasField(field.Name) && !slices.Contains(filtering, field.Name)
	})...)
}

type fileToRead struct {
	scan.File
	reader *rowset.Reader
	day    snapshot.Date
}

func (r *reading) chooseSnapshot(ctx context.Context) error {
	of := r.view.Head
	schema := r.view.Layout.Schema
	if id := r.options.SnapshotID; id != 0 {
		if of = r.view.Snapshots[id]; of == nil {
			return view.NoSuchSnapshot(snapshot.ErrNotFound, id)
		}
		schema = schemaOf(r.view, of)
	}
	reader, err := r.start(ctx, of, schema)
	if err != nil {
		return err
	}
	files, err := reader.Files(ctx, r.within)
	r.add(reader, files)
	return err
}

func (r *reading) chooseRun(ctx context.Context) error {
	id := r.options.RunID
	commitID := r.options.SnapshotID
	branches := slices.DeleteFunc(r.view.BranchesOf(id), func(b view.Branch) bool { return commitID != 0 && b.Snapshot.SnapshotID != commitID })
	if len(branches) > 0 {
		return r.chooseStaged(ctx, branches)
	}
	entry, ok := r.view.Ledger.Newest(id)
	if !ok {
		return r.view.NoSuchRun(id)
	}
	if commitID != 0 {
		if entry, ok = r.view.Ledger.Find(id, commitID); !ok {
			return snapshot.Errorf(snapshot.ErrNotFound, "snapshot %d is not a commit of run %s", commitID, id).
				WithHint("`onceberg runs TABLE RUN_ID` lists a run's commits.")
		}
	}
	columns := r.view.Layout.Schema
	if _, rewritten := r.view.Ledger.RewrittenSince(entry.Sequence); rewritten {
		// The run's files have the column under its former type.
		columns = cmp.Or(r.view.Schema(entry.Recipe.SchemaID), columns)
	}
	reader, err := r.start(ctx, r.view.Head, columns)
	if err != nil {
		return err
	}
	files, err := trace.Tracer{View: r.view, Rows: reader}.Own(ctx, entry)
	r.add(reader, files)
	return err
}

// chooseStaged reads each part under its own field IDs: two parts that added one column gave it two.
func (r *reading) chooseStaged(ctx context.Context, branches []view.Branch) error {
	var all []iceberg.NestedField
	for _, branch := range branches {
		for _, field := range schemaOf(r.view, branch.Snapshot).Fields() {
			i := slices.IndexFunc(all, func(f iceberg.NestedField) bool { return f.Name == field.Name })
			if i < 0 {
				all = append(all, field)
			} else if !arrow.TypeEqual(column.ArrowType(all[i].Type), column.ArrowType(field.Type)) {
				return snapshot.Errorf(snapshot.ErrRefused, "the parts of run %s give column %q different types", branch.RunID, field.Name).
					WithHint("Read one part at a time: add --snapshot %d for that on branch %s.", branch.Snapshot.SnapshotID, branch.Name)
			}
		}
	}
	for _, branch := range branches {
		fields := slices.Clone(all)
		own := schemaOf(r.view, branch.Snapshot)
		for i := range fields {
			if field, ok := own.FindFieldByName(fields[i].Name); ok {
				fields[i] = field
			}
		}
		reader, err := r.start(ctx, branch.Snapshot, iceberg.NewSchema(own.ID, fields...))
		if err != nil {
			return err
		}
		added, _, err := reader.Tree.Changes(ctx)
		if err != nil {
			return err
		}
		files, _ := rowset.SplitOwn(added, branch.RunID)
		r.add(reader, files)
	}
	return nil
}

func schemaOf(current *view.View, s *table.Snapshot) *iceberg.Schema {
	if s.SchemaID == nil {
		return current.Layout.Schema
	}
	return cmp.Or(current.Schema(*s.SchemaID), current.Layout.Schema)
}

// start opens a snapshot, and settles the columns and the region to read.
func (r *reading) start(ctx context.Context, of *table.Snapshot, schema *iceberg.Schema) (_ *rowset.Reader, err error) {
	r.shape = r.view.Layout.WithSchema(schema)
	if r.within, err = region.Where(r.shape, r.options.Interval, r.options.Where); err != nil {
		return nil, err
	}
	return rowset.Open(ctx, r.view, of, r.shape, r.options.Memory)
}

func (r *reading) add(reader *rowset.Reader, files []scan.File) {
	for _, file := range files {
		spec := reader.Tree.Spec(file.Data)
		if r.within != nil && r.within.File(file.Data, spec) == region.None {
			continue
		}
		day, _, known := region.FileDays(reader.Layout, file.Data, spec)
		if !known {
			day = math.MaxInt32
		}
		r.files = append(r.files, fileToRead{file, reader, day})
	}
}

func (r *reading) rows(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	slices.SortStableFunc(r.files, func(a, b fileToRead) int {
		return cmp.Or(cmp.Compare(a.day, b.day), cmp.Compare(a.Sequence, b.Sequence))
	})
	return func(yield func(arrow.RecordBatch, error) bool) {
		for rest := r.files; len(rest) > 0; {
			reader := rest[0].reader
			var set rowset.Set
			for ; len(rest) > 0 && rest[0].reader == reader; rest = rest[1:] {
				set = append(set, rowset.Portion{File: rest[0].File})
			}
			for batch, err := range reader.Read(ctx, set, r.toRead(reader.Layout.Schema)) {
				if err != nil {
					yield(nil, err)
					return
				}
				if !r.yieldInside(batch, yield) {
					return
				}
			}
		}
	}
}

func (r *reading) yieldInside(batch arrow.RecordBatch, yield func(arrow.RecordBatch, error) bool) bool {
	if r.within != nil && !r.within.HoldsAll(batch) {
		batch = take.Where(batch, r.within.Rows(batch))
		defer batch.Release()
	}
	if len(r.options.Columns) > 0 {
		columns := make([]arrow.Array, r.shown.NumFields())
		for i := range columns {
			columns[i] = schema.ColumnOf(batch, r.shown.Field(i).Name)
		}
		batch = array.NewRecordBatch(r.shown, columns, batch.NumRows())
		defer batch.Release()
	}
	return batch.NumRows() == 0 || yield(batch, nil)
}
