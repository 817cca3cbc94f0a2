package process

import (
	"debug/elf"
	"syscall"

	"hoist/internal/kernel"
	"hoist/internal/sys"
	"hoist/rt/mem"
)

// The vDSO is code of the kernel's that answers some system calls in user space. It is not
// translated, so its symbols are made to lead to stubs that check a call's buffers first.
// Every C library finds the functions through those symbols, however it is linked.

// VDSOStubs has the address of each function's stub. The linker fills it in.
var VDSOStubs *[len(kernel.VDSOFunctions)]sys.Addr

// VDSOTargets holds the vDSO function that each stub jumps to.
var VDSOTargets [len(kernel.VDSOFunctions)]sys.Addr

// redirectVDSO must run before the C library looks at the auxiliary vector. If the vDSO cannot be
// changed, it is hidden, and the C library makes real system calls, which are checked too.
func redirectVDSO(aux sys.Addr) {
	const atIgnore, atSysinfoEhdr = 1, 33
	if entry := findAux(aux, atSysinfoEhdr); entry.value != 0 && !redirectSymbols(sys.Addr(entry.value)) {
		entry.kind = atIgnore
	}
}

// redirectSymbols relies on the vDSO being mapped as a whole file, which ends in its section headers.
func redirectSymbols(base sys.Addr) bool {
	const code = syscall.PROT_READ | syscall.PROT_EXEC
	header := sys.At[elf.Header64](base)
	size := sys.RoundUp(uintptr(header.Shoff)+uintptr(header.Shnum)*uintptr(header.Shentsize), sys.PageSize)
	if !mem.Protect(base, size, code|syscall.PROT_WRITE) {
		return false
	}
	sections, found := sys.Slice[elf.Section64](base+sys.Addr(header.Shoff), uintptr(header.Shnum)), false
	for i := range sections {
		table := &sections[i]
		if elf.SectionType(table.Type) != elf.SHT_DYNSYM {
			continue
		}
		found = true
		bias, names := base+sys.Addr(table.Off-table.Addr), base+sys.Addr(sections[table.Link].Off)
		symbols := sys.Slice[elf.Sym64](base+sys.Addr(table.Off), uintptr(table.Size/elf.Sym64Size))
		for j := range symbols {
			s := &symbols[j]
			name := sys.CString(names + sys.Addr(s.Name))
			if rest, isPrefixed := sys.CutPrefix(name, "__vdso_"); isPrefixed {
				name = rest
			}
			for k := range kernel.VDSOFunctions {
				if name == kernel.VDSOFunctions[k].Name {
					VDSOTargets[k], s.Value = bias+sys.Addr(s.Value), uint64(VDSOStubs[k]-bias)
				}
			}
		}
	}
	mem.Protect(base, size, code)
	return found
}
