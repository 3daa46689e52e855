package parent

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/onceberg/onceberg/snapshot"
)

// Rows returns the parent's rows for an interval. The first read asks for them.
//
// A parent that fails leaves its stream without an end marker, which the Arrow reader rejects. One that fails before
// its first byte is an error here, or that would pass for an input with no rows.
func (l *Link) Rows(start, end time.Time) io.ReadCloser {
	return &rows{link: l, ask: Ask{start, end}}
}

type rows struct {
	link    *Link
	ask     Ask
	started bool

	once sync.Once
	conn *net.UnixConn
	err  error
}

func (r *rows) Read(b []byte) (int, error) {
	r.once.Do(func() { r.conn, r.err = r.link.open(r.ask) })
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.conn.Read(b)
	r.started = r.started || n > 0
	if errors.Is(err, io.EOF) && !r.started {
		return 0, snapshot.Errorf(snapshot.ErrRejected, "the producer of the rows failed")
	}
	return n, err
}

// ReadContext is Read, and closes the rows if ctx ends meanwhile.
func (r *rows) ReadContext(ctx context.Context, b []byte) (int, error) {
	stop := context.AfterFunc(ctx, func() { _ = r.Close() })
	n, err := r.Read(b)
	if !stop() {
		return n, context.Cause(ctx)
	}
	return n, err
}

// Close may be called during a read, and ends it.
func (r *rows) Close() error {
	r.once.Do(func() { r.err = net.ErrClosed })
	if r.conn == nil {
		return nil
	}
	return r.conn.Close()
}

// open gives the parent one end of a new socket pair, and returns the other.
func (l *Link) open(ask Ask) (*net.UnixConn, error) {
	pair, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = syscall.Close(pair[1]) }()
	if err := l.send(Event{Ask: &ask}, syscall.UnixRights(pair[1])); err != nil {
		return nil, errors.Join(err, syscall.Close(pair[0]))
	}
	return adopt(pair[0])
}

// socketPair holds back new commands until they would no longer inherit the pair.
func socketPair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	return pair, err
}
