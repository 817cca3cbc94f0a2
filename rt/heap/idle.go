package heap

import "hoist/internal/sys"

// Memory is idle when it is mapped but neither in use nor in quarantine. Some is kept, since mapping
// it again costs page faults and poison, and the rest goes back to the system.

// A mappingCount estimates how many of the kernel's mappings the heap takes. Each hole makes one more,
// and by default a process may have 65,530.
type mappingCount int

const mappingBudget = 24_000

// mappings is guarded by the lock, which the functions of this file need unless they are exported.
var mappings mappingCount

func (m *mappingCount) allow(more int) bool { return more <= 0 || int(*m)+more <= mappingBudget }
func (m *mappingCount) add(more int)        { *m += mappingCount(more) }

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// A program that has asked again for memory that was given back will probably go on doing so.
var (
	givenBack uintptr // bytes, less those that were asked for again
	allowance uintptr // idle bytes beyond the usual that a tier may keep for that reason
)

// idleLimit bounds the idle bytes of a tier that has so many mapped.
func idleLimit(mapped uintptr) uintptr { return usualIdle + mapped/16 + allowance }

const usualIdle = 6 << 20

func idleBytes() uintptr { return slabs.emptyCount*slabSize + medium.idle }

// beforeMapping is told that the heap is about to map n more bytes. Whatever is idle could not serve
// this request. If that is a lot, as much is given back, so that keeping it does not raise the peak.
// Otherwise memory was given back too soon, and the allowance rises.
func beforeMapping(n uintptr) {
	const idleForMixedSizes = 20 << 20
	if idle := idleBytes(); idle > idleForMixedSizes && allowance > 0 {
		allowance = min(allowance, idle-usualIdle) - min(allowance, idle-usualIdle, n)
		limitIdle()
	} else {
		wantedAgain := min(n, givenBack)
		givenBack, allowance = givenBack-wantedAgain, allowance+wantedAgain
	}
	for parked.grown += n; parked.bytes > 0 && parked.grown > parked.bytes; {
		evictParked()
	}
}

// stuckSlabs is how many were left empty when there were too many mappings to give them back.
var stuckSlabs uintptr

// limitIdle gives back what each tier has above its idleLimit.
func limitIdle() {
	const slack = 3 << 20 // so that it goes back in pieces that are worth a system call
	before, limit := idleBytes(), idleLimit(slabs.mappedCount*slabSize)
	if stuckSlabs = min(stuckSlabs, slabs.emptyCount); slabs.emptyCount > max(limit/slabSize, 2*stuckSlabs) {
		if unmapSlabs((limit - slack) / slabSize); slabs.emptyCount > limit/slabSize {
			stuckSlabs = slabs.emptyCount
		}
	}
	if limit := idleLimit(medium.mapped); medium.idle > limit {
		discardReady(limit - slack)
	}
	givenBack += before - idleBytes()
}

// discardIfSurplus gives back the pages of a freed chunk at once if enough of its size are idle.
// That spares poisoning them, which may touch them for the first time. It takes the lock.
func discardIfSurplus(c *chunk, size uintptr) (discarded bool) {
	lock.Lock()
	if earlyDiscards > 0 && size > 4*sys.PageSize {
		earlyDiscards, discarded = earlyDiscards-1, true
	} else {
		discarded = pagedRegions[c.region].ready.length*c.capacity() > usualIdle/3 && (allowance == 0 || !c.seemsTouched(size))
	}
	if discarded {
		c.discard()
		givenBack += size
	}
	lock.Unlock()
	return discarded
}

// seemsTouched samples a block. Its untouched pages read as zeros.
func (c *chunk) seemsTouched(size uintptr) bool {
	const samples = 4
	for i := uintptr(1); i < samples && *c.record&advisedBit == 0; i++ {
		if w := sys.At[[4]uint64](c.start.Plus(size / samples * i &^ (sys.CacheLine - 1))); w[0]|w[1]|w[2]|w[3] == 0 {
			return false
		}
	}
	return *c.record&advisedBit == 0
}

func releaseIdle() (released bool) {
	for i := range arenas {
		arenas[i].giveUpEmptySlabs()
	}
	before := idleBytes() + parked.bytes
	givenBack, allowance = 0, 0
	unmapSlabs(0)
	discardReady(0)
	for parked.bytes > 0 {
		evictParked()
	}
	return idleBytes() != before
}

// Trim gives back all idle memory, and reports whether there was any.
func Trim() (released bool) {
	lock.Lock()
	released = releaseIdle()
	lock.Unlock()
	return released
}

// reclaim is for when memory has run out: a short quarantine is better than a failed malloc.
// It reports whether another try is worth it.
func reclaim() bool {
	lock.Lock()
	drained := false
	for i := range arenas {
		drained = drained || arenas[i].oldest != nil
		arenas[i].releaseAfter(0)
	}
	released := releaseIdle()
	lock.Unlock()
	return drained || released
}

// Mapped returns about how many bytes the heap has for small and medium blocks.
func Mapped() uintptr { return slabs.mappedCount*slabSize + medium.mapped }
