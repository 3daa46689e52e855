package diff

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/digest"
)

// compareColumns counts, for each day and column, the changed rows that differ there.
func (c *Comparison) compareColumns(ctx context.Context) error {
	if len(c.key) == 0 {
		return nil
	}
	rows, err := c.gather(ctx, changed, moved)
	if err != nil {
		return err
	}
	defer rows.buckets.Close()
	fields := c.Layout.Schema.Fields()
	hashers := columnHashers(c.Layout.Schema)
	var old, now []digest.Sum
	count := func(was, is arrow.RecordBatch) error {
		days := c.Layout.Days(is)
		samples := c.samplePairs(is)
		for i, hasher := range hashers {
			old, now = hasher.Rows(was, old), hasher.Rows(is, now)
			for row := range now {
				if old[row] == now[row] {
					continue
				}
				c.days[days[row]].Columns[fields[i].Name]++
				if row < len(samples) {
					samples[row][i].Was = new(valueOf(was, i, row))
				}
			}
		}
		return nil
	}
	for _, day := range c.sortedDays() {
		if err := rows.eachPair(ctx, section{changed, day.Date}, count); err != nil {
			return err
		}
	}
	return rows.eachPair(ctx, section{fate: moved}, count)
}

// columnHashers returns a hasher for each column alone. Two rows have one hash if each of their columns has.
func columnHashers(columns *iceberg.Schema) (hashers []*digest.Hasher) {
	fields := columns.Fields()
	for _, field := range fields {
		var others []int
		for _, other := range fields {
			if other.ID != field.ID {
				others = append(others, other.ID)
			}
		}
		hashers = append(hashers, digest.New(columns, digest.Recipe{Ignored: others}))
	}
	return hashers
}
