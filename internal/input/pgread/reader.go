package pgread

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/snapshot"
)

// reader hands out the batches that its goroutine decodes.
type reader struct {
	query   *statement
	batches chan arrow.RecordBatch
	stop    context.CancelFunc
	// failure is set before batches is closed, and becomes err once the batches before it have been read.
	failure, err error
	current      arrow.RecordBatch
	references   atomic.Int64
}

// Open starts the query. Its reader ends without an error only if the server has said that the result is whole.
func (s *Server) Open(ctx context.Context, sql string, request ingest.Request) (array.RecordReader, error) {
	query, err := s.prepare(ctx, sql, request)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	r := &reader{query: query, batches: make(chan arrow.RecordBatch, 1), stop: stop}
	r.Retain()
	go func() {
		defer close(r.batches)
		defer s.end(query.conn)
		rows := query.run(ctx)
		r.failure = r.decode(ctx, rows, batchSize(request.Memory))
		if r.failure != nil {
			stop() // Or Close would read the rest of the result.
		}
		if _, err := rows.Close(); err != nil && r.failure == nil {
			r.failure = s.explain(ctx, err)
		}
	}()
	return r, nil
}

// batchSize leaves room for a batch that is being decoded, one that waits, and those that the caller holds.
func batchSize(memory int64) int {
	const least, most = 64 << 10, 2 << 20
	if memory <= 0 {
		return most
	}
	return int(min(max(memory/8, least), most))
}

// decode sends the rows on in batches. An error of the server or the network only ends them, and is left for Close.
func (r *reader) decode(ctx context.Context, rows *pgconn.ResultReader, size int) error {
	for done := int64(0); rows.NextRow(); {
		count, err := r.query.fill(rows, size)
		if err != nil {
			return snapshot.Errorf(snapshot.ErrRejected, "%s: %w", locate(done+count), err)
		}
		done += count
		batch := r.query.batch(count)
		select {
		case r.batches <- batch:
		case <-ctx.Done():
			batch.Release()
			return ctx.Err()
		}
	}
	return nil
}

// fill decodes the present row, and more until the batch has the given size. It returns how many it has decoded.
func (p *plan) fill(rows *pgconn.ResultReader, size int) (count int64, err error) {
	for _, d := range p.decoders {
		d.start()
	}
	for {
		if len(rows.Values()) != len(p.decoders) {
			return count, errMalformed
		}
		held := 0
		for i, value := range rows.Values() {
			d := p.decoders[i]
			if err := d.add(value); err != nil {
				return count, fmt.Errorf("%s is %w", cell.Name(p.schema.Field(i).Name), err)
			}
			held += d.size()
		}
		count++
		if held >= size || !rows.NextRow() {
			return count, nil
		}
	}
}

func locate(row int64) string { return fmt.Sprintf("row %d of the query", row+1) }

func (p *plan) batch(rows int64) arrow.RecordBatch {
	columns := make([]arrow.Array, len(p.decoders))
	for i, d := range p.decoders {
		data := d.finish()
		columns[i] = array.MakeFromData(data)
		data.Release()
	}
	batch := array.NewRecordBatch(p.schema, columns, rows)
	for _, values := range columns {
		values.Release()
	}
	return batch
}

func (r *reader) Schema() *arrow.Schema          { return r.query.schema }
func (r *reader) RecordBatch() arrow.RecordBatch { return r.current }
func (r *reader) Record() arrow.RecordBatch      { return r.current }
func (r *reader) Err() error                     { return r.err }
func (r *reader) Retain()                        { r.references.Add(1) }
func (r *reader) Locate(row int64) string        { return locate(row) }

func (r *reader) Next() bool {
	if r.current != nil {
		r.current.Release()
	}
	r.current = <-r.batches
	if r.current == nil {
		r.err = r.failure
	}
	return r.current != nil
}

// Release cancels the query, if it is still running, and waits for its connection to be free.
func (r *reader) Release() {
	if r.references.Add(-1) > 0 {
		return
	}
	r.stop()
	for r.Next() {
	}
}

// Warnings may be called after the last batch.
func (r *reader) Warnings() (warnings []snapshot.Warning) {
	for i, d := range r.query.decoders {
		if name := r.query.schema.Field(i).Name; d.lostBounds {
			message := fmt.Sprintf("%s has an array whose first index is not 1, and a list keeps only the elements. "+
				"To accept that, select a slice of it, such as %[1]s[:].", cell.Name(name))
			warnings = append(warnings, snapshot.Warning{Code: snapshot.Dropped, Column: name, Message: message})
		}
	}
	return warnings
}
