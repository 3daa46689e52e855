package scan

import (
	"context"
	"sync"

	"github.com/apache/iceberg-go"

	"github.com/onceberg/onceberg/internal/store"
)

// smallDeletes is the size up to which a file of position deletes is loaded before its data file's turn.
const smallDeletes = 64 << 10

// queue opens files before they are read, in order, as far as the Reader's room and a store's limit allow.
// A read never waits for room: a file whose turn has not come is opened by its reader.
type queue struct {
	reader  *Reader
	ctx     context.Context
	want    request
	loading sync.WaitGroup

	mu      sync.Mutex
	waiting []*place            // Those not yet opened.
	places  map[string][]*place // Those not yet taken, by path.
	opened  int                 // How many are opened and not yet taken.
}

type place struct {
	file    File
	opening *opening
	taken   bool
}

// Ahead returns a Reader that fetches files before they are read. The caller is going to Read each of them once for
// each time that it is listed, in about that order, and with this very schema. Any other Read works as usual.
// A file's failure shows only when it is read. Call stop after the last Read.
func (r *Reader) Ahead(ctx context.Context, files []File, schema *iceberg.Schema) (ahead *Reader, stop func()) {
	if len(files) < 2 || r.ahead != nil && r.aheadSchema == schema {
		return r, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	q := &queue{reader: r, ctx: ctx, want: r.requestFor(schema), places: make(map[string][]*place, len(files))}
	for _, file := range files {
		p := &place{file: file}
		q.waiting = append(q.waiting, p)
		q.places[file.Data.FilePath()] = append(q.places[file.Data.FilePath()], p)
	}
	q.openMore()
	ahead = new(*r)
	ahead.ahead = q
	ahead.aheadSchema = schema
	return ahead, func() {
		cancel()
		q.stop()
	}
}

func (q *queue) openMore() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) > 0 && q.opened < store.MaxRequests {
		p := q.waiting[0]
		if !p.taken {
			p.opening = q.reader.tryOpen(q.ctx, p.file.Data, q.want)
			if p.opening == nil {
				return
			}
			q.opened++
			q.loadDeletes(p.file)
		}
		q.waiting = q.waiting[1:]
	}
}

// loadDeletes puts a file's small position deletes in the cache. If one fails, the read tries again and says why.
func (q *queue) loadDeletes(file File) {
	if len(file.Deletes) == 0 {
		return
	}
	q.loading.Go(func() {
		for _, d := range file.Deletes {
			if d.File.ContentType() != iceberg.EntryContentPosDeletes || d.File.FileSizeBytes() > smallDeletes {
				continue
			}
			if _, err := q.reader.positionsIn(q.ctx, d.File, file.Data); err != nil {
				return
			}
		}
	})
}

// take hands over a file that has been opened ahead, or else returns nil.
func (q *queue) take(path string) *opening {
	q.mu.Lock()
	defer q.mu.Unlock()
	places := q.places[path]
	if len(places) == 0 {
		return nil
	}
	p := places[0]
	q.places[path] = places[1:]
	p.taken = true
	o := p.opening
	p.opening = nil
	if o != nil {
		q.opened--
	}
	return o
}

func (q *queue) stop() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, places := range q.places {
		for _, p := range places {
			if p.opening != nil {
				q.reader.close(p.opening)
			}
		}
	}
	q.waiting = nil
	q.places = nil
	q.loading.Wait()
}
