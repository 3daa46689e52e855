package datafile

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/twmb/murmur3"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/format/parquetwrite"
)

const (
	secondsPerDay = 24 * 60 * 60
	microsPerHour = 3600 * 1_000_000
	microsPerDay  = secondsPerDay * 1_000_000
)

// The transforms below work on whole columns, where iceberg-go's allocate for each value.

// numberTransform returns what applies t in place to numbers of type source, or false if t does not apply to them.
func numberTransform(t iceberg.Transform, source iceberg.Type) (func(values []int64), bool) {
	if timestamp, _ := column.TimestampOf(source); timestamp.Nanos && !t.Equals(iceberg.IdentityTransform{}) {
		return nanosTransform(t)
	}
	var perDay int64
	var integer, hashable bool
	switch source.(type) {
	case iceberg.Int32Type, iceberg.Int64Type:
		integer = true
		hashable = true
	case iceberg.DateType:
		perDay = 1
		hashable = true
	case iceberg.TimestampType, iceberg.TimestampTzType:
		perDay = microsPerDay
		hashable = true
	case iceberg.TimeType:
		hashable = true
	}
	switch t := t.(type) {
	case iceberg.IdentityTransform:
		return func([]int64) {}, true
	case iceberg.BucketTransform:
		return func(values []int64) {
			var plain [8]byte
			for i, v := range values {
				binary.LittleEndian.PutUint64(plain[:], uint64(v))
				values[i] = bucketOf(plain[:], t.NumBuckets)
			}
		}, hashable && t.NumBuckets > 0
	case iceberg.TruncateTransform:
		return onEach(func(v int64) int64 { return scalar.FloorDiv(v, int64(t.Width)) * int64(t.Width) }), integer && t.Width > 0
	case iceberg.HourTransform:
		return onEach(func(v int64) int64 { return int64(int32(scalar.FloorDiv(v, microsPerHour))) }), perDay > 1
	case iceberg.DayTransform:
		return func(values []int64) { toDays(values, perDay) }, perDay > 0
	case iceberg.MonthTransform:
		return byCalendar(perDay, func(day time.Time) int { return (day.Year()-1970)*12 + int(day.Month()) - 1 }), perDay > 0
	case iceberg.YearTransform:
		return byCalendar(perDay, func(day time.Time) int { return day.Year() - 1970 }), perDay > 0
	}
	return nil, false
}

// nanosTransform goes by way of microseconds, which the specification asks of bucket too.
func nanosTransform(t iceberg.Transform) (func(values []int64), bool) {
	onMicros, ok := numberTransform(t, iceberg.TimestampType{})
	return func(values []int64) {
		for i, nanos := range values {
			values[i] = scalar.FloorDiv(nanos, 1000)
		}
		onMicros(values)
	}, ok
}

func toDays(values []int64, perDay int64) {
	if perDay == microsPerDay {
		for i, v := range values {
			values[i] = scalar.FloorDiv(v, microsPerDay)
		}
	}
}

// onEach applies f once for each run of equal values.
func onEach(f func(int64) int64) func([]int64) {
	return func(values []int64) {
		var last, result int64
		for i, v := range values {
			if i == 0 || v != last {
				last = v
				result = f(v)
			}
			values[i] = result
		}
	}
}

// byCalendar applies f once for each day, as far as it can remember: some years' worth, in any order.
func byCalendar(perDay int64, f func(day time.Time) int) func([]int64) {
	type result struct {
		day   int64
		value int32
		known bool
	}
	recent := make([]result, 1<<12)
	return func(values []int64) {
		toDays(values, perDay)
		for i, day := range values {
			r := &recent[day&(1<<12-1)]
			if r.day != day || !r.known {
				*r = result{day, int32(f(time.Unix(day*secondsPerDay, 0).UTC())), true}
			}
			values[i] = int64(r.value)
		}
	}
}

func bucketOf(value []byte, buckets int) int64 {
	return int64(murmur3.Sum32(value)&math.MaxInt32) % int64(buckets)
}

// bytesTransform returns what applies t, other than bucket, to one value of type source, which it may overwrite if
// it is a decimal. It returns false if t does not apply.
func bytesTransform(t iceberg.Transform, source iceberg.Type) (func(value []byte) []byte, bool) {
	if _, ok := t.(iceberg.IdentityTransform); ok {
		return func(value []byte) []byte { return value }, true
	}
	truncate, ok := t.(iceberg.TruncateTransform)
	if !ok || truncate.Width <= 0 {
		return nil, false
	}
	switch source.(type) {
	case iceberg.StringType:
		return func(value []byte) []byte { return parquetwrite.TextPrefix(value, truncate.Width) }, true
	case iceberg.BinaryType:
		return func(value []byte) []byte { return value[:min(len(value), truncate.Width)] }, true
	case iceberg.DecimalType:
		return func(value []byte) []byte {
			v := decimalOf(value)
			width := uint64(truncate.Width)
			excess := bits.Rem64(uint64(v.Abs().HighBits()), v.Abs().LowBits(), width)
			if v.Sign() < 0 && excess > 0 {
				excess = width - excess
			}
			return appendDecimal(value[:0], v.Sub(decimal128.FromU64(excess)))
		}, true
	}
	return nil, false
}

// appendDecimal appends v in 16 big-endian bytes, which decimalOf reads.
func appendDecimal(dst []byte, v decimal128.Num) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(v.HighBits())), v.LowBits())
}

func decimalOf(value []byte) decimal128.Num {
	return decimal128.New(int64(binary.BigEndian.Uint64(value)), binary.BigEndian.Uint64(value[8:]))
}

// numberValue returns a partition value of type t as iceberg-go's manifests take it.
func numberValue(t iceberg.Type, v int64) any {
	switch t.(type) {
	case iceberg.BooleanType:
		return v != 0
	case iceberg.Int32Type:
		return int32(v)
	case iceberg.Float32Type:
		return float32(math.Float64frombits(uint64(v)))
	case iceberg.Float64Type:
		return math.Float64frombits(uint64(v))
	case iceberg.DateType:
		return iceberg.Date(v)
	case iceberg.TimeType:
		return iceberg.Time(v)
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return iceberg.Timestamp(v)
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return iceberg.TimestampNano(v)
	default:
		return v
	}
}

// bytesValue is numberValue for the other types.
func bytesValue(t iceberg.Type, v []byte) any {
	switch t := t.(type) {
	case iceberg.StringType:
		return string(v)
	case iceberg.UUIDType:
		return uuid.UUID(v)
	case iceberg.DecimalType:
		return iceberg.DecimalLiteral{Val: decimalOf(v), Scale: t.Scale()}
	default:
		return append([]byte{}, v...)
	}
}
