package parquetwrite

import (
	"bytes"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go"
)

func TestSchemaFollowsIcebergsAppendix(t *testing.T) {
	p := iceberg.PrimitiveTypes
	var fields []iceberg.NestedField
	for i, fieldType := range []iceberg.Type{
		p.Bool, p.Int32, p.Int64, p.Float32, p.Float64, p.Date, p.Time, p.Timestamp, p.TimestampTz, p.String, p.UUID, p.Binary,
		iceberg.FixedTypeOf(3), iceberg.DecimalTypeOf(9, 0), iceberg.DecimalTypeOf(18, 2), iceberg.DecimalTypeOf(19, 3), iceberg.DecimalTypeOf(38, 4),
		&iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 30, Name: "x", Type: p.Int32, Required: true}}},
		&iceberg.ListType{ElementID: 31, Element: p.Int32},
		&iceberg.MapType{KeyID: 32, KeyType: p.Int32, ValueID: 33, ValueType: p.Int32},
	} {
		fields = append(fields, iceberg.NestedField{ID: i, Name: string(rune('a' + i)), Type: fieldType, Required: i == 0})
	}
	encoded, _ := encode(t, iceberg.NewSchema(0, fields...), Options{})
	reader, err := file.NewParquetReader(bytes.NewReader(encoded))
	check(t, err)
	var got strings.Builder
	schema.PrintSchema(reader.MetaData().Schema.Root(), &got, 1)
	same(t, "schema", `required group field_id=-1 table {
 required boolean field_id=0 a;
 optional int32 field_id=1 b;
 optional int64 field_id=2 c;
 optional float field_id=3 d;
 optional double field_id=4 e;
 optional int32 field_id=5 f (Date);
 optional int64 field_id=6 g (Time(isAdjustedToUTC=false, timeUnit=microseconds));
 optional int64 field_id=7 h (Timestamp(isAdjustedToUTC=false, timeUnit=microseconds));
 optional int64 field_id=8 i (Timestamp(isAdjustedToUTC=true, timeUnit=microseconds));
 optional byte_array field_id=9 j (String);
 optional fixed_len_byte_array field_id=10 k (UUID);
 optional byte_array field_id=11 l;
 optional fixed_len_byte_array field_id=12 m;
 optional int32 field_id=13 n (Decimal(precision=9, scale=0));
 optional int64 field_id=14 o (Decimal(precision=18, scale=2));
 optional fixed_len_byte_array field_id=15 p (Decimal(precision=19, scale=3));
 optional fixed_len_byte_array field_id=16 q (Decimal(precision=38, scale=4));
 optional group field_id=17 r {
  required int32 field_id=30 x;
 }
 optional group field_id=18 s (List) {
  repeated group field_id=-1 list {
   optional int32 field_id=31 element;
  }
 }
 optional group field_id=19 t (Map) {
  repeated group field_id=-1 key_value {
   required int32 field_id=32 key;
   optional int32 field_id=33 value;
  }
 }
}
`, strings.ReplaceAll(got.String(), ", is_from_converted_type=false, force_set_converted_type=false", ""))

	var converted []string
	for _, element := range reader.MetaData().FileMetaData.Schema {
		if element.ConvertedType != nil {
			converted = append(converted, element.Name+"="+element.ConvertedType.String())
		}
	}
	same(t, "converted types", "f=DATE g=TIME_MICROS h=TIMESTAMP_MICROS i=TIMESTAMP_MICROS j=UTF8 n=DECIMAL o=DECIMAL p=DECIMAL q=DECIMAL s=LIST t=MAP",
		strings.Join(converted, " "))
	same(t, "column orders", reader.MetaData().Schema.NumColumns(), len(reader.MetaData().ColumnOrders))
}

func TestDecimalsTakeTheFewestBytes(t *testing.T) {
	for precision := 19; precision <= 38; precision++ {
		_, width := decimalStorage(precision)
		same(t, "width", int(pqarrow.DecimalSize(int32(precision))), width)
	}
}

func TestSchemasThatParquetCannotHoldAreErrors(t *testing.T) {
	for _, fieldType := range []iceberg.Type{&iceberg.StructType{}, iceberg.VariantType{}, &iceberg.ListType{ElementID: 9, Element: iceberg.UnknownType{}}} {
		if _, err := NewFormat(schemaOf(fieldType), Options{}); err == nil || !strings.Contains(err.Error(), `column "c"`) {
			t.Errorf("%s: %v", fieldType, err)
		}
	}
}
