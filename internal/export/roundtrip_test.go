package export_test

import (
	"context"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/export"
	"github.com/onceberg/onceberg/internal/input"
	"github.com/onceberg/onceberg/internal/testing/testrows"
)

func TestWhatIsPrintedReadsBackWithTheSameDigest(t *testing.T) {
	for _, format := range export.Formats {
		t.Run(format, rapid.MakeCheck(func(t *rapid.T) {
			schema := testrows.SchemaWithUnknown().Draw(t, "schema")
			batch := testrows.Random(schema, rapid.IntRange(1, 30).Draw(t, "rows"), rapid.Uint64().Draw(t, "seed"))
			text := printed(t, format, batch)
			source := input.Files([]string{"-"}, input.Options{Stdin: strings.NewReader(text)})
			defer source.Close()
			reader, err := source.Open(context.Background(), input.Request{Schema: batch.Schema(), Memory: 16 << 20})
			if err != nil {
				t.Fatalf("%v\n%.2000q", err, text)
			}
			defer reader.Release()
			hasher := digest.New(schema, digest.Recipe{})
			var sum digest.Sum
			var got []arrow.RecordBatch
			for reader.Next() {
				columns := make([]arrow.Array, batch.NumCols())
				for i, values := range reader.RecordBatch().Columns() {
					columns[i] = array.MakeFromData(withoutExtensions(t, values.Data(), batch.Column(i).DataType()))
				}
				conformed := array.NewRecordBatch(batch.Schema(), columns, reader.RecordBatch().NumRows())
				sum, got = sum.Add(hasher.Sum(conformed)), append(got, conformed)
			}
			if reader.Err() != nil || sum != hasher.Sum(batch) {
				t.Fatalf("%v\n%.2000q\n%s", reader.Err(), text, cmp.Diff(testrows.Values(batch), testrows.Values(got...)))
			}
		}))
	}
}

// withoutExtensions undoes the ways in which what comes back may differ from table form: Arrow's UUID type, and
// Parquet's text for unknown.
func withoutExtensions(t *rapid.T, data arrow.ArrayData, want arrow.DataType) arrow.ArrayData {
	if want.ID() == arrow.NULL && array.MakeFromData(data).NullN() == data.Len() {
		return array.NewNull(data.Len()).Data()
	}
	var children []arrow.ArrayData
	if nested, ok := want.(arrow.NestedType); ok {
		for i, field := range nested.Fields() {
			children = append(children, withoutExtensions(t, data.Children()[i], field.Type))
		}
	} else if data.DataType().ID() != arrow.EXTENSION && !arrow.TypeEqual(data.DataType(), want) {
		t.Fatalf("%s came back as %s", want, data.DataType())
	}
	return array.NewData(want, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
