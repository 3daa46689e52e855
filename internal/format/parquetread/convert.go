package parquetread

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/snapshot"
)

// converter fills dst with Arrow values of a fixed width from as many plain Parquet values, and returns the rest of src.
// If the stored values have a fixed length, src holds enough of them.
type converter func(dst, src []byte) (rest []byte, err error)

// converterOf returns the width of a leaf's Arrow values and their converter, or 0 and nil for values of any length.
// name and truncate concern INT96 alone.
func converterOf(leaf *node, name string, truncate bool) (int, converter) {
	switch t := leaf.field.Type.(type) {
	case *arrow.BooleanType:
		return 1, copyValues
	case *arrow.Int8Type:
		return 1, narrow[int8]
	case *arrow.Uint8Type:
		return 1, narrow[uint8]
	case *arrow.Int16Type:
		return 2, narrow[int16]
	case *arrow.Uint16Type:
		return 2, narrow[uint16]
	case *arrow.MonthDayNanoIntervalType:
		return 16, convertIntervals
	case arrow.DecimalType:
		return t.BitWidth() / 8, decimalConverter(leaf, t.BitWidth()/8)
	}
	switch leaf.physical {
	case format.Int96:
		return 8, int96Converter(name, truncate, column.InNanos(leaf.field.Type))
	case format.ByteArray:
		return 0, nil
	default:
		return leaf.length, copyValues
	}
}

func copyValues(dst, src []byte) ([]byte, error) { return src[copy(dst, src):], nil }

func narrow[T int8 | uint8 | int16 | uint16](dst, src []byte) ([]byte, error) {
	out := arrow.GetData[T](dst)
	for i := range out {
		value := int32(binary.LittleEndian.Uint32(src[4*i:]))
		out[i] = T(value)
		if int32(out[i]) != value {
			return nil, damaged("%d does not fit its %T column", value, out[i])
		}
	}
	return src[4*len(out):], nil
}

func convertIntervals(dst, src []byte) ([]byte, error) {
	for ; len(dst) > 0; dst, src = dst[16:], src[12:] {
		copy(dst, src[:8])
		binary.LittleEndian.PutUint64(dst[8:], uint64(binary.LittleEndian.Uint32(src[8:]))*uint64(time.Millisecond))
	}
	return src, nil
}

func decimalConverter(leaf *node, width int) converter {
	length := leaf.length
	words := width / 8
	bigEndian := leaf.physical == format.FixedLenByteArray
	if length > 0 && length <= 8 {
		unused := uint(64-8*length) % 64
		return func(dst, src []byte) ([]byte, error) {
			out := arrow.GetData[int64](dst)
			for ; len(out) >= words; out, src = out[words:], src[length:] {
				// The load runs into the next value, or into the page's padding.
				word := binary.LittleEndian.Uint64(src[:8]) << unused
				if bigEndian {
					word = binary.BigEndian.Uint64(src[:8])
				}
				value := int64(word) >> unused
				out[0], out[1] = value, value>>63
				if words == 4 {
					out[2], out[3] = value>>63, value>>63
				}
			}
			return src, nil
		}
	}
	return func(dst, src []byte) (_ []byte, err error) {
		for ; len(dst) > 0; dst = dst[width:] {
			var value []byte
			if length > 0 {
				value = src[:length]
				src = src[length:]
			} else if value, src, err = cutPrefixed(src); err != nil {
				return nil, err
			}
			if !putBigEndian(dst[:width], value) {
				return nil, damaged("a decimal of %d bytes does not fit its type", len(value))
			}
		}
		return src, nil
	}
}

// putBigEndian stores a two's-complement value in dst, lowest byte first, and reports whether it fits.
func putBigEndian(dst, value []byte) bool {
	if len(value) == 0 {
		return false
	}
	sign := byte(int8(value[0]) >> 7)
	for ; len(value) > len(dst); value = value[1:] {
		if value[0] != sign || byte(int8(value[1])>>7) != sign {
			return false
		}
	}
	for ; len(value) >= 8; dst, value = dst[8:], value[:len(value)-8] {
		binary.LittleEndian.PutUint64(dst, binary.BigEndian.Uint64(value[len(value)-8:]))
	}
	for i := range dst {
		dst[i] = sign
		if i < len(value) {
			dst[i] = value[len(value)-1-i]
		}
	}
	return true
}

// PrecisionError is the cause when an INT96 timestamp has nanoseconds, and its column is not in [Options.Truncate].
type PrecisionError struct {
	Column string
	Value  time.Time
}

func (e PrecisionError) Error() string {
	return "the timestamp " + e.Value.Format("2006-01-02T15:04:05.999999999") + " has digits below a microsecond, which would be lost"
}

// int96Converter gives microseconds, which unlike nanoseconds reach the years 1 and 9999 that old warehouses use,
// unless it is asked for nanoseconds.
func int96Converter(name string, truncate, inNanos bool) converter {
	const (
		julian1970   = 2_440_588
		microsPerDay = 86_400_000_000
		// The nanoseconds, whatever they hold, add less than 110,000 days.
		maxDays = math.MaxInt64/microsPerDay - 110_000
	)
	return func(dst, src []byte) ([]byte, error) {
		out := arrow.GetData[int64](dst)
		for i := range out {
			nanos := int64(binary.LittleEndian.Uint64(src))
			days := int64(int32(binary.LittleEndian.Uint32(src[8:]))) - julian1970
			if days > maxDays || days < -maxDays {
				return nil, snapshot.Errorf(snapshot.ErrRejected, "an INT96 timestamp is %d days from 1970, out of range", days)
			}
			micros, finer := scalar.SplitNanos(nanos)
			micros += days * microsPerDay
			count, fits := column.Timestamp{Nanos: inNanos}.Count(micros, finer)
			if !fits {
				return nil, snapshot.Errorf(snapshot.ErrRejected, "the timestamp %s %v", time.UnixMicro(micros).UTC().Format(time.DateTime), scalar.ErrNanosRange)
			}
			if finer != 0 && !truncate && !inNanos {
				value := time.UnixMicro(micros).Add(time.Duration(finer)).UTC()
				return nil, &snapshot.Error{Kind: snapshot.ErrRejected, Err: PrecisionError{Column: name, Value: value}}
			}
			out[i] = count
			src = src[12:]
		}
		return src, nil
	}
}
