package run

import (
	"slices"
	"strings"

	"github.com/onceberg/onceberg/internal/batch/suggest"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/snapshot"
)

// howToCompare ends a conflict's hint with the commands that show the difference, a line each. TABLE stands for the
// table, and "..." for the run's other arguments.
func (p Prepared) howToCompare(base Base, earlier ledger.Entry) string {
	id := p.known.ID
	if earlier.IsDelete() {
		return "\nTo see what it deleted:\n  onceberg diff TABLE " + asArgument(id, "--rows")
	}
	purpose, flags := "To see the difference", "--on-conflict replace"
	if !p.canTakeBack(base, earlier) {
		id = "trial-" + strings.TrimSpace(strings.ToValidUTF8(id[:min(len(id), 200)], ""))
		purpose, flags = "To see what these rows would change now", "--run-id "+suggest.Word(id)
	}
	return "\n" + purpose + ", without changing the table's rows:" +
		"\n  onceberg write TABLE ... --stage " + flags +
		"\n  onceberg diff TABLE " + asArgument(id, p.keyFlag()...) +
		"\n  onceberg discard TABLE " + asArgument(id)
}

// canTakeBack reports whether the ledger alone shows that other rows can be staged in the place of a commit's.
func (p Prepared) canTakeBack(base Base, earlier ledger.Entry) bool {
	if len(base.ledger.SupersededBy(earlier)) > 0 {
		return false
	}
	if earlier.Replaces() && earlier.Mode != snapshot.Dynamic {
		return true
	}
	mayHinder := func(later ledger.Entry) bool {
		zone := base.Layout.Zone
		return !later.Undone() && (!later.Touched.IsEmpty() || later.Replaces() && later.DaysIn(zone).Meets(earlier.DaysIn(zone)))
	}
	return !p.spec.inParts() && base.View.Revertible(earlier) && !slices.ContainsFunc(base.ledger.After(earlier.Sequence), mayHinder)
}

func (p Prepared) keyFlag() (flags []string) {
	for _, name := range p.spec.Checks.Key {
		if strings.ContainsAny(name, `," `) {
			name = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
		flags = append(flags, "--key", suggest.Word(name))
	}
	return flags
}

// asArgument spells a run ID with some flags, so that it is not taken for one.
func asArgument(id string, flags ...string) string {
	if strings.HasPrefix(id, "-") {
		return strings.Join(append(flags, "--", suggest.Word(id)), " ")
	}
	return strings.Join(append([]string{suggest.Word(id)}, flags...), " ")
}
