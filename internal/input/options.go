// Package input reads CSV, JSON, Parquet and Arrow from files, folders, buckets, pipes and commands as Arrow batches.
//
// Text is cut into chunks of whole records, which are parsed on all cores and delivered in order. Its types are guessed
// from a sample. A row that disproves the guess ends the reader with an error that asks for the source to be opened
// again, and the second reader has types settled over the whole input.
package input

import (
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/snapshot"
)

// Options say how to read the input. The zero value lets the content decide everything.
type Options struct {
	// Format (--format) is csv, tsv, jsonl, json, parquet or arrow.
	Format string
	// Delimiter (--delimiter) is one ASCII character, or "tab".
	Delimiter string
	// Quotes (--quotes) says how a quoted CSV cell holds a quote: "doubled" or "backslash". With "none" quotes are text.
	Quotes string
	// Encoding (--encoding) names the character set of text, such as utf-8, utf-16le, windows-1252 or shift_jis.
	Encoding string
	// DateFormat (--date-format) is dmy, mdy, a pattern such as %d/%m/%y, excel, or epoch-s, -ms, -us or -ns.
	DateFormat string
	// Decimal (--decimal) is the decimal mark: "." or ",".
	Decimal string
	// Nulls (--null, repeated) are more spellings of null, in text columns too.
	Nulls []string
	// SkipLines (--skip-lines) is the number of lines above a CSV's header. If it is nil the header is looked for.
	SkipLines *int
	// SkipFooter (--skip-footer) is the number of lines below a CSV's rows. If it is nil a row of totals is rejected.
	SkipFooter *int
	// NoHeader (--no-header) says that a CSV starts with its rows. Its columns are the table's, in order.
	NoHeader bool
	// Columns (--columns) names the columns of a CSV that has no header. It implies NoHeader.
	Columns []string
	// Trim (--trim) drops the spaces around unquoted text in a CSV.
	Trim bool
	// KeepBlankRows (--keep-blank-rows) reads a CSV row of bare delimiters as nulls, where it would be skipped.
	KeepBlankRows bool
	// SkipEmptyLines says that an empty line in a CSV of one column is no row, where it would be a null.
	SkipEmptyLines bool

	// Store reads the locations that are URLs.
	Store store.Store
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	// Stderr takes a command's standard error.
	Stderr io.Writer
	// OnWarning, if set, is told of a reader's warnings after its last row, for a caller that has no result to put them in.
	OnWarning func(snapshot.Warning)
}

// Request says what the rows are for.
type Request struct {
	// Schema is the table's, in table form, or nil for a new table.
	Schema *arrow.Schema
	// Types are the types that the user asked for, by column. Such a column may lose digits.
	Types map[string]arrow.DataType
	// Zone is that of a time with no offset that goes into a timestamptz. Nil means UTC.
	Zone *time.Location
	// Evolve lets an int, float or decimal column of the table come back wider.
	Evolve bool
	// Nanoseconds lets a column whose type is open come back as timestamps in nanoseconds.
	Nanoseconds bool
	// Memory is the reader's budget in bytes.
	Memory int64
	// Retry means that the rows are only to be compared with those of an earlier commit.
	Retry bool
	// Lacking, if set, names a further column, which tells the columns that a row's file or JSON object lacks.
	Lacking string
}
