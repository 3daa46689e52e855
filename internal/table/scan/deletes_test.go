package scan_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/table/scan"
	"github.com/onceberg/onceberg/snapshot"
)

const byPosition, byEquality = iceberg.EntryContentPosDeletes, iceberg.EntryContentEqDeletes

func position(path string, row int) string {
	return fmt.Sprintf(`{"file_path": %q, "pos": %d}`, path, row)
}

func TestDeletesApplyBySequenceNumberAndPartition(t *testing.T) {
	l := newLake(t, "")
	data := l.write(file{fields: []arrow.Field{id}, rows: `{"id": 1}, {"id": 2}`, region: "eu", sequence: 5})
	path := data.DataFile().FilePath()
	for _, c := range []struct {
		content  iceberg.ManifestEntryContent
		region   any
		sequence int64
		want     string
	}{
		{byPosition, "eu", 4, "1 2"},
		{byPosition, "eu", 5, "2"},
		{byPosition, "us", 6, "1 2"},
		{byEquality, "eu", 5, "1 2"},
		{byEquality, "eu", 6, "2"},
		{byEquality, "us", 6, "1 2"},
		{byEquality, nil, 5, "1 2"},
		{byEquality, nil, 6, "2"},
	} {
		f := file{content: c.content, region: c.region, sequence: c.sequence, fields: positions, rows: position(path, 0) + "," + position(path+"x", 1)}
		if c.content == byEquality {
			f.fields, f.rows, f.equality = []arrow.Field{id}, `{"id": 1}`, []int{1}
		}
		t.Log(c)
		l.expect(c.want, l.columns(1), data, l.write(f))
	}
}

func TestPartitionsMatchAcrossAPromotion(t *testing.T) {
	l := newLake(t, "")
	data := l.write(file{fields: []arrow.Field{id}, rows: `{"id": 1}, {"id": 2}`, region: int32(7)})
	l.expect("2", l.columns(1), data,
		l.write(file{content: byEquality, fields: []arrow.Field{id}, rows: `{"id": 1}`, equality: []int{1}, region: int64(7), sequence: 1}))
}

func TestPositionDeletesAreAttachedOnlyToTheFilesTheyName(t *testing.T) {
	l := newLake(t, "")
	var data []iceberg.ManifestEntry
	for range 3 {
		data = append(data, l.write(file{fields: []arrow.Field{id}, rows: `{"id": 1}`}))
	}
	path := func(i int) string { return data[i].DataFile().FilePath() }
	describing := func(describe func(*iceberg.DataFileBuilder)) iceberg.ManifestEntry {
		return l.write(file{content: byPosition, fields: positions, rows: position(path(1), 0), describe: describe})
	}
	between := func(first, last int) iceberg.ManifestEntry {
		return describing(func(b *iceberg.DataFileBuilder) {
			b.LowerBoundValues(map[int][]byte{2147483546: []byte(path(first))}).UpperBoundValues(map[int][]byte{2147483546: []byte(path(last))})
		})
	}
	deletes := []iceberg.ManifestEntry{between(1, 1), between(0, 1), describing(func(b *iceberg.DataFileBuilder) { b.ReferencedDataFile(path(1)) })}
	if f := scan.Attach(data, deletes, l.md); len(f[0].Deletes) != 1 || len(f[1].Deletes) != 3 || len(f[2].Deletes) != 0 {
		t.Errorf("got %d, %d and %d deletes", len(f[0].Deletes), len(f[1].Deletes), len(f[2].Deletes))
	}
}

// A caller that counts the deleted rows would otherwise take a row that stays for one of them.
func TestAPositionBeyondTheFileDeletesNothing(t *testing.T) {
	l := newLake(t, "")
	data := l.write(file{fields: []arrow.Field{id}, rows: `{"id": 1}, {"id": 2}`})
	path := data.DataFile().FilePath()
	deletes := l.write(file{content: byPosition, fields: positions, rows: position(path, 1) + "," + position(path, 2)})
	attached := scan.Attach([]iceberg.ManifestEntry{data}, []iceberg.ManifestEntry{deletes}, l.md)[0]
	deleted, err := scan.NewReader(l.store, l.md, 0).Deleted(t.Context(), attached)
	if err != nil || deleted.String() != "{1}" {
		t.Errorf("the deleted positions are %v (%v)", deleted, err)
	}
}

func TestEqualityDeletes(t *testing.T) {
	l := newLake(t, "")
	gone, at := field(9, "gone", int32s), field(3, "at", arrow.StructOf(field(7, "floor", int32s)))
	data := l.write(file{fields: []arrow.Field{field(1, "id", int32s), region, at, gone}, rows: `
		{"id": 1, "region": "eu", "gone": 10, "at": {"floor": 1}},
		{"id": 2, "region": "", "gone": 20, "at": {}},
		{"id": 3, "gone": 30}`})
	check := func(name, want, rows string, equality []int, fields ...arrow.Field) {
		t.Log(name)
		l.expect(want, l.columns(1), data, l.write(file{content: byEquality, fields: fields, rows: rows, equality: equality, sequence: 1}))
	}
	check("a promoted column", "1 3", `{"id": 2}`, []int{1}, id)
	check("null equals null, and not the empty string", "1 2", `{}`, []int{2}, region)
	check("every column must match", "2 3", `{"id": 1, "region": "eu"}, {"id": 2, "region": "eu"}`, []int{2, 1}, id, region)
	check("other columns do not count", "2 3", `{"id": 3, "region": "eu"}`, []int{2}, id, region)
	check("a dropped column", "1 3", `{"gone": 20}`, []int{9}, gone)
	check("a field of a struct", "2 3", `{"at": {"floor": 1}}`, []int{7}, at)
	check("a field of a null struct is null", "1", `{"at": {}}`, []int{7}, at)
	check("a column that was added later is null", "", `{"at": {}}`, []int{4}, field(3, "at", arrow.StructOf(field(4, "x", arrow.PrimitiveTypes.Float64))))

	for _, equality := range [][]int{{2}, {99}} {
		lacking := l.write(file{content: byEquality, fields: []arrow.Field{id}, rows: `{"id": 1}`, equality: equality, sequence: 1})
		if _, err := l.read(l.columns(1), data, lacking); !errors.Is(err, snapshot.ErrRefused) || !strings.Contains(err.Error(), lacking.DataFile().FilePath()) {
			t.Errorf("a delete file without the field %d gave %v", equality[0], err)
		}
	}
}

func TestBothKindsOfDeleteAcrossManyBatches(t *testing.T) {
	l := newLake(t, "")
	l.memory = 1
	var rows, equal, placed, want []string
	for i := range 20_000 {
		rows = append(rows, fmt.Sprintf(`{"id": %d}`, i))
	}
	data := l.write(file{fields: []arrow.Field{id}, rows: strings.Join(rows, ",")})
	for i, row := range rows {
		switch {
		case i%3 == 0:
			equal = append(equal, row)
		case i%5 == 0:
			placed = append(placed, position(data.DataFile().FilePath(), i))
		default:
			want = append(want, fmt.Sprint(i))
		}
	}
	l.expect(strings.Join(want, " "), l.columns(1), data,
		l.write(file{content: byEquality, fields: []arrow.Field{id}, rows: strings.Join(equal, ","), equality: []int{1}, sequence: 1}),
		l.write(file{content: byPosition, fields: positions, rows: strings.Join(placed, ",")}))
}

func TestDeleteFileIsReadOnce(t *testing.T) {
	l := newLake(t, "")
	data := l.write(file{fields: []arrow.Field{id}, rows: `{"id": 1}, {"id": 2}`})
	deletes := l.write(file{content: byPosition, fields: positions, rows: position(data.DataFile().FilePath(), 0)})
	reader, f := scan.NewReader(l.store, l.md, 0), scan.File{Data: data.DataFile(), Deletes: []scan.Delete{{File: deletes.DataFile()}}}
	var rows int64
	for range 2 {
		for batch, err := range reader.Read(t.Context(), f, l.columns()) {
			l.must(err)
			rows += batch.NumRows()
		}
		l.must(l.store.Delete(t.Context(), deletes.DataFile().FilePath()))
	}
	if rows != 2 {
		t.Errorf("got %d rows", rows)
	}
}
