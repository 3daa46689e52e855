package build

import (
	"strconv"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/input/record"
)

// These loops take only cells that could not change a plan, so they need not ask whether it admits them.

func (n *fixedNode) addPlain(data []byte, cells []record.Span) int {
	if len(cells) == 0 || cells[0].Kind() == record.Null {
		return 0
	}
	dst := n.room(len(cells))
	mark := n.plan.Marks[n.c.Locale]
	done := 0
	switch n.id {
	case arrow.BOOL:
		done = plainBooleans(dst, data, cells)
	case arrow.INT32:
		done = plainIntegers(arrow.GetData[int32](dst), data, cells)
	case arrow.INT64:
		done = plainIntegers(arrow.GetData[int64](dst), data, cells)
	case arrow.FLOAT32:
		done = plainFloats(arrow.GetData[float32](dst), data, cells, mark)
	case arrow.FLOAT64:
		done = n.plainDoubles(arrow.GetData[float64](dst), data, cells, mark)
	case arrow.DECIMAL128:
		done = plainDecimals(arrow.GetData[decimal128.Num](dst), data, cells, mark, n.plan.Field.Type.(*arrow.Decimal128Type))
	case arrow.DATE32:
		done = n.plainDates(arrow.GetData[int32](dst), data, cells)
	case arrow.TIMESTAMP:
		done = n.plainTimestamps(arrow.GetData[int64](dst), data, cells)
	}
	n.keep(done)
	return done
}

func plainBooleans(dst, data []byte, cells []record.Span) int {
	for i, cell := range cells {
		switch string(cell.Text(data)) {
		case "false", "False", "FALSE", "f":
			dst[i] = 0
		case "true", "True", "TRUE", "t":
			dst[i] = 1
		default:
			return i
		}
	}
	return len(cells)
}

func plainIntegers[T int32 | int64](dst []T, data []byte, cells []record.Span) int {
	dst = dst[:len(cells)]
	for i, cell := range cells {
		value, ok := scalar.QuickInt(cell.Text(data))
		if !ok || int64(T(value)) != value {
			return i
		}
		dst[i] = T(value)
	}
	return len(cells)
}

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// plainFloats takes up to 6 digits, which any float holds.
func plainFloats(dst []float32, data []byte, cells []record.Span, mark byte) int {
	dst = dst[:len(cells)]
	for i, cell := range cells {
		value, places, ok := scalar.QuickDecimal(cell.Text(data), mark)
		if !ok || value <= -1e6 || value >= 1e6 {
			return i
		}
		dst[i] = float32(float64(value) / float64(powersOfTen[places]))
	}
	return len(cells)
}

// plainDoubles takes up to 15 digits, which any double holds and one division rounds correctly, and the longer numbers
// that are the shortest spelling of a double.
func (n *fixedNode) plainDoubles(dst []float64, data []byte, cells []record.Span, mark byte) int {
	dst = dst[:len(cells)]
	for i, cell := range cells {
		text := cell.Text(data)
		if value, places, ok := scalar.QuickDecimal(text, mark); ok && value > -1e15 && value < 1e15 {
			dst[i] = float64(value) / float64(powersOfTen[places])
			continue
		}
		if mark != '.' || len(text) < 16 {
			return i
		}
		value, err := strconv.ParseFloat(unsafe.String(&text[0], len(text)), 64)
		if err != nil || value <= -1e15 || value >= 1e15 {
			return i
		}
		if n.c.bytes = strconv.AppendFloat(n.c.bytes[:0], value, 'f', -1, 64); string(n.c.bytes) != string(text) {
			return i
		}
		dst[i] = value
	}
	return len(cells)
}

func plainDecimals(dst []decimal128.Num, data []byte, cells []record.Span, mark byte, t *arrow.Decimal128Type) int {
	dst = dst[:len(cells)]
	digits := min(int(t.Precision), len(powersOfTen)-1)
	for i, cell := range cells {
		value, places, ok := scalar.QuickDecimal(cell.Text(data), mark)
		padding := int(t.Scale) - places
		if !ok || padding < 0 || padding > digits || max(value, -value) >= powersOfTen[digits-padding] {
			return i
		}
		value *= powersOfTen[padding]
		dst[i] = decimal128.New(value>>63, uint64(value))
	}
	return len(cells)
}

func (n *fixedNode) plainDates(dst []int32, data []byte, cells []record.Span) int {
	if !n.c.Rules.Dates.TakesISO() {
		return 0
	}
	dst = dst[:len(cells)]
	for i, cell := range cells {
		text := cell.Text(data)
		day, ok := n.calendar.Day(text)
		if !ok || len(text) != len("2006-01-02") {
			return i
		}
		dst[i] = day
	}
	return len(cells)
}

func (n *fixedNode) plainTimestamps(dst []int64, data []byte, cells []record.Span) int {
	if !n.c.Rules.Dates.TakesISO() {
		return 0
	}
	dst = dst[:len(cells)]
	t := n.timestamp
	for i, cell := range cells {
		var micros, nanos int64
		var zoned, ok bool
		if t.Nanos {
			micros, nanos, zoned, ok = n.calendar.FineTimestamp(cell.Text(data))
			ok = ok && max(micros, -micros) < (scalar.MaxNanoDay-2)*scalar.MicrosPerDay
		} else {
			micros, zoned, ok = n.calendar.Timestamp(cell.Text(data))
		}
		if !ok || zoned && !t.Zoned {
			return i
		}
		if t.Zoned && !zoned {
			var err error
			if micros, err = n.instant(micros); err != nil {
				return i
			}
		}
		dst[i], _ = t.Count(micros, nanos)
	}
	return len(cells)
}
