package writer

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/op/alter"
	"github.com/onceberg/onceberg/internal/table/schema"
)

// AlterOptions says what to change. Columns are top-level ones, and none may be named twice.
type AlterOptions struct {
	// Add appends columns, which are null in the rows so far and so cannot be Required.
	Add []Column
	// Defaults gives some of those columns, by name, a value instead: in the rows so far, and in those of any input
	// that lacks the column. It is spelled as a scope's value is. The table must be in format v3.
	Defaults map[string]string
	// Rename gives new names, by old name.
	Rename map[string]string
	Drop   []string
	// Types gives new Iceberg types, by column. One that Iceberg cannot widen to needs Rewrite.
	Types map[string]string
	// Rewrite casts the stored values, and so writes every file again. If any value would be lost, nothing changes.
	// Afterwards the earlier runs can no longer be undone.
	Rewrite bool
	// SortBy sets the order of the files that are written from now on. NoSort removes it.
	SortBy []string
	NoSort bool
	// Set and Unset change table properties, other than onceberg's own.
	Set   map[string]string
	Unset []string
	// FormatVersion upgrades the table to Iceberg's format 2 or 3. That cannot be undone.
	FormatVersion int
	// Memory is the budget in bytes. The default is DefaultMemory.
	Memory int64
	// DryRun changes nothing, and still tries every cast.
	DryRun bool
}

// AlterResult is what [Alter] changed. It leaves out what was so already.
type AlterResult struct {
	Status         Status
	Added, Dropped []Column
	Renamed        []ColumnChange
	Retyped        []ColumnChange
	// Reordered says that the table has another sort order.
	Reordered bool
	// Set and Unset name properties. They include the settings that followed a column that was renamed or dropped.
	Set, Unset []string
	// FormatVersion is the one that the table was upgraded to, or 0.
	FormatVersion int
	// SnapshotID is that of a rewrite, and Rows and Files count what it wrote.
	SnapshotID int64
	Rows       int64
	Files      int
	// Final names the runs that could be undone before the rewrite, oldest first.
	Final []string
}

// ColumnChange is a column before and after.
type ColumnChange struct{ From, To Column }

// Alter changes a table's columns, sort order, properties and format version, all or none. It is no run, and skips if
// the table is already as it asks. Earlier runs still skip, or are held, with the columns that they had.
//
// It fails with snapshot.ErrRefused rather than drop or retype a column that the table's days, partitions or scopes
// depend on, and with snapshot.ErrRejected if a rewrite would lose a value.
func Alter(ctx context.Context, table *catalog.Table, options AlterOptions) (AlterResult, error) {
	spec := options.spec()
	if err := cmp.Or(options.validate(), spec.Validate(), spec.CheckKeys()); err != nil {
		return AlterResult{}, err
	}
	t := open(table, options.DryRun)
	defer t.Close()
	done, err := alter.Run(ctx, t, spec)
	if err != nil {
		return AlterResult{}, err
	}
	return AlterResult{
		Status: statusOf(t, done.Changed()), Added: columnsOf(done.Added), Dropped: columnsOf(done.Dropped),
		Renamed: changesOf(done.Renamed), Retyped: changesOf(done.Retyped), Reordered: done.Reordered,
		Set: slices.Sorted(maps.Keys(done.Set)), Unset: done.Unset, FormatVersion: done.Upgraded,
		SnapshotID: done.SnapshotID, Rows: done.Rows, Files: done.Files, Final: done.Final,
	}, nil
}

func (o *AlterOptions) spec() alter.Spec {
	spec := alter.Spec{Set: o.Set, Unset: o.Unset, FormatVersion: o.FormatVersion, Memory: budget.Of(o.Memory)}
	spec.Alteration = schema.Alteration{Rename: o.Rename, Drop: o.Drop, Types: o.Types, Rewrite: o.Rewrite, SortBy: o.SortBy, NoSort: o.NoSort}
	for _, column := range o.Add {
		addition := schema.Addition{Name: column.Name, Type: column.Type}
		if value, given := o.Defaults[column.Name]; given {
			addition.Default = &value
		}
		spec.Add = append(spec.Add, addition)
	}
	return spec
}

func (o *AlterOptions) validate() error {
	for _, name := range slices.Sorted(maps.Keys(o.Defaults)) {
		if !slices.ContainsFunc(o.Add, func(c Column) bool { return c.Name == name }) {
			return invalid("Only a new column can get a default. Spell its name as --add does.", "--default names %s, and --add does not", cell.Name(name))
		}
	}
	required := slices.IndexFunc(o.Add, func(c Column) bool { return c.Required })
	switch {
	case o.Rewrite && len(o.Types) == 0:
		return invalid("Name the column and its new type with --type.", "--rewrite has nothing to cast")
	case len(o.Add)+len(o.Rename)+len(o.Drop)+len(o.Types)+len(o.SortBy)+len(o.Set)+len(o.Unset) == 0 && !o.NoSort && o.FormatVersion == 0:
		return invalid("Give --add, --rename, --drop, --type, --sort-by, --no-sort, --set, --unset or --format-version.", "an alter needs something to change")
	case o.FormatVersion != 0 && o.FormatVersion != 2 && o.FormatVersion != 3:
		return invalid("Give 2 or 3.", "--format-version is %d", o.FormatVersion)
	case o.NoSort && len(o.SortBy) > 0:
		return invalid("Choose one.", "--no-sort cannot go with --sort-by")
	case required >= 0:
		return invalid("The rows so far have no value for it.", "the new column %s cannot be required", cell.Name(o.Add[required].Name))
	}
	return nil
}

func changesOf(changes []schema.FieldChange) (converted []ColumnChange) {
	for _, change := range changes {
		both := columnsOf([]iceberg.NestedField{change.From, change.To})
		converted = append(converted, ColumnChange{From: both[0], To: both[1]})
	}
	return converted
}
