package rt

import (
	"syscall"

	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

// System calls that package syscall lacks.
const (
	sysGetrandom = 318
	sysExecveat  = 322
	sysStatx     = 332
	sysClone3    = 435
)

// Intercepts reports whether Syscall has anything to do for a system call.
func Intercepts(number uintptr) bool {
	switch number {
	case syscall.SYS_MMAP, syscall.SYS_MUNMAP, syscall.SYS_RT_SIGACTION, syscall.SYS_FORK, syscall.SYS_CLONE,
		sysClone3, syscall.SYS_EXECVE, sysExecveat, syscall.SYS_EXIT, syscall.SYS_EXIT_GROUP:
		return true
	}
	return number < uintptr(len(syscallBuffers)) && syscallBuffers[number][0].use != none
}

// Syscall runs before a system call. If it makes the call itself, it puts the result in AX and
// clears CX. Any call that may block, or that returns on another stack, is left to run in place.
func Syscall(r *Regs) {
	checkBuffers(r)
	r.CX = 1
	if result, made := intercept(r); made {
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
	case syscall.SYS_MMAP:
		if mapsLibraryCode(r) {
			return mapLibraryCode(r), true
		}
	case syscall.SYS_MUNMAP:
		stack.Unregister(sys.Addr(r.DI), r.SI)
	case syscall.SYS_RT_SIGACTION:
		return changeAction(r)
	case syscall.SYS_FORK, syscall.SYS_CLONE, sysClone3:
		if copiesProcess(r) {
			return fork(r), true
		}
	case syscall.SYS_EXECVE, sysExecveat:
		return execute(r)
	case syscall.SYS_EXIT:
		endThread()
	case syscall.SYS_EXIT_GROUP:
		if counting {
			printCounts()
		}
		r.DI = finalStatus(r.DI)
	}
	return 0, false
}

// copiesProcess reports whether a call makes a child that has its own memory and the same stack.
func copiesProcess(r *Regs) bool {
	flags, childStack := r.DI, r.SI
	switch r.AX {
	case syscall.SYS_FORK:
		return true
	case sysClone3:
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
	path := sys.Addr(*r.argument(pathArgument))
	if calledByLoader(r.PC) {
		return openForLoader(r, sys.CString(path)), true
	}
	if namesOwnExecutable(path) {
		return openOwnExecutable(r, pathArgument), true
	}
	return 0, false
}
