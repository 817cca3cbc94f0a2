package heap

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

// idleLimit bounds the idle bytes of a tier that has so many mapped.
func idleLimit(mapped uintptr) uintptr { return 6<<20 + mapped/16 }

// stuckSlabs is how many were left empty by the last attempt to give them back.
var stuckSlabs uintptr

func limitIdle() {
	limit := idleLimit(slabs.mappedCount*slabSize) / slabSize
	if stuckSlabs = min(stuckSlabs, slabs.emptyCount); slabs.emptyCount > max(limit, 2*stuckSlabs) {
		unmapSlabs(limit / 2)
		stuckSlabs = slabs.emptyCount
	}
	if limit := idleLimit(medium.mapped); medium.idle > limit {
		discardReady(limit / 2)
	}
}

func releaseIdle() (released bool) {
	for i := range arenas {
		arenas[i].giveUpEmptySlabs()
	}
	before := slabs.emptyCount + medium.idle + parked.bytes
	unmapSlabs(0)
	discardReady(0)
	for parked.bytes > 0 {
		evictParked()
	}
	return slabs.emptyCount+medium.idle != before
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
