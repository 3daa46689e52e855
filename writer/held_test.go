package writer_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	icebergtable "github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// reshape changes the table's columns, as another engine would.
func (l lake) reshape(change func(*icebergtable.UpdateSchema) *icebergtable.UpdateSchema) {
	l.Helper()
	txn := rival{l}.open().NewTransaction()
	l.must(change(txn.UpdateSchema(true, true)).Commit())
	_, err := txn.Commit(l.Context())
	l.must(err)
}

func TestAnUndoneRunIsHeldWhateverBecomesOfItsColumns(t *testing.T) {
	type update = *icebergtable.UpdateSchema
	text := arrow.Field{Name: "text", Type: arrow.BinaryTypes.String, Nullable: true}
	columns := arrow.NewSchema(append(lakeSchema.Fields(),
		arrow.Field{Name: "note", Type: arrow.StructOf(text, arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int32, Nullable: true}), Nullable: true},
		arrow.Field{Name: "rate", Type: arrow.PrimitiveTypes.Float32, Nullable: true}), nil)
	const row = `{"date": "2026-10-05", "id": 1, "note": {"text": "a", "n": 1}, "rate": 0.1}`
	for name, change := range map[string]func(update) update{
		"nothing":         nil,
		"dropped":         func(u update) update { return u.DeleteColumn([]string{"rate"}) },
		"renamed":         func(u update) update { return u.RenameColumn([]string{"rate"}, "price") },
		"a field dropped": func(u update) update { return u.DeleteColumn([]string{"note", "text"}) },
		"a field renamed": func(u update) update { return u.RenameColumn([]string{"note", "text"}, "words") },
		"widened": func(u update) update {
			return u.UpdateColumn([]string{"rate"}, icebergtable.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Val: iceberg.PrimitiveTypes.Float64, Valid: true}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			l.load(4, "4:1=a")
			write := func(evolve, dedupe bool, rows ...string) error {
				_, err := writer.Write(t.Context(), l.table, jsonSource(columns, rows...), writer.Options{Interval: october(5), Evolve: evolve, Dedupe: dedupe})
				return err
			}
			l.must(write(true, true, row, row))
			l.undo("2026-10-05")
			if change != nil {
				l.reshape(change)
			}

			for _, evolve := range []bool{true, false} {
				for _, dedupe := range []bool{true, false} {
					l.is(write(evolve, dedupe, row, row), snapshot.ErrHeld)
				}
			}
			l.expect("4:1=a")
			l.must(write(true, false, strings.Replace(row, `"id": 1`, `"id": 2, "value": "fixed"`, 1)))
			l.expect("4:1=a 5:2=fixed")
		})
	}
}

func TestDroppingTheDuplicatesOfAnUndoneRunCorrectsIt(t *testing.T) {
	l := newLake(t)
	l.load(5, "5:1=a 5:1=a")
	l.undo("2026-10-05")
	l.write(writer.Committed, writer.Options{Interval: october(5), Dedupe: true}, "5:1=a 5:1=a")
	l.expect("5:1=a")
}

func TestAnEffectDoesNotRunForARunThatIsUndoneWhileItsRetryReads(t *testing.T) {
	for _, backfill := range []bool{false, true} {
		l := newLake(t)
		calls := 0
		options := writer.Options{Interval: october(5), Effects: []writer.Effect{{Name: "mail", Do: func(context.Context, writer.Event) error {
			calls++
			return errors.New("no mail today")
		}}}}
		_, err := l.try(options, "5:1=a")
		l.is(err, snapshot.ErrEffect)
		slow := writer.SourceFunc(func(ctx context.Context, request writer.Request) (array.RecordReader, error) {
			l.undo("2026-10-05")
			return lakeRows("5:1=a").Open(ctx, request)
		})

		if backfill {
			_, err = writer.Backfill(t.Context(), l.table, slow, writer.BackfillOptions{Options: options})
		} else {
			_, err = writer.Write(t.Context(), l.table, slow, options)
		}

		l.must(err)
		l.same("calls", 1, calls)
	}
}

func TestAnAppendThatAnotherEngineDeletedIsNotFoundInAnEqualRow(t *testing.T) {
	for _, compacts := range []bool{false, true} {
		l := newLake(t)
		l.add("first", "5:1=a 5:2=b")
		rival{l}.erase(1)
		rival{l}.insert("5:1=a")
		if compacts {
			l.compact()
		}
		_, err := writer.Revert(t.Context(), l.table, writer.RevertOptions{RunIDs: []string{"first"}})
		l.is(err, snapshot.ErrRefused)
		l.write(writer.Committed, writer.Options{Mode: snapshot.Append, RunID: "first", Reapply: true}, "5:1=a 5:2=b")
		l.expect("5:1=a 5:1=a 5:2=b")
	}
}

func TestAnUndoneCorrectionIsHeldThoughTheFirstRunHadAnotherColumnOfThatName(t *testing.T) {
	columns := arrow.NewSchema(append(lakeSchema.Fields(), arrow.Field{Name: "rate", Type: arrow.PrimitiveTypes.Int32, Nullable: true}), nil)
	const first, corrected = `{"date": "2026-10-05", "id": 1, "value": "a", "rate": 1}`, `{"date": "2026-10-05", "id": 1, "value": "b", "rate": 2}`
	l := newLake(t)
	write := func(row string, onConflict writer.OnConflict) error {
		_, err := writer.Write(t.Context(), l.table, jsonSource(columns, row), writer.Options{Interval: october(5), Evolve: true, OnConflict: onConflict})
		return err
	}
	l.must(write(first, writer.ConflictFail))
	l.reshape(func(u *icebergtable.UpdateSchema) *icebergtable.UpdateSchema { return u.DeleteColumn([]string{"rate"}) })
	l.must(write(corrected, writer.ConflictReplace))
	_, err := writer.Rollback(t.Context(), l.table, writer.RollbackOptions{Last: true})
	l.must(err)

	l.is(write(corrected, writer.ConflictFail), snapshot.ErrHeld)
	l.must(write(first, writer.ConflictFail))
	l.expect("5:1=a")
}
