package input

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/format/arrowread"
	"github.com/onceberg/onceberg/internal/format/parquetread"
	"github.com/onceberg/onceberg/internal/format/readahead"
	"github.com/onceberg/onceberg/internal/ingest/warn"
	"github.com/onceberg/onceberg/internal/input/origin"
	"github.com/onceberg/onceberg/internal/input/record"
	"github.com/onceberg/onceberg/snapshot"
)

// columnar is an open Parquet or Arrow file.
type columnar struct {
	schema   *arrow.Schema
	batches  iter.Seq2[arrow.RecordBatch, error]
	release  func()
	warnings []warn.Warning
}

// keep leaves out every column but those at places.
func (c *columnar) keep(places []int) {
	fields := make([]arrow.Field, len(places))
	for i, place := range places {
		fields[i] = c.schema.Field(place)
	}
	c.schema = arrow.NewSchema(fields, nil)
	whole := c.batches
	c.batches = func(yield func(arrow.RecordBatch, error) bool) {
		whole(func(batch arrow.RecordBatch, err error) bool {
			if err != nil {
				return yield(nil, err)
			}
			columns := make([]arrow.Array, len(places))
			for i, place := range places {
				columns[i] = batch.Column(place)
			}
			narrow := array.NewRecordBatch(c.schema, columns, batch.NumRows())
			defer narrow.Release()
			return yield(narrow, nil)
		})
	}
}

// spellsDates reports whether --date-format applies to a column of Parquet or Arrow.
func (o *opener) spellsDates(col *inputColumn) bool {
	declared := o.declared(col.name).Type
	return o.rules.Dates != scalar.DateFormat{} && declared != nil && (declared.ID() == arrow.DATE32 || declared.ID() == arrow.TIMESTAMP)
}

func (o *opener) openParquet(ctx context.Context, content *origin.Content) (*columnar, error) {
	whole, err := content.Whole()
	if err != nil {
		return nil, err
	}
	file, err := parquetread.Open(whole, whole.Size())
	if err != nil {
		return nil, err
	}
	options := parquetread.Options{Memory: o.budget.memory * 2 / 3, CheckCalendar: true}
	for i, field := range file.Schema().Fields() {
		if o.lossy(field.Name) {
			options.Truncate = append(options.Truncate, i)
		}
		// Spark's INT96 has only microseconds, so a new column gets nanoseconds from one only if --type asks.
		if declared := o.declared(field.Name).Type; declared != nil && column.Holds(declared, column.InNanos) {
			file.KeepNanos(i)
		}
	}
	batches := func(yield func(arrow.RecordBatch, error) bool) {
		content.Expect(func() []readahead.Range { return file.Ranges(options) })
		file.Read(ctx, options)(func(batch arrow.RecordBatch, err error) bool { return yield(batch, o.withFlagHint(file, err)) })
	}
	c := &columnar{schema: file.Schema(), batches: batches, release: func() {}}
	if err := file.ArrowSchemaErr(); err != nil {
		c.warn(snapshot.Guessed, "", "the Arrow schema in its footer cannot be read, so every column is read as Parquet stores it: %v. "+
			"Cast such a column in the export.", err)
	}
	return c, checkLimits(file.Schema())
}

// withFlagHint names the flag that lets a Parquet timestamp lose its nanoseconds, or that makes room for large pages.
func (o *opener) withFlagHint(file *parquetread.File, err error) error {
	if fine, ok := errors.AsType[parquetread.PrecisionError](err); ok {
		fields, _ := file.Schema().FieldsByName(fine.Column)
		hint := "To lose those digits, add " + o.acceptFlag(fields[0]) + "."
		if o.keepsNanos(fine.Column) {
			hint += " To keep them, name timestamp_ns there."
		}
		return snapshot.Errorf(snapshot.ErrRejected, "%w", err).WithHint("%s", hint)
	}
	if large, ok := errors.AsType[parquetread.PageSizeError](err); ok {
		// Pages have two thirds of the reader's third. The cause is dropped, or the hint would name the flag twice.
		return snapshot.Errorf(snapshot.ErrRejected, "%s", err.Error()).
			WithHint("If the file is sound, write it again with smaller pages, or add --memory %dGiB.", large.Needed*9/2>>30+1)
	}
	return err
}

func (o *opener) openArrow(ctx context.Context, content *origin.Content) (*columnar, error) {
	var stream io.Reader = content
	if file := content.Local(); file != nil {
		stream = file
	}
	reader, err := arrowread.Open(ctx, stream, o.budget.memory*2/3)
	if err != nil {
		return nil, err
	}
	batches := func(yield func(arrow.RecordBatch, error) bool) {
		for reader.Next() {
			if !yield(reader.RecordBatch(), nil) {
				return
			}
		}
		err := reader.Err()
		if err == nil && content.Local() == nil {
			// A checksum, or the command's exit, comes after the last byte.
			_, err = io.Copy(io.Discard, content)
		}
		if err != nil {
			yield(nil, err)
		}
	}
	return &columnar{schema: reader.Schema(), batches: batches, release: reader.Release}, checkLimits(reader.Schema())
}

func checkLimits(schema *arrow.Schema) error {
	if schema.NumFields() > record.MaxColumns {
		return record.TooWide().WithHint("Export fewer columns.")
	}
	return nil
}
