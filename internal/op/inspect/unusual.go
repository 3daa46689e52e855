package inspect

import (
	"slices"

	"github.com/onceberg/onceberg/snapshot"
)

const (
	// reach is how many days on each side of one are its neighbours.
	reach = 14
	// fewestNeighbours is how many it takes to know what is usual.
	fewestNeighbours = 4
	// farFactor is under 2, so that a day that was loaded twice is far although it is a little small.
	farFactor = 1.75
	// farSpreads keeps the days of a table that varies much from all being far, and fewRows those of a tiny one.
	farSpreads = 5
	fewRows    = 10
)

// sizes holds the rows of the whole days that have any run or row.
type sizes map[snapshot.Date]int64

// usual returns the median size of a day's neighbours, and whether the day is far from it. One that is like the same
// weekday of other weeks is not.
func (s sizes) usual(day snapshot.Date) (median int64, far bool) {
	rows, counted := s[day]
	var neighbours []int64
	alike := 0
	for other := day - reach; other <= day+reach; other++ {
		size, known := s[other]
		if !known || other == day {
			continue
		}
		neighbours = append(neighbours, size)
		if (other-day)%7 == 0 && !apart(rows, size) {
			alike++
		}
	}
	if !counted || len(neighbours) < fewestNeighbours {
		return 0, false
	}
	median = medianOf(neighbours)
	for i, size := range neighbours {
		neighbours[i] = distance(size, median)
	}
	beyondSpread := distance(rows, median) > farSpreads*medianOf(neighbours) || rows*farSpreads < median
	return median, apart(rows, median) && beyondSpread && alike < 2
}

func apart(a, b int64) bool {
	return distance(a, b) >= fewRows && float64(max(a, b)) >= farFactor*float64(min(a, b))
}

func distance(a, b int64) int64 { return max(a, b) - min(a, b) }

func medianOf(values []int64) int64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
