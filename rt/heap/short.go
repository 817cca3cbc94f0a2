package heap

import "hoist/abi"

// The children of a fork server end long before any chunk has left the quarantine, and pay for each page that they touch.

var (
	// skipped marks the classes that give way to a larger one. Each class in use costs a slab and a page of records.
	skipped [classCount]bool
	// earlyDiscards is how many more freed medium chunks are unmapped in any case, and not poisoned.
	earlyDiscards int
)

// PrepareForShortRuns keeps about a quarter of the classes, and fills their lanes.
func (c *Cache) PrepareForShortRuns(thread ThreadID) {
	earlyDiscards = 64
	for class, larger := classID(classCount-1), uintptr(2*smallLimit); chunkSizes[class] >= 2*abi.Granule; class-- {
		size := uintptr(chunkSizes[class])
		if skipped[class] = 3*size > 2*larger; skipped[class] {
			continue
		}
		l := &c.lanes[class]
		c.taken.Blocks -= l.ready()
		lock.Lock()
		l.giveUp()
		lock.Unlock()
		larger, l.quota = size, maxQuota
		c.refill(l, arenaOf(thread), class)
	}
	tabulateClasses()
	c.nextBatch(thread)
}

// Slabs returns how many slabs are mapped.
func Slabs() uintptr { return slabs.mappedCount }

// ProvideSlabs maps empty slabs until there are n in all, or enough are idle. That changes no later block's address.
func ProvideSlabs(n uintptr) {
	lock.Lock()
	for slabs.mappedCount < n && slabs.emptyCount*slabSize < usualIdle/2 && mapSlabs() {
	}
	lock.Unlock()
}
