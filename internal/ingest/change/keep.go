package change

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/take"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// lacks finds the table's fields that changes give no value for.
type lacks struct {
	layout *schema.Layout
	key    []int
	names  column.Names
}

func newLacks(job Job) lacks {
	var names []string
	for _, field := range job.Rows.Layout.Schema.Fields() {
		names = append(names, field.Name)
	}
	return lacks{job.Rows.Layout, job.Key, column.NewNames(names)}
}

// with yields the fields that go with one that is lacking. A derived day goes with its timestamp, and never alone.
func (l lacks) with(fieldID int, yield func(int) bool) bool {
	if fieldID == l.layout.DayField || slices.Contains(l.key, fieldID) {
		return true
	}
	if fieldID == l.layout.DateField && l.layout.DayField != 0 && !yield(l.layout.DayField) {
		return false
	}
	return yield(fieldID)
}

// of yields the fields that a whole input lacks.
func (l lacks) of(absent []int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, id := range absent {
			if !l.with(id, yield) {
				return
			}
		}
	}
}

// in yields the fields that one row lacks.
func (l lacks) in(lacking *array.String, row int) iter.Seq[int] {
	return func(yield func(int) bool) {
		if lacking.IsNull(row) {
			return
		}
		for name := range strings.SplitSeq(lacking.Value(row), "\x00") {
			if i, stored := l.names.Find(name); stored && !l.with(l.layout.Schema.Field(i).ID, yield) {
				return
			}
		}
	}
}

// keptFields returns those in which any change may keep a stored value.
func keptFields(ctx context.Context, job Job) ([]int, error) {
	if !job.Keeps || len(job.Matched) == 0 {
		return nil, nil
	}
	lacks := newLacks(job)
	kept := map[int]bool{}
	for id := range lacks.of(job.Absent) {
		kept[id] = true
	}
	for batch, err := range job.Rows.Read(ctx, job.Changes, scan.Project(job.Columns, []int{LackingField})) {
		if err != nil {
			return nil, err
		}
		for row := range int(batch.NumRows()) {
			for id := range lacks.in(batch.Column(0).(*array.String), row) {
				kept[id] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(kept)), nil
}

// fill returns some rows of a batch of changes in the table's columns, with the stored values that they keep.
// holders has each row's stored one, or nil.
func (r *resolver) fill(batch arrow.RecordBatch, rows []int32, holders []*holder, stored *group) (arrow.RecordBatch, error) {
	changes := take.Rows(batch, rows)
	defer changes.Release()
	table := r.Rows.Layout.Schema
	columns := slices.Clone(changes.Columns()[:table.NumFields()])
	keeping, err := r.keepingRows(changes, holders)
	if err != nil {
		return nil, err
	}
	for id, keepers := range keeping {
		at := position(table, id)
		columns[at] = withStored(columns[at], stored.rows.Column(position(stored.columns, id)), keepers, holders)
		defer columns[at].Release()
	}
	for at, field := range table.Fields() {
		for row := 0; field.Required && columns[at].NullN() > 0; row++ {
			if columns[at].IsNull(row) {
				return nil, snapshot.Errorf(snapshot.ErrRejected, "the row of %s has no %s, and the table requires a value", r.showKey(changes, row), cell.Name(field.Name)).
					WithHint("Fix the export.")
			}
		}
	}
	if r.RowIDs {
		ids, updated := stored.lineageOf(holders)
		defer ids.Release()
		defer updated.Release()
		columns = append(columns, ids, updated)
	}
	return array.NewRecordBatch(column.ArrowSchema(r.Files.Schema), columns, changes.NumRows()), nil
}

// keepingRows returns, by field, the changes that keep its stored value.
func (r *resolver) keepingRows(changes arrow.RecordBatch, holders []*holder) (map[int][]int32, error) {
	if len(r.outcome.Kept) == 0 {
		return nil, nil
	}
	lacks := newLacks(r.Job)
	lacking := changes.Column(position(r.Columns, LackingField)).(*array.String)
	absent := slices.Collect(lacks.of(r.Absent))
	keeping := map[int][]int32{}
	var fields []int
	for row, held := range holders {
		if held == nil {
			continue
		}
		fields = slices.AppendSeq(append(fields[:0], absent...), lacks.in(lacking, row))
		if len(fields) > 0 && held.differs {
			return nil, snapshot.Errorf(snapshot.ErrRejected, "the table has %d rows of %s that differ, so --missing keep cannot tell whose values to keep",
				held.count(), r.showKey(changes, row)).WithHint("Merge that key once with all its columns, or choose a --key that identifies a row.")
		}
		for _, id := range fields {
			keeping[id] = append(keeping[id], int32(row))
		}
	}
	return keeping, nil
}

// withStored returns a column of changes in which some rows have their holders' values instead.
func withStored(own, stored arrow.Array, keepers []int32, holders []*holder) arrow.Array {
	from := make([]int32, len(keepers))
	order := make([]int32, own.Len())
	for row := range order {
		order[row] = int32(row)
	}
	for i, row := range keepers {
		from[i] = holders[row].row
		order[row] = int32(own.Len() + i)
	}
	alone := arrow.NewSchema([]arrow.Field{{Type: own.DataType(), Nullable: true}}, nil)
	given := array.NewRecordBatch(alone, []arrow.Array{own}, int64(own.Len()))
	defer given.Release()
	all := array.NewRecordBatch(alone, []arrow.Array{stored}, int64(stored.Len()))
	defer all.Release()
	kept := take.Rows(all, from)
	defer kept.Release()
	both := take.Concat([]arrow.RecordBatch{given, kept})
	defer both.Release()
	chosen := take.Rows(both, order)
	defer chosen.Release()
	chosen.Column(0).Retain()
	return chosen.Column(0)
}

func (r *resolver) showKey(changes arrow.RecordBatch, row int) string {
	var parts []string
	for _, id := range r.Key {
		field := r.Rows.Layout.Field(id)
		parts = append(parts, cell.Name(field.Name)+"="+cell.Show(changes.Column(position(r.Columns, id)), row, field.Type))
	}
	return strings.Join(parts, ", ")
}
