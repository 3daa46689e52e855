package digest_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"pgregory.net/rapid"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/batch/take"
	"github.com/onceberg/onceberg/internal/testing/testenv"
	"github.com/onceberg/onceberg/internal/testing/testrows"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var (
	types   = iceberg.PrimitiveTypes
	aStruct = &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 11, Name: "a", Type: types.Int64}, {ID: 12, Name: "b", Type: types.String}}}
	aList   = &iceberg.ListType{ElementID: 11, Element: types.Int64}
	aMap    = &iceberg.MapType{KeyID: 11, KeyType: types.String, ValueID: 12, ValueType: types.Int64}
)

// sumOf hashes rows, given as JSON, of columns c0, c1 and so on.
func sumOf(t *testing.T, recipe digest.Recipe, rows string, columns ...iceberg.Type) digest.Sum {
	t.Helper()
	var fields []iceberg.NestedField
	for i, kind := range columns {
		fields = append(fields, iceberg.NestedField{ID: i + 1, Name: fmt.Sprint("c", i), Type: kind})
	}
	schema := iceberg.NewSchema(0, fields...)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, column.ArrowSchema(schema), strings.NewReader("["+rows+"]"))
	if err != nil {
		t.Fatal(err)
	}
	return digest.New(schema, recipe).Sum(batch)
}

func cellSum(t *testing.T, kind iceberg.Type, value string) digest.Sum {
	t.Helper()
	return sumOf(t, digest.Recipe{}, `{"c0": `+value+`}`, kind)
}

// Tables store digests, so the file must never be regenerated.
func TestVersion1NeverChanges(t *testing.T) {
	var got strings.Builder
	for _, c := range []struct {
		kind   iceberg.Type
		values []string
	}{
		{types.Bool, []string{"null", "false", "true"}},
		{types.Int32, []string{"-2", "2147483647"}},
		{types.Int64, []string{"-5000000000"}},
		{types.Float32, []string{"1.1"}},
		{types.Float64, []string{"1.1", `"-0"`, `"NaN"`, `"+Inf"`}},
		{iceberg.DecimalTypeOf(38, 2), []string{`"-145.00"`, `"123456789012345678901234567890.12"`}},
		{types.Date, []string{`"2026-10-05"`}},
		{types.Time, []string{`"23:59:59.000001"`}},
		{types.Timestamp, []string{`"1969-12-31 23:59:00"`}},
		{types.TimestampTz, []string{`"2026-10-05T09:00:00Z"`}},
		{types.String, []string{`""`, `"東京"`, `"` + strings.Repeat("long", 80) + `"`}},
		{types.Binary, []string{`"AP8="`}},
		{iceberg.FixedTypeOf(3), []string{`"AQID"`}},
		{types.UUID, []string{`"AAECAwQFBgcICQoLDA0ODw=="`}},
		{aStruct, []string{`{}`, `{"a": 1, "b": "x"}`}},
		{aList, []string{`[]`, `[null]`, `[1, 2]`, `[2, 1]`}},
		{aMap, []string{`[{"key": "a", "value": null}]`, `[{"key": "a", "value": 1}, {"key": "b", "value": 2}]`}},
	} {
		for _, value := range c.values {
			fmt.Fprintf(&got, "%s %s %.30s\n", cellSum(t, c.kind, value), c.kind.Type(), value)
		}
	}
	fmt.Fprintln(&got, sumOf(t, digest.Recipe{}, `{"c0": 1, "c1": "a"}, {"c0": 2}, {"c0": 2}`, types.Int64, types.String), "three rows")
	want, err := os.ReadFile("testdata/v1.golden")
	if err != nil || got.String() != string(want) {
		t.Errorf("the digests are now (%v):\n%s", err, &got)
	}
}

func TestWhatLeavesTheDigestAlone(t *testing.T) {
	none := digest.Recipe{}
	for name, pair := range map[string][2]digest.Sum{
		"an integer's width": {cellSum(t, types.Int32, "-7"), cellSum(t, types.Int64, "-7")},
		"a decimal's width":  {cellSum(t, iceberg.DecimalTypeOf(5, 2), `"-1.50"`), cellSum(t, iceberg.DecimalTypeOf(38, 2), `"-1.50"`)},
		"a widened float":    {cellSum(t, types.Float32, "1.1"), sumOf(t, digest.Recipe{Float32: []int{1}}, `{"c0": 1.1}`, types.Float64)},
		"a new null column":  {cellSum(t, types.Int64, "1"), sumOf(t, none, `{"c0": 1}`, types.Int64, aList)},
		"an ignored column":  {cellSum(t, types.Int64, "1"), sumOf(t, digest.Recipe{Ignored: []int{2}}, `{"c0": 1, "c1": "x"}`, types.Int64, types.String)},
		"a new null field":   {cellSum(t, &iceberg.StructType{FieldList: aStruct.FieldList[:1]}, `{"a": 1}`), cellSum(t, aStruct, `{"a": 1}`)},
		"the order of a map": {cellSum(t, aMap, `[{"key": "a", "value": 1}, {"key": "b", "value": 2}]`), cellSum(t, aMap, `[{"key": "b", "value": 2}, {"key": "a", "value": 1}]`)},
	} {
		if pair[0] != pair[1] {
			t.Errorf("%s changes the digest", name)
		}
	}
}

func TestSwappedOrDoubledValuesChangeTheDigest(t *testing.T) {
	seen := map[digest.Sum]string{}
	for _, rows := range []string{
		``, `{}`, `{"c0": 0}`, `{"c1": 0}`, `{"c0": 1, "c1": 2}`, `{"c0": 2, "c1": 1}`, `{"c0": 1, "c1": 2}, {"c0": 1, "c1": 2}`,
		`{"c0": 1, "c1": 2}, {"c0": 3, "c1": 4}`, `{"c0": 1, "c1": 4}, {"c0": 3, "c1": 2}`,
	} {
		sum := sumOf(t, digest.Recipe{}, rows, types.Int64, types.Int64)
		if other, taken := seen[sum]; taken {
			t.Errorf("%s and %s have one digest", rows, other)
		}
		seen[sum] = rows
	}
}

func TestOrderAndBatchingDoNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema := testrows.SchemaWithUnknown().Draw(t, "schema")
		batch, hasher := testrows.Batch(schema, 700).Draw(t, "batch"), digest.New(schema, digest.Recipe{})
		order := make([]int32, batch.NumRows())
		for i := range order {
			order[i] = int32(len(order) - 1 - i)
		}
		reversed, cut := take.Rows(batch, order), rapid.IntRange(0, len(order)).Draw(t, "cut")
		var total digest.Sum
		for _, part := range []arrow.RecordBatch{take.Slice(reversed, 0, cut), take.Slice(reversed, cut, len(order))} {
			for _, row := range hasher.Rows(part, nil) {
				total = total.Add(row)
			}
		}
		if parsed, err := parse(hasher.Sum(batch).String()); err != nil || parsed != total {
			t.Fatalf("%s, want %s (%v)", parsed, total, err)
		}
	})
}

func parse(text string) (sum digest.Sum, err error) {
	_, err = fmt.Sscanf(text, "1:%16x%16x", &sum.Hi, &sum.Lo)
	return sum, err
}
