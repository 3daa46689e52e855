package metafile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync/atomic"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/klauspost/compress/gzip"

	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/snapshot"
)

// Codec turns metadata into files and back. It remembers the last file, since parsing is most of the cost of a load
// and a writer mostly loads what it has just committed. The zero value is ready for concurrent use.
type Codec struct{ last atomic.Pointer[file] }

type file struct {
	data     []byte
	metadata table.Metadata
	// parts is set if we encoded the file.
	parts *parts
}

// Encode returns metadata, which Apply made from base's, as a state that still lacks its location.
func (c *Codec) Encode(base *catalogs.State, metadata table.Metadata) (*catalogs.State, error) {
	next, err := c.encodeParts(base, metadata)
	if err != nil {
		return nil, catalogs.Permanent(err)
	}
	encoded := &file{data: next.join(), metadata: metadata, parts: next}
	c.last.Store(encoded)
	return encoded.state(base.Store, ""), nil
}

func (c *Codec) encodeParts(base *catalogs.State, metadata table.Metadata) (*parts, error) {
	old, err := c.partsOf(base)
	if err != nil {
		return nil, err
	}
	plain, err := marshalRest(metadata)
	if err != nil {
		return nil, err
	}
	next := &parts{rest: plain}
	if !old.allKnown {
		if next.rest, err = keepUnknown(base.Metadata, old.rest, plain); err != nil {
			return nil, err
		}
	}
	next.allKnown = bytes.Equal(next.rest, plain)
	next.snapshots, err = encodeSnapshots(snapshotsOf(metadata), snapshotsOf(base.Metadata), old.snapshots)
	return next, err
}

func (c *Codec) partsOf(base *catalogs.State) (*parts, error) {
	if last := c.last.Load(); last != nil && last.parts != nil && last.metadata == base.Metadata {
		return last.parts, nil
	}
	if base.MetadataFile == nil {
		return &parts{allKnown: true}, nil
	}
	return split(base.MetadataFile)
}

func (f *file) state(objects store.Store, location string) *catalogs.State {
	return &catalogs.State{
		Metadata: f.metadata, MetadataLocation: location, MetadataFile: f.data, SnapshotList: snapshotsOf(f.metadata), Store: objects,
	}
}

// marshalRest encodes all of metadata but its snapshots.
func marshalRest(metadata table.Metadata) ([]byte, error) {
	metadata = withSnapshots(metadata, nil)
	if direct, ok := metadata.(json.Marshaler); ok {
		return direct.MarshalJSON() // json.Marshal would go over the whole result once more.
	}
	return json.Marshal(metadata)
}

// Load reads the metadata file at location, plain or gzipped. A tombstone counts as no file.
func (c *Codec) Load(ctx context.Context, objects store.Store, location string) (*catalogs.State, error) {
	data, err := objects.Get(ctx, location)
	if err != nil {
		return nil, err
	}
	if isTombstone(data) {
		return nil, fmt.Errorf("%s was deleted after a later commit: %w", location, store.ErrNotFound)
	}
	invalid := func(err error) error {
		return snapshot.Errorf(nil, "%s is not valid table metadata: %w", location, err).
			WithHint("Restore that file from a backup. Or move it away, and run the command again to see how to go on without it.")
	}
	if data, err = unzip(data); err != nil {
		return nil, invalid(err)
	}
	last := c.last.Load()
	if last == nil || !bytes.Equal(last.data, data) {
		metadata, err := Parse(data)
		if errors.Is(err, snapshot.ErrRefused) {
			return nil, err
		} else if err != nil {
			return nil, invalid(err)
		}
		last = &file{data: data, metadata: metadata}
		c.last.Store(last)
	}
	return last.state(objects, location), nil
}

// Parse reads the content of a metadata file, plain or gzipped.
func Parse(data []byte) (table.Metadata, error) {
	data, err := unzip(data)
	if err != nil {
		return nil, err
	}
	metadata, ok := parseOwn(data)
	if !ok {
		if metadata, err = parseAnyVersion(data); err != nil {
			return nil, err
		}
	}
	return metadata, withExactDefaults(metadata, data)
}

func unzip(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

func zip(data []byte) ([]byte, error) {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, err := writer.Write(data)
	err = errors.Join(err, writer.Close())
	return out.Bytes(), err
}

// ownStart is how iceberg-go begins a file of format v2.
var ownStart = regexp.MustCompile(`^\{"last-sequence-number":\d+,"format-version":2,`)

// parseOwn decodes and validates a file that Encode wrote. It leaves out the passes in which the general parser
// finds the format and mends what old writers omitted, which take a third of its time.
func parseOwn(data []byte) (table.Metadata, bool) {
	if !ownStart.Match(data[:min(len(data), 64)]) {
		return nil, false
	}
	// iceberg-go does not export the type, so a blank table provides a value to decode into.
	metadata, err := table.NewMetadata(iceberg.NewSchema(0), nil, table.UnsortedSortOrder, "", nil)
	decoder, ok := metadata.(json.Unmarshaler)
	return metadata, err == nil && ok && metadata.Version() == 2 && decoder.UnmarshalJSON(data) == nil
}
