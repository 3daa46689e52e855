package build

import (
	"cmp"
	"encoding/binary"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/recycle"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/input/infer"
	"github.com/onceberg/onceberg/internal/input/record"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// fixedNode builds an array whose values all have one width. A boolean takes a byte until the array is finished.
type fixedNode struct {
	c    *Context
	plan *infer.Plan
	id   arrow.Type
	validity
	values      []byte
	width, rows int

	timestamp column.Timestamp
	calendar  scalar.Calendar
	clock     *schema.Clock
}

func newFixedNode(c *Context, plan *infer.Plan) *fixedNode {
	t := plan.Field.Type
	return &fixedNode{
		c: c, plan: plan, id: t.ID(), width: (t.(arrow.FixedWidthDataType).BitWidth() + 7) / 8,
		timestamp: column.TimestampIn(t), clock: schema.NewClock(cmp.Or(c.Zone, time.UTC)),
	}
}

func (n *fixedNode) length() int { return n.rows }

func (n *fixedNode) reserve(rows int) { n.values = recycle.Grow(n.values, rows*n.width) }

// room returns the memory of the next rows, which keep then adds to the array.
func (n *fixedNode) room(rows int) []byte {
	n.reserve(rows)
	return n.values[len(n.values) : len(n.values)+rows*n.width]
}

func (n *fixedNode) keep(rows int) {
	n.rows += rows
	n.values = n.values[:n.rows*n.width]
}

func (n *fixedNode) addNull() {
	clear(n.room(1))
	n.setNull(n.rows)
	n.keep(1)
}

func (n *fixedNode) truncate(rows int) {
	n.forget(rows, n.rows)
	n.keep(rows - n.rows)
}

func (n *fixedNode) finish() arrow.ArrayData {
	values := n.values
	if n.id == arrow.BOOL {
		values = packBits(n.values)
		recycle.Free(n.values)
	}
	data := n.data(n.plan.Field.Type, n.rows, nil, values)
	n.values, n.rows = nil, 0
	return data
}

// packBits returns a bitmap with a bit for each byte, which is 0 or 1.
func packBits(flags []byte) []byte {
	bitmap := recycle.Bytes((len(flags) + 7) / 8)
	for i := range bitmap {
		var eight [8]byte
		if len(flags) >= 8 {
			eight, flags = [8]byte(flags), flags[8:]
		} else {
			copy(eight[:], flags)
		}
		bitmap[i] = byte(binary.LittleEndian.Uint64(eight[:]) * 0x0102040810204080 >> 56)
	}
	return bitmap
}

func (n *fixedNode) add(v record.Value) error {
	text := scalar.Trim(v.Text)
	if n.c.Rules.IsNull(text) {
		n.addNull()
		return nil
	}
	if n.c.Guessed && !n.c.Admits(n.plan, v) {
		return ErrWrongGuess
	}
	var err error
	switch dst := n.room(1); n.id {
	case arrow.BOOL:
		err = parseBoolean(dst, text)
	case arrow.FIXED_SIZE_BINARY:
		err = n.parseBytes(dst, v.Text)
	case arrow.TIME64:
		err = n.parseTime(dst, text)
	case arrow.DATE32, arrow.TIMESTAMP:
		err = n.parseMoment(dst, v.Kind, text)
	default:
		err = n.parseNumber(dst, v.Kind, text)
	}
	if err == nil {
		n.keep(1)
	}
	return err
}

func parseBoolean(dst, text []byte) error {
	value, _, ok := scalar.Boolean(text)
	if !ok {
		if value, ok = scalar.Switch(text); !ok {
			return scalar.ErrNotBoolean
		}
	}
	dst[0] = 0
	if value {
		dst[0] = 1
	}
	return nil
}

// parseBytes takes the spelling that gives the column's width. No text gives it in two ways.
func (n *fixedNode) parseBytes(dst, text []byte) error {
	if len(dst) == 16 && scalar.UUID(dst, scalar.Trim(text)) {
		return nil
	}
	var isHex bool
	if n.c.bytes, isHex = scalar.AppendHex(n.c.bytes[:0], text); !isHex || len(n.c.bytes) != len(dst) {
		n.c.bytes = scalar.AppendEscaped(n.c.bytes[:0], text)
		if len(dst) == 16 && len(n.c.bytes) != len(dst) && !isHex || column.IsUUID(n.plan.Field) {
			return scalar.ErrNotUUID
		}
	}
	if len(n.c.bytes) != len(dst) {
		return scalar.ErrLength
	}
	copy(dst, n.c.bytes)
	return nil
}

func (n *fixedNode) readNumber(kind record.Kind, text []byte, mark byte) (*scalar.Number, error) {
	if kind == record.Literal {
		mark = '.'
	}
	return &n.c.number, n.c.number.Read(text, mark)
}

func (n *fixedNode) parseNumber(dst []byte, kind record.Kind, text []byte) error {
	number, err := n.readNumber(kind, text, n.plan.Marks[n.c.Locale])
	if err != nil {
		return err
	}
	if scalar.LosesPrefix(text) {
		n.c.changed(snapshot.TextChanged, n.plan, text)
	}
	switch t := n.plan.Field.Type.(type) {
	case *arrow.Int32Type:
		var value int64
		value, err = number.Int(32)
		binary.NativeEndian.PutUint32(dst, uint32(value))
	case *arrow.Int64Type:
		var value int64
		value, err = number.Int(64)
		binary.NativeEndian.PutUint64(dst, uint64(value))
	case *arrow.Float32Type:
		var value float32
		value, err = number.Float()
		binary.NativeEndian.PutUint32(dst, math.Float32bits(value))
	case *arrow.Float64Type:
		var value float64
		value, err = number.Double()
		binary.NativeEndian.PutUint64(dst, math.Float64bits(value))
	case *arrow.Decimal128Type:
		arrow.GetData[decimal128.Num](dst)[0], err = number.Decimal(t.Precision, t.Scale, n.plan.Lossy)
	}
	if err == scalar.ErrDigitsLost && n.plan.Lossy { //nolint:errorlint // Problems are never wrapped here.
		return nil
	}
	return err
}
