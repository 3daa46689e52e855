package input

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/ingest/warn"
	"github.com/onceberg/onceberg/internal/input/charset"
	"github.com/onceberg/onceberg/internal/input/csvtext"
	"github.com/onceberg/onceberg/internal/input/infer"
	"github.com/onceberg/onceberg/internal/input/jsontext"
	"github.com/onceberg/onceberg/internal/input/origin"
	"github.com/onceberg/onceberg/internal/input/record"
	"github.com/onceberg/onceberg/snapshot"
)

// opener opens files for one request. It is safe for concurrent use.
type opener struct {
	settings
	request Request
	budget  budget

	tableNames, typeNames column.Names
	typed                 []string // The names in request.Types.
}

func newOpener(s settings, request Request) *opener {
	o := &opener{settings: s, request: request, budget: newBudget(request.Memory)}
	var names []string
	if request.Schema != nil {
		for _, field := range request.Schema.Fields() {
			names = append(names, field.Name)
		}
	}
	o.typed = slices.Sorted(maps.Keys(request.Types))
	o.tableNames = column.NewNames(names)
	o.typeNames = column.NewNames(o.typed)
	o.rules.Evolve = request.Evolve
	o.rules.Nanoseconds = request.Nanoseconds
	o.rules.Retry = request.Retry
	o.rules.TableExists = request.Schema != nil
	// Only where every column is text does cat have no other way to write a row of nulls.
	o.csv.PlainBlankIsRow = len(names) > 0 && !slices.ContainsFunc(request.Schema.Fields(), func(f arrow.Field) bool {
		return !arrow.IsBaseBinary(f.Type.ID())
	})
	o.csv.NewTable = request.Schema == nil
	o.csv.Known = func(name string) bool { return o.declared(name).Type != nil }
	if o.csv.NoHeader && len(o.csv.Names) == 0 && len(names) > 0 {
		o.csv.Names = names
		o.csv.LastOptional = isDayColumn(names[len(names)-1])
	}
	return o
}

// declared returns the field that the table or else --type has for a column of the input. Its type is nil if neither has.
func (o *opener) declared(name string) arrow.Field {
	var field arrow.Field
	if i, ok := o.typeNames.Find(name); ok {
		field = arrow.Field{Name: o.typed[i], Type: o.request.Types[o.typed[i]]}
	}
	i, ok := o.tableNames.Find(name)
	if !ok {
		return field
	}
	existing := o.request.Schema.Field(i)
	if o.request.Evolve && o.lossy(name) {
		existing.Type = field.Type // It may be wider.
	}
	return existing
}

// lossy reports whether --type names a column, which lets it lose digits. To call it unknown does not.
func (o *opener) lossy(name string) bool {
	i, ok := o.typeNames.Find(name)
	return ok && o.request.Types[o.typed[i]].ID() != arrow.NULL
}

// keepsNanos reports whether a column's timestamps go where their nanoseconds are kept.
func (o *opener) keepsNanos(name string) bool {
	declared := o.declared(name).Type
	if declared == nil || declared.ID() == arrow.NULL {
		return o.request.Nanoseconds
	}
	return column.Holds(declared, column.InNanos)
}

func (o *opener) newProfile(name string) *infer.Profile {
	field := o.declared(name)
	field.Name = name
	return infer.NewProfile(field, o.lossy(name))
}

// openFile is a file whose format is known. It has a syntax, or columns, or with neither is empty.
type openFile struct {
	*origin.File
	content *origin.Content
	format  format

	splitter *record.Splitter
	syntax   record.Syntax
	header   []string // A CSV's.
	locale   infer.Locale
	// warnings concern all its rows. Assumed is set once its text has been taken for Windows-1252.
	warnings []warn.Warning
	assumed  atomic.Bool

	columns *columnar
}

// open reads the top of a file. Once says that it is an Arrow stream that will not be opened again.
func (o *opener) open(ctx context.Context, file *origin.File, once bool) (*openFile, error) {
	content, err := file.Open(ctx, o.budget.memory, once)
	if err != nil {
		return nil, inFile(file, err)
	}
	f := &openFile{File: file, content: content, format: o.format}
	if err := o.start(ctx, f); err != nil {
		f.close()
		return nil, inFile(file, err)
	}
	return f, nil
}

func (o *opener) start(ctx context.Context, f *openFile) error {
	head, err := f.content.Peek(4 << 10)
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection, not the end.
		return err
	}
	if len(head) == 0 {
		return nil
	}
	if f.format == formatUnknown {
		if f.format, err = sniff(head, o.encoding != ""); err != nil {
			return err
		}
	}
	switch f.format {
	case formatParquet:
		f.columns, err = o.openParquet(ctx, f.content)
	case formatArrow:
		f.columns, err = o.openArrow(ctx, f.content)
	default:
		return o.startText(f, f.content.Reader)
	}
	if err == nil {
		o.review(f.columns)
		f.warnings = f.columns.warnings
	}
	return err
}

func (o *opener) startText(f *openFile, r *bufio.Reader) error {
	f.splitter = record.NewSplitter(charset.NewReader(r, o.encoding, func() { f.assumed.Store(true) }))
	head, _, err := f.splitter.Peek(4 << 10)
	if err != nil {
		return err
	}
	if f.format == formatJSON || f.format == formatText && jsontext.Starts(head) {
		f.format = formatJSON
		f.syntax, err = jsontext.Open(f.splitter)
		return err
	}
	table, err := csvtext.Open(f.splitter, o.csv)
	if table == nil {
		return err
	}
	f.format, f.syntax, f.header = formatCSV, table, table.Names
	if table.Delimiter == ';' {
		f.locale = infer.Semicolon
	}
	f.warnings = table.Warnings
	return nil
}

func (f *openFile) close() {
	if f.splitter != nil {
		f.splitter.Close()
	}
	if f.columns != nil {
		f.columns.release()
	}
	f.content.Close()
}

// inFile puts the file's name before a rejection of its content.
func inFile(file *origin.File, err error) error {
	var onLine *record.Error
	var bad *snapshot.Error
	switch {
	case errors.As(err, &onLine):
		return at(place(file.Name, "line", onLine.Line), onLine.Err)
	case errors.As(err, &bad) && errors.Is(bad.Kind, snapshot.ErrRejected) && !errors.Is(err, fs.ErrNotExist):
		return at(file.Name, bad)
	}
	return err
}

func at(where string, err *snapshot.Error) error {
	return &snapshot.Error{Kind: err.Kind, Err: fmt.Errorf("%s: %w", where, err.Err), Hint: err.Hint}
}
