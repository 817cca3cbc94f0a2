package sys

import (
	"syscall"
	"unsafe"
)

// Result is what a system call returns: a value, or an error number negated.
type Result int

// Failed reports whether r is an error number.
func (r Result) Failed() bool { return r < 0 && r > -4096 }

// Is reports whether r is the given error.
func (r Result) Is(err syscall.Errno) bool { return r == Failure(err) }

// Failure returns the result that stands for err.
func Failure(err syscall.Errno) Result { return -Result(err) }

// CallMark is the high half of the sixth argument in the runtime's own calls. A seccomp filter
// knows them by it, even one that an earlier program has installed.
const CallMark = 0x686f_6973

// Call makes a system call. Without a sixth argument it passes CallMark there, so a call that reads one must be given it.
//
//go:nosplit
func Call(number uintptr, args ...uintptr) Result {
	var a [6]uintptr
	if copy(a[:], args) < len(a) {
		number |= 1 << 63 // which asks rtlink's RawSyscall6 for the mark
	}
	value, _, err := syscall.RawSyscall6(number, a[0], a[1], a[2], a[3], a[4], a[5])
	if err != 0 {
		return Failure(err)
	}
	return Result(value)
}

// Ptr turns a pointer into a system call's argument.
func Ptr[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// Path turns a NUL-terminated string (see StringAddr) into a system call's argument.
func Path(s string) uintptr { return uintptr(StringAddr(s)) }

// FD is a file descriptor, or a negated error number.
type FD int

// Stderr is the program's standard error.
const Stderr FD = 2

// Open opens a file that exec will close.
func Open(path string, flags uintptr) FD {
	return FD(Call(syscall.SYS_OPEN, Path(path), flags|syscall.O_CLOEXEC, 0o666))
}

// Close closes fd.
func (fd FD) Close() { Call(syscall.SYS_CLOSE, uintptr(fd)) }

// IsOpen reports whether fd names a file.
func (fd FD) IsOpen() bool { return !Call(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFD).Failed() }

// CloseFrom closes a descriptor and all above it.
func CloseFrom(first FD) {
	const closeRange, mostOpen = 436, 1 << 16 // kernels before 5.9 lack the call
	if Call(closeRange, uintptr(first), uintptr(^uint32(0))).Failed() {
		for fd := first; fd < mostOpen; fd++ {
			fd.Close()
		}
	}
}

// LimitOf returns the process's limits on a resource.
func LimitOf(resource uintptr) (l syscall.Rlimit) {
	Call(syscall.SYS_GETRLIMIT, resource, Ptr(&l))
	return l
}

// Stat describes the file.
func (fd FD) Stat(stat *syscall.Stat_t) { Call(syscall.SYS_FSTAT, uintptr(fd), Ptr(stat)) }

// ReadAt fills buf from the given offset and returns the part that the file had.
func (fd FD) ReadAt(buf []byte, offset uintptr) []byte {
	n := Call(syscall.SYS_PREAD64, uintptr(fd), Ptr(unsafe.SliceData(buf)), uintptr(len(buf)), offset)
	return buf[:max(n, 0)]
}

// Write writes all of s, unless the file fails.
func (fd FD) Write(s string) {
	for len(s) > 0 {
		n := Call(syscall.SYS_WRITE, uintptr(fd), Path(s), uintptr(len(s)))
		if n.Failed() && !n.Is(syscall.EINTR) {
			return
		}
		s = s[max(n, 0):]
	}
}

// MaxPath is the size of a buffer that holds any path.
const MaxPath = 4096

// ReadLink returns the NUL-terminated target of a symbolic link, in buf, or "".
func ReadLink(path string, buf []byte) string {
	n := max(Call(syscall.SYS_READLINK, Path(path), Ptr(&buf[0]), uintptr(len(buf)-1)), 0)
	buf[n] = 0
	return unsafe.String(&buf[0], n)
}

// Pid returns the process id.
func Pid() uintptr { return uintptr(Call(syscall.SYS_GETPID)) }

// Tid returns the calling thread's id.
func Tid() uintptr { return uintptr(Call(syscall.SYS_GETTID)) }

// Exit ends the process without running any of the program's handlers.
func Exit(status uintptr) { Call(syscall.SYS_EXIT_GROUP, status) }

// Clone starts a process on the caller's stack. With CLONE_VM and CLONE_VFORK the child must only call
// a function that never returns. It works only in the runtime, whose linker supplies it.
//
//go:noinline
func Clone(flags uintptr) Result { return Failure(syscall.ENOSYS) }
