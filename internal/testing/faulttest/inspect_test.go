package faulttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/testing/testsite"
	"github.com/onceberg/onceberg/snapshot"
)

// picture is what another engine sees of a table. Only iceberg-go's readers go into it.
type picture struct {
	exists bool
	rows   string
	// columns spells the format version and the schema.
	columns string
	// history names main's surviving snapshots by their action and run, sorted.
	history string
	// snapshots and refs count all that the table has, on main or not.
	snapshots, refs int
}

// fileCache keeps what was parsed from files that never change. Whether they still exist is asked every time.
type fileCache struct {
	testsite.Files
	rows map[string]string
}

func newFileCache() *fileCache { return &fileCache{rows: map[string]string{}} }

// inspect reads the table, and fails the test if any of its snapshots is damaged.
func (s site) inspect() picture {
	s.Helper()
	state := s.load()
	if state == nil {
		return picture{}
	}
	check(s.T, s.files.Check(s.Context(), state))
	seen := picture{exists: true, rows: s.scan(state), columns: fmt.Sprint(state.Metadata.Version(), state.Metadata.CurrentSchema()), snapshots: len(state.Metadata.Snapshots())}
	var history []string
	for _, ancestor := range testsite.Ancestors(state.Metadata) {
		summary := ancestor.Summary.Properties
		history = append(history, summary[snapshot.KeyAction]+":"+summary[snapshot.KeyRunID])
	}
	slices.Sort(history)
	seen.history = strings.Join(history, " ")
	for range state.Metadata.Refs() {
		seen.refs++
	}
	return seen
}

// expect inspects the table, and wants these rows in this many snapshots.
func (s site) expect(snapshots int, rows string) {
	s.Helper()
	if got, want := s.inspect(), spell(parseRows(rows)); got.rows != want || got.snapshots != snapshots {
		s.Fatalf("the table has %d snapshots (%s) and the rows\n%s\nwant %d and\n%s", got.snapshots, got.history, got.rows, snapshots, want)
	}
}

func (s site) scan(state *catalogs.State) string {
	s.Helper()
	head := state.Metadata.CurrentSnapshot()
	if head == nil {
		return ""
	}
	if rows, ok := s.files.rows[head.ManifestList]; ok {
		return rows
	}
	files := func(ctx context.Context) (icebergio.IO, error) { return readOnlyIO{ctx, state.Store}, nil }
	_, batches, err := table.New([]string{"orders"}, state.Metadata, state.MetadataLocation, files, nil).Scan().ToArrowRecords(s.Context())
	check(s.T, err)
	var rows []row
	for batch, err := range batches {
		check(s.T, err)
		for i := range int(batch.NumRows()) {
			cell := func(name string) string { return batch.Column(batch.Schema().FieldIndices(name)[0]).ValueStr(i) }
			date, err := time.Parse(time.DateOnly, cell("date"))
			check(s.T, err)
			rows = append(rows, row{date.YearDay(), cell("region"), cell("key"), cell("value")})
		}
	}
	s.files.rows[head.ManifestList] = spell(rows)
	return s.files.rows[head.ManifestList]
}

// hintIsStale reports whether an embedded table's version hint fails to name its head.
func (s site) hintIsStale() bool {
	state := s.load()
	if _, embedded := s.observer.(catalogs.Keeper); !embedded || state == nil {
		return false
	}
	hint, _ := state.Store.Get(s.Context(), store.Join(state.Metadata.Location(), "metadata", "version-hint.text"))
	return "v"+string(hint)+".metadata.json" != path.Base(state.MetadataLocation)
}

// readOnlyIO lets iceberg-go read a store.
type readOnlyIO struct {
	ctx   context.Context
	store store.Store
}

func (r readOnlyIO) Open(name string) (icebergio.File, error) {
	data, err := r.store.Get(r.ctx, name)
	if err != nil {
		return nil, err
	}
	file, err := fstest.MapFS{"file": {Data: data}}.Open("file")
	if err != nil {
		return nil, err
	}
	return readOnlyFile{bytes.NewReader(data), file}, nil
}

func (readOnlyIO) Remove(string) error { return errors.ErrUnsupported }

type readOnlyFile struct {
	*bytes.Reader
	described fs.File
}

func (f readOnlyFile) Stat() (fs.FileInfo, error) { return f.described.Stat() }

func (f readOnlyFile) Close() error { return f.described.Close() }
