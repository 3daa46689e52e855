package take_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/take"
	"github.com/onceberg/onceberg/internal/testing/testenv"
	"github.com/onceberg/onceberg/internal/testing/testrows"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func holds(t *rapid.T, batch arrow.RecordBatch, want [][]any) {
	t.Helper()
	defer batch.Release()
	if err := array.ValidateRecordFull(batch); err != nil {
		t.Fatal(err)
	}
	if got := testrows.Values(batch); !reflect.DeepEqual(want, got) {
		t.Fatal(cmp.Diff(want, got))
	}
}

func TestRowsAndWherePickRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		batch := testrows.Batch(testrows.SchemaWithUnknown().Draw(t, "schema"), 40).Draw(t, "batch")
		all := testrows.Values(batch)
		keep := rapid.SliceOfN(rapid.Bool(), len(all), len(all)).Draw(t, "keep")
		var kept, picked [][]any
		var indexes []int32
		for i, row := range all {
			if keep[i] {
				kept = append(kept, row)
			}
			index := rapid.IntRange(0, len(all)-1).Draw(t, "index")
			picked, indexes = append(picked, all[index]), append(indexes, int32(index))
		}
		holds(t, take.Where(batch, keep), kept)
		holds(t, take.Rows(batch, indexes), picked)
	})
}

// The kernels take other paths for whole words of a mask, which a few scattered rows never fill.
func TestLongRunsArePickedWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		batch := testrows.Batch(testrows.SchemaWithUnknown().Draw(t, "schema"), 400).Draw(t, "batch")
		run := rapid.IntRange(1, 200).Draw(t, "run")
		gap := rapid.SampledFrom([]int{1, 3, 130}).Draw(t, "gap")
		var keep []bool
		var indexes []int32
		var kept [][]any
		for i, row := range testrows.Values(batch) {
			keep = append(keep, i%(run+gap) < run)
			if keep[i] {
				indexes = append(indexes, int32(i))
				kept = append(kept, row)
			}
		}
		holds(t, take.Where(batch, keep), kept)
		holds(t, take.Rows(batch, indexes), kept)
	})
}

func TestAnEmptyArrayNeedsNoOffsets(t *testing.T) {
	texts := array.NewData(arrow.BinaryTypes.String, 0, make([]*memory.Buffer, 3), nil, 0, 0)
	inner := array.NewData(arrow.ListOf(texts.DataType()), 0, make([]*memory.Buffer, 2), []arrow.ArrayData{texts}, 0, 0)
	for _, elements := range []arrow.ArrayData{texts, inner} {
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes([]int32{0, 0, 0, 0}))}
		lists := array.NewListData(array.NewData(arrow.ListOf(elements.DataType()), 3, buffers, []arrow.ArrayData{elements}, 0, 0))
		batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Type: lists.DataType()}}, nil), []arrow.Array{lists}, 3)
		if got := take.Where(batch, []bool{true, false, true}).Column(0).String(); got != "[[] []]" {
			t.Errorf("got %s", got)
		}
	}
}

func TestConcatAndUnpackJoinRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema := testrows.SchemaWithUnknown().Draw(t, "schema")
		var parts []arrow.RecordBatch
		var packed []byte
		for _, batch := range rapid.SliceOfN(testrows.Batch(schema, 40), 1, 4).Draw(t, "batches") {
			end := rapid.IntRange(0, int(batch.NumRows())).Draw(t, "end")
			start := rapid.IntRange(0, end).Draw(t, "start")
			parts, packed = append(parts, take.Slice(batch, start, end)), take.Pack(packed, batch, start, end)
		}
		want := testrows.Values(parts...)
		holds(t, take.Concat(parts), want)
		holds(t, take.Unpack(parts[0].Schema(), packed, len(want)), want)
	})
}

func TestOneRunIsASliceAndCountsOnlyItsOwnBytes(t *testing.T) {
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "n", Type: iceberg.PrimitiveTypes.Int64, Required: true})
	batch := testrows.Random(schema, 100, 1)
	run := take.Rows(batch, []int32{7, 8, 9})
	if run.Column(0).Data().Buffers()[1] != batch.Column(0).Data().Buffers()[1] {
		t.Error("the rows were copied")
	}
	if size := take.Size(run); size != 24 {
		t.Errorf("three longs take %d bytes", size)
	}
}

func TestGrouperIsAStableSort(t *testing.T) {
	var grouper take.Grouper
	rapid.Check(t, func(t *rapid.T) {
		spread := rapid.SampledFrom([]int32{1, 1 << 28}).Draw(t, "spread")
		keys := rapid.SliceOf(rapid.Int32Range(-2, 6)).Draw(t, "keys")
		want := map[int32][]int32{}
		for i := range keys {
			if keys[i] *= spread; keys[i] >= 0 {
				want[keys[i]] = append(want[keys[i]], int32(i))
			}
		}
		order, groups := grouper.Group(keys)
		got := map[int32][]int32{}
		for _, group := range groups {
			got[group.Key] = order[group.Start:group.End]
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
		if !slices.IsSortedFunc(groups, func(a, b take.Group) int { return int(a.Key - b.Key) }) {
			t.Fatalf("groups are out of order: %v", groups)
		}
	})
}

func TestAnUnpackerJoinsPickedRowsAgainAndAgain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema := testrows.SchemaWithUnknown().Draw(t, "schema")
		unpacker := take.NewUnpacker(column.ArrowSchema(schema))
		for range 3 {
			var want [][]any
			for _, batch := range rapid.SliceOfN(testrows.Batch(schema, 40), 1, 3).Draw(t, "batches") {
				all := testrows.Values(batch)
				var indexes []int32
				for range rapid.IntRange(0, len(all)).Draw(t, "count") {
					index := rapid.IntRange(0, len(all)-1).Draw(t, "index")
					want, indexes = append(want, all[index]), append(indexes, int32(index))
				}
				unpacker.Add(take.PackRows(nil, batch, indexes))
			}
			holds(t, unpacker.Batch(), want)
			unpacker.Reset(rapid.SampledFrom([]int64{0, 1 << 20}).Draw(t, "kept"))
		}
	})
}
