// Package cache keeps one user's translations between runs. Everything in it can be made again.
//
// The cache has a folder for each hoist executable and set of options, and in that a file for each
// translation, named after the identity of its original (see launch.AppendEntry).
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
	var stat syscall.Stat_t
	if err := syscall.Stat(tool, &stat); err != nil {
		return "", &os.PathError{Op: "stat", Path: tool, Err: err}
	}
	key := sha256.Sum256([]byte(Entry(profile, launch.AsProgram, &stat)))
	return filepath.Join(c.Dir, fmt.Sprintf("%x", key[:10])), nil
}

// Entry returns the path in a folder of the translation of a file.
func Entry(folder, role string, file *syscall.Stat_t) string {
	text := sys.NewText(make([]byte, sys.MaxPath))
	launch.AppendEntry(&text, folder, role, file)
	return text.String()
}

// Fill makes sure that an entry exists, calling translate if it does not. Of several processes
// that want the same entry, one makes it while the others wait.
func Fill(entry string, translate func() (io.WriterTo, error)) error {
	if isWhole(entry) {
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
	if isWhole(entry) {
		return nil
	}
	contents, err := translate()
	if err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(entry, renameio.WithTempDir(folder), renameio.WithStaticPermissions(0o700))
	if err != nil {
		return err
	}
	defer file.Cleanup()
	if _, err := contents.WriteTo(file); err != nil {
		return fmt.Errorf("cannot write to the cache: %w", err)
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return Cache{filepath.Dir(folder)}.Trim()
}

func isWhole(entry string) bool {
	file := launch.OpenEntry(entry + "\x00")
	if file >= 0 {
		file.Close()
	}
	return file >= 0
}
