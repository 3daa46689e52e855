package run

import (
	"cmp"
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/batch/match"
	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/internal/ingest/change"
	"github.com/onceberg/onceberg/internal/ingest/conform"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// Spec is a run as it was asked for, already validated and with its defaults filled in.
type Spec struct {
	// Run has the caller's side: mode, interval, scope, versions and notes. Its ID is empty to ask for the default.
	Run snapshot.Run
	// Table shapes a new table, and must agree with an existing one.
	Table     schema.Options
	MustExist bool

	Checks      Checks
	Changes     Changes
	DropOutside bool
	Strict      bool
	Missing     string
	OnEmpty     string
	OnConflict  string
	Reapply     bool

	// Stage leaves the run on a branch. A part, or a run with an audit, is staged too.
	Stage bool
	// Part, counted from 1, of Parts. A whole run has 0 of each.
	Part, Parts int
	Audit       func(context.Context, Event) error
	Effects     []Effect

	Memory   budget.Budget
	Progress func(rows int64)
	// Keys, if set, keeps the key hashes of the files that a merge reads, for the merges that follow it.
	Keys *match.Memo
}

// The values of Spec.Missing, Spec.OnEmpty and Spec.OnConflict. A staged run's record stores the last two.
const (
	MissingNull     = "null"
	MissingKeep     = "keep"
	MissingFail     = "fail"
	EmptySkip       = "skip"
	EmptyCommit     = "commit"
	ConflictSkip    = "skip"
	ConflictReplace = "replace"
)

// Checks says how a run's rows are chosen, checked and hashed. Columns go by name.
type Checks struct {
	Ignore     []string
	Dedupe     bool
	Key        []string
	LatestBy   string
	ExpectRows *int64
	ExpectSums map[string]string
	Minimum    ledger.Minimum
	// ByValue says that the key's columns are those of --where, and Sequenced that LatestBy is --sequence-by.
	ByValue, Sequenced bool
}

func (c Checks) keyFlag() string {
	if c.ByValue {
		return whereFlag
	}
	return "--key"
}

func (c Checks) latestFlag() string {
	if c.Sequenced {
		return "--sequence-by"
	}
	return "--latest-by"
}

func (s Spec) inParts() bool { return s.Parts > 0 }

func (s Spec) policy() ledger.Policy {
	return ledger.Policy{Skip: s.OnConflict == ConflictSkip, Overwrite: s.OnConflict == ConflictReplace, Reapply: s.Reapply}
}

// commitsEmpty reports whether the run goes on with no rows. An empty part says nothing of the whole run.
func (s Spec) commitsEmpty() bool { return s.OnEmpty == EmptyCommit || s.inParts() }

// Zone returns where days begin, for as long as no table has said otherwise.
func (s Spec) Zone() *time.Location {
	zone, _ := schema.Zone(s.Table) // Validation has checked it.
	return zone
}

// Named returns the run with its interval as a table in zone has it, and with its ID.
func (s Spec) Named(zone *time.Location) snapshot.Run {
	named := s.Run
	named.Interval = named.Interval.In(zone)
	named.ID = cmp.Or(named.ID, named.DefaultID())
	return named
}

// Request returns what to ask a source for. table and columns are nil if the table is still to be created.
func (s Spec) Request(zone *time.Location, table *view.View, columns *arrow.Schema) ingest.Request {
	version := s.Table.FormatVersion()
	if table != nil {
		version = table.Layout.Version
	}
	types, _ := schema.ParseTypes(s.Table.Types) // Validation has checked them.
	return s.withChanges(ingest.Request{
		Interval: s.Run.Interval.In(zone), Zone: zone, Schema: columns, Types: types, Evolve: s.Table.Evolve,
		Memory: s.Memory.Intake().Source, Nanoseconds: version >= 3,
	})
}

// bounds returns the interval within which the input's rows must lie.
func (s Spec) bounds(zone *time.Location) snapshot.Interval {
	if s.Changes.KeepOutside || s.Changes.AllDeletes {
		return snapshot.Interval{}
	}
	return s.Run.Interval.In(zone)
}

// Conform returns how to bring the run's input into a layout, which may have more columns than the base.
func (s Spec) Conform(base Base, layout *schema.Layout, input *ingest.Input) conform.Options {
	var added []string
	for _, field := range layout.Schema.Fields() {
		if field.ID > base.lastColumnID {
			added = append(added, field.Name)
		}
	}
	options := conform.Options{
		Layout: change.Layout(layout, s.Changes.Marker, s.keeps()), Interval: s.bounds(layout.Zone), Scope: s.Run.Scope,
		DropOutside: s.DropOutside, DropUnknown: s.Changes.AllDeletes, Merging: modeOf(s.Run.Mode).usesKey(),
		Casts: schema.Casts(s.Table.Types), Locate: input.Locate, Added: added, NewTable: base.View.IsDraft(),
	}
	if s.Changes.Marker != "" {
		options.Casts = append(options.Casts, s.Changes.Marker)
	}
	return options
}
