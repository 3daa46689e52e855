package writer_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// orders stands for a batch job's output.
func orders(rows string) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "order_id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "amount", Type: arrow.PrimitiveTypes.Float64},
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	if err != nil {
		log.Fatal(err)
	}
	return batch
}

// temporaryTable stands for a table such as s3://lake/orders.
func temporaryTable(ctx context.Context) (table *catalog.Table, remove func()) {
	folder, err := os.MkdirTemp("", "orders")
	if err != nil {
		log.Fatal(err)
	}
	if table, err = catalog.Open(ctx, folder, catalog.Options{}); err != nil {
		log.Fatal(err)
	}
	return table, func() { _ = errors.Join(table.Close(), os.RemoveAll(folder)) }
}

func ExampleWrite() {
	ctx := context.Background()
	table, remove := temporaryTable(ctx)
	defer remove()

	batch := orders(`[{"order_id": 1, "amount": 50}, {"order_id": 2, "amount": 20}]`)
	for range 2 {
		result, err := writer.Write(ctx, table, writer.Batches(batch), writer.Options{Interval: snapshot.Day(2026, 10, 5)})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Status, result.ID, result.Rows)
	}
	// Output:
	// committed 2026-10-05 2
	// skipped 2026-10-05 2
}

func ExampleBackfill() {
	ctx := context.Background()
	table, remove := temporaryTable(ctx)
	defer remove()

	// The source is opened for each day that is still missing. request.Interval says which.
	source := writer.SourceFunc(func(ctx context.Context, request writer.Request) (array.RecordReader, error) {
		return writer.Batches(orders(`[{"order_id": 1, "amount": 50}]`)).Open(ctx, request)
	})
	first, _ := snapshot.ParseDate("2026-01-01")
	for _, days := range []snapshot.Date{10, 31} {
		result, err := writer.Backfill(ctx, table, source, writer.BackfillOptions{
			Options: writer.Options{Interval: snapshot.Days(first, first+days), OnConflict: writer.ConflictSkip},
		})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Committed, "committed,", result.Skipped, "skipped")
	}
	// Output:
	// 10 committed, 0 skipped
	// 21 committed, 10 skipped
}

func ExampleRollback() {
	ctx := context.Background()
	table, remove := temporaryTable(ctx)
	defer remove()

	day, bad := writer.Options{Interval: snapshot.Day(2026, 10, 5)}, writer.Batches(orders(`[{"order_id": 1, "amount": 5000}]`))
	if _, err := writer.Write(ctx, table, bad, day); err != nil {
		log.Fatal(err)
	}
	undone, err := writer.Rollback(ctx, table, writer.RollbackOptions{RunID: "2026-10-05", Reason: "amounts were in cents"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("undone:", undone.Undone[0].ID)

	_, err = writer.Write(ctx, table, bad, day)
	fmt.Println("the retry is held:", errors.Is(err, snapshot.ErrHeld))

	fix, err := writer.Write(ctx, table, writer.Batches(orders(`[{"order_id": 1, "amount": 50}]`)), day)
	fmt.Println("the fix:", fix.Status, err)
	// Output:
	// undone: 2026-10-05
	// the retry is held: true
	// the fix: committed <nil>
}
