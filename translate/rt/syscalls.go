package rt

import (
	"syscall"

	"golang.org/x/sys/unix"

	"hoist/translate/rt/kernel"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
	"hoist/translate/rt/watch"
)

const (
	noFollow        = 0x100        // AT_SYMLINK_NOFOLLOW
	atWorkingFolder = ^uintptr(99) // AT_FDCWD
)

// Intercepts reports whether Syscall has anything to do for a system call.
func Intercepts(number uintptr) bool {
	switch number {
	case syscall.SYS_MMAP, syscall.SYS_MUNMAP, syscall.SYS_RT_SIGACTION, syscall.SYS_FORK, syscall.SYS_CLONE,
		unix.SYS_CLONE3, syscall.SYS_EXECVE, unix.SYS_EXECVEAT, syscall.SYS_EXIT, syscall.SYS_EXIT_GROUP,
		syscall.SYS_RT_SIGPROCMASK, syscall.SYS_PRLIMIT64, syscall.SYS_PTRACE, syscall.SYS_PRCTL, unix.SYS_SECCOMP:
		return true
	}
	return changesMappings(number) || kernel.NeedsHook(number)
}

// Syscall runs before a system call. If it makes the call itself, it puts the result in AX and
// clears CX. Any call that may block, or that returns on another stack, is left to run in place.
func Syscall(r *Regs) {
	noticeFork()
	noteLoaderDone(r)
	exposedCode := checkBuffers(r)
	r.CX = 1
	result, made := intercept(r)
	if !made {
		result, made = watchSyscall(r)
	}
	if exposedCode {
		if !made {
			result, made = r.syscall(), true
		}
		watch.Conceal()
	}
	if made {
		r.AX, r.CX = uintptr(result), 0
	}
}

func (r *Regs) syscall() sys.Result { return sys.Call(r.AX, r.DI, r.SI, r.DX, r.R10, r.R8, r.R9) }

// argument returns the register of a system call's argument, counted from 0.
func (r *Regs) argument(i uint8) *uintptr {
	return [...]*uintptr{&r.DI, &r.SI, &r.DX, &r.R10, &r.R8, &r.R9}[i]
}

func intercept(r *Regs) (result sys.Result, made bool) {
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
		return onOwnExecutable(r, 0)
	case syscall.SYS_NEWFSTATAT:
		if r.R10&noFollow == 0 {
			return onOwnExecutable(r, 1)
		}
	case unix.SYS_STATX:
		if r.DX&noFollow == 0 {
			return onOwnExecutable(r, 1)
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
	case syscall.SYS_MUNMAP:
		stack.Unregister(sys.Addr(r.DI), r.SI)
	case syscall.SYS_RT_SIGACTION:
		return changeAction(r), true
	case syscall.SYS_RT_SIGPROCMASK:
		return changeMask(r)
	case syscall.SYS_PRLIMIT64:
		return changeLimit(r)
	case syscall.SYS_PTRACE:
		if r.DI == syscall.PTRACE_TRACEME {
			debugged = sys.Pid()
		}
	case syscall.SYS_FORK, syscall.SYS_CLONE, unix.SYS_CLONE3:
		if copiesProcess(r) {
			return fork(r), true
		}
	case syscall.SYS_EXECVE, unix.SYS_EXECVEAT:
		passOnFailure()
		return execute(r), true
	case syscall.SYS_EXIT:
		endThread()
	case syscall.SYS_EXIT_GROUP:
		if counting {
			printCounts()
		}
		beforeExit(r)
	}
	return 0, false
}

// mapElsewhere keeps the program's mappings out of the runtime's addresses, where they would pass
// for heap. To the program, those addresses are simply taken.
func mapElsewhere(r *Regs) (sys.Result, bool) {
	start := sys.Addr(r.DI)
	if start == 0 || start >= sys.RuntimeEnd || start.Plus(r.SI) <= sys.HeapBase || r.R10&syscall.MAP_FIXED != 0 {
		return 0, false
	}
	if r.R10&sys.MapFixedNoReplace != 0 {
		return sys.Failure(syscall.EEXIST), true
	}
	return sys.Call(syscall.SYS_MMAP, 0, r.SI, r.DX, r.R10, r.R8, r.R9), true
}

// copiesProcess reports whether a call makes a child that has its own memory and the same stack.
func copiesProcess(r *Regs) bool {
	flags, childStack := r.DI, r.SI
	switch r.AX {
	case syscall.SYS_FORK:
		return true
	case unix.SYS_CLONE3:
		const stackField = 40
		args := sys.Addr(r.DI)
		if !sys.Readable(args) || !sys.Readable(args+stackField) {
			return false
		}
		flags, childStack = *sys.At[uintptr](args), *sys.At[uintptr](args + stackField)
	}
	return flags&(syscall.CLONE_VM|syscall.CLONE_VFORK) == 0 && childStack == 0
}

func open(r *Regs, pathArgument uint8) (sys.Result, bool) {
	if opensLibrary(r) {
		return sys.Result(substitute(r.PC, sys.FD(r.syscall()), sys.CString(sys.Addr(*r.argument(pathArgument))))), true
	}
	// The kernel refuses to write to a running program's file, and would not refuse the original.
	if *r.argument(pathArgument + 1)&(syscall.O_ACCMODE|syscall.O_TRUNC) != syscall.O_RDONLY {
		return 0, false
	}
	return onOwnExecutable(r, pathArgument)
}
