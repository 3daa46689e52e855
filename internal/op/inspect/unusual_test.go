package inspect

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/onceberg/onceberg/snapshot"
)

func TestWhichDaysAreUnusual(t *testing.T) {
	const odd = 30
	random := rand.New(rand.NewPCG(1, 0))
	about := func(rows int64) int64 { return rows*9/10 + random.Int64N(rows/5+1) }
	weekly := func(day int) int64 { return about([]int64{2000, 2000, 2000, 2000, 2000, 500, 400}[day%7]) }
	for name, c := range map[string]struct {
		size    func(day int) int64
		oddRows int64
		far     bool
	}{
		"a tenth":              {func(int) int64 { return about(2000) }, 150, true},
		"loaded twice":         {func(int) int64 { return about(2000) }, 3800, true},
		"empty":                {func(int) int64 { return about(2000) }, 0, true},
		"a third more":         {func(int) int64 { return about(2000) }, 2700, false},
		"quiet weekends":       {weekly, 2000, false},
		"a weekday as a quiet": {weekly, 450, true},
		"growing":              {func(day int) int64 { return about(int64(1000 + 30*day)) }, 1900, false},
		"a tiny table":         {func(int) int64 { return 3 }, 8, false},
	} {
		days := sizes{odd: c.oddRows}
		for day := range 60 {
			if day != odd {
				days[snapshot.Date(day)] = c.size(day)
			}
		}
		var far, want []snapshot.Date
		for day := range snapshot.Date(60) {
			if _, isFar := days.usual(day); isFar {
				far = append(far, day)
			}
		}
		if c.far {
			want = append(want, odd)
		}
		if !slices.Equal(far, want) {
			t.Errorf("%s: the unusual days are %d, want %d", name, far, want)
		}
	}
}
