// Package kernel knows what memory each system call uses. It takes a call's number and arguments,
// and gives the buffers. As in Valgrind, a buffer counts in full, however much of it the call ends
// up using, but not beyond a limit that the kernel always applies.
package kernel

import (
	"syscall"

	"hoist/internal/sys"
)

// A Buffer is memory that the kernel reads, or may write.
type Buffer struct {
	Addr  sys.Addr
	Size  uintptr
	Write bool
	// IsString says that the buffer ends early at a NUL.
	IsString bool
	// IsPadded marks a structure of which only parts count, and IsCounted a buffer whose length is the caller's choice.
	IsPadded, IsCounted bool
}

// A Visitor is shown each buffer. It returns false if the pointers in that one are not to be followed.
type Visitor func(Buffer) bool

// Args are the arguments of a system call.
type Args [6]uintptr

// NeedsHook reports whether code that always makes one system call must show it to Visit. For futex
// it need not: such code is a lock, which is hot and has just read the word itself.
func NeedsHook(number uintptr) bool { return usesMemory(number) && number != syscall.SYS_FUTEX }

func usesMemory(number uintptr) bool {
	return number < uintptr(len(parameters)) && parameters[number][0].use != none
}

// Visit shows the visitor the buffers of a call.
func (visit Visitor) Visit(number uintptr, args *Args) {
	if !usesMemory(number) {
		return
	}
	for _, p := range &parameters[number] {
		switch p.use {
		case none:
			return
		case byOption:
			visit.options(number, args)
		default:
			visit.parameter(p, args)
		}
	}
}

func (visit Visitor) parameter(p parameter, args *Args) {
	at := sys.Addr(args[p.pointer])
	if at == 0 {
		return
	}
	count := p.count.in(args)
	switch size := count * uintptr(p.unit); p.use {
	case in, out:
		visit.some(Buffer{Addr: at, Size: size, Write: p.use == out, IsCounted: p.count != one})
	case text:
		if size == 0 {
			size = sys.MaxPath
		}
		visit.text(at, size)
	case texts:
		visit.texts(at)
	case inVectors, outVectors:
		visit.vectors(at, count, p.use == outVectors)
	case inMessages, outMessages:
		for i := range min(count, maxVectors) {
			visit.message(at.Plus(i*uintptr(p.unit)), uintptr(p.unit), p.use == outMessages)
		}
	case address:
		visit.address(at, count)
	case outSized:
		visit.bytes(at, visit.sizeAt(sys.Addr(args[p.pointer+1])), true)
	case outAddress:
		visit.bytes(at, min(visit.sizeAt(sys.Addr(args[p.pointer+1])), longestAddress), true)
	case descriptorSet:
		visit.bytes(at, (descriptorsUsed(count)+7)/8, true)
	case inQueued, outQueued:
		visit.bytes(at, longSize+size, p.use == outQueued)
	case ioctlArgument:
		size, write := ioctlBuffer(uint32(args[1]))
		visit.bytes(at, size, write)
	case pageVector:
		visit.bytes(at, sys.RoundUp(count, sys.PageSize)/sys.PageSize, true)
	case inNodes, outNodes:
		if bits := count - 1; bits <= 8*sys.PageSize {
			visit.bytes(at, sys.RoundUp(bits, 8*longSize)/8, p.use == outNodes)
		}
	case inCapabilities, outCapabilities:
		visit.capabilities(sys.Addr(args[p.pointer-1]), at, p.use == outCapabilities)
	case inSemaphores, outSemaphores:
		visit.bytes(at, semaphoresIn(args[0])*shortSize, p.use == outSemaphores)
	case inHandle, outHandle:
		visit.handle(at, p.use == outHandle)
	case inAttribute, outAttribute:
		visit.attribute(at, p.use == outAttribute)
	case extensible:
		visit.extensible(at, uintptr(p.unit))
	case filter:
		visit.filter(at)
	case waiters:
		visit.waiters(at, count)
	case requests:
		visit.requests(at, count)
	case cloneArguments:
		visit.cloneArguments(at, count)
	}
}

// follows visits a structure, and reports whether its fields may be read.
func (visit Visitor) follows(at sys.Addr, size uintptr, write bool) bool {
	return visit.bytes(at, size, write) && holds(at, size)
}

func (visit Visitor) bytes(at sys.Addr, size uintptr, write bool) bool {
	return visit.some(Buffer{Addr: at, Size: size, Write: write})
}

func (visit Visitor) some(b Buffer) bool { return b.Size == 0 || visit(b) }

func (visit Visitor) text(at sys.Addr, limit uintptr) {
	visit(Buffer{Addr: at, Size: limit, IsString: true})
}

// sizeAt visits a socklen_t that the kernel updates, and returns its value if it has one.
func (visit Visitor) sizeAt(at sys.Addr) uintptr {
	if visit.follows(at, intSize, true) {
		return uintptr(max(*sys.At[int32](at), 0))
	}
	return 0
}

// descriptorsUsed returns how many bits of its sets select is sure to use. Programs pass the limit
// of open files with a plain fd_set, and the kernel stops at the end of the process's table.
func descriptorsUsed(count uintptr) uintptr {
	if count > syscall.FD_SETSIZE && sys.Call(syscall.SYS_FCNTL, count-1, syscall.F_GETFD).Failed() {
		return syscall.FD_SETSIZE
	}
	return count
}

// holds reports whether a range of at most a few pages can be read.
func holds(at sys.Addr, size uintptr) bool {
	end := at.Plus(size)
	for at &^= 7; sys.Readable(at); {
		if at = at | (sys.PageSize - 1) + 1; at >= end {
			return true
		}
	}
	return false
}

func (visit Visitor) texts(at sys.Addr) {
	const longest = 128 << 10
	for ; visit.follows(at, longSize, false) && *sys.At[sys.Addr](at) != 0; at += longSize {
		visit.text(*sys.At[sys.Addr](at), longest)
	}
}

const maxVectors = 1024

type vector struct {
	start sys.Addr
	size  uintptr
}

func (visit Visitor) vectors(at sys.Addr, count uintptr, write bool) {
	if count-1 < maxVectors && visit.follows(at, count*vectorSize, false) {
		for _, v := range sys.Slice[vector](at, count) {
			visit.some(Buffer{Addr: v.start, Size: v.size, Write: write, IsCounted: true})
		}
	}
}

// A message is a struct msghdr.
type message struct {
	name             sys.Addr
	nameSize         int32
	vectors, control vector
}

func (visit Visitor) message(at sys.Addr, size uintptr, write bool) {
	if !visit(Buffer{Addr: at, Size: size, Write: write, IsPadded: true}) || !holds(at, size) {
		return
	}
	m := sys.At[message](at)
	if nameSize := uintptr(max(m.nameSize, 0)); write {
		visit.bytes(m.name, min(nameSize, longestAddress), true)
	} else {
		visit.address(m.name, nameSize)
	}
	visit.vectors(m.vectors.start, m.vectors.size, write)
	visit.some(Buffer{Addr: m.control.start, Size: m.control.size, Write: write, IsPadded: true})
}

// address visits what a socket address of its family needs. Many callers give a larger size.
func (visit Visitor) address(at sys.Addr, size uintptr) {
	const familySize, inetSize = 2, 8
	if size < familySize || !visit.follows(at, familySize, false) {
		return
	}
	switch *sys.At[uint16](at) {
	case syscall.AF_UNIX:
		visit.text(at+familySize, size-familySize)
	case syscall.AF_INET:
		visit.bytes(at, min(size, inetSize), false)
	case syscall.AF_INET6:
		visit.bytes(at, min(size, syscall.SizeofSockaddrInet6), false)
	case syscall.AF_NETLINK:
		visit.bytes(at, min(size, syscall.SizeofSockaddrNetlink), false)
	}
}
