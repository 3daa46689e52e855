package rowset

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/batch/digest"
	"github.com/onceberg/onceberg/internal/batch/match"
	"github.com/onceberg/onceberg/internal/table/region"
	"github.com/onceberg/onceberg/internal/table/scan"
)

// SelectRegion returns the rows that lie in a region.
func (r *Reader) SelectRegion(ctx context.Context, owned *region.Region) (Set, error) {
	files, err := r.Files(ctx, owned)
	if err != nil {
		return nil, err
	}
	return r.SelectWithin(ctx, files, owned)
}

// SelectWithin returns the rows of files that lie in a region.
func (r *Reader) SelectWithin(ctx context.Context, files []scan.File, owned *region.Region) (Set, error) {
	files = slices.DeleteFunc(slices.Clone(files), func(f scan.File) bool { return owned.File(f.Data, r.Tree.Spec(f.Data)) == region.None })
	set := Whole(files)
	schema := scan.Project(r.Layout.Schema, owned.FieldIDs())
	isInside := func(f scan.File) bool { return owned.File(f.Data, r.Tree.Spec(f.Data)) == region.All }
	scanner, stop := r.scanner.Ahead(ctx, slices.DeleteFunc(slices.Clone(files), isInside), schema)
	defer stop()
	err := r.EachFile(ctx, len(set), func(ctx context.Context, i int) error {
		if isInside(files[i]) {
			return nil
		}
		positions, rows := roaring64.New(), uint64(0)
		for batch, err := range scanner.Read(ctx, files[i].Bare(), schema) {
			if err != nil {
				return err
			}
			for _, inside := range owned.Rows(batch) {
				if inside {
					positions.Add(rows)
				}
				rows++
			}
		}
		deleted, err := r.Deleted(ctx, files[i])
		if err != nil {
			return err
		}
		positions.AndNot(deleted)
		if positions.GetCardinality()+deleted.GetCardinality() < rows || positions.IsEmpty() {
			set[i].Positions = positions
		}
		return nil
	})
	return slices.DeleteFunc(set, func(p Portion) bool { return p.Positions != nil && p.Positions.IsEmpty() }), err
}

// Meets reports whether any row of a set lies in a region.
func (r *Reader) Meets(ctx context.Context, set Set, owned *region.Region) (bool, error) {
	near := set.Where(func(p Portion) bool { return owned.File(p.File.Data, r.Tree.Spec(p.File.Data)) != region.None })
	for batch, err := range r.Read(ctx, near, scan.Project(r.Layout.Schema, owned.FieldIDs())) {
		if err != nil || slices.Contains(owned.Rows(batch), true) {
			return err == nil, err
		}
	}
	return false, nil
}

// SelectKeys returns the rows of files that agree with some wanted row on the key's fields.
// It reads only those columns, and only of files whose bounds allow a match.
func (r *Reader) SelectKeys(ctx context.Context, files []scan.File, wanted Set, key []int) (Set, error) {
	schema := scan.Project(r.Layout.Schema, key)
	found, _, err := r.join(ctx, Whole(files), wanted, search{
		schema: schema, hasher: digest.NewKey(schema, key), bounds: scan.NewBounds(schema, key), mode: match.Every,
		memo: r.keys, columns: fmt.Sprint(schema, key),
	})
	return found, err
}

// SelectSalted returns the rows of files whose key has one of these salted hashes. key has just the key's fields.
func (r *Reader) SelectSalted(ctx context.Context, files []scan.File, key *iceberg.Schema, salt string, wanted []digest.Sum) (Set, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	var ids []int
	for _, field := range key.Fields() {
		ids = append(ids, field.ID)
	}
	join := match.New(r.shares.Match)
	defer join.Close()
	if err := join.Want(wanted); err != nil {
		return nil, err
	}
	found, _, err := r.find(ctx, join, Whole(files), search{schema: key, hasher: digest.NewKey(key, ids), salt: salt, mode: match.Every})
	return found, err
}

// SelectAmong is SelectRows among some of the files' rows.
func (r *Reader) SelectAmong(ctx context.Context, among, wanted Set) (Set, error) {
	found, _, err := r.pair(ctx, among, wanted, digest.Recipe{})
	return found, err
}

// SelectRows returns, for each wanted row, one row of files that equals it, and how many wanted rows had none.
func (r *Reader) SelectRows(ctx context.Context, files []scan.File, wanted Set, recipe digest.Recipe) (found Set, missing int64, err error) {
	return r.pair(ctx, Whole(files), wanted, recipe)
}

// pair takes, of equal rows, the one that has the wanted row's ID. To take another could leave two rows with one ID
// after an undo. A row has no ID before an upgrade, and some engines give a row a new one when they move it.
func (r *Reader) pair(ctx context.Context, among, wanted Set, recipe digest.Recipe) (found Set, missing int64, err error) {
	over := func(columns *iceberg.Schema) search {
		return search{schema: columns, hasher: digest.New(columns, recipe), mode: match.OnePerWant}
	}
	if !r.hasLineage {
		return r.join(ctx, among, wanted, over(r.Layout.Schema))
	}
	stored := r.Stored()
	byID := over(iceberg.NewSchema(stored.ID, stored.Fields()[:r.Layout.Schema.NumFields()+1]...))
	if found, missing, err = r.join(ctx, among, wanted, byID); err != nil || missing == 0 {
		return found, missing, err
	}
	paired, _, err := r.join(ctx, wanted, found, byID)
	if err != nil {
		return nil, 0, err
	}
	more, missing, err := r.join(ctx, among.Minus(found), wanted.Minus(paired), over(r.Layout.Schema))
	return found.Plus(more), missing, err
}

// search says how two sets of rows are compared.
type search struct {
	schema *iceberg.Schema
	hasher *digest.Hasher
	bounds *scan.Bounds // Nil reads every file.
	mode   match.Mode
	// salt, if set, is applied to each row's hash.
	salt string
	// memo, if set, keeps files' hashes. columns then says what is hashed.
	memo    *match.Memo
	columns string
}

func (r *Reader) join(ctx context.Context, among, wanted Set, s search) (found Set, missing int64, err error) {
	if len(among) == 0 || len(wanted) == 0 {
		missing, err = r.Count(ctx, wanted)
		return nil, missing, err
	}
	join := match.New(r.shares.Match)
	defer join.Close()
	if err := r.want(ctx, join, wanted, s); err != nil {
		return nil, 0, err
	}
	return r.find(ctx, join, among, s)
}

// find offers rows to a join that has been told what is wanted.
func (r *Reader) find(ctx context.Context, join *match.Join, among Set, s search) (found Set, missing int64, err error) {
	if s.bounds != nil {
		among = among.Where(func(p Portion) bool { return s.bounds.MayHold(p.File.Data) })
	}
	unhashed := among.Where(func(p Portion) bool { return !s.memo.Has(s.nameOf(p.File.Bare())) })
	ahead, stop := r.Ahead(ctx, unhashed.Files(), s.schema)
	defer stop()
	err = r.EachFile(ctx, len(among), func(ctx context.Context, i int) error { return ahead.offer(ctx, join, i, among[i], s) })
	if err != nil {
		return nil, 0, err
	}
	result, err := join.Finish(ctx, s.mode)
	for i, file := range among.Files() {
		if positions := result.Rows[i]; positions != nil && !positions.IsEmpty() {
			found = append(found, Portion{File: file, Positions: positions})
		}
	}
	return found, result.Missing, err
}

func (r *Reader) want(ctx context.Context, join *match.Join, wanted Set, s search) error {
	ahead, stop := r.Ahead(ctx, wanted.Files(), s.schema)
	defer stop()
	for _, portion := range wanted {
		all := ahead.hashes(ctx, portion, s, s.bounds)
		if portion.Positions == nil {
			all = s.memo.Keep(s.nameOf(portion.File), all)
		}
		for hashes, err := range all {
			if err != nil {
				return err
			}
			if err := join.Want(hashes); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reader) offer(ctx context.Context, join *match.Join, number int, portion Portion, s search) error {
	outside, err := r.Outside(ctx, portion)
	if err != nil {
		return err
	}
	left, stored := outside.Iterator(), portion.File.Bare()
	var position int64
	for hashes, err := range s.memo.Get(s.nameOf(stored), r.hashes(ctx, Portion{File: stored}, s, nil)) {
		if err != nil {
			return err
		}
		for left.HasNext() && int64(left.PeekNext()) < position+int64(len(hashes)) {
			hashes[int64(left.Next())-position] = digest.Sum{} // It keeps its position, and matches no row.
		}
		if err := join.Offer(number, position, hashes); err != nil {
			return err
		}
		position += int64(len(hashes))
	}
	return nil
}
