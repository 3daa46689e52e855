package maintain

import (
	"math"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

const defaultSnapshotAge = 30 * 24 * time.Hour

// Retention says which snapshots stay.
type Retention struct {
	// Age keeps what was current within this time. Nil means the table's setting, or else 30 days.
	Age *time.Duration
	// Keep is the fewest snapshots that stay on a branch. Zero means the table's setting, or else 1.
	Keep int
	Now  time.Time

	// newHead says that main is about to get one more snapshot.
	newHead bool
}

// age returns the age that applies to a table.
func (r Retention) age(view *view.View) time.Duration {
	if r.Age != nil {
		return *r.Age
	}
	if millis := int64(view.Properties.GetInt(table.MaxSnapshotAgeMsKey, -1)); millis >= 0 {
		return duration(millis)
	}
	return defaultSnapshotAge
}

func duration(millis int64) time.Duration {
	return time.Duration(min(millis, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}

// young is false for every snapshot at an age of 0, even one from a clock that runs ahead of ours.
func (r Retention) young(s *table.Snapshot, age time.Duration) bool {
	return age > 0 && r.Now.Sub(time.UnixMilli(s.TimestampMs)) < age
}

// choose returns the snapshots that stay, and the refs that go. It does no I/O.
func (r Retention) choose(view *view.View) (kept map[int64]bool, ended []string) {
	kept, age := map[int64]bool{}, r.age(view)
	for id, s := range view.Snapshots {
		if r.young(s, age) {
			kept[id] = true
		}
	}
	var idleTags []string
	idle := idleEffectTags(view)
	for name, ref := range view.Refs {
		head := view.Snapshots[ref.SnapshotID]
		switch {
		case head == nil:
		case idle[name]:
			idleTags = append(idleTags, name)
		case r.outlived(view, name, head):
			ended = append(ended, name)
		default:
			for _, s := range r.keptBy(view, name, head) {
				kept[s.SnapshotID] = true
			}
		}
	}
	for _, name := range idleTags {
		// While the snapshot stays so does its tag: undoing a later run may make the effect owed again.
		if !kept[view.Refs[name].SnapshotID] {
			ended = append(ended, name)
		}
	}
	return kept, ended
}

// keptBy returns the snapshots that a ref keeps: its head, and for a branch an unbroken chain behind that.
func (r Retention) keptBy(view *view.View, name string, head *table.Snapshot) []*table.Snapshot {
	ref := view.Refs[name]
	if ref.SnapshotRefType != table.BranchRef {
		return []*table.Snapshot{head}
	}
	if ledger.Action(head) == ledger.ActionStage {
		if parent, _ := ledger.Parent(head); view.Snapshots[parent] != nil {
			return []*table.Snapshot{head, view.Snapshots[parent]}
		}
		return []*table.Snapshot{head}
	}
	age, count := r.age(view), r.Keep
	if count == 0 {
		count = view.Properties.GetInt(table.MinSnapshotsToKeepKey, 1)
	}
	if ref.MinSnapshotsToKeep != nil {
		count = max(count, *ref.MinSnapshotsToKeep)
	}
	if ref.MaxSnapshotAgeMs != nil {
		age = max(age, duration(*ref.MaxSnapshotAgeMs))
	}
	chain := view.Ancestors(head)
	for i, s := range chain {
		if r.young(s, age) {
			// Its parent was current until then, and is what undoing it goes back to.
			count = max(count, i+2)
		}
	}
	if r.newHead && name == table.MainBranch && age == 0 && count <= 1 {
		return nil
	}
	return chain[:min(max(count, 1), len(chain))]
}

// outlived reports whether another engine's ref is past the age that it, or the table, gives it.
func (r Retention) outlived(view *view.View, name string, head *table.Snapshot) bool {
	if name == table.MainBranch || strings.HasPrefix(name, ledger.OwedTagPrefix) || ledger.Action(head) == ledger.ActionStage {
		return false
	}
	millis := int64(view.Properties.GetInt(table.MaxRefAgeMsKey, 0))
	if own := view.Refs[name].MaxRefAgeMs; own != nil {
		millis = *own
	}
	return millis > 0 && !r.young(head, duration(millis))
}

// idleEffectTags returns the tags of side effects that will not run, since their run is superseded or undone.
func idleEffectTags(view *view.View) map[string]bool {
	idle := map[string]bool{}
	for name, ref := range view.Refs {
		if strings.HasPrefix(name, ledger.OwedTagPrefix) {
			entry, ok := view.Ledger.Find(ledger.Summary(view.Snapshots[ref.SnapshotID])[snapshot.KeyRunID], ref.SnapshotID)
			idle[name] = ok && view.Ledger.State(entry) != snapshot.Applied
		}
	}
	return idle
}
