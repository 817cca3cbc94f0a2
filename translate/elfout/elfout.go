// Package elfout writes a translated ELF file: the original's loaded bytes, with a few patches,
// and the segments that the translator adds.
//
// The file is a new ELF header, then the original file, then the added segments, then symbols and
// section headers. The new header is not mapped, so in memory the original image is whole, down to
// its own header and program headers, except that a static program's or a loader's header names the new table.
package elfout

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"

	"hoist/internal/spill"
	"hoist/x86"
	"hoist/x86/image"
)

// PageSize is the alignment of the added segments.
const PageSize = 4096

// A Patch overwrites bytes of the original image.
type Patch struct {
	Addr  x86.Addr
	Bytes []byte
}

// A Segment is bytes to be mapped at a page boundary above the original image.
type Segment struct {
	Addr  x86.Addr
	Bytes []byte
}

// A Section names part of an added segment for debuggers and profilers.
type Section struct {
	Name string
	image.Range
	Code bool
}

// Unloaded is a section that only debuggers read.
type Unloaded struct {
	Name  string
	Bytes []byte
}

// A Symbol names a function in an added section.
type Symbol struct {
	Name string
	image.Range
}

// File is what a translated file consists of.
type File struct {
	Original *image.Image
	Scratch  *spill.File // for a copy of it; may be nil
	Patches  []Patch
	Added    Segment
	// Runtime is empty in a library. Its first RuntimeCode bytes continue Added, and the rest is
	// data, zeroed up to RuntimeSize. It starts the loader itself. So only the kernel's program
	// headers list its data, and only the program's own list the interpreter and the dynamic section.
	Runtime                  Segment
	RuntimeCode, RuntimeSize uint64
	Entry                    x86.Addr
	IsLoader                 bool
	// Span, if it is not 0, is where the kernel is to map one more page of a program.
	Span uint64
	// Headers is where Added has HeaderSpace bytes for program headers. The program's own come first.
	Headers      x86.Addr
	UnwindHeader image.Range
	Sections     []Section
	Symbols      []Symbol
	Variables    []elf.Symbol // of the original
	Unloaded     []Unloaded
}

// FirstFreeAddr returns where the added segment goes.
func FirstFreeAddr(img *image.Image) x86.Addr { return PageAlign(img.Span().End) }

// PageAlign rounds an address or offset up to a page boundary.
func PageAlign[T ~uint64](n T) T { return (n + PageSize - 1) &^ (PageSize - 1) }

// layout holds the file offsets of the parts.
type layout struct{ original, added, runtime, tail uint64 }

func (f *File) layout() (l layout, loadedSize uint64) {
	l.original = PageSize
	for _, p := range f.Original.Progs {
		if p.Type == elf.PT_LOAD {
			// Older loaders want offsets and addresses to agree modulo the segment's alignment.
			l.original = max(l.original, PageAlign(min(p.Align, 2<<20)))
			if p.Filesz > 0 { // a segment of nothing but zeros may have any offset
				loadedSize = max(loadedSize, p.Off+p.Filesz)
			}
		}
	}
	l.added = PageAlign(l.original + loadedSize)
	l.runtime = PageAlign(l.added + uint64(len(f.Added.Bytes)))
	l.tail = PageAlign(l.runtime + uint64(len(f.Runtime.Bytes)))
	return l, loadedSize
}

// offset returns the file offset of an address in an added segment.
func (f *File) offset(l layout, addr x86.Addr) uint64 {
	if f.isProgram() && addr >= f.Runtime.Addr {
		return l.runtime + uint64(addr-f.Runtime.Addr)
	}
	return l.added + uint64(addr-f.Added.Addr)
}

// WriteTo writes the file. It fills in the program headers in f.Added.
func (f *File) WriteTo(w io.Writer) (int64, error) {
	l, loadedSize := f.layout()
	original := spill.Clone(f.Scratch, f.Original.Raw[:loadedSize])
	for _, patch := range f.Patches {
		offset, _ := f.Original.Offset(patch.Addr)
		copy(original[offset:], patch.Bytes)
	}
	tableAddr, tableCount := f.writeProgramHeaders(l)
	f.redirectOwnHeader(original)
	tail, sectionCount := f.sectionTail(l)

	var header elf.Header64
	if _, err := binary.Decode(f.Original.Raw, binary.LittleEndian, &header); err != nil {
		return 0, err
	}
	header.Entry = uint64(f.Entry)
	header.Phoff, header.Phnum = f.offset(l, tableAddr), uint16(tableCount)
	header.Shentsize, header.Shnum, header.Shstrndx = sectionHeaderSize, uint16(sectionCount), uint16(sectionCount-1)
	header.Shoff = l.tail + uint64(len(tail)-sectionCount*sectionHeaderSize)

	var written int64
	for _, part := range []struct {
		offset uint64
		bytes  []byte
	}{{0, encode(header)}, {l.original, original}, {l.added, f.Added.Bytes}, {l.runtime, f.Runtime.Bytes}, {l.tail, tail}} {
		gap := make([]byte, part.offset-uint64(written))
		n, err := io.Copy(w, io.MultiReader(bytes.NewReader(gap), bytes.NewReader(part.bytes)))
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// encode encodes one of debug/elf's fixed-size records, or a slice of them.
func encode(record any) []byte {
	out, _ := binary.Append(nil, binary.LittleEndian, record)
	return out
}
