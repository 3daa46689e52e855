package cell

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/scalar"
)

// Appender appends the text of one row of an array or a batch.
type Appender func(dst []byte, row int) []byte

// Text spells the values of a primitive column in table form that are not null, with no quotes or escapes.
func Text(field arrow.Field, values arrow.Array) Appender {
	switch values := values.(type) {
	case *array.Boolean:
		return func(dst []byte, i int) []byte { return strconv.AppendBool(dst, values.Value(i)) }
	case *array.Int32:
		return func(dst []byte, i int) []byte { return strconv.AppendInt(dst, int64(values.Value(i)), 10) }
	case *array.Int64:
		return func(dst []byte, i int) []byte { return strconv.AppendInt(dst, values.Value(i), 10) }
	case *array.Float32:
		return func(dst []byte, i int) []byte { return appendFloat(dst, float64(values.Value(i)), 32) }
	case *array.Float64:
		return func(dst []byte, i int) []byte { return appendFloat(dst, values.Value(i), 64) }
	case *array.Decimal128:
		scale := int(values.DataType().(*arrow.Decimal128Type).Scale)
		return func(dst []byte, i int) []byte { return appendDecimal(dst, values.Value(i), scale) }
	case *array.Date32:
		var date calendar
		return func(dst []byte, i int) []byte { return date.append(dst, int64(values.Value(i))) }
	case *array.Time64:
		return func(dst []byte, i int) []byte { return appendTime(dst, int64(values.Value(i))) }
	case *array.Timestamp:
		var date calendar
		t := column.TimestampIn(values.DataType())
		return func(dst []byte, i int) []byte {
			micros, nanos := t.Split(int64(values.Value(i)))
			return date.appendTimestamp(dst, micros, nanos, t.Zoned)
		}
	case *array.Null:
		return func(dst []byte, _ int) []byte { return dst }
	case *array.String:
		return func(dst []byte, i int) []byte { return append(dst, values.Value(i)...) }
	case *array.Binary:
		return func(dst []byte, i int) []byte { return appendBytes(dst, values.Value(i)) }
	case *array.FixedSizeBinary:
		if column.IsUUID(field) {
			return func(dst []byte, i int) []byte { return appendUUID(dst, values.Value(i)) }
		}
		return func(dst []byte, i int) []byte { return appendBytes(dst, values.Value(i)) }
	default:
		panic(fmt.Sprintf("type %s is not in table form", field.Type))
	}
}

func appendFloat(dst []byte, x float64, bits int) []byte {
	switch {
	case math.IsInf(x, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(x, -1):
		return append(dst, "-Infinity"...)
	}
	// A long row of digits would look like an integer that the float cannot hold.
	if bits == 32 {
		return appendShortest(dst, x, bits, 1e7)
	}
	return appendShortest(dst, x, bits, 1e16)
}

// appendShortest uses an exponent only if x is very small, or at least as far from zero as large.
func appendShortest(dst []byte, x float64, bits int, large float64) []byte {
	if size := math.Abs(x); size != 0 && (size < 1e-6 || size >= large) {
		return strconv.AppendFloat(dst, x, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, x, 'f', -1, bits)
}

func appendDecimal(dst []byte, n decimal128.Num, scale int) []byte {
	if small, ok := column.SmallDecimal(n); ok {
		return placePoint(strconv.AppendInt(dst, small, 10), len(dst), scale)
	}
	return placePoint(n.BigInt().Append(dst, 10), len(dst), scale)
}

// placePoint divides the whole number at text[start:] by ten to the scale.
func placePoint(text []byte, start, scale int) []byte {
	if scale == 0 {
		return text
	}
	if scale < 0 || scale > 100 {
		return fmt.Appendf(text, "e%d", -scale)
	}
	if text[start] == '-' {
		start++
	}
	for len(text)-start <= scale {
		text = slices.Insert(text, start, '0')
	}
	return slices.Insert(text, len(text)-scale, '.')
}

// calendar remembers the last day that it spelled, since most rows share it.
type calendar struct {
	day  int64
	text []byte
}

func (c *calendar) append(dst []byte, day int64) []byte {
	if c.text == nil || day != c.day {
		c.day = day
		c.text = time.Unix(day*(MicrosPerDay/1e6), 0).UTC().AppendFormat(c.text[:0], time.DateOnly)
	}
	return append(dst, c.text...)
}

func (c *calendar) appendTimestamp(dst []byte, micros, nanos int64, zoned bool) []byte {
	day, micros := scalar.SplitDay(micros)
	dst = append(c.append(dst, day), 'T')
	dst = appendClock(dst, micros*1000+nanos)
	if zoned {
		return append(dst, 'Z')
	}
	return dst
}

func appendTime(dst []byte, micros int64) []byte {
	if micros < 0 || micros >= MicrosPerDay { // Only another writer's fault puts it there. Show it as it is.
		return fmt.Appendf(dst, "%dus", micros)
	}
	return appendClock(dst, micros*1000)
}

// appendClock appends nanoseconds since midnight as HH:MM:SS, with a fraction if there is one.
func appendClock(dst []byte, nanos int64) []byte {
	seconds := nanos / 1e9
	h := byte(seconds / 3600)
	m := byte(seconds / 60 % 60)
	s := byte(seconds % 60)
	dst = append(dst, '0'+h/10, '0'+h%10, ':', '0'+m/10, '0'+m%10, ':', '0'+s/10, '0'+s%10)
	if nanos%1e9 == 0 {
		return dst
	}
	point := len(dst)
	dst = strconv.AppendInt(dst, 1e9+nanos%1e9, 10) // The point takes the place of the leading 1.
	dst[point] = '.'
	return bytes.TrimRight(dst, "0")
}

func appendBytes(dst, value []byte) []byte { return hex.AppendEncode(append(dst, `\x`...), value) }

func appendUUID(dst, value []byte) []byte {
	for _, size := range [...]int{4, 2, 2, 2} {
		dst = append(hex.AppendEncode(dst, value[:size]), '-')
		value = value[size:]
	}
	return hex.AppendEncode(dst, value)
}
