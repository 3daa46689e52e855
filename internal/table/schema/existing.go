package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/snapshot"
)

// Of returns the layout of a table that is to be written, ours or another engine's.
// It fails with snapshot.ErrRefused if we cannot write the table, and with snapshot.ErrInvalid if o disagrees with it.
func Of(md table.Metadata, o Options) (*Layout, error) {
	if err := CheckFormat(md); err != nil {
		return nil, err
	}
	if o.Former {
		o = Options{TimeZone: o.TimeZone}
	}
	l, err := load(md, o)
	if err != nil {
		return nil, err
	}
	if err := l.checkSpec(); err != nil {
		return nil, err
	}
	if l.declared, err = parseDeclared(o.Types); err != nil {
		return nil, err
	}
	if err := checkVersion("type", l.declared, l.Version, upgradeToV3); err != nil {
		return nil, err
	}
	if err := l.agree(md, o); err != nil {
		return nil, err
	}
	return l, nil
}

// CheckFormat fails with snapshot.ErrRefused unless we write the table's format version, and all that it uses.
func CheckFormat(md table.Metadata) error {
	if md.Version() > 1 {
		return CheckFeatures(md)
	}
	return snapshot.Errorf(snapshot.ErrRefused, "the table is in Iceberg format v1, and onceberg writes v2 and v3").
		WithHint("Upgrade it with `onceberg alter TABLE --format-version 2`, once all its readers can read v2.")
}

// ForReading returns the layout of any table, even one that we cannot write.
func ForReading(md table.Metadata) (*Layout, error) { return load(md, Options{}) }

func load(md table.Metadata, o Options) (*Layout, error) {
	l := &Layout{Schema: md.CurrentSchema(), Spec: md.PartitionSpec(), Order: md.SortOrder(), Version: md.Version()}
	all := indexColumns(l.Schema.Fields())
	schemas := md.Schemas()
	properties := md.Properties()
	for _, schema := range schemas {
		l.nextSchemaID = max(l.nextSchemaID, schema.ID+1)
	}
	for _, spec := range md.PartitionSpecs() {
		for _, field := range spec.Fields() {
			l.formerPartitions = append(l.formerPartitions, field.Name)
		}
	}
	if err := l.loadZone(properties[zoneProperty], o); err != nil {
		return nil, err
	}
	date := dateProperties.load(properties, schemas, all.fields)
	if date == nil || !canHoldDates(date.Type) {
		return l, l.inferDate(all, o.DateColumn, properties[dateProperties.id()] == "0")
	}
	l.DateField = date.ID
	if day := dayProperties.load(properties, schemas, all.fields); day != nil && Is[iceberg.DateType](day.Type) && IsTimestamp(date.Type) {
		l.DayField = day.ID
	}
	if named := all.find(o.DateColumn); o.DateColumn != "" && (named == nil || named.ID != date.ID) {
		return nil, otherDateColumn(o.DateColumn, []string{date.Name})
	}
	return l, nil
}

func (l *Layout) loadZone(stored string, o Options) (err error) {
	if l.Zone, err = Zone(o); err != nil || stored == "" {
		return err
	}
	given := l.Zone
	if l.Zone, err = Zone(Options{TimeZone: stored}); err != nil {
		return snapshot.Errorf(snapshot.ErrRefused, "the table's property %s is %s, which is not a known time zone", zoneProperty, cell.Quote(stored))
	}
	if o.TimeZone != "" && given.String() != l.Zone.String() {
		return disagreement("--timezone "+given.String(), "its days begin in "+l.Zone.String())
	}
	return nil
}

// inferDate finds the date column of a table that does not record one. One that we made without days keeps none,
// unless it is named or the table has been partitioned by it since.
func (l *Layout) inferDate(all columns, named string, madeWithoutDays bool) error {
	choices := l.partitionedDates(all, func(f iceberg.NestedField) bool { return isDateOrTimestamp(f.Type) })
	if named != "" {
		if madeWithoutDays && column.Fold(named) == dateName && all.find(named) == nil {
			return nil
		}
		return l.nameDate(all, named, choices)
	}
	if len(choices) == 0 && !madeWithoutDays {
		choices = l.partitionedDates(all, func(f iceberg.NestedField) bool { return Is[iceberg.StringType](f.Type) && soundsLikeDay(f.Name) })
	}
	if len(choices) == 0 && !madeWithoutDays {
		// Text that is named date but is no partition may be spelled any way at all, so it has to be asked for.
		choices = slices.DeleteFunc(defaultDates(all), func(f *iceberg.NestedField) bool { return !isDateOrTimestamp(f.Type) })
	}
	if byName := all.find(dateName); slices.Contains(choices, byName) {
		l.DateField = byName.ID
	} else if len(choices) == 1 {
		l.DateField = choices[0].ID
	} else {
		l.dateChoices = choiceNames(choices)
	}
	return nil
}

func (l *Layout) nameDate(all columns, named string, partitioned []*iceberg.NestedField) error {
	field, err := all.need("date-column", named, "table")
	if err != nil {
		return err
	}
	if !canHoldDates(field.Type) {
		return disagreement("--date-column "+cell.Name(named), "that column is "+cell.TypeName(field.Type)+", not a date, a timestamp or text")
	}
	byField := l.partitionedDates(all, func(f iceberg.NestedField) bool { return f.ID == field.ID })
	if len(partitioned) > 0 && len(byField) == 0 {
		return otherDateColumn(named, choiceNames(partitioned))
	}
	l.DateField = field.ID
	return nil
}

// partitionedDates returns the wanted columns by which the table is partitioned in order of time.
func (l *Layout) partitionedDates(all columns, wanted func(iceberg.NestedField) bool) []*iceberg.NestedField {
	var found []*iceberg.NestedField
	for i, field := range all.fields {
		byTime := func(p iceberg.PartitionField) bool { return KeepsTime(p.Transform) }
		if wanted(field) && slices.ContainsFunc(l.Spec.FieldsBySourceID(field.ID), byTime) {
			found = append(found, &all.fields[i])
		}
	}
	return found
}

// soundsLikeDay reports whether people give this name to a text partition of days: dt, ds, event_date and the like.
func soundsLikeDay(name string) bool {
	return slices.ContainsFunc(strings.Split(column.Fold(name), "_"), func(word string) bool {
		return word == "dt" || word == "ds" || word == dateName || word == "datestr"
	}) || column.Fold(name) == "day" || strings.HasSuffix(column.Fold(name), "_day")
}

func (l *Layout) checkSpec() error {
	for _, field := range PartitionFields(&l.Spec) {
		source, found := l.Schema.FindTypeByID(field.SourceID())
		switch field.Transform.(type) {
		case iceberg.VoidTransform:
			continue
		case iceberg.IdentityTransform, iceberg.BucketTransform, iceberg.TruncateTransform,
			iceberg.YearTransform, iceberg.MonthTransform, iceberg.DayTransform, iceberg.HourTransform:
			if found && len(field.SourceIDs) == 1 && field.Transform.CanTransform(source) {
				continue
			}
		}
		return uncomputable(field)
	}
	return nil
}

// agree checks the types, partitions, order and properties of o against the table.
func (l *Layout) agree(md table.Metadata, o Options) error {
	all := indexColumns(l.Schema.Fields())
	for _, name := range sortedKeys(l.declared) {
		if err := agreeOnType(md, all, name, l.declared[name], o.Evolve); err != nil {
			return err
		}
	}
	if o.NoPartition && !l.Spec.IsUnpartitioned() {
		return disagreement("--no-partition", "it is partitioned")
	}
	for _, text := range o.PartitionBy {
		p, err := parsePartition(text, all, "table")
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(PartitionFields(&l.Spec), p.matches) {
			return disagreement("--partition-by "+cell.Name(text), "it has no such partition")
		}
	}
	if err := l.agreeOnOrder(o.SortBy, all); err != nil {
		return err
	}
	if err := checkSettable(o.Properties); err != nil {
		return err
	}
	if asked := o.FormatVersion(); asked > l.Version {
		return disagreement(fmt.Sprintf("--table-property format-version=%d", asked), fmt.Sprintf("it is in format v%d", l.Version)).
			WithHint("That flag shapes only a new table. Leave it out, or upgrade the table with `onceberg alter TABLE --format-version %d`.", asked)
	}
	for _, key := range sortedKeys(o.Properties) {
		// The values stay out of the message, since a property may hold a secret.
		if value, set := md.Properties()[key]; key != table.PropertyFormatVersion && (!set || value != o.Properties[key]) {
			return disagreement("--table-property "+cell.Quote(key), "it does not have that value")
		}
	}
	return nil
}

func agreeOnType(md table.Metadata, all columns, name string, declared iceberg.Type, evolve bool) error {
	if evolve && all.find(name) == nil {
		return nil
	}
	field, err := all.need("type", name, "table")
	if err != nil {
		return err
	}
	// A job that was written before the column was widened goes on working.
	for _, schema := range md.Schemas() {
		if t, ok := schema.FindTypeByID(field.ID); ok && cell.TypeName(t) == cell.TypeName(declared) {
			return nil
		}
	}
	flag := "--type " + cell.Name(name) + "=" + cell.TypeName(declared)
	problem := disagreement(flag, "there the column is "+cell.TypeName(field.Type))
	if cell.TypeName((&numbering{}).widen(field.Type, declared)) != cell.TypeName(declared) {
		return problem.WithHint("Leave it out, or change the column with `onceberg alter TABLE %s --rewrite`.", flag)
	}
	if !evolve {
		return problem.WithHint("To widen the column, add --evolve.")
	}
	return nil
}

func otherDateColumn(named string, actual []string) error {
	return disagreement("--date-column "+cell.Name(named), "its days come from "+listNames(actual))
}

func disagreement(flag, fact string) *snapshot.Error {
	return snapshot.Errorf(snapshot.ErrInvalid, "%s disagrees with the table: %s", flag, fact).
		WithHint("That flag shapes only a new table. Leave it out, or make it agree.")
}
