package restcatalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/catalogs/metafile"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/snapshot"
)

// DraftTable implements catalogs.Catalog. The server stages the table, which gives it a location and keys. It does
// that only in a namespace that exists, so a missing one is made now. A preview asks the server for nothing, and is
// also the draft under catalogs.Limits.NoStagedCreation.
func (c *Catalog) DraftTable(ctx context.Context, definition catalogs.Definition) (*catalogs.State, error) {
	s, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	nowhere := store.Join("file:///not-yet-created", c.id.NamespaceName(), c.id.Table)
	preview, err := metafile.Draft(c.storeOf(s, tableReply{}, nowhere), nowhere, definition)
	if err != nil || definition.Preview || c.Limits().NoStagedCreation {
		return preview, err
	}
	if _, err := c.ensureNamespace(ctx, s); err != nil {
		return nil, err
	}
	var reply tableReply
	request := c.createRequest(preview.Metadata, true)
	err = c.client.orWithoutKeys(func(client *client) error { return client.callChange(ctx, s.namespace+"/tables", request, &reply) })
	switch {
	case statusOf(err) == http.StatusConflict:
		return c.losingDraft(ctx, definition, err)
	case isUnsupported(err):
		c.stopStaging()
		return preview, nil
	case err != nil:
		return nil, err
	}
	reply.MetadataLocation = ""
	draft, err := c.stateOf(s, reply)
	if err != nil {
		return nil, err
	}
	if err := c.checkFormat(draft, preview.Metadata); err != nil {
		return nil, err
	}
	if strings.Contains(draft.Metadata.Location(), draft.Metadata.TableUUID().String()) {
		// A server that names the folder by the table's ID, as Lakekeeper does, has a record of this draft. The next
		// writer's takes its place, and ours could then be neither committed nor, with remote signing, written to.
		c.stopStaging()
		return preview, nil
	}
	return draft, nil
}

func (c *Catalog) createRequest(draft table.Metadata, stage bool) map[string]any {
	properties := map[string]string{table.PropertyFormatVersion: strconv.Itoa(draft.Version())}
	maps.Copy(properties, draft.Properties())
	spec := draft.PartitionSpec()
	request := map[string]any{
		"name": c.id.Table, "schema": draft.CurrentSchema(), "partition-spec": &spec, "properties": properties, "stage-create": stage,
	}
	if order := draft.SortOrder(); !order.IsUnsorted() {
		request["write-order"] = order
	}
	return request
}

// checkFormat lets a server make a table in a later format than was asked for, if we write that one.
func (c *Catalog) checkFormat(made *catalogs.State, asked table.Metadata) error {
	version := made.Metadata.Version()
	if version >= asked.Version() && version <= 3 {
		return nil
	}
	return catalogs.Permanent(snapshot.Errorf(snapshot.ErrRefused,
		"catalog %s makes tables of format v%d, where v%d was asked for", c.client.uri, version, asked.Version()))
}

// createEmpty creates a table with a draft's shape and no snapshot. The server chooses its folder, unless it refuses to.
func (c *Catalog) createEmpty(ctx context.Context, s *session, draft table.Metadata) (*catalogs.State, error) {
	namespaceFolder, err := c.ensureNamespace(ctx, s)
	if err != nil {
		return nil, err
	}
	var reply tableReply
	request := c.createRequest(draft, false)
	create := func(client *client) error { return client.callOnce(ctx, s.namespace+"/tables", request, &reply) }
	err = c.client.orWithoutKeys(create)
	if answer, ok := errors.AsType[*refusal](err); ok && isUnsupported(err) && strings.Contains(strings.ToLower(answer.message), "location") {
		if request["location"], err = c.newLocation(s, namespaceFolder, answer); err != nil {
			return nil, err
		}
		err = c.client.orWithoutKeys(create)
	}
	if err != nil {
		return nil, c.commitFailure(ctx, &catalogs.State{Metadata: draft}, err)
	}
	created, err := c.stateOf(s, reply)
	if err != nil {
		return nil, err
	}
	if created.IsDraft() {
		return nil, fmt.Errorf("catalog %s gave no metadata location for %s", c.client.uri, c.id)
	}
	return created, c.checkFormat(created, draft)
}

// newLocation returns the table's folder, for a server that has refused to choose one.
func (c *Catalog) newLocation(s *session, namespaceFolder string, answer *refusal) (string, error) {
	base := s.properties["default-base-location"]
	if warehouse := s.properties["warehouse"]; strings.Contains(warehouse, "://") {
		base = cmp.Or(base, warehouse)
	}
	if namespaceFolder == "" && base == "" {
		return "", catalogs.Permanent(snapshot.Errorf(snapshot.ErrRefused, "catalog %s does not choose a folder for %s: %s", c.client.uri, c.id, answer.Error()).
			WithHint("Give the namespace a location, or add --property default-base-location=s3://BUCKET/FOLDER."))
	}
	return c.id.NewLocation(namespaceFolder, base, ".db")
}

// losingDraft serves a caller whose table was created by another a moment ago. Its commit will lose the race in the
// usual way, and its files will be in the right folder for the next try.
func (c *Catalog) losingDraft(ctx context.Context, definition catalogs.Definition, conflict error) (*catalogs.State, error) {
	winner, err := c.LoadTable(ctx)
	if err != nil {
		return nil, conflict
	}
	return metafile.Draft(winner.Store, winner.Metadata.Location(), definition)
}

// RegisterTable implements catalogs.Registrar.
func (c *Catalog) RegisterTable(ctx context.Context, state *catalogs.State) error {
	s, err := c.connect(ctx)
	if err != nil {
		return err
	}
	request := map[string]string{"name": c.id.Table, "metadata-location": state.MetadataLocation}
	if _, err := c.ensureNamespace(ctx, s); err != nil {
		return err
	}
	for started := time.Now(); ; {
		err := c.client.callOnce(ctx, s.namespace+"/register", request, nil)
		// The namespace is there, so a 404 is about the route.
		if isUnsupported(err) || statusOf(err) == http.StatusNotFound {
			return c.refusedTo("register "+c.id.String(), err)
		}
		if busy, ok := errors.AsType[*catalogs.BusyError](err); !ok || busy.MayHaveActed || !busy.Wait(ctx, started) {
			return err
		}
	}
}

// ensureNamespace makes the table's namespace if it is missing, and returns its location if it has one. It asks first,
// since some servers stage a table in a missing namespace and fail only at the commit.
func (c *Catalog) ensureNamespace(ctx context.Context, s *session) (location string, err error) {
	var found struct{ Properties map[string]string }
	err = c.client.call(ctx, http.MethodGet, s.namespace, nil, &found)
	if isBusy(err) {
		return "", err
	}
	if statusOf(err) != http.StatusNotFound {
		return found.Properties["location"], nil // The user may have no right to look. Any real failure will show in the next request.
	}
	for depth := range c.id.Namespace {
		namespace := map[string]any{"namespace": c.id.Namespace[:depth+1], "properties": struct{}{}}
		err = c.client.callChange(ctx, s.namespaces, namespace, nil) // Only the last level matters.
	}
	if statusOf(err) == http.StatusConflict {
		return "", nil
	}
	if isUnsupported(err) {
		return "", c.refusedTo("create the namespace "+c.id.NamespaceName(), err)
	}
	return "", err
}

// refusedTo is the error for something that the server has answered that it does not do.
func (c *Catalog) refusedTo(what string, err error) error {
	answer, _ := errors.AsType[*refusal](err)
	return catalogs.Permanent(snapshot.Errorf(snapshot.ErrRefused, "catalog %s refused to %s: %s", c.client.uri, what, answer.Error()))
}

// creation returns the updates that build a staged table from nothing.
func creation(staged table.Metadata) []table.Update {
	const lastAdded = -1
	spec := staged.PartitionSpec()
	order := staged.SortOrder()
	updates := []table.Update{
		table.NewAssignUUIDUpdate(staged.TableUUID()),
		table.NewUpgradeFormatVersionUpdate(staged.Version()),
		table.NewAddSchemaUpdate(staged.CurrentSchema()), table.NewSetCurrentSchemaUpdate(lastAdded),
		table.NewAddPartitionSpecUpdate(&spec, true), table.NewSetDefaultSpecUpdate(lastAdded),
		table.NewAddSortOrderUpdate(&order), table.NewSetDefaultSortOrderUpdate(lastAdded),
		table.NewSetLocationUpdate(staged.Location()),
	}
	if properties := staged.Properties(); len(properties) > 0 {
		updates = append(updates, table.NewSetPropertiesUpdate(properties))
	}
	return updates
}
