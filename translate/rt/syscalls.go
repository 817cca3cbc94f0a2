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
		syscall.SYS_RT_SIGPROCMASK, syscall.SYS_PRLIMIT64, syscall.SYS_PTRACE, syscall.SYS_PRCTL, unix.SYS_SECCOMP,
		syscall.SYS_CLOSE:
		return true
	}
	return changesMappings(number) || kernel.NeedsHook(number)
}

// MayStartThread reports whether Syscall may ask for StartThread after a system call.
func MayStartThread(number uintptr) bool {
	return number == syscall.SYS_CLONE || number == unix.SYS_CLONE3
}

// What Syscall leaves in CX for the translated code.
const (
	callMade = iota
	makeCall
	makeCallAndStartThread // if the result is 0
)

// Syscall runs before a system call. If it makes the call itself, it puts the result in AX.
// Any call that may block, or that returns on another stack, is left to run in place.
func Syscall(r *Regs) {
	if releasing {
		r.AX, r.CX = uintptr(sys.Failure(syscall.EBADF)), callMade // the copy must leave no trace
		return
	}
	noticeFork()
	noteLoaderDone(r)
	exposedCode := checkBuffers(r)
	r.CX = makeCall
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
		r.AX, r.CX = uintptr(result), callMade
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
		return onOwnExecutable(r, 0, r.path(0))
	case syscall.SYS_NEWFSTATAT:
		if r.R10&noFollow == 0 {
			return onOwnExecutable(r, 1, r.path(1))
		}
	case unix.SYS_STATX:
		if r.DX&noFollow == 0 {
			return onOwnExecutable(r, 1, r.path(1))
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
		return changeAltStack(r), true
	case syscall.SYS_CLOSE:
		if sys.FD(int32(r.DI)) == sys.Stderr {
			beforeStderrCloses()
		}
	case syscall.SYS_MUNMAP:
		stack.Unregister(sys.Addr(r.DI), r.SI)
	case syscall.SYS_RT_SIGACTION:
		return changeAction(r), true
	case syscall.SYS_RT_SIGPROCMASK:
		return changeMask(r)
	case syscall.SYS_PRLIMIT64:
		if pid := uintptr(int32(r.DI)); pid == 0 || pid == sys.Pid() {
			beforeLimitChanges(uintptr(uint32(r.SI)), sys.Addr(r.DX))
		}
	case syscall.SYS_SETRLIMIT:
		beforeLimitChanges(uintptr(uint32(r.DI)), sys.Addr(r.SI))
	case syscall.SYS_PTRACE:
		if r.DI == syscall.PTRACE_TRACEME {
			debugged = sys.Pid()
		}
	case syscall.SYS_FORK, syscall.SYS_CLONE, unix.SYS_CLONE3:
		if flags, childStack := cloneArguments(r); flags&(syscall.CLONE_VM|syscall.CLONE_VFORK) == 0 && childStack == 0 {
			return fork(r), true
		} else if flags&syscall.CLONE_THREAD != 0 && childStack != 0 {
			r.CX = makeCallAndStartThread
		}
	case syscall.SYS_EXECVE, unix.SYS_EXECVEAT:
		passOnFailure()
		return execute(r), true
	case syscall.SYS_EXIT:
		endAltStack()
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

// cloneArguments returns the flags and the child's stack of a call that makes a process or a thread.
func cloneArguments(r *Regs) (flags, childStack uintptr) {
	type arguments struct{ flags, _, _, _, _, stack uintptr }
	switch at := sys.Addr(r.DI); {
	case r.AX == syscall.SYS_CLONE:
		return r.DI, r.SI
	case r.AX == unix.SYS_CLONE3 && sys.ReadableAs[arguments](at):
		return sys.At[arguments](at).flags, sys.At[arguments](at).stack
	}
	return 0, 0
}

func open(r *Regs, pathArgument uint8) (sys.Result, bool) {
	if opensLibrary(r) {
		return sys.Result(substitute(r.PC, sys.FD(r.syscall()), r.path(pathArgument))), true
	}
	// The kernel refuses to write to a running program's file, and would not refuse the original.
	if *r.argument(pathArgument + 1)&(syscall.O_ACCMODE|syscall.O_TRUNC) != syscall.O_RDONLY {
		return 0, false
	}
	path := r.path(pathArgument)
	if sys.BaseName(path) == "auxv" {
		return openAux(r), true
	}
	return onOwnExecutable(r, pathArgument, path)
}
