package trace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Keys returns the KeyList in a run's snapshot, which may be nil. If there is none to read, the error matches
// snapshot.ErrRefused.
func (t Tracer) Keys(ctx context.Context, run ledger.Entry, own *table.Snapshot) (keys ledger.KeyList, err error) {
	if keys, known := t.Past.keysOf(run); known {
		return keys, nil
	}
	summary := ledger.Summary(own)
	switch location := summary[ledger.KeyKeysFile]; {
	case own == nil:
		err = fmt.Errorf("its snapshot has %w", view.ErrExpired)
	case summary[ledger.KeyKeys] != "":
		keys, err = ledger.DecodeSummaryKeys(summary[ledger.KeyKeys])
	case location == "":
		err = errors.New("it had more than a million keys, so they were not kept")
	default:
		var data []byte
		if data, err = t.View.Store.Get(ctx, location); errors.Is(err, store.ErrNotFound) {
			err = fmt.Errorf("the list of its keys is missing: %s", location)
		} else if err != nil {
			return keys, err
		} else {
			keys, err = ledger.DecodeKeys(data)
		}
	}
	if err != nil {
		return keys, unknownKeys(run, err)
	}
	t.Past.keepKeys(run, keys)
	return keys, nil
}

func unknownKeys(run ledger.Entry, cause error) error {
	return snapshot.Errorf(snapshot.ErrRefused, "cannot tell which rows run %s would delete: %w", run.ID, cause).
		WithHint("Write the right rows with a new --calc-version or --source-version.")
}

// Listed returns the rows of files whose keys are among some of a run's KeyList.
func (t Tracer) Listed(ctx context.Context, run ledger.Entry, hashes []digest.Sum, files []scan.File) (rowset.Set, error) {
	key, err := MergeKey(t.Rows.Layout, run)
	if err != nil {
		return nil, err
	}
	// Files from before the run still have a key's column that has been dropped since.
	schemas := []*iceberg.Schema{t.Rows.Layout.Schema, t.View.Schema(run.Recipe.SchemaID)}
	i := slices.IndexFunc(schemas, func(s *iceberg.Schema) bool { return s != nil && scan.Project(s, key).NumFields() == len(key) })
	if i < 0 {
		return nil, unknownKeys(run, errors.New("the table has lost a column of its key"))
	}
	return t.Rows.SelectSalted(ctx, files, scan.Project(schemas[i], key), t.View.Salt(), hashes)
}
