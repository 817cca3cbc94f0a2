package kernel

import (
	"golang.org/x/sys/unix"
)

// NewDescriptors returns how many descriptors a call makes if it succeeds. They take the first free
// numbers from lowest on, or with exact that very number.
func NewDescriptors(number uintptr, args *Args) (count, lowest uintptr, exact bool) {
	switch number {
	case unix.SYS_OPEN, unix.SYS_OPENAT, unix.SYS_OPENAT2, unix.SYS_CREAT, unix.SYS_DUP, unix.SYS_SOCKET, unix.SYS_ACCEPT, unix.SYS_ACCEPT4,
		unix.SYS_EVENTFD, unix.SYS_EVENTFD2, unix.SYS_EPOLL_CREATE, unix.SYS_EPOLL_CREATE1, unix.SYS_INOTIFY_INIT, unix.SYS_INOTIFY_INIT1,
		unix.SYS_SIGNALFD, unix.SYS_SIGNALFD4, unix.SYS_TIMERFD_CREATE, unix.SYS_MEMFD_CREATE, unix.SYS_MQ_OPEN, unix.SYS_PIDFD_OPEN:
		return 1, 0, false
	case unix.SYS_PIPE, unix.SYS_PIPE2, unix.SYS_SOCKETPAIR:
		return 2, 0, false
	case unix.SYS_DUP2, unix.SYS_DUP3:
		return 1, uintptr(uint32(args[1])), true
	case unix.SYS_FCNTL:
		if command := uint32(args[1]); command == unix.F_DUPFD || command == unix.F_DUPFD_CLOEXEC {
			return 1, uintptr(uint32(args[2])), false
		}
	}
	return 0, 0, false
}

// OpensFiles reports whether a call always makes descriptors.
func OpensFiles(number uintptr) bool {
	count, _, _ := NewDescriptors(number, &Args{})
	return count > 0
}
