package run

import (
	"context"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/rewrite"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/snapshot"
)

// plan is what one try makes of main: the run's rows in, and those that give way out.
type plan struct {
	edit *rewrite.Edit
	// run has the rows that the run's changes came to, if it has changes.
	run   Prepared
	entry ledger.Entry
	// displaced is the rows that give way to the run's, and replaced counts them and any of an earlier commit.
	displaced rowset.Set
	replaced  int64
	// needless says that the run is a reapply, and that the table holds just its rows.
	needless bool
	warnings []snapshot.Warning
}

// plan makes room for the run in edit, and adds its files.
func (d *delivery) plan(ctx context.Context, edit *rewrite.Edit, base Base, decision ledger.Decision) (plan, error) {
	if d.run.mode().updates() {
		edit.ForMerge()
	}
	cleared, err := d.run.clearEarlier(ctx, edit, base, decision)
	if err != nil {
		return plan{}, err
	}
	run, err := d.resolved(ctx, edit, base)
	if err != nil {
		return plan{}, err
	}
	planned, err := run.displace(ctx, plan{edit: edit, run: run, entry: run.entry, replaced: cleared}, base, decision)
	if err != nil || planned.needless {
		return planned, err
	}
	if planned.run, err = d.withRowIDs(ctx, planned); err != nil {
		return plan{}, err
	}
	edit.Add(planned.run.files()...)
	return planned, nil
}

// clearEarlier takes out what has to go of an earlier commit of the run's ID. It returns how many rows that replaces.
func (p Prepared) clearEarlier(ctx context.Context, edit *rewrite.Edit, base Base, decision ledger.Decision) (int64, error) {
	if err := p.checkBaselines(ctx, base.View, edit.Reader); err != nil {
		return 0, err
	}
	switch {
	case decision.Verdict == ledger.Overwrite && base.ledger.State(decision.Entry) == snapshot.Applied:
		return p.mode().withdraw(ctx, edit, base, p, decision.Entry)
	case decision.Verdict == ledger.Reapply:
		return dropDamaged(ctx, edit, decision.Entry)
	}
	return 0, nil
}

// displace takes out of a plan the rows that give way.
func (p Prepared) displace(ctx context.Context, planned plan, base Base, decision ledger.Decision) (_ plan, err error) {
	edit, mode := planned.edit, p.mode()
	planned.entry.Overwrites = decision.Verdict != ledger.Commit
	var displaced rowset.Set
	if decision.Verdict == ledger.Reapply {
		displaced, planned.needless, err = mode.remains(ctx, edit, base, p, decision.Entry)
		planned.needless = planned.needless && planned.replaced == 0
	} else {
		displaced, err = mode.Displaced(ctx, edit.Reader, p)
	}
	if err != nil || planned.needless {
		return planned, err
	}
	if planned.warnings, err = p.olderOverNewer(ctx, edit.Reader, displaced); err != nil {
		return plan{}, err
	}
	planned.warnings = append(planned.warnings, p.sameAsUndone(base)...)
	planned.entry.Touched = mode.touched(edit.Reader, displaced)
	count, err := remove(ctx, edit, displaced)
	planned.replaced += count
	planned.displaced = displaced
	return planned, err
}

// remove takes rows out, and returns how many they were.
func remove(ctx context.Context, edit *rewrite.Edit, rows rowset.Set) (int64, error) {
	count, err := edit.Count(ctx, rows)
	if err != nil {
		return 0, err
	}
	return count, edit.Remove(ctx, rows)
}
