package ledger

import (
	"cmp"
	"encoding/json"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/snapshot"
)

// Summary keys for our own use. Each holds JSON.
const (
	// KeyEffects lists the names of the run's side effects.
	KeyEffects = "onceberg.effects"
	// KeyParts lists the digests of a published run's parts.
	KeyParts = "onceberg.parts"
	// KeyStaged holds a Staged.
	KeyStaged = "onceberg.staged"
)

// SummaryOf returns the keys that record a run in its snapshot.
func SummaryOf(run snapshot.Run) map[string]string {
	summary := map[string]string{
		snapshot.KeyRunID:         run.ID,
		snapshot.KeyDigest:        run.Digest,
		snapshot.KeyMode:          string(run.Mode),
		snapshot.KeyRows:          strconv.FormatInt(run.Rows, 10),
		snapshot.KeyReplacedRows:  strconv.FormatInt(run.ReplacedRows, 10),
		snapshot.KeySourceVersion: run.SourceVersion,
		snapshot.KeyCalcVersion:   run.CalcVersion,
		snapshot.KeyAttempt:       run.Attempt,
		snapshot.KeyBackfillID:    run.BackfillID,
	}
	if run.Interval.WholeDays() {
		start, end := run.Interval.Dates(time.UTC)
		summary[snapshot.KeyStart], summary[snapshot.KeyEnd] = start.String(), end.String()
	} else if !run.Interval.IsZero() {
		start, end := run.Interval.Times(time.UTC)
		summary[snapshot.KeyStart], summary[snapshot.KeyEnd] = start.Format(time.RFC3339Nano), end.Format(time.RFC3339Nano)
	}
	if len(run.Scope) > 0 {
		summary[snapshot.KeyScope] = ToJSON(run.Scope)
	}
	if run.Before != nil {
		summary[snapshot.KeyBefore] = run.Before.String()
	}
	if len(run.SelectedBy) > 0 {
		summary[snapshot.KeySelectedBy] = ToJSON(run.SelectedBy)
	}
	maps.DeleteFunc(summary, func(_, value string) bool { return value == "" })
	for key, value := range run.Meta {
		summary[snapshot.KeyMetaPrefix+key] = value
	}
	return summary
}

// Describe returns the entry's run, without its State, and with what its snapshot adds unless that is nil.
func (e Entry) Describe(own *table.Snapshot) snapshot.Run {
	summary := Summary(own)
	run := snapshot.Run{
		ID: cmp.Or(summary[snapshot.KeyRunID], e.ID), Mode: e.Mode, Interval: e.Interval, Scope: maps.Clone(e.Scope),
		SourceVersion: summary[snapshot.KeySourceVersion], CalcVersion: summary[snapshot.KeyCalcVersion],
		Attempt: summary[snapshot.KeyAttempt], BackfillID: e.BackfillID,
		Digest: e.Digest.String(), Rows: e.Rows, SnapshotID: e.SnapshotID, CommittedAt: e.CommittedAt,
	}
	if e.Before != nil {
		run.Before = new(*e.Before)
	}
	if e.IsDelete() {
		run.SelectedBy = SummaryList(own, snapshot.KeySelectedBy)
	}
	if own != nil {
		run.SnapshotID = own.SnapshotID
		run.CommittedAt = time.UnixMilli(own.TimestampMs).UTC()
		run.ReplacedRows, _ = strconv.ParseInt(summary[snapshot.KeyReplacedRows], 10, 64)
	}
	for key, value := range summary {
		if name, ok := strings.CutPrefix(key, snapshot.KeyMetaPrefix); ok {
			if run.Meta == nil {
				run.Meta = map[string]string{}
			}
			run.Meta[name] = value
		}
	}
	return run
}

// ToJSON returns the form in which a summary holds a list or a record.
func ToJSON(value any) string {
	text, _ := json.Marshal(value) // Only texts and numbers are passed.
	return string(text)
}

// SummaryList reads a list of texts from a snapshot's summary. A missing or damaged one is empty.
func SummaryList(s *table.Snapshot, key string) (list []string) {
	if json.Unmarshal([]byte(Summary(s)[key]), &list) != nil {
		return nil
	}
	return list
}

// RepairSummary returns the keys that record which days a repair dropped rows of: the first, and the one after the last.
func RepairSummary(days DaySet) map[string]string {
	if len(days.Ranges) == 0 {
		return nil
	}
	return map[string]string{snapshot.KeyStart: days.Ranges[0].Start.String(), snapshot.KeyEnd: days.Ranges[len(days.Ranges)-1].End.String()}
}

// RepairedDays reads what RepairSummary wrote. A repair that names no days may have touched any.
func RepairedDays(s *table.Snapshot) DaySet {
	start, startErr := snapshot.ParseDate(Summary(s)[snapshot.KeyStart])
	end, endErr := snapshot.ParseDate(Summary(s)[snapshot.KeyEnd])
	if startErr != nil || endErr != nil {
		return DaySet{Anywhere: true}
	}
	return NewDaySet(DayRange{start, end})
}
