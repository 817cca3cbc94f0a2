package heap

import (
	"math/bits"
	"unsafe"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/mem"
)

// A slab that holds no block is all poison, and so can pass to another class as it is.
const (
	slabBits   = 16
	slabSize   = 1 << slabBits
	indexBits  = 11
	slabChunks = 1 << indexBits // the most that one has
	maxSlabs   = regionSize / slabSize
	hugeSlabs  = mem.HugePageSize / slabSize
)

// The heap's tables. Each paged region has a tableSpan of records from pagedRecords on.
const (
	tableSpan    = 1 << 35
	smallRecords = mem.RecordBase + iota*tableSpan - tableSpan
	slabLayouts
	slabStates
	parking
	pagedRecords
)

// A slabID numbers a slab. Slab 0 is never mapped.
type slabID uintptr

// A chunkID numbers a chunk within its region. For a small one that is its slab above its index there.
type chunkID uint32

// A layout is what a lookup needs of a slab. It is zero until the slab is first used.
type layout struct {
	reciprocal uint32 // 2^32 / size, rounded up
	size       uint32
}

// slabs is guarded by the lock, though lookups read count without it.
var slabs struct {
	count                    slabID // how many have tables
	mapped, empty            slabSet
	lowestHole               slabID // all slabs from 1 up to it are mapped
	lowestEmpty              slabID // no slab below it is empty
	mappedCount, emptyCount  uintptr
	records, layouts, states mem.Area
}

type slabSet [maxSlabs/64 + 1]uint64

func (set *slabSet) has(s slabID) bool { return set[s/64]>>(s%64)&1 != 0 }
func (set *slabSet) flip(s slabID)     { set[s/64] ^= 1 << (s % 64) }

// next returns the first slab from s on that is in the set, or, if invert is all ones, the first that
// is not. There must be one.
func (set *slabSet) next(s slabID, invert uint64) slabID {
	for ; ; s = s | 63 + 1 {
		if word := (set[s/64] ^ invert) >> (s % 64); word != 0 {
			return s + slabID(bits.TrailingZeros64(word))
		}
	}
}

func slabAt(a sys.Addr) slabID   { return slabID(a-abi.HeapBase) >> slabBits }
func (s slabID) start() sys.Addr { return abi.HeapBase + sys.Addr(s)<<slabBits }
func (s slabID) first() chunkID  { return chunkID(s) << indexBits }

func (s slabID) layout() *layout {
	return sys.At[layout](slabLayouts.Plus(uintptr(s) * unsafe.Sizeof(layout{})))
}

func (c chunkID) slab() slabID    { return slabID(c >> indexBits) }
func (c chunkID) record() *record { return sys.At[record](smallRecords.Plus(8 * uintptr(c))) }

func (c chunkID) start(size uintptr) sys.Addr {
	return c.slab().start().Plus(uintptr(c%slabChunks) * size)
}

// smallChunkAt returns the chunk of an address in a slab that has tables, and the offset in that chunk.
//
//hoist:inline
func smallChunkAt(a sys.Addr) (chunkID, uintptr) {
	s, inSlab := slabAt(a), uintptr(uint16(a))
	index := inSlab * uintptr(s.layout().reciprocal) >> 32
	return s.first() + chunkID(index), inSlab - index*uintptr(s.layout().size)
}

// The functions below need the lock.

// takeEmptySlab returns the lowest, so that the highest stay empty and can be given back. It returns 0
// when memory has run out.
func takeEmptySlab() slabID {
	if slabs.emptyCount == 0 && !mapSlabs() {
		return 0
	}
	s := slabs.empty.next(slabs.lowestEmpty, 0)
	slabs.empty.flip(s)
	slabs.lowestEmpty, slabs.emptyCount = s, slabs.emptyCount-1
	return s
}

func addEmptySlab(s slabID) {
	slabs.empty.flip(s)
	slabs.lowestEmpty, slabs.emptyCount = min(slabs.lowestEmpty, s), slabs.emptyCount+1
}

// DenseSlabs returns the range of the slabs that get huge pages.
func DenseSlabs() (start, end sys.Addr) {
	return slabID(hugeSlabs).start(), slabID(maxSlabs - 1).start()
}

// mapSlabs fills the lowest hole. The first slabs come one by one, for short programs, and the rest
// up to the end of a huge page.
func mapSlabs() bool {
	first := slabs.mapped.next(max(slabs.lowestHole, 1), ^uint64(0))
	end := first + 1
	for first >= hugeSlabs && end%hugeSlabs != 0 && !slabs.mapped.has(end) {
		end++
	}
	n, size := uintptr(end), uintptr(end-first)*slabSize
	beforeMapping(size)
	if end > maxSlabs || !slabs.records.GrowSparsely(smallRecords, n*slabChunks*8) || !slabs.layouts.Grow(slabLayouts, n*unsafe.Sizeof(layout{})) ||
		!slabs.states.Grow(slabStates, n*unsafe.Sizeof(slabState{})) || !mem.MapAt(first.start(), size) {
		return false
	}
	if first >= hugeSlabs {
		mem.PreferHugePages(first.start(), size)
	}
	mem.Populate(first.start(), size)
	poison(first.start(), size)
	mappings.add(1 - mappedNeighbours(first, end))
	for s := first; s < end; s++ {
		slabs.mapped.flip(s)
		addEmptySlab(s)
	}
	slabs.lowestHole, slabs.count, slabs.mappedCount = end, max(slabs.count, end), slabs.mappedCount+uintptr(end-first)
	return true
}

func mappedNeighbours(first, end slabID) int {
	return count(slabs.mapped.has(first-1)) + count(slabs.mapped.has(end))
}

// unmapSlabs gives back empty slabs, from the top, until no more than some are left.
func unmapSlabs(keep uintptr) {
	for end := slabs.count; slabs.emptyCount > keep && end > slabs.lowestEmpty; end-- {
		if slabs.empty[(end-1)/64] == 0 {
			end = (end-1)&^63 + 1 // skips the whole word
			continue
		}
		first := end
		for first > 0 && slabs.empty.has(first-1) && (uintptr(end-first)+keep < slabs.emptyCount || first%hugeSlabs != 0) {
			first--
		}
		if first == end {
			continue
		}
		if more := mappedNeighbours(first, end) - 1; mappings.allow(more) {
			mappings.add(more)
			mem.Unmap(first.start(), uintptr(end-first)*slabSize)
			mem.Forget(sys.AddrOf(first.first().record()), uintptr(end-first)*slabChunks*8)
			for s := first; s < end; s++ {
				slabs.mapped.flip(s)
				slabs.empty.flip(s)
			}
			slabs.lowestHole = min(slabs.lowestHole, first)
			slabs.emptyCount -= uintptr(end - first)
			slabs.mappedCount -= uintptr(end - first)
		}
		end = first + 1
	}
}
