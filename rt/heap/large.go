package heap

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/mem"
)

// A large block has a mapping of its own: a page of poison, the block, and poison to the end of
// the last page. Freeing it takes the mapping away, so a stale access faults, and the pages move
// on to an unused chunk for the next block to take warm. The quarantine thus costs addresses only.
const (
	guardSize    = sys.PageSize
	maxWarmBytes = 64 << 20
	largeClasses = classCount - smallClasses
	queueSpan    = 1 << 24
)

// A warmChunk holds the pages of a freed block of the given size.
type warmChunk struct {
	chunk chunkID
	size  uintptr
}

// large is guarded by the central lock.
var large struct {
	classes [largeClasses]struct {
		oldest, newest chunkID // the queue of freed chunks, linked through queueLink
		queued         uintptr
		links          mem.Area
		warm           [4]warmChunk
		warmCount      int
	}
	warmBytes uintptr
}

// quarantinedChunks returns how many freed chunks of a class wait before one is reused: enough that
// even the smallest large blocks exceed the quarantine's size, with room for the warm ones.
func quarantinedChunks() uintptr { return 2 * quarantineSize() / smallLimit }

func mappedSize(size uintptr) uintptr {
	return guardSize + sys.RoundUp(size+redzoneFor(size), sys.PageSize)
}

func largeClassFor(size, alignment uintptr) classID {
	return classFor(max(mappedSize(size), alignment, smallLimit+1))
}

func queueBase(class classID) sys.Addr { return mem.SlotQueueBase.Plus(uintptr(class) * queueSpan) }

func queueLink(class classID, chunk chunkID) *chunkID {
	return sys.At[chunkID](queueBase(class).Plus(4 * uintptr(chunk)))
}

// takeChunk returns an unmapped chunk, or 0 if the class has none.
func takeChunk(class classID) (chunk chunkID) {
	state := &large.classes[class-smallClasses]
	central.lock.Lock()
	if state.queued <= quarantinedChunks() {
		if chunk = class.nextChunks(1); chunk != 0 && state.links.Grow(queueBase(class), 4*uintptr(chunk+1)) {
			geometries[class].chunks = uintptr(chunk) + 1
		} else {
			chunk = 0
		}
	}
	if chunk == 0 && state.queued > 0 {
		chunk = state.oldest
		state.oldest = *queueLink(class, chunk)
		state.queued--
	}
	central.lock.Unlock()
	return chunk
}

// retire puts an unmapped chunk at the back of its class's queue.
func retire(class classID, chunk chunkID) {
	state := &large.classes[class-smallClasses]
	central.lock.Lock()
	if state.queued == 0 {
		state.oldest = chunk
	} else {
		*queueLink(class, state.newest) = chunk
	}
	state.newest = chunk
	state.queued++
	central.lock.Unlock()
}

func takeWarm(class classID) (warm warmChunk) {
	state := &large.classes[class-smallClasses]
	central.lock.Lock()
	if state.warmCount > 0 {
		state.warmCount--
		warm = state.warm[state.warmCount]
		large.warmBytes -= warm.size
	}
	central.lock.Unlock()
	return warm
}

func keepWarm(class classID, warm warmChunk) bool {
	state := &large.classes[class-smallClasses]
	central.lock.Lock()
	kept := state.warmCount < len(state.warm) && large.warmBytes+warm.size <= maxWarmBytes
	if kept {
		state.warm[state.warmCount] = warm
		state.warmCount++
		large.warmBytes += warm.size
	}
	central.lock.Unlock()
	return kept
}

func release(class classID, chunk chunkID, size uintptr) {
	mem.Unmap(class.start(chunk)-guardSize, mappedSize(size))
	retire(class, chunk)
}

// setEnd poisons the end of a mapping that held a block of oldSize bytes and now holds one of size.
func setEnd(start sys.Addr, oldSize, size uintptr) {
	if oldEnd := mappedSize(oldSize) - guardSize; size > oldSize {
		sys.Fill(start.Plus(oldSize), min(oldEnd, size)-oldSize, 0)
	}
	sys.Fill(start.Plus(size), mappedSize(size)-guardSize-size, abi.Poison)
	if size >= mem.HugePageSize && oldSize < mem.HugePageSize {
		mem.PreferHugePages(start-guardSize, mappedSize(size))
	}
}

//go:noinline
func allocateLarge(size, alignment uintptr, zeroed bool, family report.Family, by Event) sys.Addr {
	if size > MaxSize || alignment > MaxSize {
		return 0
	}
	for class := largeClassFor(size, alignment); class < classCount; class++ {
		chunk := reuseWarm(class, size, zeroed)
		if chunk == 0 {
			if chunk = takeChunk(class); chunk == 0 {
				continue
			}
			start := class.start(chunk)
			if !mem.MapAt(start-guardSize, mappedSize(size)) {
				retire(class, chunk)
				return 0
			}
			poison(start-guardSize, guardSize)
			setEnd(start, 0, size)
		}
		class.record(chunk).allocate(size, family, by)
		return class.start(chunk)
	}
	return 0
}

func reuseWarm(class classID, size uintptr, zeroed bool) chunkID {
	warm := takeWarm(class)
	if warm.chunk == 0 {
		return 0
	}
	start := class.start(warm.chunk)
	base, oldLength, length := start-guardSize, mappedSize(warm.size), mappedSize(size)
	// The block's last owner may have left some of its pages protected.
	if !mem.Protect(base, oldLength, sys.ReadWrite) || oldLength != length && !mem.Move(base, oldLength, base, length) {
		release(class, warm.chunk, warm.size)
		return 0
	}
	if zeroed {
		sys.Fill(start, min(size, warm.size), 0)
	}
	setEnd(start, warm.size, size)
	return warm.chunk
}

//go:noinline
func freeLarge(class classID, chunk chunkID, size uintptr) {
	if size <= maxWarmBytes/2 {
		if next := takeChunk(class); next != 0 {
			length := mappedSize(size)
			if mem.Move(class.start(chunk)-guardSize, length, class.start(next)-guardSize, length) {
				retire(class, chunk)
				chunk = next
				if keepWarm(class, warmChunk{next, size}) {
					return
				}
			} else {
				retire(class, next)
			}
		}
	}
	release(class, chunk, size)
}

// moveLarge resizes a large block, which is marked as freed, to another large size by moving its pages. It returns 0 if
// either size is small or the pages cannot move.
func moveLarge(block Live, size uintptr, by Event) sys.Addr {
	from, oldSize := classAt(block.start), block.Size()
	if from < smallClasses || size < smallLimit || size > MaxSize {
		return 0
	}
	to := largeClassFor(size, abi.Granule)
	chunk := takeChunk(to)
	if chunk == 0 {
		return 0
	}
	start := to.start(chunk)
	if !mem.Move(block.start-guardSize, mappedSize(oldSize), start-guardSize, mappedSize(size)) {
		retire(to, chunk)
		return 0
	}
	retire(from, block.chunk)
	setEnd(start, oldSize, size)
	to.record(chunk).allocate(size, report.Malloc, by)
	return start
}
