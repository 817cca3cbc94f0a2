package process

import (
	"syscall"

	"golang.org/x/sys/unix"

	"hoist/abi"
	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/rt/afl"
	"hoist/rt/check"
	"hoist/rt/failure"
	"hoist/rt/heap"
	"hoist/rt/mem"
	"hoist/rt/objects"
	"hoist/rt/pool"
	"hoist/rt/self"
	"hoist/rt/shadow"
	"hoist/rt/signals"
	"hoist/rt/stack"
	"hoist/rt/threads"
	"hoist/rt/tool"
	"hoist/rt/track"
	"hoist/rt/watch"
)

const (
	noFollow        = 0x100        // AT_SYMLINK_NOFOLLOW
	atWorkingFolder = ^uintptr(99) // AT_FDCWD
)

// Syscall runs before a system call. If it makes the call itself, it puts the result in AX.
// Any call that may block, or that returns on another stack, is left to run in place.
func Syscall(r *self.Regs) {
	if failure.Releasing {
		// The copy must leave no trace. But glibc aborts if it cannot unmap the stacks of ended threads.
		if r.CX = abi.CallMade; r.AX == syscall.SYS_MUNMAP {
			r.AX = 0
		} else {
			r.AX = uintptr(sys.Failure(syscall.EBADF))
		}
		return
	}
	noticeFork()
	noteLoaderDone(r)
	exposedCode := check.Buffers(r)
	if shadow.Enabled {
		track.BeforeSyscall(r)
	}
	if self.Process.Options.Valgrind.Descriptors != options.NoFDs {
		failure.NoteDescriptors(r)
	}
	if abi.AdvisesPages(r.AX) {
		heap.NoteAdvice(sys.Addr(r.DI), r.SI)
	}
	r.CX = abi.MakeCall
	noteNewCode(r)
	result, made := intercept(r)
	if !made {
		result, made = watchSyscall(r)
	}
	if pool.Hiding {
		result, made = revealMapping(r, result, made)
	}
	if exposedCode {
		if !made {
			result, made = r.Syscall(), true
		}
		watch.Conceal()
	}
	if made {
		r.AX, r.CX = uintptr(result), abi.CallMade
	}
}

func intercept(r *self.Regs) (result sys.Result, made bool) {
	switch r.AX {
	case syscall.SYS_OPEN:
		return open(r, 0)
	case syscall.SYS_OPENAT:
		return open(r, 1)
	case syscall.SYS_READLINK:
		return readOwnLink(r, 0)
	case syscall.SYS_READLINKAT:
		return readOwnLink(r, 1)
	case syscall.SYS_STAT:
		return onOwnExecutable(r, 0, r.Path(0))
	case syscall.SYS_NEWFSTATAT:
		if r.R10&noFollow == 0 {
			return onOwnExecutable(r, 1, r.Path(1))
		}
	case unix.SYS_STATX:
		if r.DX&noFollow == 0 {
			return onOwnExecutable(r, 1, r.Path(1))
		}
	case syscall.SYS_MMAP:
		if mapsLibraryCode(r) {
			return mapLibraryCode(r), true
		}
		return mapElsewhere(r)
	case syscall.SYS_PRCTL, unix.SYS_SECCOMP:
		if addsFilter(r) {
			return addFilter(r)
		}
		return getAux(r)
	case syscall.SYS_SIGALTSTACK:
		return signals.ChangeAltStack(r), true
	case syscall.SYS_CLOSE:
		if fd := sys.FD(int32(r.DI)); fd == sys.Stderr {
			failure.BeforeStderrCloses()
		} else if failure.IsLog(fd) {
			return sys.Failure(syscall.EBADF), true
		}
	case syscall.SYS_MUNMAP:
		objects.Forget()
		stack.Unregister(sys.Addr(r.DI), r.SI)
	case syscall.SYS_RT_SIGACTION:
		return signals.ChangeAction(r), true
	case syscall.SYS_RT_SIGPROCMASK:
		return signals.ChangeMask(r)
	case syscall.SYS_PRLIMIT64:
		if pid := uintptr(int32(r.DI)); pid == 0 || pid == sys.Pid() {
			tool.BeforeLimitChanges(uintptr(uint32(r.SI)), sys.Addr(r.DX))
			return changeLimit(uintptr(uint32(r.SI)), sys.Addr(r.DX), sys.Addr(r.R10))
		}
	case syscall.SYS_SETRLIMIT:
		if tool.BeforeLimitChanges(uintptr(uint32(r.DI)), sys.Addr(r.SI)); r.SI != 0 {
			return changeLimit(uintptr(uint32(r.DI)), sys.Addr(r.SI), 0)
		}
	case syscall.SYS_GETRLIMIT:
		if r.SI != 0 {
			return changeLimit(uintptr(uint32(r.DI)), 0, sys.Addr(r.SI))
		}
	case syscall.SYS_ARCH_PRCTL:
		if shadow.Enabled && r.DI == shadow.SetGS {
			self.GiveUp("arch_prctl", "the program uses gs, which tracking uninitialised values needs; give --undef-value-errors=no")
		}
	case syscall.SYS_PTRACE:
		if r.DI == syscall.PTRACE_TRACEME {
			debugged = sys.Pid()
		}
	case syscall.SYS_FORK, syscall.SYS_CLONE, unix.SYS_CLONE3:
		flags, childStack, tcb := cloneArguments(r)
		if flags&(syscall.CLONE_VM|syscall.CLONE_VFORK) == syscall.CLONE_VM {
			track.BeforeThread()
		}
		if flags&(syscall.CLONE_VM|syscall.CLONE_VFORK) == 0 && childStack == 0 {
			return fork(r), true
		} else if flags&syscall.CLONE_THREAD != 0 && childStack != 0 {
			if r.CX = abi.MakeCallAndStartThread; flags&syscall.CLONE_SETTLS != 0 {
				threads.Create(tcb, r.Frame())
			}
		}
	case syscall.SYS_EXECVE, unix.SYS_EXECVEAT:
		failure.PassOnFailure()
		return execute(r), true
	case syscall.SYS_EXIT:
		track.Forget()
		signals.EndAltStack()
		threads.End()
	case syscall.SYS_EXIT_GROUP:
		if check.Counting {
			check.PrintCounts()
		}
		afl.BeforeExit(r)
		failure.BeforeExit(r)
	}
	return 0, false
}

// mapElsewhere keeps the program's mappings out of the runtime's address range, where they would be
// mistaken for heap. To the program, those addresses are simply in use.
func mapElsewhere(r *self.Regs) (sys.Result, bool) {
	start := sys.Addr(r.DI)
	if r.R10&syscall.MAP_FIXED != 0 && shadow.Reserves(start, r.SI) {
		return sys.Failure(syscall.ENOMEM), true
	}
	if start == 0 || start >= mem.RuntimeEnd || start.Plus(r.SI) <= abi.HeapBase || r.R10&syscall.MAP_FIXED != 0 {
		return 0, false
	}
	if r.R10&sys.MapFixedNoReplace != 0 {
		return sys.Failure(syscall.EEXIST), true
	}
	return sys.Call(syscall.SYS_MMAP, 0, r.SI, r.DX, r.R10, r.R8, r.R9), true
}

// cloneArguments returns the flags, and the child's stack and thread pointer, of a call that makes a process or a thread.
func cloneArguments(r *self.Regs) (flags, childStack uintptr, tcb sys.Addr) {
	type arguments struct{ flags, _, _, _, _, stack, _, tls uintptr }
	switch at := sys.Addr(r.DI); {
	case r.AX == syscall.SYS_CLONE:
		return r.DI, r.SI, sys.Addr(r.R8)
	case r.AX == unix.SYS_CLONE3 && sys.ReadableAs[arguments](at):
		return sys.At[arguments](at).flags, sys.At[arguments](at).stack, sys.Addr(sys.At[arguments](at).tls)
	}
	return 0, 0, 0
}

func open(r *self.Regs, pathArgument uint8) (sys.Result, bool) {
	if opensLibrary(r) {
		return sys.Result(substitute(r.PC, sys.FD(r.Syscall()), r.Path(pathArgument))), true
	}
	// Writes go to the translation: the kernel refuses them there, as it would natively, but not on the original.
	if *r.Argument(pathArgument + 1)&(syscall.O_ACCMODE|syscall.O_TRUNC) != syscall.O_RDONLY {
		return 0, false
	}
	path := r.Path(pathArgument)
	if sys.BaseName(path) == "auxv" {
		return openAux(r), true
	}
	return onOwnExecutable(r, pathArgument, path)
}
