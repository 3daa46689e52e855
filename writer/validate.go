package writer

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/onceberg/onceberg/internal/batch/budget"
	"github.com/onceberg/onceberg/internal/batch/column"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

const (
	longestRunID = 1024
	// longestNotes bounds what a run adds to the table's metadata, which every later commit copies.
	longestNotes = 16 << 10
	mostParts    = 10_000
)

var effectName = regexp.MustCompile(`^[\w.-]{1,64}$`)

func invalid(hint, format string, args ...any) error {
	return snapshot.Errorf(snapshot.ErrInvalid, format, args...).WithHint("%s", hint)
}

// validate fills in the defaults, and refuses options that make no sense whatever the table.
func (o *Options) validate() error {
	o.Mode = cmp.Or(o.Mode, snapshot.Replace)
	o.OnConflict = cmp.Or(o.OnConflict, ConflictFail)
	o.OnEmpty = cmp.Or(o.OnEmpty, EmptyFail)
	_, zoneErr := schema.Zone(o.shape())
	_, typesErr := schema.ParseTypes(o.Types)
	return cmp.Or(
		oneOf("--mode", o.Mode, snapshot.Replace, snapshot.Append, snapshot.Merge, snapshot.Dynamic, snapshot.Overwrite),
		oneOf("--missing", cmp.Or(o.Missing, MissingNull), MissingNull, MissingKeep, MissingFail),
		oneOf("--on-conflict", o.OnConflict, ConflictFail, ConflictSkip, ConflictReplace),
		oneOf("--on-empty", o.OnEmpty, EmptyFail, EmptySkip, EmptyCommit),
		o.validOwnership(), o.validIdentity(), o.validChecks(), o.validChanges(), o.validStaging(), validEffects(o.Effects), zoneErr, typesErr,
	)
}

func oneOf[T ~string](flag string, value T, choices ...T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return invalid("Choose one of: "+strings.Join(names, ", ")+".", "%s cannot be %q", flag, value)
}

func (o *Options) validOwnership() error {
	start, end := o.Interval.Times(time.UTC)
	switch {
	case o.Interval.IsEmpty() && start.Equal(end):
		return invalid("The end is excluded. In Airflow 3, @daily gives such an interval: schedule with CronDataIntervalTimetable, or use --date.",
			"the interval is empty: it starts and ends at %s", start.Format(time.RFC3339))
	case o.Interval.IsEmpty():
		return invalid("Swap the start and the end.", "the interval ends before it starts")
	case o.Mode == snapshot.Replace && o.Interval.IsZero():
		return invalid("Add --date, or --start with --end or --through. There is no default of today. For rows with no days, use --mode append or --mode overwrite, with --run-id.",
			"a replace needs the interval that it owns")
	case o.Mode == snapshot.Overwrite && !o.Interval.IsZero():
		return invalid("To replace only that interval, leave out --mode. To name the load by its day, use --source-version.",
			"--mode overwrite takes the place of every day, so it has no interval")
	case o.NoPartition && len(o.PartitionBy) > 0:
		return invalid("Leave one of them out.", "--no-partition cannot go with --partition-by")
	case o.Mode == snapshot.Merge && len(o.Key) == 0:
		return invalid("Add --key with the columns that identify a row.", "--mode merge needs a key")
	}
	return nil
}

func (o *Options) validIdentity() error {
	const hint = "Add --run-id with a name that is the same on every retry, such as the source file's."
	notes := len(o.Attempt) + len(o.SourceVersion) + len(o.CalcVersion)
	for _, pairs := range []map[string]string{o.Meta, o.Scope} {
		for key, value := range pairs {
			notes += len(key) + len(value)
			if key == "" || !utf8.ValidString(key) || !utf8.ValidString(value) {
				return invalid("Write it as KEY=VALUE, in UTF-8.", "%q=%q is not a usable pair", key, value)
			}
		}
	}
	switch {
	case o.RunID == "" && (o.Mode == snapshot.Append || o.Mode == snapshot.Dynamic):
		return invalid(hint, "--mode %s needs a run ID", o.Mode)
	case o.RunID == "" && o.Mode == snapshot.Overwrite && o.SourceVersion == "" && o.CalcVersion == "":
		return invalid("Add --source-version with what tells this load from the last, such as its day, or add --run-id.", "--mode overwrite needs a version or a run ID")
	case o.RunID == "" && o.Interval.IsZero() && o.SourceVersion == "" && o.CalcVersion == "":
		return invalid(hint, "a merge with no interval needs a run ID")
	case notes > longestNotes || !utf8.ValidString(o.Attempt+" "+o.SourceVersion+" "+o.CalcVersion):
		return invalid("Record a link to longer notes instead.", "the versions, scope, --attempt and --meta must be UTF-8, and at most %d KiB in all", longestNotes>>10)
	}
	return validName("--run-id", o.RunID)
}

// validName refuses a name that could not be stored or typed again exactly.
func validName(flag, name string) error {
	if len(name) > longestRunID || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.TrimSpace(name) != name {
		return invalid("Use at most 1,024 bytes of UTF-8, with no control characters and no spaces at either end.", "%s cannot be %.80q", flag, name)
	}
	return nil
}

func (o *Options) validChecks() error {
	switch {
	case o.LatestBy != "" && len(o.Key) == 0:
		return invalid("Add --key with the columns that identify a row.", "--latest-by needs a key")
	case o.ExpectRows != nil && *o.ExpectRows < 0:
		return invalid("Give a count of 0 or more.", "--expect-rows cannot be %d", *o.ExpectRows)
	case o.MinRows < 0 || o.MinPercent < 0 || o.MinPercent > 100 || math.IsNaN(o.MinPercent):
		return invalid("Give a count, or a share of at most 100%.", "--min-rows is out of range")
	case budget.Of(o.Memory) < budget.Least:
		return invalid("Give it a unit, as in --memory 64MiB.", "--memory must be at least %d MiB", budget.Least>>20)
	}
	return nil
}

// mergeFlag names the first option that only a merge takes.
func (o *Options) mergeFlag() string {
	switch {
	case o.DeleteWhen != Marker{}:
		return "--delete-when"
	case o.SequenceBy != "":
		return "--sequence-by"
	case o.Missing == MissingKeep:
		return "--missing keep"
	case o.KeepOutside:
		return "--outside keep"
	}
	return ""
}

func (o *Options) validChanges() error {
	isMarker := func(name string) bool { return column.Fold(name) == column.Fold(o.DeleteWhen.Column) }
	switch flag := o.mergeFlag(); {
	case flag == "":
	case o.Mode != snapshot.Merge:
		return invalid("Add --mode merge and --key.", "%s works only in a merge", flag)
	case o.DeleteWhen != Marker{} && (o.DeleteWhen.Column == "" || strings.TrimSpace(o.DeleteWhen.Value) == ""):
		return invalid("Write it as COL=VALUE, such as op=D.", "--delete-when needs a column and a value")
	case o.DeleteWhen != Marker{} && (slices.ContainsFunc(o.Key, isMarker) || isMarker(cmp.Or(o.SequenceBy, o.LatestBy))):
		return invalid("Name the column that says what kind of change a row is.", "--delete-when cannot name a column of the key or the sequence")
	case o.SequenceBy != "" && o.LatestBy != "":
		return invalid("--sequence-by also does what --latest-by does. Use it alone.", "--sequence-by cannot go with --latest-by")
	case o.KeepOutside && o.DropOutside:
		return invalid("Choose one.", "--outside cannot be both keep and drop")
	case o.inParts() && flag != "--outside keep":
		return invalid("A part cannot see the others' changes. Write them as one run.", "--part cannot take %s", flag)
	}
	return nil
}

func (o *Options) validStaging() error {
	switch {
	case o.inParts() && (o.Part.Number < 1 || o.Part.Number > o.Part.Of || o.Part.Of > mostParts):
		return invalid("Write it as K/N, with K from 1 to N and N at most 10,000.", "--part cannot be %d/%d", o.Part.Number, o.Part.Of)
	case o.inParts() && (o.Dedupe || o.LatestBy != ""):
		return invalid("A part cannot see the others' rows. Remove duplicates before splitting, and let --key check the result.",
			"--part cannot take --dedupe or --latest-by")
	case o.Audit != nil && (o.Stage || o.inParts()):
		return invalid("--audit stages, audits and publishes in one go. Use it alone.", "--audit cannot take --stage or --part")
	case len(o.Effects) > 0 && (o.Stage || o.inParts()):
		return invalid("Give --then to publish, which makes the commit.", "a staged run has no side effects")
	}
	return nil
}

func validEffects(effects []Effect) error {
	for i, effect := range effects {
		switch {
		case !effectName.MatchString(effect.Name) || effect.Do == nil:
			return invalid("Write it as NAME=COMMAND, with up to 64 letters, digits, \"_\", \"-\" and \".\" in the name.", "%.80q is not a usable side effect", effect.Name)
		case slices.ContainsFunc(effects[:i], func(e Effect) bool { return e.Name == effect.Name }):
			return invalid("Give each its own name.", "two side effects are named %s", effect.Name)
		}
	}
	return nil
}

func validRange(interval snapshot.Interval) error {
	if interval.IsEmpty() {
		return invalid("--end is excluded. To include the last day, use --through.", "the range ends before it starts")
	}
	return nil
}
