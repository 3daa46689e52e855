package alter

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ingest/conform"
	"github.com/onceberg/onceberg/internal/ingest/warn"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// rewrite adds a snapshot in which every file has the columns under their new fields. Iceberg lets no field take a
// type that it cannot be widened to, so the values move to another field of the same name.
func (a *altering) rewrite(ctx context.Context, txn *commit.Txn) error {
	current, layout := txn.View, a.result.Layout
	if a.result.Upgraded != 0 {
		return snapshot.Errorf(snapshot.ErrInvalid, "--rewrite cannot go with an upgrade").WithHint("Upgrade the table first, with --format-version alone.")
	}
	if _, err := schema.Of(current.Metadata, schema.Options{}); err != nil {
		return err
	}
	head, err := txn.Head(ctx)
	if err != nil {
		return err
	}
	edit := a.rewriter.Edit(a.result.appliedTo(current), head, layout)
	cast, err := newCaster(edit.Reader, a.result.Rewritten())
	if err != nil {
		return err
	}
	files, err := edit.Files(ctx, nil)
	if err != nil {
		return err
	}
	if err := edit.Convert(ctx, files, cast.read); err != nil {
		return err
	}
	net := edit.Net()
	if net.Idle, err = head.IdleDeletes(ctx, net.Remove); err != nil {
		return err
	}
	added, err := txn.Add(ctx, commit.Snapshot{ID: a.snapshotID, Action: ledger.ActionAlter, Edit: net, Schema: layout.Schema})
	if err != nil {
		return err
	}
	for _, change := range a.result.Rewritten() {
		txn.Ledger.AddRewrite(ledger.Rewrite{Sequence: added.SequenceNumber, Column: change.To.Name, From: change.From.ID, To: change.To.ID})
	}
	a.result.SnapshotID, a.result.Files = a.snapshotID, len(net.Add)
	for _, file := range net.Add {
		a.result.Rows += file.Count()
	}
	for _, entry := range current.Ledger.Entries() {
		if !entry.Undone() && current.Revertible(entry) {
			a.result.Final = append(a.result.Final, current.RunID(entry))
		}
	}
	return nil
}

// caster reads files with some columns cast to other types. It is safe for concurrent use.
type caster struct {
	rows    *rowset.Reader
	changes []schema.FieldChange
	// stored is the new schema, with the former field in the place of each that is cast.
	stored *iceberg.Schema
	// result has the columns of the new files.
	result *arrow.Schema
}

func newCaster(rows *rowset.Reader, changes []schema.FieldChange) (*caster, error) {
	fields := rows.Stored().Fields()
	c := &caster{rows: rows, changes: changes, result: column.ArrowSchema(rows.Stored())}
	for _, change := range changes {
		fields[c.place(change)] = change.From
		from := column.ArrowSchema(iceberg.NewSchema(0, change.From))
		if _, err := conform.New(from, c.options(change)); err != nil {
			return nil, snapshot.Errorf(snapshot.ErrRefused, "the values of %s cannot be cast from %s to %s",
				cell.Name(change.To.Name), cell.TypeName(change.From.Type), cell.TypeName(change.To.Type)).
				WithHint("Add a column of that type, and fill it with a merge.")
		}
	}
	c.stored = iceberg.NewSchema(0, fields...)
	return c, nil
}

func (c *caster) place(change schema.FieldChange) int {
	return slices.IndexFunc(c.rows.Layout.Schema.Fields(), func(f iceberg.NestedField) bool { return f.ID == change.To.ID })
}

func (c *caster) options(change schema.FieldChange) conform.Options {
	return conform.Options{Layout: c.rows.Layout.WithSchema(iceberg.NewSchema(0, change.To))}
}

func (c *caster) read(ctx context.Context, file scan.File) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		var first int64
		for batch, err := range c.rows.Read(ctx, rowset.Set{{File: file}}, c.stored) {
			var cast arrow.RecordBatch
			if err == nil {
				cast, err = c.cast(batch, func(row int64) string {
					return fmt.Sprintf("row %d of %s (%s)", first+row+1, file.Data.FilePath(), c.showRow(batch, int(row)))
				})
			}
			if err != nil {
				yield(nil, err)
				return
			}
			first += batch.NumRows()
			more := yield(cast, nil)
			cast.Release()
			if !more {
				return
			}
		}
	}
}

func (c *caster) cast(batch arrow.RecordBatch, locate func(int64) string) (arrow.RecordBatch, error) {
	columns := slices.Clone(batch.Columns())
	for _, change := range c.changes {
		at := c.place(change)
		values, err := c.castColumn(change, batch.Schema().Field(at), columns[at], locate)
		if err != nil {
			return nil, snapshot.Errorf(snapshot.ErrRejected, "%s", err.Error()).
				WithHint("Correct or delete that row first, or choose a type that holds its value.")
		}
		defer values.Release()
		columns[at] = values
	}
	return array.NewRecordBatch(c.result, columns, batch.NumRows()), nil
}

// castColumn also fails for what a write lets through with a warning, or cannot know to be a loss.
func (c *caster) castColumn(change schema.FieldChange, field arrow.Field, values arrow.Array, locate func(int64) string) (arrow.Array, error) {
	lost := int64(-1)
	options := c.options(change)
	options.Locate = locate
	options.Warn = func(w warn.Warning) {
		if w.Code == snapshot.TextChanged && lost < 0 {
			lost = w.First
		}
	}
	cast, err := conform.Column(field, values, options)
	if err != nil {
		return nil, err
	}
	if schema.IsWallTime(change.To.Type) {
		lost = c.firstRepeatedTime(change, field, values, cast.(*array.Timestamp))
	}
	if lost >= 0 {
		cast.Release()
		return nil, errors.New(locate(lost) + ": " + cell.Name(change.To.Name) + " is " + cell.Show(values, int(lost), change.From.Type) +
			", which would not read the same as " + cell.TypeName(change.To.Type))
	}
	return cast, nil
}

// firstRepeatedTime returns the first value whose wall time stands for an earlier instant than it did, or -1.
func (c *caster) firstRepeatedTime(change schema.FieldChange, field arrow.Field, values arrow.Array, walls *array.Timestamp) int64 {
	change.To.Type = column.Timestamp{Zoned: true, Nanos: column.InNanos(walls.DataType())}.Type()
	change.To.Required = false
	options := c.options(change)
	options.OnBadRow = func(int64, error) {} // A time that the clocks skipped is no instant, and so becomes null.
	zoned, err := conform.Column(field, values, options)
	if err != nil {
		return -1
	}
	defer zoned.Release()
	instants, clock := column.Micros(zoned.(*array.Timestamp)), schema.NewClock(c.rows.Layout.Zone)
	for i, wall := range column.Micros(walls) {
		if instant, _ := clock.Instant(int64(wall)); zoned.IsValid(i) && instant != int64(instants[i]) {
			return int64(i)
		}
	}
	return -1
}

// showRow gives a row's first few other values, by which a person can find it.
func (c *caster) showRow(batch arrow.RecordBatch, row int) string {
	const most = 3
	var shown []string
	for at, field := range c.stored.Fields()[:c.rows.Layout.Schema.NumFields()] {
		isCast := slices.ContainsFunc(c.changes, func(change schema.FieldChange) bool { return change.From.ID == field.ID })
		if len(shown) < most && !isCast && !schema.Is[iceberg.NestedType](field.Type) {
			shown = append(shown, cell.Name(field.Name)+"="+cell.Show(batch.Column(at), row, field.Type))
		}
	}
	return strings.Join(shown, ", ")
}
