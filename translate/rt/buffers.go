package rt

import (
	"syscall"

	"hoist/translate/rt/heap"
	"hoist/translate/rt/report"
	"hoist/translate/rt/sys"
)

// bufferUse says what the kernel does with a pointer argument.
type bufferUse uint8

const (
	none       bufferUse = iota
	path                 // reads a string
	in                   // reads size bytes
	out                  // may write size bytes
	inVector             // reads through an array of iovec
	outVector            // may write through an array of iovec
	inMessage            // reads through the iovecs of a msghdr
	outMessage           // may write through the iovecs of a msghdr
)

// A buffer is a pointer argument. Its size is unit times the count argument, or unit alone.
type buffer struct {
	use            bufferUse
	pointer, count uint8
	unit           uint16
}

const (
	single = 0xff // no count argument

	statSize, statxSize, timeSize, iovecSize = 144, 256, 16, 16
	maxIovecs                                = 1024
)

// syscallBuffers lists the buffers of common system calls. As in Valgrind, the whole of a buffer
// must be addressable, however much of it the call ends up using.
var syscallBuffers = [sysStatx + 1][2]buffer{
	syscall.SYS_READ:       {{out, 1, 2, 1}},
	syscall.SYS_WRITE:      {{in, 1, 2, 1}},
	syscall.SYS_PREAD64:    {{out, 1, 2, 1}},
	syscall.SYS_PWRITE64:   {{in, 1, 2, 1}},
	syscall.SYS_READV:      {{outVector, 1, 2, iovecSize}},
	syscall.SYS_WRITEV:     {{inVector, 1, 2, iovecSize}},
	syscall.SYS_PREADV:     {{outVector, 1, 2, iovecSize}},
	syscall.SYS_PWRITEV:    {{inVector, 1, 2, iovecSize}},
	syscall.SYS_SENDTO:     {{in, 1, 2, 1}},
	syscall.SYS_RECVFROM:   {{out, 1, 2, 1}},
	syscall.SYS_SENDMSG:    {{inMessage, 1, single, 56}},
	syscall.SYS_RECVMSG:    {{outMessage, 1, single, 56}},
	syscall.SYS_CONNECT:    {{in, 1, single, 2}},
	syscall.SYS_BIND:       {{in, 1, single, 2}},
	syscall.SYS_SETSOCKOPT: {{in, 3, 4, 1}},
	syscall.SYS_POLL:       {{out, 0, 1, 8}},
	syscall.SYS_PPOLL:      {{out, 0, 1, 8}},
	syscall.SYS_EPOLL_WAIT: {{out, 1, 2, 12}},
	syscall.SYS_PIPE:       {{out, 0, single, 8}},
	syscall.SYS_PIPE2:      {{out, 0, single, 8}},
	syscall.SYS_SOCKETPAIR: {{out, 3, single, 8}},
	syscall.SYS_GETCWD:     {{out, 0, 1, 1}},
	syscall.SYS_GETDENTS64: {{out, 1, 2, 1}},
	syscall.SYS_UNAME:      {{out, 0, single, 390}},
	syscall.SYS_WAIT4:      {{out, 1, single, 4}},
	syscall.SYS_NANOSLEEP:  {{in, 0, single, timeSize}},
	sysGetrandom:           {{out, 0, 1, 1}},
	syscall.SYS_OPEN:       {{use: path}},
	syscall.SYS_OPENAT:     {{use: path, pointer: 1}},
	syscall.SYS_CREAT:      {{use: path}},
	syscall.SYS_ACCESS:     {{use: path}},
	syscall.SYS_FACCESSAT:  {{use: path, pointer: 1}},
	syscall.SYS_CHDIR:      {{use: path}},
	syscall.SYS_CHMOD:      {{use: path}},
	syscall.SYS_TRUNCATE:   {{use: path}},
	syscall.SYS_MKDIR:      {{use: path}},
	syscall.SYS_MKDIRAT:    {{use: path, pointer: 1}},
	syscall.SYS_RMDIR:      {{use: path}},
	syscall.SYS_UNLINK:     {{use: path}},
	syscall.SYS_UNLINKAT:   {{use: path, pointer: 1}},
	syscall.SYS_EXECVE:     {{use: path}},
	syscall.SYS_RENAME:     {{use: path}, {use: path, pointer: 1}},
	syscall.SYS_LINK:       {{use: path}, {use: path, pointer: 1}},
	syscall.SYS_SYMLINK:    {{use: path}, {use: path, pointer: 1}},
	syscall.SYS_RENAMEAT:   {{use: path, pointer: 1}, {use: path, pointer: 3}},
	syscall.SYS_READLINK:   {{use: path}, {out, 1, 2, 1}},
	syscall.SYS_READLINKAT: {{use: path, pointer: 1}, {out, 2, 3, 1}},
	syscall.SYS_STAT:       {{use: path}, {out, 1, single, statSize}},
	syscall.SYS_LSTAT:      {{use: path}, {out, 1, single, statSize}},
	syscall.SYS_FSTAT:      {{out, 1, single, statSize}},
	syscall.SYS_NEWFSTATAT: {{use: path, pointer: 1}, {out, 2, single, statSize}},
	sysStatx:               {{use: path, pointer: 1}, {out, 4, single, statxSize}},
}

func checkBuffers(r *Regs) {
	if r.AX >= uintptr(len(syscallBuffers)) {
		return
	}
	for _, b := range &syscallBuffers[r.AX] {
		if b.use == none {
			return
		}
		pointer, count := *r.argument(b.pointer), uintptr(1)
		if b.use == path {
			if heap.Holds(sys.Addr(pointer)) {
				s := newOperand(r, pointer, 1)
				s.length(sys.MaxPath)
			}
			continue
		}
		if b.count != single {
			count = countOf(r.AX, *r.argument(b.count))
		}
		access := report.Access{Addr: sys.Addr(pointer), Size: count * uintptr(b.unit), Write: b.use == out}
		if checkBuffer(r, access) && b.use >= inVector {
			checkIovecs(r, b.use, access.Addr, count)
		}
	}
}

// countOf reads a count as the kernel does. The upper half of an int's register is anything.
func countOf(number, register uintptr) uintptr {
	switch number {
	case syscall.SYS_READ, syscall.SYS_WRITE, syscall.SYS_PREAD64, syscall.SYS_PWRITE64, syscall.SYS_SENDTO,
		syscall.SYS_RECVFROM, syscall.SYS_GETCWD, sysGetrandom:
		return register
	}
	return uintptr(max(int32(register), 0))
}

func checkIovecs(r *Regs, use bufferUse, at sys.Addr, count uintptr) {
	if use >= inMessage {
		const iovecsField, countField = 16, 24
		if !sys.Readable(at+iovecsField) || !sys.Readable(at+countField) {
			return
		}
		at, count = *sys.At[sys.Addr](at + iovecsField), *sys.At[uintptr](at + countField)
	}
	if count == 0 || count > maxIovecs || !checkRange(r.frame(), report.Access{Addr: at, Size: count * iovecSize}) {
		return
	}
	if !sys.Readable(at) || !sys.Readable(at.Plus(count*iovecSize-8)) {
		return
	}
	for _, v := range sys.Slice[[2]uintptr](at, count) {
		checkBuffer(r, report.Access{Addr: sys.Addr(v[0]), Size: v[1], Write: use == outVector || use == outMessage})
	}
}
