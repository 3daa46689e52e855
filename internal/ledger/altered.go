package ledger

import (
	"slices"
	"strconv"
)

// KeyAltered is the table property that holds the table's last sequence number at the time of its last alter.
const KeyAltered = "onceberg.altered-after"

// PredatesAlter reports whether a table, with these properties, has been altered since an entry.
func (e Entry) PredatesAlter(properties map[string]string) bool {
	altered, err := strconv.ParseInt(properties[KeyAltered], 10, 64)
	return err == nil && e.Sequence <= altered
}

// keyRewrites is the table property that lists the rewrites, in JSON.
const keyRewrites = KeyPrefix + "rewrites"

// Rewrite records that a snapshot moved a column's values into a field of another type. Earlier files lack that field,
// so their rows must not come back.
type Rewrite struct {
	Sequence int64  `json:"sequence"`
	Column   string `json:"column"`
	From     int    `json:"from"`
	To       int    `json:"to"`
}

// AddRewrite records a rewrite, whose sequence number is the highest so far.
func (l *Ledger) AddRewrite(rewrite Rewrite) {
	l.rewrites = append(l.rewrites, rewrite)
	l.newRewrite = true
	l.dirty[0] = true
}

// RewrittenSince returns the first rewrite after a sequence number.
func (l *Ledger) RewrittenSince(sequence int64) (Rewrite, bool) {
	i := slices.IndexFunc(l.rewrites, func(r Rewrite) bool { return r.Sequence > sequence })
	if i < 0 {
		return Rewrite{}, false
	}
	return l.rewrites[i], true
}

// Successor returns the field that holds a field's values now, which is itself unless it has been rewritten.
func (l *Ledger) Successor(fieldID int) int {
	for _, rewrite := range l.rewrites {
		if rewrite.From == fieldID {
			fieldID = rewrite.To
		}
	}
	return fieldID
}
