package manifest

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/go-cmp/cmp"
)

// longList returns a tree whose manifests differ in every field. Those of spec 1 have no partition.
func longList(manifests int32) *Tree {
	tree := &Tree{
		Snapshot: &table.Snapshot{SnapshotID: 7, ParentSnapshotID: new(int64(6)), SequenceNumber: 900},
		specs:    map[int32]*iceberg.PartitionSpec{1: iceberg.UnpartitionedSpec},
	}
	for i := range manifests {
		n := int64(i)
		line := iceberg.NewManifestFile(2, fmt.Sprintf("s3://lake/orders/metadata/%x-m0.avro", n*0x9e3779b97f4a7c), 4000+n, i%3, 100+n).
			Content(iceberg.ManifestContent(i%2)).SequenceNum(20+n, 10+n).
			AddedFiles(i + 1).ExistingFiles(i + 2).DeletedFiles(i + 3).AddedRows(n + 4).ExistingRows(n + 5).DeletedRows(n + 6)
		switch i % 3 {
		case 0:
			line.Partitions([]iceberg.FieldSummary{{ContainsNull: true}, {ContainsNaN: new(true), LowerBound: &[]byte{}, UpperBound: &[]byte{byte(i)}}})
		case 1:
			line.Partitions([]iceberg.FieldSummary{}).KeyMetadata([]byte("key"))
		}
		tree.Manifests = append(tree.Manifests, line.Build())
	}
	return tree
}

func (t *Tree) encodeListV2() ([]byte, error) { return t.encodeList(2) }

func (t *Tree) encodeListByLibrary() ([]byte, error) {
	var out bytes.Buffer
	s := t.Snapshot
	err := iceberg.WriteManifestList(2, &out, s.SnapshotID, s.ParentSnapshotID, &s.SequenceNumber, 0, t.Manifests)
	return out.Bytes(), err
}

func TestAListSaysWhatIcebergGosWould(t *testing.T) {
	for _, manifests := range []int32{0, 6} {
		tree := longList(manifests)
		got := decoded(t, Blob{Encode: tree.encodeListV2})
		want := decoded(t, Blob{Encode: tree.encodeListByLibrary})
		delete(got[0].(map[string][]byte), "avro.schema")
		delete(want[0].(map[string][]byte), "avro.schema")
		if diff := cmp.Diff(want, got); diff != "" || len(got) != int(manifests)+1 {
			t.Errorf("%d manifests (-want +got):\n%s", manifests, diff)
		}
	}
}

func BenchmarkList(b *testing.B) {
	tree := longList(50)
	for name, encode := range map[string]func() ([]byte, error){"ours": tree.encodeListV2, "iceberg-go": tree.encodeListByLibrary} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := encode(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
