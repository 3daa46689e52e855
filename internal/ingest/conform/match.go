package conform

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// target is a column, or a part of one, and where its values come from.
type target struct {
	field iceberg.NestedField
	path  string
	// column is the table's column that it is, or is a part of.
	column iceberg.NestedField
	// source is its index among its siblings in the input, or -1 if the input lacks it.
	source int
	// constant is the text of the value that a column the input lacks gets, if any.
	constant *string
	// lossy lets its values lose their last digits.
	lossy bool
	// spellsUUID says that the input's bytes are a UUID, and that the column is text.
	spellsUUID bool
	children   []target
}

// matcher collects the differences between an input and a table.
type matcher struct {
	differences []string
	evolvable   bool
	dropUnknown bool
}

func (m *matcher) differ(format string, args ...any) {
	m.differences = append(m.differences, fmt.Sprintf(format, args...))
}

func matchColumns(input *arrow.Schema, o Options) ([]target, error) {
	m, casts := &matcher{dropUnknown: o.DropUnknown}, column.NewNames(o.Casts)
	columns := m.siblings(input.Fields(), o.Layout.Schema.Fields(), "", o.Aliases)
	for i := range columns {
		t := &columns[i]
		_, lossy := casts.Find(t.field.Name)
		t.belongTo(t.field, lossy)
		if t.source >= 0 {
			continue
		}
		if value, scoped := scopeValue(o.Scope, t.field.Name); scoped {
			t.constant = &value
		} else if t.field.ID == o.Layout.DateField && !o.Interval.IsZero() {
			if err := t.stamp(o); err != nil {
				return nil, err
			}
		} else if t.field.Required && t.field.WriteDefault == nil && t.field.ID != o.Layout.DayField {
			m.differ("the required column %s is missing", cell.Name(t.path))
		}
	}
	if len(m.differences) == 0 {
		return columns, checkDefaults(columns)
	}
	const mostListed = 10
	if more := len(m.differences) - mostListed; more > 0 {
		m.differences = append(m.differences[:mostListed], fmt.Sprintf("and %d more", more))
	}
	err := snapshot.Errorf(snapshot.ErrRejected, "the input does not fit the table: %s", strings.Join(m.differences, "; "))
	if m.evolvable {
		return nil, err.WithHint("Fix the export, or add --evolve to add new columns and widen types in the same commit.")
	}
	return nil, err.WithHint("Fix the export. `onceberg info` shows the table's columns.")
}

// takesDefault reports whether the target gets its default, because nothing else gives it a value.
func (t *target) takesDefault() bool {
	return t.source < 0 && t.constant == nil && t.field.WriteDefault != nil
}

// checkDefaults fails if a default that is needed cannot be read.
func checkDefaults(targets []target) error {
	for _, t := range targets {
		if t.takesDefault() {
			one, err := cell.WriteDefault.Column(t.field, 1)
			if err != nil {
				return err
			}
			one.Release()
		}
		if err := checkDefaults(t.children); err != nil {
			return err
		}
	}
	return nil
}

func scopeValue(scope map[string]string, name string) (string, bool) {
	names := slices.Sorted(maps.Keys(scope))
	if i, ok := column.NewNames(names).Find(name); ok {
		return scope[names[i]], true
	}
	return "", false
}

func (t *target) belongTo(column iceberg.NestedField, lossy bool) {
	t.column = column
	t.lossy = lossy
	for i := range t.children {
		t.children[i].belongTo(column, lossy)
	}
}

// stamp gives the date column, which the input lacks, the run's day.
func (t *target) stamp(o Options) error {
	start, end := o.Interval.Dates(o.Layout.Zone)
	if id := column.ArrowType(t.field.Type).ID(); id == arrow.TIMESTAMP || !o.Interval.WholeDays() || end != start+1 {
		return snapshot.Errorf(snapshot.ErrRejected, "the input lacks the date column %s", cell.Name(t.path)).
			WithHint("Add it to the export. Only a run of one day, on a table whose date column is a date, can stamp its rows.")
	}
	t.constant = new(start.String())
	return nil
}

// siblings matches the fields of a row or of a struct by name.
func (m *matcher) siblings(given []arrow.Field, fields []iceberg.NestedField, prefix string, aliases map[string]int) []target {
	targets := make([]target, len(fields))
	names := make([]string, len(fields))
	indexes := make([]int, len(fields))
	for i, field := range fields {
		targets[i] = target{field: field, path: prefix + field.Name, source: -1}
		names[i] = field.Name
		indexes[i] = i
	}
	for name, id := range aliases {
		if i := slices.IndexFunc(fields, func(f iceberg.NestedField) bool { return f.ID == id }); i >= 0 {
			names = append(names, name)
			indexes = append(indexes, i)
		}
	}
	known := column.NewNames(names)
	for source, field := range given {
		i, ok := known.Find(field.Name)
		if !ok && m.dropUnknown && prefix == "" {
			continue
		} else if !ok {
			m.unknown(field, prefix, names)
			continue
		}
		t := &targets[indexes[i]]
		if t.source >= 0 {
			m.differ("%s and %s both name the column %s", cell.Quote(given[t.source].Name), cell.Quote(field.Name), cell.Name(t.path))
		}
		t.source = source
		m.types(field, t)
	}
	return targets
}

func (m *matcher) unknown(field arrow.Field, prefix string, names []string) {
	m.evolvable = true
	if len(m.differences) < 10 {
		if meant, ok := suggest.Closest(field.Name, names); ok {
			m.differ("column %s is new (did you mean %s?)", cell.Name(prefix+field.Name), cell.Name(meant))
			return
		}
	}
	m.differ("column %s is new", cell.Name(prefix+field.Name))
}

// types checks that values of the given field can become the target's, and matches what lies within them.
func (m *matcher) types(given arrow.Field, t *target) {
	from := schema.Plain(given.Type)
	child := func(given arrow.Field, field iceberg.NestedField) target {
		inner := target{field: field, path: t.path + "." + field.Name}
		m.types(given, &inner)
		return inner
	}
	fits := from.ID() == arrow.NULL
	switch to := t.field.Type.(type) {
	case *iceberg.StructType:
		if from, ok := from.(*arrow.StructType); ok {
			fits = true
			t.children = m.siblings(from.Fields(), to.FieldList, t.path+".", nil)
		}
	case *iceberg.MapType:
		if from, ok := from.(*arrow.MapType); ok {
			fits = true
			t.children = []target{child(from.KeyField(), to.KeyField()), child(from.ItemField(), to.ValueField())}
		}
	case *iceberg.ListType:
		if from, ok := from.(arrow.ListLikeType); ok {
			fits = true
			t.children = []target{child(from.ElemField(), to.ElementField())}
		}
	case iceberg.UnknownType:
		fits = true // Any type will do, as long as every value is null.
	default:
		fits = fits || castable(from, to)
		t.spellsUUID = column.IsUUID(given) && schema.Is[iceberg.StringType](to)
	}
	if !fits {
		name := from.String()
		if own, err := schema.TypeOf(given); err == nil {
			name = cell.TypeName(own)
		}
		m.differ("column %s is %s, and the table's is %s", cell.Name(t.path), name, cell.TypeName(t.field.Type))
	}
}
