package alter

import (
	"context"

	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// upgradeTo returns the format version that is asked for, or 0 if the table has it already.
func upgradeTo(current *view.View, asked int) (int, error) {
	switch has := current.Metadata.Version(); {
	case asked == 0 || asked == has:
		return 0, nil
	case asked < has:
		return 0, snapshot.Errorf(snapshot.ErrRefused, "the table is in format v%d, and an upgrade cannot be undone", has).
			WithHint("Copy its rows to a new table: `onceberg cat` prints them, and `onceberg write` makes tables of format v2.")
	}
	return asked, nil
}

// upgrade raises the format version. Rows get their IDs from the first snapshot in v3, so one is added at once: a run
// in its place would move or update rows that have no IDs yet.
func upgrade(ctx context.Context, txn *commit.Txn, version int) error {
	txn.Upgrade(version)
	if version < 3 || txn.View.Head == nil {
		return nil
	}
	return txn.Mark(ctx)
}
