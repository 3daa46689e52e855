package commit

import (
	"context"
	"maps"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/manifest"
)

func (t *Txn) storeBlobs(ctx context.Context) error {
	return store.Each(ctx, t.blobs, func(ctx context.Context, blob manifest.Blob) error {
		data, err := blob.Encode()
		if err != nil {
			return err
		}
		return t.View.Store.Put(ctx, blob.Location, data)
	})
}

// request returns what to send. Catalogs refuse a snapshot that is much older than the table's last change,
// so a clock that lags stamps with that time instead.
func (t *Txn) request() (requirements []table.Requirement, updates []table.Update) {
	metadata := t.View.Metadata
	requirements = append([]table.Requirement{table.AssertTableUUID(metadata.TableUUID())}, t.requirements...)
	if len(t.snapshots) > 0 || t.Schema != t.View.Layout.Schema {
		requirements = append(requirements,
			table.AssertCurrentSchemaID(t.View.Layout.Schema.ID), table.AssertDefaultSpecID(metadata.DefaultPartitionSpec()))
	}
	if len(t.schemas) > 0 {
		requirements = append(requirements, table.AssertLastAssignedFieldID(metadata.LastColumnID()))
	}
	if t.version != metadata.Version() {
		updates = append(updates, table.NewUpgradeFormatVersionUpdate(t.version))
	}
	for _, schema := range t.schemas {
		updates = append(updates, table.NewAddSchemaUpdate(schema))
	}
	if t.Schema.ID != t.View.Layout.Schema.ID {
		updates = append(updates, table.NewSetCurrentSchemaUpdate(t.Schema.ID))
	}
	if t.moved && t.via != 0 {
		updates = append(updates, t.setMain(t.via))
	}
	now := max(time.Now().UnixMilli(), metadata.LastUpdatedMillis()+1)
	for _, s := range t.snapshots {
		s.TimestampMs = now
		updates = append(updates, table.NewAddSnapshotUpdate(s))
	}
	properties := iceberg.Properties{}
	maps.Copy(properties, t.properties)
	if t.moved {
		requirements = append(requirements, t.View.AssertRef(table.MainBranch))
		updates = append(updates, t.setMain(t.head.Snapshot.SnapshotID))
		maps.Copy(properties, t.Ledger.Changes())
	}
	if len(properties) > 0 {
		updates = append(updates, table.NewSetPropertiesUpdate(properties))
	}
	updates = append(updates, t.updates...)
	stranded, depends := t.stranded()
	for _, name := range depends {
		requirements = append(requirements, t.View.AssertRef(name))
	}
	if len(stranded) > 0 {
		updates = append(updates, table.NewRemoveSnapshotsUpdate(stranded, false))
	}
	return requirements, updates
}

// setMain returns the update that moves main and keeps its retention. It fails if the snapshot has expired.
func (t *Txn) setMain(snapshotID int64) table.Update {
	main := t.View.Refs[table.MainBranch]
	return table.NewSetSnapshotRefUpdate(table.MainBranch, snapshotID, table.BranchRef,
		orZero(main.MaxRefAgeMs), orZero(main.MaxSnapshotAgeMs), orZero(main.MinSnapshotsToKeep))
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
