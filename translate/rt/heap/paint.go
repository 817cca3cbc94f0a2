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
const stringThreshold = 1024

// lastGranule returns the offset of the granule that holds a block's last byte.
func lastGranule(size uintptr) uintptr { return (max(size, 1) - 1) &^ (MinRedzone - 1) }

// paint fills the granules from start to start+last. The stores overlap rather than branch on the
// size, which most programs make hard to predict.
//
//hoist:inline
func paint(start sys.Addr, last uintptr, with *granule) {
	const group = 4 * MinRedzone
	if last >= stringThreshold {
		sys.Fill(start, last+MinRedzone, with[0])
		return
	}
	for ; last >= group; start, last = start+group, last-group {
		four := sys.At[[4]granule](start)
		four[0] = *with
		four[1] = *with
		four[2] = *with
		four[3] = *with
	}
	middle := last / 2 &^ (MinRedzone - 1)
	*sys.At[granule](start) = *with
	*sys.At[granule](start.Plus(middle)) = *with
	*sys.At[granule](start.Plus(last - middle)) = *with
	*sys.At[granule](start.Plus(last)) = *with
}

// poison fills the granules that hold the n bytes at start.
//
//hoist:inline
func poison(start sys.Addr, n uintptr) { paint(start, lastGranule(n), edgeAt(0)) }

// unpoison zeroes exactly the first n bytes of a poisoned chunk. Left as they were, they would
// send each first access to the slow path.
//
//hoist:inline
func unpoison(start sys.Addr, n uintptr) {
	last := lastGranule(n)
	paint(start, last, edgeAt(MinRedzone))
	*sys.At[granule](start.Plus(last)) = *edgeAt(n - last)
}
