package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/onceberg/onceberg/internal/testing/testenv"
)

// TestPostgresScripts runs testdata/postgres. In each, $FROM is the URL of an empty database, and $FROM_HOST,
// $FROM_PORT, $FROM_DB, $FROM_USER and $FROM_PASSWORD are its parts.
func TestPostgresScripts(t *testing.T) {
	testenv.Postgres(t) // Skips if there is no server.
	files, err := filepath.Glob(filepath.Join(projectRoot, "testdata", "postgres", "*.txtar"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no scripts: %v", err)
	}
	python := startPyIceberg(t, os.Getenv("ONCEBERG_TEST_PYTHON"))
	runScripts(t, files, python, func(env *testscript.Env) (string, testenv.S3) {
		from, err := url.Parse(testenv.Postgres(env.T().(testing.TB)))
		if err != nil {
			env.T().Fatal(err)
		}
		password, _ := from.User.Password()
		env.Vars = append(env.Vars, "FROM="+from.String(), "FROM_HOST="+from.Hostname(), "FROM_PORT="+from.Port(),
			"FROM_DB="+from.Path[1:], "FROM_USER="+from.User.Username(), "FROM_PASSWORD="+password)
		return onDisk(env)
	})
}

// runSQL runs statements, or a file of them, in $FROM. It prints each row as a line, with commas between its values.
func runSQL(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 || ts.Getenv("FROM") == "" {
		ts.Fatalf("usage, where there is a $FROM: sql STATEMENTS|FILE.sql")
	}
	statements := args[0]
	if strings.HasSuffix(statements, ".sql") {
		statements = ts.ReadFile(statements)
	}
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, ts.Getenv("FROM"))
	ts.Check(err)
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, statements).ReadAll()
	ts.Check(err)
	for _, result := range results {
		for _, row := range result.Rows {
			values := make([]string, len(row))
			for i, value := range row {
				values[i] = string(value)
			}
			fmt.Fprintln(ts.Stdout(), strings.Join(values, ","))
		}
	}
}

// cutAfter sets $CUT to a URL of $FROM's database through a proxy. When that has passed on so many of the server's
// bytes in all, it closes the connection that is sending, as a server's orderly exit would or with a reset. It does so once.
func cutAfter(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: cutafter BYTES close|reset")
	}
	limit, err := strconv.ParseInt(args[0], 10, 64)
	ts.Check(err)
	from, err := url.Parse(ts.Getenv("FROM"))
	ts.Check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Defer(func() { _ = listener.Close() })
	proxy := &cuttingProxy{server: from.Host, reset: args[1] == "reset"}
	proxy.left.Store(limit)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go proxy.serve(client.(*net.TCPConn))
		}
	}()
	from.Host = listener.Addr().String()
	ts.Setenv("CUT", from.String())
}

type cuttingProxy struct {
	server string
	reset  bool
	left   atomic.Int64
}

func (p *cuttingProxy) serve(client *net.TCPConn) {
	defer client.Close()
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(server, client) }()
	buffer := make([]byte, 32<<10)
	for {
		n, err := server.Read(buffer)
		left := p.left.Add(int64(-n))
		if before := left + int64(n); left <= 0 && before > 0 {
			_, _ = client.Write(buffer[:before])
			if p.reset {
				_ = client.SetLinger(0)
			}
			return
		}
		if _, failed := client.Write(buffer[:n]); err != nil || failed != nil {
			return
		}
	}
}
