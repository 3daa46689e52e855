package datafile

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"pgregory.net/rapid"

	"github.com/onceberg/onceberg/internal/testing/testrows"
)

// literalOf turns one of testrows' values into iceberg-go's.
func literalOf(t iceberg.Type, value any) iceberg.Literal {
	switch t := t.(type) {
	case iceberg.BooleanType:
		return iceberg.BoolLiteral(value.(bool))
	case iceberg.Int32Type:
		return iceberg.Int32Literal(value.(int64))
	case iceberg.Int64Type:
		return iceberg.Int64Literal(value.(int64))
	case iceberg.DateType:
		return iceberg.DateLiteral(value.(int64))
	case iceberg.TimeType:
		return iceberg.TimeLiteral(value.(int64))
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return iceberg.TimestampLiteral(value.(int64))
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return iceberg.TimestampNsLiteral(value.(int64))
	case iceberg.Float32Type:
		return iceberg.Float32Literal(value.(testrows.Float).Value())
	case iceberg.Float64Type:
		return iceberg.Float64Literal(value.(testrows.Float).Value())
	case iceberg.StringType:
		return iceberg.StringLiteral(value.(string))
	case iceberg.BinaryType:
		return iceberg.BinaryLiteral(value.(string))
	case iceberg.UUIDType:
		return iceberg.UUIDLiteral(uuid.UUID([]byte(value.(string))))
	case iceberg.DecimalType:
		unscaled, _ := decimal128.FromString(string(value.(testrows.Decimal)), 38, 0)
		return iceberg.DecimalLiteral{Val: unscaled, Scale: t.Scale()}
	default:
		return iceberg.FixedLiteral(value.(string))
	}
}

// spell gives equal partition values one spelling, whatever Go type holds them.
func spell(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case iceberg.DecimalLiteral:
		return fmt.Sprint(v.Val.BigInt(), v.Scale)
	case iceberg.Literal:
		return spell(v.Any())
	case float32, float64:
		return fmt.Sprintf("%g", v)
	case []byte, string:
		return fmt.Sprintf("%q", v)
	}
	return fmt.Sprintf("%d", value)
}

func transformsOf(source iceberg.Type) (usable []iceberg.Transform) {
	for _, transform := range []iceberg.Transform{
		iceberg.IdentityTransform{}, iceberg.YearTransform{}, iceberg.MonthTransform{}, iceberg.DayTransform{}, iceberg.HourTransform{},
		iceberg.BucketTransform{NumBuckets: 7}, iceberg.TruncateTransform{Width: 3}, iceberg.VoidTransform{},
	} {
		if transform.CanTransform(source) {
			usable = append(usable, transform)
		}
	}
	return usable
}

// withField adds a partition field, unless iceberg-go, which writes these tests' manifests, cannot hold it beside the
// others. It gives one Avro name to every decimal, and to fixed types of one kind.
func withField(schema *iceberg.Schema, fields []iceberg.PartitionField, source int, transform iceberg.Transform) []iceberg.PartitionField {
	more := append(fields, partitionBy(len(fields), source, transform))
	spec := iceberg.NewPartitionSpec(more...)
	named := map[string]bool{}
	for _, field := range spec.PartitionType(schema).FieldList {
		name, _, _ := strings.Cut(field.Type.String(), "(")
		if named[name] {
			return fields
		}
		named[name] = name == "decimal" || name == "uuid" || strings.HasPrefix(name, "fixed")
	}
	return more
}

func TestEachRowIsInThePartitionThatIcebergGoComputes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sources := rapid.SliceOfN(testrows.Primitive(), 2, 2).Draw(t, "types")
		schema := schemaOf(sources[0], &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 3, Name: "inner", Type: sources[1]}}})
		var fields []iceberg.PartitionField
		for i, source := range sources {
			for _, transform := range transformsOf(source) {
				if rapid.Bool().Draw(t, transform.String()) {
					fields = withField(schema, fields, 1+2*i, transform)
				}
			}
		}
		o := inMemory(schema, iceberg.NewPartitionSpec(fields...))
		batches := rapid.SliceOfN(testrows.Batch(schema, 12), 2, 2).Draw(t, "batches")
		want, got := map[string][][]any{}, map[string][][]any{}
		for _, row := range testrows.Values(batches...) {
			key := ""
			for _, field := range fields {
				value := row[field.SourceID()/2]
				if parent, ok := value.([]any); ok {
					value = parent[0]
				}
				var result iceberg.Optional[iceberg.Literal]
				if value != nil {
					result = field.Transform.Apply(iceberg.Optional[iceberg.Literal]{Valid: true, Val: literalOf(sources[field.SourceID()/2], value)})
				}
				key += spell(result.Val) + " "
			}
			want[key] = append(want[key], row)
		}
		files := write(t, o, batches...)
		if len(files) > 0 {
			_, files = throughManifest(t, o, files)
		}
		for _, file := range files {
			key := ""
			for _, field := range fields {
				key += spell(file.Partition()[field.FieldID]) + " "
			}
			got[key] = read(t, o.Store, file)
		}
		same(t, "rows by partition", want, got)
	})
}

func TestNumberingTellsApartKeysThatShareAGuess(t *testing.T) {
	var n numbering
	for range 2 {
		for want, key := range []int64{0, 1 << 12, math.MinInt64, -1 << 12, 1 << 44} {
			same(t, "number", int32(want), n.of(key))
		}
	}
}

// The values are those of the specification's appendix on hashing.
func TestNanosecondsHashAsTheirMicroseconds(t *testing.T) {
	bucket, _ := numberTransform(iceberg.BucketTransform{NumBuckets: math.MaxInt32}, iceberg.TimestampNsType{})
	values := []int64{1510871468_000000000, 1510871468_000001001}
	bucket(values)
	same(t, "hashes", []int64{-2047944441 & math.MaxInt32, -1207196810 & math.MaxInt32}, values)
}
