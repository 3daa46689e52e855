package testrows

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
)

// Dates and timestamps stay in the years 1 to 9999, which every engine can show.
const (
	firstDay, lastDay = -719162, 2932896
	microsPerDay      = 86_400_000_000
)

var edgeTexts = []string{
	"", " ", "a", "a\x00", "null", "NA", "007", "..", "a/b%2F+c=d e", "line\nbreak, \"quoted\"", "é", "東京都千代田区丸の内一丁目九番一号東京駅",
	"fifteen letters", "exactly 16 bytes", "fifteen letters😀 and more", "fifteen letters\ud7ff and more",
	"fifteen letters\U0010ffff and more", strings.Repeat("\U0010ffff", 17), strings.Repeat("long ", 30),
}

// value returns one value as Arrow stores it, with a boolean in a byte.
func (m maker) value(t iceberg.Type) []byte {
	le := binary.LittleEndian
	switch t := t.(type) {
	case iceberg.BooleanType:
		return []byte{byte(m.IntN(2))}
	case iceberg.Int32Type:
		return le.AppendUint32(nil, uint32(m.integer(math.MinInt32, math.MaxInt32)))
	case iceberg.DateType:
		return le.AppendUint32(nil, uint32(m.integer(firstDay, lastDay)))
	case iceberg.Int64Type, iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return le.AppendUint64(nil, uint64(m.integer(math.MinInt64, math.MaxInt64)))
	case iceberg.TimeType:
		return le.AppendUint64(nil, uint64(m.integer(0, microsPerDay-1)))
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return le.AppendUint64(nil, uint64(m.integer(firstDay*microsPerDay, (lastDay+1)*microsPerDay-1)))
	case iceberg.Float32Type:
		return le.AppendUint32(nil, math.Float32bits(float32(m.float(math.MaxFloat32, math.SmallestNonzeroFloat32))))
	case iceberg.Float64Type:
		return le.AppendUint64(nil, math.Float64bits(m.float(math.MaxFloat64, math.SmallestNonzeroFloat64)))
	case iceberg.DecimalType:
		v := m.decimal(t.Precision())
		return le.AppendUint64(le.AppendUint64(nil, v.LowBits()), uint64(v.HighBits()))
	case iceberg.StringType:
		return m.text()
	case iceberg.UUIDType:
		return m.bytes(16)
	case iceberg.FixedType:
		return m.bytes(t.Len())
	default:
		return m.bytes(m.IntN(24))
	}
}

func (m maker) integer(lowest, highest int64) int64 {
	if m.IntN(8) == 0 {
		return []int64{lowest, highest, 0, max(-1, lowest)}[m.IntN(4)]
	}
	v := int64(m.Uint64()) >> m.IntN(64)
	for v < lowest || v > highest {
		v /= -3
	}
	return v
}

func (m maker) float(largest, smallest float64) float64 {
	if m.IntN(6) == 0 {
		edges := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), largest, -largest, smallest, 0.1}
		return edges[m.IntN(len(edges))]
	}
	return m.NormFloat64() * math.Pow10(m.IntN(12)-3)
}

// isAmbiguousFloat reports whether value is NaN or -0, on whose equality as a key readers disagree.
func isAmbiguousFloat(t iceberg.Type, value []byte) bool {
	var v float64
	switch t.(type) {
	case iceberg.Float32Type:
		v = float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
	case iceberg.Float64Type:
		v = math.Float64frombits(binary.LittleEndian.Uint64(value))
	}
	return math.IsNaN(v) || v == 0 && math.Signbit(v)
}

func (m maker) decimal(precision int) decimal128.Num {
	v := decimal128.GetMaxValue(int32(precision))
	if m.IntN(8) > 0 {
		v = decimal128.Num{}
		for range m.IntN(precision + 1) {
			v = v.Mul(decimal128.FromU64(10)).Add(decimal128.FromU64(m.Uint64N(10)))
		}
	}
	if m.IntN(2) == 0 {
		return v.Negate()
	}
	return v
}

func (m maker) text() []byte {
	if m.IntN(3) == 0 {
		return []byte(edgeTexts[m.IntN(len(edgeTexts))])
	}
	letters := []rune("abcxyzABC019 -é日😀")
	text := make([]rune, m.IntN(22))
	for i := range text {
		text[i] = letters[m.IntN(len(letters))]
	}
	return []byte(string(text))
}

func (m maker) bytes(length int) []byte {
	value, style := make([]byte, length), m.IntN(8)
	for i := range value {
		switch style {
		case 0:
		case 1:
			value[i] = 0xff
		default:
			value[i] = byte(m.Uint32())
		}
	}
	return value
}
