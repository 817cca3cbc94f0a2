package heap

import (
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/mem"
)

// alwaysMoved is the size up to which realloc never leaves a block where it is.
const alwaysMoved = 1024

// Resize is realloc. It moves the contents to a new block and frees the old one, so that stale pointers
// are caught. But a block above alwaysMoved that has moved maxMoves times stays where it is while it
// fits, and gets room to grow when it does not, so that growing costs a constant time for each byte.
//
// Before the old block is disposed of, it tells resized where the new one is.
// When memory has run out it returns 0 and changes nothing. It returns false if another thread has
// freed the block since it was found.
func (c *Cache) Resize(block *Live, size uintptr, by Event, resized func(sys.Addr)) (sys.Addr, bool) {
	if !block.claim(block.was.whileResizing()) {
		return 0, false
	}
	old, reserve := block.Size(), size
	r := block.was.moved(by)
	if block.was.moves() == maxMoves && size > alwaysMoved && size <= MaxSize && block.was&advisedBit == 0 {
		if block.resizeInPlace(old, size, r) {
			c.taken.Add(report.Total{Bytes: size, Blocks: 1})
			c.released += old
			resized(block.start)
			return block.start, true
		}
		if size > old {
			reserve = min(max(size, old+old/2), MaxSize)
		}
	}
	if start := c.movePages(block, size, reserve, r, by); start != 0 {
		resized(start)
		return start, true
	}
	start := c.allocate(size, reserve, 0, &fresh, r)
	if start == 0 {
		*block.record = block.was
		return 0, true
	}
	copy(sys.Slice[byte](start, size), sys.Slice[byte](block.start, old))
	if size > old && size > smallLimit {
		sys.Fill(start.Plus(old), min(size-old, FilledPrefix), fresh[0])
	}
	resized(start)
	*block.record = block.was | freedBit
	c.dispose(block, by)
	return start, true
}

// QuickResize is Resize for a short block and a size that always moves it. It returns 0 if it declines,
// and otherwise the old size too. It leaves the shadow to the caller.
//
//hoist:inline
func (c *Cache) QuickResize(a sys.Addr, size uintptr, by Event) (start sys.Addr, old uintptr, ahead Ahead) {
	b, found := c.quickFind(a, report.Malloc)
	l, ready := c.quickLane(size)
	if !found || !ready || size > alwaysMoved || !b.id.record().replace(b.was, b.was.whileResizing()) {
		sys.Rarely()
		return 0, 0, Ahead{}
	}
	start, ahead = c.quickHandOut(l, size, &fresh, b.was.moved(by))
	fresh.CopyOver(start, a, min(b.was.size(), size), size)
	*b.id.record() = b.was | freedBit
	c.quickDispose(a, b, by)
	return start, b.was.size(), ahead
}

func (c *chunk) resizeInPlace(old, size uintptr, r record) bool {
	if needed(size) > c.capacity() || size < c.capacity()/3 {
		return false
	}
	if c.region.isLarge() && c.lengthFor(size) != c.lengthFor(old) {
		if !c.setLength(c.lengthFor(old), c.lengthFor(size)) {
			return false
		}
		c.paintMapped(min(old, size), size, c.lengthFor(old), &fresh)
	} else if size > old {
		sys.Fill(c.start.Plus(old), size-old, fresh[0])
	} else {
		poison(c.start.Plus(size), old-size)
	}
	if c.region == 0 {
		r = r.withSize(size)
	} else {
		c.paged().size = int64(size)
	}
	*c.record = r
	return true
}

// setLength changes how many bytes of a large chunk are usable, and reports whether it could.
func (c *chunk) setLength(old, length uintptr) bool {
	switch {
	case c.paged().backing == partly:
		return mem.Move(c.start, old, c.start, length)
	case length > old:
		mem.Unseal(c.start.Plus(old), length-old)
	default:
		seal(c.start.Plus(length), old-length)
	}
	return true
}

// movePages resizes a large block without copying it. It returns 0 if it cannot, or if the block is small
// enough to be copied to warm pages for less than the faults of new ones.
func (c *Cache) movePages(block *Live, size, reserve uintptr, r record, by Event) sys.Addr {
	region := regionFor(needed(reserve), 0)
	if block.region < firstDoubling || block.paged().backing != partly || block.was&advisedBit != 0 || !region.isLarge() || region >= regionCount {
		return 0
	}
	old := block.Size()
	lock.Lock()
	to := region.takeUnused()
	moved := to.record != nil && to.paged().backing == unmapped && mem.Move(block.start, block.lengthFor(old), to.start, to.lengthFor(size))
	if moved {
		wasHuge := block.paged().huge != 0
		// Both records change under the lock, so that a leak search finds the contents in one block or the other.
		*block.record = block.was | freedBit
		to.paged().size, *to.record = int64(size), r
		c.noteFree(block, by)
		block.vacate()
		mappings.add(1)
		to.paged().backing = partly
		to.adviseHugePages(to.lengthFor(size), wasHuge)
	} else if to.record != nil {
		to.retire()
	}
	lock.Unlock()
	if !moved {
		return 0
	}
	to.paintMapped(min(old, size), size, block.lengthFor(old), &fresh)
	c.taken.Add(report.Total{Bytes: size, Blocks: 1})
	return to.start
}
