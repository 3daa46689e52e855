package run

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/internal/ingest/change"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/datafile"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// What a merge from a change file writes depends on the table that its commit finds. So its input, like a delete's
// keys, waits in temporary space, and each try resolves it against the table. A deleted row's values never reach the store.

// Changes says how a run's input is read as changes to the table's rows.
type Changes struct {
	// Marker is the column in which a delete has the value Mark.
	Marker, Mark string
	// AllDeletes says that the input is a delete's keys.
	AllDeletes bool
	// KeepOutside says that the interval does not bound the rows.
	KeepOutside bool
}

func (s Spec) keeps() bool { return s.Missing == MissingKeep }

// changeFlags names what makes the input changes. With none, it is the run's own rows.
func (s Spec) changeFlags() (flags []string) {
	for flag, set := range map[string]bool{
		"keys": s.Changes.AllDeletes, "delete-when": s.Changes.Marker != "", "sequence-by": s.Checks.Sequenced, "missing-keep": s.keeps(),
	} {
		if set {
			flags = append(flags, flag)
		}
	}
	slices.Sort(flags)
	return flags
}

func (s Spec) hasChanges() bool { return len(s.changeFlags()) > 0 }

// stored returns an input's columns without those that only describe its changes.
func (s Spec) stored(input *arrow.Schema) *arrow.Schema {
	if !s.hasChanges() {
		return input
	}
	return change.Stored(input, s.Changes.Marker)
}

// withChanges adds to a request what a source has to know of changes.
func (s Spec) withChanges(request ingest.Request) ingest.Request {
	if s.keeps() {
		request.Lacking = change.LackingColumn
	}
	if marker := s.Changes.Marker; marker != "" && !hasColumn(request.Schema, marker) {
		request.Types[marker] = arrow.BinaryTypes.String
	}
	if s.Changes.AllDeletes {
		var key []arrow.Field
		for _, name := range s.Checks.Key {
			if i, ok := namesOf(request.Schema).Find(name); ok {
				key = append(key, request.Schema.Field(i))
			}
		}
		request.Schema = arrow.NewSchema(key, nil)
	}
	return request
}

func namesOf(columns *arrow.Schema) column.Names {
	var names []string
	for i := 0; columns != nil && i < columns.NumFields(); i++ {
		names = append(names, columns.Field(i).Name)
	}
	return column.NewNames(names)
}

func hasColumn(columns *arrow.Schema, name string) bool {
	_, ok := namesOf(columns).Find(name)
	return ok
}

// checkColumns rejects an input that lacks a column without which its changes would be misread.
func (s Spec) checkColumns(input *arrow.Schema) error {
	needed := map[string]string{s.Changes.Marker: "--delete-when"}
	if s.Checks.Sequenced {
		needed[s.Checks.LatestBy] = "--sequence-by"
	}
	for i := 0; s.Changes.AllDeletes && i < len(s.Checks.Key); i++ {
		needed[s.Checks.Key[i]] = "--key"
	}
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		if name != "" && !hasColumn(input, name) {
			return snapshot.Errorf(snapshot.ErrRejected, "the input lacks the column %s, which %s names", cell.Name(name), needed[name]).
				WithHint("Add it to the export. If the header is further down, add --skip-lines N. If there is none, name the columns with --columns.")
		}
	}
	return nil
}

// asChanges makes a job read changes, if the run has them. The job's key must be set.
func (p Prepared) asChanges(job *ingest.Job) error {
	if !p.spec.hasChanges() {
		return nil
	}
	job.Marks = &change.Marks{All: p.spec.Changes.AllDeletes, Value: p.spec.Changes.Mark}
	job.Salt = p.salt()
	layout := job.Conform.Layout
	if job.Marks.All {
		layout = layout.WithSchema(scan.Project(layout.Schema, job.Check.Key))
	}
	if name := p.spec.Changes.Marker; name != "" {
		marker, err := layout.Column("--delete-when", name)
		if err != nil {
			return err
		}
		if schema.Is[iceberg.NestedType](marker.Type) {
			return snapshot.Errorf(snapshot.ErrInvalid, "--delete-when does not work on a column of type %s", cell.TypeName(marker.Type))
		}
		job.Marks.Column = marker.Name
		job.Conform.Undated = job.Marks.Deletes
	}
	job.Conform.Layout = layout
	job.Check.Schema = layout.Schema
	job.Check.Sequenced = p.spec.Checks.Sequenced
	return nil
}

// salt returns that of the digest of the run's deletes. A delete's also says within what time.
func (p Prepared) salt() string {
	salt := p.base.View.Salt()
	if p.entry.Before != nil {
		return salt + " before " + p.entry.Before.String()
	} else if p.entry.IsDelete() {
		return salt + " " + p.entry.Interval.String()
	}
	return salt
}

// heldChanges is a run's changes, in temporary space.
type heldChanges struct {
	// view is the table's, with a store that has the files.
	view    *view.View
	files   []iceberg.DataFile
	columns *iceberg.Schema
	marks   change.Marks
	// absent names the columns that the input lacked.
	absent []string
}

// hold makes a job of changes write to temporary space.
func (p Prepared) hold(t *commit.Table, job *ingest.Job, input *arrow.Schema) *heldChanges {
	layout := job.Conform.Layout
	temporary := p.base.View.WithStore(t.Temporary(p.base.View.Store))
	job.Files = &datafile.Options{
		Store: temporary.Store, Location: temporary.Metadata.Location(), Schema: layout.Schema, Spec: iceberg.NewPartitionSpec(),
		Properties: map[string]string{"write.parquet.compression-codec": "snappy"},
		NamePrefix: ledger.KeptPrefix(), Memory: p.spec.Memory.Intake().Files,
	}
	return &heldChanges{view: temporary, columns: layout.Schema, marks: *job.Marks, absent: ingest.Absent(layout, input)}
}

// reread is a source of the changes, with the columns that their input had.
func (h *heldChanges) reread(ctx context.Context, request ingest.Request) (array.RecordReader, error) {
	given := iceberg.NewSchema(0, slices.DeleteFunc(h.columns.Fields(), func(f iceberg.NestedField) bool { return slices.Contains(h.absent, f.Name) })...)
	rows, err := rowset.Open(ctx, h.view, nil, h.view.Layout, budget.Of(request.Memory))
	if err != nil {
		return nil, err
	}
	return ingest.ReaderOf(column.ArrowSchema(given), rows.Read(ctx, rowset.Fresh(h.files), given)), nil
}
