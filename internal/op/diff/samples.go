package diff

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
)

// Samples is the first few rows of each kind. A row has a cell for each column of the Layout.
type Samples struct{ Removed, Added, Changed [][]Cell }

// Cell is a value, with the one that it took the place of if it changed.
type Cell struct {
	Value
	Was *Value
}

// Value is one value as text.
type Value struct {
	Text string
	Null bool
}

// IsKey reports whether a field is in the key.
func (c *Comparison) IsKey(fieldID int) bool { return slices.Contains(c.key, fieldID) }

func valueOf(batch arrow.RecordBatch, at, row int) Value {
	values := batch.Column(at)
	if column.IsNull(values, row) {
		return Value{Null: true}
	}
	if _, nested := values.DataType().(arrow.NestedType); nested {
		return Value{Text: values.ValueStr(row)}
	}
	return Value{Text: string(cell.Text(batch.Schema().Field(at), values)(nil, row))}
}

func cellsOf(batch arrow.RecordBatch, row int) []Cell {
	cells := make([]Cell, batch.NumCols())
	for at := range cells {
		cells[at].Value = valueOf(batch, at, row)
	}
	return cells
}

// samplePairs keeps the first changed rows of a batch while there is room, and returns those.
func (c *Comparison) samplePairs(is arrow.RecordBatch) [][]Cell {
	kept := len(c.Samples.Changed)
	for row := range min(c.spec.Samples-kept, int(is.NumRows())) {
		c.Samples.Changed = append(c.Samples.Changed, cellsOf(is, row))
	}
	return c.Samples.Changed[kept:]
}

// sampleLone reads only until it has enough removed and added rows.
func (c *Comparison) sampleLone(ctx context.Context) error {
	for _, g := range c.groups {
		samples := &c.Samples.Removed
		if g.side == after {
			samples = &c.Samples.Added
		}
		if len(*samples) == c.spec.Samples {
			continue
		}
		err := c.read(ctx, g.filesWith(lone), g.columns, func(p piece) error {
			for row, what := range p.fates() {
				if what == lone {
					*samples = append(*samples, cellsOf(p.RecordBatch, row))
				}
				if len(*samples) == c.spec.Samples {
					return errEnough
				}
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			return err
		}
	}
	return nil
}
