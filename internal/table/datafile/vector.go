package datafile

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/puffin"
	"github.com/apache/iceberg-go/table/dv"
)

// Vector is all the deleted positions of a data file.
type Vector struct {
	Data      iceberg.DataFile
	Positions *roaring64.Bitmap
}

// WriteVector writes a deletion vector to <o.NamePrefix>.puffin, and returns its entry. spec is the data file's.
//
// No two vectors share a file, since Java's expiry may delete the whole file once one of them has been removed.
func WriteVector(ctx context.Context, o Options, v Vector, spec iceberg.PartitionSpec) (iceberg.DataFile, error) {
	p, err := newPlacer(o.Location, o.Properties)
	if err != nil {
		return nil, err
	}
	location := p.place(iceberg.UnpartitionedSpec, o.Schema, nil, o.NamePrefix+".puffin")
	content, blob, err := v.inPuffin()
	if err != nil {
		return nil, err
	}
	b, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentPosDeletes, location, iceberg.PuffinFile, v.Data.Partition(), nil, nil,
		int64(v.Positions.GetCardinality()), int64(len(content)))
	if err != nil {
		return nil, err
	}
	b.ReferencedDataFile(v.Data.FilePath()).ContentOffset(blob.Offset).ContentSizeInBytes(blob.Length)
	if err := o.Store.Put(ctx, location, content); err != nil {
		return nil, fmt.Errorf("cannot write a deletion vector, which merge-on-read needs: %w", err)
	}
	return b.Build(), nil
}

func (v Vector) inPuffin() (content []byte, blob puffin.BlobMetadata, err error) {
	encoded, err := v.encode()
	if err != nil {
		return nil, blob, err
	}
	var out bytes.Buffer
	file, err := puffin.NewWriter(&out)
	if err != nil {
		return nil, blob, err
	}
	const notYetKnown, positionField = -1, 2147483645
	blob, err = file.AddBlob(puffin.BlobMetadataInput{
		Type: puffin.BlobTypeDeletionVector, SnapshotID: notYetKnown, SequenceNumber: notYetKnown, Fields: []int32{positionField},
		Properties: map[string]string{
			"referenced-data-file": v.Data.FilePath(),
			"cardinality":          strconv.FormatUint(v.Positions.GetCardinality(), 10),
		},
	}, encoded)
	if err != nil {
		return nil, blob, err
	}
	err = file.Finish()
	return out.Bytes(), blob, err
}

// encode goes through the portable form, which both libraries know, and so does not visit each position.
func (v Vector) encode() ([]byte, error) {
	portable, err := v.Positions.ToBytes()
	if err != nil {
		return nil, err
	}
	bitmap, err := dv.DeserializeRoaringPositionBitmap(portable)
	if err != nil {
		return nil, err
	}
	bitmap.RunLengthEncode()
	return dv.SerializeDV(bitmap)
}
