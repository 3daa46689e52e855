package testsite

// Format is the Iceberg format of a table under test, and how its rows are removed.
type Format string

// The formats. An Upgraded table starts in v2, and is in merge-on-read once a test has upgraded it.
const (
	V2          Format = "v2"
	CopyOnWrite Format = "v3-copy-on-write"
	MergeOnRead Format = "v3-merge-on-read"
	Upgraded    Format = "upgraded"
)

// Formats lists them all.
var Formats = []Format{V2, CopyOnWrite, MergeOnRead, Upgraded}

// Properties returns those that a new table needs.
func (f Format) Properties() map[string]string {
	properties := map[string]string{}
	if f == CopyOnWrite || f == MergeOnRead {
		properties["format-version"] = "3"
	}
	if f == MergeOnRead || f == Upgraded {
		properties["write.merge.mode"] = "merge-on-read"
		properties["write.delete.mode"] = "merge-on-read"
	}
	return properties
}
