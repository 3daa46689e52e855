package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/internal/input"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

const (
	datePlaceholder  = "{date}"
	startPlaceholder = "{start}"
	endPlaceholder   = "{end}"
)

// feed is the writer.Source that the arguments after TABLE name: files, a pattern of files, or a command.
type feed struct {
	paths, command []string
	options        input.Options
	// missingIsEmpty reads a day for which a pattern has no file as one with no rows.
	missingIsEmpty bool

	mu sync.Mutex
	// inputs are those being read, or about to be read again, by the interval that they are for.
	inputs map[snapshot.Interval]*input.Source
}

func (a *app) newFeed(cmd *cobra.Command, args []string, options input.Options) (*feed, error) {
	f := &feed{paths: args, options: options, inputs: map[snapshot.Interval]*input.Source{}}
	if dash := cmd.ArgsLenAtDash(); dash > 0 {
		f.paths, f.command = args[:dash-1], args[dash-1:]
		switch {
		case len(f.command) == 0:
			return nil, usage("Put the command that prints the rows after it.", "no command follows --")
		case len(f.paths) > 0:
			return nil, usage("Give files, or a command after --.", "both %.80q and a command are named as the input", f.paths[0])
		}
		return f, nil
	}
	switch {
	case len(args) == 0 && isTerminal(a.Stdin):
		return nil, usage("Name a file after the table, pipe the rows in, or put a command after --.", "%s has no input", cmd.Name())
	case len(args) == 0:
		f.paths = []string{"-"}
	case slices.Contains(args, ""):
		return nil, usage("Check the variable that it comes from.", "the name of an input is empty")
	case f.isPattern() && slices.ContainsFunc(args, func(path string) bool { return !strings.Contains(path, datePlaceholder) }):
		return nil, usage("Put {date} in every name, or in none.", "only some of the files are named by date")
	}
	return f, nil
}

func (f *feed) isPattern() bool { return mentions(f.paths, datePlaceholder) }

func mentions(words []string, placeholder string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, placeholder) })
}

// checkPlaceholders refuses a placeholder that runs of this kind cannot fill.
func (f *feed) checkPlaceholders(hasInterval, oneDay bool) error {
	for _, placeholder := range []string{datePlaceholder, startPlaceholder, endPlaceholder} {
		if !hasInterval && mentions(f.command, placeholder) || !hasInterval && placeholder == datePlaceholder && f.isPattern() {
			return usage("Add --date, or --start with --end or --through.", "the run has no interval to put in %s", placeholder)
		}
	}
	if !oneDay && mentions(f.command, datePlaceholder) {
		return usage("Use {start} and {end} in the command.", "{date} needs a run of one day")
	}
	return nil
}

// Open starts the input of one interval. It is closed with its reader, unless that asks to be opened again.
func (f *feed) Open(ctx context.Context, request writer.Request) (array.RecordReader, error) {
	source, err := f.inputFor(ctx, request)
	if err != nil {
		return nil, err
	}
	if source == nil {
		return writer.Batches().Open(ctx, request)
	}
	opened, err := plainSource{source}.Open(ctx, request)
	if err != nil {
		f.finish(request.Interval)
		return nil, err
	}
	reader := &feedReader{Reader: opened.(*input.Reader), finish: func() { f.finish(request.Interval) }}
	reader.holders.Store(1)
	return reader, nil
}

// inputFor returns nil if there is no file to read.
func (f *feed) inputFor(ctx context.Context, request writer.Request) (*input.Source, error) {
	f.mu.Lock()
	source := f.inputs[request.Interval]
	f.mu.Unlock()
	switch {
	case source != nil:
		return source, nil
	case len(f.command) > 0:
		argv, err := f.commandFor(request)
		if err != nil {
			return nil, err
		}
		source = input.Command(argv, f.options)
	case f.isPattern():
		paths, err := f.filesFor(ctx, request)
		if err != nil || len(paths) == 0 {
			return nil, err
		}
		source = input.Files(paths, f.options)
	default:
		source = input.Files(f.paths, f.options)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.inputs[request.Interval] = source
	return source, nil
}

func (f *feed) commandFor(request writer.Request) ([]string, error) {
	first, next := request.Interval.Dates(request.Zone)
	if err := f.checkPlaceholders(!request.Interval.IsZero(), request.Interval.WholeDays() && next == first+1); err != nil {
		return nil, err
	}
	start, end := request.Interval.Times(request.Zone)
	return fill(f.command, datePlaceholder, first.String(), startPlaceholder, start.Format(time.RFC3339Nano), endPlaceholder, end.Format(time.RFC3339Nano)), nil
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
func (f *feed) Columns(ctx context.Context, request writer.Request) (*arrow.Schema, error) {
	if !f.isPattern() {
		return nil, nil
	}
	return f.patternColumns(ctx, request)
}

func (f *feed) finish(interval snapshot.Interval) {
	f.mu.Lock()
	source := f.inputs[interval]
	delete(f.inputs, interval)
	f.mu.Unlock()
	if source != nil {
		_ = source.Close() // Its reader has reported all that bears on the rows.
	}
}

// Close stops the inputs that are left. Nothing may be reading them.
func (f *feed) Close() {
	for interval := range f.inputs {
		f.finish(interval)
	}
}

// feedReader frees its input at the last Release, so that a long backfill holds only those that it is reading.
type feedReader struct {
	*input.Reader
	holders atomic.Int64
	finish  func()
}

func (r *feedReader) Retain() { r.holders.Add(1) }

func (r *feedReader) Release() {
	if r.holders.Add(-1) > 0 {
		return
	}
	var guess interface{ Reopen() bool }
	again := errors.As(r.Err(), &guess) && guess.Reopen()
	if r.Reader.Release(); !again {
		r.finish()
	}
}
