package change

import (
	"context"
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/batch/spill"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/datafile"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
)

// Job is a run's changes, one for each key, and the table's rows that have those keys.
type Job struct {
	// Rows reads both, in the table's layout.
	Rows             *rowset.Reader
	Changes, Matched rowset.Set
	// Columns are those of the changes' Layout.
	Columns *iceberg.Schema
	Marks   Marks
	Key     []int
	// Sequence, unless it is 0, is the field in which a stored row with a greater value wins over a change.
	Sequence int
	// Keeps says that a change leaves the stored value in a column that it lacks. Absent is those that they all lack.
	Keeps  bool
	Absent []int
	// RowIDs says that a change keeps the ID of the row whose place it takes.
	RowIDs bool
	Files  datafile.Options
	// Memory is for the join, beside that of Rows and Files.
	Memory int64
	Salt   string
}

// Outcome is what changes make of a table.
type Outcome struct {
	// Files hold the Rows that take the place of those Displaced.
	Files     []iceberg.DataFile
	Rows      int64
	Displaced rowset.Set
	// Deleted counts the displaced rows whose place none takes, and Late the changes that lost to a stored row.
	Deleted, Late int64
	// Unmatched counts the keys of a delete that no row has.
	Unmatched int64
	// Kept lists the fields in which stored values may have been kept.
	Kept []int
	// Keys is nil if there are too many to keep.
	Keys *ledger.KeyList
}

// Resolve joins changes with the stored rows, and writes the rows that come of it. After an error no file is left.
func Resolve(ctx context.Context, job Job) (Outcome, error) {
	if job.RowIDs = job.RowIDs && job.Rows.HasLineage() && len(job.Matched) > 0; job.RowIDs {
		job.Files.Schema = job.Rows.Stored()
	}
	r := &resolver{Job: job, staying: roaring64.New(), keys: digest.NewKey(job.Columns, job.Key)}
	r.outcome.Keys = &ledger.KeyList{}
	if job.Marks.All {
		return r.deleteAll(ctx)
	}
	var err error
	if r.outcome.Kept, err = keptFields(ctx, job); err != nil {
		return Outcome{}, err
	}
	if r.writer, err = datafile.NewWriter(ctx, job.Files); err != nil {
		return Outcome{}, err
	}
	defer r.writer.Abort()
	if err := r.join(ctx); err != nil {
		return Outcome{}, err
	}
	r.outcome.Displaced = job.Matched
	if !r.staying.IsEmpty() {
		r.outcome.Displaced = job.Matched.Minus(job.Matched.Numbered(r.staying)).Trimmed()
	}
	r.outcome.Files, err = r.writer.Close()
	return r.outcome, err
}

type resolver struct {
	Job
	keys   *digest.Hasher
	writer *datafile.Writer
	// staying numbers the matched rows that win over their key's change.
	staying *roaring64.Bitmap
	outcome Outcome
}

// deleteAll needs no join, so a key may match any number of rows.
func (r *resolver) deleteAll(ctx context.Context) (_ Outcome, err error) {
	for batch, err := range r.Rows.Read(ctx, r.Changes, r.Columns) {
		if err != nil {
			return Outcome{}, err
		}
		for _, key := range r.keys.Rows(batch, nil) {
			r.list(key, false)
		}
	}
	r.outcome.Displaced = r.Matched
	if r.outcome.Deleted, err = r.Rows.Count(ctx, r.Matched); err != nil {
		return Outcome{}, err
	}
	r.outcome.Unmatched, err = r.countUnmatched(ctx)
	return r.outcome, err
}

func (r *resolver) countUnmatched(ctx context.Context) (int64, error) {
	keys, err := r.Rows.Count(ctx, r.Changes)
	if err != nil || r.outcome.Deleted == 0 {
		return keys, err
	}
	if keys == 1 {
		return 0, nil // This spares a second reading of its rows, which may be most of the table.
	}
	found, err := r.Rows.SelectKeys(ctx, r.Changes.Files(), r.Matched, r.Key)
	if err != nil {
		return 0, err
	}
	return r.Rows.Count(ctx, r.Changes.Minus(found))
}

// list notes a key for which no row is written.
func (r *resolver) list(key digest.Sum, late bool) {
	switch keys := r.outcome.Keys; {
	case keys == nil || keys.Len() == ledger.MostKeys:
		r.outcome.Keys = nil
	case late:
		keys.Late = append(keys.Late, ledger.Salted(r.Salt, key))
	default:
		keys.Deleted = append(keys.Deleted, ledger.Salted(r.Salt, key))
	}
}

// join takes as many keys at a time as their stored rows fit in memory. If all do, the changes keep their order.
func (r *resolver) join(ctx context.Context) error {
	columns := scan.Project(r.Files.Schema, slices.Concat(r.Key, []int{r.Sequence, iceberg.RowIDFieldID}, r.outcome.Kept))
	stored := newStoredRows(columns, r.Key, r.Memory/4)
	defer stored.close()
	if err := stored.addAll(r.Rows.Read(ctx, r.Matched, columns)); err != nil {
		return err
	}
	changes := r.Rows.Read(ctx, r.Changes, r.Columns)
	groups := stored.groups(r.Memory / 4)
	if groups == 1 {
		return r.joinGroup(ctx, stored, 0, groups, changes)
	}
	sorted := spill.NewBuckets(column.ArrowSchema(r.Columns), r.Memory/4)
	defer sorted.Close()
	for batch, err := range changes {
		if err != nil {
			return err
		}
		if err := sorted.Add(batch, bucketsOf(r.keys.Rows(batch, nil), groups)); err != nil {
			return err
		}
	}
	for group := range groups {
		if err := r.joinGroup(ctx, stored, group, groups, sorted.Read(group)); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) joinGroup(ctx context.Context, stored *storedRows, number, groups int32, changes iter.Seq2[arrow.RecordBatch, error]) error {
	g, err := stored.load(number, groups, r.Sequence)
	if err != nil {
		return err
	}
	defer g.close()
	for batch, err := range changes {
		if err == nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			return err
		}
		if err := r.apply(batch, g); err != nil {
			return err
		}
	}
	g.addWinners(r.staying)
	return nil
}

// apply decides each change of a batch, and writes those that leave a row.
func (r *resolver) apply(batch arrow.RecordBatch, stored *group) error {
	deletes := r.Marks.Deletes(batch)
	var sequence arrow.Array
	if r.Sequence != 0 {
		sequence = batch.Column(position(r.Columns, r.Sequence))
	}
	var rows []int32
	var holders []*holder
	for i, key := range r.keys.Rows(batch, nil) {
		held := stored.holders[key]
		switch {
		case held != nil && sequence != nil && column.Compare(stored.sequence, int(held.row), sequence, i) > 0:
			held.wins = true
			r.outcome.Late++
			r.list(key, true)
		case deletes[i]:
			r.outcome.Deleted += held.count()
			r.list(key, false)
		default:
			rows = append(rows, int32(i))
			holders = append(holders, held)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	written, err := r.fill(batch, rows, holders, stored)
	if err != nil {
		return err
	}
	defer written.Release()
	r.outcome.Rows += written.NumRows()
	return r.writer.Write(written)
}
