package rt

import (
	"syscall"

	"golang.org/x/sys/unix"

	"hoist/translate/rt/module"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
	"hoist/translate/rt/watch"
)

// This file connects package watch to the system calls and signals that concern it.

// changesMappings reports whether a system call can make code writable or take it away.
func changesMappings(number uintptr) bool {
	switch number {
	case syscall.SYS_MPROTECT, unix.SYS_PKEY_MPROTECT, syscall.SYS_MMAP, syscall.SYS_MUNMAP, syscall.SYS_MREMAP:
		return true
	}
	return false
}

// watchSyscall runs before a system call, and makes the call itself if it has to act afterwards.
func watchSyscall(r *Regs) (result sys.Result, made bool) {
	if !changesMappings(r.AX) {
		return 0, false
	}
	start, n := sys.Addr(r.DI), sys.RoundUp(r.SI, sys.PageSize)
	if r.AX == syscall.SYS_MREMAP && r.R10&sys.RemapFixed != 0 && watch.Touches(sys.Addr(r.R8), r.DX) {
		watch.Replacing(sys.Addr(r.R8), r.DX)
	}
	if r.AX == syscall.SYS_MMAP && r.R10&syscall.MAP_FIXED == 0 || start%sys.PageSize != 0 || !watch.Touches(start, n) {
		return 0, false
	}
	if r.AX != syscall.SYS_MPROTECT && r.AX != unix.SYS_PKEY_MPROTECT {
		watch.Replacing(start, n)
		return 0, false
	}
	if result = r.syscall(); !result.Failed() {
		watch.Protected(start, n, r.DX)
	}
	return result, true
}

// watchedFault handles a SIGSEGV if watching code has caused it.
func watchedFault(context *sys.Context, address sys.Addr) bool {
	outcome := watch.Fault(context, address)
	if outcome == watch.Stepping {
		catchTraps()
	}
	return outcome != watch.NotOurs
}

func watchModule(header *module.Header) {
	watch.Dropped = noticeDropped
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
	notice(at.Module.Path, text.String())
}
