package manifest

import (
	"maps"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/table/scan"
)

// counts holds those of a summary, by the keys that the Iceberg spec names.
type counts map[string]int64

// addDeletes counts delete files that are "added" or "removed".
func (c counts) addDeletes(how string, files []iceberg.DataFile) {
	for _, file := range files {
		filesKey, rowsKey := "-position-delete-files", "-position-deletes"
		if scan.IsVector(file) {
			filesKey = "-dvs"
		} else if file.ContentType() == iceberg.EntryContentEqDeletes {
			filesKey, rowsKey = "-equality-delete-files", "-equality-deletes"
		}
		c[how+"-delete-files"]++
		c[how+filesKey]++
		c[how+rowsKey] += file.Count()
		c[how+"-files-size"] += scan.Size(file)
	}
}

func (c counts) addData(files []iceberg.DataFile, filesKey, rowsKey, bytesKey string) {
	for _, file := range files {
		c[filesKey]++
		c[rowsKey] += file.Count()
		c[bytesKey] += file.FileSizeBytes()
	}
}

// summarize returns the child's own summary together with its counts. retired is the delete files that it removes.
func summarize(parent *table.Snapshot, child Child, retired []iceberg.DataFile, manifests []iceberg.ManifestFile) *table.Summary {
	c := counts{"total-data-files": 0, "total-delete-files": 0, "total-records": 0}
	c.addData(child.Edit.Add, "added-data-files", "added-records", "added-files-size")
	c.addData(child.Edit.Remove, "deleted-data-files", "deleted-records", "removed-files-size")
	c.addDeletes("added", child.Edit.Vectors)
	c.addDeletes("removed", retired)
	for _, m := range manifests {
		files := int64(m.AddedDataFiles() + m.ExistingDataFiles())
		if isData(m) {
			c["total-data-files"] += files
			c["total-records"] += m.AddedRows() + m.ExistingRows()
		} else {
			c["total-delete-files"] += files
		}
	}
	for _, what := range []string{"-files-size", "-position-deletes", "-equality-deletes"} {
		if before, known := total(parent, "total"+what); known {
			c["total"+what] = max(before+c["added"+what]-c["removed"+what], 0)
		}
	}
	properties := iceberg.Properties{}
	maps.Copy(properties, child.Summary)
	for key, n := range c {
		properties[key] = strconv.FormatInt(n, 10)
	}
	return &table.Summary{Operation: operation(child), Properties: properties}
}

func total(s *table.Snapshot, key string) (n int64, known bool) {
	if s == nil || s.Summary == nil {
		return 0, s == nil
	}
	n, err := strconv.ParseInt(s.Summary.Properties[key], 10, 64)
	return n, err == nil
}

func operation(child Child) table.Operation {
	switch edit := child.Edit; {
	case child.Compacts:
		return table.OpReplace
	case len(edit.Remove)+len(edit.Vectors)+len(edit.Cleared) == 0:
		return table.OpAppend
	case len(edit.Add) == 0 && !edit.Revives:
		return table.OpDelete
	default:
		return table.OpOverwrite
	}
}
