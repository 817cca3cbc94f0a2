package heap

import (
	"hoist/abi"
	"hoist/internal/sys"
)

type granule = [abi.Granule]byte

// A Paint is a granule of one byte and then one of poison. A window on it is a block's last granule.
type Paint [2 * abi.Granule]byte

var fresh, zeroes, poisoned Paint

// PaintFor returns what a new block is filled with. Left as poison, its bytes would send each first access to the slow path.
func PaintFor(zeroed bool) *Paint {
	if zeroed {
		return &zeroes
	}
	return &fresh
}

// Fill returns the byte that a new block is filled with.
func Fill() byte { return fresh[0] }

// Set makes a paint of one byte, with another for the rest of the last granule.
func (p *Paint) Set(value, rest byte) {
	for i := range abi.Granule {
		p[i], p[abi.Granule+i] = value, rest
	}
}

// ending returns the granule in which a block ends after n bytes.
func (p *Paint) ending(n uintptr) *granule {
	return sys.At[granule](sys.AddrOf(p).Plus(abi.Granule - n))
}

// Above this size the processor's string instructions beat a loop of vector stores.
const stringThreshold = 2048

// Short paints exactly the n bytes at a, which starts a granule, and poisons the rest of the last
// granule. n is not zero. The stores overlap rather than branch on the size, which most programs
// make hard to predict.
//
//hoist:inline
func (p *Paint) Short(a sys.Addr, n uintptr) {
	const line = 4 * abi.Granule
	last := (n - 1) &^ (abi.Granule - 1)
	body, tail, end := sys.At[granule](sys.AddrOf(p)), p.ending(n-last), a.Plus(last)
	if last < line {
		middle := last / 2 &^ (abi.Granule - 1)
		*sys.At[granule](a) = *body
		*sys.At[granule](a.Plus(middle)) = *body
		*sys.At[granule](end - sys.Addr(middle)) = *body
	} else {
		for ; end-a > 4*line; a += line {
			sys.Rarely()
			paintLine(a, body)
		}
		rest := uintptr(end-a) - line
		third := (rest + 2*abi.Granule) * 171 >> 9 &^ (abi.Granule - 1) // rounded up
		paintLine(a, body)
		paintLine(a.Plus(third), body)
		paintLine(end-line-sys.Addr(third), body)
		paintLine(end-line, body)
	}
	*sys.At[granule](end) = *tail
}

// CopyOver copies n bytes to the start of some that Short has painted. It copies whole granules, and
// then paints over what the last has brought along.
//
//hoist:inline
func (p *Paint) CopyOver(to, from sys.Addr, n, painted uintptr) {
	for at := uintptr(0); at < n; at += abi.Granule {
		*sys.At[granule](to.Plus(at)) = *sys.At[granule](from.Plus(at))
	}
	*sys.At[granule](to.Plus(n)) = *p.ending(min(painted-n, abi.Granule))
}

//hoist:inline
func paintLine(a sys.Addr, body *granule) {
	line := sys.At[[4]granule](a)
	line[0] = *body
	line[1] = *body
	line[2] = *body
	line[3] = *body
}

// apply is Short for any length, in a chunk that is poison from there on.
func (p *Paint) apply(a sys.Addr, n uintptr) {
	if n > stringThreshold || a%abi.Granule != 0 {
		sys.Fill(a, n, p[0])
	} else if n > 0 {
		p.Short(a, n)
	}
}

// Shadowed has the poison written to the shadow too, so that a test of that stands for a probe.
var Shadowed bool

// poison puts bytes that are in no block out of reach.
func poison(a sys.Addr, n uintptr) {
	if sys.Fill(a, n, abi.Poison); Shadowed {
		sys.Fill(a+abi.ShadowOffset, n, abi.Poison)
	}
}
