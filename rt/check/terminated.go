package check

import (
	"math/bits"

	"hoist/internal/sys"
	"hoist/rt/heap"
)

// The exported functions of this file are fast paths that prove a string function's call valid.
// False only means that Call must decide.

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// zeroBytes marks the zero bytes of a word in their top bits. Only the lowest mark is exact.
func zeroBytes(word uint64) uint64 { return (word - lowBits) &^ word & highBits }

// skipWords returns a length, at most limit, of the start of s in which neither a nor b occurs.
// Its reads are aligned, so they stay in the pages that a bytewise search would touch.
//
//go:nosplit
//hoist:inline
func skipWords(s sys.Addr, limit uintptr, a, b byte) uintptr {
	if limit == 0 {
		return 0
	}
	allA, allB := uint64(a)*lowBits, uint64(b)*lowBits
	at := s &^ 7
	before := uint64(1)<<(8*(s-at)&63) - 1
	for {
		word := *sys.At[uint64](at)
		if found := zeroBytes(word^allA|before) | zeroBytes(word^allB|before); found != 0 {
			return min(uintptr(at-s)+uintptr(bits.TrailingZeros64(found))/8, limit)
		}
		if at, before = at+8, 0; uintptr(at-s) >= limit {
			return limit
		}
	}
}

// Terminated reports whether the string at s ends, or runs for limit bytes, inside its block.
//
//go:nosplit
//hoist:inline
func Terminated(s sys.Addr, limit uintptr) bool {
	if !heap.Holds(s) {
		return true
	}
	// Any NUL before the end of the block will do, and most blocks end in one.
	room := heap.Room(s)
	return limit <= room || room > 0 && *sys.At[byte](s.Plus(room - 1)) == 0
}

// CopyFits reports whether strcpy(dst, src) is sound.
//
//go:nosplit
//hoist:inline
func CopyFits(dst, src sys.Addr) bool {
	if !Terminated(src, unlimited) {
		return false
	}
	// The copy must end before it reaches the source, or the source the copy.
	room := uintptr(max(dst, src) - min(dst, src))
	if heap.Holds(dst) {
		room = min(room, heap.Room(dst))
	}
	const longerThanAnyString = 1 << 40
	return room > longerThanAnyString || skipWords(src, room, 0, 0) < room
}
