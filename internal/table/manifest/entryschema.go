package manifest

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/twmb/avro"
)

// entryTemplate is the Avro schema of a manifest in format v3, but for the fields of the partition.
//
//go:embed entry.avsc
var entryTemplate string

// entrySchema is the Avro schema of the manifests of one partition type.
type entrySchema struct {
	avro *avro.Schema
	text string
	// names has the Avro name of each partition field.
	names []string
}

// entrySchemas holds an *entrySchema for each kind and partition type, since parsing one costs more than writing a manifest.
var entrySchemas sync.Map

func entrySchemaFor(of kind, partition []iceberg.NestedField) (*entrySchema, error) {
	schema := &entrySchema{}
	fields := make([]object, len(partition))
	for i, field := range partition {
		name := avroName(field.Name)
		for slices.Contains(schema.names, name) {
			name += "_"
		}
		schema.names = append(schema.names, name)
		fields[i] = object{"field-id": field.ID, "name": name, "type": avroType(field), "default": nil}
	}
	encoded, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprint(of, string(encoded))
	if known, ok := entrySchemas.Load(key); ok {
		return known.(*entrySchema), nil
	}
	schema.text = strings.Replace(withoutFields(entryTemplate, of.lacks()...), `"PARTITION"`, string(encoded), 1)
	if schema.avro, err = avro.Parse(schema.text); err != nil {
		return nil, err
	}
	entrySchemas.Store(key, schema)
	return schema, nil
}

// object is a piece of an Avro schema, or a record that was decoded without one of ours.
type object = map[string]any

// avroType returns the type of an optional partition field. A field whose column is in no schema is always null.
func avroType(field iceberg.NestedField) any {
	fixed := func(size int) object {
		return object{"type": "fixed", "name": fmt.Sprintf("fixed_of_%d", field.ID), "size": size}
	}
	var value any
	switch t := field.Type.(type) {
	case iceberg.BooleanType, iceberg.Int32Type, iceberg.Int64Type, iceberg.Float32Type, iceberg.Float64Type, iceberg.StringType:
		value = t.String()
	case iceberg.BinaryType:
		value = "bytes"
	case iceberg.DateType:
		value = object{"type": "int", "logicalType": "date"}
	case iceberg.TimeType:
		value = object{"type": "long", "logicalType": "time-micros"}
	case iceberg.TimestampType, iceberg.TimestampTzType:
		value = object{"type": "long", "logicalType": "timestamp-micros", "adjust-to-utc": t == iceberg.PrimitiveTypes.TimestampTz}
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		value = object{"type": "long", "logicalType": "timestamp-nanos", "adjust-to-utc": t == iceberg.PrimitiveTypes.TimestampTzNs}
	case iceberg.FixedType:
		value = fixed(t.Len())
	case iceberg.UUIDType:
		id := fixed(16)
		id["logicalType"] = "uuid"
		value = id
	case iceberg.DecimalType:
		decimal := fixed(decimalSize(t))
		decimal["logicalType"] = "decimal"
		decimal["precision"] = t.Precision()
		decimal["scale"] = t.Scale() // Avro lets a scale of 0 be left out, and PyIceberg does not.
		value = decimal
	default:
		return "null"
	}
	return []any{"null", value}
}

// decimalSize returns the fewest bytes that hold the type's digits and a sign.
func decimalSize(t iceberg.DecimalType) int {
	return int(math.Ceil((float64(t.Precision())*math.Log2(10) + 1) / 8))
}

// avroName escapes a name the way Java does. Readers find a partition value by its field ID.
func avroName(name string) string {
	var out strings.Builder
	for i, r := range name {
		isDigit := r >= '0' && r <= '9'
		switch {
		case isDigit && i == 0:
			out.WriteString("_" + string(r))
		case isDigit || r == '_' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z':
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, "_x%X", r)
		}
	}
	return out.String()
}
