package dircatalog

import (
	"context"
	"os"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/metastore"
	"github.com/onceberg/onceberg/internal/objstore"
	"github.com/onceberg/onceberg/snapshot"
)

// MovedProperty is set by a table's last commit in this catalog. It names the new home as the command line would.
const MovedProperty = "onceberg.moved-to"

// CheckWritable implements metastore.Keeper. It also refuses a copy of a table, whose metadata names the files of
// the original: writing or cleaning it would change those.
func (c *Catalog) CheckWritable(_ context.Context, state *metastore.State) error {
	if home := MovedTo(state); home != "" {
		return metastore.Permanent(snapshot.Errorf(snapshot.ErrRefused, "%s has moved to %s", c.name, home).
			WithHint("Name the table as %s. If it is not there, run the same register command again.", home))
	}
	if origin := state.Metadata.Location(); !sameFolder(origin, c.location) {
		return metastore.Permanent(snapshot.Errorf(snapshot.ErrRefused,
			"%s was copied or moved from %q, and its metadata still names the files there", c.name, objstore.Key(origin)).
			WithHint("Use the table where it was made, moving it back if need be. " +
				"To copy a table, pipe onceberg cat into onceberg write."))
	}
	return nil
}

// MovedTo returns the new home of a table, or "" if it has not moved.
func MovedTo(state *metastore.State) string { return state.Metadata.Properties()[MovedProperty] }

// Fence commits the version after which the table takes no more commits here. It may lose a race, as any commit may.
func (c *Catalog) Fence(ctx context.Context, base *metastore.State, home string) (*metastore.State, error) {
	return c.CommitTable(ctx, base, nil, []table.Update{table.NewSetPropertiesUpdate(map[string]string{MovedProperty: home})})
}

// sameFolder sees through other spellings and symbolic links.
func sameFolder(a, b string) bool {
	if objstore.Key(a) == objstore.Key(b) {
		return true
	}
	pathA, localA := objstore.LocalPath(a)
	pathB, localB := objstore.LocalPath(b)
	if !localA || !localB {
		return false
	}
	infoA, errA := os.Stat(pathA)
	infoB, errB := os.Stat(pathB)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
