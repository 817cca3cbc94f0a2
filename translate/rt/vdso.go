package rt

import (
	"debug/elf"
	"syscall"

	"golang.org/x/sys/unix"

	"hoist/translate/rt/kernel"
	"hoist/translate/rt/sys"
)

// The vDSO is code of the kernel's that answers some system calls in user space. It is not
// translated, so its symbols are made to lead to stubs that check a call's buffers first.
// Every C library finds the functions through those symbols, however it is linked.

// VDSOFunctions lists those that write to memory. Each takes its system call's arguments, of which
// only the first two can be pointers.
var VDSOFunctions = [...]struct {
	name   string
	number uintptr
}{
	{"clock_gettime", syscall.SYS_CLOCK_GETTIME}, {"clock_getres", syscall.SYS_CLOCK_GETRES},
	{"gettimeofday", syscall.SYS_GETTIMEOFDAY}, {"time", syscall.SYS_TIME},
	{"getcpu", unix.SYS_GETCPU}, {"getrandom", unix.SYS_GETRANDOM},
}

// VDSOStubs has the address of each function's stub. The linker fills it in.
var VDSOStubs *[len(VDSOFunctions)]sys.Addr

// VDSOTargets is where each stub goes on.
var VDSOTargets [len(VDSOFunctions)]sys.Addr

// CheckVDSOCall is called by a stub, with its index in AX.
func CheckVDSOCall(r *Regs) {
	from := r.frame()
	from.PC, from.SP = *sys.At[sys.Addr](from.SP), from.SP+8 // the stub's caller
	kernel.Visitor(func(b kernel.Buffer) bool {
		return checkRange(from, Access{Addr: b.Addr, Size: b.Size, Write: b.Write, ByKernel: true})
	}).Visit(VDSOFunctions[r.AX].number, &kernel.Args{r.DI, r.SI, r.DX})
}

// redirectVDSO must run before the C library looks at the auxiliary vector. If the vDSO cannot be
// changed, it is hidden, and the C library makes real system calls, which are checked too.
func redirectVDSO(aux sys.Addr) {
	const atIgnore, atSysinfoEhdr = 1, 33
	for ; sys.At[auxEntry](aux).kind != atNull; aux += 16 {
		if entry := sys.At[auxEntry](aux); entry.kind == atSysinfoEhdr && entry.value != 0 && !redirectSymbols(sys.Addr(entry.value)) {
			entry.kind = atIgnore
		}
	}
}

// redirectSymbols relies on the vDSO being mapped as a whole file, which ends in its section headers.
func redirectSymbols(base sys.Addr) bool {
	const code = syscall.PROT_READ | syscall.PROT_EXEC
	header := sys.At[elf.Header64](base)
	size := sys.RoundUp(uintptr(header.Shoff)+uintptr(header.Shnum)*uintptr(header.Shentsize), sys.PageSize)
	if sys.Call(syscall.SYS_MPROTECT, uintptr(base), size, code|syscall.PROT_WRITE).Failed() {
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
			for k := range VDSOFunctions {
				if name == VDSOFunctions[k].name {
					VDSOTargets[k], s.Value = bias+sys.Addr(s.Value), uint64(VDSOStubs[k]-bias)
				}
			}
		}
	}
	sys.Call(syscall.SYS_MPROTECT, uintptr(base), size, code)
	return found
}
