package postgres_test

import (
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jackc/pgx/v5"

	"github.com/onceberg/onceberg/catalog"
	"github.com/onceberg/onceberg/internal/batch/cell"
	"github.com/onceberg/onceberg/internal/testing/testenv"
	"github.com/onceberg/onceberg/postgres"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func query(t *testing.T, address, sql string) *postgres.Source {
	t.Helper()
	source, err := postgres.Query(address, sql)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(source.Close)
	return source
}

// read opens a source, and returns how many rows it had.
func read(t *testing.T, source writer.Source, request writer.Request, each func(arrow.RecordBatch)) (count int64) {
	t.Helper()
	rows, err := source.Open(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Release()
	for rows.Next() {
		count += rows.RecordBatch().NumRows()
		each(rows.RecordBatch())
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return count
}

// others runs an aggregate over the database's other connections.
func others(t *testing.T, address, aggregate string) (n int) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	sql := "select " + aggregate + " from pg_stat_activity where datname = current_database() and application_name = 'onceberg'"
	if err := conn.QueryRow(t.Context(), sql).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestNumericsAreThoseThatTheServerSpells(t *testing.T) {
	// Up to 18 digits, at every place from 10^-25 to 10^27, with both signs and zero.
	const sql = `select x as spelled, x::text, x as rounded, round(x, 7)::text as "rounded text", x::numeric(38,10) as stated, x::numeric(38,10)::text as "stated text"
		from (select ((('x' || md5(n::text))::bit(64)::bigint % (10 ^ (n % 19))::bigint) || 'e' || n % 35 - 25)::numeric as x from generate_series(1, 20000) n) t`
	request := writer.Request{Memory: 1, Types: map[string]arrow.DataType{
		"spelled": arrow.BinaryTypes.String, "rounded": &arrow.Decimal128Type{Precision: 38, Scale: 7},
	}}
	batches := 0
	rows := read(t, query(t, testenv.Postgres(t), sql), request, func(batch arrow.RecordBatch) {
		batches++
		for c := 0; c < int(batch.NumCols()); c += 2 {
			text := cell.Text(batch.Schema().Field(c), batch.Column(c))
			for row := range int(batch.NumRows()) {
				if got, want := string(text(nil, row)), batch.Column(c+1).(*array.String).Value(row); got != want {
					t.Fatalf("%s is %s, want %s", batch.ColumnName(c), got, want)
				}
			}
		}
	})
	if rows != 20000 || batches < 10 {
		t.Errorf("%d rows in %d batches, want 20000 in many small ones", rows, batches)
	}
}

func TestNoCellIsAllocated(t *testing.T) {
	const sql = `select n, n::text as text, (n / 7.0)::numeric(12,2) as small, (n / 7.0 * 1e9)::numeric(38,20) as large, now() as at,
		md5(n::text)::uuid as id, array[n, null] as list, nullif(n % 2, 0) = 1 as flag from generate_series(1, 100000) n`
	source := query(t, testenv.Postgres(t), sql)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	rows := read(t, source, writer.Request{}, func(arrow.RecordBatch) {})
	runtime.ReadMemStats(&after)
	if allocations := int64(after.Mallocs - before.Mallocs); allocations > rows/2 {
		t.Errorf("%d allocations for %d rows", allocations, rows)
	}
}

func TestReleasingAReaderStopsItsQuery(t *testing.T) {
	address := testenv.Postgres(t)
	rows, err := query(t, address, "select pg_sleep(600)::text").Open(t.Context(), writer.Request{})
	if err != nil {
		t.Fatal(err)
	}
	for others(t, address, "count(*) filter (where wait_event = 'PgSleep')") == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	rows.Release()
	if running := others(t, address, "count(*) filter (where state = 'active')"); running > 0 {
		t.Errorf("%d queries are still running", running)
	}
}

func TestABackfillSharesConnectionsAndReplacesOneThatEnded(t *testing.T) {
	address := testenv.Postgres(t)
	source := query(t, address, "select $1::date as day")
	table, err := catalog.Open(t.Context(), filepath.Join(t.TempDir(), "days"), catalog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	for _, first := range []snapshot.Date{20_000, 20_010} {
		options := writer.BackfillOptions{Options: writer.Options{Interval: snapshot.Days(first, first+10)}, Jobs: 2}
		if result, err := writer.Backfill(t.Context(), table, source, options); err != nil || result.Committed != 10 {
			t.Fatalf("%+v, %v", result, err)
		}
		if ended := others(t, address, "count(pg_terminate_backend(pid, 5000)) filter (where state = 'idle')"); ended < 1 || ended > 2 {
			t.Errorf("%d connections were idle after ten runs of two at a time", ended)
		}
	}
}
