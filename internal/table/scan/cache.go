package scan

import (
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/onceberg/onceberg/internal/batch/digest"
)

const keySize = 16

// deleteContent is what one delete file removes. It is shared, and never changed.
type deleteContent struct {
	positions map[string]*roaring64.Bitmap // By the path of the data file.
	keys      []digest.Sum
	bytes     []byte // Of a file of deletion vectors.
}

func (c deleteContent) size() int64 {
	const overhead = 200 // Of an entry, or of a bitmap.
	size := overhead + keySize*int64(cap(c.keys)) + int64(len(c.bytes))
	for path, positions := range c.positions {
		size += overhead + int64(len(path)) + int64(positions.GetSizeInBytes())
	}
	return size
}

// deleteCache keeps delete files, since one often applies to many data files. The oldest go first.
type deleteCache struct {
	budget int64

	mu      sync.Mutex
	entries map[string]*cacheEntry
	loaded  []*cacheEntry
	size    int64
}

type cacheEntry struct {
	path    string
	loading sync.Mutex
	content deleteContent
	size    int64 // Zero until it is loaded.
}

// get calls load unless another call has loaded the file. A failure is not kept.
func (c *deleteCache) get(path string, load func() (deleteContent, error)) (deleteContent, error) {
	entry := c.entry(path)
	entry.loading.Lock()
	defer entry.loading.Unlock()
	if entry.size == 0 {
		content, err := load()
		if err != nil {
			return deleteContent{}, err
		}
		entry.content = content
		entry.size = content.size()
		c.admit(entry)
	}
	return entry.content, nil
}

func (c *deleteCache) entry(path string) *cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[string]*cacheEntry{}
	}
	if c.entries[path] == nil {
		c.entries[path] = &cacheEntry{path: path}
	}
	return c.entries[path]
}

func (c *deleteCache) admit(entry *cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loaded = append(c.loaded, entry)
	c.size += entry.size
	for c.size > c.budget {
		oldest := c.loaded[0]
		c.loaded[0] = nil
		c.loaded = c.loaded[1:]
		c.size -= oldest.size
		delete(c.entries, oldest.path)
	}
}
