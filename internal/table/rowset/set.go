// Package rowset names sets of a table's rows by their places in files, and finds, counts and reads them.
// It changes nothing.
package rowset

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/table/scan"
)

// Portion is some of a file's rows.
type Portion struct {
	File scan.File
	// Positions are places in the data file, where deleted rows count too. Nil means all the rows that its deletes leave.
	Positions *roaring64.Bitmap
	// Others turns Positions round: the portion is every row that is neither listed nor deleted.
	Others bool
}

// Set is a set of rows, with at most one portion of each file.
type Set []Portion

// Whole returns all the rows of files.
func Whole(files []scan.File) Set {
	set := make(Set, len(files))
	for i, file := range files {
		set[i].File = file
	}
	return set
}

// Fresh returns all the rows of files that no delete file applies to.
func Fresh(files []iceberg.DataFile) Set {
	set := make(Set, len(files))
	for i, file := range files {
		set[i].File.Data = file
	}
	return set
}

// IsEntireFile reports whether the portion is every row that the data file stores.
func (p Portion) IsEntireFile() bool {
	if p.File.HasDeletes() {
		return false
	}
	return p.Positions == nil || !p.Others && int64(p.Positions.GetCardinality()) == p.File.Data.Count()
}

// Rest returns the other rows of the portion's file, and whether there may be any.
func (p Portion) Rest() (Portion, bool) {
	return Portion{File: p.File, Positions: p.Positions, Others: !p.Others}, p.Positions != nil && !p.IsEntireFile()
}

// Path returns the location of the portion's file.
func (p Portion) Path() string { return p.File.Data.FilePath() }

// Paths returns the locations of the set's files.
func (s Set) Paths() map[string]bool {
	paths := make(map[string]bool, len(s))
	for _, portion := range s {
		paths[portion.Path()] = true
	}
	return paths
}

// Where returns the portions that are wanted.
func (s Set) Where(wanted func(Portion) bool) Set {
	return slices.DeleteFunc(slices.Clone(s), func(p Portion) bool { return !wanted(p) })
}

// SplitOwn separates the files of a run's own rows from the others.
func SplitOwn(files []scan.File, runID string) (own, others []scan.File) {
	for _, file := range files {
		if ledger.IsOwn(file.Data.FilePath(), runID) {
			own = append(own, file)
		} else {
			others = append(others, file)
		}
	}
	return own, others
}

// Files returns the files that hold the set's rows.
func (s Set) Files() []scan.File {
	files := make([]scan.File, len(s))
	for i, portion := range s {
		files[i] = portion.File
	}
	return files
}

// Minus returns the rows of s that are not in other.
func (s Set) Minus(other Set) Set {
	byPath := make(map[string]Portion, len(other))
	for _, portion := range other {
		byPath[portion.Path()] = portion
	}
	var rest Set
	for _, portion := range s {
		taken, listed := byPath[portion.Path()]
		if !listed {
			rest = append(rest, portion)
		} else if others, some := taken.Rest(); some {
			rest = append(rest, portion.and(others))
		}
	}
	return rest
}

// and returns the rows that are in two portions of one file, of which the second lists positions.
func (p Portion) and(other Portion) Portion {
	switch {
	case p.Positions == nil:
		return Portion{File: p.File, Positions: other.Positions, Others: other.Others}
	case p.Others && other.Others:
		return Portion{File: p.File, Positions: roaring64.Or(p.Positions, other.Positions), Others: true}
	case p.Others:
		return Portion{File: p.File, Positions: roaring64.AndNot(other.Positions, p.Positions)}
	case other.Others:
		return Portion{File: p.File, Positions: roaring64.AndNot(p.Positions, other.Positions)}
	}
	return Portion{File: p.File, Positions: roaring64.And(p.Positions, other.Positions)}
}

// Without returns the rows of files that are not in set.
func Without(files []scan.File, set Set) Set { return Whole(files).Minus(set) }

// Within returns the rows of s that are also in other.
func (s Set) Within(other Set) Set { return s.Minus(s.Minus(other)).Trimmed() }

// Plus returns the rows that are in either set.
func (s Set) Plus(other Set) Set {
	own := s.Paths()
	files := append(s.Files(), other.Where(func(p Portion) bool { return !own[p.Path()] }).Files()...)
	return Without(files, Without(files, s).Minus(other))
}

// Trimmed returns the set without the portions that are known to have no rows.
func (s Set) Trimmed() Set { return s.Where(func(p Portion) bool { return p.knownRows() != 0 }) }

// Numbered returns the rows of s that have these numbers, counted from 0 in the order in which they are read.
// Every portion of s must list its own positions, as those of SelectKeys do.
func (s Set) Numbered(numbers *roaring64.Bitmap) (picked Set) {
	var number uint64
	for _, portion := range s {
		positions := roaring64.New()
		for listed := portion.Positions.Iterator(); listed.HasNext(); number++ {
			if position := listed.Next(); numbers.Contains(number) {
				positions.Add(position)
			}
		}
		if !positions.IsEmpty() {
			picked = append(picked, Portion{File: portion.File, Positions: positions})
		}
	}
	return picked
}
