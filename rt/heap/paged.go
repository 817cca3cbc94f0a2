package heap

import (
	"math/bits"
	"unsafe"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/mem"
)

// A pagedRecord describes a medium or large chunk.
type pagedRecord struct {
	record  record
	size    int64 // with freedBit once the block is freed
	free    Event
	next    chunkID // in a queue
	backing backing
	huge    uint16 // how many huge pages it counts for
}

// backing says what is mapped of a chunk.
type backing uint8

const (
	unmapped backing = iota
	partly           // the pages of a large block, as a mapping of their own
	wholly           // all of it, in one mapping with its neighbours. What no block needs is poison or sealed
)

// geometry is what a lookup needs of a paged region. It is zero until the region is first used.
type geometry struct {
	reciprocal uint64 // 2^64 / size, rounded up
	size       uintptr
	chunks     uintptr // how many have records. Chunk 0 is never used
	records    sys.Addr
}

var geometries [regions]geometry

func (g geometry) locate(offset uintptr) chunkID {
	quotient, _ := bits.Mul64(uint64(offset), g.reciprocal)
	return chunkID(quotient)
}

func (g geometry) record(id chunkID) *pagedRecord {
	return sys.At[pagedRecord](g.records.Plus(uintptr(id) * unsafe.Sizeof(pagedRecord{})))
}

//hoist:inline
func (r regionID) blockEnd(a sys.Addr) int64 {
	g, offset := geometries[r], uintptr(a%regionSize)
	if offset >= g.chunks*g.size {
		return 0
	}
	id := g.locate(offset)
	if g.record(id).size < 0 {
		return 0
	}
	return g.record(id).size + int64(uintptr(id)*g.size) - int64(offset)
}

func (r regionID) chunk(id chunkID) chunk {
	g := &geometries[r]
	return chunk{abi.HeapBase + sys.Addr(r)<<regionBits + sys.Addr(uintptr(id)*g.size), &g.record(id).record, r, id}
}

// A queue links chunks of one region through their records.
type queue struct {
	oldest, newest chunkID
	length         uintptr
}

func (q *queue) push(r regionID, id chunkID) {
	if q.length == 0 {
		q.oldest = id
	} else {
		geometries[r].record(q.newest).next = id
	}
	q.newest, q.length = id, q.length+1
}

func (q *queue) pop(r regionID) chunk {
	id := q.oldest
	q.oldest, q.length = geometries[r].record(id).next, q.length-1
	return r.chunk(id)
}

// Everything below needs the lock.

var pagedRegions [regionCount]struct {
	ready queue // chunks that are poisoned or closed, and have left the quarantine
	// Retired chunks have given their pages back. These two queues are their quarantine.
	holes   queue // those that are unmapped
	sealed  queue // those that stay mapped, since a hole would have cost a mapping
	records mem.Area
}

// medium counts the bytes that medium chunks have mapped, and those of all ready chunks.
var medium struct{ mapped, idle uintptr }

func (r regionID) makeReady(id chunkID) {
	pagedRegions[r].ready.push(r, id)
	medium.idle += geometries[r].size
}

// takeReady returns a poisoned or closed chunk, if there is one.
func (r regionID) takeReady() chunk {
	if pagedRegions[r].ready.length == 0 {
		return chunk{}
	}
	medium.idle -= geometries[r].size
	return pagedRegions[r].ready.pop(r)
}

// takeUnused returns a chunk that has no pages, unless the region is full.
func (r regionID) takeUnused() chunk {
	g, state := &geometries[r], &pagedRegions[r]
	if g.size == 0 {
		g.size = r.chunkSize()
		g.reciprocal, g.records = ^uint64(0)/uint64(g.size)+1, pagedRecords.Plus(uintptr(r)*tableSpan)
	}
	switch id := max(g.chunks, 1); {
	case state.sealed.length > 2*tuning.Quarantine/g.size:
		return state.sealed.pop(r)
	case state.holes.length > 2*tuning.Quarantine/min(g.size, mediumLimit) && r.canAddMapping():
		return state.holes.pop(r)
	case (id+1)*g.size <= regionSize && state.records.Grow(g.records, (id+2)*unsafe.Sizeof(pagedRecord{})):
		g.chunks = id + 1 // a new chunk can join the mapping of the last
		return r.chunk(chunkID(id))
	case state.holes.length > 0:
		return state.holes.pop(r)
	case state.sealed.length > 0:
		return state.sealed.pop(r)
	}
	return chunk{}
}

// canAddMapping reports whether a chunk may have a mapping to itself. One above 8 MB always may: all
// their regions hold fewer than 16,384, and mapping one wholly could take twice its block's memory.
func (r regionID) canAddMapping() bool { return r >= firstDoubling || mappings.allow(1) }

// retire queues a chunk that has given its pages back.
func (c *chunk) retire() {
	if state := &pagedRegions[c.region]; c.paged().backing == wholly {
		state.sealed.push(c.region, c.id)
	} else {
		state.holes.push(c.region, c.id)
	}
}

func (c *chunk) whollyMappedNeighbours() int {
	g := &geometries[c.region]
	return count(g.record(c.id-1).backing == wholly) + count(g.record(c.id+1).backing == wholly)
}

// provide gives an unused chunk n zeroed bytes, and reports whether it could. The rest of it stays out of reach.
func (c *chunk) provide(n uintptr) bool {
	p := c.paged()
	switch size := c.capacity(); {
	case p.backing == wholly:
		mem.Unseal(c.start, n)
	case c.region.isLarge() && c.region.canAddMapping():
		if !mem.MapAt(c.start, n) {
			return false
		}
		mappings.add(1)
		p.backing = partly
	case mem.MapAt(c.start, size):
		mappings.add(1 - c.whollyMappedNeighbours())
		p.backing = wholly
		seal(c.start.Plus(n), size-n)
	default:
		return false
	}
	if !c.region.isLarge() {
		medium.mapped += n
	}
	return true
}

// seal makes mapped pages fault without making a hole. Where the kernel cannot, it poisons them.
func seal(a sys.Addr, n uintptr) {
	if n > 0 && !mem.Seal(a, n) {
		poison(a, n)
	}
}

// discard takes the pages of a freed chunk away, and retires it.
func (c *chunk) discard() {
	if c.paged().backing == partly {
		mem.Unmap(c.start, c.lengthFor(c.sizeIn(0)))
		c.vacate()
		return
	}
	if more := c.whollyMappedNeighbours() - 1; mappings.allow(more) {
		mappings.add(more)
		mem.Unmap(c.start, c.capacity())
		c.paged().backing = unmapped
	} else {
		if *c.record&advisedBit != 0 {
			mem.Replace(c.start, c.capacity()) // sealing would keep the advice
		}
		seal(c.start, c.capacity())
	}
	if c.retire(); !c.region.isLarge() {
		medium.mapped -= c.capacity()
	}
}

// discardReady takes from each region in turn, until no more than some bytes are idle.
func discardReady(keep uintptr) {
	for r := regionID(1); medium.idle > keep; r = r%(firstParked-1) + 1 {
		if c := r.takeReady(); c.record != nil {
			c.discard()
		}
	}
}
