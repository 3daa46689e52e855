package run

import (
	"time"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/rowset"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
)

// Prepared is a run whose rows have been cast, checked, hashed and written, for one shape of the table.
// It never changes: if the table does, the run is prepared again.
type Prepared struct {
	spec Spec
	base Base
	// layout is the base's, or what evolving made of it.
	layout *schema.Layout

	// known is all that the result says whatever the commit does: the run's name, and what its input held.
	known   Result
	entry   ledger.Entry
	digests ledger.Digests
	// deletes counts the input's rows that are deletes.
	deletes int64
	// compared names the undone commits, by snapshot ID, with which the input was compared under other readings.
	compared []int64
	pieces   []piece
	// changes is set if the input is changes, and stagedChanges if they were staged. The run then has its rows, and a
	// resolution, only within a try.
	changes       *heldChanges
	stagedChanges *part
	resolution    *resolution
	// baselines are what a replace expects to find in its interval.
	baselines []baseline

	// answer is the result, if the run needs no commit.
	answer *Result
}

// piece is data files that were written with one schema.
type piece struct {
	schema *iceberg.Schema
	files  []iceberg.DataFile
	// absent names the columns that the input lacked. They were derived or left null.
	absent []string
}

// named returns a run of which only the name is known yet.
func named(spec Spec, zone *time.Location) Prepared {
	known := Result{Run: spec.Named(zone), Zone: zone}
	entry := ledger.Entry{
		ID: ledger.StoredID(known.ID), Mode: known.Mode, Interval: known.Interval, Scope: known.Scope, BackfillID: known.BackfillID,
		Before: known.Before, Unbounded: spec.Changes.KeepOutside && !known.Interval.IsZero(),
	}
	return Prepared{spec: spec, known: known, entry: entry}
}

// answered returns the run with the result that a verdict came to.
func (p Prepared) answered(result Result, err error) (Prepared, error) {
	if err == nil {
		p.answer = &result
	}
	return p, err
}

// Answered reports whether the result is known, so that there is nothing to commit.
func (p Prepared) Answered() bool { return p.answer != nil }

// View returns the table that the run was prepared for.
func (p Prepared) View() *view.View { return p.base.View }

func (p Prepared) mode() Mode { return modeOf(p.entry.Mode) }

func (p Prepared) files() (files []iceberg.DataFile) {
	for _, piece := range p.pieces {
		files = append(files, piece.files...)
	}
	return files
}

func (p Prepared) rows() rowset.Set { return rowset.Fresh(p.files()) }

func (p Prepared) decide(base Base) ledger.Decision {
	return base.ledger.Decide(p.entry, p.digests, p.spec.policy())
}

// withRows returns the run with a count and a digest of its rows in its result.
func (p Prepared) withRows(entry ledger.Entry) Prepared {
	p.entry = entry
	p.known.Rows = entry.Rows
	p.known.Digest = entry.Digest.String()
	p.known.Compared = true
	return p
}
