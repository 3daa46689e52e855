package schema_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/catalogs"
	"github.com/onceberg/onceberg/internal/table/schema"
	"github.com/onceberg/onceberg/internal/testing/testenv"
	"github.com/onceberg/onceberg/snapshot"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// input returns a schema from "name:type name:type".
func input(t *testing.T, columns string) *arrow.Schema {
	t.Helper()
	var fields []arrow.Field
	for spec := range strings.FieldsSeq(columns) {
		name, kind, _ := strings.Cut(spec, ":")
		types, err := schema.ParseTypes(map[string]string{name: kind})
		if err != nil {
			t.Fatal(err)
		}
		fields = append(fields, arrow.Field{Name: name, Type: types[name], Nullable: true})
	}
	return arrow.NewSchema(fields, nil)
}

func create(definition catalogs.Definition) (table.Metadata, error) {
	return table.NewMetadata(definition.Schema, &definition.Spec, table.UnsortedSortOrder, "/orders", definition.Properties)
}

func spell(l *schema.Layout) string {
	var words []string
	for _, field := range l.Schema.Fields() {
		words = append(words, field.Name+":"+cell.TypeName(field.Type))
	}
	for _, field := range l.Spec.Fields() {
		source, _ := l.Schema.FindColumnName(field.SourceID())
		words = append(words, fmt.Sprintf("/%s=%s(%s)", field.Name, field.Transform, source))
	}
	return strings.Join(words, " ")
}

func TestANewTableIsPartitionedByItsDay(t *testing.T) {
	for _, c := range []struct {
		input      string
		options    schema.Options
		noInterval bool
		want       string
	}{
		{input: "id:long sold:date", want: "id:long sold:date /date=identity(sold)"},
		{input: "at:timestamptz", want: "at:timestamptz date:date /date=identity(date)"},
		{input: "date:timestamp", want: "date:timestamp date_day:date /date_day=identity(date_day)"},
		{input: "date:string born:date", want: "date:date born:date /date=identity(date)"},
		{input: "id:long", want: "id:long date:date /date=identity(date)"},
		{input: "id:long", noInterval: true, want: "id:long"},
		{input: "born:date", options: schema.Options{DateColumn: "date"}, want: "born:date date:date /date=identity(date)"},
		{
			input: "sold:date price:double", options: schema.Options{Types: map[string]string{"Price": "decimal(10,2)"}, Scope: map[string]string{"region": "eu"}, PartitionBy: []string{"region"}},
			want: "sold:date price:decimal(10,2) region:string /date=identity(sold) /region=identity(region)",
		},
	} {
		definition, err := schema.Define(input(t, c.input), c.options, !c.noInterval)
		if err != nil {
			t.Fatalf("%s: %v", c.input, err)
		}
		metadata, err := create(definition)
		if err != nil {
			t.Fatal(err)
		}
		if l, err := schema.Of(metadata, c.options); err != nil || spell(l) != c.want {
			t.Errorf("%s: got %s (%v), want %s", c.input, spell(l), err, c.want)
		}
	}
}

func TestWhatCannotMakeATableIsNamed(t *testing.T) {
	for want, c := range map[string]struct {
		input   *arrow.Schema
		options schema.Options
	}{
		"sold, shipped": {input: input(t, "sold:date shipped:timestamp")},
		"letter case":   {input: input(t, "id:long ID:long")},
		"wait":          {input: arrow.NewSchema([]arrow.Field{{Name: "wait", Type: arrow.FixedWidthTypes.MonthInterval}}, nil)},
		"Mars":          {input: input(t, "sold:date"), options: schema.Options{TimeZone: "Mars/Olympus"}},
		"onceberg.x":    {input: input(t, "sold:date"), options: schema.Options{Properties: map[string]string{"onceberg.x": "1"}}},
		"prize":         {input: input(t, "price:long"), options: schema.Options{Types: map[string]string{"prize": "int"}}},
	} {
		if _, err := schema.Define(c.input, c.options, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to name %s", err, want)
		}
	}
}

func TestFlagsMustAgreeWithAnExistingTable(t *testing.T) {
	definition, err := schema.Define(input(t, "sold:date shipped:date n:int"), schema.Options{DateColumn: "sold", TimeZone: "Asia/Tokyo"}, true)
	if err != nil {
		t.Fatal(err)
	}
	metadata, err := create(definition)
	if err != nil {
		t.Fatal(err)
	}
	for _, options := range []schema.Options{
		{TimeZone: "UTC"}, {DateColumn: "shipped"}, {Types: map[string]string{"n": "long"}}, {PartitionBy: []string{"n"}},
		{Properties: map[string]string{"write.parquet.compression-codec": "gzip"}},
	} {
		if _, err := schema.Of(metadata, options); !errors.Is(err, snapshot.ErrInvalid) {
			t.Errorf("%+v: %v", options, err)
		}
	}
	l, err := schema.Of(metadata, schema.Options{})
	if err != nil || l.Zone.String() != "Asia/Tokyo" {
		t.Fatalf("with no flags: %v", err)
	}
	if same, _ := l.Evolve(input(t, "N:int"), 3); same != l {
		t.Error("an input that fits evolved the table")
	}
	wider, err := l.Evolve(input(t, "n:long tags:list<string>"), 7)
	if want := "sold:date shipped:date n:long tags:list<string> /date=identity(sold)"; err != nil || spell(wider) != want || wider.Schema.Field(3).ID != 8 || wider.Same(l) {
		t.Errorf("evolved to %s (%v)", spell(wider), err)
	}
}

func TestFormatV1IsNotWritten(t *testing.T) {
	for version, want := range map[string]error{"1": snapshot.ErrRefused, "2": nil, "3": nil} {
		columns := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "sold", Type: iceberg.PrimitiveTypes.Date})
		metadata, err := create(catalogs.Definition{Schema: columns, Spec: *iceberg.UnpartitionedSpec, Properties: map[string]string{"format-version": version}})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := schema.Of(metadata, schema.Options{}); !errors.Is(err, want) {
			t.Errorf("v%s: %v", version, err)
		}
	}
}

func FuzzType(f *testing.F) {
	for _, seed := range []string{"decimal(10, 2)", "map<string,list<struct<a:int,b:fixed[3]>>>", "list<", "struct<>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := schema.ParseTypes(map[string]string{"c": text}); err != nil && !errors.Is(err, snapshot.ErrInvalid) {
			t.Errorf("%q: %v", text, err)
		}
	})
}
