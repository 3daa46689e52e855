package interop

import (
	"slices"
	"strings"

	"github.com/onceberg/onceberg/internal/testing/testsite"
)

// lineage is what the random turns expect of row IDs.
type lineage struct {
	// upgraded is the turn before which the table was upgraded, or 0.
	upgraded int
	// allowed holds the IDs that a row may have, by its line of CSV. It is one, unless it updated several rows.
	allowed map[string][]string
}

// updated notes that rows take the IDs of the old ones with the same key.
func (l *lineage) updated(old, fresh []order) {
	for _, o := range fresh {
		for _, former := range spellOrders(ordersWhere(old, sharingAnID([]order{o}))) {
			if ids := l.allowed[former]; ids != nil {
				line := spellOrders([]order{o})[0]
				l.allowed[line] = append(l.allowed[line], ids...)
			}
		}
	}
}

// undid forgets the IDs of the rows that undoing a run from before the upgrade brings back, from files that had none.
func (l *lineage) undid(run *pastRun, back []order) {
	for _, line := range spellOrders(back) {
		if run.turn < l.upgraded {
			delete(l.allowed, line)
		}
	}
}

func (g *turns) upgrade() {
	g.site.run("alter", "--format-version", "3").says("upgraded to format v3")
	g.lineage.upgraded = g.turn
	g.wantRowIDs()
}

// setWriteModes comes before a move of ours, since Spark's moves set the same properties.
func (g *turns) setWriteModes() {
	mode := "merge-on-read"
	if g.format == testsite.CopyOnWrite {
		mode = "copy-on-write"
	}
	if g.format != testsite.V2 {
		g.site.run("alter", "--set", "write.merge.mode="+mode, "--set", "write.delete.mode="+mode)
	}
}

// wantRowIDs fails if Spark finds a row without an ID, with another's, or with another than it had.
func (g *turns) wantRowIDs() {
	t := g.site.t
	t.Helper()
	if g.format == testsite.V2 || g.format == testsite.Upgraded && g.lineage.upgraded == 0 {
		return
	}
	if g.lineage.allowed == nil {
		g.lineage.allowed = map[string][]string{}
	}
	for line, id := range g.spark.rowIDs() {
		if allowed := g.lineage.allowed[line]; allowed != nil && !slices.Contains(allowed, id) {
			t.Fatalf("row %s has the ID %s, want %s", line, id, strings.Join(allowed, " or "))
		}
		g.lineage.allowed[line] = []string{id}
	}
}

// rowIDs returns each row's ID by its line of CSV, and fails unless each has its own.
func (sp spark) rowIDs() map[string]string {
	sp.site.t.Helper()
	ids, taken := map[string]string{}, map[string]bool{}
	for _, cells := range sp.run("SELECT _row_id, * FROM $table").Rows {
		id, line := cells[0], strings.Join(cells[1:], ",")
		if id == "" || taken[id] {
			sp.site.t.Fatalf("row %s has no ID of its own: %q", line, id)
		}
		ids[line], taken[id] = id, true
	}
	return ids
}
