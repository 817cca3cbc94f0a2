// Package debuginfo reads what an ELF file and its separate debug files say about its source.
// A file that is missing or damaged gives no information; that is never an error.
package debuginfo

import (
	"bytes"
	"cmp"
	"debug/elf"
	"io"
	"slices"
	"strings"
	"sync"

	"hoist/x86"
)

// SystemDir is where the system keeps separate debug files.
const SystemDir = "/usr/lib/debug"

// A Module is an ELF file with its debug information, which is read when it is first needed.
type Module struct {
	file, debug *elfFile // debug is file itself unless there is a separate one
	symbols     func() []elf.Symbol
	dwarf       func() *DWARF
	source      func() *sourceIndex
}

// Open looks for separate debug files beside the file, and in the given folders.
func Open(path string, debugDirs ...string) *Module { return newModule(openELF(path), debugDirs) }

// OpenImage is Open for a file that has been read.
func OpenImage(path string, contents []byte, debugDirs ...string) *Module {
	return newModule(parseELF(path, bytes.NewReader(contents)), debugDirs)
}

// DebugFiles returns the paths at which the separate debug file of an open file would be found. One that has
// its own DWARF has none.
func DebugFiles(path string, contents io.ReaderAt, debugDirs ...string) []string {
	defer ignorePanic()
	file := parseELF(path, contents)
	if file == nil || file.Section(".debug_info") != nil {
		return nil
	}
	linked, _ := file.linkedPaths(debugDirs)
	return append(pathsByID(file.buildID(), debugDirs), linked...)
}

func newModule(file *elfFile, debugDirs []string) *Module {
	m := &Module{file: file}
	m.dwarf = sync.OnceValue(func() *DWARF { return readWithShared(m.debug, debugDirs) })
	m.symbols, m.source = sync.OnceValue(m.readSymbols), sync.OnceValue(m.readSourceIndex)
	if m.file != nil && m.file.Section(".debug_info") == nil {
		m.debug = m.file.debugFile(debugDirs)
	}
	m.debug = cmp.Or(m.debug, m.file)
	return m
}

// Close closes the files.
func (m *Module) Close() {
	if m.file != nil {
		m.file.Close()
		m.debug.Close()
	}
}

// DWARF returns the module's entries, or nil.
func (m *Module) DWARF() *DWARF { return m.dwarf() }

// Functions returns the symbols of functions by address, and those at one address from the worst name to the best.
func (m *Module) Functions() []elf.Symbol { return m.symbols() }

func (m *Module) readSymbols() (symbols []elf.Symbol) {
	defer ignorePanic()
	if m.debug == nil {
		return nil
	}
	symbols, _ = m.debug.Symbols()
	symbols = slices.DeleteFunc(symbols, func(s elf.Symbol) bool {
		kind := elf.ST_TYPE(s.Info)
		return kind != elf.STT_FUNC && kind != elf.STT_GNU_IFUNC || s.Size == 0
	})
	// A stable sort of the symbols themselves would be most of the time that a report takes.
	order := make([]int32, len(symbols))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(i, j int32) int {
		if a, b := &symbols[i], &symbols[j]; a.Value != b.Value {
			return cmp.Compare(a.Value, b.Value)
		}
		return cmp.Or(len(symbols[j].Name)-len(symbols[i].Name), int(i-j))
	})
	sorted := make([]elf.Symbol, len(symbols))
	for to, from := range order {
		sorted[to] = symbols[from]
	}
	return sorted
}

// SymbolAt returns the name of the function that holds addr, or "".
func (m *Module) SymbolAt(addr x86.Addr) string {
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

// Code returns the bytes of the instruction at addr, and perhaps more.
func (m *Module) Code(addr x86.Addr) []byte {
	if m.file == nil {
		return nil
	}
	for _, p := range m.file.Progs {
		if offset := uint64(addr) - p.Vaddr; p.Type == elf.PT_LOAD && offset < p.Filesz {
			code := make([]byte, x86.MaxLen)
			n, _ := p.ReadAt(code, int64(offset))
			return code[:n]
		}
	}
	return nil
}
