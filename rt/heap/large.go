package heap

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/rt/mem"
)

// A large block has a mapping of its own, with poison to the end of the last page. Once it is freed
// a stale access faults. Up to a megabyte the mapping is closed where it is, and waits in quarantine.
// Above, the pages are parked: moved outside the heap, for the next block to take without page faults.
// That costs two slow system calls, but then the quarantine holds only addresses.
//
// Once there are too many mappings, chunks are mapped wholly, as medium ones are.

const (
	parkingPlaces = 8
	maxParked     = 40 << 20

	// maxHugePages bounds what huge pages can waste in blocks that are used sparsely.
	maxHugePages = 56 << 20 / mem.HugePageSize
)

// parked and hugePages are guarded by the lock.
var (
	parked struct {
		lengths [parkingPlaces]uintptr // 0 for a free place
		wasHuge [parkingPlaces]bool
		bytes   uintptr
		next    int
		grown   uintptr // bytes that the heap has mapped anew since a block was parked
	}
	hugePages uintptr
)

func parkingPlace(i int) sys.Addr { return parking.Plus(uintptr(i) * 2 * maxParked) }

// lengthFor returns how much of a chunk a block uses, with its redzone.
func (c *chunk) lengthFor(size uintptr) uintptr {
	if c.region.isLarge() {
		return sys.RoundUp(needed(size), sys.PageSize)
	}
	return c.capacity()
}

// close protects the pages of a freed block, if it is one that keeps them in quarantine.
func (c *chunk) close(size uintptr) bool {
	return c.region < firstParked && c.paged().backing == partly && *c.record&advisedBit == 0 &&
		mem.Protect(c.start, c.lengthFor(size), syscall.PROT_NONE)
}

// reopen makes length bytes of a closed chunk usable. It returns how many of them are stale, that is,
// left from the last block, or 0 if it fails.
func (c *chunk) reopen(length uintptr) (stale uintptr) {
	old := c.lengthFor(c.sizeIn(0))
	if !mem.Protect(c.start, old, sys.ReadWrite) || length != old && !mem.Move(c.start, old, c.start, length) {
		return 0
	}
	return min(old, length)
}

func evictParked() {
	i := parked.next % parkingPlaces
	if parked.next++; parked.lengths[i] != 0 {
		mem.Unmap(parkingPlace(i), parked.lengths[i])
		parked.bytes -= parked.lengths[i]
		parked.lengths[i] = 0
	}
}

// park moves the pages of a freed block out of the heap, if they are worth keeping.
func (c *chunk) park(length uintptr) bool {
	if c.region < firstParked || length > maxParked || *c.record&advisedBit != 0 {
		return false
	}
	for {
		for i := range parked.lengths {
			if parked.lengths[i] != 0 || parked.bytes+length > maxParked {
				continue
			}
			if !mem.Move(c.start, length, parkingPlace(i), length) {
				return false
			}
			parked.lengths[i], parked.wasHuge[i], parked.bytes = length, c.paged().huge != 0, parked.bytes+length
			parked.grown = 0
			return true
		}
		evictParked()
	}
}

// unpark gives an unused chunk the parked pages that fit best. It returns how many bytes of it are
// then stale, or 0 if it has found none.
func (c *chunk) unpark(length uintptr) (stale uintptr) {
	best := -1
	distance := func(i int) uintptr { return max(parked.lengths[i], length) - min(parked.lengths[i], length) }
	for i, n := range &parked.lengths {
		if n >= length/2 && n/2 <= length && (best < 0 || distance(i) < distance(best)) {
			best = i
		}
	}
	if best < 0 || c.paged().backing != unmapped || !c.region.canAddMapping() || !mem.Move(parkingPlace(best), parked.lengths[best], c.start, length) {
		return 0
	}
	stale = min(parked.lengths[best], length)
	parked.bytes -= parked.lengths[best]
	parked.lengths[best], c.paged().backing = 0, partly
	mappings.add(1)
	c.adviseHugePages(length, parked.wasHuge[best])
	return stale
}

// HasHugePages reports whether a live block has asked for huge pages.
func HasHugePages(block sys.Addr) bool {
	c := chunkAt(block)
	return c.region.isLarge() && c.paged().huge != 0
}

// adviseHugePages asks for huge pages if maxHugePages allows. hasAdvice says that the mapping has
// been given that advice before.
func (c *chunk) adviseHugePages(length uintptr, hasAdvice bool) {
	p, pages := c.paged(), length/mem.HugePageSize
	if p.huge = 0; p.backing == partly && hugePages+pages <= maxHugePages {
		p.huge, hugePages = uint16(pages), hugePages+pages
	}
	if p.huge != 0 && !hasAdvice {
		mem.PreferHugePages(c.start, length)
	} else if p.huge == 0 && hasAdvice {
		mem.AvoidHugePages(c.start, length)
	}
}

// vacate retires a chunk whose own mapping has gone.
func (c *chunk) vacate() {
	p := c.paged()
	hugePages -= uintptr(p.huge)
	p.backing, p.huge = unmapped, 0
	mappings.add(-1)
	c.retire()
}

//go:noinline
func freeLarge(c *chunk, size uintptr) {
	lock.Lock()
	if length := c.lengthFor(size); c.paged().backing == wholly {
		c.discard()
	} else {
		if !c.park(length) {
			lock.Unlock() // for as long as the kernel frees the pages
			mem.Unmap(c.start, length)
			lock.Lock()
		}
		c.vacate()
	}
	lock.Unlock()
}

// allocatePaged returns a chunk with room for at least reserve bytes, of which it has painted size.
//
//go:noinline
func allocatePaged(size, reserve, alignment uintptr, paint *Paint) chunk {
	for r := regionFor(needed(reserve), alignment); r < regionCount && size <= MaxSize; r++ {
		lock.Lock()
		c := r.takeReady()
		if c.record != nil {
			lock.Unlock()
			if !r.isLarge() {
				paint.apply(c.start, size)
				return c
			}
			if stale := c.reopen(c.lengthFor(size)); stale != 0 {
				c.paintMapped(0, size, stale, paint)
				return c
			}
			lock.Lock()
			c.discard()
		}
		if c = r.takeUnused(); c.record == nil {
			lock.Unlock()
			continue
		}
		length, stale := c.lengthFor(size), uintptr(0)
		if r >= firstParked {
			stale = c.unpark(length)
		}
		if stale == 0 {
			if beforeMapping(length); !c.provide(length) {
				c.retire()
				lock.Unlock()
				break
			}
			c.adviseHugePages(length, false)
		}
		lock.Unlock()
		c.paintMapped(0, size, stale, paint)
		return c
	}
	return chunk{}
}

// paintMapped paints the bytes of a block from an offset to its size, and poisons its redzone. Those
// below stale hold anything, and may end in poison. The others are untouched, and mostly stay so.
func (c *chunk) paintMapped(from, size, stale uintptr, paint *Paint) {
	const longestRedzone = 3 * sys.PageSize
	painted := min(from+FilledPrefix, size)
	switch stale = min(stale, size); {
	case paint == &zeroes:
		painted = max(stale, from)
	case fillsWhole:
		painted = size
	case stale > painted:
		tail := max(stale, painted+longestRedzone) - longestRedzone
		sys.Fill(c.start.Plus(tail), stale-tail, paint[0])
	}
	sys.Fill(c.start.Plus(from), painted-from, paint[0])
	poison(c.start.Plus(size), c.lengthFor(size)-size)
}
