package manifest

import (
	"bytes"
	_ "embed"
	"strconv"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// listTemplate is the Avro schema of a manifest list in format v3.
//
//go:embed list.avsc
var listTemplate string

// listSchemas has the Avro schema of each format version, and its text.
var listSchemas = map[int]func() (*avro.Schema, string){2: listSchema(520), 3: listSchema()}

func listSchema(without ...int) func() (*avro.Schema, string) {
	return sync.OnceValues(func() (*avro.Schema, string) {
		text := withoutFields(listTemplate, without...)
		return avro.MustParse(text), text
	})
}

// listRecord is the record of list.avsc.
type listRecord struct {
	Path          string                  `avro:"manifest_path"`
	Length        int64                   `avro:"manifest_length"`
	SpecID        int32                   `avro:"partition_spec_id"`
	Content       int32                   `avro:"content"`
	Sequence      int64                   `avro:"sequence_number"`
	MinSequence   int64                   `avro:"min_sequence_number"`
	SnapshotID    int64                   `avro:"added_snapshot_id"`
	AddedFiles    int32                   `avro:"added_files_count"`
	ExistingFiles int32                   `avro:"existing_files_count"`
	DeletedFiles  int32                   `avro:"deleted_files_count"`
	AddedRows     int64                   `avro:"added_rows_count"`
	ExistingRows  int64                   `avro:"existing_rows_count"`
	DeletedRows   int64                   `avro:"deleted_rows_count"`
	Partitions    *[]iceberg.FieldSummary `avro:"partitions"`
	KeyMetadata   *[]byte                 `avro:"key_metadata"`
	FirstRowID    *int64                  `avro:"first_row_id"`
}

func (t *Tree) encodeList(version int) ([]byte, error) {
	schema, text := listSchemas[version]()
	var out bytes.Buffer
	writer, err := ocf.NewWriter(&out, schema, ocf.WithSchema(text), ocf.WithMetadata(t.listHeader(version)), ocf.WithCodec(deflate))
	if err != nil {
		return nil, err
	}
	for _, m := range t.Manifests {
		if err := writer.Encode(t.listRecordOf(m)); err != nil {
			return nil, err
		}
	}
	err = writer.Close()
	return out.Bytes(), err
}

func (t *Tree) listHeader(version int) map[string][]byte {
	parent := "null"
	if id := t.Snapshot.ParentSnapshotID; id != nil {
		parent = strconv.FormatInt(*id, 10)
	}
	header := map[string][]byte{
		"format-version":     []byte(strconv.Itoa(version)),
		"snapshot-id":        []byte(strconv.FormatInt(t.Snapshot.SnapshotID, 10)),
		"sequence-number":    []byte(strconv.FormatInt(t.Snapshot.SequenceNumber, 10)),
		"parent-snapshot-id": []byte(parent),
	}
	if first := t.Snapshot.FirstRowID; first != nil {
		header["first-row-id"] = []byte(strconv.FormatInt(*first, 10))
	}
	return header
}

func (t *Tree) listRecordOf(m iceberg.ManifestFile) *listRecord {
	partitions := m.Partitions()
	if spec := t.specs[m.PartitionSpecID()]; spec != nil && spec.NumFields() == 0 {
		partitions = []iceberg.FieldSummary{} // As Java writes it. Null would say that the bounds are not known.
	}
	return &listRecord{
		Path: m.FilePath(), Length: m.Length(), SpecID: m.PartitionSpecID(), Content: int32(m.ManifestContent()),
		Sequence: m.SequenceNum(), MinSequence: m.MinSequenceNum(), SnapshotID: m.SnapshotID(),
		AddedFiles: m.AddedDataFiles(), ExistingFiles: m.ExistingDataFiles(), DeletedFiles: m.DeletedDataFiles(),
		AddedRows: m.AddedRows(), ExistingRows: m.ExistingRows(), DeletedRows: m.DeletedRows(),
		Partitions: optional(partitions), KeyMetadata: optional(m.KeyMetadata()), FirstRowID: m.FirstRowID(),
	}
}
