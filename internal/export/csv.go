package export

import (
	"bytes"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/batch/scalar"
)

// forcesQuotes holds the bytes that end a cell, and those that a reader might guess to.
var forcesQuotes = [256]bool{'"': true, ',': true, '\n': true, '\r': true, '\t': true, ';': true, '|': true}

func newCSV(w io.Writer, schema *arrow.Schema, s style) Writer {
	fields := schema.Fields()
	var header []byte
	for i, field := range fields {
		if i > 0 {
			header = append(header, ',')
		}
		header = s.appendCell(header, []byte(field.Name))
	}
	nullRow := nullRow(fields)
	return &lines{out: w, pending: append(header, '\n'), rowsOf: func(batch arrow.RecordBatch) cell.Appender {
		columns := batch.Columns()
		cells := make([]cell.Appender, len(columns))
		for i, values := range columns {
			cells[i] = s.csvCell(fields[i], values)
		}
		return func(dst []byte, row int) []byte {
			start := len(dst)
			for i, appendCell := range cells {
				if i > 0 {
					dst = append(dst, ',')
				}
				if !column.IsNull(columns[i], row) {
					dst = appendCell(dst, row)
				}
			}
			if len(dst)-start == len(cells)-1 {
				return append(dst[:start], nullRow...)
			}
			return dst
		}
	}}
}

// nullRow spells a row of nothing but nulls. Bare commas are how a spreadsheet saves a blank row, which readers skip,
// so one cell is quoted, in a column where that still means null. With one column the row is an empty line.
func nullRow(fields []arrow.Field) []byte {
	commas := bytes.Repeat([]byte{','}, max(len(fields)-1, 0))
	notText := slices.IndexFunc(fields, func(field arrow.Field) bool { return !arrow.IsBinaryLike(field.Type.ID()) })
	if len(fields) < 2 || notText < 0 {
		return commas
	}
	return slices.Insert(commas, notText, '"', '"')
}

func (s style) csvCell(field arrow.Field, values arrow.Array) cell.Appender {
	appendText := text(field, values)
	if _, nested := field.Type.(arrow.NestedType); !nested && field.Type.ID() != arrow.STRING {
		return appendText
	}
	var scratch []byte
	return func(dst []byte, i int) []byte {
		scratch = appendText(scratch[:0], i)
		return s.appendCell(dst, scratch)
	}
}

func (s style) appendCell(dst, text []byte) []byte {
	if s.terminal {
		var visible []byte
		for _, r := range string(text) {
			visible = appendVisible(visible, r)
		}
		text = visible
	}
	if !needsQuotes(text) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for {
		before, after, found := bytes.Cut(text, []byte{'"'})
		dst = append(append(dst, before...), '"')
		if !found {
			return dst
		}
		dst, text = append(dst, '"'), after
	}
}

func needsQuotes(text []byte) bool {
	for _, c := range text {
		if forcesQuotes[c] {
			return true
		}
	}
	return len(text) == 0 || len(scalar.Trim(text)) != len(text) || scalar.IsNull(text) || bytes.HasPrefix(text, []byte("\ufeff"))
}
