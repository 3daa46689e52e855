package pgread

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/onceberg/onceberg/internal/ingest"
	"github.com/onceberg/onceberg/snapshot"
)

// settings makes days begin in the table's zone, and makes text the same whatever the server's defaults are.
const settings = `select pg_catalog.set_config('TimeZone', $1, true), pg_catalog.set_config('DateStyle', 'ISO', true),
	pg_catalog.set_config('IntervalStyle', 'postgres', true), pg_catalog.set_config('extra_float_digits', '3', true),
	pg_catalog.set_config('bytea_output', 'hex', true)`

// statement is a query that is ready to run, in the transaction of its connection.
type statement struct {
	conn           *pgconn.PgConn
	sql            string
	parameterTypes []uint32
	parameters     [][]byte
	*plan
}

// Columns returns the columns that Open would, and does not run the query.
func (s *Server) Columns(ctx context.Context, sql string, request ingest.Request) (*arrow.Schema, error) {
	query, err := s.prepare(ctx, sql, request)
	if err != nil {
		return nil, err
	}
	s.end(query.conn)
	return query.schema, nil
}

// prepare returns a statement whose transaction the caller must end.
func (s *Server) prepare(ctx context.Context, sql string, request ingest.Request) (*statement, error) {
	conn, err := s.begin(ctx)
	if err != nil {
		return nil, err
	}
	query := &statement{conn: conn, sql: sql}
	err = query.describe(ctx, request)
	if err == nil {
		return query, nil
	}
	s.end(conn)
	if _, explained := errors.AsType[*snapshot.Error](err); explained {
		return nil, err
	}
	return nil, s.explain(ctx, err)
}

func (q *statement) describe(ctx context.Context, request ingest.Request) error {
	zone := cmp.Or(request.Zone, time.UTC)
	if err := setZone(ctx, q.conn, zone); err != nil {
		return err
	}
	if !request.Interval.IsZero() {
		start, end := request.Interval.Times(zone)
		// In the table's zone, PostgreSQL compares an instant rightly with a date, a timestamp or a timestamptz.
		q.parameterTypes = []uint32{pgtype.TimestamptzOID, pgtype.TimestamptzOID}
		q.parameters = [][]byte{encodeInstant(start), encodeInstant(end)}
	}
	// The statement has no name, since a named one does not survive a connection pooler.
	described, err := q.conn.Prepare(ctx, "", q.sql, q.parameterTypes)
	if err := q.check(described, err); err != nil {
		return err
	}
	types, err := lookUpTypes(ctx, q.conn, described.Fields)
	if err != nil {
		return err
	}
	q.plan, err = newPlan(described.Fields, types, request)
	return err
}

func setZone(ctx context.Context, conn *pgconn.PgConn, zone *time.Location) error {
	_, err := conn.ExecParams(ctx, settings, [][]byte{[]byte(zone.String())}, nil, nil, nil).Close()
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok && inClass(answer.Code, "22") {
		return snapshot.Errorf(snapshot.ErrInvalid, "PostgreSQL does not know the table's time zone, %s", zone).
			WithHint("Update the server's time zone data.")
	}
	return err
}

func encodeInstant(t time.Time) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(t.UnixMicro()-epochMicros))
}

// check judges the server's description of the statement, or its refusal to give one.
func (q *statement) check(described *pgconn.StatementDescription, err error) error {
	unbound := hasCode(err, codeParameterTypeless) || err == nil && len(described.ParamOIDs) > len(q.parameters)
	answer, answered := errors.AsType[*pgconn.PgError](err)
	switch {
	case unbound && len(q.parameters) == 0:
		return snapshot.Errorf(snapshot.ErrInvalid, "there is no interval to bind to the query's $1 and $2").
			WithHint("Add --date, or --start with --end or --through.")
	case unbound:
		return snapshot.Errorf(snapshot.ErrInvalid, "the query has a parameter beyond $2").
			WithHint("Use only $1 and $2, which are the interval's start and end.")
	case answered && inClass(answer.Code, "22", "42") && hasPlaceholder(q.sql):
		return snapshot.Errorf(snapshot.ErrInvalid, "PostgreSQL cannot read the query: %s", answer.Message).
			WithHint("A query takes no {date}, {start} or {end}. Write $1 for the interval's start, and $2 for its end.")
	case answered && inClass(answer.Code, "42") && isMissingParameter(answer, q.sql):
		return snapshot.Errorf(snapshot.ErrInvalid, "PostgreSQL cannot read the query: %s", answer.Message).
			WithHint("Fix the query. If it has $1 or $2, put it in single quotes, or the shell removes them.")
	case err != nil:
		return err
	case len(described.Fields) == 0:
		return snapshot.Errorf(snapshot.ErrInvalid, "the query returns no columns").WithHint("Give --query one SELECT statement.")
	}
	return nil
}

func hasPlaceholder(sql string) bool {
	return slices.ContainsFunc([]string{"{date}", "{start}", "{end}"}, func(name string) bool { return strings.Contains(sql, name) })
}

// isMissingParameter reports whether a query fails as one does whose $1 a shell has replaced with nothing.
func isMissingParameter(answer *pgconn.PgError, sql string) bool {
	return answer.Code == codeSyntax && strings.ContainsAny(sql, "<>=") && !strings.Contains(sql, "$")
}

// run parses the query again. The transaction holds the locks of the first time, so the columns are the same.
func (q *statement) run(ctx context.Context) *pgconn.ResultReader {
	return q.conn.ExecParams(ctx, q.sql, q.parameters, q.parameterTypes, []int16{pgtype.BinaryFormatCode}, q.formats)
}
