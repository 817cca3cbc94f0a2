package shadow

import (
	"syscall"

	"golang.org/x/sys/unix"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/heap"
	"hoist/rt/mem"
	"hoist/rt/stack"
)

// The shadow of a large block is mapped, not filled, so that a block that is used sparsely stays sparse.
const large = 128 << 10

// The shadow of a block that is used throughout is better filled at once, in huge pages: that saves a
// fault for each page, and a miss of the TLB for each test. But a block that is barely used should
// not pay for it. So that is done for as many bytes as freed blocks have shown to be dense, and on
// trial for the first blocks that have huge pages themselves. Races only change the guess.
var denseCredit, triedBytes int

const mostDenseBytes = 96 << 20

func takeDenseCredit(block sys.Addr, n int) bool {
	switch {
	case n < large:
		return false
	case n <= denseCredit:
		denseCredit -= n
	case n >= mem.HugePageSize && triedBytes+n <= mostDenseBytes && heap.HasHugePages(block):
		triedBytes += n
	default:
		return false
	}
	return true
}

// Allocated marks the bytes of a block from an offset on. The heap has filled the first few kilobytes of those.
func Allocated(block sys.Addr, from, size uintptr, zeroed bool, allocation stack.ID) {
	a, n := block.Plus(from), size-from
	isDense := (!zeroed || n >= mem.HugePageSize) && takeDenseCredit(block, int(n))
	if zeroed {
		Release(a, n)
	}
	if first, last := innerPages(Of(a), Of(a).Plus(n)); isDense {
		if mem.PreferHugePages(first, uintptr(last-first)); !zeroed {
			mem.Populate(first, uintptr(last-first))
		}
	}
	if zeroed {
		return
	}
	filled := min(n, heap.FilledPrefix)
	sys.Fill(Of(a), filled, abi.Unwritten)
	start, end := Of(a).Plus(filled), Of(a).Plus(n)
	if first, last := innerPages(start, end); n >= large && !isDense && mapUndefined(first, last) {
		sys.Fill(last, uintptr(end-last), Undefined)
		end = first
	}
	sys.Fill(start, uintptr(end-start), Undefined)
	// Beyond this the origin is found through the block.
	SetOrigin(a, min(n, large), InBlock(allocation, size))
}

var unwritten, cleared, poisoned heap.Paint

// QuickAllocated is Allocated for a short block, and calls nothing.
//
//hoist:inline
func QuickAllocated(block sys.Addr, size uintptr, zeroed bool, allocation stack.ID) {
	paint := &unwritten
	if zeroed {
		paint = &cleared
	}
	paint.Short(Of(block), size)
	SetOrigin(block, size, InBlock(allocation, size))
}

// QuickResized is Resized for a short block that has moved, in a process without origins.
//
//hoist:inline
func QuickResized(old sys.Addr, oldSize uintptr, block sys.Addr, size uintptr) {
	unwritten.Short(Of(block), size)
	unwritten.CopyOver(Of(block), Of(old), min(oldSize, size), size)
	poisoned.Short(Of(old), max(oldSize, 1))
}

// Resized follows realloc.
func Resized(old sys.Addr, oldSize uintptr, block sys.Addr, size uintptr, allocation stack.ID) {
	if block != old && min(oldSize, size) >= large {
		Allocated(block, 0, min(oldSize, size), false, allocation) // so that the copy leaves unused pages alone
	}
	if block != old {
		Copy(block, old, min(oldSize, size))
		Freed(old, oldSize)
	}
	if size > oldSize {
		Allocated(block, oldSize, size, false, allocation)
	}
}

// Freed gives back the shadow of a large block.
func Freed(block sys.Addr, size uintptr) {
	if size < large {
		return
	}
	if isUsed := rawWord(block.Plus(size/3)) != ^uint64(0) && rawWord(block.Plus(size/2)) != ^uint64(0); isUsed {
		denseCredit = min(denseCredit+2*int(size), mostDenseBytes) // twice, for the next of a growing series
	}
	Release(block, size)
}

func innerPages(start, end sys.Addr) (first, last sys.Addr) {
	return sys.Addr(sys.RoundUp(uintptr(start), sys.PageSize)), end &^ (sys.PageSize - 1)
}

// Release is Define for memory that may not be used again soon.
func Release(a sys.Addr, n uintptr) {
	if !Enabled || n < 2*sys.PageSize || n < large && heap.Holds(a) || !Covers(a, n) {
		Define(a, n)
		return
	}
	first, last := innerPages(Of(a), Of(a).Plus(n))
	size := uintptr(last - first)
	if heap.Holds(a) {
		sys.Call(syscall.SYS_MMAP, uintptr(first), size, sys.ReadWrite, sparse|syscall.MAP_FIXED)
		advise(first, size)
	} else {
		sys.Call(syscall.SYS_MADVISE, uintptr(first), size, syscall.MADV_DONTNEED)
	}
	if HasOrigins {
		sys.Call(syscall.SYS_MADVISE, sys.RoundUp(sys.Ptr(originOf(a)), sys.PageSize), n&^(sys.PageSize-1)-sys.PageSize, syscall.MADV_DONTNEED)
	}
	Define(a, uintptr(first-Of(a)))
	Define(last-abi.ShadowOffset, uintptr(Of(a).Plus(n)-last))
}

// template is a private mapping of a file of undefined bytes. Copies of the mapping need no descriptor.
// The logarithm of its size is in the low bits.
var template sys.Addr

func mapUndefined(start, end sys.Addr) bool {
	const keepSource, mostPieces, largestPiece = 4, 16, 23
	order := uintptr(17)
	for order < largestPiece && uintptr(end-start)>>order > mostPieces {
		order++
	}
	known := template
	if uintptr(known%sys.PageSize) < order {
		if known = newTemplate(1 << order); known == 0 {
			return false
		}
		known += sys.Addr(order)
		template = known // another thread may still use the old one, which therefore stays
	}
	for piece := uintptr(1) << (known % sys.PageSize); start < end; start = start.Plus(piece) {
		n := min(piece, uintptr(end-start))
		if sys.Call(syscall.SYS_MREMAP, uintptr(known&^(sys.PageSize-1)), n, n, sys.RemapMayMove|sys.RemapFixed|keepSource, uintptr(start)).Failed() {
			sys.Call(syscall.SYS_MMAP, uintptr(start), n, sys.ReadWrite, sparse|syscall.MAP_FIXED) // the failure may have unmapped it
			return false
		}
	}
	return true
}

func newTemplate(size uintptr) (start sys.Addr) {
	if sys.LimitOf(syscall.RLIMIT_FSIZE).Cur < uint64(size) {
		return 0
	}
	file := sys.FD(sys.Call(unix.SYS_MEMFD_CREATE, sys.Path("hoist\x00"), unix.MFD_CLOEXEC))
	if file < 0 {
		return 0
	}
	if !sys.Call(syscall.SYS_FTRUNCATE, uintptr(file), size).Failed() {
		if shared := sys.Call(syscall.SYS_MMAP, 0, size, sys.ReadWrite, syscall.MAP_SHARED|syscall.MAP_POPULATE, uintptr(file), 0); !shared.Failed() {
			sys.Fill(sys.Addr(shared), size, Undefined)
			mem.Unmap(sys.Addr(shared), size)
			// It lies among the reserved addresses, where a search for leaks does not look.
			at := lowOrigins - 2*sys.Addr(size)
			if !sys.Call(syscall.SYS_MMAP, uintptr(at), size, sys.ReadWrite, syscall.MAP_PRIVATE|syscall.MAP_NORESERVE|syscall.MAP_FIXED, uintptr(file), 0).Failed() {
				start = at
				advise(at, size)
			}
		}
	}
	file.Close()
	return start
}
