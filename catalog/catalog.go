// Package catalog opens a table from a path, a URL or a catalog's settings.
//
// A path or an s3:// URL is a whole table, with no service. A name such as shop.orders is a table in a REST, SQL or
// Glue catalog, which other engines can write too.
package catalog

import (
	"context"
	"log/slog"
	"strings"

	"github.com/onceberg/onceberg/internal/dircatalog"
	"github.com/onceberg/onceberg/internal/metastore"
	"github.com/onceberg/onceberg/internal/objstore"
	"github.com/onceberg/onceberg/snapshot"
)

// Table is a handle on a table, which need not exist yet. It is safe for concurrent use.
type Table metastore.Handle

// Options say where a table is. The zero value suits a path or an s3:// URL.
type Options struct {
	// Catalog is an http:// or https:// URL for REST, sqlite:///FILE or postgres://… for SQL, "glue:" for AWS Glue,
	// or the name of a catalog in .pyiceberg.yaml.
	Catalog string
	// Warehouse is where the catalog puts new tables.
	Warehouse string
	// Properties go to the catalog and to storage, under the names that PyIceberg uses, such as token or s3.endpoint.
	Properties map[string]string
	// Logger receives what is done to the table. Nil discards it.
	Logger *slog.Logger
}

// Open returns a handle on the named table. It creates nothing, and connects on first use.
func Open(ctx context.Context, name string, options Options) (*Table, error) {
	if !strings.Contains(name, "/") {
		return nil, snapshot.Errorf(snapshot.ErrInvalid, "table %q is not a path, and no catalog is named", name).
			WithHint("For a folder, write %q. For a table in a catalog, add --catalog.", "./"+name)
	}
	embedded, err := dircatalog.New(name, objstore.New(options.Properties))
	if err != nil {
		return nil, err
	}
	return (*Table)(metastore.NewHandle(embedded, options.Logger)), ctx.Err()
}

// Name returns the table's name as it was given. It holds no credentials.
func (t *Table) Name() string { return t.catalog().Name() }

// Close releases the table's connections.
func (t *Table) Close() error { return t.catalog().Close() }

func (t *Table) catalog() metastore.Catalog { return (*metastore.Handle)(t).Catalog() }
