package inspect

import (
	"maps"
	"slices"
	"time"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/snapshot"
)

// scopeReach is how many days say which scopes a day should have.
const scopeReach = 7

// missingScopes returns those that a loaded day lacks, and that at least half of the loaded days of the week before it
// have. A day that has no such days goes by the week after.
func (c *calendar) missingScopes(date snapshot.Date) (missing []map[string]string) {
	neighbours := c.loadedBetween(date-scopeReach, date)
	if len(neighbours) == 0 {
		neighbours = c.loadedBetween(date+1, date+1+scopeReach)
	}
	counts, scopes := map[string]int{}, map[string]map[string]string{}
	for _, facts := range neighbours {
		for name, scope := range scopesOf(facts.applied) {
			counts[name]++
			scopes[name] = scope
		}
	}
	for _, name := range slices.Sorted(maps.Keys(scopes)) {
		expected := 2*counts[name] >= len(neighbours) && !ledger.ScopeCovers(scopes[name], c.scope)
		if expected && len(covering(c.days[date].applied, scopes[name])) == 0 {
			missing = append(missing, maps.Clone(scopes[name]))
		}
	}
	return missing
}

func (c *calendar) loadedBetween(start, end snapshot.Date) (loaded []*dayFacts) {
	for date := start; date < end; date++ {
		if facts := c.days[date]; facts != nil && len(facts.applied) > 0 {
			loaded = append(loaded, facts)
		}
	}
	return loaded
}

// scopesOf returns the runs' scopes, each once, under a name.
func scopesOf(entries []ledger.Entry) map[string]map[string]string {
	scopes := map[string]map[string]string{}
	for _, entry := range entries {
		scopes[snapshot.Run{Scope: entry.Scope}.DefaultID()] = entry.Scope
	}
	return scopes
}

// covering returns the runs that own all of a scope.
func covering(entries []ledger.Entry, scope map[string]string) []ledger.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e ledger.Entry) bool { return !ledger.ScopeCovers(e.Scope, scope) })
}

// lacksHours reports whether the runs of any of a day's scopes span only part of it.
func lacksHours(entries []ledger.Entry, day snapshot.Date, zone *time.Location) bool {
	for _, scope := range scopesOf(entries) {
		if !covers(covering(entries, scope), day, zone) {
			return true
		}
	}
	return false
}

// covers reports whether runs between them span a whole day.
func covers(entries []ledger.Entry, day snapshot.Date, zone *time.Location) bool {
	var parts [][2]time.Time
	for _, entry := range entries {
		if entry.GoesByDays() || entry.Interval.WholeDays() {
			return true
		}
		start, end := entry.Interval.Times(zone)
		parts = append(parts, [2]time.Time{start, end})
	}
	slices.SortFunc(parts, func(a, b [2]time.Time) int { return a[0].Compare(b[0]) })
	reached := day.Start(zone)
	for _, part := range parts {
		if !part[0].After(reached) && part[1].After(reached) {
			reached = part[1]
		}
	}
	return !reached.Before((day + 1).Start(zone))
}
