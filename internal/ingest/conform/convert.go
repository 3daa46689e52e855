package conform

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/table/schema"
)

var (
	errEncoding   = errors.New("not valid UTF-8")
	errNoSuchTime = errors.New("a time that the clocks skipped")
)

// sources lists, for each kind of column, the other kinds of value that it may take. Text may go anywhere.
var sources = map[kind][]kind{
	boolean:   {integer},
	integer:   {float, digits},
	float:     {integer, digits},
	digits:    {integer, float},
	date:      {timestamp, integer, float, digits},
	timestamp: {date, integer, float, digits},
	text:      {boolean, integer, float, digits, date, clockTime, timestamp, binary},
}

func castable(from arrow.DataType, to iceberg.Type) bool {
	source := kindOf(from)
	wanted := kindOf(column.ArrowType(to))
	return source == wanted || source == text || slices.Contains(sources[wanted], source)
}

// convert appends v to a builder of the primitive type to. It appends nothing if it returns an error.
// With lossy, a value may lose its last digits.
func convert(builder array.Builder, v value, to iceberg.Type, lossy bool, clock *schema.Clock) error {
	if v.overflow {
		return cell.ErrRange
	}
	switch b := builder.(type) {
	case *array.StringBuilder:
		spelled := v.spell()
		if !utf8.ValidString(spelled) {
			return errEncoding
		}
		b.Append(spelled)
	case *array.BinaryBuilder:
		b.AppendString(v.text)
	case *array.FixedSizeBinaryBuilder:
		return appendFixed(b, v, to)
	case *array.BooleanBuilder:
		parsed, err := cell.ParseBool(v.spell())
		return appendIf(b.Append, parsed, err, false)
	case *array.Int32Builder:
		n, err := toInteger(v)
		if n != int64(int32(n)) {
			err = cell.ErrRange
		}
		return appendIf(b.Append, int32(n), err, false)
	case *array.Int64Builder:
		n, err := toInteger(v)
		return appendIf(b.Append, n, err, false)
	case *array.Float32Builder:
		x, err := toFloat(v, 32)
		return appendIf(b.Append, float32(x), err, lossy)
	case *array.Float64Builder:
		x, err := toFloat(v, 64)
		return appendIf(b.Append, x, err, lossy)
	case *array.Decimal128Builder:
		decimal := to.(iceberg.DecimalType)
		n, err := cell.ParseDecimal(v.spell(), decimal.Precision(), decimal.Scale())
		return appendIf(b.Append, n, err, lossy)
	case *array.Date32Builder:
		day, err := toDate(v, clock)
		return appendIf(b.Append, arrow.Date32(day), err, lossy)
	case *array.Time64Builder:
		micros, err := toTime(v)
		return appendIf(b.Append, arrow.Time64(micros), err, lossy)
	case *array.TimestampBuilder:
		count, err := toCount(v, column.TimestampIn(b.Type()), clock)
		return appendIf(b.Append, arrow.Timestamp(count), err, lossy)
	}
	return nil
}

func appendIf[T any](add func(T), v T, err error, lossy bool) error {
	if err != nil && (!lossy || !errors.Is(err, cell.ErrDigits)) {
		return err
	}
	add(v)
	return nil
}

func appendFixed(b *array.FixedSizeBinaryBuilder, v value, to iceberg.Type) error {
	if _, isUUID := to.(iceberg.UUIDType); isUUID && v.kind == text {
		id, err := uuid.Parse(v.text)
		if err != nil {
			return cell.ErrSyntax
		}
		v.text = string(id[:])
	}
	if len(v.text) != b.Type().(*arrow.FixedSizeBinaryType).ByteWidth {
		return cell.ErrSyntax
	}
	b.Append([]byte(v.text))
	return nil
}

func toInteger(v value) (int64, error) {
	switch {
	case v.kind == integer:
		return v.number, nil
	case v.kind == float && v.float == math.Trunc(v.float) && math.Abs(v.float) < 1<<63:
		return int64(v.float), nil
	}
	n, err := cell.ParseDecimal(v.spell(), 38, 0)
	small, fits := column.SmallDecimal(n)
	if err == nil && !fits {
		err = cell.ErrRange
	}
	return small, err
}

// toFloat accepts a number if the float spells it the same, or holds it exactly.
func toFloat(v value, bits int) (float64, error) {
	narrow := func(x float64) float64 {
		if bits == 32 {
			return float64(float32(x))
		}
		return x
	}
	if v.kind == integer && v.number > -1<<24 && v.number < 1<<24 {
		return float64(v.number), nil
	}
	x := v.float
	if v.kind != float {
		var err error
		if x, err = cell.ParseFloat(v.spell(), 64); err != nil {
			return 0, err
		}
	}
	switch held := narrow(x); {
	case math.IsInf(held, 0) != math.IsInf(x, 0):
		return 0, cell.ErrRange
	case math.IsNaN(x) || math.IsInf(x, 0) || v.kind == float && held == x || cell.SameNumber(cell.FormatFloat(held, bits), v.spell()):
		return held, nil
	default:
		return held, cell.ErrDigits
	}
}

func toDate(v value, clock *schema.Clock) (int64, error) {
	if v.kind == date {
		return v.number, nil
	}
	wall, nanos, err := toTimestamp(v, false, clock)
	day, sinceMidnight := scalar.SplitDay(wall)
	if err == nil && sinceMidnight+nanos != 0 {
		err = cell.ErrDigits
	}
	return day, err
}

func toTime(v value) (int64, error) {
	switch {
	case v.kind == text:
		return cell.ParseTime(v.text)
	case v.number < 0 || v.number >= cell.MicrosPerDay:
		return 0, cell.ErrRange
	case v.nanos != 0:
		return v.number, cell.ErrDigits
	default:
		return v.number, nil
	}
}

// toCount returns what a timestamp of type t stores for v.
func toCount(v value, t column.Timestamp, clock *schema.Clock) (int64, error) {
	micros, nanos, err := toTimestamp(v, t.Zoned, clock)
	count, unfit := cell.TimestampCount(t, micros, nanos)
	if !isTimestamp(micros) || errors.Is(unfit, cell.ErrRange) {
		return 0, cell.ErrRange
	}
	return count, cmp.Or(err, unfit)
}

// toTimestamp returns an instant if zoned, and otherwise what the table's clock shows.
func toTimestamp(v value, zoned bool, clock *schema.Clock) (micros, nanos int64, err error) {
	micros, nanos = v.number, v.nanos
	switch {
	case v.kind.isNumber():
		return 0, 0, cell.ErrSyntax
	case v.kind == text:
		if micros, nanos, v.zoned, err = cell.ParseTimestamp(v.text); err != nil && !errors.Is(err, cell.ErrDigits) {
			return 0, 0, err
		}
	case v.kind == date:
		if micros *= cell.MicrosPerDay; micros/cell.MicrosPerDay != v.number {
			return 0, 0, cell.ErrRange
		}
	case v.pastNanos:
		err = cell.ErrDigits
	}
	if v.zoned && !zoned {
		return clock.Wall(micros), nanos, err
	}
	if zoned && !v.zoned {
		instant, exists := clock.Instant(micros)
		if !exists && v.kind != date {
			return 0, 0, errNoSuchTime
		}
		return instant, nanos, err
	}
	return micros, nanos, err
}
