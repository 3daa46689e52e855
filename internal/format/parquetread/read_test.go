package parquetread

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go"
	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/onceberg/onceberg/internal/batch/take"
	"github.com/onceberg/onceberg/internal/table/datafile"
	"github.com/onceberg/onceberg/internal/testing/testenv"
	"github.com/onceberg/onceberg/internal/testing/testrows"
	"github.com/onceberg/onceberg/snapshot"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	goleak.VerifyTestMain(m)
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// byArrow writes a batch with Arrow's own writer.
func byArrow(t rapid.TB, batch arrow.RecordBatch, properties ...parquet.WriterProperty) []byte {
	var out bytes.Buffer
	w, err := pqarrow.NewFileWriter(batch.Schema(), &out, parquet.NewWriterProperties(properties...),
		pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	must(t, err)
	must(t, errors.Join(w.Write(batch), w.Close()))
	return out.Bytes()
}

func byUs(t rapid.TB, s *iceberg.Schema, batch arrow.RecordBatch, codec string) []byte {
	var out bytes.Buffer
	w, err := datafile.NewEncoder(&out, s, map[string]string{"write.parquet.compression-codec": codec})
	must(t, err)
	must(t, errors.Join(w.Write(batch), w.Close()))
	return out.Bytes()
}

func fromJSON(t rapid.TB, dataType arrow.DataType, values string) arrow.RecordBatch {
	column, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
	must(t, err)
	return oneColumn(column)
}

func oneColumn(values arrow.Array) arrow.RecordBatch {
	s := arrow.NewSchema([]arrow.Field{{Name: "v", Type: values.DataType(), Nullable: true}}, nil)
	return array.NewRecordBatch(s, []arrow.Array{values}, int64(values.Len()))
}

// each visits every batch, and returns the first error.
func each(ctx context.Context, encoded []byte, o Options, visit func(arrow.RecordBatch)) error {
	f, err := Open(bytes.NewReader(encoded), int64(len(encoded)))
	if err != nil {
		return err
	}
	for batch, err := range f.Read(ctx, o) {
		if err != nil {
			return err
		}
		visit(batch)
	}
	return nil
}

func readValues(t rapid.TB, encoded []byte, o Options) (rows [][]any) {
	must(t, each(context.Background(), encoded, o, func(b arrow.RecordBatch) { rows = append(rows, testrows.Values(b)...) }))
	return rows
}

func readByArrow(t rapid.TB, encoded []byte) (rows [][]any) {
	f, err := file.NewParquetReader(bytes.NewReader(encoded))
	must(t, err)
	f.MetaData().FileMetaData.KeyValueMetadata = nil // Without its own schema it gives a UUID as plain bytes.
	r, err := pqarrow.NewFileReader(f, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	must(t, err)
	batches, err := r.GetRecordReader(context.Background(), nil, nil)
	must(t, err)
	for batches.Next() {
		rows = append(rows, testrows.Values(batches.RecordBatch())...)
	}
	must(t, batches.Err())
	return rows
}

func sameRows(t rapid.TB, want, got [][]any) {
	t.Helper()
	if len(want) != len(got) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
	for i := range want {
		if !reflect.DeepEqual(want[i], got[i]) {
			t.Fatalf("row %d: %s", i, cmp.Diff(want[i], got[i]))
		}
	}
}

func TestReadsWhatArrowWrites(t *testing.T) {
	c := compress.Codecs
	rapid.Check(t, func(t *rapid.T) {
		s := testrows.Schema().Draw(t, "schema")
		batch := testrows.Batch(s, 400).Draw(t, "batch")
		want := testrows.Values(batch)
		// Arrow's writer wants nothing under a null, which a trip through our own file sees to.
		var parts []arrow.RecordBatch
		must(t, each(context.Background(), byUs(t, s, batch, "zstd"), Options{}, func(b arrow.RecordBatch) { b.Retain(); parts = append(parts, b) }))
		sameRows(t, want, testrows.Values(parts...))
		if len(parts) == 0 {
			return
		}
		codec := rapid.SampledFrom([]compress.Compression{c.Uncompressed, c.Snappy, c.Gzip, c.Brotli, c.Zstd, c.Lz4Raw}).Draw(t, "codec")
		whole, properties := take.Concat(parts), []parquet.WriterProperty{
			parquet.WithCompressionLevel(1),
			parquet.WithDataPageVersion(rapid.SampledFrom([]parquet.DataPageVersion{parquet.DataPageV1, parquet.DataPageV2}).Draw(t, "pages")),
			parquet.WithDictionaryDefault(rapid.Bool().Draw(t, "dictionary")),
			parquet.WithStoreDecimalAsInteger(rapid.Bool().Draw(t, "integer decimals")),
			parquet.WithMaxRowGroupLength(rapid.Int64Range(100, 400).Draw(t, "group")),
			parquet.WithDictionaryPageSizeLimit(300), parquet.WithDataPageSize(500), parquet.WithBatchSize(37),
		}
		// That writer can garble a required decimal in a struct, so the judge is Arrow's reader, not the batch.
		want = readByArrow(t, byArrow(t, whole, properties...))
		sameRows(t, want, readValues(t, byArrow(t, whole, append(properties, parquet.WithCompression(codec))...), Options{Memory: 1}))
	})
}

func nestedSchema() *iceberg.Schema {
	p := iceberg.PrimitiveTypes
	return iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "n", Type: p.Int64},
		iceberg.NestedField{ID: 2, Name: "s", Type: p.String},
		iceberg.NestedField{ID: 3, Name: "d", Type: iceberg.DecimalTypeOf(25, 2)},
		iceberg.NestedField{ID: 4, Name: "m", Type: &iceberg.MapType{KeyID: 5, KeyType: p.String, ValueID: 6,
			ValueType: &iceberg.ListType{ElementID: 7, Element: p.Bool}}})
}

func TestManyBatchesOfAnyColumnsKeepTheirOrder(t *testing.T) {
	for seed := range uint64(3) {
		batch := testrows.Random(nestedSchema(), 10_000, seed)
		encoded, all := byUs(t, nestedSchema(), batch, "snappy"), testrows.Values(batch)
		for _, columns := range [][]int{{3, 1, 0}, {}} {
			want := make([][]any, len(all))
			for i, row := range all {
				want[i] = []any{}
				for _, column := range columns {
					want[i] = append(want[i], row[column])
				}
			}
			sameRows(t, want, readValues(t, encoded, Options{Columns: columns, Memory: 1}))
		}
	}
}

func TestRarerEncodings(t *testing.T) {
	p, e := iceberg.PrimitiveTypes, parquet.Encodings
	for encoding, types := range map[parquet.Encoding][]iceberg.Type{
		e.RLE:                  {p.Bool},
		e.DeltaBinaryPacked:    {p.Int32, p.Int64},
		e.DeltaLengthByteArray: {p.String},
		e.DeltaByteArray:       {p.Binary},
		e.ByteStreamSplit:      {p.Float32, p.Float64, p.Int64, iceberg.FixedTypeOf(3)},
	} {
		for _, kind := range types {
			for seed := range uint64(6) {
				batch := testrows.Random(iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "v", Type: kind}), 700, seed)
				encoded := byArrow(t, batch, parquet.WithDictionaryDefault(false), parquet.WithEncoding(encoding))
				sameRows(t, testrows.Values(batch), readValues(t, encoded, Options{}))
			}
		}
	}
}

func TestTypesThatTablesLackKeepTheirMeaning(t *testing.T) {
	for dataType, values := range map[arrow.DataType]string{
		arrow.PrimitiveTypes.Int8:                      `[-128, null, 127]`,
		arrow.PrimitiveTypes.Uint16:                    `[65535, null]`,
		arrow.PrimitiveTypes.Uint64:                    `["18446744073709551615"]`,
		arrow.FixedWidthTypes.Float16:                  `[1.5, null]`,
		arrow.FixedWidthTypes.Time32ms:                 `["01:02:03.004"]`,
		arrow.Null:                                     `[null, null]`,
		&arrow.Decimal256Type{Precision: 50, Scale: 1}: `["-1234567890123456789012345678901234567890.5"]`,
		&arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "Asia/Tokyo"}: `["2026-01-01T00:00:00.000000001Z"]`,
	} {
		want, batches := fromJSON(t, dataType, values), 0
		must(t, each(t.Context(), byArrow(t, want), Options{}, func(got arrow.RecordBatch) {
			if batches++; !array.Equal(want.Column(0), got.Column(0)) {
				t.Errorf("%s: got %s %s", dataType, got.Column(0).DataType(), got.Column(0))
			}
		}))
		if batches != 1 {
			t.Errorf("%s: got %d batches", dataType, batches)
		}
	}
}

func int96File(t *testing.T, moment time.Time) []byte {
	root, err := schema.NewGroupNode("root", parquet.Repetitions.Required, schema.FieldList{schema.NewInt96Node("at", parquet.Repetitions.Required, -1)}, -1)
	must(t, err)
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, root)
	group, err := w.AppendRowGroupChecked()
	must(t, err)
	column, err := group.NextColumn()
	must(t, err)
	midnight := moment.Truncate(24 * time.Hour)
	nanos := moment.Sub(midnight).Nanoseconds()
	value := parquet.NewInt96([3]uint32{uint32(nanos), uint32(nanos >> 32), uint32(midnight.Unix()/86400 + 2440588)})
	_, err = column.(*file.Int96ColumnChunkWriter).WriteBatch([]parquet.Int96{value}, nil, nil)
	must(t, errors.Join(err, column.Close(), group.Close(), w.Close()))
	return out.Bytes()
}

func TestInt96LosesNeitherRangeNorDigits(t *testing.T) {
	for _, moment := range []time.Time{time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 23, 59, 59, 999_999_000, time.UTC)} {
		sameRows(t, [][]any{{moment.UnixMicro()}}, readValues(t, int96File(t, moment), Options{}))
	}
	fine := int96File(t, time.Unix(0, -1).UTC())
	err := each(t.Context(), fine, Options{}, func(arrow.RecordBatch) {})
	if !errors.Is(err, snapshot.ErrRejected) || !strings.Contains(err.Error(), `"at": the timestamp 1969-12-31T23:59:59.999999999`) {
		t.Errorf("got %v", err)
	}
	sameRows(t, [][]any{{int64(-1)}}, readValues(t, fine, Options{Truncate: []int{0}}))
}

func TestInt96GivesNanosecondsWhenAsked(t *testing.T) {
	for moment, want := range map[time.Time]error{time.Unix(0, -1).UTC(): nil, time.Date(2263, 1, 1, 0, 0, 0, 0, time.UTC): snapshot.ErrRejected} {
		data := int96File(t, moment)
		f, err := Open(bytes.NewReader(data), int64(len(data)))
		must(t, err)
		f.KeepNanos(0)
		var got [][]any
		for batch, readErr := range f.Read(t.Context(), Options{}) {
			if err = readErr; err == nil {
				got = testrows.Values(batch)
			}
		}
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", moment, err, want)
		} else if want == nil {
			sameRows(t, [][]any{{moment.UnixNano()}}, got)
		}
	}
}

func TestLongDictionaryValuesGiveShortBatches(t *testing.T) {
	const rows, budget = 300, 4 << 20
	long := strings.Repeat("x", 100_000)
	b := array.NewStructBuilder(memory.DefaultAllocator, arrow.StructOf(
		arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int64}, arrow.Field{Name: "s", Type: arrow.BinaryTypes.String}))
	for i := range rows {
		b.Append(true)
		b.FieldBuilder(0).(*array.Int64Builder).Append(int64(i))
		b.FieldBuilder(1).(*array.StringBuilder).Append(long)
	}
	var seen int64
	must(t, each(t.Context(), byArrow(t, oneColumn(b.NewArray())), Options{Memory: budget}, func(batch arrow.RecordBatch) {
		if first := testrows.Value(batch.Column(0), 0).([]any); take.Size(batch) > budget/2 || first[0] != seen || first[1] != long {
			t.Errorf("the batch at row %d has %d bytes and starts with %v", seen, take.Size(batch), first[0])
		}
		seen += batch.NumRows()
	}))
	if seen != rows {
		t.Errorf("got %d rows", seen)
	}
}

// meter counts reads, and fails those after a number of them.
type meter struct {
	io.ReaderAt
	reads, largest atomic.Int64
	allowed        int64
}

var errUnplugged = errors.New("unplugged")

func (m *meter) ReadAt(b []byte, offset int64) (int, error) {
	if m.reads.Add(1) > m.allowed {
		return 0, errUnplugged
	}
	m.largest.Store(max(m.largest.Load(), int64(len(b))))
	return m.ReaderAt.ReadAt(b, offset)
}

func TestReadsAreFewAndBounded(t *testing.T) {
	b := array.NewInt64Builder(memory.DefaultAllocator)
	random := rand.New(rand.NewPCG(1, 2))
	for range 500_000 {
		b.Append(random.Int64())
	}
	batch := oneColumn(b.NewArray())
	read := func(encoded []byte, budget, allowed int64) (*meter, error) {
		m := &meter{ReaderAt: bytes.NewReader(encoded), allowed: allowed}
		f, err := Open(m, int64(len(encoded)))
		must(t, err)
		var done int64
		for got, err := range f.Read(t.Context(), Options{Memory: budget}) {
			if err != nil {
				return m, err
			}
			if !array.SliceEqual(batch.Column(0), done, done+got.NumRows(), got.Column(0), 0, got.NumRows()) {
				t.Errorf("the batch at row %d differs", done)
			}
			done += got.NumRows()
		}
		return m, nil
	}
	plain := parquet.WithDictionaryDefault(false)
	if _, err := read(byArrow(t, batch, plain, parquet.WithMaxRowGroupLength(5000)), 64<<20, 2); err != nil {
		t.Errorf("100 small row groups took more than one read besides the footer's: %v", err)
	}
	oneGroup := byArrow(t, batch, plain, parquet.WithDataPageSize(100_000))
	if m, err := read(oneGroup, 1<<20, 6); err != nil || m.largest.Load() > 1<<20 {
		t.Errorf("a row group of 4 MB took a read of %d bytes: %v", m.largest.Load(), err)
	}
	if _, err := read(oneGroup, 1<<20, 2); !errors.Is(err, errUnplugged) || errors.Is(err, snapshot.ErrRejected) {
		t.Errorf("a failed read gave %v", err)
	}
}

// TestMain checks that no goroutine is left.
func TestStoppingEarly(t *testing.T) {
	encoded := byUs(t, nestedSchema(), testrows.Random(nestedSchema(), 10_000, 1), "zstd")
	f, err := Open(bytes.NewReader(encoded), int64(len(encoded)))
	must(t, err)
	for _, err := range f.Read(t.Context(), Options{Memory: 1}) {
		must(t, err)
		break
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := each(ctx, encoded, Options{Memory: 1}, func(arrow.RecordBatch) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkRead(b *testing.B) {
	batch := testrows.Random(nestedSchema(), 200_000, 1)
	encoded := byUs(b, nestedSchema(), batch, "zstd")
	b.SetBytes(take.Size(batch))
	for b.Loop() {
		must(b, each(b.Context(), encoded, Options{}, func(arrow.RecordBatch) {}))
	}
}
