package metafile

import (
	"encoding/json"
	"errors"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/snapshot"
)

// parseAnyVersion reads metadata of a format after v3 as if it were v3, where it can, so that its columns and runs can
// be shown. The result has its true version, for which every verb refuses to change the table or to open its files.
func parseAnyVersion(data []byte) (table.Metadata, error) {
	metadata, err := table.ParseMetadataBytes(data)
	if !errors.Is(err, table.ErrInvalidMetadataFormatVersion) {
		return metadata, err
	}
	var keys map[string]json.RawMessage
	var version int64
	if json.Unmarshal(data, &keys) != nil || json.Unmarshal(keys["format-version"], &version) != nil || version <= 3 {
		return nil, err
	}
	keys["format-version"] = json.RawMessage("3")
	asV3, _ := json.Marshal(keys) // They have just been decoded.
	if metadata, err = table.ParseMetadataBytes(asV3); err != nil {
		return nil, snapshot.Errorf(snapshot.ErrRefused, "the table is in Iceberg format v%d, and onceberg knows formats up to v3", version).
			WithHint("Use another engine for this table.")
	}
	exported(metadata, "FormatVersion").SetInt(version)
	return metadata, nil
}
