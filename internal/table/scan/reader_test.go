package scan_test

import (
	"context"
	"errors"
	"io/fs"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"pgregory.net/rapid"

	"github.com/onceberg/onceberg/internal/table/damage"
	"github.com/onceberg/onceberg/internal/table/datafile"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/testing/testrows"
	"github.com/onceberg/onceberg/snapshot"
)

func TestOurOwnFilesReadBack(t *testing.T) {
	l := newLake(t, "")
	rapid.Check(t, func(t *rapid.T) {
		schema := testrows.SchemaWithUnknown().Draw(t, "schema")
		batch := testrows.Random(schema, rapid.IntRange(1, 300).Draw(t, "rows"), rapid.Uint64().Draw(t, "seed"))
		w, err := datafile.NewWriter(context.Background(), datafile.Options{
			Store: l.store, Location: l.folder, Schema: schema, Spec: *iceberg.UnpartitionedSpec, NamePrefix: uuid.NewString(), Memory: 16 << 20,
		})
		l.must(err)
		l.must(w.Write(batch))
		files, err := w.Close()
		l.must(err)
		var got [][]any
		for batch, err := range scan.NewReader(l.store, l.md, 1).Read(context.Background(), scan.File{Data: files[0]}, schema) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, testrows.Values(batch)...)
		}
		if want := testrows.Values(batch); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	})
}

func TestColumnsAreFoundByIDAtEveryDepth(t *testing.T) {
	l := newLake(t, "")
	// Since this file was written, names were swapped, types promoted, region and floor added, and two fields dropped.
	old := l.write(file{
		fields: []arrow.Field{
			field(9, "id", int32s),
			field(3, "place", arrow.StructOf(
				field(5, "x", arrow.ListOfField(field(6, "item", int32s))), field(8, "floor", int32s), field(4, "tags", arrow.PrimitiveTypes.Float32))),
			field(1, "region", int32s),
		},
		rows: `{"id": 9, "region": 1, "place": {"x": [7, null], "floor": 9, "tags": 0.5}}, {"id": 9, "region": 2}`,
	})
	l.expect(`1,(null),{"floor":null,"tags":[7,null],"x":0.5} 2,(null),(null)`, l.md.CurrentSchema(), old)
	l.expect(`(null) (null)`, l.columns(2), old)
	l.expect(` `, l.columns(), old)
}

func TestFileWithoutIDsIsReadByTheNameMapping(t *testing.T) {
	l := newLake(t, `"schema.name-mapping.default": `+strconv.Quote(`[
		{"field-id": 1, "names": ["id", "key"]}, {"field-id": 2, "names": ["region"]},
		{"field-id": 3, "names": ["at"], "fields": [{"field-id": 5, "names": ["labels"], "fields": [{"field-id": 6, "names": ["element"]}]}]}]`))
	imported := l.write(file{
		fields: []arrow.Field{field(0, "key", int64s), field(0, "extra", texts), field(0, "at", arrow.StructOf(field(0, "labels", arrow.ListOf(int64s))))},
		rows:   `{"key": 1, "extra": "e", "at": {"labels": [2]}}`,
		region: "eu",
	})
	l.expect(`1,eu,{"floor":null,"tags":[2],"x":null}`, l.md.CurrentSchema(), imported)
}

func only(id int, t iceberg.Type) *iceberg.Schema {
	return iceberg.NewSchema(0, iceberg.NestedField{ID: id, Name: "v", Type: t})
}

func TestOtherStoredFormsOfAType(t *testing.T) {
	l, p := newLake(t, ""), iceberg.PrimitiveTypes
	for _, c := range []struct {
		stored      arrow.DataType
		table       iceberg.Type
		value, want string
	}{
		{arrow.PrimitiveTypes.Int16, p.Int32, `-5`, `-5`},
		{arrow.PrimitiveTypes.Uint32, p.Int64, `4294967295`, `4294967295`},
		{&arrow.Decimal128Type{Precision: 4, Scale: 2}, iceberg.DecimalTypeOf(30, 2), `"-1.25"`, `-1.25`},
		{arrow.BinaryTypes.Binary, p.String, `"aGk="`, `hi`},
		{arrow.FixedWidthTypes.Time32ms, p.Time, `"01:02:03.004"`, `01:02:03.004000`},
		{&arrow.TimestampType{Unit: arrow.Millisecond}, p.TimestampTz, `"1969-12-31 23:59:59.999"`, `1969-12-31T23:59:59.999Z`},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, p.TimestampTz, `"1969-12-31 23:59:59.999999999"`, `1969-12-31T23:59:59.999999Z`},
		{arrow.Null, &iceberg.ListType{ElementID: 2, Element: p.Int32}, `null`, `(null)`},
	} {
		l.expect(c.want+" (null)", only(1, c.table), l.write(file{fields: []arrow.Field{field(1, "v", c.stored)}, rows: `{"v": ` + c.value + `}, {}`}))
	}
}

func TestPartitionValueStandsForAMissingColumn(t *testing.T) {
	l, p := newLake(t, ""), iceberg.PrimitiveTypes
	for _, c := range []struct {
		table iceberg.Type
		value any
		want  string
	}{
		{p.Bool, true, `true`},
		{p.Int64, int32(-4), `-4`},
		{p.Float64, float32(0.5), `0.5`},
		{p.Date, iceberg.Date(-1), `1969-12-31`},
		{p.Time, iceberg.Time(1), `00:00:00.000001`},
		{p.TimestampTz, iceberg.Timestamp(1), `1970-01-01T00:00:00.000001Z`},
		{iceberg.DecimalTypeOf(9, 2), []byte{0xff, 0x83}, `-1.25`},
		{p.Binary, []byte("hi"), `aGk=`},
		{p.UUID, uuid.UUID{15: 1}, `AAAAAAAAAAAAAAAAAAAAAQ==`},
	} {
		l.expect(c.want+" "+c.want, only(2, c.table), l.write(file{fields: []arrow.Field{id}, rows: `{"id": 1}, {"id": 2}`, region: c.value}))
	}
}

func TestMismatchIsAnErrorThatNamesTheFile(t *testing.T) {
	l := newLake(t, "")
	claimRegion := func(b *iceberg.DataFileBuilder) {
		b.ValueCounts(map[int]int64{2: 1}).NullValueCounts(map[int]int64{2: 0})
	}
	for want, f := range map[string]file{
		`ORC format`:                       {fields: []arrow.Field{id}, format: iceberg.OrcFile},
		`AVRO format`:                      {fields: []arrow.Field{id}, format: iceberg.AvroFile},
		`no field IDs`:                     {fields: []arrow.Field{field(0, "id", int64s)}},
		`"region" has no field ID`:         {fields: []arrow.Field{id, field(0, "Region", texts)}},
		`"at.x" has no field ID`:           {fields: []arrow.Field{id, field(3, "at", arrow.StructOf(field(0, "x", int32s)))}},
		`should hold column "id"`:          {fields: []arrow.Field{field(8, "id", int64s)}},
		`should hold column "region"`:      {fields: []arrow.Field{id}, describe: claimRegion},
		`cannot be read as the table's`:    {fields: []arrow.Field{id, field(2, "region", int32s)}},
		`both have the field ID 1`:         {fields: []arrow.Field{id, field(1, "other", int64s)}},
		`null in the required column "id"`: {fields: []arrow.Field{field(1, "key", int64s)}},
		`partition value`:                  {fields: []arrow.Field{id}, region: 7},
	} {
		f.rows = `{"id": 1}`
		entry := l.write(f)
		_, err := l.read(l.md.CurrentSchema(), entry)
		if !errors.Is(err, snapshot.ErrRefused) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), entry.DataFile().FilePath()) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}

func TestSwappedOrMissingFile(t *testing.T) {
	l := newLake(t, "")
	entry := l.write(file{fields: []arrow.Field{id}, rows: `{"id": 1}, {"id": 2}`})
	l.files--
	l.write(file{fields: []arrow.Field{id}, rows: `{"id": 1}`})
	if _, err := l.read(l.columns(1), entry); !errors.Is(err, damage.ErrFile) || errors.Is(err, snapshot.ErrRejected) {
		t.Errorf("a file with too few rows gave %v", err)
	}
	l.must(l.store.Delete(t.Context(), entry.DataFile().FilePath()))
	if _, err := l.read(l.columns(1), entry); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}
