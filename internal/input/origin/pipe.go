package origin

import (
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/onceberg/onceberg/internal/batch/spill"
	"github.com/onceberg/onceberg/snapshot"
)

// inMemory is how much of a pipe is kept before the rest goes to a temporary file.
const inMemory = 1 << 20

// pipe keeps what it has read of a stream, so that the stream can be read again from its start. It has one reader at a
// time, but stop may be called at any moment.
type pipe struct {
	name    string
	stream  io.Reader
	release func() // Makes a blocked read of the stream return, if anything can.
	stopped atomic.Bool

	head    []byte
	tail    *os.File
	kept    int64
	dropped bool // Bytes were given out and not kept.

	buffer  []byte
	unread  []byte       // In buffer: from the stream, and neither kept nor given out.
	pending chan fetched // A read of the stream that is under way.
	err     error
}

// fetched is the result of one read of the stream.
type fetched struct {
	data []byte
	err  error
}

func pipedFile(name string, stream io.Reader, release func()) *File {
	p := &pipe{name: name, stream: stream, release: sync.OnceFunc(release)}
	return &File{Name: name, pipe: p, open: p.open}
}

func (p *pipe) open(ctx context.Context, _ int64, last bool) (*raw, error) {
	if p.dropped || p.stopped.Load() && p.err == nil {
		return nil, snapshot.Errorf(nil, "%s cannot be read a second time", p.name)
	}
	r := &pipeReader{pipe: p, ctx: ctx, keep: !last}
	return &raw{Reader: r, close: func() {}, whole: func() (*io.SectionReader, error) {
		if _, err := io.Copy(io.Discard, r); err != nil {
			return nil, err
		}
		return io.NewSectionReader(p, 0, p.kept), nil
	}}, nil
}

// ReadAt reads what has been kept.
func (p *pipe) ReadAt(b []byte, offset int64) (int, error) {
	n := copy(b, p.head[min(offset, int64(len(p.head))):])
	switch {
	case n == len(b):
		return n, nil
	case p.tail == nil:
		return n, io.EOF
	}
	more, err := p.tail.ReadAt(b[n:], offset+int64(n-len(p.head)))
	return n + more, err
}

func (p *pipe) keep(b []byte) (err error) {
	if p.kept += int64(len(b)); p.kept <= inMemory {
		p.head = append(p.head, b...)
		return nil
	}
	if p.tail == nil {
		if p.tail, err = spill.NewFile(); err != nil {
			return err
		}
	}
	if _, err := p.tail.Write(b); err != nil {
		return snapshot.Errorf(nil, "cannot keep a copy of %s: %w", p.name, err).WithHint("Point TMPDIR at a folder with free space.")
	}
	return nil
}

// fill makes unread hold something, or returns why not. A read that ctx interrupts is taken up by the next call.
func (p *pipe) fill(ctx context.Context) error {
	for len(p.unread) == 0 && p.err == nil {
		if p.pending == nil {
			if p.buffer == nil {
				p.buffer = make([]byte, 256<<10)
			}
			p.pending = make(chan fetched, 1)
			go func(done chan<- fetched, buffer []byte) {
				n, err := p.stream.Read(buffer)
				done <- fetched{buffer[:n], err}
			}(p.pending, p.buffer)
		}
		select {
		case got := <-p.pending:
			p.pending, p.unread, p.err = nil, got.data, got.err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if len(p.unread) > 0 {
		return nil
	}
	return p.err
}

func (p *pipe) stop() {
	p.stopped.Store(true)
	p.release()
}

func (p *pipe) close() error {
	p.stop()
	p.head, p.dropped = nil, true
	if tail := p.tail; tail != nil {
		p.tail = nil
		return tail.Close()
	}
	return nil
}

// contextReader is a stream that a context can end for good. Its last reading needs no goroutine, and so no copy.
type contextReader interface {
	ReadContext(ctx context.Context, b []byte) (int, error)
}

type pipeReader struct {
	*pipe
	ctx    context.Context
	keep   bool
	offset int64
}

func (r *pipeReader) Read(b []byte) (int, error) {
	if r.offset < r.kept {
		n, err := r.ReadAt(b[:min(int64(len(b)), r.kept-r.offset)], r.offset)
		r.offset += int64(n)
		return n, err
	}
	if stream, ok := r.stream.(contextReader); ok && !r.keep && r.pending == nil && len(r.unread) == 0 && r.err == nil {
		var n int
		n, r.err = stream.ReadContext(r.ctx, b)
		r.offset += int64(n)
		r.dropped = r.dropped || n > 0
		return n, r.err
	}
	if err := r.fill(r.ctx); err != nil {
		return 0, err
	}
	n := copy(b, r.unread)
	r.unread, r.offset = r.unread[n:], r.offset+int64(n)
	if !r.keep {
		r.dropped = true
	} else if err := r.pipe.keep(b[:n]); err != nil {
		r.dropped = true
		return 0, err
	}
	return n, nil
}

// namedPipe returns a FIFO or a device. It is opened by its first read, since that waits for a writer.
func namedPipe(path string) *File {
	f := &fifo{path: path}
	return pipedFile(printable(path), f, f.release)
}

type fifo struct {
	path              string
	mu                sync.Mutex
	file              *os.File
	opening, released bool
}

func (f *fifo) Read(b []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil && !f.released {
		f.opening = true
		f.mu.Unlock()
		file, err := os.Open(f.path)
		f.mu.Lock()
		f.file = file
		f.opening = false
		if err != nil {
			return 0, cannotRead(f.path, err)
		}
	}
	if f.released {
		f.file.Close()
		return 0, os.ErrClosed
	}
	f.mu.Unlock()
	defer f.mu.Lock()
	return f.file.Read(b)
}

func (f *fifo) release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.released = true
	f.file.Close()
	if !f.opening {
		return
	}
	// Only a writer ends the wait for one.
	if writer, err := os.OpenFile(f.path, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
		writer.Close()
	}
}
