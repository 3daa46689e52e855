// Package parquetread turns a Parquet file from any writer into Arrow batches, a page at a time and on all cores.
//
// Arrays come in their plain form, never as dictionary, large, view or extension arrays, and in recycled buffers.
// Text is not checked for UTF-8. A damaged file gives snapshot.ErrRejected, without the file's name, which is the
// caller's to add. Errors of the underlying reader pass through.
package parquetread

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/onceberg/onceberg/snapshot"
)

// FieldIDKey is the key, in a field's metadata, of its Parquet field ID. A field without an ID lacks the key.
const FieldIDKey = "PARQUET:field_id"

// MeaningKey is the key, in a field's metadata, of the name of a type that says more than the field's Arrow type does.
const MeaningKey = "onceberg:meaning"

// Int96 is the meaning of a timestamp that names no zone, though some writers mean UTC.
const Int96 = "INT96"

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerSize    = 8 // The footer's length, then the magic.

	// One request gets most footers, and all of a small file.
	tailSize      = 64 << 10
	smallFileSize = 1 << 20
	maxFooterSize = 256 << 20
)

// File is an open Parquet file. It is safe for concurrent use.
type File struct {
	source   io.ReaderAt
	groups   []rowGroup
	columns  []*node
	schema   *arrow.Schema
	rows     int64
	pairs    map[string]string // The footer's keys and values.
	arrowErr error
}

// Open reads the footer of the file that is the first size bytes of r. The reader must be safe for concurrent use.
func Open(r io.ReaderAt, size int64) (f *File, err error) {
	defer recoverAsDamage(&err)
	if size <= smallFileSize {
		whole := make([]byte, max(size, 0))
		if err := readFull(r, whole, 0); err != nil {
			return nil, err
		}
		r = bytes.NewReader(whole)
	}
	meta, dataEnd, err := readFooter(r, size)
	if err != nil {
		return nil, err
	}
	columns, leaves, err := buildColumns(meta.Schema)
	if err != nil {
		return nil, err
	}
	f = &File{source: r, columns: columns, pairs: map[string]string{}}
	for _, group := range meta.RowGroups {
		if group.Rows == 0 {
			continue
		}
		if err := checkGroup(group, leaves, dataEnd); err != nil {
			return nil, err
		}
		if group.Rows < 0 || group.Rows > math.MaxInt64-f.rows {
			return nil, damaged("a row group has %d rows", group.Rows)
		}
		f.groups = append(f.groups, group)
		f.rows += group.Rows
	}
	// Some old writers leave the total at zero.
	if meta.Rows != f.rows && meta.Rows != 0 {
		return nil, damaged("it claims %d rows, and its row groups %d", meta.Rows, f.rows)
	}
	for _, pair := range meta.KeyValues {
		f.pairs[pair.Key] = pair.Value
	}
	f.arrowErr = restoreArrowTypes(columns, f.pairs["ARROW:schema"])
	f.settleSchema()
	return f, nil
}

func (f *File) settleSchema() {
	fields := make([]arrow.Field, len(f.columns))
	for i, column := range f.columns {
		fields[i] = column.settleField()
	}
	f.schema = arrow.NewSchema(fields, new(arrow.MetadataFrom(f.pairs)))
}

// KeepNanos makes the INT96 timestamps of a top-level column nanoseconds, and reports whether it has any.
// It must come before any other use of the file but Schema.
func (f *File) KeepNanos(column int) (changed bool) {
	for _, leaf := range f.columns[column].leaves(nil) {
		if leaf.physical == format.Int96 {
			leaf.field.Type = &arrow.TimestampType{Unit: arrow.Nanosecond}
			changed = true
		}
	}
	if changed {
		f.settleSchema()
	}
	return changed
}

// Schema returns the columns, with the footer's keys and values.
// An INT96 is a timestamp in microseconds, unless KeepNanos has asked, and a UUID is in table form.
func (f *File) Schema() *arrow.Schema { return f.schema }

// ArrowSchemaErr says why the Arrow schema in the footer could not be read, if it could not.
func (f *File) ArrowSchemaErr() error { return f.arrowErr }

// NumRows returns the number of rows.
func (f *File) NumRows() int64 { return f.rows }

// readFooter returns the footer and the offset at which it starts.
func readFooter(r io.ReaderAt, size int64) (*footer, int64, error) {
	if size < int64(len(magic))+trailerSize {
		return nil, 0, errCutShort()
	}
	tail := make([]byte, min(size, tailSize))
	if err := readFull(r, tail, size-int64(len(tail))); err != nil {
		return nil, 0, err
	}
	tail, trailer := tail[:len(tail)-trailerSize], tail[len(tail)-trailerSize:]
	switch string(trailer[4:]) {
	case magic:
	case encryptedMagic:
		return nil, 0, unsupported("encryption")
	default:
		return nil, 0, errCutShort()
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	start := size - trailerSize - length
	if start < int64(len(magic)) || length > maxFooterSize {
		return nil, 0, damaged("its footer claims %d bytes", length)
	}
	encoded := make([]byte, length)
	known := min(len(tail), len(encoded))
	copy(encoded[len(encoded)-known:], tail[len(tail)-known:])
	if err := readFull(r, encoded[:len(encoded)-known], start); err != nil {
		return nil, 0, err
	}
	var meta footer
	if _, err := decodeThrift(encoded, &meta); err != nil {
		return nil, 0, damaged("its footer does not parse: %v", err)
	}
	if meta.Encryption.Valid {
		return nil, 0, unsupported("encryption")
	}
	return &meta, start, nil
}

func checkGroup(group rowGroup, leaves []*node, dataEnd int64) error {
	if len(group.Chunks) != len(leaves) {
		return damaged("a row group has %d columns, and the schema %d", len(group.Chunks), len(leaves))
	}
	for i, chunk := range group.Chunks {
		meta := chunk.Meta
		leaf := leaves[i]
		switch {
		case chunk.FilePath != "":
			return unsupported("columns that lie in other files")
		case meta.Type != leaf.physical:
			return damaged("column %q is stored as another type than its schema says", leaf.field.Name)
		case meta.start() < int64(len(magic)) || meta.Size <= 0 || meta.Size > dataEnd-meta.start():
			return damaged("column %q lies outside the file", leaf.field.Name)
		case meta.Values < group.Rows:
			return damaged("column %q has %d values for %d rows", leaf.field.Name, meta.Values, group.Rows)
		}
	}
	return nil
}

func readFull(r io.ReaderAt, b []byte, offset int64) error {
	if len(b) == 0 {
		return nil
	}
	n, err := r.ReadAt(b, offset)
	switch {
	case n == len(b):
		return nil
	case err == nil || err == io.EOF:
		return errCutShort()
	default:
		return err
	}
}

func errCutShort() error {
	return snapshot.Errorf(snapshot.ErrRejected, "the Parquet file is cut short").
		WithHint("Check that whatever wrote or copied the file finished.")
}

func damaged(format string, args ...any) error {
	return snapshot.Errorf(snapshot.ErrRejected, "the Parquet file is damaged: "+format, args...)
}

func unsupported(feature string) error {
	return snapshot.Errorf(snapshot.ErrRejected, "the Parquet file uses %s, which is not supported", feature).
		WithHint("Write the file again without it.")
}

// errPanicked marks damage that no explicit check caught. The fuzz test looks for it.
var errPanicked = errors.New("its decoder stopped")

func recoverAsDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged("%w: %v", errPanicked, cause)
	}
}
