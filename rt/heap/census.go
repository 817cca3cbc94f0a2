package heap

import (
	"hoist/internal/sys"
	"hoist/report"
)

// A Census numbers every chunk of a heap that has stopped changing. A small chunk's number is its id.
type Census struct{ first [regionCount + 1]uintptr }

// Take numbers the chunks that exist now and returns a bound on their numbers.
func (c *Census) Take() uintptr {
	c.first[1] = uintptr(slabs.count) * slabChunks
	for r := regionID(1); r < regionCount; r++ {
		c.first[r+1] = c.first[r] + geometries[r].chunks
	}
	return c.first[regionCount]
}

// Live returns the block in a chunk, if that is live.
func (c *Census) Live(number uintptr) (Block, bool) {
	at := c.chunk(number)
	block, used := at.block()
	return block, used && !block.Freed
}

func (c *Census) chunk(number uintptr) chunk {
	if id := chunkID(number); number < c.first[1] {
		return chunk{id.start(uintptr(id.slab().layout().size)), id.record(), 0, id}
	}
	r := regionID(1)
	for c.first[r+1] <= number {
		r++
	}
	return r.chunk(chunkID(number - c.first[r]))
}

// Next returns the first number from the given one on whose block is live, or else Take's bound.
func (c *Census) Next(number uintptr) uintptr {
	for ; number < c.first[regionCount]; number++ {
		if id := chunkID(number); number < c.first[1] && id%slabChunks >= chunkID(id.slab().state().chunks) {
			number |= slabChunks - 1
		} else if c.chunk(number).record.live() {
			break
		}
	}
	return number
}

// Holder returns the chunk number of the live block that a points to or into, and how far into it.
func (c *Census) Holder(a sys.Addr) (number, offset uintptr, found bool) {
	at := chunkAt(a)
	if number = c.first[at.region] + uintptr(at.id); at.record == nil || !at.record.live() || number >= c.first[at.region+1] {
		return 0, 0, false
	}
	size := at.sizeIn(*at.record)
	if offset = uintptr(a - at.start); offset == size && isEmptyArray(a, size, at.record.family()) {
		offset = 0
	}
	return number, offset, offset < size || offset == 0
}

// NewestBlocks returns the address of the latest small block of each class, or 0. A thread that is stopped
// inside malloc may have made one of them live before it has the address in any register.
func (c *Cache) NewestBlocks() (starts [classCount]uintptr) {
	for i := range c.lanes {
		if l := &c.lanes[i]; l.take.at > sys.AddrOf(l.list) {
			starts[i] = uintptr(sys.At[chunkID](l.take.at - 4).start(uintptr(l.size)))
		}
	}
	return starts
}

// isEmptyArray recognises the block of `new T[0]`, which ends at a. All it has is a cookie that ends
// in the count, and the program holds it by its end.
func isEmptyArray(end sys.Addr, size uintptr, family report.Family) bool {
	const word = 8
	isCookie := size == word || family == report.NewArray && size > word && size&(size-1) == 0
	return isCookie && sys.Readable(end-word) && *sys.At[uintptr](end - word) == 0
}
