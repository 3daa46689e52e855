package scan

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/column"
)

// Attach returns a File for each entry of data, in order, with those of deletes that apply to it by the spec's rules
// for sequence numbers and partitions. All the entries must be live.
func Attach(data, deletes []iceberg.ManifestEntry, md table.Metadata) []File {
	index := indexDeletes(deletes, md)
	files := make([]File, len(data))
	for i, entry := range data {
		f := File{Data: entry.DataFile(), Sequence: entry.SequenceNum()}
		if len(deletes) > 0 {
			for _, d := range slices.Concat(index.byPath[f.Data.FilePath()], index.byPartition[partitionKey(f.Data)], index.global) {
				if d.appliesTo(f) {
					f.Deletes = append(f.Deletes, d.Delete)
				}
			}
			f.Deletes = withoutFolded(f.Deletes)
		}
		files[i] = f
	}
	return files
}

// withoutFolded leaves out the files of position deletes if there is a vector, which holds what they do.
func withoutFolded(deletes []Delete) []Delete {
	if _, has := (File{Deletes: deletes}).Vector(); !has {
		return deletes
	}
	return slices.DeleteFunc(deletes, func(d Delete) bool {
		return d.File.ContentType() == iceberg.EntryContentPosDeletes && !IsVector(d.File)
	})
}

type deleteIndex struct {
	byPath, byPartition map[string][]indexedDelete
	global              []indexedDelete
}

type indexedDelete struct {
	Delete
	firstPath, lastPath []byte // Bounds on the paths that position deletes name. Either may be missing.
}

func indexDeletes(deletes []iceberg.ManifestEntry, md table.Metadata) deleteIndex {
	index := deleteIndex{byPath: map[string][]indexedDelete{}, byPartition: map[string][]indexedDelete{}}
	for _, entry := range deletes {
		file := entry.DataFile()
		d := indexedDelete{Delete: Delete{File: file, Sequence: entry.SequenceNum()}}
		if file.ContentType() == iceberg.EntryContentEqDeletes {
			if spec := md.PartitionSpecByID(int(file.SpecID())); spec != nil && spec.IsUnpartitioned() {
				index.global = append(index.global, d)
				continue
			}
		} else {
			d.firstPath = file.LowerBoundValues()[pathFieldID]
			d.lastPath = file.UpperBoundValues()[pathFieldID]
			if path, ok := OnlyFileOf(file); ok {
				index.byPath[path] = append(index.byPath[path], d)
				continue
			}
		}
		key := partitionKey(file)
		index.byPartition[key] = append(index.byPartition[key], d)
	}
	return index
}

// OnlyFileOf returns the one data file that position deletes name, if the metadata shows that there is just one.
func OnlyFileOf(deletes iceberg.DataFile) (path string, alone bool) {
	if path := deletes.ReferencedDataFile(); path != nil && *path != "" {
		return *path, true
	}
	first, last := deletes.LowerBoundValues()[pathFieldID], deletes.UpperBoundValues()[pathFieldID]
	return string(first), len(first) > 0 && bytes.Equal(first, last)
}

// appliesTo lets a position delete remove rows of its own commit, and an equality delete only older ones.
func (d indexedDelete) appliesTo(f File) bool {
	if d.File.ContentType() == iceberg.EntryContentEqDeletes {
		return f.Sequence < d.Sequence
	}
	path := f.Data.FilePath()
	return f.Sequence <= d.Sequence && path >= string(d.firstPath) && (len(d.lastPath) == 0 || path <= string(d.lastPath))
}

// partitionKey is equal for two files of the same spec and partition, even if a type was promoted between them.
func partitionKey(file iceberg.DataFile) string {
	var fields []string
	for id, value := range file.Partition() {
		value = column.PlainValue(value)
		if value != nil {
			fields = append(fields, fmt.Sprintf("%d=%#v", id, value))
		}
	}
	slices.Sort(fields)
	return fmt.Sprintf("%d:%s", file.SpecID(), strings.Join(fields, ","))
}
