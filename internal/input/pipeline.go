package input

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"
)

const defaultMemory = 80 << 20

// budget divides a reader's memory.
type budget struct {
	memory  int64
	workers int
	chunk   int // The bytes of text in a chunk.
}

func newBudget(memory int64) budget {
	const (
		leastChunk, mostChunk = 64 << 10, 2 << 20
		perWorker             = 4 << 20
		// A chunk's text, and arrays that may be some times larger.
		growth = 4
	)
	if memory <= 0 {
		memory = defaultMemory
	}
	workers := max(1, min(runtime.GOMAXPROCS(0), int(memory/perWorker)))
	// Beside those of the workers, a chunk is being read, one waits, and one is with the caller.
	chunk := int(memory / int64(growth*(workers+3)))
	return budget{memory, workers, min(max(chunk, leastChunk), mostChunk)}
}

// pipeline runs the jobs that one goroutine makes on many, and gives their results in order.
type pipeline[T any] struct {
	ctx     context.Context
	cancel  context.CancelFunc
	queue   chan *job[T]
	idle    chan int // The numbers of the workers that have no job.
	room    *semaphore.Weighted
	limit   int64
	discard func(T)
	err     error // Why the queue was closed.
}

type job[T any] struct {
	done   chan struct{}
	size   int64
	result T
	err    error
}

// startPipeline calls produce, which submits the jobs. Results that are never taken go to discard.
func startPipeline[T any](ctx context.Context, b budget, produce func(*pipeline[T]) error, discard func(T)) *pipeline[T] {
	p := &pipeline[T]{
		queue: make(chan *job[T], b.workers), idle: make(chan int, b.workers), discard: discard,
		limit: int64(b.chunk * (b.workers + 1)),
	}
	p.room = semaphore.NewWeighted(p.limit)
	p.ctx, p.cancel = context.WithCancel(ctx)
	for worker := range b.workers {
		p.idle <- worker
	}
	go func() {
		p.err = produce(p)
		close(p.queue)
	}()
	return p
}

// submit waits for room for size bytes and for a worker, and starts work. After an error work is not called.
func (p *pipeline[T]) submit(size int64, work func(worker int) (T, error)) error {
	j := &job[T]{done: make(chan struct{}), size: min(size, p.limit)}
	if err := p.room.Acquire(p.ctx, j.size); err != nil {
		return context.Cause(p.ctx)
	}
	worker := <-p.idle
	go func() {
		j.result, j.err = work(worker)
		p.idle <- worker
		close(j.done)
	}()
	p.queue <- j
	return nil
}

// next returns the next result, or false at the end or with an error.
func (p *pipeline[T]) next() (result T, ok bool, err error) {
	j, ok := <-p.queue
	if !ok {
		return result, false, p.err
	}
	<-j.done
	p.room.Release(j.size)
	return j.result, j.err == nil, j.err
}

// stop returns once all the pipeline's goroutines have ended.
func (p *pipeline[T]) stop() {
	p.cancel()
	for j := range p.queue {
		if <-j.done; j.err == nil {
			p.discard(j.result)
		}
	}
}
