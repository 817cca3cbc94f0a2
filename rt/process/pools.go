package process

import (
	"syscall"

	"golang.org/x/sys/unix"

	"hoist/internal/sys"
	"hoist/rt/pool"
	"hoist/rt/self"
)

// revealMapping makes a system call that gives memory a new use, unless that has been made, and
// reveals the memory. As in Valgrind, to protect pages anew does that too.
//
//go:noinline
func revealMapping(r *self.Regs, result sys.Result, made bool) (sys.Result, bool) {
	start, size := sys.Addr(0), r.SI
	switch r.AX {
	case syscall.SYS_MMAP:
	case syscall.SYS_MREMAP:
		size = r.DX
	case syscall.SYS_SHMAT:
		var segment unix.SysvShmDesc
		sys.Call(syscall.SYS_SHMCTL, r.DI, unix.IPC_STAT, sys.Ptr(&segment))
		size = uintptr(segment.Segsz)
	case syscall.SYS_BRK:
		start = sys.Addr(sys.Call(syscall.SYS_BRK))
		size = max(r.DI, uintptr(start)) - uintptr(start)
	case syscall.SYS_MPROTECT, unix.SYS_PKEY_MPROTECT:
		if start = sys.Addr(r.DI); r.DX == syscall.PROT_NONE {
			return result, made
		}
	default:
		return result, made
	}
	if !made {
		result = r.Syscall()
	}
	if start == 0 {
		start = sys.Addr(result)
	}
	if r.AX != syscall.SYS_BRK {
		size = sys.RoundUp(size, sys.PageSize)
	}
	if !result.Failed() {
		pool.Forget(start, size)
	}
	return result, true
}
