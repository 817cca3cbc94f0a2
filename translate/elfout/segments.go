package elfout

import (
	"debug/elf"
	"encoding/binary"
	"slices"

	"hoist/x86"
	"hoist/x86/image"
)

const programHeaderSize = 56

// HeaderCount returns how many program headers the translation of img shows to the program: its
// own, and one each for the added segment, the unwind header and the table itself.
func HeaderCount(img *image.Image) int { return len(keptHeaders(img)) + 3 }

// HeaderSpace returns how many bytes the program headers of both views need. The kernel's has at most two more.
func HeaderSpace(img *image.Image) int { return (2*HeaderCount(img) + 2) * programHeaderSize }

// keptHeaders drops what is replaced, and the property note: that would claim support for
// indirect branch tracking, which the patched entries lack.
func keptHeaders(img *image.Image) []elf.ProgHeader {
	return slices.DeleteFunc(slices.Clone(img.Progs), func(p elf.ProgHeader) bool {
		return p.Type == elf.PT_PHDR || p.Type == elf.PT_GNU_EH_FRAME || p.Type == elf.PT_GNU_PROPERTY
	})
}

// redirectOwnHeader makes the mapped ELF header of a static program or a loader name the new table. They
// find their own program headers through it, and unwinders need to see the added segment.
func (f *File) redirectOwnHeader(original []byte) {
	const tableField, countField = 0x20, 0x38 // e_phoff and e_phnum
	if !f.isProgram() && !f.IsLoader || f.Original.Interp != "" {
		return
	}
	for _, p := range f.Original.Progs {
		if p.Type == elf.PT_LOAD && p.Off == 0 && p.Filesz >= countField+2 {
			binary.LittleEndian.PutUint64(original[tableField:], uint64(f.Headers)-p.Vaddr)
			binary.LittleEndian.PutUint16(original[countField:], uint16(HeaderCount(f.Original)))
		}
	}
}

// writeProgramHeaders writes the tables and returns the one that the ELF header is to name.
func (f *File) writeProgramHeaders(l layout) (addr x86.Addr, count int) {
	added := func(kind elf.ProgType, flags elf.ProgFlag, addr x86.Addr, size int, align uint64) elf.Prog64 {
		return elf.Prog64{
			Type: uint32(kind), Flags: uint32(flags), Off: f.offset(l, addr), Vaddr: uint64(addr), Paddr: uint64(addr),
			Filesz: uint64(size), Memsz: uint64(size), Align: align,
		}
	}
	write := func(at x86.Addr, rest []elf.Prog64) (x86.Addr, int) {
		table := append([]elf.Prog64{added(elf.PT_PHDR, elf.PF_R, at, (len(rest)+1)*programHeaderSize, 8)}, rest...)
		copy(f.Added.Bytes[at-f.Added.Addr:], encode(table))
		return at, len(table)
	}

	var table []elf.Prog64
	for _, p := range keptHeaders(f.Original) {
		table = append(table, elf.Prog64{
			Type: uint32(p.Type), Flags: uint32(p.Flags), Off: p.Off + l.original, Vaddr: p.Vaddr, Paddr: p.Paddr,
			Filesz: p.Filesz, Memsz: p.Memsz, Align: p.Align,
		})
	}
	size, data := len(f.Added.Bytes), f.Runtime.Addr+x86.Addr(f.RuntimeCode)
	if f.isProgram() {
		size = int(data - f.Added.Addr)
	}
	table = append(table,
		added(elf.PT_LOAD, elf.PF_R|elf.PF_X, f.Added.Addr, size, PageSize),
		added(elf.PT_GNU_EH_FRAME, elf.PF_R, f.UnwindHeader.Start, int(f.UnwindHeader.Size()), 4))
	addr, count = write(f.Headers, table)
	if !f.isProgram() {
		return addr, count
	}
	table = slices.DeleteFunc(table, func(p elf.Prog64) bool { return p.Type == uint32(elf.PT_INTERP) || p.Type == uint32(elf.PT_DYNAMIC) })
	runtime := added(elf.PT_LOAD, elf.PF_R|elf.PF_W, data, len(f.Runtime.Bytes)-int(f.RuntimeCode), PageSize)
	runtime.Memsz = uint64(f.listAddr() + PageSize - data)
	if table = append(table, runtime); f.Span != 0 {
		table = append(table, elf.Prog64{Type: uint32(elf.PT_LOAD), Vaddr: f.Span, Paddr: f.Span, Memsz: PageSize, Align: PageSize})
	}
	return write(addr+x86.Addr(count*programHeaderSize), table)
}
