package heap

import "hoist/translate/rt/sys"

// A Cache is one thread's access to the heap. It allocates and frees small blocks with no lock,
// and trades chunks with the other threads a batch at a time. The zero value is ready.
type Cache struct {
	classes [smallClasses]struct {
		ready *batch // poisoned chunks to hand out
		freed *batch // chunks on their way to the quarantine
	}
}

// Allocate returns a new block of size bytes, or 0 when memory has run out. alignment is a power
// of two. The block is zeroed if zeroed is set.
//
//hoist:inline
func (c *Cache) Allocate(size, alignment uintptr, zeroed bool, family Family, by Event) sys.Addr {
	class := classOfBlock(size)
	if alignment > MinRedzone {
		for class < smallClasses && class.chunkSize()&(alignment-1) != 0 {
			class++
		}
	}
	if class >= smallClasses {
		return allocateLarge(size, alignment, zeroed, family, by)
	}
	b := c.classes[class].ready
	if b == nil || b.next == b.count {
		b = refill(class, b)
		if c.classes[class].ready = b; b == nil || b.count == 0 {
			return 0
		}
	}
	chunk, ahead := b.chunks[b.next], b.chunks[b.next+prefetchDistance]
	b.next++
	start := class.start(chunk)
	class.record(chunk).allocate(size, family, by)
	unpoison(start, size)
	// A chunk that has been through the quarantine has left the caches.
	next := class.start(ahead)
	sys.Prefetch(sys.AddrOf(class.record(ahead)), next, next.Plus(size))
	return start
}

// Free poisons a block and puts it in quarantine.
//
//hoist:inline
func (c *Cache) Free(block Live, by Event) {
	class, size := classAt(block.start), block.Size()
	block.record.free(by)
	if class >= smallClasses {
		freeLarge(class, block.chunk, size)
		return
	}
	poison(block.start, size)
	b := c.classes[class].freed
	if b == nil {
		if b = newBatch(class); b == nil {
			skipQuarantine(class, block.chunk)
			return
		}
		c.classes[class].freed = b
	}
	b.chunks[b.count] = block.chunk
	b.count++
	b.bytes += uint32(sys.RoundUp(max(size, 1), MinRedzone))
	if b.count == b.capacity {
		c.classes[class].freed = quarantine(b)
	}
}

// Resize moves a block's contents to a new block of size bytes and frees the old one, so that
// stale pointers are always caught. When memory has run out it returns 0 and changes nothing.
func (c *Cache) Resize(block Live, size uintptr, by Event) sys.Addr {
	if start := moveLarge(block, size, by); start != 0 {
		return start
	}
	start := c.Allocate(size, MinRedzone, false, Malloc, by)
	if start != 0 {
		copy(sys.Slice[byte](start, size), sys.Slice[byte](block.start, block.Size()))
		c.Free(block, by)
	}
	return start
}

// Flush gives up the chunks of a thread that is ending.
func (c *Cache) Flush() {
	central.lock.Lock()
	for i := range c.classes {
		if b := c.classes[i].ready; b != nil {
			makeReady(b)
		}
		if b := c.classes[i].freed; b != nil {
			enqueue(b)
		}
		c.classes[i].ready, c.classes[i].freed = nil, nil
	}
	central.lock.Unlock()
}
