// Package record is what the text formats share: a stream cut into chunks of whole records, and a chunk's cells.
package record

import (
	"bytes"
	"fmt"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/snapshot"
)

// The limits on input. Whatever is larger is rejected.
const (
	MaxField   = 64 << 20
	MaxRecord  = 256 << 20
	MaxColumns = 10_000
	MaxDepth   = 100
)

// Kind says how a cell was written.
type Kind uint8

const (
	// Null is an empty unquoted CSV cell, a JSON null or a missing key.
	Null Kind = iota
	// Bare is an unquoted CSV cell.
	Bare
	// Quoted is a quoted CSV cell.
	Quoted
	// String is a JSON string.
	String
	// Literal is a JSON number, true or false.
	Literal
	// Nested is a JSON object or array that is known to be well formed.
	Nested
)

// Value is a cell, without its quotes and escapes.
type Value struct {
	Kind Kind
	Text []byte
}

// Span is a cell as a part of a chunk. The zero value is null, and in JSON stands for a key that is missing.
type Span struct {
	start, end uint32 // The top bits of start hold the kind.
}

const kindShift = 29

// NewSpan returns the cell that is the bytes from start to end.
func NewSpan(kind Kind, start, end int) Span {
	return Span{uint32(kind)<<kindShift | uint32(start), uint32(end)}
}

// Kind says how the cell was written.
func (s Span) Kind() Kind { return Kind(s.start >> kindShift) }

// Bounds returns where the cell's text starts and ends.
func (s Span) Bounds() (start, end int) { return int(s.start & (1<<kindShift - 1)), int(s.end) }

// Text returns the cell's text in data, its chunk. That of a null is empty.
func (s Span) Text(data []byte) []byte { return data[s.start&(1<<kindShift-1) : s.end] }

// Value returns the cell in data, its chunk.
func (s Span) Value(data []byte) Value { return Value{s.Kind(), s.Text(data)} }

// Chunk is a run of whole records in UTF-8.
type Chunk struct {
	// Data comes from package recycle. A parser may overwrite it.
	Data []byte
	// Line is the number of the line on which Data starts.
	Line int64
	// Most is at least the number of records.
	Most int
	// First and Last say whether the chunk starts and ends its file's records.
	First, Last bool
}

// Block is the cells of a few rows of a chunk: few enough to stay in the processor's cache.
type Block struct {
	// Data is the chunk's.
	Data []byte
	// Names are the columns. A later block of the same chunk may add to them.
	Names []string
	// Lines has the line on which each row starts.
	Lines []int64
	// Cells has Stride spans for each column in turn, of which the first len(Lines) count.
	Cells  []Span
	Stride int
	// Blank counts the rows of bare delimiters that the parser has skipped in this chunk so far.
	Blank int
}

// Column returns the cells of one column.
func (b *Block) Column(i int) []Span { return b.Cells[i*b.Stride:][:len(b.Lines)] }

// Syntax is how one file spells its records. It is safe for concurrent use.
type Syntax interface {
	// Most returns at least the number of records in data, which has so many line ends.
	Most(data []byte, lines int) int
	// Cut returns the length of some whole records with which data starts, nearly all if it can, or 0.
	Cut(data []byte) int
	// NewScanner returns a scanner for one record.
	NewScanner() Scanner
	// Parse gives the chunk's rows to use, a block at a time, and stops at the first error. It reuses block's memory.
	Parse(chunk Chunk, block *Block, use func(*Block) error) error
}

// Scanner finds the end of a record that is too long to hold on trust, and checks it against the limits.
type Scanner interface {
	// Scan takes the next piece of the record, and returns where in that the record ends, or -1.
	Scan(piece []byte) (int, *snapshot.Error)
	// End says what is wrong if the input ends here.
	End() *snapshot.Error
}

// Error is bad input on a line of a file that the caller knows.
type Error struct {
	Line int64
	Err  *snapshot.Error
}

// Reject returns an error on the given line.
func Reject(line int64, hint, format string, args ...any) *Error {
	return &Error{line, snapshot.Errorf(snapshot.ErrRejected, format, args...).WithHint("%s", hint)}
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// TooLong returns the error for a field past the limit.
func TooLong() *snapshot.Error {
	return snapshot.Errorf(snapshot.ErrRejected, "a field is longer than the limit of %d MiB", MaxField>>20).
		WithHint("Look for a quote that is never closed.")
}

// TooWide returns the error for more columns than the limit.
func TooWide() *snapshot.Error {
	return snapshot.Errorf(snapshot.ErrRejected, "there are more columns than the limit of 10,000").
		WithHint("If the keys of a JSON object are data, make that column a map or a string with --type COL=TYPE.")
}

// TooDeep returns the error for nesting past the limit.
func TooDeep() *snapshot.Error {
	return snapshot.Errorf(snapshot.ErrRejected, "a value is nested deeper than the limit of %d", MaxDepth)
}

// Quote is [cell.Quote] for text that may be megabytes long.
func Quote[T string | []byte](text T) string { return cell.Quote(string(text[:min(len(text), 100)])) }

// CountLines returns the number of line ends in data: LF, CRLF or CR.
func CountLines(data []byte) int {
	lines := bytes.Count(data, []byte{'\n'})
	for {
		i := bytes.IndexByte(data, '\r')
		if i < 0 {
			return lines
		}
		if data = data[i+1:]; len(data) == 0 || data[0] != '\n' {
			lines++
		}
	}
}

// CutLine returns the first line of data without its end, and what follows that end.
func CutLine(data []byte) (line, rest []byte) {
	i := bytes.IndexAny(data, "\r\n")
	if i < 0 {
		return data, nil
	}
	return data[:i], data[AfterLineEnd(data, i):]
}

// AfterLineEnd returns where the line end that starts at data[at] stops.
func AfterLineEnd(data []byte, at int) int {
	if data[at] == '\r' && at+1 < len(data) && data[at+1] == '\n' {
		return at + 2
	}
	return at + 1
}
