package csvtext

import (
	"bytes"

	"github.com/onceberg/onceberg/internal/input/record"
	"github.com/onceberg/onceberg/snapshot"
)

// row is any one row, read with every rule.
type row struct {
	cells []record.Span
	end   int // Where the next row starts.
	lines int // How many line ends it has.
}

// read parses the row that starts at data[at], and overwrites escaped cells with their text.
func (r *row) read(d Dialect, data []byte, at int) *snapshot.Error {
	r.cells, r.lines = r.cells[:0], 0
	for {
		for d.Spaced && at < len(data) && data[at] == ' ' {
			at++
		}
		if at < len(data) && data[at] == '"' && d.Quoting != Unquoted {
			var err *snapshot.Error
			if at, err = r.quoted(d, data, at); err != nil {
				return err
			}
		} else {
			at = r.bare(d, data, at)
		}
		switch {
		case len(r.cells) > record.MaxColumns+1: // One more may follow a trailing delimiter.
			return record.TooWide()
		case at == len(data):
			r.end = at
			return nil
		case data[at] == d.Delimiter:
			at++
		default:
			r.end, r.lines = afterLineEnd(data, at), r.lines+1
			return nil
		}
	}
}

func afterLineEnd(data []byte, at int) int {
	if data[at] == '\r' && at+1 < len(data) && data[at+1] == '\n' {
		return at + 2
	}
	return at + 1
}

func (r *row) bare(d Dialect, data []byte, start int) int {
	at := start
	for at < len(data) && !d.endsCell(data[at]) {
		at++
	}
	end := at
	if d.Trim {
		end = start + len(bytes.TrimRight(data[start:at], " \u00a0\t"))
		start = end - len(bytes.TrimLeft(data[start:end], " \u00a0\t"))
	}
	kind := record.Null
	if end > start {
		kind = record.Bare
	}
	r.cells = append(r.cells, record.NewSpan(kind, start, end))
	return at
}

func (r *row) quoted(d Dialect, data []byte, quote int) (int, *snapshot.Error) {
	at, escapes := d.afterQuoted(data, quote+1)
	if at < 0 {
		return 0, unclosed()
	}
	text := data[quote+1 : at-1]
	for at < len(data) && data[at] == ' ' && d.Delimiter != ' ' {
		at++
	}
	if at < len(data) && !d.endsCell(data[at]) {
		line, _ := record.CutLine(data[at:])
		return 0, snapshot.Errorf(snapshot.ErrRejected, "the quoted cell %s is followed by %s", record.Quote(text), record.Quote(line)).
			WithHint(otherQuotes)
	}
	r.lines += record.CountLines(text)
	if escapes {
		text = text[:d.unescape(text)]
	}
	r.cells = append(r.cells, record.NewSpan(record.Quoted, quote+1, quote+1+len(text)))
	return at, nil
}

// blank reports whether the row is nothing but delimiters and spaces.
func (r *row) blank(data []byte) bool {
	for _, cell := range r.cells {
		if cell.Kind() == record.Quoted || len(bytes.TrimSpace(cell.Text(data))) > 0 {
			return false
		}
	}
	return true
}
