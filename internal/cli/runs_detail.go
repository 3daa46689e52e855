package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// fact prints a labelled line, unless there is nothing to say.
func (a *app) fact(label, value string) {
	if value != "" {
		a.say("%-15s %s", label, value)
	}
}

func (a *app) showRunsInFull(history writer.RunsResult) {
	for i, r := range history.Records {
		if i > 0 {
			a.say("")
		}
		if r.State == snapshot.Undoing {
			a.fact("undo", undoStory(r))
			continue
		}
		a.fact("run", r.ID)
		a.fact("state", string(r.State))
		a.fact("mode", string(r.Mode))
		a.fact("interval", longInterval(r.Interval, history.Zone))
		if r.Before != nil {
			a.fact("deletes before", r.Before.String())
		}
		a.fact("deletes by", strings.Join(r.SelectedBy, ", "))
		a.fact("scope", assignments(r.Scope))
		a.fact("source version", r.SourceVersion)
		a.fact("calc version", r.CalcVersion)
		a.fact("attempt", r.Attempt)
		a.fact("meta", assignments(r.Meta))
		a.fact("backfill", r.BackfillID)
		a.showCommit(r)
		a.fact("supersedes", some(r.Supersedes))
		a.fact("superseded by", some(r.SupersededBy))
		a.fact("effects done", strings.Join(r.EffectsDone, ", "))
		a.fact("effects owed", strings.Join(r.EffectsOwed, ", "))
		a.showFate(r)
	}
}

func (a *app) showCommit(r writer.RunRecord) {
	rows := number(r.Rows) + " added"
	id := strconv.FormatInt(r.SnapshotID, 10)
	verb := "committed"
	switch {
	case r.Expired:
		id += " (expired)"
	case r.State == snapshot.Staged:
		verb = "staged"
	case r.Mode == snapshot.Delete:
		rows = number(r.ReplacedRows) + " deleted"
	default:
		rows += ", " + number(r.ReplacedRows) + " replaced"
	}
	a.fact("rows", rows)
	a.fact("digest", r.Digest)
	a.fact("snapshot", id)
	a.fact(verb, timeInUTC(r.CommittedAt))
}

func (a *app) showFate(r writer.RunRecord) {
	switch {
	case r.State == snapshot.Staged:
		if r.Parts > 1 {
			a.fact("parts", fmt.Sprintf("%d of %d", len(r.Branches), r.Parts))
		}
		for _, branch := range r.Branches {
			a.fact("branch", branch)
		}
	case r.Undo != nil && r.Undo.SnapshotID == 0:
		a.fact("undone", "by another engine's rollback")
	case r.Undo != nil:
		a.fact("undone", timeInUTC(r.Undo.At))
		a.fact("undone by", r.Undo.Actor)
		a.fact("undone with", strings.TrimPrefix(fmt.Sprintf("%s, snapshot %d", r.Undo.Verb, r.Undo.SnapshotID), ", "))
		a.fact("reason", r.Undo.Reason)
	case r.Revertible:
		a.fact("revertible", "yes")
	case r.State == snapshot.Superseded && !r.Expired:
		a.fact("revertible", "not alone: revert what superseded it first")
	case r.Expired:
		a.fact("revertible", "no: a snapshot that it needs has expired")
	default:
		a.fact("revertible", "no: a snapshot that it needs has expired, or a column has been rewritten")
	}
}

func timeInUTC(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

func longInterval(interval snapshot.Interval, zone *time.Location) string {
	switch {
	case interval.IsZero():
		return "none"
	case interval.WholeDays():
		return fmt.Sprintf("%s (%s)", interval, zone)
	}
	start, end := interval.Times(zone)
	return start.Format(time.RFC3339Nano) + " up to " + end.Format(time.RFC3339Nano)
}

func assignments(values map[string]string) string {
	var list []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		list = append(list, key+"="+values[key])
	}
	return strings.Join(list, ", ")
}
