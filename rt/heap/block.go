package heap

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
)

// A chunk is a place for a block, of any tier.
type chunk struct {
	start  sys.Addr
	record *record  // nil where there is no chunk
	region regionID // 0 for a small one
	id     chunkID
}

func chunkAt(a sys.Addr) chunk {
	switch r := regionAt(a); {
	case r == 0 && slabAt(a) < slabs.count && slabAt(a).layout().size != 0:
		id, offset := smallChunkAt(a)
		return chunk{a - sys.Addr(offset), id.record(), 0, id}
	case r != 0 && r < regionCount:
		if id := geometries[r].locate(uintptr(a % regionSize)); uintptr(id) < geometries[r].chunks {
			return r.chunk(id)
		}
	}
	return chunk{start: a &^ (slabSize - 1)}
}

// capacity returns the size of the chunk.
func (c *chunk) capacity() uintptr {
	switch {
	case c.record == nil:
		return slabSize
	case c.region == 0:
		return min(uintptr(c.id.slab().layout().size), slabSize-uintptr(c.start)%slabSize)
	}
	return geometries[c.region].size
}

func (c *chunk) paged() *pagedRecord { return sys.At[pagedRecord](sys.AddrOf(c.record)) }

func (c *chunk) sizeIn(r record) uintptr {
	if c.region == 0 {
		return r.size()
	}
	return uintptr(c.paged().size &^ freedBit)
}

func (c *chunk) formIn(r record) report.Form {
	return report.Form{Size: c.sizeIn(r), Family: r.family(), Alignment: 1 << (r >> alignmentShift & maxAlignment) &^ 1}
}

// blockEnd returns how far a lies from the end of the live block of its chunk. Where there is
// none, or a is past it, that is 0 or less.
//
//hoist:inline
func blockEnd(a sys.Addr, r regionID) int64 {
	if r != 0 {
		sys.Rarely()
		return r.blockEnd(a)
	}
	if slabAt(a) >= slabs.count {
		sys.Rarely()
		return 0
	}
	id, offset := smallChunkAt(a)
	return int64(*id.record())>>sizeShift - int64(offset)
}

// Room returns how many bytes from a, which the heap holds, are addressable.
//
//go:nosplit
//hoist:inline
func Room(a sys.Addr) uintptr { return uintptr(max(blockEnd(a, regionAt(a)), 0)) }

// Addressable reports whether the n bytes at a lie within one live block or outside the heap.
// It says no to any length of a terabyte or more, which is a negative one in disguise.
//
//go:nosplit
//hoist:inline
func Addressable(a sys.Addr, n uintptr) bool {
	// Each register that this uses is one more for its callers to save, so it is arranged to need few.
	if n>>40 != 0 {
		sys.Rarely()
		return false
	}
	if r := regionAt(a); r < regions {
		return int64(n) <= blockEnd(a, r)
	}
	return !Holds(a.Plus(n))
}

// IsBad reports whether a lies in the heap, but in no live block.
func IsBad(a sys.Addr) bool { return Holds(a) && Room(a) == 0 }

// FirstBad returns the first of the n bytes at a that the program may not touch.
func FirstBad(a sys.Addr, n uintptr) (bad sys.Addr, found bool) {
	if !Holds(a) {
		return 0, false
	}
	room := Room(a)
	return a.Plus(room), n > room
}

// A Block describes an allocation, live or freed.
type Block struct {
	Start sys.Addr
	report.Form
	Freed      bool
	Allocation Event
}

// End returns the address just past the block.
func (b *Block) End() sys.Addr { return b.Start.Plus(b.Size) }

func (c *chunk) block() (Block, bool) {
	if c.record == nil || *c.record == 0 {
		return Block{}, false
	}
	r := *c.record
	return Block{c.start, c.formIn(r), !r.live(), r.event()}, true
}

// FreeEvent says who freed a block. Of a small one that is known for about as long as it is in quarantine.
func (b *Block) FreeEvent() Event {
	c := chunkAt(b.Start)
	if c.region == 0 {
		return findFree(c.id)
	}
	return c.paged().free
}

// firstBlock looks from a chunk on, upwards or downwards. Unused chunks count as redzone.
func firstBlock(c chunk, upwards bool) (Block, bool) {
	for range slabChunks {
		if block, used := c.block(); used {
			return block, true
		}
		next := c.start - 1
		if upwards {
			next = c.start.Plus(c.capacity())
		}
		if regionAt(next) != regionAt(c.start) {
			break
		}
		c = chunkAt(next)
	}
	return Block{}, false
}

// Nearest returns the block that an access to a most likely meant: the one that holds a, or
// else the closer neighbour, a live one before a freed one.
func Nearest(a sys.Addr) (Block, bool) {
	if !Holds(a) {
		return Block{}, false
	}
	here := chunkAt(a)
	before, hasBefore := firstBlock(here, false)
	if hasBefore && a < before.End() {
		return before, true
	}
	next := chunkAt(here.start.Plus(here.capacity()))
	after, hasAfter := next.block()
	if !hasBefore {
		return firstBlock(next, true)
	}
	past, short := a-before.End(), after.Start-a
	isAfter := hasAfter && short < past
	if hasAfter && before.Freed != after.Freed && max(past, short) <= 4*abi.Redzone {
		isAfter = before.Freed
	}
	if isAfter {
		return after, true
	}
	return before, true
}
