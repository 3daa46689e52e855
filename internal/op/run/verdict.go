package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/snapshot"
)

// judge ends a run whose verdict is not to commit: with a skip, or with the error that explains the verdict.
func (p Prepared) judge(base Base, decision ledger.Decision) (Result, error) {
	id := p.known.ID
	earlier := decision.Entry
	switch decision.Verdict {
	case ledger.Skip, ledger.SkipUncompared:
		return p.skipped(base, earlier, decision.Verdict == ledger.Skip), nil
	case ledger.Held:
		if earlier.ID != p.entry.ID {
			return Result{}, snapshot.Errorf(snapshot.ErrHeld, "run %s has the rows of run %s, which were %s and blocked", id, base.View.RunID(earlier), undoneHow(earlier)).
				WithHint("Write corrected rows, or add --reapply to bring these back.")
		}
		if earlier.IsDelete() {
			return Result{}, snapshot.Errorf(snapshot.ErrHeld, "the delete %s was %s", id, undoneHow(earlier)).
				WithHint("To delete those rows again, add --reapply.")
		}
		return Result{}, snapshot.Errorf(snapshot.ErrHeld, "these rows of run %s were %s", id, undoneHow(earlier)).
			WithHint("Write corrected rows under the same ID, or add --reapply to bring these back.")
	case ledger.OtherOwnership:
		return Result{}, snapshot.Errorf(snapshot.ErrConflict, "run %s was committed as %s, and is now %s", id, ownership(earlier), ownership(p.entry)).
			WithHint("One ID names one result. Give this run its own --run-id, or undo the other first.")
	case ledger.Twin:
		return Result{}, snapshot.Errorf(snapshot.ErrConflict, "run %s would append the same rows as run %s, which is in the table", id, base.View.RunID(earlier)).
			WithHint("If they really belong there twice, add --reapply.")
	}
	return Result{}, p.otherRows(base, earlier)
}

func (p Prepared) otherRows(base Base, earlier ledger.Entry) error {
	counts := fmt.Sprintf("%d then, %d now", earlier.Rows, p.entry.Rows)
	if earlier.Rows == p.entry.Rows {
		counts += ", with other values"
	}
	err := snapshot.Errorf(snapshot.ErrConflict, "run %s was committed with other rows (%s)", p.known.ID, counts)
	if earlier.IsDelete() {
		err = snapshot.Errorf(snapshot.ErrConflict, "run %s was committed to delete other rows", p.known.ID)
	} else if earlier.Resolved || p.entry.Deletes {
		err = snapshot.Errorf(snapshot.ErrConflict, "run %s was committed with other changes", p.known.ID)
	}
	correction := "add --calc-version or --source-version"
	if p.spec.Run.ID != "" {
		correction = "give it a new --run-id"
	}
	if later := base.ledger.SupersededBy(earlier); len(later) > 0 {
		return err.WithHint("Run %s has superseded it since, so it cannot be overwritten. To record a correction, %s.%s",
			base.View.RunID(later[0]), correction, p.howToCompare(base, earlier))
	}
	return err.WithHint("%s%s", p.mode().conflictHint(correction), p.howToCompare(base, earlier))
}

// skipped returns the result of a run that an earlier commit has done.
func (p Prepared) skipped(base Base, earlier ledger.Entry, compared bool) Result {
	result := Result{Status: Skipped, Run: base.View.Describe(earlier), Zone: p.known.Zone, Compared: compared}
	result.ID = p.known.ID
	result.BackfillID = cmp.Or(result.BackfillID, p.known.BackfillID)
	result.State = snapshot.Applied
	for _, later := range base.ledger.SupersededBy(earlier) {
		result.State = snapshot.Superseded
		result.SupersededBy = append(result.SupersededBy, base.View.RunID(later))
	}
	return result
}

// judgeEmpty ends a run that has no rows and was not asked to commit them.
func (p Prepared) judgeEmpty() (Result, error) {
	if p.spec.OnEmpty == EmptySkip {
		result := p.known
		result.Status = Empty
		return result, nil
	}
	if p.entry.IsDelete() {
		return Result{}, snapshot.Errorf(snapshot.ErrRejected, "the input has no keys for run %s to delete by", p.known.ID).
			WithHint("Check the file. If it has no header, add --no-header.")
	}
	problem := "the input has no rows"
	if p.known.Outside > 0 {
		problem = "all the input's rows are outside what the run owns"
	}
	return Result{}, snapshot.Errorf(snapshot.ErrRejected, "%s for run %s", problem, p.known.ID).
		WithHint("If that is expected, add --on-empty skip to change nothing, or --on-empty commit to record an empty run.")
}

// judgePart ends the retry of a part whose run is already published.
func (p Prepared) judgePart(base Base) (Result, error) {
	published := base.ledger.Foresee(p.entry, ledger.Policy{}).Entry
	digests := ledger.SummaryList(base.View.Snapshots[published.SnapshotID], ledger.KeyParts)
	compared := len(digests) == p.spec.Parts
	if compared && digests[p.spec.Part-1] != p.digests[published.Recipe.HashKey()].String() {
		return Result{}, snapshot.Errorf(snapshot.ErrConflict, "run %s was published with other rows in part %d", p.known.ID, p.spec.Part).
			WithHint("To record a correction, stage every part with a new --calc-version or --source-version.%s", p.howToCompare(base, published))
	}
	return p.skipped(base, published, compared), nil
}

// judgeUnstaged ends a publish that finds no branch: it may be the retry of one that succeeded.
func (p Prepared) judgeUnstaged(base Base) (Result, error) {
	newest, ok := base.ledger.Newest(p.known.ID)
	switch {
	case !ok:
		return Result{}, base.View.NoSuchRun(p.known.ID)
	case newest.Undone():
		return Result{}, snapshot.Errorf(snapshot.ErrHeld, "run %s is not staged: it was %s", p.known.ID, undoneHow(newest)).
			WithHint("Stage corrected rows under the same ID, or stage the same ones with --reapply.")
	}
	return p.skipped(base, newest, false), nil
}

func undoneHow(entry ledger.Entry) string {
	if entry.UndoneBy == 0 {
		return "rolled back by another engine"
	}
	return fmt.Sprintf("undone on %s UTC", entry.UndoneAt.UTC().Format("2006-01-02 at 15:04"))
}

func ownership(entry ledger.Entry) string {
	text := []string{"--mode " + string(entry.Mode), "for " + cmp.Or(entry.Interval.String(), "no interval")}
	if entry.Before != nil {
		text = []string{"a delete before " + entry.Before.String()}
	} else if entry.IsDelete() {
		text[0] = "a delete"
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Scope)) {
		text = append(text, fmt.Sprintf("with %s=%q", name, entry.Scope[name]))
	}
	return strings.Join(text, " ")
}
