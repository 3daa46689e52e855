// Package build turns cells of text into Arrow arrays, in recycled buffers and with no allocation for a cell.
package build

import (
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/recycle"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/ingest/warn"
	"github.com/onceberg/onceberg/internal/input/infer"
	"github.com/onceberg/onceberg/internal/input/record"
	"github.com/onceberg/onceberg/snapshot"
)

// ErrWrongGuess means that a cell would have changed a plan that was made from a sample.
var ErrWrongGuess = errors.New("the sample was misleading")

// Context is what the columns of one batch share. It is not safe for concurrent use.
type Context struct {
	// Observer has the rules and the locale.
	infer.Observer
	// Guessed means that the plans were made from a sample.
	Guessed bool
	// Zone is that of a time with no offset in a timestamptz column.
	Zone *time.Location
	// JSON means that the cells may be JSON strings.
	JSON bool
	// Changed gathers the cells that their columns will not give back as they were written.
	Changed warn.Cells

	row    int64 // That of the cell that is being added, in the batch, or -1 for the name of a folder.
	number scalar.Number
	bytes  []byte
}

// node builds the array of a column, or of a field within one.
type node interface {
	// add appends a value that is not JSON's null. After an error the node needs a truncate.
	add(v record.Value) error
	addNull()
	// addPlain appends cells for as long as they are spelled as programs spell them, and returns how many that was.
	addPlain(data []byte, cells []record.Span) int
	length() int
	isNull(row int) bool
	reserve(rows int)
	truncate(rows int)
	// finish hands the array over and starts a new one.
	finish() arrow.ArrayData
}

func newNode(c *Context, plan *infer.Plan) node {
	switch plan.Field.Type.ID() {
	case arrow.STRING, arrow.BINARY:
		return &bytesNode{c: c, plan: plan, isText: plan.Field.Type.ID() == arrow.STRING}
	case arrow.STRUCT:
		return newStructNode(c, plan)
	case arrow.LIST, arrow.MAP:
		return newListNode(c, plan)
	case arrow.NULL:
		return &nullNode{c: c}
	}
	return newFixedNode(c, plan)
}

// Column builds the arrays of one column, a batch after another.
type Column struct {
	c    *Context
	plan *infer.Plan
	root node
}

// NewColumn returns a builder that follows plan.
func NewColumn(c *Context, plan *infer.Plan) *Column { return &Column{c, plan, newNode(c, plan)} }

// Reserve makes room for an array of so many rows.
func (b *Column) Reserve(rows int) { b.root.reserve(rows) }

// Append adds cells of a chunk whose text is data, from row first of the batch on. A bad cell becomes null, and bad is
// called with its index and its error, which is ErrWrongGuess or a rejection. Append stops, unfinished, if that returns
// false.
func (b *Column) Append(data []byte, cells []record.Span, first int64, bad func(i int, err error) bool) {
	// Where --null names a spelling, or JSON's strings are no numbers or its numbers no text, a cell's looks are not enough.
	var wary func(record.Span) bool
	switch id := b.plan.Field.Type.ID(); {
	case len(b.c.Rules.Nulls) > 0:
		wary = func(s record.Span) bool {
			return s.Kind() == record.String || s.Kind() == record.Literal && id == arrow.STRING || b.c.Rules.NamesNull(s.Text(data))
		}
	case b.c.JSON && id == arrow.STRING && !b.plan.Inferred:
		wary = func(s record.Span) bool { return s.Kind() == record.Literal }
	case b.c.Guessed && b.plan.Inferred && (id == arrow.INT64 || id == arrow.FLOAT64 || id == arrow.BOOL) && b.c.JSON:
		wary = func(s record.Span) bool { return s.Kind() == record.String }
	}
	for i, plainUntil := 0, 0; i < len(cells); i++ {
		if wary == nil {
			plainUntil = len(cells)
		}
		for plainUntil = max(plainUntil, i); plainUntil < len(cells) && !wary(cells[plainUntil]); {
			plainUntil++
		}
		if i += b.root.addPlain(data, cells[i:plainUntil]); i == len(cells) {
			return
		}
		b.c.row = first + int64(i)
		if err := b.appendValue(cells[i].Value(data)); err != nil && !bad(i, err) {
			return
		}
	}
}

// AppendFolder adds the value that a folder's name gives. Its zeros, as in month=03, only keep the folders in order.
func (b *Column) AppendFolder(v record.Value) error {
	b.c.row = -1
	return b.appendValue(v)
}

// changed records a cell for a warning, unless the user named the column's type.
func (c *Context) changed(code snapshot.WarningCode, plan *infer.Plan, text []byte) {
	if !plan.Lossy && c.row >= 0 {
		c.Changed.Add(code, plan.Path, c.row, func() string { return record.Quote(text) })
	}
}

// appendValue adds one cell, or a null if it returns an error.
func (b *Column) appendValue(v record.Value) error {
	if v.Kind == record.Null {
		b.root.addNull()
		return nil
	}
	before := b.root.length()
	err := addTo(b.c, b.root, b.plan, v)
	if err == nil {
		return nil
	}
	b.root.truncate(before)
	b.root.addNull()
	var bad *badValue
	if !errors.As(err, &bad) {
		return err
	}
	return snapshot.Errorf(snapshot.ErrRejected, "%s is %s, which %s", cell.Name(bad.path), bad.text, bad.Reason).WithHint("%s", b.hint(bad))
}

// AppendNulls adds n nulls.
func (b *Column) AppendNulls(n int) {
	for range n {
		b.root.addNull()
	}
}

// Len returns the number of rows so far.
func (b *Column) Len() int { return b.root.length() }

// Finish returns the array, and starts a new one.
func (b *Column) Finish() arrow.Array {
	data := b.root.finish()
	defer data.Release()
	return array.MakeFromData(data)
}

// badValue is a problem with the value of a field that may be deep in a column.
type badValue struct {
	*scalar.Problem
	plan       *infer.Plan
	path, text string
	value      []byte
}

var errRequired = &scalar.Problem{Reason: "is not allowed in a required field", Hint: "Give the field a value."}

// addTo adds any value to n, and names the field in its error.
func addTo(c *Context, n node, plan *infer.Plan, v record.Value) error {
	var err error
	if v.Kind == record.Null {
		n.addNull()
		if !plan.Field.Nullable {
			return &badValue{Problem: errRequired, plan: plan, path: plan.Field.Name, text: "null"}
		}
	} else {
		err = n.add(v)
	}
	if err == nil {
		return nil
	}
	var bad *badValue
	var problem *scalar.Problem
	switch {
	case c.Guessed && plan.Inferred: // Later cells may make the column text.
		return ErrWrongGuess
	case errors.As(err, &bad):
		bad.path = plan.Field.Name + "." + bad.path
	case errors.As(err, &problem):
		return &badValue{problem, plan, plan.Field.Name, record.Quote(v.Text), v.Text}
	}
	return err
}

// validity is a bitmap that takes no memory until the first null.
type validity struct {
	bits  []byte
	nulls int
}

func (v *validity) cover(rows int) {
	from, to := len(v.bits), (rows+7)/8
	if to > from {
		v.bits = recycle.Grow(v.bits, to-from)[:to]
		for i := from; i < to; i++ {
			v.bits[i] = 0xff
		}
	}
}

func (v *validity) setNull(row int) {
	if row>>3 >= len(v.bits) {
		v.cover(row + 512)
	}
	v.bits[row>>3] &^= 1 << (row & 7)
	v.nulls++
}

func (v *validity) isNull(row int) bool {
	return row>>3 < len(v.bits) && v.bits[row>>3]&(1<<(row&7)) == 0
}

// forget undoes the nulls from one row to another.
func (v *validity) forget(from, to int) {
	for row := from; row < to; row++ {
		if v.isNull(row) {
			v.bits[row>>3] |= 1 << (row & 7)
			v.nulls--
		}
	}
}

// data hands the bitmap, the buffers and the children over to an array.
func (v *validity) data(t arrow.DataType, rows int, children []arrow.ArrayData, buffers ...[]byte) arrow.ArrayData {
	wrapped := make([]*memory.Buffer, 1, 1+len(buffers))
	if v.nulls > 0 {
		v.cover(rows)
		wrapped[0] = recycle.Wrap(v.bits[:(rows+7)/8])
	}
	for _, buffer := range buffers {
		wrapped = append(wrapped, recycle.Wrap(buffer))
	}
	data := array.NewData(t, rows, wrapped, children, v.nulls, 0)
	for _, buffer := range wrapped {
		if buffer != nil {
			buffer.Release()
		}
	}
	for _, child := range children {
		child.Release()
	}
	*v = validity{}
	return data
}
