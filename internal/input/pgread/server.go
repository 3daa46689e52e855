// Package pgread streams the result of a PostgreSQL query as Arrow batches.
//
// Each read takes a connection, begins a read-only transaction in the table's zone, and has the server describe the
// statement. The description and the table's columns decide how each column is sent and decoded. One goroutine then
// decodes rows into recycled buffers, a batch ahead of the caller.
package pgread

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/onceberg/onceberg/snapshot"
)

const (
	connectTimeout = 10 * time.Second
	// closeTimeout bounds the wait for a server to hear that its query is no longer wanted.
	closeTimeout = 2 * time.Second
	// readBuffer lets one system call take all that has arrived, where pgx would ask for 8 KiB.
	readBuffer = 256 << 10
)

// Server is one database, and the connections to it that are not in use. It is safe for concurrent use.
type Server struct {
	config *pgconn.Config
	// name is for messages, and holds no password.
	name string

	mu   sync.Mutex
	idle []*pgconn.PgConn
}

// NewServer takes a URL or libpq's key=value settings. It connects on first use.
func NewServer(address string) (*Server, error) {
	config, ok := parseAddress(address)
	if !ok { // The parser's message quotes the address.
		return nil, snapshot.Errorf(snapshot.ErrInvalid, "cannot read the PostgreSQL URL of --from").
			WithHint("Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded, or put the password " +
				"in PGPASSWORD. Check too that its options are valid, and that the files they name exist.")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "onceberg")
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, readBuffer), w)
	}
	return &Server{config: config, name: net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))}, nil
}

var (
	// urlStart also matches SQLAlchemy's postgresql+psycopg://.
	urlStart      = regexp.MustCompile(`^(?i:postgres(ql)?(\+\w+)?)://`)
	settingsStart = regexp.MustCompile(`^\s*\w+\s*=`)
)

// IsURL reports whether text is the URL of a PostgreSQL database.
func IsURL(text string) bool { return urlStart.MatchString(text) }

func parseAddress(address string) (*pgconn.Config, bool) {
	if !IsURL(address) && !settingsStart.MatchString(address) {
		return nil, false
	}
	config, err := pgconn.ParseConfig(urlStart.ReplaceAllString(address, "postgres://"))
	if err != nil {
		return nil, false
	}
	// A password with a bare / or @ can parse as a host, a database or an option, and would then be shown.
	shown := config.Host + config.Database
	for _, fallback := range config.Fallbacks {
		shown += fallback.Host
	}
	for name, value := range config.RuntimeParams {
		if name != "application_name" && name != "options" {
			shown += name + value
		}
	}
	return config, !IsURL(address) || !strings.Contains(shown, "@")
}

// begin returns a connection that is in a read-only transaction.
func (s *Server) begin(ctx context.Context) (*pgconn.PgConn, error) {
	const begin = "begin read only"
	for conn := s.takeIdle(); conn != nil; conn = s.takeIdle() {
		if conn.Exec(ctx, begin).Close() == nil {
			return conn, nil
		}
		disconnect(conn) // The server may have ended it while it was idle.
	}
	conn, err := pgconn.ConnectConfig(ctx, s.config)
	if err != nil {
		return nil, s.explainConnect(ctx, err)
	}
	if err := conn.Exec(ctx, begin).Close(); err != nil {
		disconnect(conn)
		return nil, s.explain(ctx, err)
	}
	return conn, nil
}

func (s *Server) takeIdle() *pgconn.PgConn {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) == 0 {
		return nil
	}
	conn := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	return conn
}

// end rolls the transaction back, which also undoes its settings, and keeps the connection if it is still sound.
func (s *Server) end(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if conn.Exec(ctx, "rollback").Close() != nil {
		disconnect(conn)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, conn)
}

// disconnect also waits for the request with which pgx cancels an abandoned query, or the process could exit first.
func disconnect(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = conn.Close(ctx) // Nothing was written through it.
	select {
	case <-conn.CleanupDone():
	case <-ctx.Done():
	}
}

// Close ends the connections. Every reader must have been released.
func (s *Server) Close() {
	for conn := s.takeIdle(); conn != nil; conn = s.takeIdle() {
		disconnect(conn)
	}
}
