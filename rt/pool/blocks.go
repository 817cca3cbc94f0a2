package pool

import (
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/heap"
)

// The roots of the two trees. A freed block stays in its tree, for reports, until its memory is used again.
var blocks, pools id

// The caller of the functions from here to Forget holds the lock. They hide and reveal nothing.

// A Pool is one that the program has created. The zero value holds the blocks of MALLOCLIKE.
type Pool struct{ id id }

// Traits are what a pool is created with.
type Traits struct {
	Redzone uintptr
	Zeroes  bool // its new blocks are initialised
	// AutoFree says that to free one of its blocks frees those of MALLOCLIKE within it.
	AutoFree bool
}

// Create adds a pool.
func Create(name sys.Addr, t Traits) {
	if i := newNode(node{start: name, state: isPool, redzone: t.Redzone, zeroes: t.Zeroes, autoFree: t.AutoFree}); i != 0 {
		pools = pools.with(i)
	}
}

// Named finds a pool.
func Named(name sys.Addr) (Pool, bool) {
	i := pools.find(name, name+1, func(id) bool { return true })
	return Pool{i}, i != 0
}

// Traits returns those of a pool that has been created.
func (p Pool) Traits() Traits {
	n := p.id.node()
	return Traits{n.redzone, n.zeroes, n.autoFree}
}

// Rename changes the address by which the program names the pool.
func (p Pool) Rename(name sys.Addr) {
	pools = pools.without(p.id)
	p.id.node().start = name
	pools = pools.with(p.id)
}

// Destroy removes a pool that has no live block.
func (p Pool) Destroy() {
	pools = pools.without(p.id)
	p.id.discard()
}

// A Live refers to a live block. The zero value is none.
type Live struct{ id id }

// Allocated is the total of the blocks that were ever added.
var Allocated report.Total

// Allocate adds a block.
func (p Pool) Allocate(start sys.Addr, size, redzone uintptr, by heap.Event) {
	dropFreed(start, endOf(start, max(size, 1)))
	Allocated.Add(report.Total{Bytes: size, Blocks: 1})
	i := newNode(node{start: start, size: size, redzone: redzone, pool: p.id, state: live, allocation: by})
	if i == 0 {
		return
	}
	if blocks = blocks.with(i); p.id != 0 {
		n, ring := i.node(), p.id.node()
		n.previous, n.next = ring.previous, p.id
		ring.previous.node().next, ring.previous = i, i
	}
}

// Find returns the pool's block that starts at an address.
func (p Pool) Find(start sys.Addr) (Live, bool) {
	i := blocks.find(start, start+1, func(i id) bool { n := i.node(); return n.state == live && n.start == start && n.pool == p.id })
	return Live{i}, i != 0
}

// Within returns one of the pool's blocks that lie wholly in the n bytes at a.
func (p Pool) Within(a sys.Addr, n uintptr) (Live, bool) {
	end := endOf(a, n)
	i := blocks.find(a, end, func(i id) bool {
		n := i.node()
		return n.state == live && n.pool == p.id && n.start >= a && n.end() <= end
	})
	return Live{i}, i != 0
}

// After returns the pool's next block, or its first one after the zero Live.
func (p Pool) After(b Live) (Live, bool) {
	if b.id == 0 {
		b.id = p.id
	}
	return Live{b.id.node().next}, b.id.node().next != p.id
}

// Extent returns where the block lies.
func (b Live) Extent() (start sys.Addr, size uintptr) { return b.id.node().start, b.id.node().size }

// Move gives the block another extent.
func (b Live) Move(start sys.Addr, size uintptr) {
	dropFreed(start, endOf(start, max(size, 1)))
	blocks = blocks.without(b.id)
	b.id.node().start, b.id.node().size = start, size
	blocks = blocks.with(b.id)
}

// Free ends the block.
func (b Live) Free(by heap.Event) {
	n := b.id.node()
	n.previous.node().next, n.next.node().previous = n.next, n.previous
	if n.state, n.free = freed, by; !mapped || heap.IsBad(n.start) {
		b.id.drop() // no report will be about it
	}
}

func (i id) drop() {
	blocks = blocks.without(i)
	i.discard()
}

func dropFreed(start, end sys.Addr) {
	for {
		i := blocks.find(start, end, func(i id) bool { return i.node().state == freed })
		if i == 0 {
			return
		}
		start = max(start, i.node().start)
		i.drop()
	}
}

// Forget reveals memory that is about to have a new use, and drops the freed blocks in it.
func Forget(a sys.Addr, n uintptr) {
	if Hiding {
		lock.Lock()
		clearBits(a, endOf(a, n))
		dropFreed(a, endOf(a, n))
		lock.Unlock()
	}
}

// A Block describes a block of a pool or of the heap.
type Block struct {
	heap.Block
	free   heap.Event
	InPool bool
}

// FreeEvent says who freed the block.
func (b *Block) FreeEvent() heap.Event {
	if b.InPool {
		return b.free
	}
	return b.Block.FreeEvent()
}

func (n *node) block() heap.Block {
	return heap.Block{Start: n.start, Form: report.Form{Size: n.size, Family: report.Malloc}, Freed: n.state == freed, Allocation: n.allocation}
}

// hostsOthers reports whether a block only provides the memory of smaller ones, in either state or in one.
func (i id) hostsOthers(countFreed bool) bool {
	host := i.node()
	return blocks.find(host.start, host.end(), func(j id) bool {
		n := j.node()
		return (countFreed || n.state == live) && n.start >= host.start && n.end() <= host.end() && (n.size < host.size || j > i)
	}) != 0
}

// Nearest is heap.Nearest, but prefers a pool's block to the heap's block that it lies in.
func Nearest(a sys.Addr) (block Block, found bool) {
	if blocks != 0 && !heap.IsBad(a) && !lock.Stuck() {
		lock.Lock()
		if i := nearest(a); i != 0 {
			block, found = Block{i.node().block(), i.node().free, true}, true
		}
		lock.Unlock()
	}
	if !found {
		block.Block, found = heap.Nearest(a)
	}
	return block, found
}

// nearest returns the innermost block that holds a, or else the closest, a live one before a freed one.
func nearest(a sys.Addr) (best id) {
	const near, farthest = 16, 4096
	least := ^uintptr(0)
	blocks.find(a-min(a, farthest), endOf(a, farthest), func(i id) bool {
		n, rank := i.node(), uintptr(0)
		if a < n.start || a >= n.start.Plus(n.size) {
			if rank = uintptr(min(n.start-a, a-n.start.Plus(n.size))); rank > max(n.redzone, near) {
				return false
			}
			if rank++; n.state == freed {
				rank += 2 * farthest
			}
		}
		if i.hostsOthers(true) {
			rank += 4 * farthest
		}
		if rank < least {
			best, least = i, rank
		}
		return false
	})
	return best
}

// The functions below serve the leak search, during which nothing changes.

// Count returns a bound on the numbers of blocks.
func Count() uintptr { return uintptr(nodes.count) }

// Numbered returns a block.
func Numbered(number uintptr) heap.Block { return id(number + 1).node().block() }

// Counts reports whether a block is live, with no live block within it.
func Counts(number uintptr) bool { return id(number + 1).counts() }

func (i id) counts() bool { return i.node().state == live && !i.hostsOthers(false) }

// Holder returns the number of the innermost live block that a points to or into.
func Holder(a sys.Addr) (number, offset uintptr, found bool) {
	i := blocks.find(a, a+1, id.counts)
	if i == 0 {
		return 0, 0, false
	}
	return uintptr(i) - 1, uintptr(a - i.node().start), true
}
