package run

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rewrite"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/snapshot"
)

// deleteMode displaces the rows that have the run's keys, or that are before its day, and has no rows of its own.
type deleteMode struct{ mergeMode }

func (deleteMode) check(run Prepared) error {
	if run.entry.Before != nil && run.layout.DateField == 0 {
		return snapshot.Errorf(snapshot.ErrInvalid, "the table has no date column, so no row is before a day").
			WithHint("Delete by value, with --where or --keys.")
	}
	if _, err := region.During(run.layout, run.entry.Reach()); err != nil {
		return err
	}
	if len(run.base.ledger.Of(run.entry.ID)) > 0 {
		return nil // A retry may know a column by a former name.
	}
	_, err := run.layout.FieldIDs(run.spec.Checks.keyFlag(), run.spec.Checks.Key)
	return err
}

func (deleteMode) Displaced(ctx context.Context, rows *rowset.Reader, run Prepared) (rowset.Set, error) {
	if run.entry.Before == nil {
		return run.resolution.Displaced, nil
	}
	if err := checkSpelling(rows); err != nil {
		return nil, err
	}
	old, err := region.During(rows.Layout, run.entry.Reach())
	if err != nil {
		return nil, err
	}
	return rows.SelectRegion(ctx, old)
}

func (d deleteMode) remains(ctx context.Context, edit *rewrite.Edit, _ Base, run Prepared, _ ledger.Entry) (rowset.Set, bool, error) {
	found, err := d.Displaced(ctx, edit.Reader, run)
	return found, len(found) == 0, err
}

// withdraw never brings back deleted rows: that takes a revert, which says so.
func (deleteMode) withdraw(_ context.Context, _ *rewrite.Edit, base Base, run Prepared, earlier ledger.Entry) (int64, error) {
	return 0, run.otherRows(base, earlier)
}

func (deleteMode) updates() bool { return false }

func (deleteMode) days(ledger.DaySet) (ledger.DaySet, error) { return ledger.DaySet{}, nil }

func (deleteMode) conflictHint(string) string { return "Give this delete its own --run-id." }

// valuesOf returns the source of one key, which has these values by column.
func valuesOf(values map[string]string) ingest.Source {
	return func(context.Context, ingest.Request) (array.RecordReader, error) {
		names := slices.Sorted(maps.Keys(values))
		fields := make([]arrow.Field, len(names))
		for i, name := range names {
			fields[i] = arrow.Field{Name: name, Type: arrow.BinaryTypes.String}
		}
		builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
		defer builder.Release()
		for i, name := range names {
			builder.Field(i).(*array.StringBuilder).Append(values[name])
		}
		key := builder.NewRecordBatch()
		defer key.Release()
		reader, err := array.NewRecordReader(key.Schema(), []arrow.RecordBatch{key})
		return flagReader{reader}, err
	}
}

// flagReader's row comes from the command line.
type flagReader struct{ array.RecordReader }

func (flagReader) Locate(int64) string { return whereFlag }

const whereFlag = "--where"

// Delete commits a delete, unless the table has it already. keys is nil for one by age, or by the values of where.
func Delete(ctx context.Context, t *commit.Table, spec Spec, where map[string]string, keys ingest.Source) (Result, error) {
	spec.Run.Mode, spec.MustExist = snapshot.Delete, true
	switch {
	case spec.Run.Before != nil:
		spec.OnEmpty, keys = EmptyCommit, ingest.NoRows
	case keys == nil:
		spec.Checks.Key, spec.Checks.ByValue, keys = slices.Sorted(maps.Keys(where)), true, valuesOf(where)
		fallthrough
	default:
		spec.Run.SelectedBy = spec.Checks.Key
		spec.Changes.AllDeletes, spec.Checks.Dedupe = true, true
	}
	result, err := Write(ctx, t, spec, keys)
	if misfit, ok := errors.AsType[*snapshot.Error](err); ok && spec.Checks.ByValue && errors.Is(err, snapshot.ErrRejected) {
		err = snapshot.Errorf(snapshot.ErrInvalid, "%w", misfit.Err).WithHint("`onceberg info` shows the columns' types.")
	}
	return result, err
}
