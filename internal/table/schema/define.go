package schema

import (
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/snapshot"
)

// Define returns the table that a first write of this input creates.
func Define(input *arrow.Schema, o Options, hasInterval bool) (catalogs.Definition, error) {
	zone, err := Zone(o)
	if err != nil {
		return catalogs.Definition{}, err
	}
	properties, err := newProperties(o.Properties)
	if err != nil {
		return catalogs.Definition{}, err
	}
	d := draft{version: o.FormatVersion()}
	if err := d.addColumns(input, o, hasInterval); err != nil {
		return catalogs.Definition{}, err
	}
	schema := iceberg.NewSchema(0, d.fields...)
	spec := iceberg.NewPartitionSpec()
	if !o.NoPartition {
		if spec, err = d.partitionSpec(o.PartitionBy); err != nil {
			return catalogs.Definition{}, err
		}
	}
	order, err := sortOrder(o.SortBy, indexColumns(d.fields), "input")
	if err != nil {
		return catalogs.Definition{}, err
	}
	properties[zoneProperty] = zone.String()
	dateProperties.store(properties, d.date)
	if d.day.ID != 0 {
		dayProperties.store(properties, d.day)
	}
	return catalogs.Definition{Schema: schema, Spec: spec, Order: order, Properties: properties}, nil
}

// draft is a new table while its columns are being chosen.
type draft struct {
	version   int
	fields    []iceberg.NestedField
	ids       numbering
	declared  declarations
	date, day iceberg.NestedField // with an ID of 0 if there is none
}

func (d *draft) addColumns(input *arrow.Schema, o Options, hasInterval bool) error {
	declared, err := parseDeclared(o.Types)
	if err != nil {
		return err
	}
	if err := checkVersion("type", declared, d.version, newTableInV3); err != nil {
		return err
	}
	d.declared = newDeclarations(declared)
	if err := d.addInput(input); err != nil {
		return err
	}
	if err := d.addScope(o.Scope); err != nil {
		return err
	}
	// A table with no partitions has days only if they are asked for.
	if !o.NoPartition || hasInterval || o.DateColumn != "" {
		if err := d.chooseDate(o.DateColumn, hasInterval); err != nil {
			return err
		}
	}
	if IsTimestamp(d.date.Type) && !o.NoPartition {
		d.day = d.ids.field(d.freeName(dateName, "date_day"), iceberg.DateType{})
		d.fields = append(d.fields, d.day)
	}
	if len(d.fields) == 0 {
		return snapshot.Errorf(snapshot.ErrRejected, "the input has no columns to make a table from")
	}
	all := indexColumns(d.fields)
	for _, name := range d.declared.spelled {
		if _, err := all.need("type", name, "input"); err != nil {
			return err
		}
	}
	return checkSchema(d.fields)
}

// add appends a column, of type t unless --type names another.
func (d *draft) add(name string, t iceberg.Type) iceberg.NestedField {
	if declared := d.declared.find(name); declared != nil {
		t = declared
	}
	d.fields = append(d.fields, d.ids.field(name, t))
	return d.fields[len(d.fields)-1]
}

func (d *draft) addInput(input *arrow.Schema) error {
	for _, field := range input.Fields() {
		t, err := offeredBy(field, d.version)
		if err != nil && d.declared.find(field.Name) == nil {
			return err
		}
		d.add(field.Name, t)
	}
	if err := checkNames(namesOf(d.fields), "the input"); err != nil {
		return err
	}
	return nil
}

// addScope adds the scope's columns that the input lacks, except where the name looks like a typing mistake.
func (d *draft) addScope(scope map[string]string) error {
	given := namesOf(d.fields)
	for _, name := range sortedKeys(scope) {
		if indexColumns(d.fields).find(name) != nil {
			continue
		}
		if _, mistyped := suggest.Closest(name, given); mistyped && d.declared.find(name) == nil || column.Fold(name) == "" {
			return noSuchColumn("scope", name, "input", given)
		}
		d.add(name, iceberg.StringType{})
	}
	return nil
}

func (d *draft) chooseDate(named string, hasInterval bool) error {
	field, err := d.findDate(named, hasInterval)
	switch {
	case err != nil:
		return err
	case field == nil && !hasInterval:
		return nil
	case field == nil:
		d.date = d.add(dateName, iceberg.DateType{})
	default:
		if Is[iceberg.StringType](field.Type) && d.declared.find(field.Name) == nil {
			field.Type = iceberg.DateType{}
		}
		d.date = *field
	}
	if !canHoldDates(d.date.Type) {
		name := cell.Name(d.date.Name)
		return snapshot.Errorf(snapshot.ErrInvalid, "the date column %s is %s, not a date or a timestamp", name, cell.TypeName(d.date.Type)).
			WithHint("Name another with --date-column, or say how to read it with --type %s=date.", name)
	}
	return nil
}

// findDate returns the input's date column, or nil if the rows are to be stamped.
func (d *draft) findDate(named string, hasInterval bool) (*iceberg.NestedField, error) {
	all := indexColumns(d.fields)
	if column.Fold(named) == dateName {
		return all.find(named), nil
	}
	if named != "" {
		return all.need("date-column", named, "input")
	}
	switch choices := defaultDates(all); {
	case len(choices) == 1:
		return choices[0], nil
	case len(choices) > 1:
		otherwise := "--no-partition makes a table with no days."
		if hasInterval {
			otherwise = "--date-column date stamps the rows with --date."
		}
		return nil, severalDates("input", choiceNames(choices)).
			WithHint("Name the one that says which day a row belongs to with --date-column. If none does, %s", otherwise)
	case hasInterval:
		return all.find(dateName), nil // A column of that name and another type is in the way of the stamp.
	}
	return nil, nil
}

// defaultDates returns the column named date, or else all dates and timestamps.
func defaultDates(all columns) []*iceberg.NestedField {
	if field := all.find(dateName); field != nil && canHoldDates(field.Type) {
		return []*iceberg.NestedField{field}
	}
	var choices []*iceberg.NestedField
	for i, field := range all.fields {
		if isDateOrTimestamp(field.Type) {
			choices = append(choices, &all.fields[i])
		}
	}
	return choices
}

func choiceNames(choices []*iceberg.NestedField) []string {
	names := make([]string, len(choices))
	for i, field := range choices {
		names[i] = field.Name
	}
	return names
}

func severalDates(owner string, names []string) *snapshot.Error {
	return snapshot.Errorf(snapshot.ErrInvalid, "the %s has several date or timestamp columns: %s", owner, listNames(names))
}

// freeName returns the first of names that no column has, or else the last of them with a number.
func (d *draft) freeName(names ...string) string {
	for n := 0; ; n++ {
		name := names[min(n, len(names)-1)]
		if n >= len(names) {
			name += "_" + strconv.Itoa(n-len(names)+2)
		}
		if !slices.ContainsFunc(d.fields, func(f iceberg.NestedField) bool { return column.Fold(f.Name) == column.Fold(name) }) {
			return name
		}
	}
}

// declarations finds the type that --type gave a column.
type declarations struct {
	types   map[string]iceberg.Type
	spelled []string
	names   column.Names
}

func newDeclarations(types map[string]iceberg.Type) declarations {
	spelled := sortedKeys(types)
	return declarations{types, spelled, column.NewNames(spelled)}
}

func (d declarations) find(name string) iceberg.Type {
	if i, ok := d.names.Find(name); ok {
		return d.types[d.spelled[i]]
	}
	return nil
}
