// Package postgres reads a run's rows from a PostgreSQL query, with their own types.
//
//	orders, err := postgres.Query("postgres://loader@db/shop", "select * from orders where created_at >= $1 and created_at < $2")
//	if err != nil {
//		return err
//	}
//	defer orders.Close()
//	result, err := writer.Write(ctx, table, orders, writer.Options{Interval: snapshot.Day(2026, 10, 5)})
package postgres

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/internal/input/pgread"
	"github.com/onceberg/onceberg/snapshot"
	"github.com/onceberg/onceberg/writer"
)

// Source is a [writer.Source] that runs a query each time that it is opened. It is safe for concurrent use, and holds
// as many connections as it has had readers open at once.
type Source struct {
	server *pgread.Server
	sql    string
}

// Query returns the rows of one statement as a Source. It connects on first use.
//
// The address is a postgres:// URL or libpq's key=value settings, and the PG environment variables and ~/.pgpass fill in
// what it leaves out. No error holds its password.
//
// The statement runs in a read-only transaction whose time zone is the table's. $1 and $2, if it has them, are the start
// and the excluded end of the run's interval, as timestamptz. A connection that fails is a [snapshot.ErrTemporary].
func Query(address, sql string) (*Source, error) {
	server, err := pgread.NewServer(address)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(sql) == "" || strings.ContainsRune(sql, 0) {
		return nil, snapshot.Errorf(snapshot.ErrInvalid, "the query is empty, or is not text").WithHint("Give --query one SELECT statement.")
	}
	return &Source{server: server, sql: sql}, nil
}

// Open starts the query for one interval. Releasing the reader before its end cancels the query.
func (s *Source) Open(ctx context.Context, request writer.Request) (array.RecordReader, error) {
	return s.server.Open(ctx, s.sql, ingest.Request(request))
}

// Columns returns the query's columns without running it. [writer.Backfill] makes a new table from them.
func (s *Source) Columns(ctx context.Context, request writer.Request) (*arrow.Schema, error) {
	return s.server.Columns(ctx, s.sql, ingest.Request(request))
}

// Close ends the connections. Every reader must have been released, as the writer does before it returns.
func (s *Source) Close() { s.server.Close() }
