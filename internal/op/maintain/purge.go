package maintain

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/table/manifest"
)

// needsPurge reports whether an expiry must also write main's manifests again. A manifest goes on listing a removed
// file, with its path and its least and greatest values. Once a delete can no longer be undone, those must go too.
func needsPurge(ctx context.Context, txn *commit.Txn, retention Retention) (bool, error) {
	current := txn.View
	if current.Head == nil {
		return false, nil
	}
	chain := retention.keptBy(current, table.MainBranch, current.Head)
	oldest := chain[len(chain)-1].SequenceNumber
	if !current.Ledger.DeletedBy(oldest) {
		return false, nil
	}
	head, err := txn.Head(ctx)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(head.Manifests, func(m iceberg.ManifestFile) bool {
		return m.SequenceNum() <= oldest && manifest.CanPurge(m)
	}), nil
}
