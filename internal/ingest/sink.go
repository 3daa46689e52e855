package ingest

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/ingest/change"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/datafile"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/snapshot"
)

// sink takes the rows that have passed every check.
type sink struct {
	layout  *schema.Layout // Nil unless the days are wanted.
	keys    []string
	hashers []*digest.Hasher
	writer  *datafile.Writer
	days    map[snapshot.Date]bool
	result  Result

	// marks is nil unless the rows are changes. A delete then counts only by its key and its place in the sequence.
	marks      *change.Marks
	deleteKeys *digest.Hasher
	deleted    digest.Sum
	salt       string
}

// measure is what one batch adds to the result.
type measure struct {
	rows, deletes int64
	sums          []digest.Sum
	deleted       digest.Sum
	days          []snapshot.Date
}

func newSink(job Job) *sink {
	s := &sink{days: map[snapshot.Date]bool{}, result: Result{Digests: ledger.Digests{}}}
	if job.FindDays {
		s.layout = job.Conform.Layout
	}
	if job.Marks != nil {
		s.marks, s.salt = job.Marks, job.Salt
		s.deleteKeys = digest.NewKey(job.Conform.Layout.Schema, append(slices.Clone(job.Check.Key), job.Check.LatestBy))
	}
	for _, recipe := range job.Recipes {
		if key := recipe.HashKey(); !slices.Contains(s.keys, key) {
			recipe.Hash.Ignored = append(slices.Clip(recipe.Hash.Ignored), change.MarkerField)
			s.keys = append(s.keys, key)
			s.hashers = append(s.hashers, digest.New(job.Conform.Layout.Schema, recipe.Hash))
			s.result.Digests[key] = digest.Sum{}
		}
	}
	return s
}

// measure is safe for concurrent use.
func (s *sink) measure(batch arrow.RecordBatch) (m measure) {
	if s.marks != nil {
		rows, deletes := s.marks.Split(batch)
		defer rows.Release()
		defer deletes.Release()
		m.deletes, m.deleted = deletes.NumRows(), s.deleteKeys.Sum(deletes)
		batch = rows
	}
	m.rows = batch.NumRows()
	for _, hasher := range s.hashers {
		m.sums = append(m.sums, hasher.Sum(batch))
	}
	if s.layout != nil && s.layout.DateField != 0 {
		m.days = slices.Compact(s.layout.Days(batch))
	} else if s.layout != nil && batch.NumRows() > 0 {
		m.days = []snapshot.Date{schema.NoDay}
	}
	return m
}

func (s *sink) record(m measure) {
	s.result.Rows += m.rows
	s.result.Deletes += m.deletes
	s.deleted = s.deleted.Add(m.deleted)
	for i, sum := range m.sums {
		s.result.Digests[s.keys[i]] = s.result.Digests[s.keys[i]].Add(sum)
	}
	for _, day := range m.days {
		s.days[day] = true
	}
}

func (s *sink) write(batch arrow.RecordBatch) error {
	if s.writer == nil || batch.NumRows() == 0 {
		return nil
	}
	return s.writer.Write(batch)
}

func (s *sink) close() (_ Result, err error) {
	if s.result.Deletes > 0 {
		for key, sum := range s.result.Digests {
			s.result.Digests[key] = sum.Add(ledger.Salted(s.salt, s.deleted))
		}
	}
	var ranges []ledger.DayRange
	for day := range s.days {
		ranges = append(ranges, ledger.DayRange{Start: day, End: day + 1})
	}
	s.result.Days = ledger.NewDaySet(ranges...)
	if s.days[schema.NoDay] {
		s.result.Days = ledger.DaySet{Anywhere: true}
	}
	if s.writer != nil {
		s.result.Files, err = s.writer.Close()
	}
	return s.result, err
}
