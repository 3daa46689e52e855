// Package metafile makes, changes, reads and cleans up table metadata files, for the catalogs that leave that to
// their clients.
package metafile

import (
	"fmt"
	"maps"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/snapshot"
)

// Draft returns a table at location that has no metadata file yet.
func Draft(store store.Store, location string, definition catalogs.Definition) (*catalogs.State, error) {
	properties, err := NewProperties(definition)
	if err != nil {
		return nil, err
	}
	metadata, err := table.NewMetadata(definition.Schema, &definition.Spec, definition.Order, location, properties)
	if err != nil {
		return nil, snapshot.Errorf(snapshot.ErrInvalid, "cannot make a table of this shape: %w", err)
	}
	return &catalogs.State{Metadata: metadata, Store: store}, nil
}

// NewProperties returns the properties that ask for the table of definition, in format v2 unless it names v3.
func NewProperties(definition catalogs.Definition) (map[string]string, error) {
	properties := map[string]string{table.PropertyFormatVersion: "2"}
	maps.Copy(properties, definition.Properties)
	if version := properties[table.PropertyFormatVersion]; version != "2" && version != "3" {
		return nil, snapshot.Errorf(snapshot.ErrInvalid, "format-version is %q, and only tables of format 2 or 3 can be written", version).
			WithHint("Leave format-version out of --table-property.")
	}
	return properties, nil
}

// Apply returns the metadata of base after updates. It fails with catalogs.ErrLostRace if a requirement does not
// hold. A draft has no requirements to meet.
func Apply(base *catalogs.State, requirements []table.Requirement, updates []table.Update) (table.Metadata, error) {
	if !base.IsDraft() {
		for _, requirement := range requirements {
			if err := requirement.Validate(base.Metadata); err != nil {
				return nil, fmt.Errorf("%w: %w", catalogs.ErrLostRace, err)
			}
		}
	}
	metadata, err := update(base.Metadata, append(keepTime(base.Metadata), updates...), base.MetadataLocation)
	if err != nil {
		return nil, catalogs.Permanent(fmt.Errorf("cannot apply the commit to the table's metadata: %w", err))
	}
	return metadata, nil
}

// keepTime returns the updates that stamp a commit after the table's last change, if that lies in our future. Readers
// refuse metadata whose time goes back by over a minute. iceberg-go takes the time from its own clock or from an added
// snapshot, so one is added and removed again.
func keepTime(metadata table.Metadata) []table.Update {
	last := metadata.LastUpdatedMillis()
	if last <= time.Now().UnixMilli() {
		return nil
	}
	const unusedID = -2 // Writers' IDs are positive, and -1 stands for none.
	stamp := &table.Snapshot{SnapshotID: unusedID, SequenceNumber: metadata.LastSequenceNumber(), TimestampMs: last + 1}
	if metadata.Version() >= 3 {
		stamp.FirstRowID, stamp.AddedRows = new(metadata.NextRowID()), new(int64)
	}
	return []table.Update{table.NewAddSnapshotUpdate(stamp), table.NewRemoveSnapshotsUpdate([]int64{unusedID}, false)}
}
