package commit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/iceberg-go/table"
)

// External returns the snapshots of main's surviving history that other engines made, newest first.
func (v *View) External() []*table.Snapshot {
	return slices.DeleteFunc(v.Ancestors(v.Head), func(s *table.Snapshot) bool { return Action(s) != "" })
}

// Engine returns the name and version that another engine left in its snapshot, if it did.
func Engine(s *table.Snapshot) string {
	summary := Summary(s)
	name := summary["engine-name"]
	if summary["trino_query_id"] != "" {
		name = cmp.Or(name, "trino")
	}
	if summary["spark.app.id"] != "" {
		name = cmp.Or(name, "spark")
	}
	return strings.TrimSpace(name + " " + summary["engine-version"])
}

// Operation returns Iceberg's word for what a snapshot did: append, overwrite, delete or replace.
func Operation(s *table.Snapshot) string {
	if s.Summary == nil {
		return ""
	}
	return string(s.Summary.Operation)
}
