package conform_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go/table"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/ingest/conform"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/testing/testenv"
	"github.com/onceberg/onceberg/internal/testing/testrows"
	"github.com/onceberg/onceberg/snapshot"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var (
	numbers = arrow.PrimitiveTypes
	times   = arrow.FixedWidthTypes
	text    = arrow.BinaryTypes.String
	naive   = &arrow.TimestampType{Unit: arrow.Second}
)

func rowsOf(t *testing.T, rows string, fields ...arrow.Field) arrow.RecordBatch {
	t.Helper()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader("["+rows+"]"))
	if err != nil {
		t.Fatal(err)
	}
	return batch
}

func field(name string, kind arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: kind, Nullable: true}
}

// tableFor returns the layout of the table that a first write of input makes, with days in New York.
func tableFor(t *testing.T, input *arrow.Schema, types map[string]string, hasInterval bool) *schema.Layout {
	t.Helper()
	definition, err := schema.Define(input, schema.Options{Types: types, TimeZone: "America/New_York"}, hasInterval)
	if err != nil {
		t.Fatal(err)
	}
	metadata, err := table.NewMetadata(definition.Schema, &definition.Spec, table.UnsortedSortOrder, "/orders", definition.Properties)
	if err != nil {
		t.Fatal(err)
	}
	shape, err := schema.Of(metadata, schema.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return shape
}

func run(batch arrow.RecordBatch, options conform.Options) (arrow.RecordBatch, []int64, error) {
	conformer, err := conform.New(batch.Schema(), options)
	if err != nil {
		return nil, nil, err
	}
	return conformer.Conform(batch, 10)
}

func TestNoCastLosesAValueInSilence(t *testing.T) {
	for _, c := range []struct {
		from            arrow.DataType
		value, to, want string // A want that starts with "!" is part of the error.
		lossy           bool
	}{
		{from: numbers.Int64, value: "-5", to: "int", want: "-5"},
		{from: numbers.Int64, value: "3000000000", to: "int", want: "!3000000000, which is out of range for int"},
		{from: numbers.Int64, value: "9007199254740993", to: "double", want: "!lose digits"},
		{from: numbers.Int64, value: "12", to: "decimal(4,2)", want: "12.00"},
		{from: numbers.Uint64, value: "18446744073709551615", to: "decimal(20,0)", want: "18446744073709551615"},
		{from: numbers.Uint64, value: "18446744073709551615", to: "long", want: "!out of range"},
		{from: numbers.Float64, value: "3.0", to: "long", want: "3"},
		{from: numbers.Float64, value: "3.5", to: "long", want: "!lose digits", lossy: true},
		{from: numbers.Float64, value: `"NaN"`, to: "long", want: "!NaN"},
		{from: numbers.Float64, value: "1.1", to: "float", want: "1.1"},
		{from: numbers.Float64, value: "1.123456789", to: "float", want: "!lose digits"},
		{from: numbers.Float64, value: "1e300", to: "float", want: "!out of range", lossy: true},
		{from: numbers.Float64, value: "19.99", to: "decimal(10,2)", want: "19.99"},
		{from: numbers.Float64, value: "19.996", to: "decimal(10,2)", want: "!lose digits"},
		{from: numbers.Float64, value: "19.996", to: "decimal(10,2)", want: "20.00", lossy: true},
		{from: &arrow.Decimal128Type{Precision: 20, Scale: 2}, value: `"123.45"`, to: "decimal(4,2)", want: "!out of range"},
		{from: &arrow.Decimal256Type{Precision: 50, Scale: 1}, value: `"-1.5"`, to: "decimal(4,2)", want: "-1.50"},
		{from: times.Timestamp_ns, value: `"1969-12-31T23:59:59.000001Z"`, to: "timestamptz", want: "1969-12-31T23:59:59.000001Z"},
		{from: times.Timestamp_ns, value: `"1969-12-31T23:59:59.0000015Z"`, to: "timestamptz", want: "!.0000015Z, which would lose digits"},
		{from: times.Timestamp_ns, value: `"1969-12-31T23:59:59.0000015Z"`, to: "timestamptz", want: "1969-12-31T23:59:59.000001Z", lossy: true},
		{from: times.Timestamp_s, value: "9000000000000000", to: "timestamptz", want: "!out of range"},
		{from: naive, value: `"2026-07-01 23:30:00"`, to: "timestamptz", want: "2026-07-02T03:30:00Z"},
		{from: naive, value: `"2026-03-08 02:30:00"`, to: "timestamptz", want: "!the clocks skipped"},
		{from: naive, value: `"2026-07-01 00:00:00"`, to: "date", want: "2026-07-01"},
		{from: naive, value: `"2026-07-01 00:00:01"`, to: "date", want: "!lose digits"},
		{from: times.Date64, value: `"1969-12-31"`, to: "date", want: "1969-12-31"},
		{from: times.Time32s, value: `"23:59:59"`, to: "time", want: "23:59:59.000000"},
		{from: times.Duration_s, value: `"90s"`, to: "long", want: "90"},
		{from: text, value: `"2026-10-05"`, to: "date", want: "2026-10-05"},
		{from: text, value: `"05/10/2026"`, to: "date", want: `!row 11: c is "05/10/2026", which is not of type date`},
		{from: arrow.BinaryTypes.Binary, value: `"/w=="`, to: "string", want: "!not valid UTF-8"},
		{from: arrow.BinaryTypes.Binary, value: `"/w=="`, to: "fixed[2]", want: "!not of type fixed"},
		{from: times.Boolean, value: "true", to: "date", want: "!column c is boolean, and the table's is date"},
		{from: arrow.ListOf(numbers.Int64), value: "[1, 3000000000]", to: "list<int>", want: "!c.element"},
	} {
		batch := rowsOf(t, `{"c": `+c.value+`}`, field("c", c.from))
		options := conform.Options{Layout: tableFor(t, batch.Schema(), map[string]string{"c": c.to}, false)}
		if c.lossy {
			options.Casts = []string{"C"}
		}
		out, _, err := run(batch, options)
		if problem, fails := strings.CutPrefix(c.want, "!"); fails {
			if !errors.Is(err, snapshot.ErrRejected) || !strings.Contains(err.Error(), problem) {
				t.Errorf("%s %s as %s: %v, want %s", c.from, c.value, c.to, err, problem)
			}
		} else if err != nil {
			t.Errorf("%s %s as %s: %v", c.from, c.value, c.to, err)
		} else if got := cell.Show(out.Column(0), 0, options.Layout.Schema.Field(0).Type); got != c.want {
			t.Errorf("%s %s as %s is %s, want %s", c.from, c.value, c.to, got, c.want)
		}
	}
}

func TestEveryArrowEncodingGivesThePlainForm(t *testing.T) {
	for values, kinds := range map[string][]arrow.DataType{
		`"skipped", "é", null, "é", "longer than twelve bytes"`: {
			text, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView,
			&arrow.DictionaryType{IndexType: numbers.Uint8, ValueType: text}, arrow.RunEndEncodedOf(numbers.Int32, text),
		},
		`9, 0, null, 127`: {numbers.Int64, numbers.Int8, numbers.Uint8, numbers.Uint16, numbers.Uint32, numbers.Uint64},
		`null, null`:      {numbers.Int64, arrow.Null},
		`[9, 9], [1, null], null, [3, 4]`: {
			arrow.ListOf(numbers.Int64), arrow.LargeListOf(numbers.Int16), arrow.FixedSizeListOf(2, numbers.Int64), arrow.ListViewOf(numbers.Int64),
		},
	} {
		var shape *schema.Layout
		var want [][]any
		for _, kind := range kinds {
			whole, _, err := array.FromJSON(memory.DefaultAllocator, kind, strings.NewReader("["+values+"]"))
			if err != nil {
				t.Fatal(err)
			}
			sliced := array.NewSlice(whole, 1, int64(whole.Len()))
			batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field("c", kind)}, nil), []arrow.Array{sliced}, -1)
			if shape == nil {
				shape, want = tableFor(t, batch.Schema(), nil, false), testrows.Values(batch)
			}
			out, _, err := run(batch, conform.Options{Layout: shape})
			if err != nil {
				t.Fatalf("%s: %v", kind, err)
			}
			if diff := cmp.Diff(want, testrows.Values(out)); diff != "" {
				t.Errorf("%s:\n%s", kind, diff)
			}
		}
	}
}

func TestTableFormPassesUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		columns := testrows.SchemaWithUnknown().Draw(t, "schema")
		batch := testrows.Batch(columns, 40).Draw(t, "batch")
		out, _, err := run(batch, conform.Options{Layout: &schema.Layout{Schema: columns, Zone: time.UTC}})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(testrows.Values(batch), testrows.Values(out)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestColumnsAreMatchedByNameAndTheDifferenceIsListed(t *testing.T) {
	point := func(names ...string) arrow.DataType {
		return arrow.StructOf(field(names[0], numbers.Int64), field(names[1], numbers.Int64))
	}
	shape := tableFor(t, arrow.NewSchema([]arrow.Field{field("order_id", numbers.Int64), field("at", point("x", "y")), field("note", text)}, nil), nil, false)
	out, _, err := run(rowsOf(t, `{"AT": {"Y": 2, "X": 1}, " Order ID": 7}`, field("AT", point("Y", "X")), field(" Order ID", numbers.Int64)), conform.Options{Layout: shape})
	if err != nil || fmt.Sprint(testrows.Values(out)) != "[[7 [1 2] <nil>]]" {
		t.Errorf("got %v, %v", out, err)
	}
	_, _, err = run(rowsOf(t, `{}`, field("notes", text), field("at", point("x", "z"))), conform.Options{Layout: shape})
	if err == nil || !strings.Contains(err.Error(), "notes is new (did you mean note?); column at.z is new") {
		t.Errorf("got %v", err)
	}
}

func TestRowsOutsideWhatTheRunOwns(t *testing.T) {
	at, shop := field("at", times.Timestamp_us), field("shop", text)
	batch := rowsOf(t, `{"at": "2026-10-06T03:30:00Z", "shop": "a"}, {"at": "2026-10-06T04:00:00Z", "shop": "a"}, {"shop": "a"}, {"at": "2026-10-05T12:00:00Z", "shop": "b"}`, at, shop)
	options := conform.Options{Layout: tableFor(t, batch.Schema(), nil, true), Interval: snapshot.Day(2026, 10, 5), Scope: map[string]string{"shop": "a"}}
	problems := []string{
		"row 12: at is 2026-10-06T04:00:00Z, which is on 2026-10-06 in America/New_York, outside 2026-10-05",
		"row 13: at is null, so the row is not in 2026-10-05",
		`row 14: shop is "b", outside the scope shop="a"`,
	}
	if _, _, err := run(batch, options); !errors.Is(err, snapshot.ErrRejected) || err.Error() != problems[0] {
		t.Errorf("got %v", err)
	}
	var reported []string
	options.OnBadRow = func(_ int64, err error) { reported = append(reported, err.Error()) }
	if out, _, err := run(batch, options); err != nil || out.NumRows() != 4 || !slices.Equal(reported, problems) {
		t.Errorf("going on: %q, %v", reported, err)
	}
	options.OnBadRow, options.DropOutside = nil, true
	if out, rows, err := run(batch, options); err != nil || !slices.Equal(rows, []int64{10}) || out.Column(2).ValueStr(0) != "2026-10-05" {
		t.Errorf("dropping: %v, %v", rows, err)
	}
	supplied := rowsOf(t, `{"at": "2026-10-06T03:30:00Z", "date": "2026-10-06"}`, at, field("date", times.Date32))
	if _, _, err := run(supplied, options); err == nil || !strings.Contains(err.Error(), "not on that day in America/New_York") {
		t.Errorf("a supplied day that disagrees: %v", err)
	}
}
