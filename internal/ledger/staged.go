package ledger

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/apache/iceberg-go/table"
)

// Staged is what a publish needs to know of a staged run, or of one part of it. It is a stored format.
type Staged struct {
	// Entry is the ledger entry of the staged rows, encoded.
	Entry string `json:"entry"`
	// Changes names the flags under which a merge read its input as changes.
	Changes []string `json:"changes,omitempty"`
	// Baseline is the fingerprint of the interval when the rows were staged. For changes that depend on the table's
	// rows, it is the salted digest of those.
	Baseline   string `json:"baseline,omitempty"`
	Part       int    `json:"part,omitempty"`
	Parts      int    `json:"parts,omitempty"`
	OnConflict string `json:"on-conflict"`
	OnEmpty    string `json:"on-empty"`
	Reapply    bool   `json:"reapply,omitempty"`
	// Input is missing from the records of the first release.
	Input      *StagedInput      `json:"input,omitempty"`
	ExpectRows *int64            `json:"expect-rows,omitempty"`
	ExpectSums map[string]string `json:"expect-sums,omitempty"`
	Minimum    Minimum           `json:"min-rows,omitzero"`
}

// Minimum is the fewest rows that a run may have: a count, and a share of what is usual.
type Minimum struct {
	Rows    int64   `json:"rows,omitempty"`
	Percent float64 `json:"percent,omitempty"`
}

// StagedInput says how a staged run's input differed from the table.
type StagedInput struct {
	// Evolves says that it had new columns or wider types.
	Evolves bool `json:"evolves,omitempty"`
	// Absent names the columns that it lacked.
	Absent []string `json:"absent,omitempty"`
}

// ReadStaged returns the record in a staged snapshot with its entry, or false if it is damaged or from a newer release.
func ReadStaged(s *table.Snapshot) (Staged, Entry, bool) {
	var record Staged
	if json.Unmarshal([]byte(Summary(s)[KeyStaged]), &record) != nil {
		return record, Entry{}, false
	}
	entries, err := Decode(record.Entry)
	if err != nil || len(entries) != 1 {
		return record, Entry{}, false
	}
	return record, entries[0], true
}

var notInBranchName = regexp.MustCompile(`[^0-9A-Za-z]+`)

// BranchName returns a name that any engine's SQL takes unquoted, and that no other run ID has. A whole run has no parts.
func BranchName(runID string, part, parts int) string {
	hash := sha256.Sum256([]byte(runID))
	name := fmt.Sprintf("onceberg_%.40s_%x", notInBranchName.ReplaceAllString(runID, "_"), hash[:6])
	if parts > 0 {
		name += fmt.Sprintf("_part_%d_of_%d", part, parts)
	}
	return name
}

// Plus returns the entry with the rows of another part of its run.
func (e Entry) Plus(part Entry) Entry {
	e.Rows += part.Rows
	e.Digest = e.Digest.Add(part.Digest)
	e.Days = e.Days.Union(part.Days)
	return e
}
