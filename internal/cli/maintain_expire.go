package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/writer"
)

func (a *app) newExpireCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "expire TABLE",
		Short: "Remove old snapshots, and the files that only they need",
		Long: `Remove the snapshots that stopped being current before --older-than, delete the
files that only they need, and say which runs can no longer be undone.

Staged runs, branches and tags stay. So does the record of every run, so a retry
still skips.`,
		Example: `  onceberg maintain expire ./lake/orders --dry-run
  onceberg maintain expire ./lake/orders --older-than 7d
  onceberg maintain expire ./lake/orders --older-than 0 --keep 10`,
		Args: arguments(1, 1),
	}
	var (
		options writer.ExpireOptions
		keep    *int
	)
	cmd.Flags().Var(age{&options.OlderThan}, "older-than", "keep what is younger, such as 30d or 12h (default: the table's setting, or 30d)")
	keepFlag(cmd, &keep)
	dryRunFlag(cmd, &options.DryRun)
	a.jsonFlag(cmd)
	a.onTable(cmd, func(ctx context.Context, table *catalog.Table, _ []string) error {
		if keep != nil {
			options.Keep = max(*keep, 1)
		}
		result, err := writer.Expire(ctx, table, options)
		if err == nil || result.Expired > 0 && !a.json {
			a.showExpiry(result)
		}
		return err
	})
	return cmd
}

func keepFlag(cmd *cobra.Command, keep **int) {
	cmd.Flags().Var(optionalCount[int]{keep}, "keep", "keep at least the newest N snapshots, however old (default: the table's setting, or 1)")
}

func (a *app) showExpiry(r writer.ExpireResult) {
	if a.json {
		a.emit(newExpiryLine(r))
		return
	}
	if r.Status == writer.Skipped {
		a.say("nothing to expire: kept %s, with --older-than %s", count(r.Kept, "snapshot"), spellAge(r.OlderThan))
		return
	}
	a.say("%s %s, keeping %s: %s freed in %s", tense(r.Status, "expired", "expire"), count(r.Expired, "snapshot"), number(r.Kept),
		byteSize(r.Bytes), count(r.Files, "file"))
	if len(r.RemovedRefs) > 0 {
		a.say("%s refs that have had their time: %s", tense(r.Status, "removed", "remove"), some(r.RemovedRefs))
	}
	if len(r.Final) > 0 {
		verb := "can"
		if r.Status == writer.Planned {
			verb = "could"
		}
		a.say("%s %s no longer be undone: %s", count(len(r.Final), "run"), verb, some(r.Final))
	}
}

type expiryLine struct {
	Status        writer.Status `json:"status"`
	Expired       int           `json:"expired_snapshots"`
	Kept          int           `json:"kept_snapshots"`
	RemovedRefs   []string      `json:"removed_refs"`
	Final         []string      `json:"no_longer_revertible"`
	Files         int           `json:"files"`
	MetadataFiles int           `json:"metadata_files"`
	Bytes         int64         `json:"bytes_freed"`
}

func newExpiryLine(r writer.ExpireResult) expiryLine {
	return expiryLine{r.Status, r.Expired, r.Kept, jsonList(r.RemovedRefs), jsonList(r.Final), r.Files, r.MetadataFiles, r.Bytes}
}
