// Package export prints batches in table form as CSV, JSON Lines, Arrow or Parquet, in spellings that read back as
// exactly the same values.
package export

import (
	"bufio"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/snapshot"
)

// Formats are the names that New takes. Arrow is the stream format.
var Formats = []string{"csv", "jsonl", "arrow", "parquet"}

// bufferSize is that of a pipe on Linux.
const bufferSize = 64 << 10

// Writer prints batches. It is not safe for concurrent use.
type Writer interface {
	// Write prints a batch, and does not keep it.
	Write(arrow.RecordBatch) error
	// Close ends the output, and does not close what it goes to. A caller whose rows failed halfway leaves it out:
	// Arrow and Parquet then lack their end, so that their reader fails too.
	Close() error
}

// Option changes how rows are printed.
type Option func(*style)

type style struct{ terminal bool }

// ForTerminal escapes every character that a terminal would act on, and refuses the formats that are not text.
// CSV that has such escapes does not read back the same.
func ForTerminal() Option { return func(s *style) { s.terminal = true } }

// New returns a Writer of batches in the table form schema. An unknown format is snapshot.ErrInvalid.
func New(w io.Writer, format string, schema *arrow.Schema, options ...Option) (Writer, error) {
	var s style
	for _, option := range options {
		option(&s)
	}
	switch {
	case format == "csv":
		return newCSV(w, schema, s), nil
	case format == "jsonl":
		return newJSONLines(w, schema, s), nil
	case format != "arrow" && format != "parquet":
		return nil, snapshot.Errorf(snapshot.ErrInvalid, "there is no format %q", format).
			WithHint("Give --format one of %s.", strings.Join(Formats, ", "))
	case s.terminal:
		return nil, snapshot.Errorf(snapshot.ErrInvalid, "the format %s is not text, and the output is a terminal", format).
			WithHint("Send it to a file or a pipe, or use --format csv.")
	case format == "arrow":
		buffer := bufio.NewWriterSize(w, bufferSize)
		return arrowStream{ipc.NewWriter(buffer, ipc.WithSchema(schema)), buffer}, nil
	}
	return newParquet(w, schema)
}

type arrowStream struct {
	*ipc.Writer
	buffer *bufio.Writer
}

func (a arrowStream) Close() error {
	if err := a.Writer.Close(); err != nil {
		return err
	}
	return a.buffer.Flush()
}

// lines prints a text format, a row to a line.
type lines struct {
	out     io.Writer
	pending []byte
	// rowsOf returns what appends one row of a batch, without its line end.
	rowsOf func(arrow.RecordBatch) cell.Appender
}

func (l *lines) Write(batch arrow.RecordBatch) error {
	appendRow := l.rowsOf(batch)
	for i := range int(batch.NumRows()) {
		if l.pending = append(appendRow(l.pending, i), '\n'); len(l.pending) >= bufferSize {
			if err := l.flush(); err != nil {
				return err
			}
		}
	}
	return l.flush()
}

func (l *lines) Close() error { return l.flush() }

func (l *lines) flush() error {
	if len(l.pending) == 0 {
		return nil
	}
	_, err := l.out.Write(l.pending)
	l.pending = l.pending[:0]
	return err
}
