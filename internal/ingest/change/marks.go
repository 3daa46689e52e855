// Package change reads a run's rows as changes to the table's: it tells the deletes among them, and works out which rows
// they leave once they have met the stored ones.
package change

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/take"
	"github.com/onceberg/onceberg/internal/table/schema"
)

// The fields that changes may have beside the table's. Their IDs count towards digests, and so never change.
const (
	// MarkerField says which rows are deletes, unless the table has that column.
	MarkerField = 1<<30 - 1
	// LackingField names the columns that a row lacks, as writer.Request describes.
	LackingField = 1<<30 - 2
	// LackingColumn is its name.
	LackingColumn = "onceberg.lacking"
)

// Layout returns the layout in which changes to a table are read. No column is required there, since a delete, or a
// row that keeps stored values, need not fill them. marker is empty if no row is a delete.
func Layout(table *schema.Layout, marker string, keeps bool) *schema.Layout {
	if marker == "" && !keeps {
		return table
	}
	fields := table.Schema.Fields()
	for i := range fields {
		fields[i].Required = false
	}
	if _, err := table.Column("", marker); marker != "" && err != nil {
		fields = append(fields, iceberg.NestedField{ID: MarkerField, Name: marker, Type: iceberg.StringType{}})
	}
	if keeps {
		fields = append(fields, iceberg.NestedField{ID: LackingField, Name: LackingColumn, Type: iceberg.StringType{}})
	}
	return table.WithSchema(iceberg.NewSchema(table.Schema.ID, fields...))
}

// Marks says which changes are deletes. The zero value means none.
type Marks struct {
	// All means every one.
	All bool
	// Column has Value in a delete.
	Column, Value string
}

// Deletes says of each row of a batch in the table form of a Layout whether it is a delete.
func (m Marks) Deletes(batch arrow.RecordBatch) []bool {
	deletes := slices.Repeat([]bool{m.All}, int(batch.NumRows()))
	if m.Column == "" {
		return deletes
	}
	at := batch.Schema().FieldIndices(m.Column)[0]
	values := batch.Column(at)
	spell := cell.Text(batch.Schema().Field(at), values)
	var text []byte
	last, isMark := "", m.isMark("")
	for i := range deletes {
		if column.IsNull(values, i) {
			continue
		}
		if text = spell(text[:0], i); string(text) != last {
			last = string(text)
			isMark = m.isMark(last)
		}
		deletes[i] = isMark
	}
	return deletes
}

// isMark allows for the spellings that exports give one value, such as True for true and 1.0 for 1. To miss one would
// store a delete as a row.
func (m Marks) isMark(text string) bool {
	text, value := strings.TrimSpace(text), strings.TrimSpace(m.Value)
	if strings.EqualFold(text, value) || cell.SameNumber(text, value) {
		return true
	}
	given, givenErr := cell.ParseBool(text)
	wanted, wantedErr := cell.ParseBool(value)
	return givenErr == nil && wantedErr == nil && given == wanted
}

// Split returns the rows of a batch that are not deletes, and those that are. The caller releases both.
func (m Marks) Split(batch arrow.RecordBatch) (rows, deletes arrow.RecordBatch) {
	marked := m.Deletes(batch)
	deletes = take.Where(batch, marked)
	for i := range marked {
		marked[i] = !marked[i]
	}
	return take.Where(batch, marked), deletes
}

// position returns where a schema has a top-level field, or -1.
func position(of *iceberg.Schema, fieldID int) int {
	return slices.IndexFunc(of.Fields(), func(f iceberg.NestedField) bool { return f.ID == fieldID })
}

// Stored returns an input's columns without those that only describe its changes.
func Stored(input *arrow.Schema, marker string) *arrow.Schema {
	return arrow.NewSchema(slices.DeleteFunc(input.Fields(), func(field arrow.Field) bool {
		return field.Name == LackingColumn || marker != "" && column.Fold(field.Name) == column.Fold(marker)
	}), nil)
}
