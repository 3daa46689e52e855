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

// upgrade raises the format version, and adds a snapshot in the new format at once. That is what gives rows their IDs
// in v3, and DuckDB cannot read a table of format v2 whose head is in v1.
func upgrade(ctx context.Context, txn *commit.Txn, version int) error {
	txn.Upgrade(version)
	if txn.View.Head == nil {
		return nil
	}
	return txn.Mark(ctx)
}
