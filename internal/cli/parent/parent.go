// Package parent is the link to a program that runs onceberg as its child, as the Python package does. It is private
// to the two, which are released together.
//
// The parent names one end of a Unix socket pair in ONCEBERG_PARENT_FD, and sends a [Call] as JSON. Each [Event] goes
// back as a line of JSON. The work stops when the parent closes its end, or dies.
package parent

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"time"
)

const variable = "ONCEBERG_PARENT_FD"

// Call is what the parent asks for.
type Call struct {
	// Args are the command's arguments, which other users of the machine cannot see here.
	Args []string `json:"args"`
	// ByInterval says that the input "-" is asked for once for each run, as a command would be.
	ByInterval bool `json:"by_interval"`
}

// Event has one of its fields set.
type Event struct {
	Note     string    `json:"note,omitempty"`
	Warning  *Warning  `json:"warning,omitempty"`
	Failure  *Failure  `json:"failure,omitempty"`
	Progress *Progress `json:"progress,omitempty"`
	Ask      *Ask      `json:"ask,omitempty"`
}

// Warning has no code if it is not about a run's rows.
type Warning struct {
	Code    string `json:"code,omitempty"`
	Column  string `json:"column,omitempty"`
	Message string `json:"message"`
}

// Failure is that of the command, of one run of a backfill, or of one table under --all.
type Failure struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

// Progress has a negative Total if that is unknown.
type Progress struct {
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
	Units string `json:"units"`
}

// Ask comes with a socket, on which the parent sends rows as an Arrow stream. The times are zero for no interval.
type Ask struct {
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
}

// Link is safe for concurrent use.
type Link struct {
	Call
	mu   sync.Mutex
	conn *net.UnixConn
}

// Connect returns nil if the process has no such parent. Otherwise it calls stop once the parent has gone.
func Connect(stop func()) (*Link, error) {
	number, linked := os.LookupEnv(variable)
	if !linked {
		return nil, nil
	}
	_ = os.Unsetenv(variable) // An audit may run onceberg too. This cannot fail.
	fd, err := strconv.Atoi(number)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	conn, err := adopt(fd)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	link := &Link{conn: conn}
	if err := json.NewDecoder(conn).Decode(&link.Call); err != nil {
		return nil, fmt.Errorf("cannot read the parent's call: %w", err)
	}
	go func() {
		defer stop()
		_, _ = io.Copy(io.Discard, conn) // However this ends, the parent has gone.
	}()
	return link, nil
}

// adopt closes fd, and returns its socket in a form that commands do not inherit.
func adopt(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "the parent's socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		_ = conn.Close()
		return nil, fmt.Errorf("%d is not a Unix socket", fd)
	}
	return unix, nil
}

// Tell sends an event, unless the parent has gone.
func (l *Link) Tell(event Event) { _ = l.send(event, nil) }

func (l *Link) send(event Event, rights []byte) error {
	line, err := json.Marshal(event)
	if err != nil {
		return err
	}
	line = append(line, '\n')
	l.mu.Lock()
	defer l.mu.Unlock()
	sent, _, err := l.conn.WriteMsgUnix(line, rights, nil)
	if err == nil && sent < len(line) {
		_, err = l.conn.Write(line[sent:])
	}
	return err
}
