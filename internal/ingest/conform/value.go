package conform

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/snapshot"
)

// kind is what a value is, whatever its width or encoding in Arrow.
type kind uint8

const (
	unsupported kind = iota
	boolean
	integer
	float
	digits // A number that is held as text: a decimal, or a very large integer.
	date
	clockTime
	timestamp
	text
	binary
)

var kinds = map[iceberg.Type]kind{
	iceberg.BooleanType{}: boolean, iceberg.Float32Type{}: float, iceberg.Float64Type{}: float, iceberg.DateType{}: date,
	iceberg.TimeType{}: clockTime, iceberg.TimestampType{}: timestamp, iceberg.StringType{}: text, iceberg.BinaryType{}: binary,
}

func kindOf(t arrow.DataType) kind {
	switch id := t.ID(); {
	case arrow.IsInteger(id) || id == arrow.DURATION:
		return integer
	case arrow.IsDecimal(id):
		return digits
	case id == arrow.FIXED_SIZE_BINARY:
		return binary
	default:
		return kinds[column.TypeHolding(id)]
	}
}

// value is one cell of the input.
type value struct {
	kind kind
	// number is a boolean, an integer, a count of days or of microseconds, or a float's width in bits.
	number int64
	float  float64
	text   string
	// nanos is what a time has beyond its microseconds, and zoned says that a timestamp is an instant.
	nanos int64
	zoned bool
	// pastNanos says that it was written with still more digits.
	pastNanos bool
	// overflow says that a date or a time is outside what number may hold. Then number is the count as it came.
	overflow bool
}

// unwrap follows dictionaries, runs and extensions to the plain array that holds a cell. It returns nil for a null.
func unwrap(values arrow.Array, i int) (arrow.Array, int) {
	for {
		switch a := values.(type) {
		case *array.Null:
			return nil, 0
		case *array.RunEndEncoded:
			values, i = a.Values(), a.GetPhysicalIndex(i)
		case *array.Dictionary:
			if a.IsNull(i) {
				return nil, 0
			}
			values, i = a.Dictionary(), a.GetValueIndex(i)
		case array.ExtensionArray:
			values = a.Storage()
		default:
			if values.IsNull(i) {
				return nil, 0
			}
			return values, i
		}
	}
}

// read returns a cell of a plain array. Its text may point into the array.
func read(values arrow.Array, i int) value {
	switch a := values.(type) {
	case interface{ Value(int) string }:
		return value{kind: text, text: a.Value(i)}
	case interface{ Value(int) []byte }:
		bytes := a.Value(i)
		return value{kind: binary, text: unsafe.String(unsafe.SliceData(bytes), len(bytes))}
	case *array.Timestamp:
		t := a.DataType().(*arrow.TimestampType)
		v := inMicros(timestamp, int64(a.Value(i)), t.Unit)
		v.zoned = column.IsZoned(t)
		return v
	case *array.Time32:
		return inMicros(clockTime, int64(a.Value(i)), a.DataType().(*arrow.Time32Type).Unit)
	case *array.Time64:
		return inMicros(clockTime, int64(a.Value(i)), a.DataType().(*arrow.Time64Type).Unit)
	case *array.Date32:
		return value{kind: date, number: int64(a.Value(i)), overflow: !isDay(int64(a.Value(i)))}
	case *array.Date64:
		return inMicros(timestamp, int64(a.Value(i)), arrow.Millisecond)
	case *array.Boolean:
		if a.Value(i) {
			return value{kind: boolean, number: 1}
		}
		return value{kind: boolean}
	case *array.Float16:
		return value{kind: float, number: 32, float: fromHalf(a.Value(i))}
	case *array.Float32:
		return value{kind: float, number: 32, float: float64(a.Value(i))}
	case *array.Float64:
		return value{kind: float, number: 64, float: a.Value(i)}
	default:
		return readNumber(values, i)
	}
}

// fromHalf reads subnormal numbers itself, because arrow-go gives them the wrong exponent.
func fromHalf(half float16.Num) float64 {
	x := float64(half.Float32())
	if bits := half.Uint16(); bits&0x7c00 == 0 {
		return math.Copysign(float64(bits&0x3ff)*0x1p-24, x)
	}
	return x
}

func readNumber(values arrow.Array, i int) value {
	v := value{kind: integer}
	switch a := values.(type) {
	case *array.Int8:
		v.number = int64(a.Value(i))
	case *array.Int16:
		v.number = int64(a.Value(i))
	case *array.Int32:
		v.number = int64(a.Value(i))
	case *array.Int64:
		v.number = a.Value(i)
	case *array.Duration:
		v.number = int64(a.Value(i))
	case *array.Uint8:
		v.number = int64(a.Value(i))
	case *array.Uint16:
		v.number = int64(a.Value(i))
	case *array.Uint32:
		v.number = int64(a.Value(i))
	case *array.Uint64:
		if v.number = int64(a.Value(i)); v.number < 0 {
			return value{kind: digits, text: strconv.FormatUint(a.Value(i), 10)}
		}
	case *array.Decimal32:
		return scaled(big.NewInt(int64(a.Value(i))), a)
	case *array.Decimal64:
		return scaled(big.NewInt(int64(a.Value(i))), a)
	case *array.Decimal128:
		return scaled(a.Value(i).BigInt(), a)
	case *array.Decimal256:
		return scaled(a.Value(i).BigInt(), a)
	}
	return v
}

func scaled(unscaled *big.Int, of arrow.Array) value {
	scale := int(of.DataType().(arrow.DecimalType).GetScale())
	if scale < 0 {
		return value{kind: digits, text: unscaled.String() + strings.Repeat("0", -scale)}
	}
	return value{kind: digits, text: cell.PlacePoint(unscaled.String(), scale)}
}

func inMicros(k kind, count int64, unit arrow.TimeUnit) value {
	if k == clockTime && (count < 0 || count > int64(24*time.Hour/unit.Multiplier())) {
		return value{kind: k, number: count, overflow: true}
	}
	if unit == arrow.Nanosecond {
		micros, nanos := scalar.SplitNanos(count)
		return value{kind: k, number: micros, nanos: nanos}
	}
	factor := int64(unit.Multiplier() / time.Microsecond)
	if count > math.MaxInt64/factor || count < math.MinInt64/factor || !isTimestamp(count*factor) {
		return value{kind: k, number: count, overflow: true}
	}
	return value{kind: k, number: count * factor}
}

// spell returns the value as text, with nothing lost.
func (v value) spell() string {
	switch {
	case v.overflow && (v.number == math.MaxInt64 || v.kind == date && v.number > 0):
		return "infinity"
	case v.overflow && (v.number <= -math.MaxInt64 || v.kind == date):
		return "-infinity"
	case v.kind == clockTime && !v.overflow && v.number == cell.MicrosPerDay:
		return "24:00:00"
	case v.kind == integer || v.overflow:
		return strconv.FormatInt(v.number, 10)
	case v.kind == boolean:
		return strconv.FormatBool(v.number != 0)
	case v.kind == float:
		return cell.FormatFloat(v.float, int(v.number))
	case v.kind == date:
		return snapshot.Date(v.number).String()
	case v.kind == clockTime:
		return cell.FormatTime(v.number, v.nanos)
	case v.kind == timestamp:
		return cell.FormatTimestamp(v.number, v.nanos, v.zoned)
	default:
		return v.text
	}
}

// show returns the value for a message.
func (v value) show() string {
	if v.kind == text || v.kind == binary {
		return cell.Quote(v.text)
	}
	return v.spell()
}

// spellsNull reports whether v is text that stands for null in a column that is not text.
func spellsNull(v value) bool { return v.kind == text && scalar.IsNull(scalar.Trim([]byte(v.text))) }
