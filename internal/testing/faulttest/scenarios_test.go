package faulttest

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/testing/testsite"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// scenario is a verb to fail at every call, and the table that it starts from.
type scenario struct {
	name  string
	given []verb
	// act is the verb. With withHooks instead, it has an audit or side effects that report to the test.
	act       verb
	withHooks func(*hooks) verb
	// rows are the table's once the verb is done.
	rows string
	// byDay says that the verb is several runs, each of which may land without the others.
	byDay bool
	// upkeep says that the verb adds no snapshot by which to tell that it has landed.
	upkeep bool
	// only, if set, is the one format on which the verb has anything to do.
	only testsite.Format
}

// suits reports whether the scenario can start from a table of a format. An upgrade comes after what is given.
func (c scenario) suits(format testsite.Format) bool {
	return cmp.Or(c.only, format) == format && (format != testsite.Upgraded || len(c.given) > 0)
}

const (
	day1  = "1/eu/a/old 1/us/b/old"
	day2  = "2/eu/c/old 2/us/d/old"
	day3  = "3/eu/e/new 3/us/f/new"
	fixed = "2/eu/c/fix 2/eu/g/fix"
	month = "2/eu/c/fix 3/eu/e/new 4/us/h/new"
)

func join(rows ...string) string { return strings.Join(rows, " ") }

func scenarios() []scenario {
	twoDays := func(more ...verb) []verb { return append([]verb{writeDay(1, day1), writeDay(2, day2)}, more...) }
	part := func(number int, rows string) verb {
		return write(writer.Options{Interval: january(2), RunID: "parts", Stage: true, Part: writer.Part{Number: number, Of: 2}}, rows)
	}
	return append([]scenario{
		{name: "first-write", act: writeDay(1, day1), rows: day1},
		{name: "replace", given: twoDays(), act: correctDay2(), rows: join(day1, fixed)},
		{
			name: "replace-a-scope", given: twoDays(), rows: join(day1, fixed, "2/us/d/old"),
			act: write(writer.Options{Interval: january(2), Scope: map[string]string{"region": "eu"}}, fixed),
		},
		{name: "append", given: twoDays(), act: appendAs("more", fixed), rows: join(day1, day2, fixed)},
		{name: "merge", given: twoDays(), act: mergeAs("changes", "3/eu/a/moved 2/eu/z/new"), rows: join("1/us/b/old 3/eu/a/moved 2/eu/z/new", day2)},
		{
			name: "dynamic", given: twoDays(), rows: join(day1, fixed, day3),
			act: write(writer.Options{Mode: snapshot.Dynamic, RunID: "days"}, join(fixed, day3)),
		},
		{name: "audit", given: twoDays(), rows: join(day1, fixed), withHooks: func(h *hooks) verb {
			return write(writer.Options{Interval: january(2), CalcVersion: "v2", Audit: h.audit}, fixed)
		}},
		{name: "publish-parts", given: twoDays(part(1, "2/eu/c/fix"), part(2, "2/eu/g/fix")), act: publish("parts"), rows: join(day1, fixed)},
		{name: "effects", given: twoDays(), rows: join(day1, day2, day3), withHooks: func(h *hooks) verb {
			return write(writer.Options{Interval: january(3), Effects: []writer.Effect{h.effect("mail"), h.effect("refresh")}}, day3)
		}},
		{name: "backfill", given: twoDays(), act: backfill(2, 4, month), rows: join(day1, month), byDay: true},
		{name: "first-backfill", act: backfill(2, 4, month), rows: month, byDay: true},
		{
			name: "rollback", given: twoDays(correctDay2()), rows: join(day1, day2),
			act: rollback(writer.RollbackOptions{RunID: "2026-01-02+calc=v2"}),
		},
		{name: "rollback-first-run", given: []verb{writeDay(1, day1)}, act: rollback(writer.RollbackOptions{RunID: dateOf(1)})},
		{name: "revert", given: twoDays(correctDay2(), writeDay(3, day3)), act: revert("2026-01-02+calc=v2"), rows: join(day1, day2, day3)},
		{name: "revert-a-merge", given: twoDays(mergeAs("changes", "3/eu/a/moved")), act: revert("changes"), rows: join(day1, day2)},
	}, slices.Concat(changeScenarios(twoDays), upkeepScenarios())...)
}

func backfill(first, last int, rows string) verb {
	source := sourceOf(parseRows(rows))
	return func(ctx context.Context, table *catalog.Table) report {
		result, err := writer.Backfill(ctx, table, source, writer.BackfillOptions{
			Options: writer.Options{Interval: januaryDays(first, last), CalcVersion: "v2", TableProperties: propertiesFor(ctx)}, Split: true,
		})
		if result.Committed > 0 {
			return report{status: writer.Committed, err: err}
		}
		return report{status: writer.Skipped, err: err}
	}
}
