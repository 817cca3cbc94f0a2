package bundle

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/translate"
	"hoist/x86/image"
)

// A stage replaces a bundle atomically: an executable always finds the files that were made with it.
// The new files go in a hidden subfolder, named after the new executable's inode, where only that
// executable looks first. One rename installs the executable, and the files then move to their final
// places. The next stage removes whatever a killed one has left.
type stage struct {
	output, folder string
	lock           *os.File
}

// draftName is the name of the hidden folder while it is written, and of the executable within it.
const draftName = ".draft"

func openStage(output string) (*stage, error) {
	s := &stage{output: output, folder: output + launch.BundleSuffix}
	err := os.Mkdir(s.folder, 0o777)
	if err == nil || errors.Is(err, fs.ErrExist) {
		s.lock, err = os.OpenFile(s.folder, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	}
	if errors.Is(err, syscall.ENOTDIR) {
		return nil, cannotWrite(s.folder, err)
	} else if err != nil {
		return nil, cannotWrite(output, err)
	}
	if err := errors.Join(syscall.Flock(int(s.lock.Fd()), syscall.LOCK_EX), os.RemoveAll(s.draft()), os.Mkdir(s.draft(), 0o777)); err != nil {
		s.lock.Close()
		return nil, cannotWrite(output, err)
	}
	return s, nil
}

func cannotWrite(path string, err error) error {
	if errno, isErrno := errors.AsType[syscall.Errno](err); isErrno {
		err = errno
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

func (s *stage) draft() string { return filepath.Join(s.folder, draftName) }

// pathOf returns where a file of the bundle is written.
func (s *stage) pathOf(output string) string {
	if output == s.output {
		return filepath.Join(s.draft(), draftName)
	}
	return filepath.Join(s.draft(), filepath.Base(output))
}

func (s *stage) write(output string, contents io.WriterTo) error {
	file, err := os.OpenFile(s.pathOf(output), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o777)
	if err == nil {
		_, err = contents.WriteTo(file)
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err != nil {
		return cannotWrite(output, err)
	}
	return nil
}

// linkSource records where the original is. That stays out of the executable, whose bytes then
// depend only on the original's.
func (s *stage) linkSource(program string) error {
	path, err := filepath.Abs(program)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return err
	}
	return os.Symlink(path, s.pathOf(filepath.Join(s.folder, launch.BundledSource)))
}

func (s *stage) publish() error {
	var executable syscall.Stat_t
	if err := syscall.Stat(s.pathOf(s.output), &executable); err != nil {
		return cannotWrite(s.output, err)
	}
	name := sys.NewText(make([]byte, sys.MaxPath))
	launch.AppendStageName(&name, executable.Ino)
	staged := filepath.Join(s.folder, name.String())
	if err := errors.Join(os.RemoveAll(staged), os.Rename(s.draft(), staged)); err != nil {
		return cannotWrite(s.output, err)
	}
	if err := os.Rename(filepath.Join(staged, draftName), s.output); err != nil {
		os.RemoveAll(staged)
		return cannotWrite(s.output, err)
	}
	return s.settle(staged)
}

// settle moves the new files to their places, and deletes what earlier bundles have left.
func (s *stage) settle(staged string) error {
	entries, err := os.ReadDir(staged)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := os.Rename(filepath.Join(staged, entry.Name()), filepath.Join(s.folder, entry.Name())); err != nil {
			return err
		}
	}
	all, err := os.ReadDir(s.folder)
	for _, entry := range all {
		isNew := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == entry.Name() })
		if path := filepath.Join(s.folder, entry.Name()); !isNew && isOurs(path) {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

// isOurs tells the files of a bundle from any that the user keeps in its folder.
func isOurs(path string) bool {
	if name := filepath.Base(path); name == launch.BundledContents || strings.HasPrefix(name, launch.StagePrefix) {
		return true
	}
	img, err := image.Open(path)
	return err == nil && translate.IsTranslation(img)
}

// close removes what has not been published.
func (s *stage) close() {
	os.RemoveAll(s.draft())
	syscall.Rmdir(s.folder) // succeeds only if it is empty
	s.lock.Close()
}
