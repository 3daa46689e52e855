package check

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
)

// Sums totals some columns exactly, whatever the order of the rows. It is not safe for concurrent use.
type Sums struct{ totals *totals }

// NewSums returns the totals of no rows, for batches in the table form of schema.
func NewSums(schema *iceberg.Schema, fieldIDs []int) (Sums, error) {
	totals, err := newTotals(schema, fieldIDs)
	return Sums{totals}, err
}

// Add counts a batch.
func (s Sums) Add(batch arrow.RecordBatch) { s.totals.add(batch) }

// Include counts the rows that other has, which totals the same columns.
func (s Sums) Include(other Sums) {
	for i, own := range s.totals.sums {
		theirs := other.totals.sums[i]
		own.exact.Add(&own.exact, &theirs.exact)
		own.magnitude += theirs.magnitude
		own.notFinite += theirs.notFinite
	}
}

// Text spells the total of the i'th column.
func (s Sums) Text(i int) string { return s.totals.sums[i].String() }
