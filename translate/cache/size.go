package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// SizeLimit is the size in bytes above which the least recently used translations are deleted.
const SizeLimit = 4 << 30

// A file used this recently may be about to be executed, or still being written.
const gracePeriod = time.Minute

// A File is one file in the cache.
type File struct {
	Path     string
	Size     int64
	LastUsed time.Time
}

// Files lists the cache, least recently used first. It looks only in folders that hoist named,
// since the user may have chosen a folder with other things in it.
func (c Cache) Files() ([]File, error) {
	const hex4 = "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
	paths, err := fs.Glob(os.DirFS(c.Dir), hex4+hex4+hex4+hex4+hex4+"/*")
	var files []File
	for _, path := range paths {
		path = filepath.Join(c.Dir, path)
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFREG {
			files = append(files, File{path, stat.Size, time.Unix(max(stat.Atim.Sec, stat.Mtim.Sec), 0)})
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return a.LastUsed.Compare(b.LastUsed) })
	return files, err
}

// Trim deletes the least recently used files until the cache fits a limit. A running program
// keeps its mappings, and has anything else that it needs translated again.
func (c Cache) Trim(limit int64) error {
	files, err := c.Files()
	var total int64
	for _, file := range files {
		total += file.Size
	}
	n := 0
	for ; n < len(files) && total > limit && time.Since(files[n].LastUsed) > gracePeriod; n++ {
		total -= files[n].Size
	}
	return errors.Join(err, remove(files[:n]))
}

// Clear deletes every translation.
func (c Cache) Clear() error {
	files, err := c.Files()
	return errors.Join(err, remove(files))
}

func remove(files []File) error {
	for _, file := range files {
		if err := os.Remove(file.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		os.Remove(filepath.Dir(file.Path)) // once it is empty
	}
	return nil
}
