package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/x86/debuginfo"
)

// A file's identity finds its entry with no reading, but is lost when the file or the cache is copied.
// So beside each entry is a note, named DIGEST.ENTRY after the contents of its original, whose path it holds.
//
// Originals with the same contents get copies of one translation, and never the same file: a loader
// would take them for one library.

// A digest is the SHA-256 of a file's contents, in hexadecimal.
type digest string

func digestOf(file *os.File) (digest, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, io.NewSectionReader(file, 0, math.MaxInt64))
	return digest(hex.EncodeToString(hash.Sum(nil))), err
}

func stillHolds(file *os.File, contents digest) bool {
	now, _ := digestOf(file)
	return now == contents
}

func debugListOf(entry string) string {
	text := sys.NewText(make([]byte, sys.MaxPath))
	launch.AppendDebugList(&text, entry)
	return text.String()
}

// listDebugFiles returns the text of an entry's list of debug files, and a digest of the original with its debug files.
func listDebugFiles(path string, original *os.File, contents digest) (list []byte, inputs digest) {
	inputs = contents
	for _, candidate := range debuginfo.DebugFiles(path, original, debuginfo.SystemDir) {
		size := launch.DebugFileSize(candidate + "\x00")
		if list = fmt.Appendf(list, "%d %s\x00", size, candidate); size != 0 {
			inputs = digest(fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, inputs, size))))
		}
	}
	return list, inputs
}

// forgetNotes deletes the notes of an entry that is about to be made again, perhaps with other debug files.
func forgetNotes(entry string) {
	files, _ := os.ReadDir(filepath.Dir(entry))
	for _, file := range files {
		if note := filepath.Join(filepath.Dir(entry), file.Name()); entryOfNote(note) == entry {
			os.Remove(note)
		}
	}
}

func noteFor(entry string, contents digest) string {
	return filepath.Join(filepath.Dir(entry), string(contents)+"."+filepath.Base(entry))
}

// entryOfNote returns "" for a file that is no note.
func entryOfNote(note string) string {
	if contents, entry, found := strings.Cut(filepath.Base(note), "."); found && len(contents) == 2*sha256.Size && !strings.Contains(contents, "-") {
		return filepath.Join(filepath.Dir(note), entry)
	}
	return ""
}

// notesFor returns the notes of the entries in a folder that translate some contents in a role.
func notesFor(folder, role string, contents digest) (notes []string) {
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		if name := file.Name(); strings.HasPrefix(name, string(contents)+"."+strings.TrimSuffix(role, "\x00")) {
			notes = append(notes, filepath.Join(folder, name))
		}
	}
	return notes
}

// openTwin opens the first whole entry of some notes, or returns nil.
func openTwin(notes []string) *os.File {
	for _, note := range notes {
		if file := launch.OpenEntry(entryOfNote(note) + "\x00"); file >= 0 {
			return os.NewFile(uintptr(file), note)
		}
	}
	return nil
}

// dropSuperseded deletes the entries whose originals have gone or changed identity, so that a cache
// does not grow each time that it is restored.
func dropSuperseded(notes []string, role string) {
	for _, note := range notes {
		var stat syscall.Stat_t
		original, _ := os.ReadFile(note)
		entry := entryOfNote(note)
		if made, err := os.Stat(entry); err == nil && time.Since(made.ModTime()) < gracePeriod {
			continue
		}
		if syscall.Stat(string(original), &stat) != nil || Entry(filepath.Dir(entry), role, &stat) != entry {
			os.Remove(entry)
			os.Remove(debugListOf(entry))
			os.Remove(note)
		}
	}
}

// toolDigest returns the digest of an executable. It is remembered under the file's identity.
func (c Cache) toolDigest(tool string) (digest, error) {
	file, err := os.Open(tool)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(file.Fd()), &stat); err != nil {
		return "", &os.PathError{Op: "stat", Path: tool, Err: err}
	}
	memo := filepath.Join(c.folderFor(Entry("", launch.AsProgram, &stat)), "tool.digest")
	if known, _ := os.ReadFile(memo); len(known) == 2*sha256.Size {
		return digest(known), nil
	}
	contents, err := digestOf(file)
	if err == nil && c.Dir != "" && os.MkdirAll(filepath.Dir(memo), 0o700) == nil {
		renameio.WriteFile(memo, []byte(contents), 0o600) // without it the next start is only slower
	}
	return contents, err
}
