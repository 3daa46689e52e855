package diff

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/digest"
)

// compareColumns counts, for each day and column, the changed rows that differ there.
func (c *Comparison) compareColumns(ctx context.Context) error {
	if len(c.key) == 0 {
		return nil
	}
	rows, err := c.gather(ctx, changed, moved)
	defer rows.buckets.Close()
	if err != nil {
		return err
	}
	cells := c.Cells()
	count := func(was, is arrow.RecordBatch) error {
		days := c.Layout.Days(is)
		for i, field := range c.Layout.Schema.Fields() {
			for row, differs := range cells.Differ(i, was, is) {
				if differs {
					c.days[days[row]].Columns[field.Name]++
				}
			}
		}
		return nil
	}
	for s := range rows.spans {
		if err := rows.eachPair(ctx, s, count); err != nil {
			return err
		}
	}
	return nil
}

// Cells compares one column at a time, by the same hashes as whole rows. It is not safe for concurrent use.
type Cells struct {
	hashers []*digest.Hasher
	was, is []digest.Sum
}

// Cells returns a comparer of batches that begin with the columns of Layout.
func (c *Comparison) Cells() *Cells {
	cells := &Cells{}
	fields := c.Layout.Schema.Fields()
	for _, field := range fields {
		var others []int
		for _, other := range fields {
			if other.ID != field.ID {
				others = append(others, other.ID)
			}
		}
		cells.hashers = append(cells.hashers, digest.New(c.Layout.Schema, digest.Recipe{Ignored: others}))
	}
	return cells
}

// Differ says of each row whether two batches of one length differ in a column.
func (c *Cells) Differ(column int, was, is arrow.RecordBatch) []bool {
	c.was = c.hashers[column].Rows(was, c.was)
	c.is = c.hashers[column].Rows(is, c.is)
	differs := make([]bool, len(c.is))
	for row := range differs {
		differs[row] = c.was[row] != c.is[row]
	}
	return differs
}
