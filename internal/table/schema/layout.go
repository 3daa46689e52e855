// Package schema knows the shape of a table: its columns, its partitions, which column says when a row is, and in
// which time zone. It defines that shape for a new table, and works it out for an existing one. It does no I/O.
package schema

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/snapshot"
)

// dateName is the name of the default date column, of a stamped or derived one, and of the day's partition.
const dateName = "date"

// Options are the flags that shape a new table. For an existing table they must agree with it.
type Options struct {
	DateColumn string
	TimeZone   string
	// Types maps a column's name to an Iceberg type.
	Types map[string]string
	// PartitionBy holds COL, bucket(N,COL) or truncate(N,COL).
	PartitionBy []string
	// NoPartition leaves out the day's partition too.
	NoPartition bool
	// SortBy names the columns that each file is sorted by.
	SortBy     []string
	Properties map[string]string
	// Scope is the run's scope. A new table gets a column for each name in it that the input lacks.
	Scope map[string]string
	// Evolve lets Types name a column that the table lacks, or a wider type than it has.
	Evolve bool
	// Former says that the options describe the table as it was before an alter, and so need not agree with it.
	Former bool
}

// Layout is the shape of a table. It never changes, and is safe for concurrent use.
type Layout struct {
	Schema *iceberg.Schema
	Spec   iceberg.PartitionSpec
	Order  table.SortOrder
	// Version is the table's format version.
	Version int
	// Zone is where a day begins, and what the clock of a timestamp without zone shows.
	Zone *time.Location
	// DateField is the field that says when a row is: a date, a timestamp or text. It is 0 if there is none.
	DateField int
	// DayField is the date derived from a timestamp DateField, or 0.
	DayField int

	dateChoices  []string // the columns among which no DateField could be chosen
	declared     map[string]iceberg.Type
	nextSchemaID int
	// formerPartitions names the partition fields of every spec that the table has had.
	formerPartitions []string
}

// WithSchema returns the layout under another schema of the same table, which may lack the date column.
func (l *Layout) WithSchema(schema *iceberg.Schema) *Layout {
	other := *l
	other.Schema = schema
	if _, ok := schema.FindTypeByID(l.DateField); !ok {
		other.DateField, other.DayField = 0, 0
	}
	if _, ok := schema.FindTypeByID(l.DayField); !ok {
		other.DayField = 0
	}
	return &other
}

// Same reports whether files written for one layout are right for the other.
func (l *Layout) Same(other *Layout) bool {
	return l.DateField == other.DateField && l.DayField == other.DayField && l.Zone.String() == other.Zone.String() &&
		l.Spec.Equals(other.Spec) && sameOrder(l.Order, other.Order) && sameFields(l.Schema.Fields(), other.Schema.Fields())
}

func sameFields(a, b []iceberg.NestedField) bool {
	return slices.EqualFunc(a, b, func(x, y iceberg.NestedField) bool {
		return x.ID == y.ID && x.Name == y.Name && x.Required == y.Required && x.Type.Equals(y.Type)
	})
}

// FieldIDs finds top-level columns by name, each once. The flag that named them is for the message.
func (l *Layout) FieldIDs(flag string, names []string) ([]int, error) {
	if len(names) == 0 {
		return nil, nil
	}
	columns := indexColumns(l.Schema.Fields())
	var ids []int
	for _, name := range names {
		field, err := columns.need(flag, name, "table")
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, field.ID) {
			ids = append(ids, field.ID)
		}
	}
	return ids, nil
}

// Field returns a field that the schema is known to have.
func (l *Layout) Field(id int) iceberg.NestedField {
	field, _ := l.Schema.FindFieldByID(id)
	return field
}

// columns finds sibling fields by the names that people type.
type columns struct {
	fields []iceberg.NestedField
	names  column.Names
}

func indexColumns(fields []iceberg.NestedField) columns {
	return columns{fields, column.NewNames(namesOf(fields))}
}

func namesOf(fields []iceberg.NestedField) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}

// find returns nil if no field has the name.
func (c columns) find(name string) *iceberg.NestedField {
	if i, ok := c.names.Find(name); ok {
		return &c.fields[i]
	}
	return nil
}

// need is find for a name that a flag gave. The owner of the columns is "table" or "input".
func (c columns) need(flag, name, owner string) (*iceberg.NestedField, error) {
	if field := c.find(name); field != nil {
		return field, nil
	}
	return nil, noSuchColumn(flag, name, owner, namesOf(c.fields))
}

func noSuchColumn(flag, name, owner string, names []string) error {
	err := snapshot.Errorf(snapshot.ErrInvalid, "--%s: the %s has no column %s", strings.TrimLeft(flag, "-"), owner, cell.Quote(name))
	if meant, ok := suggest.Closest(name, names); ok {
		return err.WithHint("Did you mean %s?", cell.Quote(meant))
	}
	if len(names) == 0 {
		return err
	}
	return err.WithHint("Its columns are %s.", listNames(names))
}

func listNames(names []string) string {
	const most = 20
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, cell.Name(name))
	}
	if len(names) > most {
		shown = append(shown, "and more")
	}
	return strings.Join(shown, ", ")
}

// Is reports whether t is a T.
func Is[T iceberg.Type](t iceberg.Type) bool {
	_, ok := t.(T)
	return ok
}

// IsTimestamp reports whether t is a timestamp, with or without a zone.
func IsTimestamp(t iceberg.Type) bool {
	return Is[iceberg.TimestampType](t) || Is[iceberg.TimestampTzType](t)
}

func isDateOrTimestamp(t iceberg.Type) bool { return Is[iceberg.DateType](t) || IsTimestamp(t) }

func canHoldDates(t iceberg.Type) bool { return isDateOrTimestamp(t) || Is[iceberg.StringType](t) }

// Column finds a top-level column by name. The flag that named it is for the message.
func (l *Layout) Column(flag, name string) (*iceberg.NestedField, error) {
	return indexColumns(l.Schema.Fields()).need(flag, name, "table")
}

// NeedDays fails with snapshot.ErrInvalid unless the table's rows belong to days.
func (l *Layout) NeedDays() error {
	if l.DateField != 0 {
		return nil
	}
	if len(l.dateChoices) > 0 {
		return severalDates("table", l.dateChoices).WithHint("Name the one that says which day a row belongs to with --date-column.")
	}
	return snapshot.Errorf(snapshot.ErrInvalid, "the table has no date column, so its rows belong to no interval").
		WithHint("Name one with --date-column, or leave out the interval and use --mode append, merge or overwrite.")
}
