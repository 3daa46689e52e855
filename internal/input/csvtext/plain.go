package csvtext

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/onceberg/onceberg/internal/input/record"
)

// marks has a bit for each of 64 bytes that is a delimiter, a quote, or a CR or LF.
type marks struct{ delimiters, quotes, ends uint64 }

// findMarksPortably is findMarks for any processor. It compares eight bytes at once.
func findMarksPortably(text *[64]byte, delimiter byte, m *marks) {
	const each, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	// A byte's low bits plus 0x7f carry into its high bit unless they are zero. The product gathers the high bits.
	equal := func(differs uint64) uint64 { return (^differs &^ low) * 0x0002040810204081 >> 56 }
	var found marks
	for i := 0; i < len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i : i+8])
		ascii := word & low
		found.delimiters |= equal((ascii^uint64(delimiter)*each)+low|word) << i
		found.quotes |= equal((ascii^'"'*each)+low|word) << i
		found.ends |= equal(((ascii^'\n'*each)+low)&((ascii^'\r'*each)+low)|word) << i
	}
	*m = found
}

// plainRows adds rows to block for as long as it has room and they are of the usual kind: a cell for each column, on one
// line, with no escapes, and not at the very end of the chunk. It returns where the next row starts.
func (t *Table) plainRows(block *record.Block, at int, line int64) int {
	data := block.Data
	c := plainCursor{
		data: data, cells: block.Cells, stride: block.Stride, rowSpan: t.width * block.Stride, delimiter: t.Delimiter,
		row: len(block.Lines), cell: len(block.Lines), rowStart: at, cellStart: at,
	}
	// What the last byte of each 64 means for the first of the next.
	var inQuotes, afterClosing uint64
	afterSeparator := uint64(1)
	var m marks
	for ; at+64 < len(data); at += 64 {
		findMarks((*[64]byte)(data[at:]), t.Delimiter, &m)
		// Each bit becomes the parity of the quotes up to it: set from an opening quote to just before its closing one.
		quoted := m.quotes ^ m.quotes<<1
		quoted ^= quoted << 2
		quoted ^= quoted << 4
		quoted ^= quoted << 8
		quoted ^= quoted << 16
		quoted ^= quoted<<32 ^ inQuotes
		separators, closing := (m.delimiters|m.ends)&^quoted, m.quotes&^quoted
		unusual := m.quotes&quoted&^(separators<<1|afterSeparator) | (closing<<1|afterClosing)&^separators | m.ends&quoted
		if !c.addCells(at, separators&(unusual-1)&^unusual, m.ends) || unusual != 0 {
			break
		}
		inQuotes, afterSeparator, afterClosing = uint64(int64(quoted)>>63), separators>>63, closing>>63
	}
	for len(block.Lines) < c.row {
		block.Lines, line = append(block.Lines, line), line+1
	}
	return c.rowStart
}

type plainCursor struct {
	data                []byte
	cells               []record.Span
	stride, rowSpan     int
	row, cell           int // The cell is an index into cells.
	rowStart, cellStart int
	delimiter           byte
}

// addCells adds the cells that end at the bits of separators, counted from base, and reports whether to go on.
func (c *plainCursor) addCells(base int, separators, ends uint64) bool {
	data, cells, cell, start := c.data, c.cells, c.cell, c.cellStart
	for ; separators != 0; separators &= separators - 1 {
		offset := bits.TrailingZeros64(separators)
		end := base + offset
		if uint(cell) >= uint(len(cells)) {
			return false
		}
		switch {
		case end <= start:
			if end < start {
				continue // The LF of a CRLF.
			}
			cells[cell] = record.Span{}
		case data[start] == '"':
			cells[cell] = record.NewSpan(record.Quoted, start+1, end-1)
		default:
			cells[cell] = record.NewSpan(record.Bare, start, end)
		}
		cell, start = cell+c.stride, end+1
		if ends>>(offset&63)&1 == 0 {
			continue
		}
		if first := data[c.rowStart]; cell != c.row+c.rowSpan || (first <= ' ' || first == c.delimiter || first > '~') && c.mayBeBlank(end) {
			return false
		}
		start = afterLineEnd(data, end)
		c.row, c.rowStart = c.row+1, start
		if cell = c.row; cell == c.stride {
			return false
		}
	}
	c.cell, c.cellStart = cell, start
	return true
}

func (c *plainCursor) mayBeBlank(end int) bool {
	return !slices.ContainsFunc(c.data[c.rowStart:end], func(b byte) bool { return b > ' ' && b <= '~' && b != c.delimiter })
}
