package inspect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/ledger"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/table/view"
)

// Size is how much a table holds. writer.InfoResult describes the fields.
type Size struct {
	Rows, Bytes, LedgerBytes       int64
	Files, DeleteFiles, StagedRuns int
}

// Measure sizes a table from its metadata.
func Measure(ctx context.Context, current *view.View) (Size, error) {
	size := Size{StagedRuns: len(stagedRuns(current))}
	for key, value := range current.Properties {
		if strings.HasPrefix(key, ledger.KeyPrefix) {
			size.LedgerBytes += int64(len(value))
		}
	}
	if schema.CheckFiles(current.Metadata) != nil {
		return size.withTotals(ledger.Summary(current.Head)), nil
	}
	tree, err := current.Tree(ctx, current.Head)
	if err != nil {
		return size, err
	}
	files, err := tree.Files(ctx, nil)
	deletes := map[string]bool{}
	for _, file := range files {
		rows, _ := file.LiveRows()
		size.Rows += rows
		size.Bytes += file.Data.FileSizeBytes()
		for _, d := range file.Deletes {
			deletes[scan.Identity(d.File)] = true
		}
	}
	size.Files = len(files)
	size.DeleteFiles = len(deletes)
	return size, err
}

// withTotals takes a snapshot's word for its size, where its manifests cannot be read.
func (s Size) withTotals(summary map[string]string) Size {
	total := func(what string) int64 {
		n, _ := strconv.ParseInt(summary["total-"+what], 10, 64) // Every total is optional.
		return n
	}
	s.Rows = total("records")
	s.Bytes = total("files-size")
	s.Files = int(total("data-files"))
	s.DeleteFiles = int(total("delete-files"))
	return s
}

var settingFamilies = []string{"read", "write", "commit", "history", "gc", "comment", "onceberg"}

// Settings returns the properties for reading, writing and upkeep. Others are left out, since they may be secret.
func Settings(current *view.View) map[string]string {
	settings := maps.Clone(current.Properties)
	maps.DeleteFunc(settings, func(key, _ string) bool {
		family, _, _ := strings.Cut(key, ".")
		return !slices.Contains(settingFamilies, family) || strings.HasPrefix(key, ledger.KeyPrefix)
	})
	return settings
}

// Access returns the settings of the table's store and catalog that another engine needs too. None is a credential.
func Access(ctx context.Context, catalog catalogs.Catalog, current *view.View) map[string]string {
	access := map[string]string{}
	maps.Copy(access, store.Describe(ctx, current.Store, current.Metadata.Location()))
	if described, ok := catalog.(catalogs.Describer); ok {
		maps.Copy(access, described.Describe())
	}
	maps.DeleteFunc(access, func(_, value string) bool { return value == "" })
	return access
}

// Partitions returns each partition as a column's name, or a transform of it such as day(ts).
func Partitions(layout *schema.Layout) (partitions []string) {
	for _, field := range layout.Spec.Fields() {
		partitions = append(partitions, describePartition(layout.Schema, field))
	}
	return partitions
}

func describePartition(columns *iceberg.Schema, field iceberg.PartitionField) string {
	var sources []string
	for _, id := range field.SourceIDs {
		name, _ := columns.FindColumnName(id)
		sources = append(sources, name)
	}
	source := strings.Join(sources, ",")
	switch name, width, sized := strings.Cut(strings.TrimSuffix(field.Transform.String(), "]"), "["); {
	case name == "identity":
		return source
	case sized:
		return fmt.Sprintf("%s(%s,%s)", name, width, source)
	default:
		return fmt.Sprintf("%s(%s)", name, source)
	}
}
