package symbolize

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"hoist/x86"
)

// maxSection bounds what is read, or unpacked, of one section.
const maxSection = 2 << 30

// A module is an ELF file with its debug information. One that cannot be read knows nothing.
type module struct {
	file, debug *elf.File // debug is file itself unless there is a separate one
	symbols     func() []elf.Symbol
	source      func() *sourceIndex
}

func openModule(path string, debugDirs []string) *module {
	m := &module{}
	m.symbols, m.source = sync.OnceValue(m.readSymbols), sync.OnceValue(func() *sourceIndex { return readSourceIndex(m.debug) })
	if m.file = openELF(path); m.file != nil && m.file.Section(".debug_info") == nil {
		m.debug = findDebugFile(m.file, path, debugDirs)
	}
	m.debug = cmp.Or(m.debug, m.file)
	return m
}

func (m *module) close() {
	if m.file != nil {
		m.file.Close()
		m.debug.Close()
	}
}

// tolerate ends a function quietly if debug/elf or debug/dwarf panics, as they may on damaged files.
func tolerate() { _ = recover() }

func openELF(path string) *elf.File {
	defer tolerate()
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	return file
}

func sectionData(file *elf.File, name string) []byte {
	s := file.Section(name)
	if s == nil || s.Type == elf.SHT_NOBITS || s.Size > maxSection {
		return nil
	}
	data, _ := s.Data()
	return data
}

func buildID(file *elf.File) string {
	const noteHeader = 16
	note := sectionData(file, ".note.gnu.build-id")
	return hex.EncodeToString(note[min(noteHeader, len(note)):])
}

// findDebugFile looks where gdb does: by build id, and then by the name in the debug link.
func findDebugFile(file *elf.File, path string, debugDirs []string) *elf.File {
	if id := buildID(file); len(id) > 2 {
		for _, dir := range debugDirs {
			if debug := openELF(filepath.Join(dir, ".build-id", id[:2], id[2:]+".debug")); debug != nil {
				if buildID(debug) == id {
					return debug
				}
				debug.Close()
			}
		}
	}
	link := sectionData(file, ".gnu_debuglink")
	name, _, _ := bytes.Cut(link, []byte{0})
	real, err := filepath.EvalSymlinks(path)
	if len(link) < len(name)+5 || err != nil {
		return nil
	}
	folder := filepath.Dir(real)
	folders := []string{folder, filepath.Join(folder, ".debug")}
	for _, dir := range debugDirs {
		folders = append(folders, filepath.Join(dir, folder), dir)
	}
	for _, dir := range folders {
		candidate := filepath.Join(dir, string(name))
		if debug := openELF(candidate); debug != nil {
			if hasChecksum(candidate, binary.LittleEndian.Uint32(link[len(link)-4:])) {
				return debug
			}
			debug.Close()
		}
	}
	return nil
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

// readSymbols sorts the functions by address, and those at one address from the worst name to the best.
func (m *module) readSymbols() (symbols []elf.Symbol) {
	defer tolerate()
	if m.debug == nil {
		return nil
	}
	symbols, _ = m.debug.Symbols()
	symbols = slices.DeleteFunc(symbols, func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0 })
	slices.SortStableFunc(symbols, func(a, b elf.Symbol) int {
		return cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(len(b.Name), len(a.Name)))
	})
	return symbols
}

func (m *module) symbolAt(addr x86.Addr) string {
	s := lastAtMost(m.symbols(), uint64(addr), func(s elf.Symbol) uint64 { return s.Value })
	if s == nil || uint64(addr)-s.Value >= s.Size {
		return ""
	}
	name, _, _ := strings.Cut(s.Name, "@")
	return name
}

// lastAtMost returns the last element of a sorted slice whose key is at most addr, or nil.
func lastAtMost[T any](sorted []T, addr uint64, key func(T) uint64) *T {
	i, _ := slices.BinarySearchFunc(sorted, addr, func(e T, addr uint64) int { return cmp.Or(cmp.Compare(key(e), addr), -1) })
	if i == 0 {
		return nil
	}
	return &sorted[i-1]
}

// accessAt returns the instruction at addr if it uses memory. The first one of a string
// function, where an error in its arguments is reported, does not.
func (m *module) accessAt(addr x86.Addr) string {
	if m.file == nil {
		return ""
	}
	for _, p := range m.file.Progs {
		if offset := uint64(addr) - p.Vaddr; p.Type == elf.PT_LOAD && offset < p.Filesz {
			var code [15]byte
			n, _ := p.ReadAt(code[:], int64(offset))
			if inst, err := x86.Decode(code[:n], addr); err == nil && inst.HasAccess() {
				return x86.Format(code[:n], addr)
			}
		}
	}
	return ""
}
