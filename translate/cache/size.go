package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"hoist/internal/launch"
)

const (
	defaultLimit = 4 << 30
	// The limit is kept in a file, since the runtime has entries made without any environment.
	limitFile = "hoist-size-limit"
)

// Limit returns the size in bytes above which the least recently used translations are deleted.
func (c Cache) Limit() int64 {
	text, _ := os.ReadFile(filepath.Join(c.Dir, limitFile))
	if limit, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return limit
	}
	return defaultLimit
}

// SetLimit changes the limit and trims the cache to it.
func (c Cache) SetLimit(limit int64) error {
	if err := renameio.WriteFile(filepath.Join(c.Dir, limitFile), strconv.AppendInt(nil, limit, 10), 0o600); err != nil {
		return err
	}
	return c.Trim()
}

// A file used this recently may be about to be executed.
const gracePeriod = time.Minute

// Other files than entries belong to a run in progress, until they are this old.
const abandonedAfter = 24 * time.Hour

// A File is one file in the cache.
type File struct {
	Path     string
	Size     int64
	LastUsed time.Time
	note     string // goes with it
}

// isEntry tells a translation from a lock, a file still being written and the mark of a failed run.
func (f File) isEntry() bool {
	name := filepath.Base(f.Path)
	return !strings.Contains(name, ".") && !strings.HasPrefix(name, "failed-")
}

// Files lists the cache, least recently used first. It looks only in folders that hoist named,
// since the user may have chosen a folder with other things in it.
func (c Cache) Files() ([]File, error) {
	const hex4 = "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
	paths, err := fs.Glob(os.DirFS(c.Dir), hex4+hex4+hex4+hex4+hex4+"/*")
	var files []File
	notes := map[string]string{}
	for _, path := range paths {
		path = filepath.Join(c.Dir, path)
		if entry := entryOfNote(path); entry != "" && syscall.Access(entry, syscall.F_OK) == nil {
			notes[entry] = path // its name, in hexadecimal, sorts before the entry's
			continue
		}
		if entry, isList := strings.CutPrefix(filepath.Base(path), launch.DebugListPrefix); isList && syscall.Access(filepath.Join(filepath.Dir(path), entry), syscall.F_OK) == nil {
			continue
		}
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFREG {
			continue
		}
		file := File{path, stat.Size, time.Unix(max(stat.Atim.Sec, stat.Mtim.Sec), 0), notes[path]}
		if file.isEntry() || time.Since(file.LastUsed) > abandonedAfter {
			files = append(files, file)
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return a.LastUsed.Compare(b.LastUsed) })
	return files, err
}

// Trim deletes the least recently used files until the cache fits its limit. A running program
// keeps its mappings, and has anything else that it needs translated again.
func (c Cache) Trim() error {
	files, err := c.Files()
	total, limit := int64(0), c.Limit()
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
		os.Remove(file.note)
		os.Remove(debugListOf(file.Path))
		os.Remove(filepath.Dir(file.Path)) // once it is empty
	}
	return nil
}
