// Package mem lays out the runtime's part of the address space, and gives it memory and locks.
package mem

import (
	"syscall"
	"unsafe"

	"hoist/abi"
	"hoist/internal/sys"
)

// The runtime's part of the address space. The kernel's randomisation leaves it alone.
const (
	RecordBase          = abi.HeapEnd      // the allocator's record of each block
	TableBase  sys.Addr = 0x4f00_0000_0000 // the runtime's other growing tables
	RuntimeEnd sys.Addr = 0x4f80_0000_0000

	tableSpan = 1 << 36
)

// Image is where the runtime's own code and variables are. They lie just after the translated
// program, whose unwind tables cover the code, so that every unwinder finds it as it finds the program's.
var Image struct{ Start, End sys.Addr }

// InImage reports whether a lies in Image.
func InImage(a sys.Addr) bool { return Image.Start <= a && a < Image.End }

// Where each growing table starts.
const (
	ArenaBase = TableBase + iota*tableSpan
	DepotBase
	AltStackBase
	PoolBase
	LeakHistoryBase
)

// HeldByTables reports whether a lies in one of those tables.
func HeldByTables(a sys.Addr) bool { return TableBase <= a && a < RuntimeEnd }

// HugePageSize is the size of a transparent huge page.
const HugePageSize = 2 << 20

const anonymous = syscall.MAP_PRIVATE | syscall.MAP_ANONYMOUS

// MapAt maps n zeroed bytes at a. It fails rather than replace a mapping.
func MapAt(a sys.Addr, n uintptr) bool {
	return sys.Call(syscall.SYS_MMAP, uintptr(a), n, sys.ReadWrite, anonymous|placement()) == sys.Result(a)
}

// Map maps n zeroed bytes anywhere. It returns 0 when memory has run out.
func Map(n uintptr) sys.Addr {
	return sys.Addr(max(sys.Call(syscall.SYS_MMAP, 0, n, sys.ReadWrite, anonymous), 0))
}

// MapShared is Map for memory that stays shared with the children of a fork.
func MapShared(n uintptr) sys.Addr {
	return sys.Addr(max(sys.Call(syscall.SYS_MMAP, 0, n, sys.ReadWrite, syscall.MAP_SHARED|syscall.MAP_ANONYMOUS), 0))
}

// Unmap removes the mappings of n bytes at a.
func Unmap(a sys.Addr, n uintptr) { sys.Call(syscall.SYS_MUNMAP, uintptr(a), n) }

// Move moves a mapping's pages to another address without copying them, and resizes it.
func Move(from sys.Addr, oldSize uintptr, to sys.Addr, newSize uintptr) bool {
	flags := uintptr(sys.RemapMayMove | sys.RemapFixed)
	if from == to {
		flags = 0
	}
	return sys.Call(syscall.SYS_MREMAP, uintptr(from), oldSize, newSize, flags, uintptr(to)) == sys.Result(to)
}

// Protect sets the protection of n bytes at a.
func Protect(a sys.Addr, n, protection uintptr) bool {
	return !sys.Call(syscall.SYS_MPROTECT, uintptr(a), n, protection).Failed()
}

// Replace puts n zeroed bytes in place of whatever is at a.
func Replace(a sys.Addr, n uintptr) bool {
	return sys.Call(syscall.SYS_MMAP, uintptr(a), n, sys.ReadWrite, anonymous|syscall.MAP_FIXED) == sys.Result(a)
}

// An Area is a range of addresses that is mapped in pieces as it fills, so that limits on
// address space and strict overcommit work. Its user does the locking.
type Area struct{ mapped uintptr }

// Grow makes sure that the first n bytes of the area at base are mapped.
func (a *Area) Grow(base sys.Addr, n uintptr) bool { return a.grow(base, n, true) }

// GrowSparsely is Grow for an area of which many pages stay untouched.
func (a *Area) GrowSparsely(base sys.Addr, n uintptr) bool { return a.grow(base, n, false) }

func (a *Area) grow(base sys.Addr, n uintptr, isDense bool) bool {
	if n <= a.mapped {
		return true
	}
	const smallStep, smallLimit = 256 << 10, HugePageSize
	end := sys.RoundUp(n, smallStep)
	if n > smallLimit {
		end = sys.RoundUp(n, HugePageSize)
	}
	if !MapAt(base.Plus(a.mapped), end-a.mapped) {
		return false
	}
	if n > smallLimit && isDense {
		PreferHugePages(base.Plus(a.mapped), end-a.mapped)
	}
	a.mapped = end
	return true
}

var arena struct {
	lock Lock
	area Area
	used uintptr
}

// Reserve returns n zeroed bytes that last as long as the process, or 0 when memory has run out.
func Reserve(n uintptr) sys.Addr {
	var at sys.Addr
	arena.lock.Lock()
	if end := arena.used + sys.RoundUp(n, sys.CacheLine); arena.area.Grow(ArenaBase, end) {
		at, arena.used = ArenaBase.Plus(arena.used), end
	}
	arena.lock.Unlock()
	return at
}

// Keep returns a lasting, NUL-terminated copy of s, or "" when memory has run out.
func Keep(s string) string {
	at := Reserve(uintptr(len(s)) + 1)
	if at == 0 {
		return ""
	}
	n := copy(sys.Slice[byte](at, uintptr(len(s))), s)
	return unsafe.String(sys.At[byte](at), n)
}

// ArenaLock returns the lock of Reserve, which fork must hold.
func ArenaLock() *Lock { return &arena.lock }
