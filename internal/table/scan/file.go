package scan

import (
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
)

// File is a data file with the delete files that apply to it.
type File struct {
	Data     iceberg.DataFile
	Sequence int64
	Deletes  []Delete
	// Formerly is set for a file that has left the table, and stands in for its copy. It is its sequence number then.
	Formerly *int64
}

// Delete is a deletion vector, or a file of position deletes or of equality deletes.
type Delete struct {
	File     iceberg.DataFile
	Sequence int64
}

// Bare returns the file with every row that it stores.
func (f File) Bare() File {
	f.Deletes = nil
	return f
}

// HasDeletes reports whether any of the file's rows may be deleted.
func (f File) HasDeletes() bool {
	return slices.ContainsFunc(f.Deletes, func(d Delete) bool { return d.File.Count() > 0 })
}

// LiveRows returns how many rows the file's deletes leave, if its metadata tells.
func (f File) LiveRows() (rows int64, known bool) {
	if vector, has := f.Vector(); has {
		return f.Data.Count() - vector.File.Count(), len(f.Deletes) == 1
	}
	return f.Data.Count(), len(f.Deletes) == 0
}

// Vector returns the file's deletion vector.
func (f File) Vector() (Delete, bool) {
	for _, d := range f.Deletes {
		if IsVector(d.File) {
			return d, true
		}
	}
	return Delete{}, false
}

// WithVector returns the file with a deletion vector, or with none for nil, in the place of all its position deletes.
func (f File) WithVector(vector iceberg.DataFile) File {
	byPosition := func(d Delete) bool { return d.File.ContentType() == iceberg.EntryContentPosDeletes }
	f.Deletes = slices.DeleteFunc(slices.Clone(f.Deletes), byPosition)
	if vector != nil {
		f.Deletes = append(f.Deletes, Delete{File: vector})
	}
	return f
}

// IsVector reports whether a manifest's entry is a deletion vector.
func IsVector(file iceberg.DataFile) bool { return formatOf(file) == iceberg.PuffinFile }

// IsParquet reports whether a file is in the one format in which we read rows.
func IsParquet(file iceberg.DataFile) bool { return formatOf(file) == iceberg.ParquetFile }

// formatOf allows for writers that spell the format in lower case.
func formatOf(file iceberg.DataFile) iceberg.FileFormat {
	format, _ := iceberg.FileFormatFromString(string(file.FileFormat()))
	return format
}

// Identity tells a manifest's entry from every other. Deletion vectors may share a file.
func Identity(file iceberg.DataFile) string {
	if offset := file.ContentOffset(); offset != nil {
		return file.FilePath() + "\x00" + strconv.FormatInt(*offset, 10)
	}
	return file.FilePath()
}

// Size returns an entry's share of its file.
func Size(file iceberg.DataFile) int64 {
	if size := file.ContentSizeInBytes(); size != nil {
		return *size
	}
	return file.FileSizeBytes()
}
