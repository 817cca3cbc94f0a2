// Package cache keeps one user's translations between runs. Everything in it can be made again.
//
// The cache has a folder for each hoist executable and set of options, and in that a file for each
// translation, named after the identity of its original (see launch.AppendEntry). Both are also
// found by their contents, so a cache can be saved and restored.
package cache

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"hoist/internal/launch"
	"hoist/internal/sys"
)

// dirVariable is the environment variable that chooses the cache's folder.
const dirVariable = "HOIST_CACHE"

// Cache is the folder of a cache.
type Cache struct{ Dir string }

// Open returns the user's cache, and creates it if need be. Without a writable home, it is a
// private folder among the temporary files.
func Open() (Cache, error) {
	if dir := os.Getenv(dirVariable); dir != "" {
		return open(dir)
	}
	if home, err := os.UserCacheDir(); err == nil {
		dir := filepath.Join(home, "hoist")
		if os.MkdirAll(dir, 0o700) == nil && unix.Access(dir, unix.W_OK) == nil && !ownedByOther(dir) {
			return open(dir)
		}
	}
	return open(filepath.Join(os.TempDir(), "hoist-"+strconv.Itoa(os.Geteuid())))
}

// open refuses a folder that someone else could fill, because its files get executed.
func open(dir string) (Cache, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Cache{}, fmt.Errorf("cannot create the cache: %w", err)
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return Cache{}, err
	}
	if info, err := os.Stat(dir); err != nil || info.Mode()&0o022 != 0 || ownedByOther(dir) {
		return Cache{}, fmt.Errorf("the cache %s can be written by other users; make it private or set %s", dir, dirVariable)
	}
	return Cache{dir}, nil
}

func ownedByOther(path string) bool {
	var stat syscall.Stat_t
	return syscall.Stat(path, &stat) == nil && int(stat.Uid) != os.Geteuid()
}

// Folder returns the folder for translations that the executable tool makes with a profile of options.
func (c Cache) Folder(tool, profile string) (string, error) {
	contents, err := c.toolDigest(tool)
	return c.folderFor(string(contents) + profile), err
}

func (c Cache) folderFor(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(c.Dir, fmt.Sprintf("%x", sum[:10]))
}

// Entry returns the path in a folder of the translation of a file.
func Entry(folder, role string, file *syscall.Stat_t) string {
	text := sys.NewText(make([]byte, sys.MaxPath))
	launch.AppendEntry(&text, folder, role, file)
	return text.String()
}

// Fill makes sure that the entry for an original in a role exists, calling translate if no other has the
// same contents. Of several processes that want the same entry, one makes it while the others wait.
func Fill(entry string, original *os.File, role string, translate func() (io.WriterTo, error)) error {
	if IsWhole(entry) {
		return nil
	}
	folder := filepath.Dir(entry)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	lock := flock.New(entry + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	defer os.Remove(lock.Path())
	if IsWhole(entry) {
		return nil
	}
	contents, err := digestOf(original)
	if err != nil {
		return err
	}
	path, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(original.Fd())))
	debugFiles, inputs := listDebugFiles(path, original, contents)
	forgetNotes(entry)
	notes := notesFor(folder, role, inputs)
	var translation io.WriterTo
	twin := openTwin(notes)
	if twin != nil {
		defer twin.Close()
		translation = twin
	} else if translation, err = translate(); err != nil {
		return err
	}
	if err := write(entry, translation); err != nil {
		return err
	}
	if err := renameio.WriteFile(debugListOf(entry), debugFiles, 0o600); err != nil {
		return fmt.Errorf("cannot write to the cache: %w", err)
	}
	// An original that was rewritten during its translation has an entry that matches neither contents for certain.
	if twin != nil || stillHolds(original, contents) {
		if err := os.WriteFile(noteFor(entry, inputs), []byte(path), 0o600); err != nil {
			return fmt.Errorf("cannot write to the cache: %w", err)
		}
		dropSuperseded(notes, role)
	}
	return Cache{filepath.Dir(folder)}.Trim()
}

func write(entry string, contents io.WriterTo) error {
	file, err := renameio.NewPendingFile(entry, renameio.WithTempDir(filepath.Dir(entry)), renameio.WithStaticPermissions(0o700))
	if err != nil {
		return err
	}
	defer file.Cleanup()
	if _, err := contents.WriteTo(file); err != nil {
		return fmt.Errorf("cannot write to the cache: %w", err)
	}
	return file.CloseAtomicallyReplace()
}

// IsWhole reports whether an entry is there and up to date.
func IsWhole(entry string) bool {
	file := launch.OpenEntry(entry + "\x00")
	if file >= 0 {
		file.Close()
	}
	return file >= 0
}
