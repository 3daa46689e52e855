package cell

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/recycle"
	"github.com/onceberg/onceberg/snapshot"
)

// Default picks one of a field's two defaults. It is nil, or a value in Iceberg's JSON form.
type Default func(iceberg.NestedField) any

var (
	// InitialDefault is what a field holds in the rows that were written before it was added.
	InitialDefault Default = func(field iceberg.NestedField) any { return field.InitialDefault }
	// WriteDefault is what a field holds in new rows whose input lacks it.
	WriteDefault Default = func(field iceberg.NestedField) any { return field.WriteDefault }
)

// Column returns a field's default so many times, in table form. The caller releases it.
func (d Default) Column(field iceberg.NestedField, rows int) (arrow.Array, error) {
	builder := array.NewBuilder(recycle.Allocator, column.ArrowType(field.Type))
	defer builder.Release()
	for range rows {
		if err := d.Append(builder, field); err != nil {
			return nil, err
		}
	}
	return builder.NewArray(), nil
}

// Append adds a field's default to a builder of its type. After an error, the builder is of no further use.
func (d Default) Append(builder array.Builder, field iceberg.NestedField) error {
	if err := d.append(builder, field.Type, d(field)); err != nil {
		return snapshot.Errorf(snapshot.ErrRefused, "the default of column %s is not of type %s", Name(field.Name), TypeName(field.Type)).
			WithHint("Correct the default with the engine that set it.")
	}
	return nil
}

func (d Default) append(builder array.Builder, t iceberg.Type, value any) error {
	if value == nil {
		builder.AppendNull()
		return nil
	}
	members, isObject := value.(map[string]any)
	switch t := t.(type) {
	case *iceberg.StructType:
		if !isObject {
			return ErrSyntax
		}
		return d.appendStruct(builder.(*array.StructBuilder), t, members)
	case *iceberg.ListType:
		elements, isList := value.([]any)
		if !isList {
			return ErrSyntax
		}
		list := builder.(*array.ListBuilder)
		list.Append(true)
		return d.appendEach(list.ValueBuilder(), t.Element, elements)
	case *iceberg.MapType:
		keys, _ := members["keys"].([]any)
		values, _ := members["values"].([]any)
		if !isObject || len(keys) != len(values) {
			return ErrSyntax
		}
		entries := builder.(*array.MapBuilder)
		entries.Append(true)
		if err := d.appendEach(entries.KeyBuilder(), t.KeyType, keys); err != nil {
			return err
		}
		return d.appendEach(entries.ItemBuilder(), t.ValueType, values)
	}
	return appendPrimitive(builder, t, fmt.Sprint(value))
}

// appendStruct gives each field that the value leaves out its own default.
func (d Default) appendStruct(builder *array.StructBuilder, t *iceberg.StructType, members map[string]any) error {
	builder.Append(true)
	for i, field := range t.FieldList {
		value, given := members[strconv.Itoa(field.ID)]
		if !given {
			value = d(field)
		}
		if err := d.append(builder.FieldBuilder(i), field.Type, value); err != nil {
			return err
		}
	}
	return nil
}

func (d Default) appendEach(builder array.Builder, t iceberg.Type, values []any) error {
	for _, value := range values {
		if err := d.append(builder, t, value); err != nil {
			return err
		}
	}
	return nil
}

func appendPrimitive(builder array.Builder, t iceberg.Type, text string) error {
	switch t := t.(type) {
	case iceberg.StringType:
		builder.(*array.StringBuilder).Append(text)
		return nil
	case iceberg.BinaryType:
		raw, err := hex.DecodeString(text)
		builder.(*array.BinaryBuilder).Append(raw)
		return err
	case iceberg.FixedType:
		raw, err := hex.DecodeString(text)
		if err != nil || len(raw) != t.Len() {
			return ErrSyntax
		}
		builder.(*array.FixedSizeBinaryBuilder).Append(raw)
		return nil
	case iceberg.UUIDType:
		id, err := uuid.Parse(text)
		builder.(*array.FixedSizeBinaryBuilder).Append(id[:])
		return err
	case iceberg.DecimalType:
		number, err := ParseDecimal(text, t.Precision(), t.Scale())
		builder.(*array.Decimal128Builder).Append(number)
		return err
	case iceberg.TimestampType, iceberg.TimestampTzType, iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		micros, nanos, _, err := ParseTimestamp(text)
		count, unfit := TimestampCount(column.TimestampIn(builder.Type()), micros, nanos)
		builder.(*array.TimestampBuilder).Append(arrow.Timestamp(count))
		return cmp.Or(err, unfit)
	}
	return builder.AppendValueFromString(text)
}
