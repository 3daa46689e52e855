package modeltest

import (
	"fmt"
	"slices"

	"github.com/onceberg/onceberg/internal/testing/testsite"
	"github.com/onceberg/onceberg/snapshot"
)

// ids returns the live rows by their IDs. It is nil for a state from before format v3.
func (o observation) ids() (map[int64]row, error) {
	if o.state == nil || o.state.Metadata.CurrentSnapshot() == nil || o.state.Metadata.CurrentSnapshot().FirstRowID == nil {
		return nil, nil
	}
	byID := map[int64]row{}
	for _, rows := range o.live {
		for _, r := range rows {
			if r.id == nil || *r.id >= o.state.Metadata.NextRowID() {
				return nil, fmt.Errorf("a row has no ID, or one that is still free: %v", r.row)
			}
			if other, taken := byID[*r.id]; taken {
				return nil, fmt.Errorf("two live rows share an ID: %v and %v have %d", other, r.row, *r.id)
			}
			byID[*r.id] = r.row
		}
	}
	return byID, nil
}

// checkRowIDs judges the step to a model and its table. Each row has its own ID, an ID always stands for one key, and
// only a row that the step inserts has an ID that was free until then.
func (w *world) checkRowIDs(c command, m model, seen observation) error {
	w.countVectors(seen)
	now, err := seen.ids()
	if err != nil {
		return err
	}
	fresh := map[string]int{}
	for id, r := range now {
		if w.seen.state == nil || id >= w.seen.state.Metadata.NextRowID() {
			fresh[r.key]++
		}
		if key, known := w.keyOf[id]; known && key != r.key {
			return fmt.Errorf("an ID went to another key: %d was %q, and is %v", id, key, r)
		}
		w.keyOf[id] = r.key
	}
	before, _ := w.seen.ids()
	overwrites := slices.ContainsFunc(m.commits[len(w.model.commits):], func(each *commit) bool { return each.overwrote != 0 })
	undoes := w.model.live&^m.live != 0 || overwrites
	// A row that an undo brings back from before the upgrade never had an ID.
	if before == nil || c.verb.isForeign() || undoes && w.format == testsite.Upgraded {
		return nil
	}
	inserted := w.inserted(m, before, undoes)
	for key, count := range fresh {
		if count > inserted[key] {
			return fmt.Errorf("a row lost its ID: %d rows of key %q have new ones, and %d were inserted", count, key, inserted[key])
		}
	}
	return nil
}

// inserted counts by key the rows of a model's new commits, but for those that update a row of the state before.
func (w *world) inserted(m model, before map[int64]row, undoes bool) map[string]int {
	inserted := map[string]int{}
	for _, each := range m.commits[len(w.model.commits):] {
		for _, r := range each.written() {
			updates := false
			for _, old := range before {
				updates = updates || each.mode == snapshot.Merge && !undoes && old.key == r.key && each.inScope(old)
			}
			if updates && len(m.commits) == len(w.model.commits)+1 {
				w.counts["updated rows that kept their IDs"]++
			} else {
				inserted[r.key]++
			}
		}
	}
	return inserted
}

func (w *world) countVectors(seen observation) {
	if len(seen.deleted) > 0 {
		w.counts["states with deletion vectors"]++
	}
	for location := range seen.live {
		if seen.deleted[location] < w.seen.deleted[location] {
			w.counts["vectors that lost positions"]++
		}
	}
}
