package spill

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/testing/testenv"
	"github.com/onceberg/onceberg/internal/testing/testrows"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var longs = iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "n", Type: iceberg.PrimitiveTypes.Int64, Required: true})

func TestBucketsGiveRowsBackInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema := testrows.SchemaWithUnknown().Draw(t, "schema")
		buckets := NewBuckets(column.ArrowSchema(schema), rapid.SampledFrom([]int64{0, 4 << 10, 1 << 20}).Draw(t, "memory"))
		defer buckets.Close()
		want := map[int32][][]any{}
		for _, batch := range rapid.SliceOfN(testrows.Batch(schema, 60), 0, 5).Draw(t, "batches") {
			rows := testrows.Values(batch)
			keys := rapid.SliceOfN(rapid.Int32Range(-1, 4), len(rows), len(rows)).Draw(t, "keys")
			if rapid.Bool().Draw(t, "no keys") {
				want[0], keys = append(want[0], rows...), nil
			}
			for i, key := range keys {
				want[key] = append(want[key], rows[i])
			}
			if err := buckets.Add(batch, keys); err != nil {
				t.Fatal(err)
			}
		}
		maps.DeleteFunc(want, func(key int32, rows [][]any) bool { return key < 0 || len(rows) == 0 })
		if diff := cmp.Diff(slices.Sorted(maps.Keys(want)), buckets.Keys()); diff != "" {
			t.Fatal(diff)
		}
		for i := range int32(12) {
			key := i / 2
			var got [][]any
			for batch, err := range buckets.Read(key) {
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, testrows.Values(batch)...)
			}
			if !reflect.DeepEqual(want[key], got) || buckets.Rows(key) != int64(len(got)) {
				t.Fatalf("bucket %d of %d rows: %s", key, buckets.Rows(key), cmp.Diff(want[key], got))
			}
		}
	})
}

func TestBucketsKeepToTheBudgetAndLeaveNoFile(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	const memory, rows, batches = 512 << 10, 10_000, 50
	batch, keys := testrows.Random(longs, rows, 1), make([]int32, rows)
	for i := range keys {
		keys[i] = int32(i % 2)
	}
	buckets := NewBuckets(batch.Schema(), memory)
	defer buckets.Close()
	for range batches {
		if err := buckets.Add(batch, keys); err != nil {
			t.Fatal(err)
		}
		held := 0
		for _, block := range slices.Concat(buckets.blocks, buckets.spare) {
			held += cap(block)
		}
		if held > memory+maxBlockSize {
			t.Fatalf("%d bytes are held", held)
		}
	}
	var total, count int64
	for batch, err := range buckets.Read(1) {
		if err != nil || batch.NumRows()*8 > memory/8 {
			t.Fatalf("a batch of %d rows: %v", batch.NumRows(), err)
		}
		total, count = total+batch.NumRows(), count+1
	}
	if total != rows*batches/2 || total/count < 2000 {
		t.Errorf("%d rows in %d batches", total, count)
	}
	if names, _ := os.ReadDir(folder); len(names) > 0 {
		t.Errorf("the temporary file has a name: %v", names)
	}
}

func TestBucketsSayWhenThereIsNowhereToSpill(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	batch := testrows.Random(longs, 100, 1)
	if err := NewBuckets(batch.Schema(), 0).Add(batch, nil); err == nil || !strings.Contains(err.Error(), "temporary file") {
		t.Errorf("got %v", err)
	}
}
