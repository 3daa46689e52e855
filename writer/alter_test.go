package writer_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

func TestARewriteKeepsEachValueOrChangesNothing(t *testing.T) {
	const id = "0f8fad5b-d9cb-469f-a165-70867728950e"
	for _, c := range []struct {
		from, value, to, want string
		fails                 error
	}{
		{from: "long", value: "12", to: "string", want: "12"},
		{from: "long", value: "12", to: "int", want: "12"},
		{from: "long", value: "5000000000", to: "int", fails: snapshot.ErrRejected},
		{from: "long", value: "9007199254740993", to: "double", fails: snapshot.ErrRejected},
		{from: "double", value: "1.5", to: "decimal(5,2)", want: "1.5"},
		{from: "double", value: "1.255", to: "decimal(5,2)", fails: snapshot.ErrRejected},
		{from: "double", value: "NaN", to: "long", fails: snapshot.ErrRejected},
		{from: "decimal(5,2)", value: "1.25", to: "decimal(9,4)", want: "1.25"},
		{from: "string", value: "1.50", to: "double", want: "1.5"},
		{from: "string", value: "+1", to: "long", fails: snapshot.ErrRejected},
		{from: "string", value: "", to: "long", fails: snapshot.ErrRejected},
		{from: "string", value: "2026-10-05", to: "date", want: "2026-10-05"},
		{from: "string", value: id, to: "uuid", want: id},
		{from: "uuid", value: id, to: "string", want: id},
		{from: "timestamp", value: "2026-10-05 10:00", to: "date", fails: snapshot.ErrRejected},
		{from: "timestamptz", value: "2026-10-25T00:30:00Z", to: "timestamp", want: "2026-10-25T02:30:00"},
		{from: "timestamptz", value: "2026-10-25T01:30:00Z", to: "timestamp", fails: snapshot.ErrRejected},
		{from: "string", value: "2026-10-25T01:30:00Z", to: "timestamp", fails: snapshot.ErrRejected},
		{from: "boolean", value: "true", to: "long", fails: snapshot.ErrRefused},
	} {
		t.Run(c.from+" "+c.value+" to "+c.to, func(t *testing.T) {
			l := newLake(t)
			text := arrow.NewSchema([]arrow.Field{lakeSchema.Field(1), lakeSchema.Field(2)}, nil)
			source := jsonSource(text, `{"id": 7, "value": "`+c.value+`"}`)
			job := writer.Options{Mode: snapshot.Append, RunID: "a", NoPartition: true, TimeZone: "Europe/Paris", Types: map[string]string{"value": c.from}}
			if _, err := writer.Write(t.Context(), l.table, source, job); err != nil {
				t.Fatal(err)
			}
			before := l.state().MetadataLocation

			_, err := writer.Alter(t.Context(), l.table, writer.AlterOptions{Types: map[string]string{"value": c.to}, Rewrite: true})

			switch {
			case !errors.Is(err, c.fails):
				t.Fatalf("got %v, want %v", err, c.fails)
			case errors.Is(err, snapshot.ErrRejected) && !strings.Contains(err.Error(), "(id=7)"):
				t.Errorf("the row is not named: %v", err)
			case err != nil && (l.state().MetadataLocation != before || len(l.matching("data/*")) != 1):
				t.Error("it left something behind")
			case err == nil:
				if got := l.scan()[0].Column(1).ValueStr(0); got != c.want {
					t.Errorf("the value is %s, want %s", got, c.want)
				}
			}
			if again, err := writer.Write(t.Context(), l.table, source, job); err != nil || again.Status != writer.Skipped {
				t.Errorf("the retry: %s, %v", again.Status, err)
			}
		})
	}
}

func TestARunFromBeforeARewriteAndARenameSkipsUnderEitherName(t *testing.T) {
	l := newLake(t)
	l.write(writer.Committed, writer.Options{Interval: october(1)}, "1:1=5")
	for _, change := range []writer.AlterOptions{
		{Types: map[string]string{"value": "long"}, Rewrite: true}, {Rename: map[string]string{"value": "amount"}},
	} {
		if _, err := writer.Alter(t.Context(), l.table, change); err != nil {
			t.Fatal(err)
		}
	}
	l.write(writer.Skipped, writer.Options{Interval: october(1)}, "1:1=5")
	renamed := arrow.NewSchema([]arrow.Field{lakeSchema.Field(0), lakeSchema.Field(1), {Name: "amount", Type: arrow.PrimitiveTypes.Int64}}, nil)
	for amount, want := range map[string]error{"5": nil, "6": snapshot.ErrConflict} {
		source := jsonSource(renamed, `{"date": "2026-10-01", "id": 1, "amount": `+amount+`}`)
		if result, err := writer.Write(t.Context(), l.table, source, writer.Options{Interval: october(1)}); !errors.Is(err, want) || result.Status == writer.Committed {
			t.Errorf("with %s: %s, %v", amount, result.Status, err)
		}
	}
}

func TestNoRollbackGoesBackPastARewrite(t *testing.T) {
	l := newLake(t)
	first := l.write(writer.Committed, writer.Options{Interval: october(1)}, "1:1=5")
	l.write(writer.Committed, writer.Options{Interval: october(2)}, "2:2=6")
	if _, err := writer.Alter(t.Context(), l.table, writer.AlterOptions{Types: map[string]string{"value": "long"}, Rewrite: true}); err != nil {
		t.Fatal(err)
	}
	for _, point := range []writer.RollbackOptions{{Last: true}, {ToSnapshot: first.SnapshotID}} {
		if _, err := writer.Rollback(t.Context(), l.table, point); !errors.Is(err, snapshot.ErrRefused) {
			t.Errorf("%+v: %v", point, err)
		}
	}
	l.expect("1:1=5 2:2=6")
}
