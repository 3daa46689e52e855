package scan

import (
	"bytes"
	"context"
	"io"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table/dv"

	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/snapshot"
)

// ReadVector returns the positions in a deletion vector. The error for a missing or damaged one matches damage.ErrFile.
func (r *Reader) ReadVector(ctx context.Context, vector iceberg.DataFile) (*roaring64.Bitmap, error) {
	blob, err := r.blobOf(ctx, vector)
	if err != nil {
		return nil, r.inFile(vector, err)
	}
	positions, err := decodeVector(blob, vector.Count())
	if err != nil {
		return nil, r.inFile(vector, snapshot.Errorf(snapshot.ErrRejected, "its deletion vector is damaged (%s)", err.Error()))
	}
	return positions, nil
}

func decodeVector(blob []byte, cardinality int64) (*roaring64.Bitmap, error) {
	checked, err := dv.DeserializeDV(blob, cardinality)
	if err != nil {
		return nil, err
	}
	var portable bytes.Buffer
	if err := checked.Serialize(&portable); err != nil {
		return nil, err
	}
	positions := roaring64.New()
	_, err = positions.ReadFrom(&portable)
	return positions, err
}

// blobOf returns a vector's bytes. A small file is read once for all the vectors in it.
func (r *Reader) blobOf(ctx context.Context, vector iceberg.DataFile) ([]byte, error) {
	start, size, whole := vector.ContentOffset(), vector.ContentSizeInBytes(), vector.FileSizeBytes()
	if start == nil || size == nil || *start < 0 || *size < 0 || *size > whole-*start {
		return nil, snapshot.Errorf(snapshot.ErrRejected, "the table does not say where in it the deletion vector is")
	}
	if whole > store.SmallSize {
		return r.readRange(ctx, vector, *start, *size)
	}
	content, err := r.cache.get(vector.FilePath(), func() (content deleteContent, err error) {
		content.bytes, err = r.readRange(ctx, vector, 0, whole)
		return content, err
	})
	if err != nil {
		return nil, err
	}
	return content.bytes[*start:][:*size], nil
}

func (r *Reader) readRange(ctx context.Context, file iceberg.DataFile, start, size int64) ([]byte, error) {
	object, err := store.OpenSized(ctx, r.store, file.FilePath(), file.FileSizeBytes())
	if err != nil {
		return nil, err
	}
	defer object.Close()
	if object.Size() != file.FileSizeBytes() {
		return nil, snapshot.Errorf(snapshot.ErrRejected, "it has %d bytes, and the table says %d", object.Size(), file.FileSizeBytes())
	}
	data := make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(object, start, size), data)
	return data, err
}
