package process

import (
	"syscall"

	"golang.org/x/sys/unix"

	"hoist/abi"
	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/rt/pool"
	"hoist/rt/self"
	"hoist/rt/stack"
	"hoist/rt/threads"
	"hoist/rt/tool"
)

// Any code may touch a pool's blocks, so a process has pools as a whole: if the program checks for
// them, so do its libraries. Other processes pay nothing.

// initialArguments is the vector that the loader was started with, or 0. The environment follows it.
var initialArguments sys.Addr

func program() *abi.Header { return stack.Modules()[0].Header() }

func libraryRole() string {
	if program().Flags&abi.Pools != 0 {
		return launch.AsPooledLibrary
	}
	if program().Flags&abi.CodeAmongData != 0 {
		return launch.AsWatchingLibrary
	}
	return launch.AsLibrary
}

// restartForPools begins the process again, with a translation that checks for pools, if a library turns
// out to have some before any of the program's code has run. That is certain while there is no thread
// pointer, which glibc's loader sets once it has mapped the libraries that the program is linked with.
//
//go:noinline
func restartForPools(library *abi.Header) {
	const noPointer = 1
	if library.Flags&^program().Flags&abi.Pools == 0 || self.Standalone() || initialArguments == 0 || threads.Pointer() != noPointer {
		return
	}
	settings, argv := self.Process.Settings, sys.Vector(initialArguments)
	env := sys.Vector(initialArguments.Plus(8 * uintptr(len(argv)+1)))
	x := newExecution(argv, env)
	if x == nil || settings[launch.Restarted] != "" {
		return
	}
	original := sys.Open(settings[launch.Program], syscall.O_RDONLY)
	translated := tool.OpenCached(original, launch.AsPooledProgram, settings[launch.Program], x.entry[:])
	if original.Close(); translated >= 0 {
		translated.Close()
		settings[launch.Restarted] = "yes"
		withProgramSignals(func() sys.Result { return x.start(argv, env, &settings) })
	}
}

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
