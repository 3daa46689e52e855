package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

func (a *app) newRunsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "runs TABLE [RUN_ID]",
		Short: "List the history, or show one run in full",
		Long: `List a table's runs, newest first, with staged runs, undos and the commits of
other engines. Columns that do not fit are left out; --json has them all, and
has the undos if --state names them.

With RUN_ID, show every commit of that run in full: what it superseded, its side
effects, and who undid it, when and why.`,
		Example: `  onceberg runs ./lake/orders --limit 20
  onceberg runs ./lake/orders --date 2026-10-05 --state undone,superseded
  onceberg runs ./lake/orders 2026-10-05`,
		Args: arguments(1, 2),
	}
	var (
		options writer.RunsOptions
		when    intervalFlags
		states  []string
		limit   *int
	)
	when.add(cmd.Flags())
	cmd.Flags().StringSliceVar(&states, "state", nil, "only runs in a `STATE`: applied, superseded, undone, staged, undo, or external for other engines' commits")
	cmd.Flags().Var(filled{&options.BackfillID}, "backfill", "only the runs of the backfill with this `ID`")
	cmd.Flags().Var(optionalCount[int]{&limit}, "limit", "only the newest N")
	a.jsonFlag(cmd)
	a.onTable(cmd, func(ctx context.Context, table *catalog.Table, args []string) (err error) {
		if options.Interval, err = when.interval(); err != nil {
			return err
		}
		if len(args) > 0 {
			if options.RunID = args[0]; options.RunID == "" {
				return usage("Leave it out to list every run.", "the run ID is empty")
			}
		}
		for _, state := range states {
			options.States = append(options.States, snapshot.State(state))
		}
		if len(states) == 0 && !a.json && options.RunID == "" {
			// A program that reads the JSON may take its first line for the newest run.
			options.States = []snapshot.State{snapshot.Applied, snapshot.Superseded, snapshot.Undone, snapshot.Staged, snapshot.External, snapshot.Undoing}
		}
		history, err := writer.Runs(ctx, table, options)
		if err != nil {
			return err
		}
		if limit != nil {
			history.Records = history.Records[:min(*limit, len(history.Records))]
		}
		a.showRuns(history, options.RunID != "")
		return nil
	})
	return cmd
}

func (a *app) showRuns(history writer.RunsResult, inFull bool) {
	switch {
	case a.json:
		for _, record := range history.Records {
			a.emit(newRecordLine(record, history.Zone))
		}
	case len(history.Records) == 0:
		a.say("no runs")
	case inFull:
		a.showRunsInFull(history)
	default:
		a.showRunsTable(history)
	}
}

// recordLine is a run as --json prints it. What only an expired snapshot knew is null.
type recordLine struct {
	RunID         *string           `json:"run_id"`
	State         snapshot.State    `json:"state"`
	SnapshotID    *string           `json:"snapshot_id"`
	Mode          *string           `json:"mode"`
	Rows          int64             `json:"rows"`
	ReplacedRows  *int64            `json:"replaced_rows"`
	Start         *string           `json:"start"`
	End           *string           `json:"end"`
	Scope         map[string]string `json:"scope"`
	Before        *string           `json:"before"`
	SelectedBy    []string          `json:"selected_by"`
	CommittedAt   *string           `json:"committed_at"`
	Attempt       *string           `json:"attempt"`
	Revertible    bool              `json:"revertible"`
	Expired       bool              `json:"expired"`
	Digest        *string           `json:"digest"`
	SourceVersion *string           `json:"source_version"`
	CalcVersion   *string           `json:"calc_version"`
	Meta          map[string]string `json:"meta"`
	BackfillID    *string           `json:"backfill_id"`
	Supersedes    []string          `json:"supersedes"`
	SupersededBy  []string          `json:"superseded_by"`
	EffectsDone   []string          `json:"effects_done"`
	EffectsOwed   []string          `json:"effects_owed"`
	UndoneAt      *string           `json:"undone_at"`
	UndoneBy      *string           `json:"undone_by"`
	UndoneWith    *string           `json:"undone_with"`
	UndoneIn      *string           `json:"undone_in"`
	Reason        *string           `json:"reason"`
	Undid         []string          `json:"undid"`
	Branches      []string          `json:"branches"`
	Parts         int               `json:"parts"`
	Operation     *string           `json:"operation"`
	Engine        *string           `json:"engine"`
}

func newRecordLine(r writer.RunRecord, zone *time.Location) recordLine {
	line := recordLine{
		RunID: jsonText(r.ID), State: r.State, SnapshotID: jsonID(r.SnapshotID), Mode: jsonText(string(r.Mode)), Rows: r.Rows,
		Scope: jsonMap(r.Scope), CommittedAt: jsonTime(r.CommittedAt), Attempt: jsonText(r.Attempt), Revertible: r.Revertible,
		Expired: r.Expired, Digest: jsonText(r.Digest), SourceVersion: jsonText(r.SourceVersion), CalcVersion: jsonText(r.CalcVersion),
		Meta: jsonMap(r.Meta), BackfillID: jsonText(r.BackfillID), Supersedes: jsonList(r.Supersedes), SupersededBy: jsonList(r.SupersededBy),
		EffectsDone: jsonList(r.EffectsDone), EffectsOwed: jsonList(r.EffectsOwed), Branches: jsonList(r.Branches), Parts: r.Parts,
		Operation: jsonText(r.Operation), Engine: jsonText(r.Engine), SelectedBy: jsonList(r.SelectedBy), Undid: jsonList(r.Undid),
	}
	if r.Before != nil {
		line.Before = new(r.Before.String())
	}
	line.Start, line.End = jsonInterval(r.Interval, zone)
	if !r.Expired {
		line.ReplacedRows = &r.ReplacedRows
	}
	if undo := r.Undo; undo != nil {
		line.UndoneAt = jsonTime(undo.At)
		line.UndoneBy = jsonText(undo.Actor)
		line.UndoneWith = jsonText(undo.Verb)
		line.UndoneIn = jsonID(undo.SnapshotID)
		line.Reason = jsonText(undo.Reason)
	}
	return line
}

// jsonTime returns null for the zero time.
func jsonTime(t time.Time) *string {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Format(time.RFC3339))
}

// jsonMap returns {} for nil.
func jsonMap(values map[string]string) map[string]string {
	if values == nil {
		return map[string]string{}
	}
	return values
}
