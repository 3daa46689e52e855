package writer

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/internal/op/maintain"
	"github.com/onceberg/onceberg/internal/op/run"
	"github.com/onceberg/onceberg/snapshot"
)

// DeleteOptions says which rows go. Exactly one of Where, Keys and Before is needed.
type DeleteOptions struct {
	// Where deletes the rows that have all these values, by column.
	Where map[string]string
	// Keys deletes the rows that agree with any of its own in the columns of Key. Its other columns are passed over.
	Keys Source
	Key  []string
	// Interval keeps Where or Keys to the rows of that time.
	Interval snapshot.Interval
	// Before deletes the rows of every earlier day. It reads no file that has only such rows.
	Before *snapshot.Date

	// RunID names the delete, and is recorded as it is, so it must hold nothing personal. Only Before has a default.
	RunID string
	// The other fields are those of [Options]. Reapply also deletes the matching rows that have come since.
	Attempt string
	Meta    map[string]string
	Reapply bool
	Effects []Effect
	Memory  int64
	DryRun  bool
}

// Delete removes rows in one snapshot, unless the table already has the run. It is a run like any other: a retry skips,
// and [Revert] undoes it. The table records the columns and salted hashes, and none of the values.
// The rows stay in earlier snapshots until [Expire] removes those.
func Delete(ctx context.Context, table *catalog.Table, options DeleteOptions) (Result, error) {
	shared := Options{
		Mode: snapshot.Append, Interval: options.Interval, RunID: options.RunID, Attempt: options.Attempt, Meta: options.Meta,
		Key: options.Key, Reapply: options.Reapply, Effects: options.Effects, Memory: options.Memory,
	}
	if options.Before != nil {
		shared.RunID = cmp.Or(options.RunID, snapshot.Run{Before: options.Before}.DefaultID())
	}
	if err := cmp.Or(options.validate(), shared.validate()); err != nil {
		return Result{}, err
	}
	spec := shared.spec()
	spec.Run.Before = options.Before
	var keys ingest.Source
	if options.Keys != nil {
		keys = opener(options.Keys)
	}
	t := open(table, options.DryRun)
	defer t.Close()
	result, err := run.Delete(ctx, t, spec, options.Where, keys)
	maintain.Advise(ctx, t)
	return resultOf(result), err
}

func (o *DeleteOptions) validate() error {
	const ways = "Give one of --where, --keys with --key, and --before."
	given := slices.DeleteFunc([]bool{len(o.Where) > 0, o.Keys != nil, o.Before != nil}, func(set bool) bool { return !set })
	switch {
	case len(given) == 0 && !o.Interval.IsZero():
		return invalid(ways+" To empty an interval, write it with no rows and --on-empty commit.", "a delete needs to know which rows go")
	case len(given) != 1:
		return invalid(ways, "a delete needs one way to know which rows go")
	case (o.Keys != nil) != (len(o.Key) > 0):
		return invalid("Give the file with --keys, and its columns to match with --key.", "--keys and --key go together")
	case o.Before != nil && !o.Interval.IsZero():
		return invalid("Leave out --date, --start, --end and --through.", "--before cannot go with an interval")
	case o.Before != nil && (*o.Before < firstDay || *o.Before > lastDay):
		return invalid("Give a day such as 2026-01-01.", "--before is not within the years 0 to 9999")
	case o.Before == nil && o.RunID == "":
		return invalid("Add --run-id with a name that is the same on every retry and holds nothing personal, such as the request's number.",
			"a delete by value needs a run ID")
	}
	for name, value := range o.Where {
		if strings.TrimSpace(name) == "" || value == "" {
			return invalid("Check the variable that it comes from. To match empty text, give it in a file of --keys.", "--where %.80q has no value", name)
		}
	}
	return nil
}

// The days that YYYY-MM-DD can spell.
const firstDay, lastDay snapshot.Date = -719528, 2932896
