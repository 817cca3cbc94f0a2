package heap

import (
	"unsafe"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
)

// A Cache is one thread's access to the heap. It allocates and frees small blocks with no lock,
// and trades chunks with the other threads a batch at a time. The zero value is ready.
//
// The methods that are called quick call nothing, and so need no frame. They serve the common
// case and decline any other, changing nothing.
type Cache struct{ lanes [smallClasses]lane }

// A lane is a cache's part of one class.
type lane struct {
	take, put    cursor
	freedBytes   uintptr // what the blocks in freed count for in the quarantine
	ready, freed *batch  // poisoned chunks to hand out, and chunks on their way to the quarantine
	_            uintptr
}

// A cursor runs over the chunks of a batch.
type cursor struct{ at, end sys.Addr }

func (b *batch) cursor(n uint16) cursor {
	first := sys.AddrOf(&b.chunks)
	return cursor{first, first.Plus(uintptr(n) * unsafe.Sizeof(b.chunks[0]))}
}

func (c *cursor) done() bool { return c.at == c.end }

func (c *cursor) next() *chunkID {
	chunk := sys.At[chunkID](c.at)
	c.at = c.at.Plus(unsafe.Sizeof(*chunk))
	return chunk
}

// passed returns how many of its batch's chunks a cursor has passed.
func (c *cursor) passed(b *batch) uint16 {
	return uint16(uintptr(c.at-sys.AddrOf(&b.chunks)) / unsafe.Sizeof(b.chunks[0]))
}

// Ahead holds the ends of a block, and a record, that a later allocation will probably write. They
// have been through the quarantine and so have left the caches. Whoever allocates should prefetch them.
type Ahead struct{ Start, End, Record sys.Addr }

// QuickAllocate is Allocate with the usual alignment. It returns 0 if it declines.
//
//hoist:inline
func (c *Cache) QuickAllocate(size uintptr, family report.Family, by Event) (sys.Addr, Ahead) {
	if size-1 < commonLimit {
		// A size that is still unknown leads to class 0, which never has a chunk.
		class := classID(commonClasses[granulesOf(size)])
		if l := &c.lanes[class]; !l.take.done() {
			start, ahead := l.hand(class, size, family, by)
			unpoisonShort(start, size)
			return start, ahead
		}
	}
	return 0, Ahead{}
}

//hoist:inline
func (l *lane) hand(class classID, size uintptr, family report.Family, by Event) (sys.Addr, Ahead) {
	coming := sys.At[[prefetchDistance + 1]chunkID](sys.AddrOf(l.take.next()))
	chunk, later := coming[0], coming[prefetchDistance]
	class.record(chunk).allocate(size, family, by)
	return class.start(chunk), Ahead{class.start(later), class.start(later).Plus(size), sys.AddrOf(class.record(later))}
}

// Allocate returns a new block of size bytes, or 0 when memory has run out. alignment is a power
// of two. The block is zeroed if zeroed is set.
func (c *Cache) Allocate(size, alignment uintptr, zeroed bool, family report.Family, by Event) sys.Addr {
	class := classOfBlock(size)
	if alignment > abi.Granule {
		for class < smallClasses && class.chunkSize()&(alignment-1) != 0 {
			class++
		}
	}
	if class >= smallClasses {
		return allocateLarge(size, alignment, zeroed, family, by)
	}
	start := c.take(class, size, family, by)
	if start != 0 {
		unpoison(start, size)
	}
	return start
}

// take returns a small block that is still poisoned, or 0.
func (c *Cache) take(class classID, size uintptr, family report.Family, by Event) sys.Addr {
	l := &c.lanes[class]
	if l.take.done() {
		if l.ready = refill(class, l.ready); l.ready != nil {
			l.take = l.ready.cursor(l.ready.count)
		}
		if l.take.done() {
			return 0
		}
	}
	start, ahead := l.hand(class, size, family, by)
	sys.Prefetch(ahead.Start, ahead.Record)
	return start
}

// QuickFree finds the block at a, and frees it if it is of the given family and size, which may
// be AnySize, and of the default alignment. It reports whether it did.
//
//hoist:inline
func (c *Cache) QuickFree(a sys.Addr, size uintptr, family report.Family, by Event) bool {
	if class := classAt(a); class <= commonClassLimit {
		g, l := &geometries[class], &c.lanes[class]
		if chunk, offset := g.locate(a); offset == 0 && chunk < g.chunks && !l.put.done() {
			if block := class.liveAt(a, chunkID(chunk)); block.state.isPlain(family) && (size == report.AnySize || size == block.Size()) && block.release(by) {
				l.hold(block)
				// The chunk's size comes sooner than the block's, whose record has often left the caches.
				poisonShort(a, max(g.size-abi.Granule, 2*abi.Granule))
				return true
			}
		}
	}
	return false
}

//hoist:inline
func (l *lane) hold(block Live) {
	*l.put.next() = block.chunk
	l.freedBytes += sys.RoundUp(max(block.Size(), 1), abi.Granule)
}

// Free poisons a block and puts it in quarantine. It returns false if another thread has freed
// the block since it was found.
func (c *Cache) Free(block Live, by Event) bool {
	if !block.release(by) {
		return false
	}
	c.dispose(block)
	return true
}

func (c *Cache) dispose(block Live) {
	class := classAt(block.start)
	if class >= smallClasses {
		freeLarge(class, block.chunk, block.Size())
		return
	}
	poison(block.start, block.Size())
	l := &c.lanes[class]
	if l.put.done() {
		if l.freed = quarantine(class, l.closeFreed()); l.freed == nil {
			skipQuarantine(class, block.chunk)
			return
		}
		l.put = l.freed.cursor(l.freed.capacity)
	}
	l.hold(block)
}

// closeFreed takes the batch of freed chunks out of a lane, if it has one.
func (l *lane) closeFreed() *batch {
	b := l.freed
	if b != nil {
		b.count, b.bytes = l.put.passed(b), uint32(l.freedBytes)
	}
	l.freed, l.put, l.freedBytes = nil, cursor{}, 0
	return b
}

// Resize moves a block's contents to a new block of size bytes and frees the old one, so that
// stale pointers are always caught. When memory has run out it returns 0 and changes nothing.
// It returns false if another thread has freed the block since it was found.
func (c *Cache) Resize(block Live, size uintptr, by Event) (sys.Addr, bool) {
	if !block.release(by) {
		return 0, false
	}
	start := moveLarge(block, size, by)
	if start != 0 {
		return start, true
	}
	if class := classOfBlock(size); class >= smallClasses {
		start = allocateLarge(size, abi.Granule, false, report.Malloc, by)
	} else if start = c.take(class, size, report.Malloc, by); start != 0 {
		copied := min(size, block.Size()) &^ (abi.Granule - 1)
		unpoison(start.Plus(copied), size-copied)
	}
	if start == 0 {
		block.record.state = block.state
		return 0, true
	}
	copy(sys.Slice[byte](start, size), sys.Slice[byte](block.start, block.Size()))
	c.dispose(block)
	return start, true
}

// Flush gives up the chunks of a thread that is ending.
func (c *Cache) Flush() {
	central.lock.Lock()
	for i := range c.lanes {
		l := &c.lanes[i]
		if l.ready != nil {
			makeReady(l.ready, l.take.passed(l.ready))
		}
		if b := l.closeFreed(); b != nil {
			enqueue(b)
		}
		*l = lane{}
	}
	central.lock.Unlock()
}
