package scan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/scalar"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/recycle"
	"github.com/onceberg/onceberg/internal/format/parquetread"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// request is the columns that are wanted of a file.
type request struct {
	fields   []iceberg.NestedField // Two may come from one column.
	mapping  iceberg.NameMapping   // Gives IDs to the file's fields that have none.
	complete bool                  // Whether it is an error for the file to lack even an optional field.
}

// projection turns one file's batches into the table form of a request.
type projection struct {
	schema  *arrow.Schema
	columns []int // The file's columns to read.
	members []member
}

// member makes one field of a row or of a struct, from a stored field or from nothing.
type member struct {
	stored  int // The index of the stored field, or -1.
	adapt   adapter
	missing func(rows int) (arrow.Array, error)
}

// resolver matches the fields of a request with those of one file.
type resolver struct {
	file     iceberg.DataFile
	spec     *iceberg.PartitionSpec
	complete bool
}

const mappingHint = "Set the table property schema.name-mapping.default, as engines do when they add files, or rewrite the file."

func newProjection(stored *arrow.Schema, want request, file iceberg.DataFile, spec *iceberg.PartitionSpec) (*projection, error) {
	if err := schema.CheckReadable(want.fields); err != nil {
		return nil, err
	}
	fields := stored.Fields()
	identified := func(field arrow.Field) bool { _, ok := fieldID(field, want.mapping); return ok }
	if len(want.fields) > 0 && !slices.ContainsFunc(fields, identified) {
		return nil, snapshot.Errorf(snapshot.ErrRefused, "its columns have no field IDs, and the table maps none of their names").
			WithHint(mappingHint)
	}
	members, err := resolver{file, spec, want.complete}.members("", want.fields, fields, want.mapping)
	if err != nil {
		return nil, err
	}
	p := &projection{columns: []int{}, members: members}
	places := map[int]int{}
	tableForm := make([]arrow.Field, len(members))
	for i, m := range members {
		tableForm[i] = column.ArrowField(want.fields[i].Name, want.fields[i].Type, want.fields[i].Required)
		if m.stored < 0 {
			continue
		}
		if _, ok := places[m.stored]; !ok {
			places[m.stored] = len(p.columns)
			p.columns = append(p.columns, m.stored)
		}
		members[i].stored = places[m.stored]
	}
	p.schema = arrow.NewSchema(tableForm, nil)
	return p, nil
}

// keepNanos asks a file for the nanoseconds of the columns that want them, and reports whether that changed its schema.
func (p *projection) keepNanos(file *parquetread.File) (changed bool) {
	for i, m := range p.members {
		if m.stored >= 0 && column.Holds(p.schema.Field(i).Type, column.InNanos) && file.KeepNanos(p.columns[m.stored]) {
			changed = true
		}
	}
	return changed
}

func (p *projection) apply(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	arrays := make([]arrow.Array, len(p.members))
	for i, m := range p.members {
		data, err := m.build(func(i int) arrow.ArrayData { return batch.Column(i).Data() }, int(batch.NumRows()), 0)
		if err != nil {
			return nil, err
		}
		arrays[i] = array.MakeFromData(data)
		data.Release()
		defer arrays[i].Release()
	}
	return array.NewRecordBatch(p.schema, arrays, batch.NumRows()), nil
}

func (m member) build(stored func(int) arrow.ArrayData, rows, excused int) (arrow.ArrayData, error) {
	if m.stored >= 0 {
		return m.adapt(stored(m.stored), excused)
	}
	filled, err := m.missing(rows)
	if err != nil {
		return nil, err
	}
	defer filled.Release()
	filled.Data().Retain()
	return filled.Data(), nil
}

// members finds each wanted field among the stored fields of one struct. prefix is the path to that struct.
func (r resolver) members(prefix string, wanted []iceberg.NestedField, stored []arrow.Field, mapping []iceberg.MappedField) ([]member, error) {
	byID := map[int]int{}
	var unidentified []string
	for i, field := range stored {
		id, ok := fieldID(field, mapping)
		if !ok {
			unidentified = append(unidentified, field.Name)
		} else if other, taken := byID[id]; taken {
			return nil, snapshot.Errorf(snapshot.ErrRefused, "its columns %q and %q both have the field ID %d",
				prefix+stored[other].Name, prefix+field.Name, id)
		} else {
			byID[id] = i
		}
	}
	members := make([]member, len(wanted))
	for i, field := range wanted {
		var err error
		if index, ok := byID[field.ID]; ok {
			members[i].stored = index
			members[i].adapt, err = r.adapter(prefix+field.Name, field, stored[index].Type, mappedFields(mapping, stored[index].Name))
		} else {
			members[i].stored = -1
			members[i].missing, err = r.filler(prefix+field.Name, field, unidentified)
		}
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}

// filler makes a field that the file lacks: from its partition value, its default, or else as nulls, unless anything
// suggests that the file does hold it.
func (r resolver) filler(path string, field iceberg.NestedField, unidentified []string) (func(int) (arrow.Array, error), error) {
	dataType := column.ArrowType(field.Type)
	if r.spec == nil {
		return nil, snapshot.Errorf(snapshot.ErrRefused, "it has the partition spec %d, which the table lacks", r.file.SpecID())
	}
	value, partitioned := identityValues(r.file, r.spec)[field.ID]
	nulls, counted := r.file.NullValueCounts()[field.ID]
	switch {
	case dataType.ID() == arrow.NULL:
	case value != nil:
		constant := scalarOf(column.PlainValueAs(value, field.Type), dataType)
		if constant == nil {
			return nil, snapshot.Errorf(snapshot.ErrRefused, "its partition value for column %q is not of type %s", path, field.Type)
		}
		return func(rows int) (arrow.Array, error) {
			return scalar.MakeArrayFromScalar(constant, rows, recycle.Allocator)
		}, nil
	case slices.ContainsFunc(unidentified, func(name string) bool { return strings.EqualFold(name, field.Name) }):
		return nil, snapshot.Errorf(snapshot.ErrRefused, "its column %q has no field ID, and the table does not map its name", path).
			WithHint(mappingHint)
	case field.Required && field.InitialDefault == nil || r.complete && !partitioned || counted && nulls < r.file.ValueCounts()[field.ID]:
		return nil, snapshot.Errorf(snapshot.ErrRefused, "it should hold column %q, and has no field with the ID %d", path, field.ID)
	case field.InitialDefault != nil && !partitioned:
		return func(rows int) (arrow.Array, error) { return cell.InitialDefault.Column(field, rows) }, nil
	}
	return func(rows int) (arrow.Array, error) { return column.Nulls(dataType, rows), nil }, nil
}

func fieldID(field arrow.Field, mapping []iceberg.MappedField) (int, bool) {
	if text, ok := field.Metadata.GetValue(parquetread.FieldIDKey); ok {
		id, err := strconv.Atoi(text)
		return id, err == nil
	}
	if mapped := findMapped(mapping, field.Name); mapped != nil && mapped.FieldID != nil {
		return *mapped.FieldID, true
	}
	return 0, false
}

func mappedFields(mapping []iceberg.MappedField, name string) []iceberg.MappedField {
	if mapped := findMapped(mapping, name); mapped != nil {
		return mapped.Fields
	}
	return nil
}

func findMapped(mapping []iceberg.MappedField, name string) *iceberg.MappedField {
	for i := range mapping {
		if slices.Contains(mapping[i].Names, name) {
			return &mapping[i]
		}
	}
	return nil
}
