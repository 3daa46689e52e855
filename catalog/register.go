package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/catalogs/dircatalog"
	"github.com/onceberg/onceberg/internal/catalogs/metafile"
	"github.com/onceberg/onceberg/internal/store/transport"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// RegisterOptions adjust Register.
type RegisterOptions struct {
	// DryRun makes the checks and changes nothing.
	DryRun bool
}

// RegisterResult says what Register did.
type RegisterResult struct {
	// Skipped is true if the table had been moved there before.
	Skipped bool
	// Home names the table and its new catalog as the command line would. It holds no credentials.
	Home string
	// MetadataLocation is the table's current metadata file.
	MetadataLocation string
}

// Register moves a table that is named by its path into a shared catalog, and copies no data. From then on the path
// refuses writes and upkeep. It is safe to repeat, and after a failure midway a repeat finishes the move.
func Register(ctx context.Context, from, to *Table, options RegisterOptions) (RegisterResult, error) {
	source, embedded := from.catalog().(*dircatalog.Catalog)
	target, shared := to.catalog().(sharedCatalog)
	if !embedded || !shared {
		return RegisterResult{}, snapshot.Errorf(snapshot.ErrInvalid, "cannot register %s as %s", from.Name(), to.Name()).
			WithHint("Name a table by its path or URL, then its new name as NAMESPACE.TABLE, with --catalog.")
	}
	var result RegisterResult
	lostRace := func(err error) bool { return errors.Is(err, catalogs.ErrLostRace) }
	err := transport.Retry(ctx, lostRace, func() (err error) {
		result, err = move{source, target}.try(ctx, options)
		return err
	})
	if lostRace(err) {
		err = snapshot.Errorf(snapshot.ErrTemporary, "%s keeps changing: %w", from.Name(), err).
			WithHint("Pause its writers, and run the same command again.")
	}
	return result, err
}

type sharedCatalog interface {
	catalogs.Catalog
	catalogs.Registrar
}

type move struct {
	source *dircatalog.Catalog
	target sharedCatalog
}

// try fences the table before it registers it, so that at no moment do two catalogs take commits for it.
func (m move) try(ctx context.Context, options RegisterOptions) (RegisterResult, error) {
	// In this order, a table that another process has just registered is also seen to be fenced.
	registered, err := m.target.LoadTable(ctx)
	if err != nil && !errors.Is(err, catalogs.ErrNoTable) {
		return RegisterResult{}, err
	}
	state, err := m.source.LoadTable(ctx)
	if errors.Is(err, catalogs.ErrNoTable) {
		return RegisterResult{}, snapshot.Errorf(snapshot.ErrNotFound, "there is no table at %s", m.source.Name())
	}
	if err != nil {
		return RegisterResult{}, err
	}
	if err := m.check(state, registered); err != nil {
		return RegisterResult{}, err
	}
	result := RegisterResult{Home: m.target.Address(), MetadataLocation: state.MetadataLocation}
	if registered != nil {
		result.Skipped = true
		result.MetadataLocation = registered.MetadataLocation
	}
	if result.Skipped || options.DryRun {
		return result, nil
	}

	fenced, err := m.source.Fence(ctx, state, result.Home)
	if err != nil {
		return RegisterResult{}, err
	}
	result.MetadataLocation, err = m.register(ctx, fenced)
	if err != nil {
		return RegisterResult{}, m.retreat(ctx, state, fenced, err)
	}
	return result, nil
}

func (m move) check(state, registered *catalogs.State) error {
	home := dircatalog.MovedTo(state)
	switch {
	case registered != nil && (home == "" || registered.Metadata.TableUUID() != state.Metadata.TableUUID()):
		return snapshot.Errorf(snapshot.ErrRefused, "the catalog already has a table %s", m.target.Name()).
			WithHint("Choose another name.")
	case registered == nil && home != "" && home != m.target.Address():
		return snapshot.Errorf(snapshot.ErrRefused, "%s has moved to %s", m.source.Name(), home).
			WithHint("Name the table as %s. If it is not there, register it under that name.", home)
	}
	return cmp.Or(schema.CheckFeatures(state.Metadata), m.source.CheckOriginal(state))
}

// register gives the target a metadata file of its own: without the fence, and named as shared catalogs name them.
func (m move) register(ctx context.Context, fenced *catalogs.State) (string, error) {
	metadata, err := metafile.Apply(fenced, nil, dircatalog.WithoutFence())
	if err != nil {
		return "", err
	}
	next, err := new(metafile.Codec).WriteNext(ctx, fenced, metadata)
	if err != nil {
		return "", err
	}
	err = m.target.RegisterTable(ctx, next)
	if err == nil {
		return next.MetadataLocation, nil
	}
	found, loadErr := m.target.LoadTable(ctx)
	switch {
	case loadErr == nil && found.Metadata.TableUUID() == metadata.TableUUID():
		return found.MetadataLocation, nil
	case loadErr == nil:
		return "", catalogs.Permanent(m.check(fenced, found))
	}
	return "", err
}

// retreat takes the fence down if the catalog has refused for good, and no other try can have reached it. Every try
// commits a fence of its own first, so an earlier one shows in before, and a later one makes Unfence lose its race.
func (m move) retreat(ctx context.Context, before, fenced *catalogs.State, cause error) error {
	permanent := errors.Is(cause, catalogs.ErrPermanent)
	if permanent && dircatalog.MovedTo(before) == "" && m.source.Unfence(ctx, fenced) == nil {
		return cause
	}
	failure := &snapshot.Error{Err: fmt.Errorf("%s is closed to writes, and may not be in the catalog yet: %w", m.source.Name(), cause)}
	if !permanent {
		failure.Kind = snapshot.ErrUnknownOutcome
	}
	return failure.WithHint("Run the same command again to finish the move.")
}
