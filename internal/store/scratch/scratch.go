// Package scratch lets a verb write and read back files without touching the table's storage.
package scratch

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/onceberg/onceberg/internal/batch/spill"
	"github.com/onceberg/onceberg/internal/store"
)

// Space holds objects in one temporary file. The zero Space is ready, and safe for concurrent use.
type Space struct {
	mutex   sync.Mutex
	file    *os.File
	size    int64
	objects map[string]*object
}

// Over returns a store that writes to the space, and reads from base whatever the space does not hold.
// List, Get and Stat see only base.
func (s *Space) Over(base store.Store) store.Store { return overlay{base, s} }

// Close frees the space.
func (s *Space) Close() {
	if s.file != nil {
		_ = s.file.Close() // Nothing in it is wanted.
	}
}

type overlay struct {
	store.Store
	space *Space
}

func (o overlay) Open(ctx context.Context, location string) (store.File, error) {
	return o.OpenSized(ctx, location, 0)
}

func (o overlay) OpenSized(ctx context.Context, location string, size int64) (store.File, error) {
	o.space.mutex.Lock()
	held := o.space.objects[location]
	o.space.mutex.Unlock()
	if held != nil {
		return held, nil
	}
	return store.OpenSized(ctx, o.Store, location, size)
}

func (o overlay) Upload(_ context.Context, location string) (store.Upload, error) {
	s := o.space
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.file == nil {
		file, err := spill.NewFile()
		if err != nil {
			return nil, err
		}
		s.file = file
		s.objects = map[string]*object{}
	}
	s.objects[location] = &object{space: s}
	return s.objects[location], nil
}

func (o overlay) Put(ctx context.Context, location string, data []byte) error {
	upload, err := o.Upload(ctx, location)
	if err != nil {
		return err
	}
	_, err = upload.Write(data)
	return err
}

func (overlay) Create(context.Context, string, []byte) error {
	return errors.New("a dry run commits nothing")
}

func (overlay) Delete(context.Context, string) error { return nil }

// object is both the upload and, afterwards, the open file.
type object struct {
	space  *Space
	pieces []piece
	size   int64
}

type piece struct{ offset, size int64 }

func (o *object) Write(data []byte) (int, error) {
	o.space.mutex.Lock()
	next := piece{o.space.size, int64(len(data))}
	o.space.size += next.size
	o.space.mutex.Unlock()
	o.pieces = append(o.pieces, next)
	o.size += next.size
	return o.space.file.WriteAt(data, next.offset)
}

func (o *object) ReadAt(into []byte, offset int64) (n int, err error) {
	for _, p := range o.pieces {
		if offset >= p.size {
			offset -= p.size
			continue
		}
		read, err := o.space.file.ReadAt(into[n:n+int(min(p.size-offset, int64(len(into)-n)))], p.offset+offset)
		n += read
		offset = 0
		if err != nil || n == len(into) {
			return n, err
		}
	}
	return n, io.EOF
}

func (o *object) Size() int64  { return o.size }
func (o *object) Close() error { return nil }
func (o *object) Abort()       {}
