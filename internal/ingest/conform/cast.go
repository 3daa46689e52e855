package conform

import (
	"bytes"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/recycle"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// fill returns one of the table's columns, which the caller releases.
func (p *pass) fill(t target, batch arrow.RecordBatch) arrow.Array {
	to := column.ArrowType(t.field.Type)
	rows := int(batch.NumRows())
	if t.source >= 0 {
		if same := castWhole(batch.Column(t.source), to, t.field.Required); same != nil {
			return same
		}
	}
	builder := array.NewBuilder(recycle.Allocator, to)
	defer builder.Release()
	builder.Reserve(rows)
	switch {
	case t.source >= 0:
		for p.row = range rows {
			p.append(builder, &t, batch.Column(t.source), p.row)
		}
	case t.constant != nil:
		for p.row = range rows {
			p.appendValue(builder, &t, value{kind: text, text: *t.constant})
			if p.row == 0 && builder.NullN() == 0 {
				one := builder.NewArray()
				defer one.Release()
				return Repeat(one, rows)
			}
		}
	case t.takesDefault():
		for range rows {
			p.append(builder, &t, nil, 0)
		}
	default:
		builder.AppendNulls(rows)
	}
	return builder.NewArray()
}

// append casts one cell, of any depth. A bad one is rejected and becomes null.
func (p *pass) append(builder array.Builder, t *target, values arrow.Array, i int) {
	if t.takesDefault() {
		_ = cell.WriteDefault.Append(builder, t.field) // New has checked it.
		return
	}
	if values != nil {
		values, i = unwrap(values, i)
	}
	if values == nil {
		builder.AppendNull()
		if t.field.Required && t.field.ID != p.options.Layout.DayField {
			p.reject("Fix the export.", "%s is null, and the table requires a value", cell.Name(t.path))
		}
		return
	}
	switch b := builder.(type) {
	case *array.NullBuilder:
		b.AppendNull()
		if !t.lossy || !spellsNull(read(values, i)) {
			p.reject(p.hintForUnknown(t), "%s has a value, and a column of the type unknown holds only nulls", cell.Name(t.path))
		}
	case *array.StructBuilder:
		b.Append(true)
		for n := range t.children {
			var field arrow.Array
			if t.children[n].source >= 0 {
				field = values.(*array.Struct).Field(t.children[n].source)
			}
			p.append(b.FieldBuilder(n), &t.children[n], field, i)
		}
	case *array.MapBuilder:
		b.Append(true)
		entries := values.(*array.Map)
		for at, end := entries.ValueOffsets(i); at < end; at++ {
			p.appendEntry(b, t, entries, int(at))
		}
	case *array.ListBuilder:
		b.Append(true)
		list := values.(array.ListLike)
		for at, end := list.ValueOffsets(i); at < end; at++ {
			p.append(b.ValueBuilder(), &t.children[0], list.ListValues(), int(at))
		}
	default:
		v := read(values, i)
		if t.spellsUUID && len(v.text) == len(uuid.Nil) {
			v = value{kind: text, text: uuid.UUID([]byte(v.text)).String()}
		}
		p.appendValue(builder, t, v)
	}
}

// appendEntry leaves out an entry whose key is bad, since a map cannot hold a null one.
func (p *pass) appendEntry(b *array.MapBuilder, t *target, entries *array.Map, at int) {
	key := &t.children[0]
	keys, i := unwrap(entries.Keys(), at)
	switch _, nested := key.field.Type.(iceberg.NestedType); {
	case keys == nil:
		p.reject("Fix the export.", "%s is null", cell.Name(key.path))
		return
	case nested:
		p.append(b.KeyBuilder(), key, keys, i)
	case !p.tryValue(b.KeyBuilder(), key, read(keys, i)):
		return
	}
	p.append(b.ItemBuilder(), &t.children[1], entries.Items(), at)
}

func (p *pass) appendValue(builder array.Builder, t *target, v value) {
	if !p.tryValue(builder, t, v) {
		builder.AppendNull()
	}
}

func (p *pass) tryValue(builder array.Builder, t *target, v value) bool {
	if id := builder.Type().ID(); id == arrow.DATE32 || id == arrow.TIMESTAMP {
		v = readMoment(v, p.options.Dates, column.IsZoned(builder.Type()))
	}
	err := convert(builder, v, t.field.Type, t.lossy, p.clock)
	if err == nil {
		p.watch(t, v, builder.Type())
		return true
	}
	name := cell.Name(t.path)
	to := cell.TypeName(t.field.Type)
	hint := p.hintFor(t, v, err)
	switch {
	case errors.Is(err, cell.ErrDigits):
		p.reject(hint, "%s is %s, which would lose digits as %s", name, v.show(), to)
	case errors.Is(err, cell.ErrRange):
		p.reject(hint, "%s is %s, which is out of range for %s", name, v.show(), to)
	case errors.Is(err, cell.ErrSyntax):
		p.reject(hint, "%s is %s, which is not of type %s", name, v.show(), to)
	default:
		p.reject(hint, "%s is %s, which is %v", name, v.show(), err)
	}
	return false
}

// deriveDay puts each timestamp's day in the derived column. What the input gave for it must agree.
func (p *pass) deriveDay(arrays []arrow.Array) {
	shape := p.options.Layout
	from := p.index(shape.DateField)
	to := p.index(shape.DayField)
	if to < 0 {
		return
	}
	times, given := arrays[from], arrays[to].(*array.Date32)
	defer given.Release()
	buffer := recycle.Buffer(arrow.Date32SizeBytes * times.Len())
	defer buffer.Release()
	days := arrow.GetData[snapshot.Date](buffer.Bytes())[:times.Len()]
	shape.FillDays(times, days)
	if given.NullN() < given.Len() {
		for p.row = range days {
			if given.IsValid(p.row) && snapshot.Date(given.Value(p.row)) != days[p.row] {
				p.reject("The table derives that column. Leave it out of the export, or check --timezone.", "%s is %s, but %s is %s, which is not on that day in %s",
					cell.Name(p.columns[to].path), snapshot.Date(given.Value(p.row)), cell.Name(p.columns[from].path), cell.Show(times, p.row, p.columns[from].field.Type), shape.Zone)
			}
		}
	}
	arrays[to] = datesOf(buffer, days)
}

func datesOf(buffer *memory.Buffer, days []snapshot.Date) arrow.Array {
	var validity *memory.Buffer
	nulls := 0
	for i, day := range days {
		if day != schema.NoDay {
			continue
		}
		nulls++
		if validity == nil {
			validity = memory.NewBufferBytes(bytes.Repeat([]byte{0xff}, (len(days)+7)/8))
		}
		bitutil.ClearBit(validity.Bytes(), i)
	}
	data := array.NewData(arrow.FixedWidthTypes.Date32, len(days), []*memory.Buffer{validity, buffer}, nil, nulls, 0)
	defer data.Release()
	return array.MakeFromData(data)
}
