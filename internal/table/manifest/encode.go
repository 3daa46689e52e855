package manifest

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/twmb/avro/ocf"
)

// encodeManifest returns a manifest's content, and its line in a manifest list. The entries are all of data files, or
// all of delete files.
func (b *builder) encodeManifest(location string, spec *iceberg.PartitionSpec, entries []iceberg.ManifestEntry) ([]byte, iceberg.ManifestFile, error) {
	of := kind{b.child.Version, iceberg.ManifestContentData}
	if entries[0].DataFile().ContentType() != iceberg.EntryContentData {
		of.content = iceberg.ManifestContentDeletes
	}
	tableSchema := b.schemaFor(spec)
	partition := spec.PartitionType(tableSchema).FieldList
	schema, err := entrySchemaFor(of, partition)
	if err != nil {
		return nil, nil, err
	}
	header, err := headerOf(of, tableSchema, spec)
	if err != nil {
		return nil, nil, err
	}
	var out bytes.Buffer
	writer, err := ocf.NewWriter(&out, schema.avro, ocf.WithSchema(schema.text), ocf.WithMetadata(header), ocf.WithCodec(deflate))
	if err != nil {
		return nil, nil, err
	}
	columns := make([]partitionColumn, len(partition))
	for i, field := range partition {
		columns[i].field = field
	}
	for _, entry := range entries {
		record := recordOf(entry)
		values := entry.DataFile().Partition()
		for i, field := range partition {
			if record.File.Partition[schema.names[i]], err = columns[i].add(values[field.ID]); err != nil {
				return nil, nil, err
			}
		}
		if err := writer.Encode(&record); err != nil {
			return nil, nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, nil, err
	}

	summaries := make([]iceberg.FieldSummary, len(columns))
	for i := range columns {
		summaries[i] = columns[i].summary()
	}
	// The sequence numbers are filled in now, so that later snapshots of the same commit can list the manifest.
	line := iceberg.NewManifestFile(of.version, location, int64(out.Len()), int32(spec.ID()), b.child.ID).
		Content(of.content).
		SequenceNum(b.child.Sequence, lowestSequence(entries, b.child.Sequence)).
		Partitions(summaries)
	return out.Bytes(), withCounts(line, entries), nil
}

func headerOf(of kind, schema *iceberg.Schema, spec *iceberg.PartitionSpec) (map[string][]byte, error) {
	fields := []iceberg.PartitionField{}
	for _, field := range spec.Fields() {
		fields = append(fields, field)
	}
	encodedSpec, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	encodedSchema, err := json.Marshal(schema)
	return map[string][]byte{
		"format-version":    []byte(strconv.Itoa(of.version)),
		"content":           []byte(of.content.String()),
		"schema":            encodedSchema,
		"schema-id":         []byte(strconv.Itoa(schema.ID)),
		"partition-spec":    encodedSpec,
		"partition-spec-id": []byte(strconv.Itoa(spec.ID())),
	}, err
}

func lowestSequence(entries []iceberg.ManifestEntry, lowest int64) int64 {
	for _, entry := range entries {
		if !isDeleted(entry) {
			lowest = min(lowest, entry.SequenceNum())
		}
	}
	return lowest
}

// entryRecord and fileRecord are the records of entry.avsc.
type entryRecord struct {
	Status       int32      `avro:"status"`
	SnapshotID   *int64     `avro:"snapshot_id"`
	Sequence     *int64     `avro:"sequence_number"`
	FileSequence *int64     `avro:"file_sequence_number"`
	File         fileRecord `avro:"data_file"`
}

type fileRecord struct {
	Content      int32             `avro:"content"`
	Path         string            `avro:"file_path"`
	Format       string            `avro:"file_format"`
	Partition    object            `avro:"partition"`
	Rows         int64             `avro:"record_count"`
	Size         int64             `avro:"file_size_in_bytes"`
	ColumnSizes  *[]metric[int64]  `avro:"column_sizes"`
	Values       *[]metric[int64]  `avro:"value_counts"`
	Nulls        *[]metric[int64]  `avro:"null_value_counts"`
	NaNs         *[]metric[int64]  `avro:"nan_value_counts"`
	LowerBounds  *[]metric[[]byte] `avro:"lower_bounds"`
	UpperBounds  *[]metric[[]byte] `avro:"upper_bounds"`
	KeyMetadata  *[]byte           `avro:"key_metadata"`
	SplitOffsets *[]int64          `avro:"split_offsets"`
	EqualityIDs  *[]int            `avro:"equality_ids"`
	SortOrderID  *int              `avro:"sort_order_id"`
	FirstRowID   *int64            `avro:"first_row_id"`
	Referenced   *string           `avro:"referenced_data_file"`
	Offset       *int64            `avro:"content_offset"`
	ContentSize  *int64            `avro:"content_size_in_bytes"`
}

type metric[T any] struct {
	FieldID int `avro:"key"`
	Value   T   `avro:"value"`
}

// recordOf leaves the partition to be filled in.
func recordOf(entry iceberg.ManifestEntry) entryRecord {
	file := entry.DataFile()
	return entryRecord{
		Status:       int32(entry.Status()),
		SnapshotID:   new(entry.SnapshotID()),
		Sequence:     new(entry.SequenceNum()),
		FileSequence: entry.FileSequenceNum(),
		File: fileRecord{
			Content:      int32(file.ContentType()),
			Path:         file.FilePath(),
			Format:       string(file.FileFormat()),
			Partition:    object{},
			Rows:         file.Count(),
			Size:         file.FileSizeBytes(),
			ColumnSizes:  metrics(file.ColumnSizes()),
			Values:       metrics(file.ValueCounts()),
			Nulls:        metrics(file.NullValueCounts()),
			NaNs:         metrics(file.NaNValueCounts()),
			LowerBounds:  metrics(file.LowerBoundValues()),
			UpperBounds:  metrics(file.UpperBoundValues()),
			KeyMetadata:  optional(file.KeyMetadata()),
			SplitOffsets: optional(file.SplitOffsets()),
			EqualityIDs:  optional(file.EqualityFieldIDs()),
			SortOrderID:  file.SortOrderID(),
			FirstRowID:   file.FirstRowID(),
			Referenced:   file.ReferencedDataFile(),
			Offset:       file.ContentOffset(),
			ContentSize:  file.ContentSizeInBytes(),
		},
	}
}

func metrics[T any](byField map[int]T) *[]metric[T] {
	if byField == nil {
		return nil
	}
	list := make([]metric[T], 0, len(byField))
	for _, id := range slices.Sorted(maps.Keys(byField)) {
		list = append(list, metric[T]{id, byField[id]})
	}
	return &list
}

func optional[T any](list []T) *[]T {
	if list == nil {
		return nil
	}
	return &list
}
