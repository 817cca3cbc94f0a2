package leak

import (
	"hoist/internal/sys"
	"hoist/rt/heap"
	"hoist/rt/pool"
)

// A census numbers the heap's chunks, and after them the blocks of pools. A block that only provides
// the memory of others is left out, as in Valgrind: it is no leak, and its pointers keep nothing alive.
type census struct {
	heap          heap.Census
	chunks, count uintptr
	omitted       []bool // by number
	low, high     sys.Addr
}

// Take numbers the blocks that exist now and returns a bound on their numbers.
func (c *census) Take() uintptr {
	c.chunks, c.low, c.high = c.heap.Take(), 0, 0
	c.count = c.chunks + pool.Count()
	return c.count
}

// omitHosts takes memory for a flag of each number.
func (c *census) omitHosts(flags []bool) {
	for number := c.chunks; number < c.count; number++ {
		block, counts := pool.Numbered(number-c.chunks), pool.Counts(number-c.chunks)
		if flags[number] = !counts; !counts {
			continue
		}
		if c.high == 0 {
			c.low = block.Start
		}
		c.low, c.high = min(c.low, block.Start), max(c.high, block.End()+1)
		if !heap.Holds(block.Start) {
		} else if host, _, found := c.heap.Holder(block.Start); found {
			flags[host] = true
		}
	}
	c.omitted = flags
}

func (c *census) isInHeap(number uintptr) bool { return number < c.chunks }

// Live returns a block, if it is live.
func (c *census) Live(number uintptr) (heap.Block, bool) {
	if c.isInHeap(number) {
		return c.heap.Live(number)
	}
	return pool.Numbered(number - c.chunks), !c.omitted[number]
}

// Next returns the first number from the given one on whose block counts, or else Take's bound.
func (c *census) Next(number uintptr) uintptr {
	for ; ; number++ {
		if c.isInHeap(number) {
			number = min(c.heap.Next(number), c.chunks)
		}
		if number >= c.count || !c.omitted[number] {
			return number
		}
	}
}

// mayHold is a quick test before Holder.
func (c *census) mayHold(a sys.Addr) bool { return heap.Holds(a) || a-c.low < c.high-c.low }

// Holder returns the number of the block that a points to or into, and how far into it.
func (c *census) Holder(a sys.Addr) (number, offset uintptr, found bool) {
	if a-c.low < c.high-c.low {
		if number, offset, found = pool.Holder(a); found {
			return c.chunks + number, offset, true
		}
	}
	if heap.Holds(a) {
		number, offset, found = c.heap.Holder(a)
	}
	return number, offset, found && !c.omitted[number]
}
