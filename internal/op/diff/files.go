package diff

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/snapshot"
)

// side says which state a row is of.
type side int

const (
	before side = iota
	after
)

// fate is what the comparison made of a row.
type fate int

const (
	// same is a row that both sides have, or that is outside the interval.
	same fate = iota
	// lone is a removed or an added row.
	lone
	// changed is one of a pair on the same day, and moved one of a pair on two days.
	changed
	moved
	fates
)

// everyPart is the part of rows that count whatever the other parts hold.
const everyPart = -1

// group is files that play one role, and are read with the same field IDs.
type group struct {
	side    side
	part    int
	columns *iceberg.Schema
	files   []*file
}

// file is a data file that only one side has, or the rows of one that only one side has.
type file struct {
	rowset.Portion
	*group
	number int32
	// allLone says that every row inside the interval is lone. Otherwise rows holds the positions of each fate but same.
	allLone bool
	rows    [fates]roaring64.Bitmap
}

func (c *Comparison) addGroup(g group, files []scan.File) {
	if len(files) == 0 {
		return
	}
	// A manifest may list the files in any order. The rows should come in that of their writing.
	slices.SortFunc(files, func(a, b scan.File) int {
		x, y := a.Data.FilePath(), b.Data.FilePath()
		return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
	for _, stored := range files {
		f := &file{Portion: rowset.Portion{File: stored}, group: &g, number: int32(len(c.files))}
		g.files = append(g.files, f)
		c.files = append(c.files, f)
	}
	c.groups = append(c.groups, &g)
}

// narrowShared leaves out the rows that both sides have in one file, where only its deletes differ.
func (c *Comparison) narrowShared(ctx context.Context) error {
	earlier := map[string]*file{}
	var pairs [][2]*file
	for _, f := range c.files {
		if f.side == before {
			earlier[f.Path()] = f
		} else if was := earlier[f.Path()]; was != nil {
			pairs = append(pairs, [2]*file{was, f})
		}
	}
	return c.reader.EachFile(ctx, len(pairs), func(ctx context.Context, i int) (err error) {
		was, is := pairs[i][0], pairs[i][1]
		was.Positions, is.Positions, err = c.reader.Between(ctx, was.File, is.File)
		return err
	})
}

func (f *file) has(wanted ...fate) bool {
	return slices.ContainsFunc(wanted, func(w fate) bool { return w == lone && f.allLone || !f.rows[w].IsEmpty() })
}

func (g *group) filesWith(wanted ...fate) []*file {
	return slices.DeleteFunc(slices.Clone(g.files), func(f *file) bool { return !f.has(wanted...) })
}

// piece is a batch of a file's rows.
type piece struct {
	arrow.RecordBatch
	file *file
	// first is the position of its first row.
	first uint64
	days  []snapshot.Date
	// inside says which rows are in the interval. It is nil if all are.
	inside []bool
}

func (p piece) isInside(row int) bool { return p.inside == nil || p.inside[row] }

func (p piece) fates() []fate {
	found := make([]fate, p.NumRows())
	if p.file.allLone {
		for row := range found {
			if p.isInside(row) {
				found[row] = lone
			}
		}
	}
	for f := lone; f < fates; f++ {
		listed := p.file.rows[f].Iterator()
		listed.AdvanceIfNeeded(p.first)
		for listed.HasNext() && listed.PeekNext() < p.first+uint64(len(found)) {
			found[listed.Next()-p.first] = f
		}
	}
	return found
}

// read visits the rows of files in order.
func (c *Comparison) read(ctx context.Context, files []*file, columns *iceberg.Schema, visit func(piece) error) error {
	reader, stop := c.reader.Ahead(ctx, stored(files), columns)
	defer stop()
	for _, f := range files {
		if err := c.readFile(ctx, reader, f, columns, visit); err != nil {
			return err
		}
	}
	return nil
}

// readAtOnce is read in no order, and calls visit from several goroutines.
func (c *Comparison) readAtOnce(ctx context.Context, files []*file, columns *iceberg.Schema, visit func(piece) error) error {
	reader, stop := c.reader.Ahead(ctx, stored(files), columns)
	defer stop()
	return reader.EachFile(ctx, len(files), func(ctx context.Context, i int) error {
		return c.readFile(ctx, reader, files[i], columns, visit)
	})
}

func (c *Comparison) readFile(ctx context.Context, reader *rowset.Reader, f *file, columns *iceberg.Schema, visit func(piece) error) error {
	if f.isEmpty() {
		return nil
	}
	var position uint64
	for batch, err := range reader.Read(ctx, rowset.Set{f.Portion}, columns) {
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		p := piece{RecordBatch: batch, file: f, first: position, days: c.Layout.Days(batch)}
		if c.within != nil && !c.within.HoldsAll(batch) {
			p.inside = c.within.Rows(batch)
		}
		if err := visit(p); err != nil {
			return err
		}
		position += uint64(batch.NumRows())
	}
	return nil
}

func stored(files []*file) []scan.File {
	var plain []scan.File
	for _, f := range files {
		if !f.isEmpty() {
			plain = append(plain, f.File)
		}
	}
	return plain
}

func (f *file) isEmpty() bool { return f.Positions != nil && !f.Others && f.Positions.IsEmpty() }

// isOneSided reports whether no row can cancel or pair with another.
func (c *Comparison) isOneSided() bool {
	return c.parts == 1 && !slices.ContainsFunc(c.groups, func(g *group) bool { return g.side != c.groups[0].side })
}

// countAll takes every row for added, or for removed. It reads only the files that their metadata cannot count.
func (c *Comparison) countAll(ctx context.Context) error {
	for _, g := range c.groups {
		var uncounted []*file
		for _, f := range g.files {
			f.allLone = true
			date, oneDay := c.reader.DayOf(f.File.Data)
			inside := c.within == nil || c.within.File(f.File.Data, c.reader.Tree.Spec(f.File.Data)) == region.All
			if !oneDay || !inside || f.File.HasDeletes() || f.Positions != nil {
				uncounted = append(uncounted, f)
			} else if f.File.Data.Count() > 0 {
				c.day(date).count(g.side, lone, f.File.Data.Count())
			}
		}
		err := c.read(ctx, uncounted, c.narrowed(g.columns, nil), func(p piece) error {
			for row, date := range p.days {
				if p.isInside(row) {
					c.day(date).count(g.side, lone, 1)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// count adds rows of one side to the day. A pair counts as changed where it is afterwards.
func (d *Day) count(of side, what fate, rows int64) {
	switch {
	case what == lone && of == before:
		d.Removed += rows
	case what == lone:
		d.Added += rows
	case what == moved && of == before:
		d.MovedOut += rows
	case what == moved:
		d.MovedIn += rows
		d.Changed += rows
	case of == after:
		d.Changed += rows
	}
}
