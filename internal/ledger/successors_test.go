package ledger

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/onceberg/onceberg/snapshot"
)

func TestSuccessorsAgreeWithSupersededBy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, _ := Load(nil, time.UTC)
		for i := range rapid.IntRange(1, 30).Draw(t, "entries") {
			start := snapshot.Date(rapid.IntRange(-3, 3).Draw(t, "start"))
			entry := Entry{
				ID: fmt.Sprint(rapid.IntRange(0, 9).Draw(t, "ID")), Sequence: int64(i + 1),
				Mode:       rapid.SampledFrom([]snapshot.Mode{snapshot.Replace, snapshot.Append}).Draw(t, "mode"),
				Interval:   snapshot.Days(start, start+rapid.SampledFrom([]snapshot.Date{1, 1, 2, 300}).Draw(t, "days")),
				Scope:      rapid.SampledFrom([]map[string]string{nil, {"region": "eu"}}).Draw(t, "scope"),
				Overwrites: rapid.IntRange(0, 5).Draw(t, "overwrites") == 5, RolledBack: rapid.IntRange(0, 5).Draw(t, "undone") == 5,
			}
			l.Add(entry)
		}
		successors := l.Successors()
		for _, entry := range l.Entries() {
			if want := l.SupersededBy(entry); !entry.Undone() && !reflect.DeepEqual(want, successors[entry.Sequence]) {
				t.Fatalf("entry %d: got %v, want %v", entry.Sequence, successors[entry.Sequence], want)
			}
		}
	})
}
