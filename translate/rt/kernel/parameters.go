package kernel

import "golang.org/x/sys/unix"

// A parameter is a pointer that a system call takes: to count things of unit bytes each.
type parameter struct {
	use     use
	pointer uint8 // which argument it is
	count   count
	unit    uint16
}

// A use says what the kernel does with a pointer.
type use uint8

const (
	none          use = iota
	in                // reads the bytes
	out               // may write them
	text              // reads a string
	texts             // reads strings, through an array that ends in NULL
	inVectors         // reads through an array of iovec
	outVectors        // may write through one
	inMessages        // reads through an array of msghdr
	outMessages       // may write through one
	inQueued          // reads a message's type, and then the bytes
	outQueued         // may write those
	address           // reads a socket address
	outSized          // may write as many bytes as the next argument points to
	outAddress        // the same, for a socket address
	descriptorSet     // may write a bit for each descriptor
	ioctlArgument
	fcntlArgument
	epollEvent
)

// A count names an argument and its C type. The upper half of an int's register is anything.
type count uint8

const (
	one count = iota
	int0
	int1
	int2
	int3
	int4
	int5
	long0
	long1
	long2
	long3
)

func (c count) in(args *Args) uintptr {
	switch {
	case c == one:
		return 1
	case c >= long0:
		return args[c-long0]
	}
	return uintptr(max(int32(args[c-int0]), 0))
}

// The sizes of the kernel's types.
const (
	intSize, longSize, timeSize          = 4, 8, 16
	vectorSize, messageSize              = 16, 56
	pollSize, eventSize, semaphoreOpSize = 8, 12, 6
	statSize, statxSize, statfsSize      = 144, 256, 120
	usageSize, signalInfoSize            = 144, 128
	utsnameSize, sysinfoSize             = 390, 112
	longestAddress                       = 128
)

var parameters = [...][4]parameter{
	unix.SYS_READ:              {{out, 1, long2, 1}},
	unix.SYS_WRITE:             {{in, 1, long2, 1}},
	unix.SYS_PREAD64:           {{out, 1, long2, 1}},
	unix.SYS_PWRITE64:          {{in, 1, long2, 1}},
	unix.SYS_READV:             {{outVectors, 1, int2, 1}},
	unix.SYS_WRITEV:            {{inVectors, 1, int2, 1}},
	unix.SYS_PREADV:            {{outVectors, 1, int2, 1}},
	unix.SYS_PWRITEV:           {{inVectors, 1, int2, 1}},
	unix.SYS_PREADV2:           {{outVectors, 1, int2, 1}},
	unix.SYS_PWRITEV2:          {{inVectors, 1, int2, 1}},
	unix.SYS_VMSPLICE:          {{inVectors, 1, int2, 1}},
	unix.SYS_PROCESS_VM_READV:  {{outVectors, 1, int2, 1}},
	unix.SYS_PROCESS_VM_WRITEV: {{inVectors, 1, int2, 1}},
	unix.SYS_SENDFILE:          {{out, 2, one, longSize}},
	unix.SYS_SPLICE:            {{out, 1, one, longSize}, {out, 3, one, longSize}},
	unix.SYS_COPY_FILE_RANGE:   {{out, 1, one, longSize}, {out, 3, one, longSize}},
	unix.SYS_GETDENTS:          {{out, 1, int2, 1}},
	unix.SYS_GETDENTS64:        {{out, 1, int2, 1}},
	unix.SYS_GETRANDOM:         {{out, 0, long1, 1}},
	unix.SYS_IOCTL:             {{use: ioctlArgument, pointer: 2}},
	unix.SYS_FCNTL:             {{use: fcntlArgument, pointer: 2}},
	unix.SYS_PIPE:              {{out, 0, one, 2 * intSize}},
	unix.SYS_PIPE2:             {{out, 0, one, 2 * intSize}},

	unix.SYS_SENDTO:      {{in, 1, long2, 1}, {address, 4, int5, 1}},
	unix.SYS_RECVFROM:    {{out, 1, long2, 1}, {use: outAddress, pointer: 4}},
	unix.SYS_SENDMSG:     {{inMessages, 1, one, messageSize}},
	unix.SYS_RECVMSG:     {{outMessages, 1, one, messageSize}},
	unix.SYS_SENDMMSG:    {{inMessages, 1, int2, messageSize + longSize}},
	unix.SYS_RECVMMSG:    {{outMessages, 1, int2, messageSize + longSize}, {out, 4, one, timeSize}},
	unix.SYS_CONNECT:     {{address, 1, int2, 1}},
	unix.SYS_BIND:        {{address, 1, int2, 1}},
	unix.SYS_ACCEPT:      {{use: outAddress, pointer: 1}},
	unix.SYS_ACCEPT4:     {{use: outAddress, pointer: 1}},
	unix.SYS_GETSOCKNAME: {{use: outAddress, pointer: 1}},
	unix.SYS_GETPEERNAME: {{use: outAddress, pointer: 1}},
	unix.SYS_SETSOCKOPT:  {{in, 3, int4, 1}},
	unix.SYS_GETSOCKOPT:  {{use: outSized, pointer: 3}},
	unix.SYS_SOCKETPAIR:  {{out, 3, one, 2 * intSize}},

	unix.SYS_POLL:         {{out, 0, int1, pollSize}},
	unix.SYS_PPOLL:        {{out, 0, int1, pollSize}, {out, 2, one, timeSize}, {in, 3, one, longSize}},
	unix.SYS_SELECT:       {{descriptorSet, 1, int0, 1}, {descriptorSet, 2, int0, 1}, {descriptorSet, 3, int0, 1}, {out, 4, one, timeSize}},
	unix.SYS_PSELECT6:     {{descriptorSet, 1, int0, 1}, {descriptorSet, 2, int0, 1}, {descriptorSet, 3, int0, 1}, {out, 4, one, timeSize}},
	unix.SYS_EPOLL_CTL:    {{epollEvent, 3, one, eventSize}},
	unix.SYS_EPOLL_WAIT:   {{out, 1, int2, eventSize}},
	unix.SYS_EPOLL_PWAIT:  {{out, 1, int2, eventSize}, {in, 4, one, longSize}},
	unix.SYS_EPOLL_PWAIT2: {{out, 1, int2, eventSize}, {in, 3, one, timeSize}, {in, 4, one, longSize}},

	unix.SYS_OPEN:              {{use: text, pointer: 0}},
	unix.SYS_OPENAT:            {{use: text, pointer: 1}},
	unix.SYS_OPENAT2:           {{use: text, pointer: 1}, {in, 2, long3, 1}},
	unix.SYS_CREAT:             {{use: text, pointer: 0}},
	unix.SYS_ACCESS:            {{use: text, pointer: 0}},
	unix.SYS_FACCESSAT:         {{use: text, pointer: 1}},
	unix.SYS_FACCESSAT2:        {{use: text, pointer: 1}},
	unix.SYS_CHDIR:             {{use: text, pointer: 0}},
	unix.SYS_CHROOT:            {{use: text, pointer: 0}},
	unix.SYS_GETCWD:            {{out, 0, long1, 1}},
	unix.SYS_CHMOD:             {{use: text, pointer: 0}},
	unix.SYS_FCHMODAT:          {{use: text, pointer: 1}},
	unix.SYS_CHOWN:             {{use: text, pointer: 0}},
	unix.SYS_LCHOWN:            {{use: text, pointer: 0}},
	unix.SYS_FCHOWNAT:          {{use: text, pointer: 1}},
	unix.SYS_TRUNCATE:          {{use: text, pointer: 0}},
	unix.SYS_MKDIR:             {{use: text, pointer: 0}},
	unix.SYS_MKDIRAT:           {{use: text, pointer: 1}},
	unix.SYS_MKNOD:             {{use: text, pointer: 0}},
	unix.SYS_MKNODAT:           {{use: text, pointer: 1}},
	unix.SYS_RMDIR:             {{use: text, pointer: 0}},
	unix.SYS_UNLINK:            {{use: text, pointer: 0}},
	unix.SYS_UNLINKAT:          {{use: text, pointer: 1}},
	unix.SYS_RENAME:            {{use: text, pointer: 0}, {use: text, pointer: 1}},
	unix.SYS_RENAMEAT:          {{use: text, pointer: 1}, {use: text, pointer: 3}},
	unix.SYS_RENAMEAT2:         {{use: text, pointer: 1}, {use: text, pointer: 3}},
	unix.SYS_LINK:              {{use: text, pointer: 0}, {use: text, pointer: 1}},
	unix.SYS_LINKAT:            {{use: text, pointer: 1}, {use: text, pointer: 3}},
	unix.SYS_SYMLINK:           {{use: text, pointer: 0}, {use: text, pointer: 1}},
	unix.SYS_SYMLINKAT:         {{use: text, pointer: 0}, {use: text, pointer: 2}},
	unix.SYS_READLINK:          {{use: text, pointer: 0}, {out, 1, int2, 1}},
	unix.SYS_READLINKAT:        {{use: text, pointer: 1}, {out, 2, int3, 1}},
	unix.SYS_STAT:              {{use: text, pointer: 0}, {out, 1, one, statSize}},
	unix.SYS_LSTAT:             {{use: text, pointer: 0}, {out, 1, one, statSize}},
	unix.SYS_FSTAT:             {{out, 1, one, statSize}},
	unix.SYS_NEWFSTATAT:        {{use: text, pointer: 1}, {out, 2, one, statSize}},
	unix.SYS_STATX:             {{use: text, pointer: 1}, {out, 4, one, statxSize}},
	unix.SYS_STATFS:            {{use: text, pointer: 0}, {out, 1, one, statfsSize}},
	unix.SYS_FSTATFS:           {{out, 1, one, statfsSize}},
	unix.SYS_UTIME:             {{use: text, pointer: 0}, {in, 1, one, timeSize}},
	unix.SYS_UTIMES:            {{use: text, pointer: 0}, {in, 1, one, 2 * timeSize}},
	unix.SYS_UTIMENSAT:         {{use: text, pointer: 1}, {in, 2, one, 2 * timeSize}},
	unix.SYS_INOTIFY_ADD_WATCH: {{use: text, pointer: 1}},
	unix.SYS_MEMFD_CREATE:      {{use: text, pointer: 0}},
	unix.SYS_MOUNT:             {{use: text, pointer: 0}, {use: text, pointer: 1}, {use: text, pointer: 2}},
	unix.SYS_UMOUNT2:           {{use: text, pointer: 0}},
	unix.SYS_GETXATTR:          {{use: text, pointer: 0}, {use: text, pointer: 1}, {out, 2, long3, 1}},
	unix.SYS_LGETXATTR:         {{use: text, pointer: 0}, {use: text, pointer: 1}, {out, 2, long3, 1}},
	unix.SYS_FGETXATTR:         {{use: text, pointer: 1}, {out, 2, long3, 1}},
	unix.SYS_SETXATTR:          {{use: text, pointer: 0}, {use: text, pointer: 1}, {in, 2, long3, 1}},
	unix.SYS_LSETXATTR:         {{use: text, pointer: 0}, {use: text, pointer: 1}, {in, 2, long3, 1}},
	unix.SYS_FSETXATTR:         {{use: text, pointer: 1}, {in, 2, long3, 1}},
	unix.SYS_LISTXATTR:         {{use: text, pointer: 0}, {out, 1, long2, 1}},
	unix.SYS_LLISTXATTR:        {{use: text, pointer: 0}, {out, 1, long2, 1}},
	unix.SYS_FLISTXATTR:        {{out, 1, long2, 1}},
	unix.SYS_REMOVEXATTR:       {{use: text, pointer: 0}, {use: text, pointer: 1}},
	unix.SYS_LREMOVEXATTR:      {{use: text, pointer: 0}, {use: text, pointer: 1}},
	unix.SYS_FREMOVEXATTR:      {{use: text, pointer: 1}},

	unix.SYS_EXECVE:             {{use: text, pointer: 0}, {use: texts, pointer: 1}, {use: texts, pointer: 2}},
	unix.SYS_EXECVEAT:           {{use: text, pointer: 1}, {use: texts, pointer: 2}, {use: texts, pointer: 3}},
	unix.SYS_WAIT4:              {{out, 1, one, intSize}, {out, 3, one, usageSize}},
	unix.SYS_WAITID:             {{out, 2, one, signalInfoSize}, {out, 4, one, usageSize}},
	unix.SYS_GETRUSAGE:          {{out, 1, one, usageSize}},
	unix.SYS_TIMES:              {{out, 0, one, 4 * longSize}},
	unix.SYS_UNAME:              {{out, 0, one, utsnameSize}},
	unix.SYS_SYSINFO:            {{out, 0, one, sysinfoSize}},
	unix.SYS_SETHOSTNAME:        {{in, 0, int1, 1}},
	unix.SYS_GETRLIMIT:          {{out, 1, one, 2 * longSize}},
	unix.SYS_SETRLIMIT:          {{in, 1, one, 2 * longSize}},
	unix.SYS_PRLIMIT64:          {{in, 2, one, 2 * longSize}, {out, 3, one, 2 * longSize}},
	unix.SYS_GETGROUPS:          {{out, 1, int0, intSize}},
	unix.SYS_SETGROUPS:          {{in, 1, int0, intSize}},
	unix.SYS_GETRESUID:          {{out, 0, one, intSize}, {out, 1, one, intSize}, {out, 2, one, intSize}},
	unix.SYS_GETRESGID:          {{out, 0, one, intSize}, {out, 1, one, intSize}, {out, 2, one, intSize}},
	unix.SYS_SCHED_GETAFFINITY:  {{out, 2, int1, 1}},
	unix.SYS_SCHED_SETAFFINITY:  {{in, 2, int1, 1}},
	unix.SYS_SCHED_GETPARAM:     {{out, 1, one, intSize}},
	unix.SYS_SCHED_SETPARAM:     {{in, 1, one, intSize}},
	unix.SYS_SCHED_SETSCHEDULER: {{in, 2, one, intSize}},

	unix.SYS_RT_SIGPROCMASK:  {{in, 1, one, longSize}, {out, 2, one, longSize}},
	unix.SYS_RT_SIGPENDING:   {{out, 0, one, longSize}},
	unix.SYS_RT_SIGSUSPEND:   {{in, 0, one, longSize}},
	unix.SYS_RT_SIGTIMEDWAIT: {{in, 0, one, longSize}, {out, 1, one, signalInfoSize}, {in, 2, one, timeSize}},
	unix.SYS_SIGNALFD4:       {{in, 1, one, longSize}},
	unix.SYS_SIGALTSTACK:     {{in, 0, one, 3 * longSize}, {out, 1, one, 3 * longSize}},

	unix.SYS_NANOSLEEP:       {{in, 0, one, timeSize}, {out, 1, one, timeSize}},
	unix.SYS_CLOCK_NANOSLEEP: {{in, 2, one, timeSize}, {out, 3, one, timeSize}},
	unix.SYS_CLOCK_GETTIME:   {{out, 1, one, timeSize}},
	unix.SYS_CLOCK_GETRES:    {{out, 1, one, timeSize}},
	unix.SYS_GETTIMEOFDAY:    {{out, 0, one, timeSize}, {out, 1, one, 2 * intSize}},
	unix.SYS_GETCPU:          {{out, 0, one, intSize}, {out, 1, one, intSize}},
	unix.SYS_TIME:            {{out, 0, one, longSize}},
	unix.SYS_GETITIMER:       {{out, 1, one, 2 * timeSize}},
	unix.SYS_SETITIMER:       {{in, 1, one, 2 * timeSize}, {out, 2, one, 2 * timeSize}},
	unix.SYS_TIMER_GETTIME:   {{out, 1, one, 2 * timeSize}},
	unix.SYS_TIMER_SETTIME:   {{in, 2, one, 2 * timeSize}, {out, 3, one, 2 * timeSize}},
	unix.SYS_TIMERFD_GETTIME: {{out, 1, one, 2 * timeSize}},
	unix.SYS_TIMERFD_SETTIME: {{in, 2, one, 2 * timeSize}, {out, 3, one, 2 * timeSize}},

	unix.SYS_MSGSND:          {{inQueued, 1, long2, 1}},
	unix.SYS_MSGRCV:          {{outQueued, 1, long2, 1}},
	unix.SYS_SEMOP:           {{in, 1, int2, semaphoreOpSize}},
	unix.SYS_SEMTIMEDOP:      {{in, 1, int2, semaphoreOpSize}, {in, 3, one, timeSize}},
	unix.SYS_MQ_OPEN:         {{use: text, pointer: 0}},
	unix.SYS_MQ_UNLINK:       {{use: text, pointer: 0}},
	unix.SYS_MQ_TIMEDSEND:    {{in, 1, long2, 1}, {in, 4, one, timeSize}},
	unix.SYS_MQ_TIMEDRECEIVE: {{out, 1, long2, 1}, {out, 3, one, intSize}, {in, 4, one, timeSize}},
}
