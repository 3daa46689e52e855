package cell_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/onceberg/onceberg/internal/batch/cell"
)

// Run IDs and digests depend on these spellings, and on the refusal of the others that a CSV may have.
func TestOnlyPlainSpellingsAreReadAndEachValueHasOne(t *testing.T) {
	respell := map[string]func(string) (string, error){
		"decimal": func(text string) (string, error) {
			n, err := cell.ParseDecimal(text, 22, 2)
			return cell.FormatDecimal(n, 2), err
		},
		"time": func(text string) (string, error) {
			micros, err := cell.ParseTime(text)
			return cell.FormatTime(micros, 0), err
		},
		"timestamp": func(text string) (string, error) {
			micros, nanos, zoned, err := cell.ParseTimestamp(text)
			return cell.FormatTimestamp(micros, nanos, zoned), err
		},
	}
	for _, c := range []struct {
		kind, text, want string
		err              error
	}{
		{kind: "decimal", text: "+007.5|7.|0.75e1", want: "7.50|7.00|7.50"},
		{kind: "decimal", text: "-.05|-0|-99999999999999999999", want: "-0.05|0.00|-99999999999999999999.00"},
		{kind: "decimal", text: "-1.005|1e-3", want: "-1.01|0.00", err: cell.ErrDigits},
		{kind: "decimal", text: "1e20|99999999999999999999.995", err: cell.ErrRange},
		{kind: "decimal", text: "|.|1,234|1 234|1'234|(5)|5-|\u22125|NaN|inf|1e| 1", err: cell.ErrSyntax},
		{kind: "time", text: "09:05|23:59:59.1200000", want: "09:05:00|23:59:59.12"},
		{kind: "time", text: "00:00:00.0000019", want: "00:00:00.000001", err: cell.ErrDigits},
		{kind: "time", text: "|9:05|09:05 PM|09:05Z|09:05:00,5|09:05.5|24:00", err: cell.ErrSyntax},
		{kind: "timestamp", text: "1969-12-31 23:59:59.9999999", want: "1969-12-31T23:59:59.9999999"},
		{kind: "timestamp", text: "2026-03-24 01:00:00.0000000019", want: "2026-03-24T01:00:00.000000001", err: cell.ErrDigits},
		{kind: "timestamp", text: "2026-03-24|1969-12-31 23:59:59.5", want: "2026-03-24T00:00:00|1969-12-31T23:59:59.5"},
		{kind: "timestamp", text: "2026-03-24t01:00 +0530|2026-03-24T01:00z", want: "2026-03-23T19:30:00Z|2026-03-24T01:00:00Z"},
		{kind: "timestamp", text: "2026/03/24|2026-02-30|2026-03-24 01:00 UTC|2026-03-24 01:00+05:30:15", err: cell.ErrSyntax},
	} {
		var all []string
		for text := range strings.SplitSeq(c.text, "|") {
			got, err := respell[c.kind](text)
			if !errors.Is(err, c.err) {
				t.Errorf("%s %q: the error is %v, want %v", c.kind, text, err, c.err)
			}
			all = append(all, got)
		}
		if got := strings.Join(all, "|"); c.want != "" && got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.kind, c.text, got, c.want)
		}
	}
}
