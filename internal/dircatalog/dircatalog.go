// Package dircatalog is the embedded catalog: a folder is a whole table, with no service.
//
// A commit creates metadata/vN.metadata.json only if it is absent, and the highest N is the head.
package dircatalog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/onceberg/onceberg/internal/metafile"
	"github.com/onceberg/onceberg/internal/metastore"
	"github.com/onceberg/onceberg/internal/objstore"
	"github.com/onceberg/onceberg/snapshot"
)

// Catalog is the table in one folder. It is a metastore.Catalog, Keeper and MetadataCleaner.
type Catalog struct {
	name     string
	location string
	store    objstore.Store
	codec    metafile.Codec
	// probed is set once the store has been seen to refuse a second Create.
	probed atomic.Bool
}

// New returns the catalog of the table at name, a path or a URL. It does no I/O.
func New(name string, store objstore.Store) (*Catalog, error) {
	location, err := objstore.Folder(name)
	if err != nil {
		return nil, err
	}
	return &Catalog{name: name, location: location, store: store}, nil
}

// Name implements metastore.Catalog.
func (c *Catalog) Name() string { return c.name }

// Close implements metastore.Catalog.
func (c *Catalog) Close() error {
	objstore.Disconnect(c.store)
	return nil
}

// LoadTable implements metastore.Catalog.
func (c *Catalog) LoadTable(ctx context.Context) (*metastore.State, error) {
	const tries = 3 // The head that we found may be replaced and cleaned up before we read it.
	for try := 1; ; try++ {
		head, err := c.findHead(ctx, 0, try > 1)
		if err != nil {
			return nil, metastore.PermanentIfUnusable(err)
		}
		if head == 0 {
			return nil, fmt.Errorf("%s: %w", c.name, metastore.ErrNoTable)
		}
		state, err := c.codec.Load(ctx, c.store, c.versionFile(head))
		if !errors.Is(err, objstore.ErrNotFound) || try == tries {
			return state, metastore.PermanentIfUnusable(err)
		}
	}
}

// DraftTable implements metastore.Catalog. It writes nothing.
func (c *Catalog) DraftTable(ctx context.Context, definition metastore.Definition) (*metastore.State, error) {
	for object, err := range c.store.List(ctx, c.metadataFile("")) {
		if err != nil {
			return nil, metastore.PermanentIfUnusable(err)
		}
		name := strings.TrimPrefix(object.Location, c.metadataFile(""))
		if !strings.Contains(name, "/") && strings.Contains(name, metafile.Suffix) && versionOf(name) == 0 {
			return nil, metastore.Permanent(snapshot.Errorf(snapshot.ErrRefused,
				"%s holds a table of another catalog (metadata/%s)", c.name, name).
				WithHint("Name that table as NAMESPACE.TABLE with --catalog, or choose another folder."))
		}
	}
	return metafile.Draft(c.store, c.location, definition)
}

// CleanMetadata implements metastore.MetadataCleaner.
func (c *Catalog) CleanMetadata(ctx context.Context, state *metastore.State, dryRun bool) ([]objstore.Object, error) {
	if err := c.CheckWritable(ctx, state); err != nil {
		return nil, err
	}
	var versions []metafile.Version
	for object, err := range c.store.List(ctx, c.metadataFile("v")) {
		if err != nil {
			return nil, err
		}
		if number := c.versionAt(object.Location); number != 0 {
			versions = append(versions, metafile.Version{Object: object, Number: number})
		}
	}
	if !dryRun {
		// Other readers must not be left with a hint that names a deleted file.
		if err := c.RepairHint(ctx, state); err != nil {
			return nil, err
		}
	}
	return metafile.Delete(ctx, c.store, metafile.Stale(state, versions), dryRun)
}
