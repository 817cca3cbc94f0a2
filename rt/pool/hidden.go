// Package pool keeps what a program has said of its own allocators by client requests: their blocks,
// and the bytes that are hidden, which it may not touch. Hidden bytes have a bit in abi.HiddenMap and are
// never written, so they keep their contents and may lie in any memory.
package pool

import (
	"math/bits"
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/heap"
	"hoist/rt/mem"
	"hoist/rt/shadow"
	"hoist/rt/stack"
)

// lock guards changes to the map, and all else in the package.
var lock mem.Lock

// Lock returns the lock of the state that threads share, which fork must hold.
func Lock() *mem.Lock { return &lock }

var mapped bool

// Hiding is set once any byte has been hidden.
var Hiding bool

// Start maps abi.HiddenMap, and reports whether it could. Until then nothing is hidden.
func Start() bool {
	if mapped = mapped || shadow.Enabled; !mapped { // the shadow comes with it
		const size, dontDump, noHugePages = uintptr(abi.HiddenMapEnd - abi.HiddenMap), 16, 15
		flags := uintptr(syscall.MAP_PRIVATE | syscall.MAP_ANONYMOUS | syscall.MAP_NORESERVE)
		mapped = sys.Call(syscall.SYS_MMAP, uintptr(abi.HiddenMap), size, sys.ReadWrite, flags) == sys.Result(abi.HiddenMap)
		sys.Call(syscall.SYS_MADVISE, uintptr(abi.HiddenMap), size, dontDump)
		sys.Call(syscall.SYS_MADVISE, uintptr(abi.HiddenMap), size, noHugePages)
	}
	return mapped
}

// IsMapped reports whether Start has succeeded.
func IsMapped() bool { return mapped }

// InMap reports whether a lies in abi.HiddenMap.
func InMap(a sys.Addr) bool { return mapped && abi.HiddenMap <= a && a < abi.HiddenMapEnd }

const (
	addressLimit sys.Addr = 8 * (abi.HiddenMapEnd - abi.HiddenMap)
	pageSpan              = 8 * sys.PageSize // the addresses that a page of the map covers
)

// endOf returns the end of the n bytes at a, or of the addresses that the map covers.
func endOf(a sys.Addr, n uintptr) sys.Addr {
	return min(min(a, addressLimit).Plus(min(n, uintptr(addressLimit))), addressLimit)
}

func wordOf(a sys.Addr) *uint64 { return sys.At[uint64](abi.HiddenMap + a/64*8) }

// bitsOf returns the bits of a's word that stand for the addresses from a to end.
func bitsOf(a, end sys.Addr) uint64 { return (uint64(1)<<min(end-a, 64) - 1) << (a % 64) }

func setBits(a, end sys.Addr) {
	for Hiding = true; a < end; a = a | 63 + 1 {
		*wordOf(a) |= bitsOf(a, end)
	}
}

// clearBits writes only words that change, and gives back the pages of a long range, so that the map stays sparse.
func clearBits(a, end sys.Addr) {
	const worthAsking = 16 * pageSpan
	for ; a < end && Hiding; a = a | 63 + 1 {
		if whole := (end - a) &^ (pageSpan - 1); a%pageSpan == 0 && whole >= worthAsking {
			sys.Call(syscall.SYS_MADVISE, sys.Ptr(wordOf(a)), uintptr(whole/8), syscall.MADV_DONTNEED)
			a += whole - 1
		} else if mask := bitsOf(a, end); *wordOf(a)&mask != 0 {
			*wordOf(a) &^= mask
		}
	}
}

// firstBit returns the first hidden address from a on, or else end.
func firstBit(a, end sys.Addr) sys.Addr {
	for ; a < end; a = a | 63 + 1 {
		if found := *wordOf(a) & bitsOf(a, end); found != 0 {
			return a&^63 + sys.Addr(bits.TrailingZeros64(found))
		}
	}
	return end
}

// Hide makes n bytes inaccessible, at the request of a frame.
func Hide(from stack.Frame, a sys.Addr, n uintptr) {
	if !mapped || n == 0 {
		return
	}
	owner, onStack := frameHolding(from, a)
	lock.Lock()
	switch end := endOf(a, n); {
	case heap.Holds(a):
		hideInHeap(a, end)
	case onStack:
		hideInFrame(owner, a, end)
	default:
		hideInMappings(a, end)
	}
	lock.Unlock()
}

// hideInHeap hides only bytes of live blocks, and has their release call Forget.
func hideInHeap(a, end sys.Addr) {
	const widestGap = 64 << 10 // ends the search in a block that has been freed
	for gap := 0; a < end && heap.Holds(a) && gap < widestGap; {
		if room := heap.Room(a); room == 0 {
			a, gap = a|(abi.Granule-1)+1, gap+abi.Granule
		} else {
			heap.ReleaseSlowly(a)
			setBits(a, min(a.Plus(room), end))
			a, gap = a.Plus(room), 0
		}
	}
}

// hideInMappings spends no memory on a long range that is only reserved. To open that reveals it anyway.
func hideInMappings(a, end sys.Addr) {
	const piece, longestGap = 1 << 20, 1 << 30
	for gap := 0; a < end && gap < longestGap; a += piece {
		if gap += piece; end-a <= piece || sys.Readable(a&^7) || sys.Readable((a+piece)&^7-8) {
			setBits(a, min(a+piece, end))
			gap = 0
		}
	}
}

// Reveal undoes Hide.
func Reveal(a sys.Addr, n uintptr) {
	if Hiding {
		lock.Lock()
		clearBits(a, endOf(a, n))
		lock.Unlock()
	}
}

// FirstHidden returns the first of the n bytes at a that a frame may not touch.
func FirstHidden(from stack.Frame, a sys.Addr, n uintptr) (bad sys.Addr, found bool) {
	const farthest = 1 << 32 // a longer access has a wrong length, and faults
	for end := endOf(a, min(n, farthest)); Hiding; a = bad + 1 {
		if bad = firstBit(a, end); bad == end {
			break
		}
		if !isExcused(from, bad) {
			return bad, true
		}
	}
	return 0, false
}

// Hides reports whether a byte is certain to be hidden. It takes no lock.
func Hides(a sys.Addr) bool { return Hiding && firstBit(a, endOf(a, 1)) == a && !inSomeFrame(a) }

// Accessible is heap.Addressable for a process with pools. It may say no to a long span for no reason.
//
//go:nosplit
//hoist:inline
func Accessible(a sys.Addr, n uintptr) bool {
	const longest = 1024
	if n > longest || a >= addressLimit-longest || !heap.Addressable(a, n) {
		return false
	}
	for end := a.Plus(n); a < end; a = a | 63 + 1 {
		if *wordOf(a)&bitsOf(a, end) != 0 {
			return false
		}
	}
	return true
}
