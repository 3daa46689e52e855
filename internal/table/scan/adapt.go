package scan

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/recycle"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/snapshot"
)

// adapter returns a stored array in table form, for the caller to release.
// excused is how many of its slots lie in a struct that is null, and so may be null even in a required field.
type adapter func(stored arrow.ArrayData, excused int) (arrow.ArrayData, error)

func (r resolver) adapter(path string, field iceberg.NestedField, stored arrow.DataType, mapping []iceberg.MappedField) (adapter, error) {
	adapt, err := r.typeAdapter(path, field.Type, stored, mapping)
	switch {
	case err != nil:
		return nil, err
	case adapt == nil:
		return nil, snapshot.Errorf(snapshot.ErrRefused, "its column %q is of type %s, which cannot be read as the table's %s",
			path, stored.Name(), field.Type)
	case !field.Required:
		return adapt, nil
	}
	return func(data arrow.ArrayData, excused int) (arrow.ArrayData, error) {
		if countNulls(data) > excused {
			return nil, snapshot.Errorf(snapshot.ErrRefused, "it has a null in the required column %q", path)
		}
		return adapt(data, excused)
	}, nil
}

// typeAdapter returns nil if stored values cannot be read as t.
func (r resolver) typeAdapter(path string, t iceberg.Type, stored arrow.DataType, mapping []iceberg.MappedField) (adapter, error) {
	want := column.ArrowType(t)
	if stored.ID() == arrow.NULL || want.ID() == arrow.NULL {
		return func(data arrow.ArrayData, _ int) (arrow.ArrayData, error) {
			nulls := column.Nulls(want, data.Len())
			defer nulls.Release()
			return retyped(nulls.Data(), want, nulls.Data().Children()), nil
		}, nil
	}
	if _, nested := t.(iceberg.NestedType); nested && stored.ID() != want.ID() {
		return nil, nil
	}
	// An element, key or value is known by its place: it cannot be added, dropped or renamed.
	inner := func(field iceberg.NestedField, stored arrow.DataType) (member, error) {
		adapt, err := r.adapter(path+"."+field.Name, field, stored, mappedFields(mapping, field.Name))
		return member{adapt: adapt}, err
	}
	switch t := t.(type) {
	case *iceberg.StructType:
		members, err := r.members(path+".", t.FieldList, stored.(*arrow.StructType).Fields(), mapping)
		return structAdapter(want, members), err
	case *iceberg.ListType:
		element, err := inner(t.ElementField(), stored.(*arrow.ListType).Elem())
		return listAdapter(want, element.adapt), err
	case *iceberg.MapType:
		key, err := inner(t.KeyField(), stored.(*arrow.MapType).KeyType())
		if err != nil {
			return nil, err
		}
		value, err := inner(t.ValueField(), stored.(*arrow.MapType).ItemType())
		value.stored = 1
		return listAdapter(want, structAdapter(want.(*arrow.MapType).Elem(), []member{key, value})), err
	default:
		return primitiveAdapter(path, want, stored), nil
	}
}

func structAdapter(want arrow.DataType, members []member) adapter {
	return func(data arrow.ArrayData, excused int) (arrow.ArrayData, error) {
		// Each child spans the struct's whole buffers, of which data may be a slice.
		stored := data.Children()
		slots := stored[0].Len()
		excused = max(excused, countNulls(data)) + slots - data.Len()
		children := make([]arrow.ArrayData, len(members))
		for i, m := range members {
			var err error
			if children[i], err = m.build(func(i int) arrow.ArrayData { return stored[i] }, slots, excused); err != nil {
				return nil, err
			}
			defer children[i].Release()
		}
		return retyped(data, want, children), nil
	}
}

func listAdapter(want arrow.DataType, adaptElements adapter) adapter {
	return func(data arrow.ArrayData, _ int) (arrow.ArrayData, error) {
		elements, err := adaptElements(data.Children()[0], 0)
		if err != nil {
			return nil, err
		}
		defer elements.Release()
		return retyped(data, want, []arrow.ArrayData{elements}), nil
	}
}

// primitiveAdapter allows the spec's promotions, and the other ways in which writers store the same values.
func primitiveAdapter(path string, want, stored arrow.DataType) adapter {
	same := func(data arrow.ArrayData, _ int) (arrow.ArrayData, error) { return retyped(data, want, nil), nil }
	if arrow.TypeEqual(want, stored) {
		return same
	}
	switch want := want.(type) {
	case *arrow.Int32Type, *arrow.Int64Type, *arrow.Float64Type:
		if slices.Contains(narrower[want.ID()], stored.ID()) {
			return widen(want)
		}
	case *arrow.StringType, *arrow.BinaryType:
		if stored.ID() == arrow.STRING || stored.ID() == arrow.BINARY {
			return same
		}
	case *arrow.Decimal128Type:
		if stored, ok := stored.(*arrow.Decimal128Type); ok && stored.Scale == want.Scale && stored.Precision <= want.Precision {
			return same
		}
	case *arrow.Time64Type:
		switch stored.ID() {
		case arrow.TIME32:
			return convert(path, want, func(millis int32) (int64, bool) { return int64(millis) * 1000, true })
		case arrow.TIME64:
			return convert(path, want, nanosToMicros)
		}
	case *arrow.TimestampType: // Old files do not say reliably whether they are in UTC, so the table decides.
		timestamp, ok := stored.(*arrow.TimestampType)
		switch {
		case ok && timestamp.Unit == want.Unit:
			return same
		case ok && timestamp.Unit == arrow.Nanosecond:
			return convert(path, want, nanosToMicros)
		case ok:
			return convert(path, want, times(int64(timestamp.Unit.Multiplier()/want.Unit.Multiplier())))
		case stored.ID() == arrow.DATE32 && !column.IsZoned(want):
			midnight := column.TimestampIn(want).Midnight
			return convert(path, want, func(day int32) (int64, bool) { return midnight(int64(day)) })
		}
	}
	return nil
}

// narrower lists the types whose every value a wider one holds.
var narrower = map[arrow.Type][]arrow.Type{
	arrow.INT32:   {arrow.INT8, arrow.UINT8, arrow.INT16, arrow.UINT16},
	arrow.INT64:   {arrow.INT8, arrow.UINT8, arrow.INT16, arrow.UINT16, arrow.INT32, arrow.UINT32},
	arrow.FLOAT64: {arrow.FLOAT32},
}

func widen(want arrow.DataType) adapter {
	return func(data arrow.ArrayData, _ int) (arrow.ArrayData, error) {
		ctx := compute.WithAllocator(context.Background(), recycle.Allocator)
		wide, err := compute.CastDatum(ctx, &compute.ArrayDatum{Value: data}, compute.UnsafeCastOptions(want))
		if err != nil {
			return nil, err
		}
		return wide.(*compute.ArrayDatum).Value, nil
	}
}

// times returns what changes a count to a unit that is factor times as fine.
func times(factor int64) func(int64) (int64, bool) {
	least, most := math.MinInt64/factor, math.MaxInt64/factor
	return func(count int64) (int64, bool) { return count * factor, count >= least && count <= most }
}

func nanosToMicros(nanos int64) (int64, bool) { return scalar.FloorDiv(nanos, 1000), true }

// convert changes each value. A null's slot holds zero, which always converts.
func convert[From int32 | int64](path string, want arrow.DataType, change func(From) (int64, bool)) adapter {
	return func(data arrow.ArrayData, _ int) (arrow.ArrayData, error) {
		start, end := data.Offset(), data.Offset()+data.Len()
		buffer := recycle.Buffer(end * want.(arrow.FixedWidthDataType).Bytes())
		defer buffer.Release()
		in := arrow.GetData[From](data.Buffers()[1].Bytes())
		out := arrow.GetData[int64](buffer.Bytes())
		for i := start; i < end; i++ {
			var ok bool
			if out[i], ok = change(in[i]); !ok {
				return nil, snapshot.Errorf(snapshot.ErrRefused, "its column %q holds %v, which is out of the table's range", path, in[i])
			}
		}
		return array.NewData(want, data.Len(), []*memory.Buffer{data.Buffers()[0], buffer}, nil, countNulls(data), start), nil
	}
}

func retyped(data arrow.ArrayData, want arrow.DataType, children []arrow.ArrayData) arrow.ArrayData {
	return array.NewData(want, data.Len(), data.Buffers(), children, countNulls(data), data.Offset())
}

// countNulls also serves a slice, which does not know its count.
func countNulls(data arrow.ArrayData) int {
	if nulls := data.NullN(); nulls >= 0 {
		return nulls
	}
	whole := array.MakeFromData(data)
	defer whole.Release()
	return whole.NullN()
}
