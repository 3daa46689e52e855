package maintain

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/onceberg/onceberg/internal/catalogs/metafile"
	"github.com/onceberg/onceberg/internal/commit"
	"github.com/onceberg/onceberg/internal/store"
	"github.com/onceberg/onceberg/internal/table/datafile"
	"github.com/onceberg/onceberg/internal/table/view"
	"github.com/onceberg/onceberg/snapshot"
)

// InFlight is how long a write is allowed between finishing a file and committing it. Until it commits, nothing
// tells its files from orphans.
const InFlight = 24 * time.Hour

// Sweep says which orphans go.
type Sweep struct {
	// Age spares younger files. One under InFlight counts as InFlight, unless NoWriters is set.
	Age       time.Duration
	NoWriters bool
	Now       time.Time
}

// Orphans is what CleanOrphans found.
type Orphans struct {
	// Files are the orphans that were to go, in order, and Freed counts those that did.
	Files []store.Object
	Freed Amount
	// Young counts the orphans that Age spared, and Unsure those that only InFlight did.
	Young, Unsure int
	// Unswept is the folders outside the table's location, which other tables may share.
	Unswept []string
}

// CleanOrphans deletes the files in a table's own folders that no snapshot reaches.
func CleanOrphans(ctx context.Context, t *commit.Table, sweep Sweep) (result Orphans, err error) {
	current, err := t.LoadWritable(ctx)
	if err != nil {
		return result, err
	}
	if err := checkHistoryShows(t); err != nil {
		return result, err
	}
	if limits := t.Limits(); limits.NoDeletes {
		return result, snapshot.Errorf(snapshot.ErrRefused, "%s lets no client list or delete the files of %s", limits.Product, t.Name).
			WithHint("Leave them to the catalog's own removal of unreferenced files.")
	}
	if !mayDelete(current) {
		return result, snapshot.Errorf(snapshot.ErrRefused, "%s has gc.enabled=false, so its folder may hold files that are not its own", t.Name).
			WithHint("If they are all its own, set that table property to true.")
	}
	var folders []string
	folders, result.Unswept = foldersOf(current)
	listed, err := list(ctx, current.Store, folders)
	if err != nil {
		return result, err
	}
	// The table is loaded after the listing, so that it has every commit that could name a listed file by then.
	if current, err = t.Refresh(ctx, current); err != nil {
		return result, err
	}
	var orphans []store.Object
	err = t.Read(ctx, current, func(now *view.View) (err error) {
		orphans, err = unreached(ctx, now, listed)
		return err
	})
	if err != nil {
		return result, err
	}
	sweep.judge(orphans, &result)
	err = result.Freed.remove(ctx, t, current.Store, result.Files)
	return result, err
}

// foldersOf returns where the table's writers put files: inside its location, and elsewhere.
func foldersOf(view *view.View) (own, elsewhere []string) {
	location := view.Metadata.Location()
	own = []string{store.Join(location, "data"), store.Join(location, "metadata")}
	for _, folder := range []string{datafile.DataPath(location, view.Properties), metafile.Folder(view.Metadata)} {
		switch {
		case slices.ContainsFunc(own, func(known string) bool { return store.Key(known) == store.Key(folder) }):
		case inside(folder, location):
			own = append(own, folder)
		default:
			elsewhere = append(elsewhere, folder)
		}
	}
	return own, slices.Compact(elsewhere)
}

// list returns the files in folders, by key.
func list(ctx context.Context, objects store.Store, folders []string) (map[string]store.Object, error) {
	listed := map[string]store.Object{}
	for _, folder := range folders {
		for file, err := range objects.List(ctx, store.Join(folder, "")) {
			if err != nil {
				return nil, err
			}
			listed[store.Key(file.Location)] = file
		}
	}
	return listed, nil
}

// tableFile matches what the writers of a table leave behind. Anything else was put there by a person.
var tableFile = regexp.MustCompile(`\.(parquet|orc|avro|puffin|stats|keys|tmp)$`)

// unreached returns the listed files that neither this table nor a neighbour has a use for.
func unreached(ctx context.Context, view *view.View, listed map[string]store.Object) ([]store.Object, error) {
	left := maps.Clone(listed)
	// A file that the listing lacks may be in it under another spelling, as through a symbolic link.
	elsewhere := map[string]bool{}
	reached := func(file store.Object) {
		key := store.Key(file.Location)
		if _, ok := listed[key]; !ok {
			elsewhere[path.Base(key)] = true
		}
		delete(left, key)
	}
	if err := walkOwn(ctx, view, view.Metadata.Snapshots(), reached); err != nil {
		return nil, err
	}
	if err := walkHousemates(ctx, view, listed, reached); err != nil {
		return nil, err
	}
	nested := nestedTables(view, listed)
	var orphans []store.Object
	for key, file := range left {
		if tableFile.MatchString(key) && !elsewhere[path.Base(key)] && !nested.hold(key) {
			orphans = append(orphans, file)
		}
	}
	slices.SortFunc(orphans, func(a, b store.Object) int { return cmp.Compare(a.Location, b.Location) })
	return orphans, nil
}

// judge sorts orphans by age. The files of one attempt are as young as the last of them.
func (s Sweep) judge(orphans []store.Object, result *Orphans) {
	latest := map[string]time.Time{}
	for _, file := range orphans {
		if attempt := attemptOf(file); file.Modified.After(latest[attempt]) {
			latest[attempt] = file.Modified
		}
	}
	for _, file := range orphans {
		switch age := max(s.Now.Sub(latest[attemptOf(file)]), 0); {
		case age < s.Age:
			result.Young++
		case age < InFlight && !s.NoWriters:
			result.Unsure++
		default:
			result.Files = append(result.Files, file)
		}
	}
}

// attemptOf returns what the names of the files that one attempt of ours wrote have in common.
func attemptOf(file store.Object) string {
	name := path.Base(file.Location)
	if strings.HasPrefix(name, "run-") || strings.HasPrefix(name, "kept-") {
		return name[:strings.LastIndexByte(name, '-')]
	}
	return file.Location
}
