package faulttest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/testing/testsite"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// row is written day/region/key/value. Day 1 is 1 January 2026.
type row struct {
	day                int
	region, key, value string
}

func (r row) String() string { return fmt.Sprintf("%d/%s/%s/%s", r.day, r.region, r.key, r.value) }

func parseRows(text string) (rows []row) {
	for word := range strings.FieldsSeq(text) {
		var r row
		if _, err := fmt.Sscan(strings.ReplaceAll(word, "/", " "), &r.day, &r.region, &r.key, &r.value); err != nil {
			panic(fmt.Sprintf("%q is no row: %v", word, err))
		}
		rows = append(rows, r)
	}
	return rows
}

// spell returns the same text for the same rows in any order.
func spell(rows []row) string {
	words := make([]string, len(rows))
	for i, r := range rows {
		words[i] = r.String()
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func where(rows []row, keep func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !keep(r) })
}

func january(day int) snapshot.Interval { return snapshot.Day(2026, 1, day) }

func januaryDays(first, last int) snapshot.Interval {
	start, _ := january(first).Dates(nil)
	_, end := january(last).Dates(nil)
	return snapshot.Days(start, end)
}

func dateOf(day int) string { return january(day).String() }

// sourceOf gives rows with their columns in the order named, or else in the usual one.
func sourceOf(rows []row, order ...string) writer.Source {
	if len(order) == 0 {
		order = []string{"date", "region", "key", "value"}
	}
	fields := make([]arrow.Field, len(order))
	for i, name := range order {
		if fields[i] = (arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true}); name == "date" {
			fields[i].Type = arrow.FixedWidthTypes.Date32
		}
	}
	objects := make([]string, len(rows))
	for i, r := range rows {
		objects[i] = fmt.Sprintf(`{"date": %q, "region": %q, "key": %q, "value": %q}`, dateOf(r.day), r.region, r.key, r.value)
	}
	batch, _, err := array.RecordFromJSON(arrowmemory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader("["+strings.Join(objects, ",")+"]"))
	if err != nil {
		panic(err)
	}
	return writer.Batches(batch)
}

// formatKey is that of the testsite.Format in a site's context.
type formatKey struct{}

// propertiesFor returns those with which a write creates the table.
func propertiesFor(ctx context.Context) map[string]string {
	format, _ := ctx.Value(formatKey{}).(testsite.Format)
	properties := format.Properties()
	// Pooled zstd coders hold channels, which may not pass from one fake clock's bubble to another.
	properties["write.parquet.compression-codec"] = "snappy"
	return properties
}

// verb is a call into the library.
type verb func(context.Context, *catalog.Table) report

// report is what a verb told its caller.
type report struct {
	status     writer.Status
	snapshotID int64
	err        error
}

// outcome is a status, or the kind of a failure.
type outcome string

const (
	committed outcome = "committed"
	skipped   outcome = "skipped"
	staged    outcome = "staged"
	conflict  outcome = "conflict"
	held      outcome = "held"
	refused   outcome = "refused"
	notFound  outcome = "not found"
	owing     outcome = "side effect failed"
	unknown   outcome = "unknown outcome"
)

func (r report) outcome() outcome {
	if r.err == nil {
		return outcome(r.status)
	}
	for _, kind := range []error{
		snapshot.ErrUnknownOutcome, snapshot.ErrEffect, snapshot.ErrConflict, snapshot.ErrHeld, snapshot.ErrRefused, snapshot.ErrNotFound,
	} {
		if errors.Is(r.err, kind) {
			return outcome(kind.Error())
		}
	}
	return "error"
}

func (r report) String() string {
	if r.err != nil {
		return fmt.Sprintf("%s (%v)", r.outcome(), r.err)
	}
	return string(r.status)
}

func writeFrom(options writer.Options, source writer.Source) verb {
	return func(ctx context.Context, table *catalog.Table) report {
		options := options
		options.TableProperties = propertiesFor(ctx)
		result, err := writer.Write(ctx, table, source, options)
		return report{result.Status, result.SnapshotID, err}
	}
}

func write(options writer.Options, rows string) verb {
	return writeFrom(options, sourceOf(parseRows(rows)))
}

func writeDay(day int, rows string) verb { return write(writer.Options{Interval: january(day)}, rows) }

func correctDay2() verb {
	return write(writer.Options{Interval: january(2), CalcVersion: "v2"}, fixed)
}

func appendAs(id, rows string) verb {
	return write(writer.Options{Mode: snapshot.Append, RunID: id}, rows)
}

func mergeAs(id, rows string) verb {
	return write(writer.Options{Mode: snapshot.Merge, RunID: id, Key: []string{"key"}}, rows)
}

func publish(id string) verb {
	return func(ctx context.Context, table *catalog.Table) report {
		result, err := writer.Publish(ctx, table, id, writer.PublishOptions{})
		return report{result.Status, result.SnapshotID, err}
	}
}

func discard(id string) verb {
	return func(ctx context.Context, table *catalog.Table) report {
		result, err := writer.Discard(ctx, table, id, writer.DiscardOptions{})
		return report{status: result.Status, err: err}
	}
}

func rollback(options writer.RollbackOptions) verb {
	return func(ctx context.Context, table *catalog.Table) report {
		result, err := writer.Rollback(ctx, table, options)
		return report{result.Status, result.SnapshotID, err}
	}
}

func revert(ids ...string) verb {
	return func(ctx context.Context, table *catalog.Table) report {
		result, err := writer.Revert(ctx, table, writer.RevertOptions{RunIDs: ids})
		return report{result.Status, result.SnapshotID, err}
	}
}

// do runs a verb from a new client, with no faults.
func (s site) do(want outcome, v verb) report {
	s.Helper()
	return s.doVia(testsite.Direct, want, v)
}

func (s site) doVia(via testsite.Interceptor, want outcome, v verb) report {
	s.Helper()
	got := v(s.Context(), s.open(via))
	if got.outcome() != want {
		s.Fatalf("got %v, want %s", got, want)
	}
	return got
}
