package image

import (
	"cmp"
	"debug/elf"
	"errors"
	"iter"
	"slices"
	"sort"
	"strings"
	"sync"

	"hoist/x86"
)

func (img *Image) readSymbols() error {
	if err := img.readDynamicSymbols(); err != nil {
		return err
	}
	if len(img.Symbols) == 0 {
		img.Symbols = []Symbol{{}}
	}
	img.dynsyms = len(img.Symbols)
	for _, r := range img.Relocs {
		if int(r.Sym) >= img.dynsyms {
			return damaged("the relocation at %#x names a symbol that does not exist", uint64(r.Addr))
		}
	}
	if err := img.readStaticSymbols(); err != nil {
		return err
	}
	img.indexSymbols()
	return nil
}

func (img *Image) readDynamicSymbols() error {
	addr, ok := img.DynValue(elf.DT_SYMTAB)
	if !ok {
		return nil
	}
	count := img.countDynamicSymbols()
	table := img.Bytes(extent(addr, count*symSize))
	if table == nil {
		return damaged("the dynamic symbols lie outside the file")
	}
	_, nameBytes, err := img.dynTable(elf.DT_STRTAB, elf.DT_STRSZ)
	if err != nil {
		return err
	}
	names := img.newStringTable(nameBytes)
	if err := img.addSymbols(table, names, true); err != nil {
		return err
	}
	img.readVersions(names)
	return names.err
}

// countDynamicSymbols finds the length of a table that no tag gives: it is just long enough for
// the hash tables and the relocations.
func (img *Image) countDynamicSymbols() uint64 {
	count := max(1, countGNUHashed(img.dynData(elf.DT_GNU_HASH)))
	if table := img.dynData(elf.DT_HASH); len(table) >= 8 {
		count = max(count, uint64(le.Uint32(table[4:])))
	}
	for _, r := range img.Relocs {
		count = max(count, uint64(r.Sym)+1)
	}
	return count
}

// countGNUHashed follows the last chain of a GNU hash table to its end, which has its low bit set.
func countGNUHashed(table []byte) uint64 {
	const headerWords = 4
	words := uint64(len(table) / 4)
	if words < headerWords {
		return 0
	}
	word := func(i uint64) uint64 { return uint64(le.Uint32(table[4*i:])) }
	firstHashed, buckets := word(1), headerWords+2*word(2)
	chains := buckets + word(0)
	last := uint64(0)
	for i := buckets; i < min(chains, words); i++ {
		last = max(last, word(i))
	}
	if last < firstHashed {
		return firstHashed
	}
	for i := chains + last - firstHashed; i < words && word(i)&1 == 0; i++ {
		last++
	}
	return last + 1
}

// readStaticSymbols ignores a damaged table, since the program runs without it.
func (img *Image) readStaticSymbols() error {
	i := slices.IndexFunc(img.Sections, func(s elf.SectionHeader) bool { return s.Type == elf.SHT_SYMTAB })
	if i < 0 || int(img.Sections[i].Link) >= len(img.Sections) {
		return nil
	}
	symtab, strtab := img.Sections[i], img.Sections[img.Sections[i].Link]
	table, _ := img.fileBytes(symtab.Offset, symtab.Size)
	names, _ := img.fileBytes(strtab.Offset, strtab.Size)
	err := img.addSymbols(table, img.newStringTable(names), false)
	if errors.Is(err, ErrDamaged) {
		img.Symbols = img.Symbols[:img.dynsyms]
		return nil
	}
	return err
}

func (img *Image) addSymbols(table []byte, names *stringTable, dynamic bool) error {
	count := len(table) / symSize
	if count > MaxSymbols {
		return tooLarge("symbols", uint64(count), MaxSymbols)
	}
	img.Symbols = slices.Grow(img.Symbols, count)
	preemptible := img.IsLibrary() && !img.hasDynFlag(elf.DF_SYMBOLIC, elf.DT_SYMBOLIC)
	for ; len(table) >= symSize; table = table[symSize:] {
		binding, visibility := elf.ST_BIND(table[4]), elf.ST_VISIBILITY(table[5])
		section := elf.SectionIndex(le.Uint16(table[6:]))
		sym := Symbol{
			Addr: x86.Addr(le.Uint64(table[8:])), Size: le.Uint64(table[16:]), Kind: symbolKind(elf.ST_TYPE(table[4])),
			Global: binding != elf.STB_LOCAL, Weak: binding == elf.STB_WEAK, Dynamic: dynamic,
			Defined: section != elf.SHN_UNDEF && section != elf.SHN_ABS, absolute: section == elf.SHN_ABS,
		}
		sym.Name, _, _ = strings.Cut(names.at(uint64(le.Uint32(table))), "@")
		sym.Exported = dynamic && sym.Defined && sym.Global && (visibility == elf.STV_DEFAULT || visibility == elf.STV_PROTECTED)
		sym.Interposable = sym.Exported && preemptible && visibility == elf.STV_DEFAULT
		img.Symbols = append(img.Symbols, sym)
	}
	return names.err
}

func symbolKind(t elf.SymType) SymbolKind {
	switch t {
	case elf.STT_FUNC:
		return Func
	case elf.STT_GNU_IFUNC:
		return IFunc
	case elf.STT_OBJECT, elf.STT_COMMON:
		return Object
	case elf.STT_TLS:
		return TLS
	}
	return NoType
}

func (img *Image) indexSymbols() {
	for i := range img.Symbols {
		if sym := &img.Symbols[i]; sym.Defined && sym.Name != "" && sym.Kind != TLS {
			img.byAddr = append(img.byAddr, int32(i))
		}
	}
	slices.SortFunc(img.byAddr, func(i, j int32) int {
		a, b := &img.Symbols[i], &img.Symbols[j]
		if a.Addr != b.Addr {
			return cmp.Compare(a.Addr, b.Addr)
		}
		return cmp.Or(cmp.Compare(a.aliasRank(), b.aliasRank()), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(i, j))
	})
	img.byName = sync.OnceValue(func() map[string]*Symbol {
		byName := make(map[string]*Symbol, len(img.Symbols))
		for i := range img.Symbols {
			sym := &img.Symbols[i]
			if old := byName[sym.Name]; sym.Defined && (old == nil || sym.Global && !old.Global) {
				byName[sym.Name] = sym
			}
		}
		return byName
	})
}

// WithSymbols returns a copy of the image that has some more static symbols.
func (img *Image) WithSymbols(more []Symbol) *Image {
	named := *img
	named.Symbols, named.byAddr = slices.Concat(img.Symbols, more), nil
	named.indexSymbols()
	return &named
}

// aliasRank orders aliases, best first, so that a user sees malloc and not __libc_malloc.
func (s *Symbol) aliasRank() int {
	rank := len(s.Name) - len(strings.TrimLeft(s.Name, "_"))
	if !s.Global {
		rank += 1 << 8
	}
	if s.Kind == NoType {
		rank += 1 << 9
	}
	return rank
}

// Lookup returns a defined symbol with the given name, global if possible, or nil.
func (img *Image) Lookup(name string) *Symbol { return img.byName()[name] }

// SymbolsAt yields the symbols defined at addr, starting with the best name for it.
func (img *Image) SymbolsAt(addr x86.Addr) iter.Seq[*Symbol] {
	return func(yield func(*Symbol) bool) {
		first := sort.Search(len(img.byAddr), func(i int) bool { return img.Symbols[img.byAddr[i]].Addr >= addr })
		for _, i := range img.byAddr[first:] {
			if sym := &img.Symbols[i]; sym.Addr != addr || !yield(sym) {
				return
			}
		}
	}
}

// NameAt returns the best name of a symbol defined at addr, or "".
func (img *Image) NameAt(addr x86.Addr) string {
	for sym := range img.SymbolsAt(addr) {
		return sym.Name
	}
	return ""
}

// Imports returns the dynamic symbols that other modules must define.
func (img *Image) Imports() []*Symbol {
	var imports []*Symbol
	for i := range img.Symbols[:img.dynsyms] {
		if sym := &img.Symbols[i]; !sym.Defined && sym.Name != "" && !sym.absolute {
			imports = append(imports, sym)
		}
	}
	return imports
}
