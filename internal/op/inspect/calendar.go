package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

const mostCalendarDays = 100_000

// Day is one day of a table. writer.CalendarDay describes the fields.
type Day struct {
	Date    snapshot.Date
	State   string
	RunID   string
	Rows    *int64
	Partial bool
	Staged  string
	Unusual bool
	Usual   int64
	// LacksHours and MissingScopes say why the day is partial.
	LacksHours    bool
	MissingScopes []map[string]string
}

// The values of Day.State, as writer.DayState has them.
const (
	dayLoaded   = "loaded"
	dayExternal = "external"
	dayStaged   = "staged"
	dayExpired  = "expired"
	dayUndone   = "undone"
	dayMissing  = "missing"
)

// Calendar describes each day of an interval, or with none each from the first to the last that has a run or rows.
// A scope leaves out the runs and the rows of other scopes.
func Calendar(ctx context.Context, current *view.View, interval snapshot.Interval, scope map[string]string) (days []Day, err error) {
	shown := ledger.DaysOf(interval, current.Layout.Zone)
	c := &calendar{view: current, days: map[snapshot.Date]*dayFacts{}, wanted: withNeighbours(shown)}
	if c.scope, err = region.CanonicalScope(current.Layout, scope); err != nil {
		return nil, err
	}
	c.withoutFiles = schema.CheckFiles(current.Metadata) != nil
	if !c.withoutFiles {
		if err := c.addFiles(ctx); err != nil {
			return nil, err
		}
	}
	c.retentions = current.Ledger.Retentions()
	c.addRuns()
	c.dropExpired()
	sizes := c.sizes()
	if known := slices.Collect(maps.Keys(c.days)); shown.Anywhere && len(known) > 0 {
		shown = ledger.NewDaySet(ledger.DayRange{Start: slices.Min(known), End: slices.Max(known) + 1})
	}
	for date := range shown.All {
		if len(days) == mostCalendarDays {
			return nil, snapshot.Errorf(snapshot.ErrInvalid, "the range %s has more than 100,000 days", shown.Intervals()[0]).
				WithHint("Name a shorter one with --start and --through.")
		}
		day := c.describe(date, cmp.Or(c.days[date], &dayFacts{}))
		day.Usual, day.Unusual = sizes.usual(date)
		if day.State == dayLoaded {
			day.MissingScopes = c.missingScopes(date)
			day.Partial = day.Partial || len(day.MissingScopes) > 0
		}
		days = append(days, day)
	}
	return days, nil
}

// withNeighbours returns the days that are needed to say which of some are unusual.
func withNeighbours(days ledger.DaySet) ledger.DaySet {
	if days.Anywhere {
		return days
	}
	return ledger.NewDaySet(ledger.DayRange{Start: days.Ranges[0].Start - reach, End: days.Ranges[0].End + reach})
}

func (c *calendar) sizes() sizes {
	all := sizes{}
	for date, facts := range c.days {
		if day := c.describe(date, facts); day.Rows != nil && !day.Partial && (day.State == dayLoaded || day.State == dayExternal) {
			all[date] = *day.Rows
		}
	}
	return all
}

type calendar struct {
	view   *view.View
	wanted ledger.DaySet
	scope  map[string]string
	days   map[snapshot.Date]*dayFacts
	// owners holds the days of each run's live files, by its sequence number. Those that we rewrote are under 0.
	owners     map[int64][]ledger.DayRange
	retentions []ledger.Entry
	// withoutFiles says that the table's manifests cannot be read, so that only the ledger tells of its days.
	withoutFiles bool
}

type dayFacts struct {
	rows int64
	// mayHaveRows is set by any file, and uncounted by one whose rows on this day are not known.
	mayHaveRows, uncounted bool
	applied                []ledger.Entry
	undone, staged         string
}

func (c *calendar) each(days ledger.DaySet, do func(*dayFacts)) {
	for day := range days.All {
		if c.wanted.Has(day) {
			if c.days[day] == nil {
				c.days[day] = &dayFacts{}
			}
			do(c.days[day])
		}
	}
}

func (c *calendar) addFiles(ctx context.Context) error {
	rows, err := rowset.Open(ctx, c.view, c.view.Head, c.view.Layout, budget.Default)
	if err != nil {
		return err
	}
	owned, err := region.Of(c.view.Layout, c.wanted.Intervals(), c.scope)
	if err != nil {
		return err
	}
	files, err := rows.Files(ctx, owned)
	if err != nil {
		return err
	}
	inScope, err := region.Of(c.view.Layout, nil, c.scope)
	if err != nil {
		return err
	}
	c.owners = map[int64][]ledger.DayRange{}
	for _, file := range files {
		overlap := c.overlap(file, inScope.File(file.Data, rows.Tree.Spec(file.Data)))
		if overlap == region.None {
			continue
		}
		days := rows.Days(rowset.Set{{File: file}})
		_, oneDay := rows.DayOf(file.Data)
		if days.Anywhere {
			// Nothing says when its rows are. They count against the wanted days, if there is a range.
			c.each(c.wanted, func(day *dayFacts) { day.uncounted = true })
		}
		live, counted := file.LiveRows()
		c.each(days, func(day *dayFacts) {
			day.rows += live
			// Where runs have written, the ledger knows their scopes better than a file's bounds do.
			day.mayHaveRows = day.mayHaveRows || overlap == region.All || !ledger.IsKept(file.Data.FilePath())
			day.uncounted = day.uncounted || !oneDay || !counted || overlap == region.Some
		})
		if ledger.IsKept(file.Data.FilePath()) {
			c.owners[0] = append(c.owners[0], days.Ranges...)
		} else if ledger.IsSomeRunsOwn(file.Data.FilePath()) {
			c.owners[file.Sequence] = append(c.owners[file.Sequence], days.Ranges...)
		}
	}
	return nil
}

// overlap says how many of a file's rows are in the scope. A run's own scope can settle what the bounds leave open.
func (c *calendar) overlap(file scan.File, byBounds region.Overlap) region.Overlap {
	later := c.view.Ledger.After(file.Sequence - 1)
	if byBounds != region.Some || len(later) == 0 || !ledger.IsOwn(file.Data.FilePath(), later[0].ID) {
		return byBounds
	}
	switch run := later[0]; {
	case !ledger.ScopesMeet(run.Scope, c.scope):
		return region.None
	case ledger.ScopeCovers(c.scope, run.Scope):
		return region.All
	}
	return region.Some
}

// bears reports whether a run owns all of the scope, or only rows within it.
func (c *calendar) bears(run ledger.Entry) bool {
	return ledger.ScopeCovers(run.Scope, c.scope) || ledger.ScopeCovers(c.scope, run.Scope)
}

func (c *calendar) addRuns() {
	zone := c.view.Layout.Zone
	superseded := c.view.Ledger.Successors()
	rewritten := ledger.NewDaySet(c.owners[0]...)
	for _, entry := range c.view.Ledger.Entries() {
		if !c.bears(entry) {
			// The range is the table's, so that a scope which has stopped shows its gap.
			c.each(entry.DaysIn(zone), func(*dayFacts) {})
			continue
		}
		if entry.Unbounded && !entry.Undone() && superseded[entry.Sequence] == nil {
			c.each(ledger.DaysOf(entry.Interval, zone), func(day *dayFacts) { day.applied = append(day.applied, entry) })
		}
		switch days := entry.DaysIn(zone); {
		case entry.Undone():
			c.each(days, func(day *dayFacts) { day.undone = c.view.RunID(entry) })
		case superseded[entry.Sequence] != nil:
			if slices.ContainsFunc(superseded[entry.Sequence], ledger.Entry.IsDelete) {
				c.each(days, func(*dayFacts) {}) // The range still takes in its days.
			}
		case entry.Vague() && !c.withoutFiles:
			// The ledger knows only roughly where its rows are, so the files must bear it out.
			own := ledger.NewDaySet(c.owners[entry.Sequence]...)
			for day, facts := range c.days {
				if days.Has(day) && (own.Has(day) || rewritten.Has(day) && len(facts.applied) == 0) {
					facts.applied = append(facts.applied, entry)
				}
			}
		default:
			c.each(days, func(day *dayFacts) { day.applied = append(day.applied, entry) })
		}
	}
	for _, run := range stagedRuns(c.view) {
		if c.bears(run.entry) {
			c.each(run.entry.DaysIn(zone), func(day *dayFacts) { day.staged = ledger.Summary(run.newest)[snapshot.KeyRunID] })
		}
	}
}

// dropExpired takes from each day the runs whose rows there a delete by age has removed.
func (c *calendar) dropExpired() {
	for date, facts := range c.days {
		if retention, expired := c.retentionOf(date); expired {
			facts.applied = slices.DeleteFunc(facts.applied, func(e ledger.Entry) bool { return e.Sequence < retention.Sequence })
		}
	}
}

func (c *calendar) describe(date snapshot.Date, facts *dayFacts) Day {
	day := Day{Date: date, State: dayMissing, Staged: facts.staged}
	if !facts.uncounted && !c.withoutFiles {
		day.Rows = &facts.rows
	}
	retention, expired := c.retentionOf(date)
	switch {
	case len(facts.applied) > 0:
		day.State = dayLoaded
		day.RunID = c.view.RunID(facts.applied[len(facts.applied)-1])
		day.LacksHours = lacksHours(facts.applied, date, c.view.Layout.Zone)
		day.Partial = day.LacksHours
	case facts.mayHaveRows:
		day.State = dayExternal
	case facts.staged != "":
		day.State, day.RunID = dayStaged, facts.staged
	case expired:
		day.State, day.RunID = dayExpired, c.view.RunID(retention)
	case facts.undone != "":
		day.State, day.RunID = dayUndone, facts.undone
	}
	return day
}

// retentionOf returns the newest delete by age that took a day.
func (c *calendar) retentionOf(date snapshot.Date) (ledger.Entry, bool) {
	for _, entry := range slices.Backward(c.retentions) {
		if date < *entry.Before {
			return entry, true
		}
	}
	return ledger.Entry{}, false
}
