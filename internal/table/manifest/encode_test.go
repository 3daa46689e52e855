package manifest

import (
	"bytes"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/go-cmp/cmp"
	"github.com/twmb/avro/ocf"

	"github.com/onceberg/onceberg/internal/catalogs"
)

// decoded returns all that an Avro file says, apart from what depends on its random name or its compression.
func decoded(t *testing.T, blob Blob) (content []any) {
	t.Helper()
	data, err := blob.Encode()
	if err != nil {
		t.Fatal(err)
	}
	reader, err := ocf.NewReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	content = append(content, reader.Metadata())
	for record := map[string]any{}; reader.Decode(&record) == nil; record = map[string]any{} {
		delete(record, "manifest_path")
		delete(record, "manifest_length")
		content = append(content, record)
	}
	return content
}

func TestAManifestAndItsListSayWhatWasAdded(t *testing.T) {
	schema := iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "sold", Type: iceberg.PrimitiveTypes.Date},
		iceberg.NestedField{ID: 2, Name: "sales region", Type: iceberg.PrimitiveTypes.String})
	spec := iceberg.NewPartitionSpec(
		iceberg.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "date", Transform: iceberg.IdentityTransform{}},
		iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1001, Name: "sales region", Transform: iceberg.IdentityTransform{}})
	metadata, err := table.NewMetadata(schema, &spec, table.UnsortedSortOrder, "/orders", nil)
	if err != nil {
		t.Fatal(err)
	}
	file, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, "/orders/data/a.parquet", iceberg.ParquetFile,
		map[int]any{1000: iceberg.Date(-1), 1001: ""}, nil, nil, 3, 900)
	if err != nil {
		t.Fatal(err)
	}
	cache := &Cache{}
	parent, err := cache.Tree(t.Context(), &catalogs.State{Metadata: metadata}, nil)
	if err != nil {
		t.Fatal(err)
	}
	parent.Snapshot = &table.Snapshot{SnapshotID: 5}
	child := Child{Version: 2, ID: 1 << 60, Sequence: 300, Schema: schema, Edit: Edit{Add: []iceberg.DataFile{file.LowerBoundValues(map[int][]byte{2: []byte("a")}).Build()}}}
	_, blobs, err := parent.Next(t.Context(), child)
	if err != nil {
		t.Fatal(err)
	}
	manifest := decoded(t, blobs[0])
	list := decoded(t, blobs[1])
	if len(manifest) != 2 || len(list) != 2 {
		t.Fatalf("the files are not one record each: %v, %v", manifest, list)
	}
	entry := manifest[1].(map[string]any)
	line := list[1].(map[string]any)
	summary := func(bound ...byte) any {
		bound = append([]byte{}, bound...)
		return map[string]any{"contains_null": false, "contains_nan": false, "lower_bound": bound, "upper_bound": bound}
	}
	for name, pair := range map[string][2]any{
		"parent":          {[]byte("5"), list[0].(map[string][]byte)["parent-snapshot-id"]},
		"snapshot":        {child.ID, entry["snapshot_id"]},
		"sequence":        {child.Sequence, entry["sequence_number"]},
		"file sequence":   {child.Sequence, entry["file_sequence_number"]},
		"Avro name":       {"", entry["data_file"].(map[string]any)["partition"].(map[string]any)["sales_x20region"]},
		"listed sequence": {child.Sequence, line["sequence_number"]},
		"lowest sequence": {child.Sequence, line["min_sequence_number"]},
		"rows":            {int64(3), line["added_rows_count"]},
		"bounds":          {[]any{summary(255, 255, 255, 255), summary()}, line["partitions"]},
	} {
		if diff := cmp.Diff(pair[0], pair[1]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
