package diff

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/ingest/check"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/snapshot"
)

// start settles the columns, the key, the totals and the region.
func (c *Comparison) start(ctx context.Context, columns *iceberg.Schema) (err error) {
	c.Layout = c.view.Layout.WithSchema(columns)
	if c.within, err = region.During(c.Layout, c.spec.Interval); err != nil {
		return err
	}
	if c.key, err = c.fieldIDs("--key", c.spec.Key); err != nil {
		return err
	}
	if c.sums, err = c.fieldIDs("--sum", c.spec.Sums); err != nil {
		return err
	}
	if _, err := check.NewSums(columns, c.sums); err != nil {
		return err
	}
	c.reader, err = rowset.Open(ctx, c.view, nil, c.Layout, c.spec.Memory)
	return err
}

// fieldIDs finds a column for each name: the one that had it then, or else the one that has it now.
func (c *Comparison) fieldIDs(flag string, names []string) (ids []int, _ error) {
	for _, name := range names {
		field, err := c.Layout.Column(flag, name)
		if err != nil {
			now, unknown := c.view.Layout.Column(flag, name)
			if unknown != nil {
				return nil, err
			}
			if _, had := c.Layout.Schema.FindFieldByID(now.ID); !had {
				return nil, err
			}
			field = now
		}
		ids = append(ids, field.ID)
	}
	return ids, nil
}

// commonColumns returns the later columns, without those that the earlier files hold in a field of another type.
func (c *Comparison) commonColumns(earlier, later *iceberg.Schema) (*iceberg.Schema, error) {
	former := map[int]iceberg.NestedField{}
	for _, field := range earlier.Fields() {
		former[c.view.Ledger.Successor(field.ID)] = field
	}
	var fields []iceberg.NestedField
	for _, field := range later.Fields() {
		latest := c.view.Ledger.Successor(field.ID)
		was, existed := former[latest]
		delete(former, latest)
		if !existed {
			c.note("column %s is in only one of the snapshots, so a row differs if it has a value there", cell.Name(field.Name))
		} else if was.ID != field.ID {
			if err := c.leaveOut(was, field); err != nil {
				return nil, err
			}
			continue
		}
		fields = append(fields, field)
	}
	for _, field := range earlier.Fields() {
		if _, dropped := former[c.view.Ledger.Successor(field.ID)]; dropped {
			c.note("column %s is not in the later snapshot, and is left out", cell.Name(field.Name))
		}
	}
	return iceberg.NewSchema(later.ID, fields...), nil
}

func (c *Comparison) leaveOut(was, is iceberg.NestedField) error {
	const rewritten = "column %s was rewritten from %s to %s between the snapshots"
	name, from, to := cell.Name(is.Name), cell.TypeName(was.Type), cell.TypeName(is.Type)
	if _, needed := column.NewNames(slices.Concat(c.spec.Key, c.spec.Sums)).Find(is.Name); needed {
		return snapshot.Errorf(snapshot.ErrRefused, rewritten, name, from, to).
			WithHint("Leave it out of --key and --sum, or compare two snapshots on one side of that alter.")
	}
	c.note(rewritten+", and is left out", name, from, to)
	return nil
}

// columnsOfParts returns every column that any of a run's snapshots has.
func (c *Comparison) columnsOfParts(parts []*table.Snapshot) (*iceberg.Schema, error) {
	newest := c.schemaOf(parts[0])
	fields := slices.Clone(newest.Fields())
	for _, part := range parts[1:] {
		for _, field := range c.schemaOf(part).Fields() {
			i := indexOf(fields, field)
			if i < 0 {
				fields = append(fields, field)
			} else if !arrow.TypeEqual(column.ArrowType(fields[i].Type), column.ArrowType(field.Type)) {
				return nil, c.partsDiffer("give column " + cell.Name(field.Name) + " different types")
			}
		}
	}
	return iceberg.NewSchema(newest.ID, fields...), nil
}

func (c *Comparison) partsDiffer(how string) error {
	return snapshot.Errorf(snapshot.ErrRefused, "the parts of run %s %s", c.spec.RunID, how).
		WithHint("Stage them all again. `onceberg cat TABLE --run RUN_ID` prints the staged rows.")
}

// withIDsOf returns columns under a part's own field IDs: two parts that added one column gave it two.
func withIDsOf(own, columns *iceberg.Schema) *iceberg.Schema {
	fields := slices.Clone(columns.Fields())
	for _, field := range own.Fields() {
		same := &fields[indexOf(fields, field)]
		same.ID, same.Type = field.ID, field.Type
	}
	return iceberg.NewSchema(own.ID, fields...)
}

// indexOf finds a field by its ID, or else by its name.
func indexOf(fields []iceberg.NestedField, field iceberg.NestedField) int {
	if i := slices.IndexFunc(fields, func(f iceberg.NestedField) bool { return f.ID == field.ID }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f iceberg.NestedField) bool { return f.Name == field.Name })
}

// narrowed returns those of a group's columns that stand for these fields, or say when a row is.
func (c *Comparison) narrowed(columns *iceberg.Schema, fieldIDs []int) *iceberg.Schema {
	var fields []iceberg.NestedField
	for i, field := range c.Layout.Schema.Fields() {
		if field.ID == c.Layout.DateField || field.ID == c.Layout.DayField || slices.Contains(fieldIDs, field.ID) {
			fields = append(fields, columns.Field(i))
		}
	}
	return iceberg.NewSchema(columns.ID, fields...)
}
