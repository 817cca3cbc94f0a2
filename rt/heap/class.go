// Package heap is the allocator that replaces the program's own. Every address of the heap that is
// not in a live block holds abi.Poison or faults. The reuse of freed blocks is delayed, and the
// block of any address is found in constant time.
//
// A block starts at the start of a chunk, and the rest of the chunk is redzone for it and for the
// next block. Records lie elsewhere, out of reach of the program's overflows. There are three tiers:
//
//	small   up to 9 KB     chunks of one class fill a slab, and an empty slab serves any class
//	medium  up to 132 KB   chunks of whole pages, in a region for each class
//	large                  the same, but only the block's own pages are mapped
package heap

import (
	"math/bits"

	"hoist/abi"
	"hoist/internal/sys"
)

const (
	regionBits = 37
	regionSize = 1 << regionBits
	regions    = 96

	_ = -uint(abi.HeapBase + regions*regionSize - abi.HeapEnd) // the regions fill the heap
)

// MaxSize bounds the size of a block.
const MaxSize = regionSize/2 - 2*sys.PageSize

// redzoneFor returns the least gap after a block. It holds the whole of one more element of any
// array whose elements have up to widestElement bytes.
func redzoneFor(size uintptr) uintptr {
	return max(min(size, widestElement), abi.Redzone, tuning.Redzone)
}

const widestElement = 64

// needed returns the size of the smallest chunk for a block. An empty block still takes a granule,
// so that no two blocks share an address or a redzone.
func needed(size uintptr) uintptr { return max(min(size, MaxSize+1), abi.Granule) + redzoneFor(size) }

// A classID names a size of small chunk. Up to linearLimit it is the number of granules.
type classID uint8

const (
	linearLimit   = 512
	linearClasses = linearLimit/abi.Granule + 1
	classCount    = linearClasses + len(chunksPerSlab)
	smallLimit    = slabSize / 7 &^ (abi.Granule - 1)
)

// chunksPerSlab gives the other classes, which so waste little of a slab.
var chunksPerSlab = [...]uint8{112, 100, 88, 80, 72, 64, 56, 50, 44, 40, 36, 32, 28, 25, 22, 20, 18, 16, 15, 14, 12, 11, 10, 9, 8, 7}

func (c classID) chunkSize() uintptr {
	if c < linearClasses {
		return uintptr(c) * abi.Granule
	}
	return slabSize / uintptr(chunksPerSlab[c-linearClasses]) &^ (abi.Granule - 1)
}

// classFor returns the smallest class whose chunks hold n bytes at an alignment, or 0.
func classFor(n, alignment uintptr) classID {
	if n > smallLimit {
		return 0
	}
	for c := classID(min((n+abi.Granule-1)/abi.Granule, linearClasses)); c < classID(classCount); c++ {
		if size := chunkSizes[c]; uintptr(size) >= n && uintptr(size)&(max(alignment, 1)-1) == 0 && (!skipped[c] || alignment > abi.Granule) {
			return c
		}
	}
	return 0
}

// The quick paths serve blocks up to commonLimit, and know their classes by steps of commonStep.
const commonLimit, commonStep = stringThreshold, 8

var (
	chunkSizes    [classCount]uint16
	commonClasses [commonLimit/commonStep + 1]classID
)

func tabulateClasses() {
	for c := range classID(classCount) {
		chunkSizes[c] = uint16(c.chunkSize())
	}
	for i := range commonClasses {
		commonClasses[i] = classFor(needed(uintptr(i)*commonStep), 0)
	}
}

// A regionID names a region. The first holds the slabs, and each of the others one size of paged chunk:
// a step of one page up to mediumLimit, then of a quarter of a power of two, and from 8 MB a doubling.
type regionID uintptr

const (
	leastPages    = 3
	mediumPages   = 33
	mediumLimit   = mediumPages * sys.PageSize
	firstLarge    = 1 + mediumPages - leastPages + 1
	quarterBits   = 17
	doublingBits  = 23
	firstParked   = firstLarge + 4*(20-quarterBits) // above a megabyte
	firstDoubling = firstLarge + 4*(doublingBits-quarterBits)
	regionCount   = firstDoubling + regionBits - 1 - doublingBits
)

func regionAt(a sys.Addr) regionID { return regionID(a>>regionBits - abi.HeapBase>>regionBits) }

// Holds reports whether a lies in the heap's part of the address space.
func Holds(a sys.Addr) bool { return regionAt(a) < regions }

func (r regionID) isLarge() bool { return r >= firstLarge }

func (r regionID) chunkSize() uintptr {
	switch {
	case r < firstLarge:
		return (uintptr(r) - 1 + leastPages) * sys.PageSize
	case r < firstDoubling:
		step := uintptr(r - firstLarge)
		return (5 + step%4) << (quarterBits - 2 + step/4)
	}
	return 2 << (doublingBits + r - firstDoubling)
}

// regionFor returns the first region whose chunks hold n bytes at an alignment, or at least regionCount.
func regionFor(n, alignment uintptr) (r regionID) {
	switch power := uintptr(bits.Len(uint(n-1))) - 1; {
	case n <= mediumLimit:
		r = regionID(1 + max((n+sys.PageSize-1)/sys.PageSize, leastPages) - leastPages)
	case power < doublingBits:
		r = regionID(firstLarge + 4*(power-quarterBits) + (n-1)>>((power-2)&63)&3)
	default:
		r = regionID(firstDoubling + power - doublingBits)
	}
	for r < regionCount && r.chunkSize()&(max(alignment, 1)-1) != 0 {
		r++
	}
	return r
}
