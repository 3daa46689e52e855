package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/writer"
)

func (a *app) newAlterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "alter TABLE",
		Short:      "Add, rename, drop or retype columns, and set properties",
		SuggestFor: []string{"rename", "evolve", "schema", "migrate", "set"},
		Long: `Change the table's columns, sort order, properties and format version in one
commit. It skips if the table is already so, and the runs so far still skip or
are held.

The columns that the table's days, partitions or scopes depend on cannot be
dropped or retyped.`,
		Example: `  onceberg alter ./lake/orders --add note=string --rename amt=amount
  onceberg alter ./lake/orders --type fx_rate=double --rewrite
  onceberg alter ./lake/orders --set history.expire.min-snapshots-to-keep=10
  onceberg alter ./lake/orders --format-version 3 --dry-run`,
		Args: arguments(1, 1),
	}
	var o writer.AlterOptions
	group(cmd, "What to change", func(f *pflag.FlagSet) {
		f.Var(additions{&o.Add}, "add", "add a column, as `COL=TYPE`")
		f.Var(pairs{&o.Defaults}, "default", "give an added column a value in the rows so far and wherever an input lacks it, as `COL=VALUE`; needs format v3")
		f.Var(pairs{&o.Rename}, "rename", "rename a column, as `OLD=NEW`")
		f.StringArrayVar(&o.Drop, "drop", nil, "drop the column `COL`")
		f.Var(pairs{&o.Types}, "type", "widen a column, as `COL=TYPE`")
		f.BoolVar(&o.Rewrite, "rewrite", false, "let --type cast the stored values to any type that holds them; earlier runs can then no longer be undone")
		f.Var(columnList{&o.SortBy}, "sort-by", "sort the files written from now on by `COL,...`")
		f.BoolVar(&o.NoSort, "no-sort", false, "remove the sort order")
		f.Var(secretPairs{pairs{&o.Set}}, "set", "set a table property, as `KEY=VALUE`")
		f.StringArrayVar(&o.Unset, "unset", nil, "remove the table property `KEY`")
		f.IntVar(&o.FormatVersion, "format-version", 0, "upgrade to Iceberg's format `N`, 2 or 3; that cannot be undone, and every reader must know the format")
	})
	a.memoryFlag(cmd)
	dryRunFlag(cmd, &o.DryRun)
	a.jsonFlag(cmd)
	a.failureLines[cmd] = func(f failure) any { return newAlterLine(writer.AlterResult{}, f) }
	a.onTable(cmd, func(ctx context.Context, table *catalog.Table, _ []string) error {
		o.Memory = a.memory
		a.untouched = true
		result, err := writer.Alter(ctx, table, o)
		if err == nil {
			a.reportAlter(result)
		}
		return err
	})
	return cmd
}

// additions is the value of --add, which keeps its order.
type additions struct{ into *[]writer.Column }

func (additions) Type() string   { return "COL=TYPE" }
func (additions) String() string { return "" }

func (a additions) Set(text string) error {
	name, spelled, ok := strings.Cut(text, "=")
	if !ok || name == "" {
		return errors.New("write a name, then =, then its type")
	}
	*a.into = append(*a.into, writer.Column{Name: name, Type: spelled})
	return nil
}

func (a *app) reportAlter(r writer.AlterResult) {
	switch {
	case a.json:
		a.emit(newAlterLine(r, failure{}))
		return
	case r.Status == writer.Skipped:
		a.say("skipped: the table is already so")
		return
	case r.Status == writer.Planned:
		a.say("planned: %s. This was a dry run", alterations(r))
	default:
		a.say("altered: %s", alterations(r))
	}
	if len(r.Final) > 0 && r.Status == writer.Planned {
		a.note("%s could no longer be undone: %s", count(len(r.Final), "run"), some(r.Final))
	} else if len(r.Final) > 0 {
		a.note("%s can no longer be undone: %s", count(len(r.Final), "run"), some(r.Final))
	}
}

func alterations(r writer.AlterResult) string {
	var list []string
	if r.FormatVersion != 0 {
		list = append(list, fmt.Sprint("upgraded to format v", r.FormatVersion))
	}
	for _, column := range r.Added {
		list = append(list, fmt.Sprintf("added %s (%s)", column.Name, column.Type))
	}
	for _, change := range r.Renamed {
		list = append(list, fmt.Sprintf("renamed %s to %s", change.From.Name, change.To.Name))
	}
	for _, column := range r.Dropped {
		list = append(list, "dropped "+column.Name)
	}
	for _, change := range r.Retyped {
		list = append(list, fmt.Sprintf("%s from %s to %s", change.To.Name, change.From.Type, change.To.Type))
	}
	if r.Reordered {
		list = append(list, "changed the sort order")
	}
	if len(r.Set) > 0 {
		list = append(list, "set "+some(r.Set))
	}
	if len(r.Unset) > 0 {
		list = append(list, "unset "+some(r.Unset))
	}
	if r.Files > 0 {
		list = append(list, fmt.Sprintf("rewriting %s in %s", count(r.Rows, "row"), count(r.Files, "file")))
	}
	if r.SnapshotID != 0 {
		list = append(list, fmt.Sprint("snapshot ", r.SnapshotID))
	}
	return strings.Join(list, ", ")
}

// alterLine is the JSON of alter.
type alterLine struct {
	Status     string             `json:"status"`
	Added      []columnLine       `json:"added"`
	Dropped    []columnLine       `json:"dropped"`
	Renamed    []columnChangeLine `json:"renamed"`
	Retyped    []columnChangeLine `json:"retyped"`
	Reordered  bool               `json:"reordered"`
	Set        []string           `json:"set"`
	Unset      []string           `json:"unset"`
	UpgradedTo *int               `json:"upgraded_to"`
	SnapshotID *string            `json:"snapshot_id"`
	Rows       int64              `json:"rows"`
	Files      int                `json:"files"`
	Final      []string           `json:"no_longer_revertible"`
	failureFields
}

type columnChangeLine struct {
	From columnLine `json:"from"`
	To   columnLine `json:"to"`
}

func newAlterLine(r writer.AlterResult, f failure) alterLine {
	line := alterLine{
		Status: cmp.Or(f.Status, string(r.Status)), Added: columnLines(r.Added), Dropped: columnLines(r.Dropped),
		Renamed: columnChangeLines(r.Renamed), Retyped: columnChangeLines(r.Retyped), Reordered: r.Reordered,
		Set: jsonList(r.Set), Unset: jsonList(r.Unset), SnapshotID: jsonID(r.SnapshotID), Rows: r.Rows, Files: r.Files,
		Final: jsonList(r.Final), failureFields: f.fields(),
	}
	if r.FormatVersion != 0 {
		line.UpgradedTo = &r.FormatVersion
	}
	return line
}

func columnChangeLines(changes []writer.ColumnChange) []columnChangeLine {
	lines := []columnChangeLine{}
	for _, change := range changes {
		lines = append(lines, columnChangeLine{columnLine(change.From), columnLine(change.To)})
	}
	return lines
}
