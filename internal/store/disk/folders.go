package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// folders makes folders as files need them, and makes them durable.
type folders struct {
	// made holds the folders that this store made. They go again with their last file, so a failed write leaves nothing.
	made sync.Map
	// linked holds the folders whose own entry is known to be durable.
	linked sync.Map
}

// create opens a new file, and makes its folders only if they turn out to be missing.
func (f *folders) create(path string) (*os.File, error) {
	const tries = 8 // Another writer may remove an empty folder between our steps.
	for try := 1; ; try++ {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
		if !errors.Is(err, fs.ErrNotExist) || try == tries {
			return file, err
		}
		if err := f.make(filepath.Dir(path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}

func (f *folders) make(folder string) error {
	f.linked.Delete(folder)
	err := os.Mkdir(folder, 0o777)
	if parent := filepath.Dir(folder); errors.Is(err, fs.ErrNotExist) && parent != folder {
		if err = f.make(parent); err == nil {
			err = os.Mkdir(folder, 0o777)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err == nil {
		f.made.Store(folder, true)
	}
	return err
}

// remove deletes a file, and then the folders that are now empty, if this store made them or they are a partition's.
// The name of those holds a value of the rows.
func (f *folders) remove(path string) error {
	if err := syscall.Unlink(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &fs.PathError{Op: "remove", Path: path, Err: err}
	}
	for folder := filepath.Dir(path); ; folder = filepath.Dir(folder) {
		_, ours := f.made.Load(folder)
		if !ours && !strings.Contains(filepath.Base(folder), "=") || syscall.Rmdir(folder) != nil {
			return nil
		}
		f.made.Delete(folder)
		f.linked.Delete(folder)
	}
}

// sync makes the entries of folder durable, and the path to it. A folder that we did not make is no exception:
// its maker may have died before syncing. Each step of the path costs one sync in the life of the store.
func (f *folders) sync(folder string) error {
	if err := syncFolder(folder); err != nil {
		return err
	}
	return f.link(folder)
}

func (f *folders) link(folder string) error {
	parent := filepath.Dir(folder)
	if _, done := f.linked.Load(folder); done || parent == folder {
		return nil
	}
	if err := f.sync(parent); err != nil {
		return err
	}
	f.linked.Store(folder, true)
	return nil
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err == nil {
		err = syncAndClose(folder)
	}
	// A folder high up may be closed to us or read-only, and some file systems cannot sync folders at all.
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EROFS) ||
		errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func syncAndClose(file *os.File) error {
	if err := file.Sync(); err != nil {
		_ = file.Close()
		return err
	}
	return file.Close()
}
