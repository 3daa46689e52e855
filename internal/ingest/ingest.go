// Package ingest streams a run's rows through the cast, the checks, the digest and the file writer, on all cores.
//
// A write has these goroutines, in the order in which a row meets them:
//
//  1. The splitter, in package input, opens each file in turn and cuts its text into chunks of whole records. For
//     Parquet and Arrow it takes batches from the format's reader, which may decode on goroutines of its own.
//  2. Parsers, at most one for each core, turn each chunk into a batch. A reader that a Go program passes in takes
//     the place of both the splitter and the parsers.
//  3. The goroutine that called [Run] or [NewSplit] is the only one that calls the reader's Next. It gets the batches
//     in the input's order and cuts them into slices. The reader calls a [BadRowReporter]'s report from within Next.
//  4. Cast workers, one for each core up to eight, bring each slice to table form. They also hash it, unless a check
//     may drop rows. They call the functions of [conform.Options], at the same time and in any order.
//  5. One goroutine takes the slices back in the input's order. For each it calls [Job.Progress] and the checks, which
//     may call Locate, and gives the rows that pass to the file writer. In a split it sorts them into intervals instead.
//     Rows that a check held back are written after the input ends, by the goroutine that called Run.
//  6. The router, in package datafile, sorts one batch into partitions while the next is being checked. It shares the
//     columns out among Parquet encoders, and waits for them. In a table with a sort order it first holds each
//     partition's rows in a sorter, until the input has passed that partition or has ended. One more goroutine then
//     encodes them, a partition at a time.
//  7. Uploads store the full row groups: in order within one file, and at the same time for different files.
//
// Steps 1 to 3 and steps 3 to 5 are each an [ordered.Pipeline]. Every queue is bounded, so a slow store holds back the
// reader. The error that comes first in the input is the one returned. It cancels the reader's context, and the results
// after it are released. Steps 4 to 7 have ended when Run returns, and steps 1 and 2 when [With] does.
package ingest

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/ingest/change"
	"github.com/onceberg/onceberg/internal/ingest/check"
	"github.com/onceberg/onceberg/internal/ingest/conform"
	"github.com/onceberg/onceberg/internal/ingest/warn"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/datafile"
	"github.com/onceberg/onceberg/snapshot"
)

// Job says what to do with the rows.
type Job struct {
	Conform conform.Options
	Check   check.Options
	// Recipes are the ways to hash the rows.
	Recipes []ledger.Recipe
	// Marks says which rows are deletes. It is nil unless the rows are changes.
	Marks *change.Marks
	// Salt is for the digest of those deletes.
	Salt string
	// Files says where to write. With nil, the rows are only checked and hashed.
	Files *datafile.Options
	// FindDays asks for Result.Days.
	FindDays bool
	// Progress, if set, is told each further number of rows read.
	Progress func(rows int64)
}

// Result describes the rows that passed.
type Result struct {
	// Rows leaves out the Deletes.
	Rows, Deletes int64
	// Outside and Duplicates count the rows that were dropped.
	Outside, Duplicates int64
	Digests             ledger.Digests
	Files               []iceberg.DataFile
	Days                ledger.DaySet
	Warnings            []snapshot.Warning
}

// Run takes in all of input. After an error no file is left.
func Run(ctx context.Context, input *Input, job Job) (Result, error) {
	var warnings warn.Set
	job.Conform.Warn = warnings.Add
	conformer, err := conform.New(input.Schema(), job.Conform)
	if err != nil {
		return Result{}, err
	}
	checker, err := check.New(job.Check)
	if err != nil {
		return Result{}, err
	}
	defer checker.Close()
	out := newSink(job)
	if job.Files != nil {
		if out.writer, err = datafile.NewWriter(ctx, *job.Files); err != nil {
			return Result{}, err
		}
		defer out.writer.Abort()
	}
	// Where no check drops rows, they are hashed early, beside the cast and in parallel.
	hashEarly := !job.Check.Filters()
	emit := func(batch arrow.RecordBatch) error {
		if !hashEarly {
			out.record(out.measure(batch))
		}
		return out.write(batch)
	}
	var read, conformed int64
	err = castInOrder(ctx, input, conformer, func(batch arrow.RecordBatch) (m measure) {
		if hashEarly {
			m = out.measure(batch)
		}
		return m
	}, func(c chunk[measure]) error {
		read = read + c.read
		conformed = conformed + c.batch.NumRows()
		out.record(c.extra)
		if job.Progress != nil {
			job.Progress(c.read)
		}
		return checker.Add(ctx, c.batch, c.first, c.rows, emit)
	})
	if err == nil {
		err = checker.Finish(ctx, emit)
	}
	if err != nil {
		return Result{}, err
	}
	out.result.Outside, out.result.Duplicates = read-conformed, conformed-out.result.Rows-out.result.Deletes
	out.result.Warnings = slices.Concat(input.Warnings(), warnings.List(input.Locate))
	return out.close()
}
