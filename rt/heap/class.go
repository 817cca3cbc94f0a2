// Package heap is the allocator that replaces the program's own. It fills redzones and freed
// blocks with Poison, delays the reuse of freed blocks, and finds the block of any address in
// constant time.
//
// Each size class owns one region of the address space, cut into equal chunks. A block starts
// at its chunk's start, and the rest of the chunk is redzone for it and for the next block.
// Records lie in a region of their own, out of reach of the program's overflows.
package heap

import (
	"math/bits"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/mem"
)

const (
	regionBits = 37
	regionSize = 1 << regionBits
	regions    = 96
	recordBits = 35
	recordSize = 16

	// Chunk sizes step by Granule up to linearLimit, by quarters of a power of two up to
	// smallLimit, and then double.
	linearBits    = 9
	linearLimit   = 1 << linearBits
	linearClasses = linearLimit/abi.Granule + 1
	smallBits     = 17
	smallLimit    = 1 << smallBits
	smallClasses  = linearClasses + 4*(smallBits-linearBits)
	classCount    = smallClasses + regionBits - 1 - smallBits
)

const _ uint = -uint(abi.HeapBase + regions*regionSize - abi.HeapEnd) // the regions fill the heap

// MaxSize bounds the size of a block.
const MaxSize = regionSize/2 - 2*sys.PageSize

type classID uintptr

// A chunkID numbers a chunk within its class. Chunk 0 is only ever redzone, and so are a few more of the smallest.
type chunkID uint32

// geometry is what a lookup needs of a class. It is zero until the class is first used.
type geometry struct {
	reciprocal uint64 // 2^64 / size, rounded up
	size       uintptr
	chunks     uintptr // how many have records
	records    sys.Addr
}

var geometries [regions]geometry

// classFor returns the smallest class whose chunks hold n bytes.
//
//hoist:inline
func classFor(n uintptr) classID {
	if n <= linearLimit {
		return classID((n + abi.Granule - 1) / abi.Granule)
	}
	power := uintptr(bits.Len(uint(n-1))) - 1
	if n <= smallLimit {
		return classID(linearClasses + 4*(power-linearBits) + (n-1)>>((power-2)&63)&3)
	}
	return classID(smallClasses + power - smallBits)
}

// The quick paths serve blocks up to commonLimit, and classes up to commonClassLimit.
const (
	commonLimit      = stringThreshold
	commonClassLimit = linearClasses + 4
)

// commonClasses remembers classOfBlock by the number of granules.
var commonClasses [commonLimit/abi.Granule + 1]uint8

func granulesOf(size uintptr) uintptr { return (size + abi.Granule - 1) / abi.Granule }

// classOfBlock returns the class that holds a block and its redzone, or some large class.
func classOfBlock(size uintptr) classID {
	// An empty block still takes a granule, so that no two blocks share an address or a redzone.
	class := classFor(max(granulesOf(min(size, MaxSize)), 1)*abi.Granule + redzoneFor(size))
	if size <= commonLimit && commonClasses[granulesOf(size)] == 0 {
		commonClasses[granulesOf(size)] = uint8(class)
	}
	return class
}

func (c classID) chunkSize() uintptr {
	switch {
	case c < linearClasses:
		return uintptr(c) * abi.Granule
	case c < smallClasses:
		step := uintptr(c - linearClasses)
		return (5 + step%4) << (linearBits - 2 + step/4)
	}
	return smallLimit << (c - smallClasses + 1)
}

func (c classID) region() sys.Addr { return abi.HeapBase + sys.Addr(c)<<regionBits }

func (c classID) start(chunk chunkID) sys.Addr {
	return c.region().Plus(uintptr(chunk) * geometries[c].size)
}

func (c classID) record(chunk chunkID) *record {
	return sys.At[record](geometries[c].records.Plus(uintptr(chunk) * recordSize))
}

// recordAreas holds the mapped part of each class's records. The central lock guards it.
var recordAreas [classCount]mem.Area

// nextChunks maps records for count more chunks and returns the first of them, or 0 when the
// class is full. The chunks do not exist for lookups until the caller raises geometry.chunks.
func (c classID) nextChunks(count uintptr) chunkID {
	g := &geometries[c]
	if g.size == 0 {
		g.size = c.chunkSize()
		g.reciprocal = ^uint64(0)/uint64(g.size) + 1
		g.records = mem.RecordBase + sys.Addr(c)<<recordBits
	}
	const leadingRedzone = 256
	first := max(g.chunks, leadingRedzone/g.size, 1)
	end := first + count
	if end*g.size > regionSize || end*recordSize > 1<<recordBits || !recordAreas[c].Grow(g.records, end*recordSize) {
		return 0
	}
	return chunkID(first)
}
