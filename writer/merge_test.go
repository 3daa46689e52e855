package writer_test

import (
	"fmt"
	"maps"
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
	"github.com/onceberg/onceberg/internal/table/manifest"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/testing/testrows"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// keyedRows makes rows over a fixed pool of random keys, so that later batches often repeat an earlier key.
type keyedRows struct {
	keys    arrow.RecordBatch
	usable  []int32 // Rows of keys that are distinct and have no null.
	payload *iceberg.Schema
}

func drawKeyedRows(t *rapid.T) keyedRows {
	var keyFields []iceberg.NestedField
	for i := range rapid.IntRange(1, 2).Draw(t, "key columns") {
		keyFields = append(keyFields, iceberg.NestedField{ID: i + 1, Name: fmt.Sprint("key", i), Type: testrows.Primitive().Draw(t, "key type"), Required: true})
	}
	k := keyedRows{
		keys:    testrows.Random(iceberg.NewSchema(0, keyFields...), 30, rapid.Uint64().Draw(t, "key seed")),
		payload: iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "payload", Type: testrows.Primitive().Draw(t, "payload type")}),
	}
	seen := map[string]bool{}
	for row, values := range testrows.Values(k.keys) {
		if key := keyText(values); !seen[key] {
			seen[key], k.usable = true, append(k.usable, int32(row))
		}
	}
	return k
}

// keyText is equal for equal keys: -0 is the same key as 0.
func keyText(values []any) string {
	values = slices.Clone(values)
	for i, value := range values {
		if f, ok := value.(testrows.Float); ok && f.Value() == 0 {
			values[i] = testrows.Float(0)
		}
	}
	return fmt.Sprintf("%q", values)
}

func (k keyedRows) draw(t *rapid.T) arrow.RecordBatch {
	rows := rapid.SliceOfNDistinct(rapid.SampledFrom(k.usable), 1, len(k.usable), rapid.ID).Draw(t, "keys")
	keys := take.Rows(k.keys, rows)
	payload := testrows.Random(k.payload, len(rows), rapid.Uint64().Draw(t, "payload seed"))
	days := array.NewDate32Builder(memory.DefaultAllocator)
	for range rows {
		days.Append(arrow.Date32(rapid.Int32Range(-1, 2).Draw(t, "day")))
	}
	fields := append(keys.Schema().Fields(), payload.Schema().Field(0), lakeSchema.Field(0))
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), append(slices.Clone(keys.Columns()), payload.Column(0), days.NewArray()), int64(len(rows)))
}

func TestMergeAndItsRevertEqualAPlainMap(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		l, rows := newLake(t), drawKeyedRows(rt)
		keyColumns := int(rows.keys.NumCols())
		options := writer.Options{Mode: snapshot.Merge, Key: []string{"key0", "key1"}[:keyColumns], DateColumn: "date"}
		options.TableProperties = map[string]string{
			"write.metadata.metrics.default": rapid.SampledFrom([]string{"truncate(16)", "truncate(1)", "full", "none"}).Draw(rt, "metrics"),
		}
		inNanos := func(field arrow.Field) bool { return column.InNanos(field.Type) }
		if slices.ContainsFunc(append(rows.keys.Schema().Fields(), column.ArrowSchema(rows.payload).Field(0)), inNanos) {
			options.TableProperties["format-version"] = "3"
		}
		if kind := rows.keys.Column(0).DataType().ID(); kind != arrow.BOOL && !arrow.IsFloating(kind) && rapid.Bool().Draw(rt, "buckets") {
			options.PartitionBy = []string{"bucket(2,key0)"}
		}
		check := func(want map[string][]any) {
			got := l.values()
			if diff := cmp.Diff(sortedRows(slices.Collect(maps.Values(want))), sortedRows(got)); diff != "" {
				rt.Fatalf("rows (-want +got):\n%s", diff)
			}
		}
		model, before := map[string][]any{}, map[string][]any{}
		for step := range rapid.IntRange(2, 3).Draw(rt, "merges") {
			batch, updated := rows.draw(rt), 0
			before = maps.Clone(model)
			for _, row := range testrows.Values(batch) {
				key := keyText(row[:keyColumns])
				if model[key] != nil {
					updated++
				}
				model[key] = row
			}
			options.RunID = fmt.Sprint("merge", step)
			if result, err := writer.Write(t.Context(), l.table, writer.Batches(batch), options); err != nil || result.ReplacedRows != int64(updated) {
				rt.Fatalf("replaced %d rows, want %d: %v", result.ReplacedRows, updated, err)
			}
			check(model)
		}
		if _, err := writer.Revert(t.Context(), l.table, writer.RevertOptions{RunIDs: []string{options.RunID}}); err != nil {
			rt.Fatal(err)
		}
		check(before)
	})
}

// values returns the table's rows, of any types.
func (l lake) values() (rows [][]any) {
	l.Helper()
	state := l.state()
	tree, err := new(manifest.Cache).Tree(l.Context(), state, state.Metadata.CurrentSnapshot())
	if err != nil {
		l.Fatal(err)
	}
	files, err := tree.Files(l.Context(), nil)
	if err != nil {
		l.Fatal(err)
	}
	for _, file := range files {
		for batch, err := range scan.NewReader(state.Store, state.Metadata, 16<<20).Read(l.Context(), file, state.Metadata.CurrentSchema()) {
			if err != nil {
				l.Fatal(err)
			}
			rows = append(rows, testrows.Values(batch)...)
		}
	}
	return rows
}

func sortedRows(rows [][]any) []string {
	texts := make([]string, len(rows))
	for i, row := range rows {
		texts[i] = fmt.Sprintf("%#v", row)
	}
	slices.Sort(texts)
	return texts
}

func TestAMergeRewritesOnlyTheFilesThatHoldAKey(t *testing.T) {
	l := newLake(t)
	l.write(writer.Committed, writer.Options{Interval: octoberDays(1, 3)}, "1:1=a 1:9=a 2:2=b 2:8=b 3:3=c 3:7=c")
	l.write(writer.Committed, writer.Options{RunID: "m", Mode: snapshot.Merge, Key: []string{"id"}}, "2:8=new 2:5=new")
	l.expect("1:1=a 1:9=a 2:2=b 2:8=new 2:5=new 3:3=c 3:7=c")
	if removed := l.state().Metadata.CurrentSnapshot().Summary.Properties["deleted-data-files"]; removed != "1" {
		t.Errorf("the merge removed %s files", removed)
	}
}
