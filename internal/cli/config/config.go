// Package config reads onceberg.yaml, which gives tables short names and their usual flags.
// It knows the file's shape, and leaves to the command line what each key means.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/onceberg/onceberg/snapshot"
)

// DefaultName is the file that is looked for in the current folder.
const DefaultName = "onceberg.yaml"

// File is what one file says.
type File struct {
	Path     string
	Defaults []Setting
	// Tables are in the file's order.
	Tables []Table
}

// Table is one short name, and its own settings.
type Table struct {
	Name string
	// Location is what TABLE would be on the command line.
	Location string
	Settings []Setting
}

// Setting is a key and its values, which are the text that was typed. A key with none takes back a default.
type Setting struct {
	Key  string
	Line int
	// Values has one for a plain value, each item of a list, or NAME=VALUE for each entry of a map.
	Values []string
	IsMap  bool
}

// IsBareName reports whether TABLE is a short name, and not a path, a URL or NAMESPACE.TABLE.
func IsBareName(table string) bool { return table != "" && !strings.ContainsAny(table, "/.") }

// Read reads and checks the file at path. If there is none, the error is also an fs.ErrNotExist.
func Read(path string) (*File, error) {
	content, err := os.ReadFile(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, snapshot.Errorf(snapshot.ErrInvalid, "cannot read %s: %w", path, failure.Err).
			WithHint("Name the file that lists the tables with --config, or run the command in the folder of %s.", DefaultName)
	}
	f := &File{Path: path}
	return f, f.parse(content)
}

// Errorf returns a usage error about a line of the file, or about all of it for line 0.
func (f *File) Errorf(line int, hint, format string, args ...any) error {
	where := f.Path
	if line > 0 {
		where = fmt.Sprintf("%s line %d", f.Path, line)
	}
	return snapshot.Errorf(snapshot.ErrInvalid, "%s: %s", where, fmt.Sprintf(format, args...)).WithHint("%s", hint)
}

// Folder returns the file's folder as an absolute path, or "" if that is the current one.
func (f *File) Folder() string {
	folder, err := filepath.Abs(filepath.Dir(f.Path))
	if err != nil {
		return filepath.Dir(f.Path)
	}
	if current, _ := filepath.Abs("."); folder == current {
		return ""
	}
	return folder
}

// Resolve returns a path of the file as one that works from the current folder. It leaves a URL as it is.
func (f *File) Resolve(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	first, _, _ := strings.Cut(path, "/")
	isURL := strings.HasSuffix(first, ":")
	if path == "" || path == "-" || isURL || filepath.IsAbs(path) || f.Folder() == "" {
		return path
	}
	return filepath.Join(f.Folder(), path)
}
