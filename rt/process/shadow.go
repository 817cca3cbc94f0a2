package process

import (
	"debug/elf"
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/self"
	"hoist/rt/shadow"
	"hoist/rt/threads"
)

// wasUnlimited is the limit of the stack with which a program executes itself again. With none, the kernel lays out
// the address space in another way, and puts the program where it has no shadow.
const wasUnlimited = 1<<30 + 0x123000

// startShadow must come before the runtime maps anything. It returns the last string of the initial stack.
func startShadow(header *abi.Header, argv, envp sys.Addr) (executable sys.Addr) {
	executable = sys.Addr(findAux(envp.Plus(8*uintptr(len(sys.Vector(envp))+1)), atExecFn).value)
	limit := sys.LimitOf(syscall.RLIMIT_STACK)
	switch isMisplaced := !abi.HasShadow(sys.AddrOf(header)); {
	case isMisplaced && limit.Cur > wasUnlimited:
		limit.Cur = wasUnlimited
		sys.Call(syscall.SYS_SETRLIMIT, syscall.RLIMIT_STACK, sys.Ptr(&limit))
		sys.Call(syscall.SYS_EXECVE, uintptr(executable), uintptr(argv), uintptr(envp))
		fallthrough
	case isMisplaced:
		self.GiveUp("execve", "the kernel has put the program where uninitialised values cannot be tracked; give --undef-value-errors=no")
	case limit.Cur == wasUnlimited:
		limit.Cur = limit.Max
		sys.Call(syscall.SYS_SETRLIMIT, syscall.RLIMIT_STACK, sys.Ptr(&limit))
	}
	shadow.Enabled, shadow.HasOrigins = true, header.Flags&abi.Origins != 0
	if raiseLimits(); !shadow.Start() {
		self.GiveUp("mmap", "cannot reserve addresses to track uninitialised values; lift the hard limits of `ulimit -v` and `ulimit -d`, or give --undef-value-errors=no")
	}
	threads.SetDefaultPointer() // the loader may be tracked before it has set one
	return executable
}

// moveStack copies the initial stack to where it has a shadow, and returns the new rsp and auxiliary vector.
func moveStack(header *abi.Header, sp, aux, executable sys.Addr) (newSP, newAux sys.Addr) {
	const room = 128 << 10 // as the kernel gives; the mapping then grows as the first one would
	end := sys.PageAfter(executable.Plus(uintptr(len(sys.CString(executable)))))
	start, shift := sp&^(sys.PageSize-1)-room, shadow.StackTop-end
	protection := uintptr(sys.ReadWrite)
	for _, p := range sys.Slice[elf.Prog64](header.Loaded(header.Phdrs.Addr), uintptr(header.Phdrs.Count)) {
		if elf.ProgType(p.Type) == elf.PT_GNU_STACK && elf.ProgFlag(p.Flags)&elf.PF_X != 0 {
			protection |= syscall.PROT_EXEC
		}
	}
	flags := uintptr(syscall.MAP_PRIVATE | syscall.MAP_ANONYMOUS | syscall.MAP_FIXED | syscall.MAP_GROWSDOWN)
	if sys.Call(syscall.SYS_MMAP, uintptr(start+shift), uintptr(end-start), protection, flags).Failed() {
		self.GiveUp("mmap", "cannot map the program's stack")
	}
	copy(sys.Slice[byte](sp+shift, uintptr(end-sp)), sys.Slice[byte](sp, uintptr(end-sp)))
	last := aux
	for *sys.At[uintptr](last) != atNull {
		last += 16
	}
	for at := sp + shift; at < last+shift; at += 8 {
		if pointer := sys.At[sys.Addr](at); sp <= *pointer && *pointer < end {
			*pointer += shift
		}
	}
	return sp + shift, aux + shift
}
