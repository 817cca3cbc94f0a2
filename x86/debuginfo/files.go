package debuginfo

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
)

// maxSection bounds what is read, or unpacked, of one section.
const maxSection = 2 << 30

// An elfFile is a module, or a file with debug information for it.
type elfFile struct {
	*elf.File
	folder string // with links resolved
}

// ignorePanic makes a function return quietly if debug/elf or debug/dwarf panics, as they may on damaged files.
func ignorePanic() { _ = recover() }

func openELF(path string) *elfFile {
	defer ignorePanic()
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	return &elfFile{file, folderOf(path)}
}

func parseELF(path string, contents io.ReaderAt) *elfFile {
	defer ignorePanic()
	file, err := elf.NewFile(contents)
	if err != nil {
		return nil
	}
	return &elfFile{file, folderOf(path)}
}

func folderOf(path string) string {
	real, _ := filepath.EvalSymlinks(path)
	folder, _ := filepath.Abs(filepath.Dir(real))
	return folder
}

func (f *elfFile) data(section string) []byte {
	s := f.Section(section)
	if s == nil || s.Type == elf.SHT_NOBITS || s.Size > maxSection {
		return nil
	}
	data, _ := s.Data()
	return data
}

func (f *elfFile) buildID() []byte {
	const noteHeader = 16
	note := f.data(".note.gnu.build-id")
	return note[min(noteHeader, len(note)):]
}

func pathsByID(id []byte, debugDirs []string) (paths []string) {
	for _, dir := range debugDirs {
		if len(id) >= 2 {
			paths = append(paths, filepath.Join(dir, ".build-id", hex.EncodeToString(id[:1]), hex.EncodeToString(id[1:])+".debug"))
		}
	}
	return paths
}

// openByID opens the file with a build id, in the debug folders or at one of the other paths.
func openByID(id []byte, debugDirs []string, paths ...string) *elfFile {
	if len(id) < 2 {
		return nil
	}
	for _, path := range append(paths, pathsByID(id, debugDirs)...) {
		if file := openELF(path); file != nil {
			if bytes.Equal(file.buildID(), id) {
				return file
			}
			file.Close()
		}
	}
	return nil
}

// debugFile looks where gdb does: by build id, and then by the name in the debug link.
func (f *elfFile) debugFile(debugDirs []string) *elfFile {
	if debug := openByID(f.buildID(), debugDirs); debug != nil {
		return debug
	}
	paths, checksum := f.linkedPaths(debugDirs)
	for _, candidate := range paths {
		if debug := openELF(candidate); debug != nil {
			if hasChecksum(candidate, checksum) {
				return debug
			}
			debug.Close()
		}
	}
	return nil
}

// linkedPaths returns where the debug link may lead, and the checksum of the file there.
func (f *elfFile) linkedPaths(debugDirs []string) (paths []string, checksum uint32) {
	link := f.data(".gnu_debuglink")
	name, _, _ := bytes.Cut(link, []byte{0})
	if len(link) < len(name)+5 {
		return nil, 0
	}
	folders := []string{f.folder, filepath.Join(f.folder, ".debug")}
	for _, dir := range debugDirs {
		folders = append(folders, filepath.Join(dir, f.folder), dir)
	}
	for _, dir := range folders {
		paths = append(paths, filepath.Join(dir, string(name)))
	}
	return paths, binary.LittleEndian.Uint32(link[len(link)-4:])
}

// sharedFile opens the file to which dwz has moved what several debug files have in common.
func (f *elfFile) sharedFile(debugDirs []string) *elfFile {
	name, id, _ := bytes.Cut(f.data(".gnu_debugaltlink"), []byte{0})
	return openByID(id, debugDirs, filepath.Join(f.folder, string(name)), string(name))
}

func hasChecksum(path string, want uint32) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, file)
	return err == nil && sum.Sum32() == want
}
