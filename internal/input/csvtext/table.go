package csvtext

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/onceberg/onceberg/internal/input/record"
	"github.com/onceberg/onceberg/internal/input/scalar"
)

// blockCells is about how many cells a block has.
const blockCells = 2048

// Table is the layout of one file: its [record.Syntax].
type Table struct {
	Dialect
	// Names are those of the columns that are read.
	Names []string
	// Notes tell what was decided about the file that its user may not expect.
	Notes []string

	places    []int // For each name, its cell in a row.
	unnamed   []int // The cells that have no name and must stay empty.
	width     int   // The cells of a row, of which those after the last name may be missing.
	keepBlank bool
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
		if next > 0 && (data[at] > ' ' && data[at] != t.Delimiter || t.hasText(data[at:next])) {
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
				if totals.add(block); at == len(data) && totals.found(chunk.First) {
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

func (t *Table) hasText(line []byte) bool {
	return slices.ContainsFunc(line, func(c byte) bool { return c > ' ' && c != t.Delimiter })
}

// place adds a row to the block, unless it is blank.
func (t *Table) place(r *row, block *record.Block, line int64) error {
	switch blank := t.width > 1 && r.blank(block.Data); {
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
		plural(len(r.cells), "cell"), t.places[len(t.places)-1]+1, record.Quote(start[:len(start)-1]))
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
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

// totalsCheck looks for the row of totals that a spreadsheet has below its data.
type totalsCheck struct {
	last, above []string
	line        int64
	sums        []float64 // Of the rows so far, in the columns that hold numbers.
	number      scalar.Number
}

func (c *totalsCheck) add(block *record.Block) {
	rows := len(block.Lines)
	if c.sums == nil {
		c.sums = make([]float64, len(block.Names))
	}
	for i := range block.Names {
		for _, cell := range block.Column(i) {
			if text := cell.Text(block.Data); len(text) > 0 && text[0] <= '9' {
				value, _ := c.value(text)
				c.sums[i] += value
			}
		}
	}
	for r := max(0, rows-2); r < rows; r++ {
		c.above, c.last, c.line = c.last, c.above[:0], block.Lines[r]
		for i := range block.Names {
			text := scalar.Trim(block.Column(i)[r].Text(block.Data))
			c.last = append(c.last, string(text[:min(len(text), 64)]))
		}
	}
}

func (c *totalsCheck) value(text []byte) (float64, bool) {
	if len(text) > 64 || !c.number.Parse(text, '.') && !c.number.Parse(text, ',') {
		return 0, false
	}
	value, _ := c.number.Double()
	return value, true
}

// found reports whether the last row is a label and numbers, and either differs in kind from the row above or adds up.
func (c *totalsCheck) found(sawAllRows bool) bool {
	label := slices.IndexFunc(c.last, func(cell string) bool { return cell != "" })
	if label < 0 || len(c.above) == 0 || !isTotalsLabel(c.last[label]) || isTotalsLabel(c.above[label]) {
		return false
	}
	numbers, apart := 0, familyOf(c.above[label]) > words
	for i, cell := range c.last {
		value, isNumber := c.value([]byte(cell))
		switch {
		case i == label:
		case cell == "":
			apart = apart || c.above[i] != ""
		case !isNumber:
			return false
		default:
			numbers++
			gap := c.sums[i] - 2*value
			apart = apart || sawAllRows && value != 0 && gap*gap <= value*value*1e-12
		}
	}
	return numbers > 0 && apart
}

func isTotalsLabel(cell string) bool {
	switch strings.TrimSuffix(strings.ToLower(cell), ":") {
	case "total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "итого", "合計", "合计":
		return true
	}
	return false
}

func (c *totalsCheck) reject() error {
	return record.Reject(c.line, "To leave it out, add --skip-footer 1. If it is data, add --skip-footer 0.",
		"the last row looks like a row of totals")
}
