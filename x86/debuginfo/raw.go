package debuginfo

import (
	"bytes"
	"debug/elf"
	"path/filepath"
	"slices"
)

// Section returns the unpacked contents of a section of the file that has the DWARF, or nil.
func (m *Module) Section(name string) []byte {
	defer ignorePanic()
	if m.debug == nil {
		return nil
	}
	return m.debug.data(name)
}

// SharedLink returns the contents of .gnu_debugaltlink for a copy of the DWARF in any folder, or nil.
func (m *Module) SharedLink() []byte {
	name, id, found := bytes.Cut(m.Section(".gnu_debugaltlink"), []byte{0})
	if !found {
		return nil
	}
	path := string(name)
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(m.debug.folder, path))
	}
	return slices.Concat([]byte(path), []byte{0}, id)
}

// Variables returns the symbols of data.
func (m *Module) Variables() (symbols []elf.Symbol) {
	defer ignorePanic()
	symbols, _ = m.debug.Symbols()
	return slices.DeleteFunc(symbols, func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) != elf.STT_OBJECT || s.Section == elf.SHN_UNDEF })
}
