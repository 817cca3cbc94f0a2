package elfout

import (
	"debug/elf"
	"slices"

	"hoist/abi"
	"hoist/x86"
	"hoist/x86/image"
)

func (f *File) isProgram() bool { return len(f.Runtime.Bytes) > 0 }

// withDebuggerCode writes the instructions that gdb stops at, and returns the file with their names.
func (f File) withDebuggerCode() *File {
	if !f.isProgram() {
		return &f
	}
	start := f.Headers + x86.Addr(abi.DebuggerOffset(uint64(HeaderCount(f.Original))))
	copy(f.Added.Bytes[start-f.Added.Addr:], append([]byte(abi.DebuggerCode), encode(f.listAddr())...))
	part := func(offset, size uint64) image.Range {
		return image.Range{Start: start + x86.Addr(offset), End: start + x86.Addr(offset+size)}
	}
	f.Sections = slices.Insert(slices.Clone(f.Sections), 0, Section{".hoist.debugger", part(0, uint64(len(abi.DebuggerCode))), true})
	f.Symbols = slices.Clip(f.Symbols)
	for _, stub := range abi.DebuggerStubs {
		f.Symbols = append(f.Symbols, Symbol{stub.Name, part(stub.Offset, stub.Size)})
	}
	return &f
}

// listAddr returns where the debugger's list of libraries is: in a zeroed page after the runtime.
func (f *File) listAddr() x86.Addr { return f.Runtime.Addr + x86.Addr(f.RuntimeSize) }

func (f *File) listSection(l layout, names *stringTable) elf.Section64 {
	return elf.Section64{
		Name: names.add(".hoist.libraries"), Type: uint32(elf.SHT_NOBITS), Flags: uint64(elf.SHF_ALLOC | elf.SHF_WRITE),
		Addr: uint64(f.listAddr()), Off: f.offset(l, f.listAddr()), Size: PageSize, Addralign: 8,
	}
}

// listSymbol is the last symbol of a program, and its only global one.
func (f *File) listSymbol(section int, names *stringTable) elf.Sym64 {
	return elf.Sym64{
		Name: names.add(abi.DebuggerList), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_OBJECT),
		Shndx: uint16(section), Value: uint64(f.listAddr()),
	}
}
