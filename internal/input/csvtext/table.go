package csvtext

import (
	"bytes"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/onceberg/onceberg/internal/batch/scalar"
	"github.com/onceberg/onceberg/internal/ingest/warn"
	"github.com/onceberg/onceberg/internal/input/record"
)

// blockCells is about how many cells a block has.
const blockCells = 2048

// Table is the layout of one file: its [record.Syntax].
type Table struct {
	Dialect
	// Names are those of the columns that are read.
	Names []string
	// Warnings tell what was left out of the file without the user's word.
	Warnings []warn.Warning

	places    []int // For each name, its cell in a row.
	unnamed   []int // The cells that have no name and must stay empty.
	width     int   // The cells of a row, of which those after the last name may be missing.
	keepBlank bool
	skipEmpty bool
	anyFooter bool // The user said where the rows end.
}

// Parse implements [record.Syntax].
func (t *Table) Parse(chunk record.Chunk, block *record.Block, use func(*record.Block) error) error {
	stride := min(chunk.Most, max(16, blockCells/t.width)) | 1 // An odd stride spreads the columns over the cache.
	data := chunk.Data
	if chunk.Last {
		data = bytes.TrimSuffix(data, []byte("\x1a")) // The end of a file under DOS.
	}
	*block = record.Block{
		Data: data, Names: t.Names, Stride: stride,
		Lines: block.Lines[:0], Cells: slices.Grow(block.Cells[:0], t.width*stride)[:t.width*stride],
	}
	var totals totalsCheck
	var slow row
	plain := !t.Spaced && t.Quoting == Doubled
	for at, line := 0, chunk.Line; at < len(data); {
		cells := block.Cells[len(block.Lines):]
		next := 0
		if plain {
			next = plainRow(data, at, cells, t.width, stride, t.Delimiter)
		}
		if next > 0 && (t.isText(data[at]) || slices.ContainsFunc(data[at:next], t.isText)) {
			block.Lines = append(block.Lines, line)
			at, line = next, line+1
		} else {
			if err := slow.read(t.Dialect, data, at); err != nil {
				return &record.Error{Line: line, Err: err}
			}
			if err := t.place(&slow, block, line); err != nil {
				return err
			}
			at, line = slow.end, line+int64(slow.lines)
		}
		if len(block.Lines) == stride || at == len(data) {
			if err := t.dropUnnamed(block); err != nil {
				return err
			}
			if chunk.Last && !t.anyFooter {
				totals.add(block)
				if at == len(data) && totals.found(chunk.First) {
					return totals.reject()
				}
			}
			if err := use(block); err != nil {
				return err
			}
			block.Lines = block.Lines[:0]
		}
	}
	return nil
}

// isText reports whether a row that holds c is sure not to be blank.
func (t *Table) isText(c byte) bool { return c > ' ' && c <= '~' && c != t.Delimiter }

// place adds a row to the block, unless it is blank.
func (t *Table) place(r *row, block *record.Block, line int64) error {
	switch blank := (t.width > 1 || t.skipEmpty) && r.blank(block.Data); {
	case blank && len(r.cells) == 1:
		return nil
	case blank && !t.keepBlank:
		block.Blank++
		return nil
	case len(r.cells) > t.width || len(r.cells) <= t.places[len(t.places)-1]:
		return t.ragged(r, block.Data, line)
	}
	for i := range t.width {
		var cell record.Span
		if i < len(r.cells) {
			cell = r.cells[i]
		}
		block.Cells[i*block.Stride+len(block.Lines)] = cell
	}
	block.Lines = append(block.Lines, line)
	return nil
}

func (t *Table) ragged(r *row, data []byte, line int64) error {
	hint := "The file may be cut short. To leave out lines below the rows, add --skip-footer N."
	if len(r.cells) > t.width {
		hint = "Quote the cells that hold the delimiter, or name the delimiter with --delimiter. " +
			"If the header is further down, add --skip-lines N."
	}
	var start []byte
	for _, cell := range r.cells[:min(len(r.cells), 20)] {
		text := cell.Text(data)
		start = append(append(start, text[:min(len(text), 100)]...), t.Delimiter)
	}
	return record.Reject(line, hint, "the row has %s, not %d: %s",
		english.Plural(len(r.cells), "cell", ""), t.places[len(t.places)-1]+1, record.Quote(start[:len(start)-1]))
}

// dropUnnamed leaves the block with just the named columns.
func (t *Table) dropUnnamed(block *record.Block) error {
	for _, place := range t.unnamed {
		for i, cell := range block.Column(place) {
			if text := scalar.Trim(cell.Text(block.Data)); len(text) > 0 {
				return record.Reject(block.Lines[i], "Name the column in the header, or quote the cell that holds the delimiter.",
					"column %d has no name, but holds %s", place+1, record.Quote(text))
			}
		}
	}
	for i, place := range t.places {
		if i != place {
			copy(block.Column(i), block.Column(place))
		}
	}
	return nil
}
