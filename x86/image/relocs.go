package image

import (
	"cmp"
	"debug/elf"
	"math/bits"
	"slices"
	"sort"

	"hoist/x86"
)

// debug/elf has no names for these tags.
const (
	dtRelrSize elf.DynTag = 35
	dtRelr     elf.DynTag = 36
)

func (img *Image) readRelocs() error {
	if img.Dynamic == nil {
		img.findStaticRelocs()
	}
	for _, kind := range []struct {
		addr, size elf.DynTag
		read       func([]byte) error
	}{
		{dtRelr, dtRelrSize, img.readRelr},
		{elf.DT_RELA, elf.DT_RELASZ, img.readRela},
		{elf.DT_JMPREL, elf.DT_PLTRELSZ, img.readRela},
	} {
		_, table, err := img.dynTable(kind.addr, kind.size)
		if err == nil {
			err = kind.read(table)
		}
		if err != nil {
			return err
		}
	}
	slices.SortFunc(img.Relocs, func(a, b Reloc) int { return cmp.Compare(a.Addr, b.Addr) })
	img.Relocs = slices.Compact(img.Relocs) // DT_RELA may include DT_JMPREL
	return nil
}

func parseRela(entry []byte) Reloc {
	info := le.Uint64(entry[wordSize:])
	return Reloc{
		Addr: x86.Addr(le.Uint64(entry)), Addend: int64(le.Uint64(entry[2*wordSize:])),
		Sym: elf.R_SYM64(info), Type: elf.R_X86_64(elf.R_TYPE64(info)),
	}
}

// reserveRelocs makes room for more relocations, within the limit.
func (img *Image) reserveRelocs(count int) error {
	if total := len(img.Relocs) + count; total > MaxRelocs {
		return tooLarge("relocations", uint64(total), MaxRelocs)
	}
	img.Relocs = slices.Grow(img.Relocs, count)
	return nil
}

func (img *Image) readRela(table []byte) error {
	if err := img.reserveRelocs(len(table) / relaSize); err != nil {
		return err
	}
	for ; len(table) >= relaSize; table = table[relaSize:] {
		if r := parseRela(table); r.Type != elf.R_X86_64_NONE {
			img.Relocs = append(img.Relocs, r)
		}
	}
	return nil
}

// readRelr expands packed relative relocations: an even word is an address, and an odd word is a
// bitmap of the 63 words that follow those already covered.
func (img *Image) readRelr(table []byte) error {
	var next x86.Addr
	for ; len(table) >= wordSize; table = table[wordSize:] {
		word := le.Uint64(table)
		bitmap, covered := word>>1, x86.Addr(63)
		if word&1 == 0 {
			next, bitmap, covered = x86.Addr(word), 1, 1
		}
		if err := img.reserveRelocs(bits.OnesCount64(bitmap)); err != nil {
			return err
		}
		for ; bitmap != 0; bitmap &= bitmap - 1 {
			addr := next + x86.Addr(bits.TrailingZeros64(bitmap)*wordSize)
			addend := img.At(addr)
			if len(addend) < wordSize {
				return damaged("a packed relocation at %#x lies outside the file", uint64(addr))
			}
			img.Relocs = append(img.Relocs, Reloc{Addr: addr, Addend: int64(le.Uint64(addend)), Type: elf.R_X86_64_RELATIVE})
		}
		next += covered * wordSize
	}
	return nil
}

// findStaticRelocs finds the IRELATIVE relocations of a static program. No header points to them,
// since its start-up code applies them itself, but linkers put them early in the first segment.
func (img *Image) findStaticRelocs() {
	const searched = 1 << 16
	data := img.loads[0].data
	for data = data[:min(len(data), searched)]; len(data) >= relaSize; data = data[wordSize:] {
		r := parseRela(data)
		if r.Type == elf.R_X86_64_IRELATIVE && r.Sym == 0 && img.Mapped(r.Addr) && img.Executable(x86.Addr(r.Addend)) {
			img.Relocs = append(img.Relocs, r)
		}
	}
}

// RelocsIn returns the relocations whose addresses lie in r.
func (img *Image) RelocsIn(r Range) []Reloc {
	rest := img.relocsFrom(r.Start)
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Addr >= r.End })]
}

func (img *Image) relocsFrom(addr x86.Addr) []Reloc {
	return img.Relocs[sort.Search(len(img.Relocs), func(i int) bool { return img.Relocs[i].Addr >= addr }):]
}

// RelocAt returns the relocation at addr, or nil.
func (img *Image) RelocAt(addr x86.Addr) *Reloc {
	if rest := img.relocsFrom(addr); len(rest) > 0 && rest[0].Addr == addr {
		return &rest[0]
	}
	return nil
}

// Target returns the link-time address in this image that a relocation refers to, if any.
// For IRELATIVE that is the resolver. A symbol is taken to bind to this image's own definition.
func (img *Image) Target(r *Reloc) (addr x86.Addr, ok bool) {
	switch r.Type {
	case elf.R_X86_64_RELATIVE, elf.R_X86_64_IRELATIVE:
		return x86.Addr(r.Addend), true
	case elf.R_X86_64_64, elf.R_X86_64_GLOB_DAT, elf.R_X86_64_JMP_SLOT:
		if sym := &img.Symbols[r.Sym]; sym.Defined {
			return sym.Addr + x86.Addr(r.Addend), true
		}
	}
	return 0, false
}

// Pointer returns the link-time value that the word at addr has after relocation. It fails if
// that is decided at run time: by an import, an interposable symbol or a resolver. A word with no
// relocation yields its bytes, which in a position-independent image are not an address.
func (img *Image) Pointer(addr x86.Addr) (value x86.Addr, ok bool) {
	if r := img.RelocAt(addr); r != nil {
		if sym := &img.Symbols[r.Sym]; sym.Interposable || sym.Kind == IFunc || r.Type == elf.R_X86_64_IRELATIVE {
			return 0, false
		}
		return img.Target(r)
	}
	if data := img.At(addr); len(data) >= wordSize {
		return x86.Addr(le.Uint64(data)), true
	}
	return 0, false
}

// SlotSymbol returns the symbol whose address the loader stores at slot, or nil. For an IRELATIVE
// slot it is the IFUNC symbol of the resolver, if there is one.
func (img *Image) SlotSymbol(slot x86.Addr) *Symbol {
	r := img.RelocAt(slot)
	if r == nil {
		return nil
	}
	switch r.Type {
	case elf.R_X86_64_64, elf.R_X86_64_GLOB_DAT, elf.R_X86_64_JMP_SLOT:
		if r.Sym != 0 && r.Addend == 0 {
			return &img.Symbols[r.Sym]
		}
	case elf.R_X86_64_IRELATIVE:
		for sym := range img.SymbolsAt(x86.Addr(r.Addend)) {
			if sym.Kind == IFunc {
				return sym
			}
		}
	}
	return nil
}

// SlotName returns the name of SlotSymbol(slot), or "".
func (img *Image) SlotName(slot x86.Addr) string {
	if sym := img.SlotSymbol(slot); sym != nil {
		return sym.Name
	}
	return ""
}
