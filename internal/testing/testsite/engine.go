package testsite

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/catalogs"
)

// Engine is another engine. It commits with no thought for the ledger, and expects nobody to race with it.
type Engine struct{ Catalog catalogs.Catalog }

func (e Engine) commit(ctx context.Context, change func(*catalogs.State) ([]table.Update, error)) error {
	state, err := e.Catalog.LoadTable(ctx)
	if err != nil {
		return err
	}
	// iceberg-go refuses a change that is older than the last.
	time.Sleep(time.Until(time.UnixMilli(state.Metadata.LastUpdatedMillis())))
	updates, err := change(state)
	if err != nil || len(updates) == 0 {
		return err
	}
	_, err = e.Catalog.CommitTable(ctx, state, nil, updates)
	return err
}

func setMain(to int64) table.Update {
	return table.NewSetSnapshotRefUpdate(table.MainBranch, to, table.BranchRef, 0, 0, 0)
}

// MoveMain points main at a snapshot, as a rollback does.
func (e Engine) MoveMain(ctx context.Context, to int64) error {
	return e.commit(ctx, func(*catalogs.State) ([]table.Update, error) { return []table.Update{setMain(to)}, nil })
}

// ExpireAllButHeads removes every snapshot that no ref names. It deletes no file.
func (e Engine) ExpireAllButHeads(ctx context.Context) error {
	return e.commit(ctx, func(state *catalogs.State) ([]table.Update, error) {
		doomed := map[int64]bool{}
		for _, snapshot := range state.Metadata.Snapshots() {
			doomed[snapshot.SnapshotID] = true
		}
		for _, ref := range state.Metadata.Refs() {
			delete(doomed, ref.SnapshotID)
		}
		if len(doomed) == 0 {
			return nil, nil
		}
		return []table.Update{table.NewRemoveSnapshotsUpdate(slices.Collect(maps.Keys(doomed)), false)}, nil
	})
}

// SetColumns gives the table a new schema.
func (e Engine) SetColumns(ctx context.Context, fields []iceberg.NestedField) error {
	return e.commit(ctx, func(state *catalogs.State) ([]table.Update, error) {
		id := 0
		for _, schema := range state.Metadata.Schemas() {
			id = max(id, schema.ID+1)
		}
		return []table.Update{table.NewAddSchemaUpdate(iceberg.NewSchema(id, fields...)), table.NewSetCurrentSchemaUpdate(-1)}, nil
	})
}

// Edit is one snapshot's change to main's data files.
type Edit struct {
	Add []iceberg.DataFile
	// Keep and Remove are, between them, the entries of main's data files.
	Keep, Remove []iceberg.ManifestEntry
	// Ahead is how far the engine's clock is ahead.
	Ahead time.Duration
}

// Commit adds a snapshot with one manifest of data files to main, which must have a snapshot already. It keeps main's
// delete files, even those that no longer apply.
func (e Engine) Commit(ctx context.Context, edit Edit) error {
	return e.commit(ctx, func(state *catalogs.State) ([]table.Update, error) {
		metadata := state.Metadata
		snapshot := &table.Snapshot{
			SnapshotID: rand.Int64(), ParentSnapshotID: &metadata.CurrentSnapshot().SnapshotID,
			SequenceNumber: metadata.LastSequenceNumber() + 1, TimestampMs: time.Now().Add(edit.Ahead).UnixMilli(),
			SchemaID: &metadata.CurrentSchema().ID, Summary: &table.Summary{Operation: table.OpAppend, Properties: map[string]string{}},
		}
		if len(edit.Remove) > 0 {
			snapshot.Summary.Operation = table.OpOverwrite
		}
		snapshot.ManifestList = fmt.Sprintf("%s/metadata/snap-%d.avro", metadata.Location(), snapshot.SnapshotID)
		manifest, err := writeManifest(ctx, state, snapshot.SnapshotID, edit)
		if err != nil {
			return nil, err
		}
		manifests, err := deleteManifests(ctx, state)
		if err != nil {
			return nil, err
		}
		if metadata.Version() >= 3 {
			snapshot.FirstRowID, snapshot.AddedRows = new(metadata.NextRowID()), new(manifest.AddedRows()+manifest.ExistingRows())
		}
		var list bytes.Buffer
		err = iceberg.WriteManifestList(metadata.Version(), &list, snapshot.SnapshotID, snapshot.ParentSnapshotID, &snapshot.SequenceNumber,
			metadata.NextRowID(), append(manifests, manifest))
		if err != nil {
			return nil, err
		}
		return []table.Update{table.NewAddSnapshotUpdate(snapshot), setMain(snapshot.SnapshotID)}, state.Store.Put(ctx, snapshot.ManifestList, list.Bytes())
	})
}

func deleteManifests(ctx context.Context, state *catalogs.State) ([]iceberg.ManifestFile, error) {
	data, err := state.Store.Get(ctx, state.Metadata.CurrentSnapshot().ManifestList)
	if err != nil {
		return nil, err
	}
	manifests, err := iceberg.ReadManifestList(bytes.NewReader(data))
	return slices.DeleteFunc(manifests, func(m iceberg.ManifestFile) bool { return m.ManifestContent() == iceberg.ManifestContentData }), err
}

func writeManifest(ctx context.Context, state *catalogs.State, id int64, edit Edit) (iceberg.ManifestFile, error) {
	var entries []iceberg.ManifestEntry
	for _, file := range edit.Add {
		entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &id, nil, nil, file))
	}
	for _, old := range edit.Keep {
		entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusEXISTING, new(old.SnapshotID()), new(old.SequenceNum()), old.FileSequenceNum(), old.DataFile()))
	}
	for _, old := range edit.Remove {
		entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusDELETED, &id, new(old.SequenceNum()), old.FileSequenceNum(), old.DataFile()))
	}
	location := fmt.Sprintf("%s/metadata/%d-m0.avro", state.Metadata.Location(), id)
	var data bytes.Buffer
	manifest, err := iceberg.WriteManifest(location, &data, state.Metadata.Version(), state.Metadata.PartitionSpec(), state.Metadata.CurrentSchema(), id, entries)
	if err != nil {
		return nil, err
	}
	return manifest, state.Store.Put(ctx, location, data.Bytes())
}
