package objects

import "hoist/internal/sys"

// Blocks of alloca start at multiples of 16. Each such granule of a recent block has a word here, at an index
// that its address gives. The rest of the address is above the block's size and the granule's number in it.
var granules [1 << indexBits]uint64

const (
	blockAlignment      = 16
	indexBits, sizeBits = 12, 16
)

func granuleAt(a sys.Addr) (word *uint64, tag uint64) {
	return &granules[a/blockAlignment%(1<<indexBits)], uint64(a) / blockAlignment >> indexBits
}

// NoteBlock records a block of alloca that takes some bytes of the stack, in place of any that were there.
func NoteBlock(start sys.Addr, size, taken uintptr) {
	for n := range min(taken/blockAlignment+1, 1<<indexBits) {
		at := start.Plus(n * blockAlignment)
		word, tag := granuleAt(at)
		switch forgetAt(at); {
		case n*blockAlignment >= taken && start%blockAlignment == 0: // the next block's
		case n*blockAlignment < size && size < 1<<sizeBits && start%blockAlignment == 0:
			*word = (tag<<sizeBits|uint64(size))<<indexBits | uint64(n)
		default:
			*word = 0
		}
	}
}

func notedBlock(a sys.Addr) (start sys.Addr, size uintptr, noted bool) {
	at, tag := granuleAt(a)
	word := *at
	start = a&^(blockAlignment-1) - sys.Addr(word%(1<<indexBits)*blockAlignment)
	return start, uintptr(word >> indexBits % (1 << sizeBits)), word>>(indexBits+sizeBits) == tag
}
