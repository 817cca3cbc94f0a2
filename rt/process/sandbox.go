package process

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"hoist/internal/sys"
	"hoist/rt/mem"
	"hoist/rt/self"
	"hoist/rt/tool"
)

// Instructions of a classic BPF program, and where it finds the words of a call.
const (
	loadWord, loadConstant, jumpIfEqual, returnConstant = 0x20, 0x00, 0x15, 0x06
	callNumber, lastHighHalf                            = 0, 60
	allowCall                                           = 0x7fff0000
)

// A filter is the kernel's struct sock_fprog.
type filter struct {
	count uint16
	code  sys.Addr
}

// addsFilter reports whether a call installs a seccomp filter, which is then its third argument.
func addsFilter(r *self.Regs) bool {
	const setModeFilter, modeFilter = 1, 2
	return r.AX == unix.SYS_SECCOMP && uint32(r.DI) == setModeFilter ||
		r.AX == syscall.SYS_PRCTL && uint32(r.DI) == syscall.PR_SET_SECCOMP && r.SI == modeFilter
}

// addFilter installs the program's filter behind a test that lets the runtime's own system calls
// through. Those that the runtime makes to start programs or open files for the program stay filtered.
func addFilter(r *self.Regs) (sys.Result, bool) {
	type instruction = syscall.SockFilter
	filtered := [...]uint32{syscall.SYS_EXECVE, unix.SYS_EXECVEAT, syscall.SYS_FORK, syscall.SYS_CLONE, unix.SYS_CLONE3, syscall.SYS_OPENAT}
	const added, width = len(filtered) + 5, unsafe.Sizeof(instruction{})
	given := sys.At[filter](sys.Addr(r.DX))
	if !sys.ReadableAs[filter](sys.Addr(r.DX)) || given.count == 0 || !sys.ReadableRange(given.code, width*uintptr(given.count)) {
		return 0, false
	}
	tool.BeforeRestriction()
	count := uintptr(added) + uintptr(given.count)
	whole := filter{uint16(count), mem.Map(width * count)}
	if whole.code == 0 {
		return 0, false
	}
	code := sys.Slice[instruction](whole.code, count)
	code[0] = instruction{Code: loadWord, K: lastHighHalf}
	code[1] = instruction{Code: jumpIfEqual, K: sys.CallMark, Jf: uint8(len(filtered) + 2)}
	code[2] = instruction{Code: loadWord, K: callNumber}
	for i, number := range &filtered {
		code[3+i] = instruction{Code: jumpIfEqual, K: number, Jt: uint8(len(filtered) - i)}
	}
	code[added-2] = instruction{Code: returnConstant, K: allowCall}
	code[added-1] = instruction{Code: loadConstant}
	copy(code[added:], sys.Slice[instruction](given.code, uintptr(given.count)))
	result := sys.Call(r.AX, r.DI, r.SI, sys.Ptr(&whole), r.R10, r.R8)
	mem.Unmap(whole.code, width*count)
	return result, true
}
