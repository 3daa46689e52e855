package scan

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/arrow/scalar"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/column"
)

// identityValues returns the values of the columns by which a file is partitioned as they are, by field ID.
func identityValues(file iceberg.DataFile, spec *iceberg.PartitionSpec) map[int]any {
	values := map[int]any{}
	partition := file.Partition()
	for _, field := range spec.Fields() {
		if _, identity := field.Transform.(iceberg.IdentityTransform); identity {
			if value, ok := partition[field.FieldID]; ok {
				values[field.SourceID()] = value
			}
		}
	}
	return values
}

// scalarOf returns a plain value as one of the table-form type t, or nil if it is not of that type.
func scalarOf(value any, t arrow.DataType) scalar.Scalar {
	switch value := value.(type) {
	case bool:
		if t.ID() == arrow.BOOL {
			return scalar.NewBooleanScalar(value)
		}
	case int64:
		return integerScalar(value, t)
	case float64:
		switch t.ID() {
		case arrow.FLOAT32:
			return scalar.NewFloat32Scalar(float32(value))
		case arrow.FLOAT64:
			return scalar.NewFloat64Scalar(value)
		}
	case decimal128.Num:
		if t.ID() == arrow.DECIMAL128 {
			return scalar.NewDecimal128Scalar(value, t)
		}
	case string:
		return bytesScalar([]byte(value), t)
	}
	return nil
}

func integerScalar(value int64, t arrow.DataType) scalar.Scalar {
	fits32 := value >= math.MinInt32 && value <= math.MaxInt32
	switch id := t.ID(); {
	case id == arrow.INT32 && fits32:
		return scalar.NewInt32Scalar(int32(value))
	case id == arrow.DATE32 && fits32:
		return scalar.NewDate32Scalar(arrow.Date32(value))
	case id == arrow.INT64:
		return scalar.NewInt64Scalar(value)
	case id == arrow.TIME64:
		return scalar.NewTime64Scalar(arrow.Time64(value), t)
	case id == arrow.TIMESTAMP:
		return scalar.NewTimestampScalar(arrow.Timestamp(value), t)
	default:
		return nil
	}
}

func bytesScalar(value []byte, t arrow.DataType) scalar.Scalar {
	switch t := t.(type) {
	case *arrow.StringType:
		return scalar.NewStringScalar(string(value))
	case *arrow.BinaryType:
		return scalar.NewBinaryScalar(memory.NewBufferBytes(value), t)
	case *arrow.FixedSizeBinaryType:
		if t.ByteWidth == len(value) {
			return scalar.NewFixedSizeBinaryScalar(memory.NewBufferBytes(value), t)
		}
	case *arrow.Decimal128Type:
		if number, ok := column.DecodeValue(value, iceberg.DecimalType{}).(decimal128.Num); ok {
			return scalar.NewDecimal128Scalar(number, t)
		}
	}
	return nil
}
