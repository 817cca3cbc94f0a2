package process

import (
	"syscall"

	"golang.org/x/sys/unix"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/self"
	"hoist/rt/signals"
	"hoist/rt/stack"
	"hoist/rt/watch"
)

// This file connects package watch to the system calls and signals that concern it.

// watchSyscall runs before a system call, and makes the call itself if it has to act afterwards.
func watchSyscall(r *self.Regs) (result sys.Result, made bool) {
	if !abi.ChangesMappings(r.AX) {
		return 0, false
	}
	start, n := sys.Addr(r.DI), sys.RoundUp(r.SI, sys.PageSize)
	if r.AX == syscall.SYS_MREMAP && r.R10&sys.RemapFixed != 0 && watch.Touches(sys.Addr(r.R8), r.DX) {
		watch.Replacing(sys.Addr(r.R8), r.DX)
	}
	if r.AX == syscall.SYS_MMAP && r.R10&syscall.MAP_FIXED == 0 || start%sys.PageSize != 0 || !watch.Touches(start, n) {
		return 0, false
	}
	watch.Unseen()
	if r.AX == syscall.SYS_MMAP || r.AX != syscall.SYS_MUNMAP && r.AX != syscall.SYS_MREMAP && r.DX&syscall.PROT_WRITE != 0 {
		signals.NeedSEGV()
	}
	if r.AX != syscall.SYS_MPROTECT && r.AX != unix.SYS_PKEY_MPROTECT {
		watch.Replacing(start, n)
		return 0, false
	}
	if result = r.Syscall(); !result.Failed() {
		watch.Protected(start, n, r.DX)
	}
	return result, true
}

// TouchCode follows an invalidation check that has failed. See abi.TouchCode.
func TouchCode(r *self.Regs) { watch.Touch(sys.Addr(r.AX), r.BX, r.CX != 0) }

// noteNewCode runs before a system call, which may give the process code that is not translated.
func noteNewCode(r *self.Regs) {
	makesCode := abi.ChangesMappings(r.AX) && r.AX != syscall.SYS_MUNMAP && r.AX != syscall.SYS_MREMAP && r.DX&syscall.PROT_EXEC != 0
	if makesCode && (r.AX != syscall.SYS_MMAP || !mapsLibraryCode(r)) {
		watch.Unseen()
	}
}

// watchedFault handles a SIGSEGV if watching code has caused it.
func watchedFault(context *sys.Context, address sys.Addr) bool {
	outcome := watch.Fault(context, address)
	if outcome == watch.Stepping {
		signals.CatchTraps()
	}
	return outcome != watch.NotOurs
}

func watchModule(header *abi.Header) {
	if watch.Dropped = noticeDropped; len(header.WritableCode()) > 0 {
		signals.NeedSEGV()
	}
	watch.Loaded(header)
}

var dropNotices int

//go:noinline
func noticeDropped(at stack.Location, functions int) {
	const maxNotices = 20
	if dropNotices++; dropNotices > maxNotices {
		return
	}
	var buf [200]byte
	text := sys.NewText(buf[:])
	text.Add("no longer checked, because its code can change or has: the function ")
	if name := at.Function(); name != "" {
		text.Name(name[:min(len(name), 60)])
		text.Add(" ")
	}
	text.Add("at ")
	text.Hex(uintptr(at.Addr))
	if functions > 1 {
		text.Add(" and the next ")
		text.Decimal(uintptr(functions - 1))
	}
	if dropNotices == maxNotices {
		text.Add("; any more go unlisted")
	}
	self.Notice(at.Module.Path, text.String())
}
