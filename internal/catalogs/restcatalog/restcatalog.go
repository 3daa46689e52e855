// Package restcatalog is a client of the Iceberg REST catalog protocol, for one table.
package restcatalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/catalogs/metafile"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/snapshot"
)

// Catalog is a catalogs.Catalog, Limited and Registrar.
type Catalog struct {
	id     catalogs.Identifier
	client *client

	mu      sync.Mutex
	session *session
	limits  catalogs.Limits
	// stores has one entry for each folder that a draft or the table has had, since keys may open only one.
	stores map[string]*stores
}

// session is what the server's configuration decides.
type session struct {
	// properties are the server's defaults, then the user's, then the server's overrides.
	properties map[string]string
	// The URLs of all namespaces, of ours, and of our table.
	namespaces, namespace, table string
}

// tableReply is the server's description of a table.
type tableReply struct {
	MetadataLocation string            `json:"metadata-location"`
	Metadata         json.RawMessage   `json:"metadata"`
	Config           map[string]string `json:"config"`
	Credentials      []vendedKeys      `json:"storage-credentials"`
	Signing          *json.RawMessage  `json:"remote-signing-config"`
}

// New returns the catalog of one table. It does not connect.
func New(ctx context.Context, uri string, id catalogs.Identifier, properties map[string]string) (*Catalog, error) {
	client, err := newClient(ctx, uri, properties)
	if err != nil {
		return nil, err
	}
	return &Catalog{id: id, client: client, limits: recognize(client.uri, properties), stores: map[string]*stores{}}, nil
}

// Name implements catalogs.Catalog.
func (c *Catalog) Name() string { return c.id.String() }

// Address implements catalogs.Registrar.
func (c *Catalog) Address() string {
	address := c.id.String() + " --catalog " + c.client.uri
	if warehouse := c.client.properties["warehouse"]; warehouse != "" {
		address += " --warehouse " + warehouse
	}
	return address
}

// Close implements catalogs.Catalog.
func (c *Catalog) Close() error {
	c.mu.Lock()
	folders := slices.Collect(maps.Values(c.stores))
	c.mu.Unlock()
	for _, folder := range folders {
		folder.disconnect()
	}
	c.client.http.CloseIdleConnections()
	return nil
}

// connect asks the server for its configuration, once.
func (c *Catalog) connect(ctx context.Context) (*session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session != nil {
		return c.session, nil
	}
	address := c.client.uri + "/v1/config"
	if warehouse := c.client.properties["warehouse"]; warehouse != "" {
		address += "?warehouse=" + url.QueryEscape(warehouse)
	}
	var config struct {
		Defaults, Overrides map[string]string
		KeyLifetime         string `json:"idempotency-key-lifetime"`
	}
	if err := c.client.call(ctx, http.MethodGet, address, nil, &config); err != nil {
		return nil, err
	}
	properties := map[string]string{}
	for _, layer := range []map[string]string{config.Defaults, c.client.properties, config.Overrides} {
		maps.Copy(properties, layer)
	}
	c.limits = recognize(c.client.uri, properties)
	c.client.learned.takesKeys.Store(cmp.Or(config.KeyLifetime, properties["idempotency-key-lifetime"]) != "")
	c.client.auth.adopt(config.Defaults["token"], config.Overrides["token"])
	root := strings.TrimRight(cmp.Or(config.Overrides["uri"], c.client.uri), "/") + "/v1/"
	if prefix := strings.Trim(properties["prefix"], "/"); prefix != "" {
		root += prefix + "/"
	}
	levels := make([]string, len(c.id.Namespace))
	for i, level := range c.id.Namespace {
		levels[i] = escape(level)
	}
	s := &session{properties: properties, namespaces: root + "namespaces"}
	s.namespace = s.namespaces + "/" + strings.Join(levels, cmp.Or(properties["namespace-separator"], "%1F"))
	s.table = s.namespace + "/tables/" + escape(c.id.Table)
	c.session = s
	return s, nil
}

// escape leaves no plus, which some servers read as a space even in a path.
func escape(name string) string { return strings.ReplaceAll(url.PathEscape(name), "+", "%2B") }

// LoadTable implements catalogs.Catalog.
func (c *Catalog) LoadTable(ctx context.Context) (*catalogs.State, error) {
	s, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	var reply tableReply
	err = c.client.orWithoutKeys(func(client *client) error { return client.call(ctx, http.MethodGet, s.table, nil, &reply) })
	if statusOf(err) == http.StatusNotFound {
		return nil, fmt.Errorf("%s: %w", c.id, catalogs.ErrNoTable)
	}
	if err != nil {
		return nil, err
	}
	state, err := c.stateOf(s, reply)
	if err == nil && state.IsDraft() {
		return nil, fmt.Errorf("catalog %s gave no metadata location for %s", c.client.uri, c.id)
	}
	return state, err
}

func (c *Catalog) stateOf(s *session, reply tableReply) (*catalogs.State, error) {
	metadata, err := c.parse(reply)
	if err != nil {
		return nil, err
	}
	c.client.auth.ofTable.Store(new(strings.TrimSpace(reply.Config["token"])))
	files := c.storeOf(s, reply, metadata.Location())
	return &catalogs.State{Metadata: metadata, MetadataLocation: reply.MetadataLocation, Store: files, SentBytes: len(reply.Metadata)}, nil
}

// storeOf returns the store for a table's folder, with the settings and keys in a reply.
func (c *Catalog) storeOf(s *session, reply tableReply, location string) store.Store {
	c.mu.Lock()
	if c.stores[location] == nil {
		c.stores[location] = &stores{catalog: c}
	}
	folder := c.stores[location]
	c.mu.Unlock()
	return folder.get(storageProperties(s.properties, reply, location))
}

func (c *Catalog) parse(reply tableReply) (table.Metadata, error) {
	metadata, err := metafile.Parse(reply.Metadata)
	if err != nil && !errors.Is(err, snapshot.ErrRefused) {
		return nil, snapshot.Errorf(nil, "catalog %s sent bad metadata for %s: %w", c.client.uri, c.id, err)
	}
	return metadata, err
}
