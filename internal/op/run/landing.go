package run

import (
	"context"
	"maps"
	"time"

	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/snapshot"
)

// Landing puts a run on main, with its ledger entry and the tags of the side effects that it owes.
type Landing struct{ *delivery }

// Apply is one try: it asks the ledger again, and plans against the head.
func (l Landing) Apply(ctx context.Context, txn *commit.Txn) error {
	base, err := l.catchUp(ctx, txn)
	if err != nil || l.run.Answered() {
		return err
	}
	decision := l.run.decide(base)
	if !decision.Commits() {
		return l.answer(l.run.judge(base, decision))
	}
	return l.land(ctx, txn, base, decision, nil)
}

// land adds the run's snapshot, whose summary also has the keys in more.
func (d *delivery) land(ctx context.Context, txn *commit.Txn, base Base, decision ledger.Decision, more map[string]string) error {
	planned, err := d.offer(ctx, txn, base, decision)
	if planned == nil {
		return err
	}
	summary := ledger.SummaryOf(d.result.Run)
	maps.Copy(summary, more)
	var effects []string
	for _, effect := range d.run.spec.Effects {
		effects = append(effects, effect.Name)
		summary[ledger.KeyEffects] = ledger.ToJSON(effects)
	}
	added, err := txn.Add(ctx, commit.Snapshot{
		ID: d.snapshotID, Action: ledger.ActionWrite, Edit: planned.edit.Net(), Summary: summary, Schema: d.run.layout.Schema,
		Keys: planned.run.keyList(),
	})
	if err != nil {
		return err
	}
	for _, name := range effects {
		txn.Tag(ledger.OwedTag(d.snapshotID, name), d.snapshotID)
	}
	entry := planned.entry
	entry.SnapshotID = added.SnapshotID
	entry.Sequence = added.SequenceNumber
	entry.Recipe.SchemaID = *added.SchemaID
	entry.CommittedAt = d.result.CommittedAt.Truncate(time.Second)
	txn.Ledger.Add(entry)
	d.result.Status, d.result.State = Committed, snapshot.Applied
	return nil
}
