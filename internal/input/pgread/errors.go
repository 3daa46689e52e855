package pgread

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/onceberg/onceberg/internal/store/transport"
	"github.com/onceberg/onceberg/snapshot"
)

// The SQLSTATE codes that get a message of their own.
const (
	codeReadOnly          = "25006"
	codeSyntax            = "42601"
	codeNoSuchFunction    = "42883"
	codeNoSuchObject      = "42704"
	codeParameterTypeless = "42P18"
	codeCancelled         = "57014"
)

// isPassing reports whether a code is of connections, rollbacks, resources, locks, shutdowns or I/O.
func isPassing(code string) bool { return inClass(code, "08", "40", "53", "55", "57", "58") }

func inClass(code string, classes ...string) bool {
	return slices.ContainsFunc(classes, func(class string) bool { return strings.HasPrefix(code, class) })
}

func hasCode(err error, code string) bool {
	answer, ok := errors.AsType[*pgconn.PgError](err)
	return ok && answer.Code == code
}

// explainConnect makes a refused sign-in a usage error, so that a backfill does not try it again for every day.
func (s *Server) explainConnect(ctx context.Context, err error) error {
	const problem = "cannot connect to PostgreSQL at %s: %s"
	answer, answered := errors.AsType[*pgconn.PgError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case answered && isPassing(answer.Code):
		return snapshot.Errorf(snapshot.ErrTemporary, problem, s.name, answer.Message)
	case hasCode(err, codeNoSuchObject): // The name that the server quotes may be the end of a password.
		return snapshot.Errorf(snapshot.ErrInvalid, problem, s.name, "the server does not know one of the options in --from").
			WithHint("Check their names. Percent-encode a password's special characters, or put it in PGPASSWORD.")
	case answered:
		return snapshot.Errorf(snapshot.ErrInvalid, problem, s.name, answer.Message).
			WithHint("Check the user and the database in --from, and the password there, in PGPASSWORD or in ~/.pgpass.")
	case isNetwork(err):
		return snapshot.Errorf(snapshot.ErrTemporary, problem, s.name, oneLine(transport.Cause(err))).
			WithHint("Check the host and the port in --from, and run the same command again.")
	}
	return snapshot.Errorf(snapshot.ErrInvalid, problem, s.name, oneLine(withoutConnectPrefix(err))).
		WithHint("Check the options in --from, such as sslmode and sslrootcert.")
}

func isNetwork(err error) bool {
	_, failed := errors.AsType[net.Error](err)
	return failed || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func withoutConnectPrefix(err error) error {
	if failure, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return failure.Unwrap()
	}
	return err
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

// explain returns the error for a statement that failed on an open connection.
func (s *Server) explain(ctx context.Context, err error) error {
	const problem = "the query failed in PostgreSQL at %s: %s"
	answer, answered := errors.AsType[*pgconn.PgError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !answered:
		return snapshot.Errorf(snapshot.ErrTemporary, "the connection to PostgreSQL at %s was lost: %s", s.name, oneLine(transport.Cause(err)))
	case answer.Code == codeCancelled:
		return snapshot.Errorf(snapshot.ErrTemporary, problem, s.name, answer.Message).
			WithHint("Run the same command again. If the query needs longer, add statement_timeout=0 to the options in --from.")
	case isPassing(answer.Code):
		return snapshot.Errorf(snapshot.ErrTemporary, problem, s.name, answer.Message)
	case answer.Code == codeReadOnly:
		return snapshot.Errorf(snapshot.ErrInvalid, problem, s.name, answer.Message).
			WithHint("A retry runs the query again, so it may only read. To change the database afterwards, use --then.")
	case inClass(answer.Code, "0A", "3F", "42"): // Unsupported, no such schema, and syntax or access.
		return snapshot.Errorf(snapshot.ErrInvalid, problem, s.name, answer.Message).WithHint("%s", adviceOn(answer))
	}
	return snapshot.Errorf(snapshot.ErrRejected, problem, s.name, answer.Message).WithHint("%s", adviceOn(answer))
}

func adviceOn(answer *pgconn.PgError) string {
	switch {
	case answer.Code == codeNoSuchFunction && strings.Contains(answer.Message, "timestamp with time zone"):
		return "$1 and $2 are of type timestamptz. Cast one where the query needs another type, as in $1::date."
	case answer.Hint != "":
		return answer.Hint
	}
	return "Fix the query."
}
