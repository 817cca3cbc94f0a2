// Package shadow records which bits of the program's memory are undefined, and where they were made.
package shadow

import (
	"math"
	"syscall"

	"golang.org/x/sys/unix"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/heap"
	"hoist/rt/mem"
)

// The address space, in terabytes:
//
//	 0 to   2  the main stack, and a program that is not position-independent
//	 2 to  32  the origins of what lies from 64
//	32 to  34  the shadow of the first two
//	36 to  38  their origins
//	48 to  64  abi.HiddenMap
//	64 to  80  the heap and the runtime's tables
//	80 to  95  the program's mappings
//	96 to 127  the shadow of those two
//
// All the rest is reserved, so that the kernel itself puts new mappings where they have a shadow.
const (
	lowShadow  sys.Addr = abi.ShadowOffset &^ (1<<30 - 1)
	highShadow          = abi.HeapBase + lowShadow
	hiddenSize          = abi.HiddenMapEnd - abi.HiddenMap
	lowOrigins          = lowShadow + 2*abi.LowEnd
	originSpan          = lowShadow - abi.LowEnd
	// margin covers the part of the offset that is no whole terabyte.
	margin = 1 << 30
)

// StackTop is where the main stack ends.
const StackTop = abi.LowEnd - margin

// Enabled says that the process tracks definedness, and HasOrigins that it also records origins.
var Enabled, HasOrigins bool

// Of returns the address of a byte's shadow.
func Of(a sys.Addr) sys.Addr { return a + abi.ShadowOffset }

// SetUndefinedRegisters sets abi.UndefinedRegisters.
func SetUndefinedRegisters(set uint32) {
	*sys.At[uint32](abi.ShadowOffset + abi.UndefinedRegisters) = set
}

// Covers reports whether a whole range has a shadow.
func Covers(a sys.Addr, n uintptr) bool {
	return n < 1<<40 && abi.HasShadow(a) && abi.HasShadow(a.Plus(n))
}

// Reserves reports whether a range overlaps what is kept from the program.
func Reserves(a sys.Addr, n uintptr) bool {
	end := a.Plus(n)
	return Enabled && (a < abi.HeapBase && end > abi.LowEnd || end > abi.HighEnd && a < abi.UserEnd)
}

// SetGS is the operation of arch_prctl that sets the base of gs.
const SetGS = 0x1001

// Start maps the shadow and reports whether it could. Nothing may have been mapped since exec, and the two switches must be set.
func Start() bool {
	unwritten.Set(abi.Unwritten, abi.Poison)
	cleared.Set(0, abi.Poison)
	poisoned.Set(abi.Poison, abi.Poison)
	heap.Shadowed = true
	if !reserve(abi.LowEnd, abi.HeapBase) || !reserve(abi.HighEnd, abi.UserEnd) ||
		!open(lowShadow, abi.LowEnd+margin) || !open(abi.HiddenMap, hiddenSize) || HasOrigins && !(open(lowOrigins, abi.LowEnd) && open(abi.LowEnd, originSpan)) {
		return false
	}
	SetUndefinedRegisters(math.MaxUint32)
	start, end := heap.DenseSlabs()
	mem.PreferHugePages(Of(start)&^(mem.HugePageSize-1)+mem.HugePageSize, uintptr(end-start))
	return !sys.Call(syscall.SYS_ARCH_PRCTL, SetGS, abi.ShadowOffset).Failed()
}

// WritableSize returns how much of abi.ReservedSize is writable.
func WritableSize() sys.Addr {
	size := abi.UserEnd - highShadow + abi.LowEnd + margin + hiddenSize
	if HasOrigins {
		size += abi.LowEnd + originSpan
	}
	return size
}

const sparse = syscall.MAP_PRIVATE | syscall.MAP_ANONYMOUS | syscall.MAP_NORESERVE

// reserve maps every free page of a range. Where the kernel has put something of its own in the
// way of the shadow, the addresses that would have had their shadow there are taken too.
func reserve(start, end sys.Addr) bool {
	if start < highShadow && highShadow < end {
		return reserve(start, highShadow) && reserve(highShadow, end)
	}
	size, protection := uintptr(end-start), uintptr(syscall.PROT_NONE)
	if start >= highShadow {
		protection = sys.ReadWrite
	}
	result := sys.Call(syscall.SYS_MMAP, uintptr(start), size, protection, sparse|sys.MapFixedNoReplace)
	if result == sys.Result(start) {
		advise(start, size)
		return true
	}
	if !result.Failed() {
		mem.Unmap(sys.Addr(result), size) // an old kernel has taken the address as a hint
	} else if result != sys.Failure(syscall.EEXIST) {
		return false
	}
	if size == sys.PageSize {
		if served := (start - abi.ShadowOffset) &^ (sys.PageSize - 1); served < abi.HighEnd {
			sys.Call(syscall.SYS_MMAP, uintptr(served), sys.PageSize, syscall.PROT_NONE, sparse|sys.MapFixedNoReplace)
			sys.Call(syscall.SYS_MMAP, uintptr(served+sys.PageSize), sys.PageSize, syscall.PROT_NONE, sparse|sys.MapFixedNoReplace)
		}
		return true
	}
	middle := start.Plus(size / 2 &^ (sys.PageSize - 1))
	return reserve(start, middle) && reserve(middle, end)
}

func open(start, size sys.Addr) bool { return mem.Protect(start, uintptr(size), sys.ReadWrite) }

// advise keeps a range out of core dumps, and out of huge pages, which would make a sparse shadow dense.
func advise(start sys.Addr, size uintptr) {
	sys.Call(syscall.SYS_MADVISE, uintptr(start), size, unix.MADV_DONTDUMP)
	sys.Call(syscall.SYS_MADVISE, uintptr(start), size, unix.MADV_NOHUGEPAGE)
}
