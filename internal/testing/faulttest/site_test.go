package faulttest

import (
	"context"
	"errors"
	"testing"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/catalogs/dircatalog"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/store/schemes"
	"github.com/onceberg/onceberg/internal/testing/testcatalog"
	"github.com/onceberg/onceberg/internal/testing/testsite"
)

// site is one table and the test that watches it.
type site struct {
	*testing.T
	// connect returns a new client, which shares nothing with the others but the servers.
	connect func(via testsite.Interceptor) catalogs.Catalog
	// observer is the test's own client, which no fault touches.
	observer catalogs.Catalog
	files    *fileCache
	format   testsite.Format
}

// Context tells the verbs the site's format.
func (s site) Context() context.Context {
	return context.WithValue(s.T.Context(), formatKey{}, s.format)
}

func newSite(t *testing.T, connect func(testsite.Interceptor) catalogs.Catalog) site {
	return site{T: t, connect: connect, observer: connect(testsite.Direct), files: newFileCache()}
}

func memorySite(t *testing.T, kind string, m *testsite.Memory) site {
	return newSite(t, func(via testsite.Interceptor) catalogs.Catalog {
		client, err := m.Connect(kind, via)
		check(t, err)
		return client
	})
}

func homeSite(t *testing.T, home testcatalog.Home) site {
	return newSite(t, func(via testsite.Interceptor) catalogs.Catalog {
		if home.Catalog != "" {
			return testsite.InterceptCatalog((*catalogs.Handle)(home.Open(t)).Catalog(), via)
		}
		objects := schemes.New(home.Properties)
		t.Cleanup(func() { store.Disconnect(objects) })
		embedded, err := dircatalog.New(home.Name, testsite.InterceptStore(objects, via))
		check(t, err)
		return embedded
	})
}

func onEachSite(t *testing.T, kinds []string, test func(site)) {
	t.Helper()
	onEach(t, kinds, func(t *testing.T, home testcatalog.Home) { test(homeSite(t, home)) })
}

func (s site) open(via testsite.Interceptor) *catalog.Table {
	return (*catalog.Table)(catalogs.NewHandle(s.connect(via), nil))
}

// load returns nil if there is no table.
func (s site) load() *catalogs.State {
	s.Helper()
	state, err := s.observer.LoadTable(context.Background())
	if !errors.Is(err, catalogs.ErrNoTable) {
		check(s.T, err)
	}
	return state
}

func (s site) moveMain(to int64) {
	s.Helper()
	check(s.T, testsite.Engine{Catalog: s.observer}.MoveMain(s.Context(), to))
}

func (s site) expireAllButHeads() {
	s.Helper()
	check(s.T, testsite.Engine{Catalog: s.observer}.ExpireAllButHeads(s.Context()))
}
