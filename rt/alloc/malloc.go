// Package alloc stands in for the program's allocator, over package heap.
package alloc

import (
	"math/bits"
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/check"
	"hoist/rt/failure"
	"hoist/rt/heap"
	"hoist/rt/self"
	"hoist/rt/shadow"
	"hoist/rt/stack"
	"hoist/rt/threads"
)

// The functions of this file stand in for the C library's. A second result other than 0 goes to errno.

// ErrnoLocation is the address of the C library's __errno_location, for the thunks.
var ErrnoLocation sys.Addr

func eventOf(t *threads.Thread, from self.Caller) heap.Event {
	return heap.Event{Stack: uint32(t.Stacks.Save(from.Frame())), Thread: t.ID}
}

func allocate(from self.Caller, size, alignment uintptr, zeroed bool, family report.Family) (sys.Addr, syscall.Errno) {
	failure.TakePostponed()
	// A failed operator new goes on to malloc, which then warns.
	if family == report.Malloc && refusesNegative(from, size) {
		return 0, syscall.ENOMEM
	}
	if t := threads.Of(from.TCB); t != nil {
		by := eventOf(t, from)
		if block := t.Cache.Allocate(size, alignment, heap.PaintFor(zeroed), family, by); block != 0 {
			if shadow.Enabled {
				shadow.Allocated(block, 0, size, zeroed, stack.ID(by.Stack))
			}
			return block, 0
		}
	}
	return 0, syscall.ENOMEM
}

// allocateAligned takes a power of two.
func allocateAligned(from self.Caller, size, alignment uintptr, family report.Family) (sys.Addr, syscall.Errno) {
	block, err := allocate(from, size, alignment, false, family)
	heap.NoteAlignment(block, alignment)
	return block, err
}

// refusesNegative warns of a size that is negative if it is taken as signed.
func refusesNegative(from self.Caller, size uintptr) bool {
	if int(size) < 0 {
		warnOfSize(from, size)
	}
	return int(size) < 0
}

//go:noinline
func warnOfSize(from self.Caller, size uintptr) {
	failure.Report(&failure.Error{Kind: report.NegativeSize, Given: report.Form{Size: size}, Frame: from.Frame()}, false)
}

// Malloc is malloc.
func Malloc(from self.Caller, size uintptr) (sys.Addr, syscall.Errno) {
	return allocate(from, size, abi.Granule, false, report.Malloc)
}

// Calloc is calloc.
func Calloc(from self.Caller, count, size uintptr) (sys.Addr, syscall.Errno) {
	overflow, total := bits.Mul64(uint64(count), uint64(size))
	if overflow != 0 {
		// Memcheck, for which the warning is an error, lets such a call fail in silence.
		_ = self.Process.Options.Valgrind.On || refusesNegative(from, count) || refusesNegative(from, size)
		return 0, syscall.ENOMEM
	}
	return allocate(from, uintptr(total), abi.Granule, true, report.Malloc)
}

// Free is free.
func Free(from self.Caller, p sys.Addr) (sys.Addr, syscall.Errno) {
	release(from, p, byFree)
	return 0, 0
}

// FreeSized is free_sized.
func FreeSized(from self.Caller, p sys.Addr, size uintptr) (sys.Addr, syscall.Errno) {
	return FreeAlignedSized(from, p, report.AnyAlignment, size)
}

// FreeAlignedSized is free_aligned_sized.
func FreeAlignedSized(from self.Caller, p sys.Addr, alignment, size uintptr) (sys.Addr, syscall.Errno) {
	release(from, p, report.Form{Size: size, Alignment: alignment, Family: report.Malloc})
	return 0, 0
}

// Realloc is realloc. As in glibc, a size of 0 frees the block.
func Realloc(from self.Caller, p sys.Addr, size uintptr) (sys.Addr, syscall.Errno) {
	if p != 0 && size == 0 {
		return Free(from, p)
	}
	return ReallocToEmpty(from, p, size)
}

// ReallocToEmpty is realloc as musl has it: a size of 0 gives an empty block.
func ReallocToEmpty(from self.Caller, p sys.Addr, size uintptr) (sys.Addr, syscall.Errno) {
	if p == 0 {
		return Malloc(from, size)
	}
	if block, ok := owned(from, p, byFree); ok && !refusesNegative(from, size) {
		if t := threads.Of(from.TCB); t != nil {
			old, by := block.Size(), eventOf(t, from)
			resized := func(moved sys.Addr) {
				if shadow.Enabled {
					shadow.Resized(p, old, moved, size, stack.ID(by.Stack))
				}
			}
			if moved, live := t.Cache.Resize(&block, size, by, resized); moved != 0 {
				return moved, 0
			} else if !live {
				badRelease(from, p, byFree, false)
			}
		}
	}
	return 0, syscall.ENOMEM
}

// Memalign is glibc's memalign, and before 2.38 its aligned_alloc. It rounds alignment up to a power of two.
func Memalign(from self.Caller, alignment, size uintptr) (sys.Addr, syscall.Errno) {
	if alignment > 1<<63 {
		return 0, syscall.EINVAL
	}
	return allocateAligned(from, size, 1<<bits.Len(uint(max(alignment, 1)-1)), report.Malloc)
}

// AlignedAlloc is aligned_alloc as C17 has it: it takes only a power of two.
func AlignedAlloc(from self.Caller, alignment, size uintptr) (sys.Addr, syscall.Errno) {
	if alignment == 0 || alignment&(alignment-1) != 0 {
		return 0, syscall.EINVAL
	}
	return Memalign(from, alignment, size)
}

// MuslAlignedAlloc is musl's aligned_alloc and memalign, which also take 0.
func MuslAlignedAlloc(from self.Caller, alignment, size uintptr) (sys.Addr, syscall.Errno) {
	return AlignedAlloc(from, max(alignment, 1), size)
}

// PosixMemalign is posix_memalign.
func PosixMemalign(from self.Caller, out sys.Addr, alignment, size uintptr) (status, errno syscall.Errno) {
	if alignment < 8 || alignment&(alignment-1) != 0 {
		return syscall.EINVAL, 0
	}
	block, err := allocateAligned(from, size, alignment, report.Malloc)
	if err == 0 && check.Range(from.Frame(), failure.Access{Addr: out, Size: 8, Write: true}) {
		*sys.At[sys.Addr](out) = block
		shadow.Define(out, 8)
	}
	return err, err
}

// Valloc is valloc.
func Valloc(from self.Caller, size uintptr) (sys.Addr, syscall.Errno) {
	return Memalign(from, sys.PageSize, size)
}

// Pvalloc is pvalloc.
func Pvalloc(from self.Caller, size uintptr) (sys.Addr, syscall.Errno) {
	return Valloc(from, max(sys.RoundUp(size, sys.PageSize), size))
}

// UsableSize is malloc_usable_size. It gives the size asked for, since the rest is redzone.
func UsableSize(_ self.Caller, p sys.Addr) (uintptr, syscall.Errno) {
	if block, live := heap.Find(p); live {
		return block.Size(), 0
	}
	return 0, 0
}

// Probe is mprobe, which would read the header that mcheck puts before a block. It finds nothing wrong.
func Probe(self.Caller, sys.Addr) (uintptr, syscall.Errno) { return 0, 0 }
