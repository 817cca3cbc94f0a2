package heap

import (
	"math/bits"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
)

// ThreadID numbers threads from 0, the main thread.
type ThreadID uint32

// UnknownThread stands for every thread whose number is too large for a record.
const UnknownThread ThreadID = 1<<threadBits - 1

// An Event says who allocated or freed a block. The heap only stores it.
type Event struct {
	Stack  uint32
	Thread ThreadID
}

// A record describes the latest block of a chunk.
type record struct {
	state
	allocStack, freeStack uint32
}

// From the top, a state holds a freed bit, the size, the family and the two threads. A freed block
// thus has a negative size, and one comparison tests both bounds and liveness. Until the block is
// freed, the second thread's place holds the logarithm of an alignment that was asked for.
type state int64

const (
	threadBits  = 12
	familyShift = 2 * threadBits
	sizeShift   = familyShift + 2
	freedBit    = -1 << 63
	lowMask     = 1<<threadBits - 1
)

func (r *record) allocate(size uintptr, family report.Family, by Event) {
	r.state = state(size)<<sizeShift | state(family)<<familyShift | state(by.Thread)<<threadBits
	r.allocStack = by.Stack
}

func (s state) live() bool            { return s > 0 }
func (s state) size() uintptr         { return uintptr(s&^freedBit) >> sizeShift }
func (s state) family() report.Family { return report.Family(s >> familyShift & 3) }

func (s state) form() report.Form {
	form := report.Form{Size: s.size(), Family: s.family()}
	if log := s & lowMask; s.live() && log != 0 {
		form.Alignment = 1 << log
	}
	return form
}

// isPlain reports whether the block is live, of a family, and of the default alignment.
func (s state) isPlain(family report.Family) bool {
	return (s^state(family)<<familyShift)&(3<<familyShift|lowMask) == 0 && s.live()
}

// A Block describes an allocation, live or freed.
type Block struct {
	Start sys.Addr
	report.Form
	Freed            bool
	Allocation, Free Event
}

// End returns the address just past the block.
func (b Block) End() sys.Addr { return b.Start.Plus(b.Size) }

func classAt(a sys.Addr) classID { return classID(a>>regionBits - abi.HeapBase>>regionBits) }

// Holds reports whether a lies in the heap's part of the address space.
func Holds(a sys.Addr) bool { return classAt(a) < regions }

// holdsSmall reports whether a lies among the small blocks, which stay mapped when they are freed.
func holdsSmall(a sys.Addr) bool { return classAt(a) < smallClasses }

// locate returns the chunk number of a, which the heap holds, and the offset of a in that chunk.
func (g *geometry) locate(a sys.Addr) (chunk, offset uintptr) {
	inRegion := uintptr(a) & (regionSize - 1)
	quotient, _ := bits.Mul64(uint64(inRegion), g.reciprocal)
	return uintptr(quotient), inRegion - uintptr(quotient)*g.size
}

// blockEnd returns where the block ends whose chunk holds an offset in the region. It is negative if
// there is no live block.
//
//hoist:inline
func (g *geometry) blockEnd(inRegion uint64) int64 {
	chunk, _ := bits.Mul64(inRegion, g.reciprocal)
	if uintptr(chunk) < g.chunks {
		return int64(chunk)*int64(g.size) + *sys.At[int64](g.records + sys.Addr(chunk*recordSize))>>sizeShift
	}
	return -1
}

// Room returns how many bytes from a, which the heap holds, are addressable.
//
//go:nosplit
//hoist:inline
func Room(a sys.Addr) uintptr {
	inRegion := uint64(a) & (regionSize - 1)
	return uintptr(max(geometries[classAt(a)].blockEnd(inRegion)-int64(inRegion), 0))
}

// Addressable reports whether the n bytes at a lie within one live block or outside the heap.
// It says no to any length of a terabyte or more, which is a negative one in disguise.
//
//go:nosplit
//hoist:inline
func Addressable(a sys.Addr, n uintptr) bool {
	// Each register that this uses is one more for its callers to save, so it is arranged to need few.
	if class := classAt(a); class < regions {
		g := sys.At[geometry](sys.AddrOf(&geometries[class]))
		inRegion := int64(a) & (regionSize - 1)
		end := inRegion + int64(n)
		if end < inRegion {
			return false
		}
		return end <= g.blockEnd(uint64(inRegion))
	}
	return n>>40 == 0 && !Holds(a.Plus(n))
}

// FirstBad returns the first of the n bytes at a that the program may not touch.
func FirstBad(a sys.Addr, n uintptr) (bad sys.Addr, found bool) {
	if !Holds(a) {
		return 0, false
	}
	room := Room(a)
	return a.Plus(room), n > room
}

func (c classID) block(chunk uintptr) (Block, bool) {
	if chunk >= geometries[c].chunks {
		return Block{}, false
	}
	r := c.record(chunkID(chunk))
	return Block{
		Start:      c.start(chunkID(chunk)),
		Form:       r.form(),
		Freed:      !r.live(),
		Allocation: Event{r.allocStack, ThreadID(r.state>>threadBits) & UnknownThread},
		Free:       Event{r.freeStack, ThreadID(r.state) & UnknownThread},
	}, r.state != 0
}

// Nearest returns the block that an access to a most likely meant: the one that holds a, or
// else the closer neighbour, a live one before a freed one.
func Nearest(a sys.Addr) (Block, bool) {
	if !Holds(a) {
		return Block{}, false
	}
	class := classAt(a)
	chunk, _ := geometries[class].locate(a)
	before, hasBefore := class.block(chunk)
	after, hasAfter := class.block(chunk + 1)
	// Chunks that are still unused count as redzone of the last block below them.
	for back := uintptr(1); !hasBefore && back <= min(chunk, batchCapacity); back++ {
		before, hasBefore = class.block(chunk - back)
	}
	for on := uintptr(2); !hasBefore && !hasAfter && on <= batchCapacity; on++ {
		after, hasAfter = class.block(chunk + on)
	}
	switch {
	case !hasAfter || hasBefore && a < before.End():
		return before, hasBefore
	case !hasBefore:
		return after, true
	}
	past, short := a-before.End(), after.Start-a
	if before.Freed != after.Freed && max(past, short) <= 4*abi.Granule {
		if before.Freed {
			return after, true
		}
		return before, true
	}
	if past <= short {
		return before, true
	}
	return after, true
}
