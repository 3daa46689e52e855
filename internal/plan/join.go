package plan

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/scan"
)

// Join adds a copy of each set of rows, written together in as few files as they fit in.
func (w *Work) Join(ctx context.Context, sets []Cuts) error {
	copies := make([][]iceberg.DataFile, len(sets))
	err := eachFile(ctx, len(sets), func(ctx context.Context, i int) (err error) {
		copies[i], err = w.Rewrite(ctx, sets[i])
		return err
	})
	w.Add(slices.Concat(copies...)...)
	return err
}

// IsKept reports whether we wrote a file to carry over the rows of older ones.
func IsKept(file scan.File) bool { return strings.HasPrefix(path.Base(file.Data.FilePath()), "kept-") }

// IsForeign reports whether another engine wrote a file.
func IsForeign(file scan.File) bool { return !IsKept(file) && !isSomeRunsOwn(file) }
