package writer

import (
	"cmp"
	"context"

	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/op/run"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// Options describes a run. Only Interval is needed to replace a day. Messages name each field by its flag in the
// command line.
type Options struct {
	// Interval is the time that the run owns. Replace needs one.
	Interval snapshot.Interval
	// Scope narrows what the run owns to the rows with these values, by column.
	Scope map[string]string
	// Mode is how the rows join the table. The default is snapshot.Replace.
	Mode snapshot.Mode

	// RunID names the result that should exist once. Append and Dynamic need one; otherwise it defaults to
	// [snapshot.Run.DefaultID].
	RunID string
	// SourceVersion and CalcVersion are recorded and are part of the default ID, so a new version supersedes the old.
	SourceVersion, CalcVersion string
	// Attempt and Meta are recorded, and never compared.
	Attempt string
	Meta    map[string]string
	// IgnoreColumns are left out of the digest.
	IgnoreColumns []string
	// OnConflict says what to do when the ID is applied with other rows.
	OnConflict OnConflict
	// Reapply commits the rows again although they were undone, superseded, or changed by another engine.
	Reapply bool

	// OnEmpty says what to do with an input that has no rows.
	OnEmpty OnEmpty
	// DropOutside drops the rows outside the interval or scope, which otherwise reject the run.
	DropOutside bool
	// KeepOutside lets a merge have rows outside its interval, which then only names the run.
	KeepOutside bool
	// Missing says what to do about a column that the input lacks. By default it is null, with a warning.
	Missing Missing
	// Dedupe drops exact duplicate rows.
	Dedupe bool
	// Key rejects repeated and null keys, and is what Merge matches on.
	Key []string
	// LatestBy keeps, of the rows with one key, the one with the greatest value in this column.
	LatestBy string
	// SequenceBy is LatestBy for a merge in which a row of the table with a greater value also stays.
	SequenceBy string
	// DeleteWhen marks the rows of a merge that delete their key.
	DeleteWhen Marker
	// ExpectRows and ExpectSums reject other totals. A sum is a decimal number, by column.
	ExpectRows *int64
	ExpectSums map[string]string
	// MinRows rejects fewer rows. MinPercent rejects fewer than that share of the median of the last 14 runs that have
	// the same mode and scope, and intervals as long. With no such run it passes.
	MinRows    int64
	MinPercent float64
	// Evolve adds new columns and widens types in the run's commit.
	Evolve bool
	// Strict rejects a run that would commit with a warning.
	Strict bool

	// Stage leaves the run on a branch, for [Publish] or [Discard].
	Stage bool
	// Part stages one part of the run. Its totals are checked by [Publish], across all the parts.
	Part Part
	// Audit is called once the run is staged, and the run is published only if it returns nil.
	Audit func(context.Context, Event) error
	// Effects are run after the commit, at least once.
	Effects []Effect

	// MustExist fails with snapshot.ErrNotFound rather than create the table.
	MustExist bool
	// DateColumn, TimeZone (an IANA name), Types (Iceberg types, by column), PartitionBy, NoPartition, SortBy and
	// TableProperties shape a new table. For an existing one they must agree with it.
	DateColumn      string
	TimeZone        string
	Types           map[string]string
	PartitionBy     []string
	NoPartition     bool
	SortBy          []string
	TableProperties map[string]string

	// Memory is the budget in bytes. The default is DefaultMemory.
	Memory int64
	// DryRun does all the work in temporary space, and commits nothing.
	DryRun bool
	// Progress is told each further number of rows read. In a backfill it is called from several goroutines.
	Progress func(rows int64)
}

// OnConflict is what to do when a run's ID is applied with other rows.
type OnConflict string

// The choices for OnConflict. The empty value means ConflictFail.
const (
	// ConflictFail returns snapshot.ErrConflict.
	ConflictFail OnConflict = "fail"
	// ConflictSkip skips without opening the source.
	ConflictSkip OnConflict = "skip"
	// ConflictReplace commits the rows in the place of that ID's, unless it has been superseded.
	ConflictReplace OnConflict = "replace"
)

// OnEmpty is what to do with an input that has no rows.
type OnEmpty string

// The choices for OnEmpty. The empty value means EmptyFail.
const (
	// EmptyFail returns snapshot.ErrRejected.
	EmptyFail OnEmpty = "fail"
	// EmptySkip changes and records nothing.
	EmptySkip OnEmpty = "skip"
	// EmptyCommit records the run. A replace then empties its interval.
	EmptyCommit OnEmpty = "commit"
)

// Missing is what to do about a column of the table that the input lacks.
type Missing string

// The choices for Missing. None of them gives a warning.
const (
	// MissingNull stores null, or the column's default.
	MissingNull Missing = "null"
	// MissingKeep leaves the stored value, in a merge.
	MissingKeep Missing = "keep"
	// MissingFail returns snapshot.ErrRejected.
	MissingFail Missing = "fail"
)

// Marker is the rows that have Value in Column. Letter case, surrounding spaces, and the spelling of a number or a
// boolean do not matter. The column is not stored, unless the table has it. The zero Marker is no row.
type Marker struct{ Column, Value string }

// Part is part Number, counted from 1, of Of. The zero Part is a whole run.
type Part struct{ Number, Of int }

// Effect is something to do once a run is in the table. It is owed from the commit until Do returns nil, and a retry
// of the run does what is still owed. Do may therefore be called again after it has succeeded: the receiver should
// drop an Event.EffectKey that it has seen.
type Effect struct {
	// Name is letters, digits, "_", "-" and ".". It must be the same on every retry.
	Name string
	Do   func(context.Context, Event) error
}

// Event tells an audit or a side effect which run it is for.
type Event struct {
	RunID      string
	SnapshotID int64
	// MetadataLocation is a metadata file of the table that holds the snapshot.
	MetadataLocation string
	// Branch holds the staged run, for an audit.
	Branch string
	// EffectKey is the same on every retry of an effect, and differs for another table, run, effect or set of rows.
	EffectKey string
}

func (o *Options) inParts() bool { return o.Part != Part{} }

func (o *Options) shape() schema.Options {
	return schema.Options{
		DateColumn: o.DateColumn, TimeZone: o.TimeZone, Types: o.Types, PartitionBy: o.PartitionBy, SortBy: o.SortBy,
		NoPartition: o.NoPartition, Properties: o.TableProperties, Scope: o.Scope, Evolve: o.Evolve,
	}
}

// spec returns validated options as the engine takes them.
func (o *Options) spec() run.Spec {
	return run.Spec{
		Run: snapshot.Run{
			ID: o.RunID, Mode: o.Mode, Interval: o.Interval, Scope: o.Scope,
			SourceVersion: o.SourceVersion, CalcVersion: o.CalcVersion, Attempt: o.Attempt, Meta: o.Meta,
		},
		Checks: run.Checks{
			Ignore: o.IgnoreColumns, Dedupe: o.Dedupe, Key: o.Key, ExpectRows: o.ExpectRows, ExpectSums: o.ExpectSums,
			LatestBy: cmp.Or(o.SequenceBy, o.LatestBy), Sequenced: o.SequenceBy != "",
			Minimum: ledger.Minimum{Rows: o.MinRows, Percent: o.MinPercent},
		},
		Changes: run.Changes{Marker: o.DeleteWhen.Column, Mark: o.DeleteWhen.Value, KeepOutside: o.KeepOutside},
		Table:   o.shape(), MustExist: o.MustExist, Strict: o.Strict, Missing: string(o.Missing),
		DropOutside: o.DropOutside, OnEmpty: string(o.OnEmpty), OnConflict: string(o.OnConflict), Reapply: o.Reapply,
		Stage: o.Stage || o.Audit != nil || o.inParts(), Part: o.Part.Number, Parts: o.Part.Of,
		Audit: hookOf(o.Audit), Effects: effectsOf(o.Effects),
		Memory: budget.Of(o.Memory), Progress: o.Progress,
	}
}

func effectsOf(effects []Effect) (converted []run.Effect) {
	for _, effect := range effects {
		converted = append(converted, run.Effect{Name: effect.Name, Do: hookOf(effect.Do)})
	}
	return converted
}

func hookOf(do func(context.Context, Event) error) func(context.Context, run.Event) error {
	if do == nil {
		return nil
	}
	return func(ctx context.Context, event run.Event) error { return do(ctx, Event(event)) }
}
