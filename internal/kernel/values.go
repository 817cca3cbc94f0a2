package kernel

import (
	"golang.org/x/sys/unix"
)

// This file says which values a call depends on, and how much it has written.

// ArgumentCount returns how many arguments a call uses whatever they are. For a rare call it is 0.
func ArgumentCount(number uintptr) uint8 {
	switch number {
	case unix.SYS_CLOSE, unix.SYS_BRK, unix.SYS_PIPE, unix.SYS_DUP, unix.SYS_ALARM, unix.SYS_EXIT, unix.SYS_EXIT_GROUP, unix.SYS_UNAME,
		unix.SYS_SHMDT, unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_CHDIR, unix.SYS_FCHDIR, unix.SYS_RMDIR, unix.SYS_UNLINK, unix.SYS_UMASK,
		unix.SYS_SYSINFO, unix.SYS_TIMES, unix.SYS_PTRACE, unix.SYS_SETUID, unix.SYS_SETGID, unix.SYS_GETGROUPS, unix.SYS_GETPGID,
		unix.SYS_GETSID, unix.SYS_PRCTL, unix.SYS_CHROOT, unix.SYS_TIME, unix.SYS_EPOLL_CREATE, unix.SYS_EPOLL_CREATE1, unix.SYS_UNSHARE,
		unix.SYS_INOTIFY_INIT1, unix.SYS_SYNCFS, unix.SYS_TIMER_DELETE, unix.SYS_MQ_UNLINK, unix.SYS_MLOCKALL, unix.SYS_PERSONALITY:
		return 1
	case unix.SYS_OPEN, unix.SYS_STAT, unix.SYS_FSTAT, unix.SYS_LSTAT, unix.SYS_MUNMAP, unix.SYS_IOCTL, unix.SYS_ACCESS, unix.SYS_SHMCTL,
		unix.SYS_DUP2, unix.SYS_NANOSLEEP, unix.SYS_GETITIMER, unix.SYS_SHUTDOWN, unix.SYS_LISTEN, unix.SYS_CLONE, unix.SYS_KILL,
		unix.SYS_MSGGET, unix.SYS_MSGCTL, unix.SYS_FCNTL, unix.SYS_FLOCK, unix.SYS_TRUNCATE, unix.SYS_FTRUNCATE, unix.SYS_GETCWD,
		unix.SYS_RENAME, unix.SYS_MKDIR, unix.SYS_CREAT, unix.SYS_LINK, unix.SYS_SYMLINK, unix.SYS_CHMOD, unix.SYS_FCHMOD,
		unix.SYS_GETTIMEOFDAY, unix.SYS_GETRLIMIT, unix.SYS_SETRLIMIT, unix.SYS_GETRUSAGE, unix.SYS_SETPGID, unix.SYS_SETREUID,
		unix.SYS_SETREGID, unix.SYS_SETGROUPS, unix.SYS_SIGALTSTACK, unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_STATFS, unix.SYS_FSTATFS,
		unix.SYS_GETPRIORITY, unix.SYS_MLOCK, unix.SYS_MUNLOCK, unix.SYS_SETHOSTNAME, unix.SYS_TKILL, unix.SYS_FUTEX, unix.SYS_CLOCK_GETTIME,
		unix.SYS_CLOCK_GETRES, unix.SYS_TIMERFD_CREATE, unix.SYS_EVENTFD2, unix.SYS_PIPE2, unix.SYS_MEMFD_CREATE, unix.SYS_MQ_OPEN,
		unix.SYS_INOTIFY_RM_WATCH, unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGPENDING, unix.SYS_MKNOD:
		return 2
	case unix.SYS_READ, unix.SYS_WRITE, unix.SYS_POLL, unix.SYS_LSEEK, unix.SYS_MPROTECT, unix.SYS_READV, unix.SYS_WRITEV, unix.SYS_MSYNC,
		unix.SYS_MINCORE, unix.SYS_MADVISE, unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SETITIMER, unix.SYS_SOCKET, unix.SYS_CONNECT,
		unix.SYS_ACCEPT, unix.SYS_SENDMSG, unix.SYS_RECVMSG, unix.SYS_BIND, unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME, unix.SYS_EXECVE,
		unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMCTL, unix.SYS_GETDENTS, unix.SYS_GETDENTS64, unix.SYS_READLINK, unix.SYS_CHOWN,
		unix.SYS_FCHOWN, unix.SYS_LCHOWN, unix.SYS_SETRESUID, unix.SYS_SETRESGID, unix.SYS_SETPRIORITY, unix.SYS_SCHED_SETAFFINITY,
		unix.SYS_SCHED_GETAFFINITY, unix.SYS_EPOLL_CTL, unix.SYS_TGKILL, unix.SYS_OPENAT, unix.SYS_MKDIRAT, unix.SYS_UNLINKAT,
		unix.SYS_SYMLINKAT, unix.SYS_FCHMODAT, unix.SYS_FACCESSAT, unix.SYS_DUP3, unix.SYS_GETRANDOM, unix.SYS_INOTIFY_ADD_WATCH,
		unix.SYS_CLOSE_RANGE, unix.SYS_TIMER_CREATE, unix.SYS_PPOLL:
		return 3
	case unix.SYS_MMAP, unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_PREAD64, unix.SYS_PWRITE64, unix.SYS_MREMAP,
		unix.SYS_SENDFILE, unix.SYS_SENDTO, unix.SYS_RECVFROM, unix.SYS_SOCKETPAIR, unix.SYS_WAIT4, unix.SYS_MSGSND, unix.SYS_FADVISE64,
		unix.SYS_TIMER_SETTIME, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_EPOLL_WAIT, unix.SYS_EPOLL_PWAIT, unix.SYS_NEWFSTATAT, unix.SYS_RENAMEAT,
		unix.SYS_READLINKAT, unix.SYS_UTIMENSAT, unix.SYS_FALLOCATE, unix.SYS_TIMERFD_SETTIME, unix.SYS_ACCEPT4, unix.SYS_PREADV,
		unix.SYS_PWRITEV, unix.SYS_PRLIMIT64, unix.SYS_GETXATTR, unix.SYS_LGETXATTR, unix.SYS_FGETXATTR, unix.SYS_SENDMMSG, unix.SYS_RECVMMSG:
		return 4
	case unix.SYS_SELECT, unix.SYS_PSELECT6, unix.SYS_SETSOCKOPT, unix.SYS_GETSOCKOPT, unix.SYS_MSGRCV, unix.SYS_SETXATTR, unix.SYS_LSETXATTR,
		unix.SYS_FSETXATTR, unix.SYS_FCHOWNAT, unix.SYS_LINKAT, unix.SYS_RENAMEAT2, unix.SYS_STATX, unix.SYS_MQ_TIMEDSEND,
		unix.SYS_MQ_TIMEDRECEIVE, unix.SYS_EXECVEAT:
		return 5
	}
	return 0
}

// UsesEveryByte reports whether a call depends on all of a buffer. Most structures have padding, or fields that it may ignore.
func UsesEveryByte(number uintptr, b Buffer) bool {
	if b.Write || b.IsPadded {
		return false
	}
	switch number {
	case unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_WRITEV, unix.SYS_PWRITEV, unix.SYS_PWRITEV2, unix.SYS_SENDTO, unix.SYS_SENDMSG,
		unix.SYS_SENDMMSG, unix.SYS_READV, unix.SYS_PREADV, unix.SYS_RECVMSG, unix.SYS_CONNECT, unix.SYS_BIND, unix.SYS_MSGSND,
		unix.SYS_MQ_TIMEDSEND, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP,
		unix.SYS_SETITIMER, unix.SYS_TIMER_SETTIME, unix.SYS_TIMERFD_SETTIME, unix.SYS_SETRLIMIT, unix.SYS_PRLIMIT64, unix.SYS_UTIME,
		unix.SYS_UTIMES, unix.SYS_SETGROUPS, unix.SYS_SCHED_SETAFFINITY, unix.SYS_SETHOSTNAME, unix.SYS_EXECVE, unix.SYS_EXECVEAT,
		unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGSUSPEND:
		return true
	}
	return b.IsString
}

// UsedFields describes the array that an argument points to, if a call depends only on the first bytes of each element.
// Otherwise used is 0.
func UsedFields(number uintptr) (argument uint8, used, element uintptr) {
	switch number {
	case unix.SYS_POLL, unix.SYS_PPOLL:
		return 0, intSize, pollSize // the descriptor
	case unix.SYS_EPOLL_CTL:
		return 3, intSize, eventSize // the events
	case unix.SYS_SENDMSG:
		return 1, longSize + intSize, unix.SizeofMsghdr // the name
	}
	return 0, 0, 0
}

// BytesFilled returns how many bytes a call with some result has written to those of its buffers that are Counted.
func BytesFilled(number, result uintptr) uintptr {
	switch number {
	case unix.SYS_READ, unix.SYS_PREAD64, unix.SYS_READV, unix.SYS_PREADV, unix.SYS_PREADV2, unix.SYS_PROCESS_VM_READV, unix.SYS_GETDENTS,
		unix.SYS_GETDENTS64, unix.SYS_GETRANDOM, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_READLINK, unix.SYS_READLINKAT, unix.SYS_GETCWD,
		unix.SYS_GETXATTR, unix.SYS_LGETXATTR, unix.SYS_FGETXATTR, unix.SYS_LISTXATTR, unix.SYS_LLISTXATTR, unix.SYS_FLISTXATTR,
		unix.SYS_MQ_TIMEDRECEIVE, unix.SYS_SCHED_GETAFFINITY:
		return result
	case unix.SYS_GETGROUPS:
		return result * intSize
	case unix.SYS_EPOLL_WAIT, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2:
		return result * eventSize
	}
	return ^uintptr(0)
}

// MayWriteUnseen reports whether a call lets the kernel, another process or code that is not
// translated write to memory that no table describes.
func MayWriteUnseen(number uintptr, args *Args) bool {
	switch number {
	case unix.SYS_IOCTL:
		kind := uint8(args[1] >> 8)
		return kind != 'T' && kind != 0x94 // terminals, and the cloning of files
	case unix.SYS_MMAP:
		return args[2]&unix.PROT_EXEC != 0 && args[3]&(unix.MAP_ANONYMOUS|unix.MAP_SHARED) != 0
	case unix.SYS_MPROTECT, unix.SYS_PKEY_MPROTECT:
		return args[2]&unix.PROT_EXEC != 0
	case unix.SYS_IO_SUBMIT, unix.SYS_IO_URING_SETUP, unix.SYS_BPF, unix.SYS_PTRACE, unix.SYS_PROCESS_VM_WRITEV:
		return true
	}
	return false
}
