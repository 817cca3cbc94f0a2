package kernel

import (
	"syscall"

	"golang.org/x/sys/unix"

	"hoist/internal/sys"
)

// The structures here give their own size, or point to more memory.

// capabilities visits the sets of capget or capset, whose number depends on the header's version.
func (visit Visitor) capabilities(header, sets sys.Addr, write bool) {
	const setsSize = 3 * intSize
	if !holds(header, intSize) {
		return
	}
	switch *sys.At[uint32](header) {
	case unix.LINUX_CAPABILITY_VERSION_1:
		visit.bytes(sets, setsSize, write)
	case unix.LINUX_CAPABILITY_VERSION_2, unix.LINUX_CAPABILITY_VERSION_3:
		visit.bytes(sets, 2*setsSize, write)
	}
}

// semaphoresIn returns the size of a set, or 0 if the kernel does not tell.
func semaphoresIn(set uintptr) uintptr {
	const countField = 80
	var description [semaphoreSetSize / longSize]uintptr
	sys.Call(syscall.SYS_SEMCTL, set, 0, unix.IPC_STAT, sys.Ptr(&description))
	return description[countField/longSize]
}

// extensible visits a structure that has its size in the field at an offset.
func (visit Visitor) extensible(at sys.Addr, field uintptr) {
	if visit.follows(at, field+intSize, false) {
		if size := uintptr(*sys.At[uint32](at.Plus(field))); size <= sys.PageSize {
			visit.bytes(at, size, false)
		}
	}
}

// handle visits a struct file_handle.
func (visit Visitor) handle(at sys.Addr, write bool) {
	const headerSize, longest = 8, 128
	if visit.follows(at, headerSize, write) && *sys.At[uint32](at) <= longest {
		visit.bytes(at, headerSize+uintptr(*sys.At[uint32](at)), write)
	}
}

func (visit Visitor) filter(at sys.Addr) {
	if visit.follows(at, unix.SizeofSockFprog, false) {
		visit.bytes(*sys.At[sys.Addr](at + longSize), uintptr(*sys.At[uint16](at))*unix.SizeofSockFilter, false)
	}
}

// attribute visits a struct xattr_args.
func (visit Visitor) attribute(at sys.Addr, write bool) {
	if visit.follows(at, 2*longSize, false) {
		visit.bytes(*sys.At[sys.Addr](at), uintptr(*sys.At[uint32](at + longSize)), write)
	}
}

// cloneArguments visits a struct clone_args.
func (visit Visitor) cloneArguments(at sys.Addr, size uintptr) {
	const firstSize, sizeWithIDs = 64, 80
	if size < firstSize || size > sys.PageSize || !visit.follows(at, size, false) {
		return
	}
	a := sys.At[struct {
		flags                      uintptr
		pidfd, childTid, parentTid sys.Addr
		_                          [4]uintptr
		ids                        vector
	}](at)
	if a.flags&unix.CLONE_PIDFD != 0 {
		visit.bytes(a.pidfd, intSize, true)
	}
	if a.flags&unix.CLONE_CHILD_SETTID != 0 {
		visit.bytes(a.childTid, intSize, true)
	}
	if a.flags&unix.CLONE_PARENT_SETTID != 0 {
		visit.bytes(a.parentTid, intSize, true)
	}
	if size >= sizeWithIDs {
		visit.bytes(a.ids.start, a.ids.size*intSize, false)
	}
}

// waiters visits an array of struct futex_waitv.
func (visit Visitor) waiters(at sys.Addr, count uintptr) {
	const most = 128
	if count-1 < most && visit.follows(at, count*waiterSize, false) {
		for i := range count {
			visit.bytes(*sys.At[sys.Addr](at.Plus(i*waiterSize + longSize)), intSize, false)
		}
	}
}

// requests visits io_submit's array of pointers to struct iocb.
func (visit Visitor) requests(at sys.Addr, count uintptr) {
	const read, write, readVectors, writeVectors = 0, 1, 7, 8
	for i := range count {
		slot := at.Plus(i * longSize)
		if !visit.follows(slot, longSize, false) || !visit.follows(*sys.At[sys.Addr](slot), requestSize, false) {
			return
		}
		r := sys.At[struct {
			_         [2]uintptr
			operation uint16
			buffer    vector
		}](*sys.At[sys.Addr](slot))
		switch r.operation {
		case read, write:
			visit.bytes(r.buffer.start, r.buffer.size, r.operation == read)
		case readVectors, writeVectors:
			visit.vectors(r.buffer.start, r.buffer.size, r.operation == readVectors)
		}
	}
}
