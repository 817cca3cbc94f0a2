package elfout

import (
	"debug/elf"

	"hoist/x86"
)

func (f *File) isProgram() bool { return len(f.Runtime.Bytes) > 0 }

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
		Name: names.add("_r_debug"), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_OBJECT),
		Shndx: uint16(section), Value: uint64(f.listAddr()),
	}
}
