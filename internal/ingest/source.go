package ingest

import (
	"context"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// Source opens a reader of the rows that are asked for.
type Source func(context.Context, Request) (array.RecordReader, error)

// Request says which rows are wanted, and how they will be stored. It is writer.Request, which describes the fields.
type Request struct {
	Interval snapshot.Interval
	Zone     *time.Location
	Schema   *arrow.Schema
	Types    map[string]arrow.DataType
	Evolve   bool
	Memory   int64
	Retry    bool
	Lacking  string

	Nanoseconds bool
}

// Read opens the source and hands it to use, as With does.
func (s Source) Read(ctx context.Context, request Request, use func(*Input) error) error {
	return With(ctx, func(ctx context.Context) (array.RecordReader, error) { return s(ctx, request) }, use)
}

// NoRows is the Source of nothing at all.
func NoRows(context.Context, Request) (array.RecordReader, error) {
	return array.NewRecordReader(arrow.NewSchema(nil, nil), nil)
}

// ReaderOf returns a reader of batches that are only lent to it.
func ReaderOf(columns *arrow.Schema, batches iter.Seq2[arrow.RecordBatch, error]) array.RecordReader {
	return array.ReaderFromIter(columns, func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range batches {
			if err != nil {
				yield(nil, err)
				return
			}
			batch.Retain()
			if !yield(batch, nil) {
				return
			}
		}
	})
}

// Absent names the columns of a layout that an input lacks.
func Absent(layout *schema.Layout, input *arrow.Schema) (absent []string) {
	names := make([]string, input.NumFields())
	for i, field := range input.Fields() {
		names[i] = field.Name
	}
	given := column.NewNames(names)
	for _, field := range layout.Schema.Fields() {
		if _, ok := given.Find(field.Name); !ok {
			absent = append(absent, field.Name)
		}
	}
	return absent
}
