package heap

import "hoist/translate/rt/sys"

type granule = [MinRedzone]byte

// edge is a granule of zeros and then one of poison. A window on it is a block's last granule.
var edge = [2 * MinRedzone]byte{
	MinRedzone: Poison, Poison, Poison, Poison, Poison, Poison, Poison, Poison,
	Poison, Poison, Poison, Poison, Poison, Poison, Poison, Poison,
}

// edgeAt returns a granule that has the given number of zeros before its poison.
func edgeAt(zeros uintptr) *granule {
	return sys.At[granule](sys.AddrOf(&edge).Plus(MinRedzone - zeros))
}

// Above this size the processor's string instructions beat a loop of vector stores.
const stringThreshold = 512

// poison fills the granules that hold the n bytes at start.
func poison(start sys.Addr, n uintptr) {
	if n > stringThreshold {
		sys.Fill(start, sys.RoundUp(n, MinRedzone), Poison)
		return
	}
	for a := start; a < start.Plus(n); a += MinRedzone {
		*sys.At[granule](a) = *edgeAt(0)
	}
}

// unpoison zeroes exactly the first n bytes of a poisoned chunk. Left as they were, they would
// send each first access to the slow path.
func unpoison(start sys.Addr, n uintptr) {
	last := start.Plus(n &^ (MinRedzone - 1))
	*sys.At[granule](last) = *edgeAt(n % MinRedzone)
	if n > stringThreshold {
		sys.Fill(start, uintptr(last-start), 0)
		return
	}
	for a := start; a < last; a += MinRedzone {
		*sys.At[granule](a) = granule{}
	}
}
