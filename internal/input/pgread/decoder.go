package pgread

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/recycle"
)

// decodeFunc adds a value that is not null to a decoder's data, or to its elements.
type decodeFunc func(d *decoder, value []byte) error

// decoder gathers one column of a batch in Arrow's layout. arrow-go's builders clear their memory and count each value
// twice, and a value from the server is usually one copy away from its place.
type decoder struct {
	form   arrow.DataType
	decode decodeFunc
	// width is the bytes of a value, or 0 for a type with offsets. A boolean takes a byte until the batch is made.
	width   int
	element *decoder

	rows int
	// nulls lists the rows that are null.
	nulls         []int32
	offsets, data []byte
	// lostBounds says that an array did not start at index 1.
	lostBounds bool
}

func newDecoder(s *shape) *decoder {
	d := &decoder{form: column.ArrowType(s.Type), decode: s.decode}
	if fixed, ok := d.form.(arrow.FixedWidthDataType); ok {
		d.width = (fixed.BitWidth() + 7) / 8
	}
	if s.element != nil {
		d.element = newDecoder(s.element)
	}
	return d
}

// start takes the buffers of a batch, with room for the last one's size.
func (d *decoder) start() {
	d.rows = 0
	d.nulls = d.nulls[:0]
	d.data = recycle.Bytes(len(d.data))[:0]
	if d.width == 0 {
		d.offsets = binary.NativeEndian.AppendUint32(recycle.Bytes(len(d.offsets))[:0], 0)
	}
	if d.element != nil {
		d.element.start()
	}
}

// add takes one value, which is nil for a null.
func (d *decoder) add(value []byte) error {
	if value == nil {
		d.nulls = append(d.nulls, int32(d.rows))
		clear(d.extend(d.width))
	} else if err := d.decode(d, value); err != nil {
		return err
	}
	d.endRow()
	return nil
}

func (d *decoder) endRow() {
	d.rows++
	if d.width > 0 {
		return
	}
	end := len(d.data)
	if d.element != nil {
		end = d.element.rows
	}
	d.offsets = binary.NativeEndian.AppendUint32(recycle.Grow(d.offsets, arrow.Int32SizeBytes), uint32(end))
}

// extend returns n more bytes of the data, to be filled.
func (d *decoder) extend(n int) []byte {
	at := len(d.data)
	if at+n > cap(d.data) {
		d.data = recycle.Grow(d.data, n)
	}
	d.data = d.data[:at+n]
	return d.data[at:]
}

// size returns the bytes that the batch has so far.
func (d *decoder) size() int {
	size := len(d.data) + len(d.offsets)
	for e := d.element; e != nil; e = e.element {
		size += len(e.data) + len(e.offsets)
	}
	return size
}

// finish hands the buffers over. Nothing more may be added until the next start.
func (d *decoder) finish() arrow.ArrayData {
	data := recycle.Wrap(d.data)
	defer data.Release()
	validity := d.validity()
	if validity != nil {
		defer validity.Release()
	}
	if d.form.ID() == arrow.BOOL {
		packBits(d.data)
	}
	if d.width > 0 {
		return array.NewData(d.form, d.rows, []*memory.Buffer{validity, data}, nil, len(d.nulls), 0)
	}
	offsets := recycle.Wrap(d.offsets)
	defer offsets.Release()
	if d.element == nil {
		return array.NewData(d.form, d.rows, []*memory.Buffer{validity, offsets, data}, nil, len(d.nulls), 0)
	}
	elements := d.element.finish()
	defer elements.Release()
	return array.NewData(d.form, d.rows, []*memory.Buffer{validity, offsets}, []arrow.ArrayData{elements}, len(d.nulls), 0)
}

func (d *decoder) validity() *memory.Buffer {
	if len(d.nulls) == 0 {
		return nil
	}
	bits := recycle.Bytes((d.rows + 7) / 8)
	memory.Set(bits, 0xff)
	for _, row := range d.nulls {
		bitutil.ClearBit(bits, int(row))
	}
	return recycle.Wrap(bits)
}

// packBits turns a byte for each value into a bit for each, in place.
func packBits(values []byte) {
	for i, value := range values {
		bitutil.SetBitTo(values, i, value != 0)
	}
}
