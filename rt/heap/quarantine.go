package heap

import (
	"unsafe"

	"hoist/internal/sys"
	"hoist/rt/mem"
)

// lock guards all that threads share.
var lock mem.Lock

// Lock returns the lock of the state that threads share, which fork must hold.
func Lock() *mem.Lock { return &lock }

// A freedChunk is a chunk in quarantine, with the stack of its free.
type freedChunk uint64

func newFreedChunk(region regionID, id chunkID, stack uint32) freedChunk {
	return freedChunk(region)<<(32+stackBits) | freedChunk(stack)<<32 | freedChunk(id)
}

func (f freedChunk) region() regionID { return regionID(f >> (32 + stackBits)) }

// overhead is what a chunk in quarantine holds beside itself: its record and its freedChunk.
const overhead = 16

// A batch is the chunks that one thread has freed in a row.
type batch struct {
	link   *batch  // in the queue, or among the spare ones
	older  *batch  // among all that exist
	serial uint64  // when it left the quarantine, or stillHeld
	since  uintptr // quarantine.freed once it was queued
	bytes  uint32
	thread uint16
	count  uint16
	chunks [251]freedChunk // makes it two kilobytes
}

const stillHeld = ^uint64(0)

// batchBytes is how much a thread frees before it tells the others.
const batchBytes = 64 << 10

var quarantine struct {
	freed   uintptr // bytes, ever
	checked uintptr // freed when all arenas were last looked at
	all     *batch
	serial  uint64
}

// findFree searches for the latest free of a small chunk. Only a report asks.
func findFree(id chunkID) (free Event) {
	free.Thread = UnknownThread
	for b, latest := quarantine.all, uint64(0); b != nil; b = b.older {
		for _, f := range &b.chunks {
			if chunkID(f) == id && f.region() == 0 && b.serial >= latest {
				free, latest = Event{uint32(f >> 32), ThreadID(b.thread)}, b.serial
			}
		}
	}
	return free
}

// The functions below need the lock.

// beginBatch returns an empty batch, or nil when memory has run out.
func beginBatch(thread ThreadID) *batch {
	q, a := &quarantine, arenaOf(thread).arena()
	b := a.spare
	if b != nil {
		a.spare = b.link
		clear(b.chunks[:b.count])
	} else if at := mem.Reserve(unsafe.Sizeof(*b)); at != 0 {
		b = sys.At[batch](at)
		b.older, q.all = q.all, b
	} else {
		return nil
	}
	b.serial, b.thread = stillHeld, uint16(thread)
	return b
}

func enqueue(b *batch) {
	q, a := &quarantine, arenaOf(ThreadID(b.thread)).arena()
	if b.link = nil; a.oldest == nil {
		a.oldest = b
	} else {
		a.newest.link = b
	}
	q.freed += uintptr(b.bytes)
	a.newest, b.since = b, q.freed
	a.releaseAfter(tuning.Quarantine)
	// An arena whose threads have gone quiet is served by the others, a little late.
	if grace := tuning.Quarantine / 16; q.freed-q.checked > grace {
		for i := range arenas {
			arenas[i].releaseAfter(tuning.Quarantine + grace)
		}
		q.checked = q.freed
	}
	limitIdle()
}

// releaseAfter releases the batches after which at least so many bytes have been freed.
//
//hoist:inline
func (a *arena) releaseAfter(bytes uintptr) {
	for b := a.oldest; b != nil && quarantine.freed-b.since >= bytes; b = a.oldest {
		for _, f := range b.chunks[:b.count] {
			f.release()
		}
		quarantine.serial++
		b.serial = quarantine.serial
		a.oldest, b.link, a.spare = b.link, a.spare, b
		for line := sys.AddrOf(a.oldest); line < sys.AddrOf(a.oldest).Plus(unsafe.Sizeof(*b)); line += 2 * sys.CacheLine {
			sys.Prefetch(line, line+sys.CacheLine)
		}
	}
}

//hoist:inline
func (f freedChunk) release() {
	if f.region() == 0 {
		makeReady(chunkID(f))
	} else {
		sys.Rarely()
		f.region().makeReady(chunkID(f))
	}
}
