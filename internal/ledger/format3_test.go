package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/snapshot"
)

// Tables hold these texts, so every later release must read them as these values.
const (
	storedFormat3 = "3:eJxi4GAAASYQwcAkUJxfWpScamvYcGrmkjvMbAxogBtKN8mwQFkgwCRiZGBkpmtooGtg+u0wExNcAg54oHSDAheUBQJMSkmpaflFqboI7QwMjFBpmCm8DAwMDAwMDN8OMwEGAHStEiE"
	storedKeys    = "AAAAAdM4c2F29h4U7Id+IYdb7ZsAAAAAAAAAAwAAAAAAAAAEWrm4gw"
)

func TestFormat3IsReadAsItWasWritten(t *testing.T) {
	at := time.Unix(1_790_000_000, 0).UTC()
	day := snapshot.Day(2026, 10, 5)
	want := []Entry{
		{ID: "source=1", Mode: snapshot.Overwrite, Days: DaySet{Anywhere: true}, Rows: 3, Sequence: 1, SnapshotID: 11, CommittedAt: at},
		{ID: "2026-10-05", Mode: snapshot.Merge, Interval: day, Unbounded: true, Resolved: true, Deletes: true, Sequence: 2, SnapshotID: 12, CommittedAt: at},
		{ID: "before-2026-10-05", Mode: snapshot.Delete, Before: new(snapshot.Date(20731)), Digest: digest.Sum{Hi: 1, Lo: 2}, Sequence: 3, SnapshotID: 13, CommittedAt: at},
	}
	for _, text := range []string{storedFormat3, Encode(want...)} {
		got, err := Decode(text)
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(snapshot.Interval{})); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", text, err, diff)
		}
	}
	for _, entry := range want {
		if text := Encode(entry); !strings.HasPrefix(text, "3:") {
			t.Errorf("the first release would read %s, as %s", entry.ID, text)
		}
	}
}

func TestKeysAreSaltedAndListedAsTheManualSays(t *testing.T) {
	plain, _ := hex.DecodeString("00000000000000010000000000000002")
	sum := sha256.Sum256(append([]byte("salt"), plain...))
	salted := digest.Sum{Hi: binary.BigEndian.Uint64(sum[:]), Lo: binary.BigEndian.Uint64(sum[8:])}
	if got := Salted("salt", digest.Sum{Hi: 1, Lo: 2}); got != salted {
		t.Errorf("the salted hash is %v, want %v", got, salted)
	}
	want := KeyList{Deleted: []digest.Sum{salted}, Late: []digest.Sum{{Hi: 3, Lo: 4}}}
	written, _ := want.InSummary()
	got, err := DecodeSummaryKeys(storedKeys)
	if diff := cmp.Diff(want, got); err != nil || diff != "" || written != storedKeys {
		t.Errorf("%s: %v (-want +got):\n%s", written, err, diff)
	}
}
