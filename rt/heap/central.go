package heap

import (
	"unsafe"

	"hoist/internal/sys"
	"hoist/rt/mem"
)

const (
	prefetchDistance = 16
	batchCapacity    = 250 - prefetchDistance // makes a batch a kilobyte
	batchBytes       = 64 << 10
)

// A batch is a list of chunks of one class, by which threads trade with the shared state: freed
// chunks go to the quarantine in one, and chunks to allocate come back in one.
type batch struct {
	link            *batch
	bytes           uint32 // what the blocks count for in the quarantine
	class           uint16
	count, capacity uint16
	chunks          [batchCapacity + prefetchDistance]chunkID
}

var central struct {
	lock           mem.Lock
	spare          *batch
	oldest, newest *batch
	quarantined    uintptr // bytes
	pools          [smallClasses]pool
}

// Lock returns the lock of the state that threads share, which fork must hold.
func Lock() *mem.Lock { return &central.lock }

// skipQuarantine lets a chunk be reused at once, when there is no memory left for a batch.
//
//go:noinline
func skipQuarantine(class classID, chunk chunkID) {
	central.lock.Lock()
	central.pools[class].add(class, []chunkID{chunk})
	central.lock.Unlock()
}

// quarantine takes a batch of freed chunks, unless that is nil, and returns an empty one.
//
//go:noinline
func quarantine(class classID, full *batch) *batch {
	central.lock.Lock()
	if full != nil {
		enqueue(full)
	}
	empty := takeSpare(class)
	central.lock.Unlock()
	return empty
}

// refill fills a used-up batch, or else a new one, with chunks to allocate.
//
//go:noinline
func refill(class classID, b *batch) *batch {
	central.lock.Lock()
	if b == nil {
		b = takeSpare(class)
	}
	fresh := false
	if pool := &central.pools[class]; b != nil {
		b.count = 0
		if fresh = !pool.isRipe(class, b) && pool.carve(class, b); !fresh {
			// Only when memory has run out: a short quarantine is better than a failed malloc.
			for pool.ready == 0 && pool.waiting > 0 {
				releaseOldest()
			}
			pool.sweep(class, b)
		}
	}
	central.lock.Unlock()
	if b == nil || b.count == 0 {
		return b
	}
	// For prefetching: the next batch most likely goes on where this one ends.
	for i := b.count; i < b.count+prefetchDistance; i++ {
		b.chunks[i] = b.chunks[i-1] + 1
	}
	if fresh {
		poison(class.start(b.chunks[0]), uintptr(b.count)*geometries[class].size)
	}
	return b
}

// The functions below need the central lock.

func takeSpare(class classID) *batch {
	b := central.spare
	if b != nil {
		central.spare = b.link
	} else if at := mem.Reserve(unsafe.Sizeof(*b)); at != 0 {
		b = sys.At[batch](at)
	} else {
		return nil
	}
	b.class, b.count = uint16(class), 0
	b.capacity = uint16(min(max(batchBytes/class.chunkSize(), 1), batchCapacity))
	return b
}

// makeReady offers a batch's chunks from first on for allocation, and keeps the batch as a spare.
func makeReady(b *batch, first uint16) {
	central.pools[b.class].add(classID(b.class), b.chunks[first:b.count])
	b.link, central.spare = central.spare, b
}

func enqueue(b *batch) {
	b.link = nil
	if central.oldest == nil {
		central.oldest = b
	} else {
		central.newest.link = b
	}
	central.newest = b
	central.quarantined += uintptr(b.bytes)
	central.pools[b.class].waiting += uintptr(b.count)
	for central.oldest != b && central.quarantined-uintptr(central.oldest.bytes) >= quarantineSize() {
		releaseOldest()
	}
}

func releaseOldest() {
	b := central.oldest
	central.oldest = b.link
	central.quarantined -= uintptr(b.bytes)
	central.pools[b.class].waiting -= uintptr(b.count)
	makeReady(b, 0)
	for line := sys.AddrOf(central.oldest); line < sys.AddrOf(central.oldest).Plus(unsafe.Sizeof(*b)); line += 2 * sys.CacheLine {
		sys.Prefetch(line, line+sys.CacheLine)
	}
}
