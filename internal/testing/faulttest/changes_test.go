package faulttest

import (
	"context"
	"fmt"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/testing/testsite"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// changeScenarios are those of deletes, change files, overwrites and alters. twoDays starts a table.
func changeScenarios(twoDays func(...verb) []verb) []scenario {
	changes := writer.Options{
		Mode: snapshot.Merge, RunID: "changes", Key: []string{"key"}, Interval: january(9), KeepOutside: true,
		DeleteWhen: writer.Marker{Column: "region", Value: "gone"}, SequenceBy: "value",
	}
	// One update, one delete, one change that is late and one insert.
	const changeFile, changed = "3/eu/a/pro 1/gone/b/pro 2/eu/c/new 2/eu/z/new", "3/eu/a/pro 2/eu/z/new " + day2
	staged, keeping := changes, writer.Options{Mode: snapshot.Merge, RunID: "patch", Key: []string{"key"}, Missing: writer.MissingKeep}
	staged.Stage = true
	withoutC := join(day1, "2/us/d/old")
	numbers := []verb{writeDay(1, "1/eu/a/1 1/us/b/2"), writeDay(2, "2/eu/c/3")}
	return []scenario{
		{name: "change-file", given: twoDays(), act: write(changes, changeFile), rows: changed},
		{name: "publish-changes", given: twoDays(write(staged, changeFile), compact), act: publish("changes"), rows: changed},
		{name: "revert-changes", given: twoDays(write(changes, changeFile), compact), act: revert("changes"), rows: join(day1, day2)},
		{
			name: "keep-missing", given: twoDays(), rows: join("1/eu/a/pro 1/us/b/old", day2),
			act: writeFrom(keeping, sourceOf(parseRows("9/-/a/pro"), "key", "value")),
		},
		{name: "overwrite", given: twoDays(), act: write(writer.Options{Mode: snapshot.Overwrite, SourceVersion: "2"}, day3), rows: day3},
		{name: "delete", given: twoDays(), act: deleteC, rows: withoutC},
		{name: "delete-many-keys", given: twoDays(), act: deleteManyKeys(), rows: withoutC},
		{name: "delete-before", given: twoDays(), act: deleteBefore(2), rows: day2},
		{name: "revert-a-delete", given: twoDays(deleteC, appendAs("more", "2/us/y/new"), compact), act: revert("gone"), rows: join(day1, day2, "2/us/y/new")},
		{name: "revert-the-first-of-two", given: twoDays(mergeAs("first", "1/eu/a/pro 2/eu/c/pro"), mergeAs("second", "2/us/d/pro")), act: revert("first"), rows: join(day1, "2/eu/c/old 2/us/d/pro")},
		{name: "apply-vectors", given: twoDays(deleteC), act: compact, rows: withoutC, only: testsite.MergeOnRead},
		{name: "upgrade", given: twoDays(), act: upgrade, rows: join(day1, day2), upkeep: true, only: testsite.V2},
		{name: "revert-past-a-delete", given: twoDays(correctDay2(), deleteManyKeys()), act: revert("2026-01-02+calc=v2"), rows: withoutC},
		{name: "expire-a-delete", given: twoDays(appendAs("more", day3), deleteC), act: expire(1), rows: join(withoutC, day3), upkeep: true},
		{name: "expire-and-purge", given: twoDays(deleteC, appendAs("more", day3)), act: expire(2), rows: join(withoutC, day3), upkeep: true},
		{name: "alter", given: twoDays(), act: alter(writer.AlterOptions{Add: []writer.Column{{Name: "note", Type: "string"}}}), rows: join(day1, day2), upkeep: true},
		{name: "rewrite", given: numbers, act: alter(writer.AlterOptions{Types: map[string]string{"value": "long"}, Rewrite: true}), rows: "1/eu/a/1 1/us/b/2 2/eu/c/3"},
	}
}

func remove(options writer.DeleteOptions) verb {
	return func(ctx context.Context, table *catalog.Table) report {
		result, err := writer.Delete(ctx, table, options)
		return report{result.Status, result.SnapshotID, err}
	}
}

var deleteC = remove(writer.DeleteOptions{RunID: "gone", Where: map[string]string{"key": "c"}})

// deleteManyKeys has more than a snapshot's summary holds.
func deleteManyKeys() verb {
	keys := []row{{day: 1, key: "c"}}
	for i := range 100 {
		keys = append(keys, row{day: 1, key: fmt.Sprint("absent-", i)})
	}
	return remove(writer.DeleteOptions{RunID: "gone", Keys: sourceOf(keys, "key"), Key: []string{"key"}})
}

func deleteBefore(day int) verb {
	before, _ := january(day).Dates(nil)
	return remove(writer.DeleteOptions{Before: &before})
}

var upgrade = alter(writer.AlterOptions{FormatVersion: 3})

func alter(options writer.AlterOptions) verb {
	return func(ctx context.Context, table *catalog.Table) report {
		result, err := writer.Alter(ctx, table, options)
		return report{result.Status, result.SnapshotID, err}
	}
}
