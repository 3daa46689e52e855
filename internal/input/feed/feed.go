// Package feed gives each run of a write or a backfill its input: files, files named by date, a command or a
// function.
package feed

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/internal/input"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

const (
	datePlaceholder  = "{date}"
	startPlaceholder = "{start}"
	endPlaceholder   = "{end}"
)

// Feed is a writer.Source of files, a pattern of files, a command or a function. Set its fields before the first Open.
type Feed struct {
	// One of Paths, Command and Supply is set. The first two may hold placeholders.
	Paths, Command []string
	// Supply returns the content of one run, whose times are zero if it has no interval.
	Supply  func(start, end time.Time) io.ReadCloser
	Options input.Options
	// MissingIsEmpty reads a day for which a pattern has no file as one with no rows.
	MissingIsEmpty bool
	// OnEmpty is the run's. With IsBackfill, a name that finds no file for any date may empty no day.
	OnEmpty    writer.OnEmpty
	IsBackfill bool

	// inputs holds each *input.Source that is being read, or about to be read again, by its snapshot.Interval.
	inputs sync.Map
	// supplied holds the io.Closer of each of those that came from Supply.
	supplied sync.Map
	// typeWarnings are about the types that Columns chose for every run.
	typeWarnings []snapshot.Warning
	// anyDay says that the first name finds a file for some date. It is looked up when a day has none.
	searchOnce sync.Once
	anyDay     bool
	searchErr  error
}

// OfFiles returns the feed of files, which are all named by date or none is.
func OfFiles(paths []string, options input.Options) (*Feed, error) {
	f := &Feed{Paths: paths, Options: options}
	switch {
	case slices.Contains(paths, ""):
		return nil, invalid("Check the variable that it comes from.", "the name of an input is empty")
	case f.IsPattern() && slices.ContainsFunc(paths, func(path string) bool { return !strings.Contains(path, datePlaceholder) }):
		return nil, invalid("Put {date} in every name, or in none.", "only some of the files are named by date")
	}
	if f.IsPattern() && options.Store != nil {
		f.Options.Store = &rememberingStore{Store: options.Store}
	}
	return f, nil
}

func invalid(hint, format string, args ...any) error {
	return snapshot.Errorf(snapshot.ErrInvalid, format, args...).WithHint("%s", hint)
}

// IsPattern reports whether the files are named by date.
func (f *Feed) IsPattern() bool { return mentions(f.Paths, datePlaceholder) }

func mentions(words []string, placeholder string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, placeholder) })
}

// CheckPlaceholders refuses a placeholder that runs of this kind cannot fill.
func (f *Feed) CheckPlaceholders(hasInterval, oneDay bool) error {
	for _, placeholder := range []string{datePlaceholder, startPlaceholder, endPlaceholder} {
		if !hasInterval && mentions(f.Command, placeholder) || !hasInterval && placeholder == datePlaceholder && f.IsPattern() {
			return invalid("Add --date, or --start with --end or --through.", "the run has no interval to put in %s", placeholder)
		}
	}
	if !oneDay && mentions(f.Command, datePlaceholder) {
		return invalid("Use {start} and {end} in the command.", "{date} needs a run of one day")
	}
	return nil
}

// Open starts the input of one interval. It is closed with its reader, unless that asks to be opened again.
func (f *Feed) Open(ctx context.Context, request writer.Request) (array.RecordReader, error) {
	source, err := f.inputFor(ctx, request)
	if err != nil {
		return nil, err
	}
	if source == nil {
		return f.noRows(ctx, request)
	}
	opened, err := Plain{source}.Open(ctx, request)
	if err != nil {
		f.finish(request.Interval)
		return nil, err
	}
	// The input is freed with its reader, so that a long backfill holds only those that it is reading.
	reader := opened.(*input.Reader)
	reader.Inherited = f.typeWarnings
	reader.AfterRelease = func() {
		if !ingest.AsksToReopen(reader.Err()) {
			f.finish(request.Interval)
		}
	}
	return reader, nil
}

// inputFor returns nil if there is no file to read.
func (f *Feed) inputFor(ctx context.Context, request writer.Request) (*input.Source, error) {
	if source, ok := f.inputs.Load(request.Interval); ok {
		return source.(*input.Source), nil
	}
	var source *input.Source
	switch {
	case f.Supply != nil:
		source = f.supply(request)
	case len(f.Command) > 0:
		argv, err := f.commandFor(request)
		if err != nil {
			return nil, err
		}
		source = input.Command(argv, f.Options)
	case f.IsPattern():
		paths, err := f.filesFor(ctx, request)
		if err != nil || len(paths) == 0 {
			return nil, err
		}
		source = input.Files(paths, f.Options)
	default:
		source = input.Files(f.Paths, f.Options)
	}
	f.inputs.Store(request.Interval, source)
	return source, nil
}

func (f *Feed) supply(request writer.Request) *input.Source {
	var start, end time.Time
	if !request.Interval.IsZero() {
		start, end = request.Interval.Times(request.Zone)
	}
	content := f.Supply(start, end)
	f.supplied.Store(request.Interval, content)
	options := f.Options
	options.Stdin = content
	return input.Files([]string{"-"}, options)
}

func (f *Feed) commandFor(request writer.Request) ([]string, error) {
	first, next := request.Interval.Dates(request.Zone)
	if err := f.CheckPlaceholders(!request.Interval.IsZero(), request.Interval.WholeDays() && next == first+1); err != nil {
		return nil, err
	}
	start, end := request.Interval.Times(request.Zone)
	return fill(f.Command, datePlaceholder, first.String(), startPlaceholder, start.Format(time.RFC3339Nano), endPlaceholder, end.Format(time.RFC3339Nano)), nil
}

func fill(words []string, placeholdersAndValues ...string) []string {
	replacer := strings.NewReplacer(placeholdersAndValues...)
	filled := make([]string, len(words))
	for i, word := range words {
		filled[i] = replacer.Replace(word)
	}
	return filled
}

// Columns returns the schema of all the files that a pattern names, for a new table. Otherwise it returns nil.
func (f *Feed) Columns(ctx context.Context, request writer.Request) (*arrow.Schema, error) {
	if !f.IsPattern() {
		return nil, nil
	}
	return f.patternColumns(ctx, request)
}

func (f *Feed) finish(interval snapshot.Interval) {
	if source, ok := f.inputs.LoadAndDelete(interval); ok {
		_ = source.(*input.Source).Close() // Its reader has reported all that bears on the rows.
	}
	if content, ok := f.supplied.LoadAndDelete(interval); ok {
		_ = content.(io.Closer).Close()
	}
}

// Close stops the inputs that are left. Nothing may be reading them.
func (f *Feed) Close() {
	for interval := range f.inputs.Range {
		f.finish(interval.(snapshot.Interval))
	}
}

// Plain makes an input a writer.Source. It stays the caller's to close.
type Plain struct{ *input.Source }

func (s Plain) Open(ctx context.Context, request writer.Request) (array.RecordReader, error) {
	return s.Source.Open(ctx, inputRequest(request))
}

func inputRequest(r writer.Request) input.Request {
	return input.Request{
		Schema: r.Schema, Types: r.Types, Zone: r.Zone, Evolve: r.Evolve, Memory: r.Memory, Retry: r.Retry, Lacking: r.Lacking,
		Nanoseconds: r.Nanoseconds,
	}
}
