package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

func (a *app) newRollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "rollback TABLE (RUN_ID | --last | --to-snapshot ID)",
		Short:      "Go back to the state before a run",
		SuggestFor: []string{"undo"},
		Long: `Return the table to its state before a run, with a new snapshot. A retry of the
same rows is then held, and corrected rows commit. It is refused if later
commits would go too: revert keeps them.`,
		Example: `  onceberg rollback ./lake/orders 2026-10-05 --reason 'prices were in cents'
  onceberg rollback ./lake/orders --last --dry-run`,
		Args: arguments(1, 2),
	}
	var options writer.RollbackOptions
	f := cmd.Flags()
	f.BoolVar(&options.Last, "last", false, "undo the newest live run; each repeat undoes one more")
	f.Var(snapshotID{&options.ToSnapshot}, "to-snapshot", "go back to this snapshot")
	f.BoolVar(&options.WithLater, "with-later", false, "undo later runs, and other engines' commits, too")
	a.undoFlags(cmd, &options.Reason, &options.DryRun)
	a.onTable(cmd, func(ctx context.Context, table *catalog.Table, args []string) error {
		options.Actor = userName()
		a.untouched = true
		idle := "the table has no live run"
		if len(args) > 0 {
			options.RunID, idle = args[0], "run "+args[0]+" is already undone"
		} else if options.ToSnapshot != 0 {
			idle = fmt.Sprintf("the table already has the rows of snapshot %d", options.ToSnapshot)
		}
		result, err := writer.Rollback(ctx, table, options)
		if err == nil {
			a.reportUndo(result, undoWords{did: "rolled back", would: "roll back", idle: idle})
		} else if known, ok := errors.AsType[*snapshot.Error](err); ok && known.Kind == nil && options.Last {
			return unrepeatableError{err}
		}
		return err
	})
	return cmd
}

func (a *app) newRevertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "revert TABLE (RUN_ID... | --date DAY | --snapshot ID | --backfill ID)",
		Short:      "Undo some runs, and keep the later ones",
		SuggestFor: []string{"undo"},
		Long: `Take runs out in one snapshot, bring back the rows that they replaced, and keep
what came later. A retry of the same rows is then held. It is refused if a later
commit built on the rows, or if their files have expired.`,
		Example: `  onceberg revert ./lake/orders 2026-10-05+calc=v2 --dry-run
  onceberg revert ./lake/orders --date 2026-10-05 --block
  onceberg revert ./lake/orders --backfill backfill-2026-01-01..2026-01-31`,
		Args: arguments(1, -1),
	}
	var options writer.RevertOptions
	cmd.Flags().Var(filled{&options.BackfillID}, "backfill", "undo every run of the backfill with this `ID`")
	var when intervalFlags
	cmd.Flags().Var(filled{&when.date}, "date", "undo the runs that are applied on this `DAY`")
	cmd.Flags().Var(snapshotID{&options.SnapshotID}, "snapshot", "undo this one commit of a run")
	cmd.Flags().BoolVar(&options.Block, "block", false, "hold these rows under any run ID")
	a.undoFlags(cmd, &options.Reason, &options.DryRun)
	a.memoryFlag(cmd)
	a.onTable(cmd, func(ctx context.Context, table *catalog.Table, args []string) (err error) {
		if options.Interval, err = when.interval(); err != nil {
			return err
		}
		options.RunIDs = args
		options.Actor = userName()
		options.Memory = a.memory
		a.untouched = true
		idle := "those runs are already undone"
		switch {
		case options.SnapshotID != 0:
			idle = fmt.Sprintf("snapshot %d is already undone", options.SnapshotID)
		case when.date != "":
			idle = "no run is left to undo on " + when.date
		case len(args) == 1 && options.BackfillID == "":
			idle = "run " + args[0] + " is already undone"
		}
		result, err := writer.Revert(ctx, table, options)
		if err == nil {
			a.reportUndo(result, undoWords{did: "reverted", would: "revert", idle: idle})
		}
		return err
	})
	return cmd
}

func (a *app) undoFlags(cmd *cobra.Command, reason *string, dryRun *bool) {
	cmd.Flags().StringVar(reason, "reason", "", "`TEXT` to record, beside your user name")
	dryRunFlag(cmd, dryRun)
	a.jsonFlag(cmd)
	a.failureLines[cmd] = func(f failure) any { return newUndoLine(writer.UndoResult{}, f) }
}

// userName is empty for a user who has no name, as in some containers.
func userName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return cmp.Or(os.Getenv("USER"), os.Getenv("LOGNAME"))
}

// undoWords is how a verb says that it undid runs, that it would, and that it had nothing to do.
type undoWords struct{ did, would, idle string }

func (a *app) reportUndo(result writer.UndoResult, words undoWords) {
	line := newUndoLine(result, failure{})
	switch {
	case a.json:
		a.emit(line)
		return
	case result.Status == writer.Skipped:
		a.reportIdle(result, words.idle)
		return
	case len(result.Undone) == 0 && len(result.Blocked) > 0:
		words.did, words.would = "blocked", "block"
		line.Undone = result.Blocked
	}
	var undone, details []string
	if len(line.Undone) > 0 {
		undone = append(undone, some(line.Undone))
	}
	if result.ExternalCommits > 0 {
		undone = append(undone, count(result.ExternalCommits, "commit")+" of other engines")
	}
	if len(result.Days) > 0 {
		details = append(details, a.reportDays(result))
	}
	if result.Withheld > 0 {
		details = append(details, "keeping out "+number(result.Withheld)+" that a later delete covers")
	}
	if len(result.Undone) > 0 && len(result.Blocked) > 0 {
		details = append(details, "blocking those rows")
	}
	if len(result.Restored) > 0 {
		details = append(details, "restoring "+some(result.Restored))
	}
	subject := cmp.Or(strings.Join(undone, " and "), "the table")
	kept := ""
	if result.SchemaKept {
		kept = ". The schema stays as it is, with the columns that were added or widened"
	}
	if result.Status == writer.Planned {
		a.say("planned: would %s%s. This was a dry run", strings.Join(append([]string{words.would + " " + subject}, details...), ", "), kept)
		return
	}
	a.say("%s %s: %s%s", words.did, subject, strings.Join(append(details, fmt.Sprint("snapshot ", result.SnapshotID)), ", "), kept)
}

// reportIdle says that there was nothing to undo, and which commits the user may have expected to go.
func (a *app) reportIdle(result writer.UndoResult, idle string) {
	if len(result.StillApplied) == 0 {
		a.say("skipped: %s", idle)
		return
	}
	a.say("skipped: the newest commit is already undone, and that brought back an earlier one")
	for _, run := range result.StillApplied {
		a.say("run %s is applied, as of snapshot %d. To undo that too: onceberg revert TABLE --snapshot %[2]d", run.ID, run.SnapshotID)
	}
}

// reportDays lists the rows that a dry run would move, by day, and returns their totals.
func (a *app) reportDays(result writer.UndoResult) string {
	row := func(day, out, back string) {
		if result.Status == writer.Planned {
			a.say("%-10s  %13s  %13s", day, out, back)
		}
	}
	row("DATE", "ROWS OUT", "ROWS BACK")
	var out, back int64
	for _, day := range result.Days {
		row(cmp.Or(day.Date, "no date"), number(day.Out), number(day.Back))
		out, back = out+day.Out, back+day.Back
	}
	return fmt.Sprintf("%s out, %s back", count(out, "row"), number(back))
}

// undoLine is the JSON of rollback and revert.
type undoLine struct {
	Status          string        `json:"status"`
	SnapshotID      *string       `json:"snapshot_id"`
	Undone          []string      `json:"undone"`
	Restored        []string      `json:"restored"`
	ExternalCommits int           `json:"external_commits"`
	Days            []undoDayLine `json:"days"`
	Withheld        int64         `json:"withheld_rows"`
	SchemaKept      bool          `json:"schema_kept"`
	Blocked         []string      `json:"blocked"`
	StillApplied    []commitLine  `json:"still_applied"`
	failureFields
}

type commitLine struct {
	RunID      string  `json:"run_id"`
	SnapshotID *string `json:"snapshot_id"`
}

type undoDayLine struct {
	Date *string `json:"date"`
	Out  int64   `json:"rows_out"`
	Back int64   `json:"rows_back"`
}

func newUndoLine(r writer.UndoResult, f failure) undoLine {
	line := undoLine{
		Status: cmp.Or(f.Status, string(r.Status)), SnapshotID: jsonID(r.SnapshotID), Undone: []string{}, Restored: jsonList(r.Restored),
		ExternalCommits: r.ExternalCommits, Days: []undoDayLine{}, SchemaKept: r.SchemaKept, failureFields: f.fields(),
		Blocked: jsonList(r.Blocked), StillApplied: []commitLine{}, Withheld: r.Withheld,
	}
	for _, run := range r.StillApplied {
		line.StillApplied = append(line.StillApplied, commitLine{run.ID, jsonID(run.SnapshotID)})
	}
	for _, run := range r.Undone {
		line.Undone = append(line.Undone, run.ID)
	}
	for _, day := range r.Days {
		line.Days = append(line.Days, undoDayLine{jsonText(day.Date), day.Out, day.Back})
	}
	return line
}
