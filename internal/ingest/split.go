package ingest

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sort"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/spill"
	"github.com/onceberg/onceberg/internal/ingest/conform"
	"github.com/onceberg/onceberg/internal/ingest/warn"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// Split is an input sorted into consecutive intervals, in memory or in a temporary file.
type Split struct {
	schema *arrow.Schema
	// given holds the places, among the table's columns, of those that the input has. The schema has only these.
	given   []int
	buckets *spill.Buckets // The schema's columns, then each row's number in the input.
	failed  map[int32]error
	locate  func(int64) string
	// general are the warnings of every interval, and warned has those of each alone.
	general []snapshot.Warning
	warned  map[int32]*warn.Set
}

// KeepGoing asks the reader to report a bad cell rather than stop at it, and to warn by row, if it can.
// Call it before anything is read.
func (in *Input) KeepGoing() {
	in.badRows = &badRows{errors: map[int64]error{}}
	if reader, ok := in.reader.(BadRowReporter); ok {
		reader.KeepGoing(in.badRows.report)
	}
	if reader, ok := in.reader.(RowWarner); ok {
		reader.WarnByRow(in.pending.report)
	}
}

// NewSplit reads all of input, on which KeepGoing was called. A bad row fails only its own interval. One that lies in
// none fails the split. The intervals must follow each other with no gap, and make up options.Interval.
func NewSplit(ctx context.Context, input *Input, options conform.Options, intervals []snapshot.Interval, budget int64, progress func(int64)) (*Split, error) {
	options.OnBadRow = input.badRows.report
	options.Warn = input.pending.report
	conformer, err := conform.New(input.Schema(), options)
	if err != nil {
		return nil, err
	}
	absent := conformer.Absent()
	var fields []arrow.Field
	var given []int
	for i, field := range column.ArrowSchema(options.Layout.Schema).Fields() {
		if !slices.Contains(absent, field.Name) {
			fields = append(fields, field)
			given = append(given, i)
		}
	}
	numbered := arrow.NewSchema(append(fields, arrow.Field{Type: arrow.PrimitiveTypes.Int64}), nil)
	s := &Split{
		schema: arrow.NewSchema(fields, nil), given: given, buckets: spill.NewBuckets(numbered, budget), locate: input.Locate,
		failed: map[int32]error{}, warned: map[int32]*warn.Set{},
	}
	err = castInOrder(ctx, input, conformer, bucketer(options.Layout, intervals), func(c chunk[[]int32]) error {
		if progress != nil {
			progress(c.read)
		}
		end := c.first + c.read
		return s.add(c, numbered, input.badRows.take(end), input.pending.take(end))
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	s.general = input.Warnings()
	return s, nil
}

// bucketer returns a function that gives the index of each row's interval, or -1.
func bucketer(shape *schema.Layout, intervals []snapshot.Interval) func(arrow.RecordBatch) []int32 {
	wholeDays := !slices.ContainsFunc(intervals, func(i snapshot.Interval) bool { return !i.WholeDays() })
	edges := make([]int64, len(intervals)+1)
	for i, interval := range intervals {
		if wholeDays {
			start, end := interval.Dates(shape.Zone)
			edges[i], edges[i+1] = int64(start), int64(end)
		} else {
			start, end := interval.Times(shape.Zone)
			edges[i], edges[i+1] = start.UnixMicro(), end.UnixMicro()
		}
	}
	return func(batch arrow.RecordBatch) []int32 {
		days := shape.Days(batch)
		var instants []int64
		if !wholeDays {
			instants = shape.Instants(batch)
		}
		buckets := make([]int32, len(days))
		at := 0
		for row, day := range days {
			when := int64(day)
			if !wholeDays {
				when = instants[row]
			}
			if day == schema.NoDay || when < edges[0] || when >= edges[len(intervals)] {
				buckets[row] = -1
				continue
			}
			if when < edges[at] || when >= edges[at+1] {
				at = sort.Search(len(intervals), func(i int) bool { return edges[i+1] > when })
			}
			buckets[row] = int32(at)
		}
		return buckets
	}
}

func (s *Split) add(c chunk[[]int32], numbered *arrow.Schema, bad map[int64]error, warnings []warn.Warning) error {
	rows := c.rows
	if rows == nil {
		rows = make([]int64, c.batch.NumRows())
		for i := range rows {
			rows[i] = c.first + int64(i)
		}
	}
	for _, row := range slices.Sorted(maps.Keys(bad)) {
		i, kept := slices.BinarySearch(rows, row)
		if !kept || c.extra[i] < 0 {
			return bad[row]
		}
		if s.failed[c.extra[i]] == nil {
			s.failed[c.extra[i]] = bad[row]
		}
	}
	for _, w := range warnings {
		s.warn(w, rows, c.extra)
	}
	numbers := array.NewInt64Data(array.NewData(arrow.PrimitiveTypes.Int64, len(rows),
		[]*memory.Buffer{nil, memory.NewBufferBytes(arrow.Int64Traits.CastToBytes(rows))}, nil, 0, 0))
	var columns []arrow.Array
	for _, i := range s.given {
		columns = append(columns, c.batch.Column(i))
	}
	batch := array.NewRecordBatch(numbered, append(columns, numbers), c.batch.NumRows())
	defer batch.Release()
	return s.buckets.Add(batch, c.extra)
}

// Open returns the rows of one interval in table form, or the error of its first bad row.
func (s *Split) Open(interval int) (array.RecordReader, error) {
	bucket := int32(interval)
	if err := s.failed[bucket]; err != nil {
		return nil, err
	}
	columns := s.schema.NumFields()
	var rows iter.Seq2[arrow.RecordBatch, error] = func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range s.buckets.Read(bucket) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(array.NewRecordBatch(s.schema, batch.Columns()[:columns], batch.NumRows()), nil) {
				return
			}
		}
	}
	return splitReader{array.ReaderFromIter(s.schema, rows), s, bucket}, nil
}

// Size returns about how many bytes the rows of one interval take.
func (s *Split) Size(interval int) int64 { return s.buckets.Size(int32(interval)) }

// Close frees the rows.
func (s *Split) Close() { s.buckets.Close() }

type splitReader struct {
	array.RecordReader
	split  *Split
	bucket int32
}

// Locate names a row of the interval by its place in the whole input.
func (r splitReader) Locate(row int64) string {
	for batch, err := range r.split.buckets.Read(r.bucket) {
		if err != nil {
			break
		}
		if row < batch.NumRows() {
			return r.split.locate(batch.Column(r.split.schema.NumFields()).(*array.Int64).Value(int(row)))
		}
		row -= batch.NumRows()
	}
	return "the input"
}

// badRows collects the first error of each bad row, from any goroutine.
type badRows struct {
	mutex  sync.Mutex
	errors map[int64]error
}

func (b *badRows) report(row int64, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.errors[row] == nil {
		b.errors[row] = err
	}
}

// take removes and returns the errors of the rows before end.
func (b *badRows) take(end int64) map[int64]error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	taken := map[int64]error{}
	for row, err := range b.errors {
		if row < end {
			taken[row] = err
			delete(b.errors, row)
		}
	}
	return taken
}
