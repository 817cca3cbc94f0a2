package request

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/heap"
	"hoist/rt/pool"
)

// The pools' lock is held only while records change, never across a report or a walk of the stack.
// As with any allocator, the program keeps two threads from working on one block or one pool's ring.

// loose holds the blocks of MALLOCLIKE.
var loose pool.Pool

func (c *call) event() (e heap.Event) {
	if t := c.thread(); t != nil {
		e = heap.Event{Stack: uint32(t.Stacks.Save(c.Frame())), Thread: t.ID}
	}
	return e
}

//go:noinline
func (c *call) serveBlock() {
	switch start := c.address(0); {
	case start == 0:
	case c.code == abi.MallocLike:
		c.allocate(loose, start, c.args[1], pool.Traits{Redzone: c.args[2], Zeroes: byte(c.args[3]) != 0})
	case c.code == abi.FreeLike:
		if block, found := c.find(loose, start); found {
			c.free(block, pool.Traits{Redzone: c.args[1]})
		}
	default:
		c.resize(start, c.args[1], c.args[2], c.args[3])
	}
}

//go:noinline
func (c *call) servePool() {
	const autoFree = 1
	pool.Lock().Lock()
	p, exists := pool.Named(c.address(0))
	if c.code == abi.CreatePool && !exists {
		pool.Create(c.address(0), pool.Traits{Redzone: c.args[1], Zeroes: byte(c.args[2]) != 0, AutoFree: c.args[3]&autoFree != 0})
	} else if c.code == abi.MovePool && exists {
		p.Rename(c.address(1))
	}
	pool.Lock().Unlock()

	switch start := c.address(1); {
	case c.code == abi.PoolExists:
		if c.DX = 0; exists {
			c.DX = 1
		}
	case exists == (c.code == abi.CreatePool):
		c.fail(report.BadPool, c.address(0))
	case c.code == abi.PoolAllocate && start != 0:
		c.allocate(p, start, c.args[2], p.Traits())
	case c.code == abi.PoolFree:
		if block, found := c.find(p, start); found {
			c.free(block, p.Traits())
		}
	case c.code == abi.PoolChange:
		if block, found := c.find(p, start); found {
			move(block, c.address(2), c.args[3])
		}
	case c.code == abi.PoolTrim:
		c.trim(p, start, start.Plus(c.args[2]))
	case c.code == abi.DestroyPool:
		c.trim(p, 0, 0)
		pool.Lock().Lock()
		p.Destroy()
		pool.Lock().Unlock()
	}
}

func (c *call) allocate(p pool.Pool, start sys.Addr, size uintptr, t pool.Traits) {
	by := c.event()
	pool.Lock().Lock()
	p.Allocate(start, size, t.Redzone, by)
	pool.Lock().Unlock()
	c.give(start, size, contents(t.Zeroes))
	c.take(start-sys.Addr(t.Redzone), t.Redzone)
	c.take(start.Plus(size), t.Redzone)
}

func lookUp(p pool.Pool, start sys.Addr) (pool.Live, bool) {
	pool.Lock().Lock()
	block, found := p.Find(start)
	pool.Lock().Unlock()
	return block, found
}

// find reports an error unless a live block of the pool starts at the address.
func (c *call) find(p pool.Pool, start sys.Addr) (pool.Live, bool) {
	block, found := lookUp(p, start)
	if found {
		return block, true
	}
	if near, found := pool.Nearest(start); found && near.Freed && near.Start == start {
		c.fail(report.DoubleFree, start)
	} else {
		c.fail(report.BadFree, start)
	}
	return block, false
}

func move(block pool.Live, start sys.Addr, size uintptr) {
	pool.Lock().Lock()
	block.Move(start, size)
	pool.Lock().Unlock()
}

func (c *call) free(block pool.Live, t pool.Traits) {
	start, size := block.Extent()
	c.take(start-sys.Addr(t.Redzone), size+2*t.Redzone)
	by := c.event()
	pool.Lock().Lock()
	for found := true; found; found = found && t.AutoFree {
		block.Free(by)
		if t.AutoFree {
			block, found = loose.Within(start, size)
		}
	}
	pool.Lock().Unlock()
}

// resize also serves a block of malloc's, whose own size stays as it is.
func (c *call) resize(start sys.Addr, old, size, redzone uintptr) {
	block, found := lookUp(loose, start)
	if found {
		_, actual := block.Extent()
		if found = actual == old && size != 0; found {
			move(block, start, size)
		}
	} else {
		_, found = heap.Find(start)
	}
	switch {
	case !found:
		c.fail(report.BadFree, start)
	case size < old:
		c.take(start.Plus(size), old-size+redzone)
	case size > old:
		c.give(start.Plus(old), size-old, undefined)
		c.take(start.Plus(size), redzone)
	}
}

// trim frees the blocks of a pool that have neither end between two addresses, and cuts those that have one.
func (c *call) trim(p pool.Pool, low, high sys.Addr) {
	for block, more := p.After(pool.Live{}); more; {
		next, hasNext := p.After(block)
		start, size := block.Extent()
		end := start.Plus(size)
		switch hasFirst, hasLast := start-low < high-low, max(start, end-1)-low < high-low; {
		case !hasFirst && !hasLast:
			c.free(block, pool.Traits{Redzone: p.Traits().Redzone})
		case !hasFirst:
			c.take(start, uintptr(low-start))
			move(block, low, uintptr(end-low))
		case !hasLast:
			c.take(high, uintptr(end-high))
			move(block, start, uintptr(high-start))
		}
		block, more = next, hasNext
	}
}
