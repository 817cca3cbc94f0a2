package heap

import (
	"hoist/abi"
	"hoist/internal/sys"
)

type granule = [abi.Granule]byte

// edge is a granule of zeros and then one of poison. A window on it is a block's last granule.
var edge = [2 * abi.Granule]byte{
	abi.Granule: abi.Poison, abi.Poison, abi.Poison, abi.Poison, abi.Poison, abi.Poison, abi.Poison, abi.Poison,
	abi.Poison, abi.Poison, abi.Poison, abi.Poison, abi.Poison, abi.Poison, abi.Poison, abi.Poison,
}

// edgeAt returns a granule that has the given number of zeros before its poison.
func edgeAt(zeros uintptr) *granule {
	return sys.At[granule](sys.AddrOf(&edge).Plus(abi.Granule - zeros))
}

// Above this size the processor's string instructions beat a loop of vector stores.
const stringThreshold = 1024

// The stores below overlap rather than branch on the size, which most programs make hard to predict.

// poisonShort fills the n bytes at the start of a chunk, two or more whole granules.
//
//hoist:inline
func poisonShort(start sys.Addr, n uintptr) {
	type pair = [2]granule
	poisoned, end := edgeAt(0), start.Plus(n)
	for ; end-start > 4*abi.Granule; start += 2 * abi.Granule {
		sys.At[pair](start)[0] = *poisoned
		sys.At[pair](start)[1] = *poisoned
	}
	low, high := sys.At[pair](start), sys.At[pair](end-2*abi.Granule)
	low[0] = *poisoned
	low[1] = *poisoned
	high[0] = *poisoned
	high[1] = *poisoned
}

// poison fills the granules that hold the n bytes at the start of a chunk, and perhaps one of its redzone.
func poison(start sys.Addr, n uintptr) {
	if n = max(sys.RoundUp(n, abi.Granule), 2*abi.Granule); n > stringThreshold {
		sys.Fill(start, n, abi.Poison)
	} else {
		poisonShort(start, n)
	}
}

// unpoisonShort is unpoison by vector stores alone. n is not zero.
//
//hoist:inline
func unpoisonShort(start sys.Addr, n uintptr) {
	last := (n - 1) &^ (abi.Granule - 1)
	tail := edgeAt(n - last)
	for ; last >= 4*abi.Granule; start, last = start+4*abi.Granule, last-4*abi.Granule {
		*sys.At[[4]granule](start) = [4]granule{}
	}
	middle := last / 2 &^ (abi.Granule - 1)
	*sys.At[granule](start) = granule{}
	*sys.At[granule](start.Plus(middle)) = granule{}
	*sys.At[granule](start.Plus(last - middle)) = granule{}
	*sys.At[granule](start.Plus(last)) = *tail
}

// unpoison zeroes exactly the first n bytes of a poisoned chunk. Left as they were, they would
// send each first access to the slow path.
func unpoison(start sys.Addr, n uintptr) {
	if n > stringThreshold {
		sys.Fill(start, n, 0)
	} else if n > 0 {
		unpoisonShort(start, n)
	}
}
