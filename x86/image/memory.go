package image

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"iter"
	"slices"

	"hoist/x86"
)

// segment is a loadable segment. Past its data it holds zeros.
type segment struct {
	Range
	data  []byte
	flags elf.ProgFlag
}

func extent(start, size uint64) Range { return Range{x86.Addr(start), x86.Addr(start + size)} }

func (img *Image) segmentAt(addr x86.Addr) *segment {
	for i := range img.loads {
		if s := &img.loads[i]; s.Contains(addr) {
			return s
		}
	}
	return nil
}

// At returns the file's bytes from addr to the end of its segment, before relocation.
// It returns nil if the file has no byte for addr.
func (img *Image) At(addr x86.Addr) []byte {
	if s := img.segmentAt(addr); s != nil && uint64(addr-s.Start) < uint64(len(s.data)) {
		return s.data[addr-s.Start:]
	}
	return nil
}

// Bytes returns the file's bytes in r, or nil if it does not hold them all in one segment.
func (img *Image) Bytes(r Range) []byte {
	if data := img.At(r.Start); r.Size() <= uint64(len(data)) {
		return data[:r.Size()]
	}
	return nil
}

// Offset returns the file offset of the byte at addr.
func (img *Image) Offset(addr x86.Addr) (offset uint64, ok bool) {
	for _, p := range img.Progs {
		if p.Type == elf.PT_LOAD && extent(p.Vaddr, p.Filesz).Contains(addr) {
			return p.Off + uint64(addr) - p.Vaddr, true
		}
	}
	return 0, false
}

// Span returns the smallest range that holds every loadable segment.
func (img *Image) Span() Range { return Range{img.loads[0].Start, img.loads[len(img.loads)-1].End} }

// Mapped reports whether addr lies in a loadable segment.
func (img *Image) Mapped(addr x86.Addr) bool { return img.segmentAt(addr) != nil }

// Executable reports whether addr lies in an executable segment.
func (img *Image) Executable(addr x86.Addr) bool {
	s := img.segmentAt(addr)
	return s != nil && s.flags&elf.PF_X != 0
}

// Writable reports whether the program can write to addr once it has been relocated.
func (img *Image) Writable(addr x86.Addr) bool {
	s := img.segmentAt(addr)
	return s != nil && s.flags&elf.PF_W != 0 && !img.relro.Contains(addr)
}

// ReadOnly reports whether addr is mapped and constant once relocated. That includes RELRO data.
func (img *Image) ReadOnly(addr x86.Addr) bool { return img.Mapped(addr) && !img.Writable(addr) }

// PositionIndependent reports whether the image may be loaded at any address.
func (img *Image) PositionIndependent() bool { return img.Type == elf.ET_DYN }

// Prog returns the first program header of a type, or nil.
func (img *Image) Prog(kind elf.ProgType) *elf.ProgHeader {
	if i := slices.IndexFunc(img.Progs, func(p elf.ProgHeader) bool { return p.Type == kind }); i >= 0 {
		return &img.Progs[i]
	}
	return nil
}

// Section returns the first section with a name, or nil.
func (img *Image) Section(name string) *elf.SectionHeader {
	if i := slices.IndexFunc(img.Sections, func(s elf.SectionHeader) bool { return s.Name == name }); i >= 0 {
		return &img.Sections[i]
	}
	return nil
}

// Code returns, in order, the disjoint ranges that may hold instructions: the executable
// sections or, without usable section headers, the executable segments. Bytes succeeds on each.
func (img *Image) Code() []Range { return img.code }

// Data returns, in order, the ranges of the file's loaded bytes that lie outside Code.
func (img *Image) Data() []Range {
	var data []Range
	code := img.code
	for _, s := range img.loads {
		rest := extent(uint64(s.Start), uint64(len(s.data)))
		for ; len(code) > 0 && code[0].Start < rest.End; code = code[1:] {
			data = append(data, Range{rest.Start, code[0].Start})
			rest.Start = code[0].End
		}
		data = append(data, rest)
	}
	return slices.DeleteFunc(data, func(r Range) bool { return r.Size() == 0 })
}

// FindText returns the address at which Data first holds some bytes, or zero.
func (img *Image) FindText(text string) x86.Addr {
	for _, span := range img.Data() {
		if i := bytes.Index(img.Bytes(span), []byte(text)); i >= 0 {
			return span.Start + x86.Addr(i)
		}
	}
	return 0
}

func (img *Image) findCode() error {
	if img.code = img.executableSections(); img.code == nil {
		for _, s := range img.loads {
			if s.flags&elf.PF_X != 0 && len(s.data) > 0 {
				img.code = append(img.code, extent(uint64(s.Start), uint64(len(s.data))))
			}
		}
	}
	if n := len(img.code); n > 0 {
		if span := uint64(img.code[n-1].End - img.code[0].Start); span > MaxCodeSpan {
			return tooLarge("bytes from the first instruction to the last", span, MaxCodeSpan)
		}
	}
	return nil
}

// executableSections returns nil if the section headers disagree with the segments.
func (img *Image) executableSections() []Range {
	const wanted = elf.SHF_ALLOC | elf.SHF_EXECINSTR
	var code []Range
	for _, s := range img.Sections {
		if s.Flags&wanted == wanted && s.Size > 0 {
			code = append(code, extent(s.Addr, s.Size))
		}
	}
	slices.SortFunc(code, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	for i, r := range code {
		if !img.Executable(r.Start) || img.Bytes(r) == nil || i > 0 && r.Start < code[i-1].End {
			return nil
		}
	}
	return code
}

// Words yields the address and the bytes, before relocation, of each aligned word in a range.
func (img *Image) Words(span Range) iter.Seq2[x86.Addr, x86.Addr] {
	return func(yield func(slot, word x86.Addr) bool) {
		data := img.Bytes(span)
		for i := int(-span.Start % wordSize); i+wordSize <= len(data); i += wordSize {
			if !yield(span.Start+x86.Addr(i), x86.Addr(binary.LittleEndian.Uint64(data[i:]))) {
				return
			}
		}
	}
}
