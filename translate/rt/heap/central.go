package heap

import (
	"unsafe"

	"hoist/translate/rt/sys"
)

const (
	batchCapacity = 122 // makes a batch 512 bytes
	batchBytes    = 32 << 10
)

// A batch is a list of chunks of one class. It passes whole from a thread to the quarantine, from
// there to its class's ready list, and on to a thread, so none of those steps visits a chunk.
type batch struct {
	link                  *batch
	bytes                 uint32 // what the blocks count for in the quarantine
	class                 uint16
	next, count, capacity uint16
	chunks                [batchCapacity]chunkID
}

var central struct {
	lock           sys.Lock
	spare          *batch
	oldest, newest *batch
	quarantined    uintptr
	ready          [smallClasses]struct{ first, last *batch }
	chunkAreas     [smallClasses]sys.Area
}

// Lock returns the lock of the state that threads share, which fork must hold.
func Lock() *sys.Lock { return &central.lock }

func newBatch(class classID) *batch {
	central.lock.Lock()
	b := takeSpare(class)
	central.lock.Unlock()
	return b
}

// quarantine takes a full batch of freed chunks and returns an empty one.
func quarantine(full *batch) *batch {
	class := classID(full.class)
	central.lock.Lock()
	enqueue(full)
	empty := takeSpare(class)
	central.lock.Unlock()
	return empty
}

// refill takes a used-up batch, if any, and returns one of ready chunks.
func refill(class classID, used *batch) *batch {
	central.lock.Lock()
	if used != nil {
		makeReady(used)
	}
	b := central.ready[class].first
	recycled := b != nil
	if recycled {
		central.ready[class].first = b.link
	} else {
		b = carve(class)
	}
	central.lock.Unlock()
	if b != nil && !recycled {
		// The redzone before the first chunk is the previous batch's, unless there is none.
		size := geometries[class].size
		if b.chunks[0] == 1 {
			guard := min(size, sys.PageSize)
			poison(class.start(1)-sys.Addr(guard), guard)
		}
		poison(class.start(b.chunks[0]), uintptr(b.count)*size)
	}
	return b
}

// The functions below need the central lock.

func takeSpare(class classID) *batch {
	b := central.spare
	if b != nil {
		central.spare = b.link
	} else if at := sys.Reserve(unsafe.Sizeof(*b)); at != 0 {
		b = sys.At[batch](at)
	} else {
		return nil
	}
	b.class, b.bytes, b.next, b.count = uint16(class), 0, 0, 0
	b.capacity = uint16(min(max(batchBytes/class.chunkSize(), 1), batchCapacity))
	return b
}

// makeReady offers what is left of a batch for allocation.
func makeReady(b *batch) {
	if b.next == b.count {
		b.link, central.spare = central.spare, b
		return
	}
	list := &central.ready[b.class]
	b.link = nil
	if list.first == nil {
		list.first = b
	} else {
		list.last.link = b
	}
	list.last = b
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
	for old := central.oldest; old != b && central.quarantined-uintptr(old.bytes) >= quarantineSize(); old = central.oldest {
		central.oldest = old.link
		central.quarantined -= uintptr(old.bytes)
		makeReady(old)
	}
}

// carve makes a batch of chunks that have never been used. The caller poisons them.
func carve(class classID) *batch {
	b := takeSpare(class)
	if b == nil {
		return nil
	}
	// A class starts with a page or so, because short programs use many classes a little.
	g := &geometries[class]
	count := min(uintptr(b.capacity), max(g.chunks, sys.PageSize/class.chunkSize(), 1))
	first := class.nextChunks(count)
	end := uintptr(first) + count
	// The extra page is for the string functions, which read ahead.
	if first == 0 || !central.chunkAreas[class].Grow(class.region(), end*g.size+sys.PageSize) {
		makeReady(b)
		return nil
	}
	g.chunks = end
	b.count = uint16(count)
	for i := range count {
		b.chunks[i] = first + chunkID(i)
	}
	return b
}
