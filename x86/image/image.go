// Package image reads an x86-64 ELF executable or shared library as the loader sees it.
//
// It takes a file's bytes and gives an immutable Image: memory by link-time address, symbols,
// relocations and unwind tables. Everything but the static symbol table comes from the program
// headers and the dynamic segment, so section headers are optional. Nothing is ever executed.
package image

import (
	"debug/elf"

	"hoist/x86"
	"hoist/x86/unwind"
)

// Image is a parsed ELF file. It is safe for concurrent use and must not be modified.
type Image struct {
	Path     string // as given to Open; empty after Parse
	Raw      []byte // the whole file
	Type     elf.Type
	Entry    x86.Addr
	Progs    []elf.ProgHeader
	Sections []elf.SectionHeader // empty if the file has none, or damaged ones
	Dynamic  []Dyn               // without the final DT_NULL

	Interp  string
	Soname  string
	Needed  []string
	Rpath   string
	Runpath string

	// Symbols holds the dynamic symbols at their own indexes, the null symbol included, and
	// then those of the static symbol table.
	Symbols []Symbol
	// Relocs holds every dynamic relocation, sorted by address. RELR entries appear as
	// R_X86_64_RELATIVE.
	Relocs []Reloc

	Init, Fini                         x86.Addr // zero if absent
	PreinitArray, InitArray, FiniArray []x86.Addr

	// Unwind is never nil. It is empty for a file without unwind tables.
	Unwind *unwind.Table

	loads   []segment // sorted by address
	relro   Range
	code    []Range
	byName  func() map[string]*Symbol // defined symbols, indexed on first use
	byAddr  []int32                   // defined symbols that have an address, by address and then preference
	dynsyms int
}

// Dyn is one entry of the dynamic segment.
type Dyn struct {
	Tag   elf.DynTag
	Value uint64
}

// Range is the addresses from Start up to, but not including, End.
type Range struct{ Start, End x86.Addr }

// Contains reports whether addr lies in r.
func (r Range) Contains(addr x86.Addr) bool { return r.Start <= addr && addr < r.End }

// Size returns the number of bytes in r.
func (r Range) Size() uint64 { return uint64(r.End - r.Start) }

// SymbolKind says what a symbol names.
type SymbolKind uint8

// The kinds of symbol.
const (
	NoType SymbolKind = iota // a plain label, a section or a file
	Func
	IFunc // Addr is that of the resolver
	Object
	TLS // Addr is an offset in the thread-local block
)

// Symbol is an entry of the dynamic or the static symbol table.
type Symbol struct {
	Name         string // without a version
	Version      string // of a dynamic symbol, such as GLIBC_2.14; empty if it has none
	Addr         x86.Addr
	Size         uint64
	Kind         SymbolKind
	Global       bool // global, weak or unique
	Weak         bool
	Defined      bool
	Dynamic      bool // from the dynamic symbol table
	Exported     bool // other modules can bind to it
	Interposable bool // another module's definition may replace it in this module's references
	Inferred     bool // from the code, and not in the file

	absolute bool // a number or a version's name, which is neither defined here nor imported
}

// Reloc is a dynamic relocation.
type Reloc struct {
	Addr   x86.Addr
	Addend int64
	Sym    uint32 // index in Image.Symbols; zero for none
	Type   elf.R_X86_64
}
