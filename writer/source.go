package writer

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/snapshot"
)

// Source supplies a run's rows. It is opened only when they are needed, and the writer releases the reader.
//
// If the reader has a method Locate(row int64) string, messages use it to name a row, counted from 0.
// If it has a method Warnings() []snapshot.Warning, those join the result's after the last batch.
type Source interface {
	Open(context.Context, Request) (array.RecordReader, error)
}

// Request tells a Source which rows are wanted, and how they will be stored.
type Request struct {
	// Interval is the run's. It is zero if the run has none.
	Interval snapshot.Interval
	// Zone is where the table's days begin.
	Zone *time.Location
	// Schema is the table's, or nil if the table is still to be created. Rows of other types are cast to it.
	Schema *arrow.Schema
	// Types holds the types that Options.Types asks for, by column.
	Types map[string]arrow.DataType
	// Evolve says that new columns and wider types are welcome.
	Evolve bool
	// Memory is the source's share of the budget, in bytes.
	Memory int64
	// Retry says that the run ID is in the table, so that the rows will only be compared with those it has.
	Retry bool
	// Lacking is set for MissingKeep. A source in which only some rows lack a column may add a string column of this
	// name, which gives for each row the names of the columns that it lacks, in order and with a NUL between them.
	Lacking string
	// Nanoseconds says that the table is in format v3, where a new column keeps timestamps in nanoseconds as they are.
	Nanoseconds bool
}

// SourceFunc makes a function a Source.
type SourceFunc func(context.Context, Request) (array.RecordReader, error)

// Open calls f.
func (f SourceFunc) Open(ctx context.Context, request Request) (array.RecordReader, error) {
	return f(ctx, request)
}

// Batches returns a Source of batches that share one schema. They stay the caller's to release.
func Batches(batches ...arrow.RecordBatch) Source {
	schema := arrow.NewSchema(nil, nil)
	if len(batches) > 0 {
		schema = batches[0].Schema()
	}
	return SourceFunc(func(context.Context, Request) (array.RecordReader, error) {
		return ingest.ReaderOf(schema, func(yield func(arrow.RecordBatch, error) bool) {
			for _, batch := range batches {
				if !yield(batch, nil) {
					return
				}
			}
		}), nil
	})
}

func opener(source Source) ingest.Source {
	return func(ctx context.Context, request ingest.Request) (array.RecordReader, error) {
		return source.Open(ctx, Request(request))
	}
}
