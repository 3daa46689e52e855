package manifest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
)

// kind is what decides a manifest's fields, beside its partition.
type kind struct {
	version int
	content iceberg.ManifestContent
}

// lacks returns the IDs of the fields of entry.avsc that such a manifest leaves out.
func (k kind) lacks() []int {
	switch {
	case k.version >= 3:
		return nil
	case k.content == iceberg.ManifestContentDeletes:
		return []int{142, 144, 145}
	}
	return []int{142, 143, 144, 145}
}

// withoutFields returns an Avro schema with no spaces, and without some fields. Each of those must have a line to itself.
func withoutFields(template string, ids ...int) string {
	var text strings.Builder
	for line := range strings.Lines(template) {
		if !slices.ContainsFunc(ids, func(id int) bool { return strings.Contains(line, fmt.Sprintf(`"field-id": %d,`, id)) }) {
			text.WriteString(strings.Join(strings.Fields(line), ""))
		}
	}
	return text.String()
}
