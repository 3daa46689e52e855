// Package conform casts an input's batches to table form, derives or stamps each row's day, and checks that every row
// is one that the run owns. No cast loses a value in silence.
package conform

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/batch/take"
	"github.com/onceberg/onceberg/internal/ingest/warn"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// Options says what the rows must become.
type Options struct {
	Layout   *schema.Layout
	Interval snapshot.Interval
	Scope    map[string]string
	// DropOutside drops the rows that the run does not own, which are otherwise bad.
	DropOutside bool
	// Undated, if set, says which rows of a batch in table form need no date to be inside the interval.
	Undated func(arrow.RecordBatch) []bool
	// DropUnknown leaves out the input's columns that the layout lacks, which are otherwise a misfit.
	DropUnknown bool
	// Casts names the columns whose values may lose their last digits.
	Casts []string
	// Dates says how text and numbers spell a date, beside ISO and YYYYMMDD.
	Dates scalar.DateFormat
	// Aliases maps a column's former name to its field ID.
	Aliases map[string]int
	// Locate names a row for a message. It may be nil.
	Locate func(row int64) string
	// OnBadRow, if set, is told of each bad row, which is then kept with its bad cells null.
	OnBadRow func(row int64, err error)
	// Warn, if set, is told of what is missing or changed in each batch.
	Warn func(warn.Warning)
	// Added names the input's columns that the run adds to the table. One may be a missing column under a new name.
	Added []string
	// Merging means that a hint may offer the flags of a merge.
	Merging bool
	// NewTable means that the run chose the table's types, so that a hint may offer others.
	NewTable bool
}

// Conformer conforms batches of one schema. It is safe for concurrent use.
type Conformer struct {
	options Options
	schema  *arrow.Schema
	columns []target
	missing []warn.Warning
	// region is nil if the run owns every row. scope is the region without its interval.
	region, scope *region.Region
}

// New matches the input's columns to the table's by name. If they do not fit, the error lists every difference.
func New(input *arrow.Schema, options Options) (*Conformer, error) {
	c := &Conformer{options: options, schema: column.ArrowSchema(options.Layout.Schema)}
	var err error
	if !options.Interval.IsZero() || len(options.Scope) > 0 {
		if c.region, err = region.Of(options.Layout, []snapshot.Interval{options.Interval}, options.Scope); err != nil {
			return nil, err
		}
		if c.scope, err = region.Of(options.Layout, nil, options.Scope); err != nil {
			return nil, err
		}
	}
	c.columns, err = matchColumns(input, options)
	c.missing = missingColumns(c.columns, options)
	return c, err
}

// Absent names the layout's columns that the input has under no name.
func (c *Conformer) Absent() (names []string) {
	for _, t := range c.columns {
		if t.source < 0 {
			names = append(names, t.field.Name)
		}
	}
	return names
}

// Conform returns a batch in table form. firstRow is the input's number of its first row.
// rows gives the number of each row returned, and is nil if none was dropped.
func (c *Conformer) Conform(batch arrow.RecordBatch, firstRow int64) (out arrow.RecordBatch, rows []int64, err error) {
	p := &pass{Conformer: c, first: firstRow, clock: schema.NewClock(c.options.Layout.Zone)}
	arrays := make([]arrow.Array, len(c.columns))
	for i, target := range c.columns {
		arrays[i] = p.fill(target, batch)
		p.checkKeys(&target, arrays[i])
	}
	p.deriveDay(arrays)
	out = array.NewRecordBatch(c.schema, arrays, batch.NumRows())
	for _, values := range arrays {
		values.Release()
	}
	if c.region != nil && !c.region.HoldsAll(out) {
		out, rows = p.keepOwned(out)
	}
	if p.err != nil {
		out.Release()
		return nil, nil, p.err
	}
	p.warn(batch.NumRows())
	return out, rows, nil
}

// Column casts one column to that of options.Layout, which has no other.
func Column(field arrow.Field, values arrow.Array, options Options) (arrow.Array, error) {
	batch := batchOf(field, values)
	defer batch.Release()
	c, err := New(batch.Schema(), options)
	if err != nil {
		return nil, err
	}
	cast, _, err := c.Conform(batch, 0)
	if err != nil {
		return nil, err
	}
	return onlyColumn(cast), nil
}

// pass is the work on one batch.
type pass struct {
	*Conformer
	first int64
	clock *schema.Clock
	// row is the one that is being cast.
	row int
	// err is that of the earliest bad row, which is errRow.
	err     error
	errRow  int
	changed warn.Cells
}

// reject reports a problem with the current row.
func (p *pass) reject(hint, format string, args ...any) {
	if p.err != nil && p.errRow <= p.row {
		return
	}
	row := p.first + int64(p.row)
	err := snapshot.Errorf(snapshot.ErrRejected, "%s: %s", cell.Where(p.options.Locate, row), fmt.Sprintf(format, args...)).WithHint("%s", hint)
	if p.options.OnBadRow != nil {
		p.options.OnBadRow(row, err)
	} else {
		p.err, p.errRow = err, p.row
	}
}

// owned says of each row whether the run owns it.
func (p *pass) owned(batch arrow.RecordBatch) []bool {
	inside := p.region.Rows(batch)
	if p.options.Undated == nil {
		return inside
	}
	undated := p.options.Undated(batch)
	inScope := p.scope.Rows(batch)
	for i, day := range p.options.Layout.Days(batch) {
		inside[i] = inside[i] || undated[i] && inScope[i] && day == schema.NoDay
	}
	return inside
}

func (p *pass) keepOwned(batch arrow.RecordBatch) (arrow.RecordBatch, []int64) {
	inside := p.owned(batch)
	if !p.options.DropOutside {
		for p.row = range inside {
			if !inside[p.row] && (p.err == nil || p.row < p.errRow) {
				p.rejectOutside(batch)
			}
		}
		return batch, nil
	}
	defer batch.Release()
	rows := make([]int64, 0, len(inside))
	for i, keep := range inside {
		if keep {
			rows = append(rows, p.first+int64(i))
		}
	}
	return take.Where(batch, inside), rows
}

func (p *pass) rejectOutside(batch arrow.RecordBatch) {
	hint := "Fix the export, or add --outside drop."
	shape := p.options.Layout
	one := take.Slice(batch, p.row, p.row+1)
	defer one.Release()
	show := func(i int) string { return cell.Show(one.Column(i), 0, p.columns[i].field.Type) }
	for i, target := range p.columns {
		if value, scoped := p.options.Scope[target.field.Name]; scoped {
			if scope, err := region.Of(shape, nil, map[string]string{target.field.Name: value}); err == nil && !scope.HoldsAll(one) {
				p.reject(hint, "%s is %s, outside the scope %s=%s", cell.Name(target.field.Name), show(i), cell.Name(target.field.Name), cell.Quote(value))
				return
			}
		}
	}
	i := p.index(shape.DateField)
	if i < 0 {
		p.reject(hint, "the row is outside what the run owns")
		return
	}
	if p.options.Merging {
		hint += " If it has changes to rows of other days, add --outside keep."
	}
	name := cell.Name(p.columns[i].field.Name)
	day := shape.Days(one)[0]
	switch {
	case one.Column(i).IsNull(0):
		p.reject(hint, "%s is null, so the row is not in %s", name, p.options.Interval)
	case day == schema.NoDay:
		p.reject(hint, "%s is %s, which is not YYYY-MM-DD", name, show(i))
	case one.Column(i).DataType().ID() == arrow.TIMESTAMP && p.options.Interval.WholeDays():
		p.reject(hint, "%s is %s, which is on %s in %s, outside %s", name, show(i), day, shape.Zone, p.options.Interval)
	default:
		p.reject(hint, "%s is %s, outside %s", name, show(i), p.options.Interval)
	}
}

func (c *Conformer) index(fieldID int) int {
	return slices.IndexFunc(c.columns, func(t target) bool { return t.field.ID == cmp.Or(fieldID, -1) })
}
