package objects

import (
	"cmp"
	"debug/elf"
	"slices"

	"hoist/abi"
	"hoist/x86"
	"hoist/x86/debuginfo"
	"hoist/x86/image"
)

// Any other section may be a linker set, which the program walks from one variable to the next.
var variableSections = []string{".data", ".bss", ".ldata", ".lbss"}
var constantSections = []string{".rodata", ".data.rel.ro", ".lrodata"}

// widestPadding is more than a compiler leaves before a variable of its own accord.
const widestPadding = 32

func (m *Map) findGlobals(img *image.Image, symbols []elf.Symbol) {
	for _, s := range img.Symbols {
		if s.Dynamic && s.Defined && s.Kind == image.Object && s.Size > 0 {
			symbols = append(symbols, elf.Symbol{Name: s.Name, Value: uint64(s.Addr), Size: s.Size})
		}
	}
	var all []piece
	for _, section := range img.Sections {
		bounds := image.Range{Start: x86.Addr(section.Addr), End: x86.Addr(section.Addr + section.Size)}
		writable := slices.Contains(variableSections, section.Name)
		if !writable && !slices.Contains(constantSections, section.Name) || !img.Mapped(bounds.Start) || bounds.End > img.Span().End {
			continue
		}
		all = append(all, m.globalsIn(img, bounds, symbols, writable)...)
		if writable && m.Data.Start == 0 {
			m.Data = image.Range{Start: bounds.Start, End: img.Span().End}
		}
	}
	m.Globals = listOf(merge(all))
}

func (m *Map) globalsIn(img *image.Image, section image.Range, symbols []elf.Symbol, writable bool) (pieces []piece) {
	for _, s := range symbols {
		if start := x86.Addr(s.Value); section.Contains(start) && s.Size > 0 && s.Size <= uint64(section.End-start) {
			pieces = append(pieces, m.globalOf(s))
		}
	}
	pieces = merge(pieces)
	// Programs copy and scan their data from the linker's symbol for its start. The first variable there is the C library's.
	if writable && len(pieces) > 0 && pieces[0].Start == int64(section.Start) && pieces[0].Line == 0 {
		pieces = pieces[1:]
	}
	for i := range pieces {
		p, next, isLast := &pieces[i], int64(section.End), i+1 == len(pieces)
		if !isLast {
			next = pieces[i+1].Start
		}
		gap := next - p.End()
		following := img.At(x86.Addr(p.End()))
		switch {
		case !p.exact && slices.ContainsFunc(following[:min(int64(len(following)), gap, widestPadding)], func(b byte) bool { return b != 0 }):
			p.Reach += uint32(gap) // the symbol may leave out a flexible array's elements
		case !writable || p.Line == 0 || gap >= widestPadding: // constants, and code with no DWARF, may have data with no symbol
		case isLast && section.End == img.Span().End:
			p.Padding = widestPadding
		case isLast || pieces[i+1].Line != 0:
			p.Padding = uint16(gap)
		}
	}
	return pieces
}

// globalOf takes the size from the symbol, since a structure may be larger than its type.
func (m *Map) globalOf(s elf.Symbol) piece {
	var v debuginfo.Variable
	if m.variables != nil {
		v = m.variables.Globals[x86.Addr(s.Value)]
	}
	if v.Size != int64(s.Size) {
		v.Type = debuginfo.Type{Size: int64(s.Size)}
	}
	v.Name = cmp.Or(v.Name, s.Name)
	p := newPiece(int64(s.Value), &v)
	p.certain, p.exact = true, p.Kind != abi.Record
	return p
}
