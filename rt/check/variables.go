package check

import (
	"hoist/internal/sys"
	"hoist/rt/heap"
	"hoist/rt/objects"
)

// The exported functions of this file are leaves, which prove from recent lookups that an access stays
// in its variable. False only means that an exact check must decide.

// Fits reports whether the n bytes at a stay in the variable that holds the first.
//
//go:nosplit
//hoist:inline
func Fits(a sys.Addr, n uintptr) bool {
	if heap.Holds(a) || n == 0 {
		return true
	}
	_, high := objects.Recent(a)
	return high != 0 && n <= uintptr(high-a)
}

// Together reports whether a lies in the variable that holds anchor.
//
//go:nosplit
//hoist:inline
func Together(a, anchor sys.Addr) bool {
	low, high := objects.Recent(anchor)
	return a-low < high-low
}

// Ends reports whether the string at s ends, or runs for limit bytes, inside its variable.
//
//go:nosplit
//hoist:inline
func Ends(s sys.Addr, limit uintptr) bool {
	if heap.Holds(s) || limit == 0 {
		return true
	}
	_, high := objects.Recent(s)
	room := uintptr(high - s)
	return high == objects.Everywhere || high != 0 && (limit <= room || skipWords(s, room, 0, 0) < room)
}

// CopyStays reports whether strcpy(dst, src) stays in the variables of both.
//
//go:nosplit
//hoist:inline
func CopyStays(dst, src sys.Addr) bool {
	room, bounded := unlimited, false
	if heap.Holds(src) {
		room = heap.Room(src)
	} else if _, high := objects.Recent(src); high != objects.Everywhere {
		room, bounded = uintptr(max(high, src)-src), true
	}
	if !heap.Holds(dst) {
		if _, high := objects.Recent(dst); high != objects.Everywhere {
			room, bounded = min(room, uintptr(max(high, dst)-dst)), true
		}
	}
	return !bounded || skipWords(src, room, 0, 0) < room
}

// firstAccesses holds, for recent pointer variables, the last byte of the first access through each since it was
// assigned. Above that are the bits of the variable's own address that the index leaves out.
var firstAccesses [1 << 12]uint64

const addressBits = 47

//hoist:inline
func firstAccessOf(variable sys.Addr) (word *uint64, tag uint64) {
	return &firstAccesses[variable/8%sys.Addr(len(firstAccesses))], uint64(variable) / 8 / uint64(len(firstAccesses)) << addressBits
}

// Reassign forgets what a pointer variable has accessed.
//
//go:nosplit
//hoist:inline
func Reassign(_, variable sys.Addr) bool {
	word, _ := firstAccessOf(variable)
	*word = 0
	return true
}

// Follows reports whether a lies in the variable that a pointer variable has accessed, or else points to.
//
//go:nosplit
//hoist:inline
func Follows(a, variable sys.Addr) bool {
	word, tag := firstAccessOf(variable)
	if first := *word ^ tag; *word != 0 && first>>addressBits == 0 {
		return Together(a, sys.Addr(first))
	}
	if !Together(a, *sys.At[sys.Addr](variable)) {
		return false
	}
	*word = tag | uint64(a)%(1<<addressBits)
	return true
}
