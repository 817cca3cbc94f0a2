package heap

import (
	"unsafe"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/mem"
)

// A Cache is one thread's access to the heap. It allocates and frees small blocks with no lock,
// and trades chunks with the other threads many at a time. The zero value is ready.
//
// The methods named Quick call nothing, and so need no frame. They serve the common
// case and decline any other, changing nothing.
type Cache struct {
	put      cursor       // over the free places of the batch
	room     int          // how many more bytes the batch may take
	taken    report.Total // see Allocated
	released uintptr      // bytes
	freed    *batch       // the batch that it is filling
	_        [1]uintptr   // aligns the lanes to a cache line
	lanes    [classCount]lane
}

// A lane is a cache's list of ready chunks of one class.
type lane struct {
	take        cursor
	list        *[maxQuota + prefetchDistance]chunkID
	size, quota uint32 // of a chunk, and of the list as it was last filled
}

// A cursor runs over an array.
type cursor struct{ at, end sys.Addr }

func (c *cursor) done() bool { return c.at == c.end }

const (
	prefetchDistance = 16
	maxQuota         = 256 - prefetchDistance
)

// Ahead holds the ends of a block, and a record, that a later allocation will probably write. They
// have been through the quarantine and so have left the caches. Whoever allocates should prefetch them.
type Ahead struct{ Start, End, Record sys.Addr }

// QuickAllocate is Allocate with the usual alignment. It returns 0 if it declines.
//
//hoist:inline
func (c *Cache) QuickAllocate(size uintptr, paint *Paint, family report.Family, by Event) (sys.Addr, Ahead) {
	if l, ready := c.quickLane(size); ready {
		return c.quickHandOut(l, size, paint, newRecord(family, by))
	}
	sys.Rarely()
	return 0, Ahead{}
}

// quickLane returns the lane for a size, if that is a common one, and whether it has a chunk.
//
//hoist:inline
func (c *Cache) quickLane(size uintptr) (l *lane, ready bool) {
	if size-1 >= commonLimit {
		sys.Rarely()
		return nil, false
	}
	l = &c.lanes[commonClasses[(size+commonStep-1)/commonStep]]
	return l, !l.take.done()
}

//hoist:inline
func (c *Cache) quickHandOut(l *lane, size uintptr, paint *Paint, r record) (sys.Addr, Ahead) {
	c.taken.Bytes += size
	start, ahead := l.handOut(r.withSize(size))
	paint.Short(start, size)
	return start, ahead
}

// handOut gives the next ready chunk its record.
//
//hoist:inline
func (l *lane) handOut(r record) (sys.Addr, Ahead) {
	coming := sys.At[[prefetchDistance + 1]chunkID](l.take.at)
	l.take.at = sys.AddrOf(&coming[1])
	id, later, size := coming[0], coming[prefetchDistance], uintptr(l.size)
	*id.record() = r
	return id.start(size), Ahead{later.start(size), later.start(size).Plus(size - 1), sys.AddrOf(later.record())}
}

// Allocate returns a new block of size bytes, or 0 when memory has run out. alignment is a power of two, or 0.
func (c *Cache) Allocate(size, alignment uintptr, paint *Paint, family report.Family, by Event) sys.Addr {
	return c.allocate(size, size, alignment, paint, newRecord(family, by))
}

// allocate takes a chunk in which the block could grow to reserve bytes.
func (c *Cache) allocate(size, reserve, alignment uintptr, paint *Paint, r record) (start sys.Addr) {
	for class := classFor(needed(reserve), alignment); start == 0; {
		if l := &c.lanes[class]; class != 0 && (!l.take.done() || c.refill(l, arenaOf(r.event().Thread), class)) {
			var ahead Ahead
			start, ahead = l.handOut(r.withSize(size))
			sys.Prefetch(ahead.Start, ahead.Record)
			paint.apply(start, size)
		} else if paged := allocatePaged(size, reserve, alignment, paint); paged.record != nil {
			start, paged.paged().size, *paged.record = paged.start, int64(size), r
			c.taken.Blocks++
		} else if size > MaxSize || alignment > MaxSize || !reclaim() {
			return 0
		}
	}
	c.taken.Bytes += size
	return start
}

// refill takes twice as many chunks each time, so that a thread holds few of a class that it seldom uses.
//
//go:noinline
func (c *Cache) refill(l *lane, owner arenaID, class classID) bool {
	if l.list == nil {
		at := mem.Reserve(unsafe.Sizeof(*l.list))
		if at == 0 {
			return false
		}
		l.list, l.size = sys.At[[maxQuota + prefetchDistance]chunkID](at), uint32(chunkSizes[class])
	}
	l.quota = min(max(2*l.quota, 1), maxQuota, slabSize/l.size)
	lock.Lock()
	n := owner.take(class, l.list[:l.quota])
	lock.Unlock()
	// For prefetching: the next list most likely goes on where this one ends.
	for i := n; i > 0 && i < n+prefetchDistance; i++ {
		l.list[i] = l.list[i-1] + 1
	}
	l.take = cursor{sys.AddrOf(&l.list[0]), sys.AddrOf(&l.list[n])}
	c.taken.Blocks += l.ready()
	return n > 0
}

// QuickFree finds the block at a, and frees it if it is of the given family and size, which may
// be report.AnySize, and of the default alignment. It reports whether it did.
//
//hoist:inline
func (c *Cache) QuickFree(a sys.Addr, size uintptr, family report.Family, by Event) bool {
	b, found := c.quickFind(a, family)
	if !found || size != report.AnySize && size != b.was.size() || !b.id.record().replace(b.was, b.was|freedBit) {
		sys.Rarely()
		return false
	}
	if c.quickDispose(a, b, by); Shadowed {
		sys.Rarely()
		poisoned.Short(a+abi.ShadowOffset, b.longest())
	}
	return true
}

// A shortBlock is a live one that the quick paths can free.
type shortBlock struct {
	id       chunkID
	was      record
	capacity uintptr
}

// quickFind returns the block that starts at a, if it is of a family and the batch has a place for it.
//
//hoist:inline
func (c *Cache) quickFind(a sys.Addr, family report.Family) (b shortBlock, found bool) {
	if slabAt(a) < slabs.count && !c.put.done() && c.room >= 0 {
		id, offset := smallChunkAt(a)
		b = shortBlock{id, *id.record(), uintptr(slabAt(a).layout().size)}
		if offset == 0 && b.capacity <= stringThreshold && b.was.isPlain(family) {
			return b, true
		}
	}
	sys.Rarely()
	return shortBlock{}, false
}

// quickDispose is dispose for a short block.
//
//hoist:inline
func (c *Cache) quickDispose(a sys.Addr, b shortBlock, by Event) {
	c.released += b.was.size()
	c.hold(newFreedChunk(0, b.id, by.Stack), b.capacity)
	poisoned.Short(a, b.longest())
}

// longest returns the size of the largest block of the class. To poison that much need not wait for the record, which is often a cache miss.
func (b shortBlock) longest() uintptr {
	return b.capacity - min(b.capacity/2&^(abi.Granule-1), widestElement)
}

// hold adds a chunk to the batch, which has a place for it.
//
//hoist:inline
func (c *Cache) hold(f freedChunk, capacity uintptr) {
	*sys.At[freedChunk](c.put.at) = f
	c.put.at, c.room = c.put.at.Plus(unsafe.Sizeof(f)), c.room-int(capacity+overhead)
}

// Free poisons a block and puts it in quarantine. It returns false if another thread has freed
// the block since it was found.
func (c *Cache) Free(block *Live, by Event) bool {
	if !block.claim(block.was | freedBit) {
		return false
	}
	c.dispose(block, by)
	return true
}

// dispose puts a block that is marked as freed out of reach, and its chunk in quarantine.
func (c *Cache) dispose(block *Live, by Event) {
	size, capacity := c.noteFree(block, by), block.capacity()
	switch {
	case block.region != 0 && block.region < firstParked && discardIfSurplus(&block.chunk, size):
		return
	case !block.region.isLarge():
		if block.was&advisedBit != 0 {
			block.dropAdvice()
		}
		poison(block.start, sys.RoundUp(size, abi.Granule))
	case !block.close(size):
		freeLarge(&block.chunk, size)
		return
	}
	f := newFreedChunk(block.region, block.id, by.Stack)
	if (c.put.done() || c.room < 0) && !c.nextBatch(by.Thread) {
		lock.Lock()
		f.release() // there is no memory left for a quarantine
		lock.Unlock()
		return
	}
	c.hold(f, capacity)
}

// noteFree finishes the record of a block that is marked as freed, and returns its size.
func (c *Cache) noteFree(block *Live, by Event) (size uintptr) {
	if size = block.Size(); block.region != 0 {
		block.paged().size |= freedBit
		block.paged().free = by
	}
	c.released += size
	return size
}

//go:noinline
func (c *Cache) nextBatch(thread ThreadID) bool {
	lock.Lock()
	c.endBatch()
	c.freed = beginBatch(thread)
	lock.Unlock()
	if c.freed != nil {
		first := sys.AddrOf(&c.freed.chunks)
		c.put, c.room = cursor{first, first.Plus(unsafe.Sizeof(c.freed.chunks))}, batchBytes
	}
	return c.freed != nil
}

// endBatch needs the lock.
func (c *Cache) endBatch() {
	if b := c.freed; b != nil {
		b.count, b.bytes = uint16(uintptr(c.put.at-sys.AddrOf(&b.chunks))/unsafe.Sizeof(b.chunks[0])), uint32(batchBytes-c.room)
		enqueue(b)
	}
	c.freed, c.put = nil, cursor{}
}

// Flush gives up the chunks of a thread that is ending.
func (c *Cache) Flush() {
	lock.Lock()
	for i := range c.lanes {
		c.lanes[i].giveUp()
	}
	c.endBatch()
	lock.Unlock()
	c.Abandon()
}

// giveUp offers a lane's chunks to others. It needs the lock, and the lane must then be refilled or abandoned.
func (l *lane) giveUp() {
	for take := l.take; !take.done(); take.at += 4 {
		makeReady(*sys.At[chunkID](take.at))
	}
}

// Abandon loses the chunks of a thread that may have been stopped at any instruction.
func (c *Cache) Abandon() {
	c.freed, c.put, c.taken = nil, cursor{}, c.Allocated()
	for i := range c.lanes {
		c.lanes[i].take, c.lanes[i].quota = cursor{}, 0
	}
}
