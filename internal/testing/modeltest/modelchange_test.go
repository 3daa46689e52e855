package modeltest

import (
	"cmp"
	"slices"

	"github.com/onceberg/onceberg/snapshot"
)

func (j job) isDelete() bool { return j.mode == snapshot.Delete }

func (j job) hasChanges() bool { return j.marked || j.sequenced || j.keeps }

// lacksValue reports whether the input has no value column, which leaves something to keep.
func (j job) lacksValue() bool { return j.keeps && !j.sequenced }

// ofDay returns the input of one day of a backfill. With --outside keep, a day's file has the rows of the day before.
func (j job) ofDay(day int) []row {
	if j.outside {
		day = (day+days-2)%days + 1
	}
	return onDay(j.rows, day)
}

// deletes reports whether a delete takes a row.
func (j job) deletes(old row) bool {
	if j.before != 0 {
		return old.day < j.before
	}
	named := func(r row) bool { return j.byRegion && r.region == old.region || !j.byRegion && r.key == old.key }
	return (j.first == 0 || j.first <= old.day && old.day <= j.last) && slices.ContainsFunc(j.rows, named)
}

// changes returns what the job is told to do, one row for each key. Of a delete, only what selects its rows counts.
func (j job) changes() (told []row) {
	for _, r := range j.rows {
		later := func(other row) bool { return other.key == r.key && other.value > r.value }
		switch {
		case j.isDelete() && j.byRegion:
			r = row{day: -10*j.first - j.last - 1, region: r.region, gone: true}
		case j.isDelete():
			r = row{day: -10*j.first - j.last - 1, key: r.key, gone: true}
		case j.sequenced && slices.ContainsFunc(j.rows, later):
			continue
		case r.gone && j.sequenced:
			r = row{key: r.key, value: r.value, gone: true}
		case r.gone:
			r = row{key: r.key, gone: true}
		case j.lacksValue():
			r.value = ""
		}
		told = append(told, r)
	}
	if j.before != 0 {
		return []row{{day: -100 * j.before, gone: true}}
	}
	return distinct(told)
}

// resolve returns the rows that a commit's changes leave among a table's, and the keys that they delete. ambiguous says
// that a change would keep a value on which its key's rows disagree.
func (c *commit) resolve(table []row) (rows []row, erased []string, ambiguous bool) {
	for _, change := range c.told {
		holders := where(c.columns.visible(table), func(r row) bool { return r.key == change.key && c.inScope(r) })
		if c.sequenced && len(holders) > 0 {
			latest := slices.MaxFunc(holders, func(a, b row) int { return cmp.Compare(a.value, b.value) }).value
			holders = where(holders, func(r row) bool { return r.value == latest })
			if latest > change.value {
				continue
			}
		}
		if change.gone {
			erased = append(erased, change.key)
			continue
		}
		merged := []row{change}
		if c.keeps && len(holders) > 0 {
			merged = nil
			for _, holder := range holders {
				merged = append(merged, c.keep(change, holder))
			}
		}
		ambiguous = ambiguous || len(distinct(merged)) > 1
		rows = append(rows, merged[0])
	}
	return rows, erased, ambiguous
}

func (c *commit) keep(change, stored row) row {
	own := change.extra[c.filled]
	change.extra = stored.extra
	change.extra[c.filled] = own
	if c.lacksValue() {
		change.value = stored.value
	}
	return change
}

// removes reports whether the commit took a row out, or would have had it been there.
func (c *commit) removes(p placed) bool {
	return c.displaces(p.row) || slices.Contains(c.deleted, p) || c.inScope(p.row) && slices.Contains(c.erased, p.key)
}

// consults reports whether what the commit did depended on a row.
func (c *commit) consults(old row) bool {
	if c.hasChanges() {
		return c.inScope(old) && slices.ContainsFunc(c.told, func(r row) bool { return r.key == old.key })
	}
	return !c.isDelete() && c.displaces(old)
}

// replaysAlike reports whether every merge of changes would come to what it did, if the live commits were made again.
func (m model) replaysAlike() bool {
	for _, c := range where(m.commits, m.effective().has) {
		earlier := m
		earlier.commits = m.commits[:c.number]
		earlier.live &= m.effective()
		if !c.hasChanges() {
			continue
		}
		rows, erased, _ := c.resolve(earlier.rows())
		if spell(m.columns.visible(rows)) != spell(m.columns.visible(c.rows)) || !slices.Equal(erased, c.erased) {
			return false
		}
	}
	return true
}

// takenBackSince reports whether a commit from before a delete has been undone or overwritten after it.
func (m model) takenBackSince(deletion *commit) bool {
	return slices.ContainsFunc(m.commits[:deletion.number], func(c *commit) bool {
		overwritten := slices.ContainsFunc(m.liveAfter(deletion), func(later *commit) bool { return later.overwrote.has(c) })
		return c.isRun() && deletion.before.has(c) && (!m.live.has(c) || overwritten)
	})
}

// expiredBy returns the newest delete by age that took a day.
func (m model) expiredBy(day int) *commit {
	return m.last(func(c *commit) bool { return m.live.has(c) && day < c.job.before })
}

// alter judges a change of one column. Only the table knows the ID of a new one.
func (m model) alter(c command, s setting) endings {
	after := m
	after.columns = slices.Clone(m.columns)
	at := slices.IndexFunc(m.columns, func(each column) bool { return each.name == c.column })
	free := m.columns.find(otherName(c.column)).id == unbound
	switch {
	case c.verb == upgrade && m.version == 3:
		return m.ends(skipped)
	case c.verb == upgrade:
		after.version = 3
	case c.verb == addColumn && at < 0:
		after.columns = append(after.columns, column{id: s.columns.find(c.column).id, name: c.column})
	case c.verb == renameColumn && at >= 0 && free:
		after.columns[at].name = otherName(c.column)
	case c.verb == dropColumn && at >= 0:
		after.columns = slices.Delete(after.columns, at, at+1)
	case c.verb == widenColumn && at >= 0 && !m.columns[at].wide, c.verb == rewriteColumn && at >= 0 && m.columns[at].wide:
		after.columns[at].wide = c.verb == widenColumn
	case at >= 0 && (c.verb == widenColumn || c.verb == rewriteColumn || c.verb == addColumn && !m.columns[at].wide):
		return m.ends(skipped)
	default: // Whether this repeats an earlier alter depends on the columns that the table once had.
		return append(m.ends(skipped), m.ends(invalid)...)
	}
	return after.ends(committed)
}
