package ledger

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zlib"

	"github.com/onceberg/onceberg/snapshot"
)

// The ledger is spread over a fixed set of properties, since some catalogs limit a value's size and never drop a key.
// Neighbouring entries share one, so that a commit usually changes only that.
const (
	KeyPrefix         = "onceberg.ledger."
	shards            = 16
	sequencesPerShard = 256
)

func shardOf(entry Entry) int { return int(entry.Sequence / sequencesPerShard % shards) }

func shardKey(shard int) string { return fmt.Sprintf("%s%x", KeyPrefix, shard) }

// Load reads the ledger from a table's properties. zone is where the table's days begin.
func Load(properties map[string]string, zone *time.Location) (*Ledger, error) {
	var entries []Entry
	for shard := range shards {
		value, ok := properties[shardKey(shard)]
		if !ok {
			continue
		}
		more, err := Decode(value)
		if errors.Is(err, errNewerFormat) {
			return nil, snapshot.Errorf(snapshot.ErrRefused, "table property %s: %w", shardKey(shard), err).
				WithHint("Upgrade onceberg.")
		} else if err != nil {
			return nil, damaged(shardKey(shard), err)
		}
		entries = append(entries, more...)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Sequence, b.Sequence) })
	l := newLedger(entries, zone)
	if value, ok := properties[keyRewrites]; ok {
		if err := json.Unmarshal([]byte(value), &l.rewrites); err != nil {
			return nil, damaged(keyRewrites, err)
		}
	}
	return l, nil
}

func damaged(key string, cause error) error {
	return snapshot.Errorf(snapshot.ErrRefused, "table property %s is damaged: %w", key, cause).
		WithHint("It records which runs are done. Restore its value from an earlier metadata file.")
}

// Changes returns the properties to set so that the table holds this ledger.
func (l *Ledger) Changes() map[string]string {
	var byShard [shards][]Entry
	for _, entry := range l.entries {
		if shard := shardOf(entry); l.dirty[shard] {
			byShard[shard] = append(byShard[shard], entry)
		}
	}
	changes := map[string]string{}
	for shard, entries := range byShard {
		if len(entries) > 0 {
			changes[shardKey(shard)] = Encode(entries...)
		}
	}
	if len(l.rewrites) > 0 && l.dirty[0] {
		// An older release would not see the rewrites, so the version makes it refuse the table.
		changes[shardKey(0)] = encodeAs("3", byShard[0])
	}
	if l.newRewrite {
		changes[keyRewrites] = ToJSON(l.rewrites)
	}
	return changes
}

var errNewerFormat = errors.New("a newer release wrote it")

// Encode returns entries as text: the format's version, a colon, and their records in zlib and base64.
func Encode(entries ...Entry) string { return encodeAs(versionOf(entries), entries) }

func encodeAs(version string, entries []Entry) string {
	var packed bytes.Buffer
	writer := zlib.NewWriter(&packed)
	_, _ = writer.Write(marshal(entries)) // A bytes.Buffer does not fail.
	_ = writer.Close()
	return version + ":" + base64.RawStdEncoding.EncodeToString(packed.Bytes())
}

// Decode reads what Encode wrote.
func Decode(text string) ([]Entry, error) {
	version, body, found := strings.Cut(text, ":")
	if !found {
		return nil, errors.New("it has no version")
	}
	if !slices.Contains([]string{"1", "2", "3"}, version) {
		return nil, fmt.Errorf("%w, in format %.10q", errNewerFormat, version)
	}
	reader, err := zlib.NewReader(base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(body)))
	if err != nil {
		return nil, err
	}
	records, err := io.ReadAll(reader)
	if err != nil {
		return nil, err
	}
	entries, err := unmarshal(records)
	if err == nil && version != "3" && versionOf(entries) != version {
		return nil, errors.New("its records are not those of its version")
	}
	return entries, err
}

// versionOf returns the oldest format that can hold the entries, so that an older release goes on writing a table
// until it has something that that release would not honour.
func versionOf(entries []Entry) string {
	if slices.ContainsFunc(entries, needsFormat3) {
		return "3"
	}
	if slices.ContainsFunc(entries, func(e Entry) bool { return e.Blocked }) {
		return "2"
	}
	return "1"
}
