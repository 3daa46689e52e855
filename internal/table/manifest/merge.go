package manifest

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/table/damage"
)

// Small manifests are merged in two tiers: sixteen of under 16 files, then sixteen of under 256. So a file's entry is
// copied at most twice, and a manifest list holds about 30 manifests and one more for every 256 files.
const (
	mergeFanIn = 16
	// mostMerged bounds the work of one commit on a table that another engine left with many small manifests.
	mostMerged = 4 * mergeFanIn
)

// mergeSmall writes the small manifests among these again as larger ones, and returns the rest.
func (b *builder) mergeSmall(ctx context.Context, manifests []iceberg.ManifestFile) ([]iceberg.ManifestFile, error) {
	if !b.child.Properties.GetBool(table.ManifestMergeEnabledKey, true) {
		return manifests, nil
	}
	manifests, err := b.mergeSmallOf(ctx, manifests, iceberg.ManifestContentData)
	if err != nil || b.child.Version < 3 {
		return manifests, err
	}
	return b.mergeSmallOf(ctx, manifests, iceberg.ManifestContentDeletes)
}

func (b *builder) mergeSmallOf(ctx context.Context, manifests []iceberg.ManifestFile, content iceberg.ManifestContent) ([]iceberg.ManifestFile, error) {
	specID := int32(b.parent.state.Metadata.DefaultPartitionSpec())
	for _, least := range []int32{1, mergeFanIn} {
		small := map[string]bool{}
		for _, m := range manifests {
			files := m.AddedDataFiles() + m.ExistingDataFiles()
			if m.ManifestContent() == content && m.PartitionSpecID() == specID && files >= least && files < least*mergeFanIn && len(small) < mostMerged {
				small[m.FilePath()] = true
			}
		}
		if len(small) < mergeFanIn {
			continue
		}
		isSmall := func(m iceberg.ManifestFile) bool { return small[m.FilePath()] }
		entries, err := b.parent.Entries(ctx, isSmall)
		if damage.Is(err) {
			continue // A lost manifest must not stop the writing of other days.
		} else if err != nil {
			return nil, err
		}
		if err := b.write(specID, carryOver(entries)); err != nil {
			return nil, err
		}
		manifests = slices.DeleteFunc(manifests, isSmall)
	}
	return manifests, nil
}
