package heap

import (
	"math/bits"
	"sync/atomic"

	"hoist/internal/sys"
	"hoist/report"
)

// ThreadID numbers threads from 0, the main thread.
type ThreadID uint32

// UnknownThread stands for every thread whose number is too large for a record.
const UnknownThread ThreadID = 1<<threadBits - 1

// An Event says who allocated or freed a block. The heap only stores it.
type Event struct {
	Stack  uint32 // of at most stackBits
	Thread ThreadID
}

// A record describes the latest block of a chunk, or is 0 if there has been none. The freed bit is
// above a small block's size, so one comparison tests both bounds and liveness.
type record int64

// The fields of a record, from the bottom.
const (
	stackBits      = 26
	threadBits     = 12
	movesShift     = stackBits + threadBits // how often realloc has moved the block's contents
	maxMoves       = 7
	alignmentShift = movesShift + 3 // the logarithm of one that was asked for
	maxAlignment   = 31
	advisedBit     = 1 << (alignmentShift + 5) // the program has told the kernel something about its pages
	familyShift    = alignmentShift + 6
	sizeShift      = familyShift + 2
	freedBit       = -1 << 63

	_ = uint(1<<(63-sizeShift) - smallLimit) // a small block's size fits
)

func newRecord(family report.Family, by Event) record {
	return record(family)<<familyShift | record(by.Thread)<<stackBits | record(by.Stack)
}

func (r record) withSize(size uintptr) record { return r | record(size)<<sizeShift }

func (r record) live() bool            { return r > 0 }
func (r record) size() uintptr         { return uintptr(r&^freedBit) >> sizeShift }
func (r record) family() report.Family { return report.Family(r >> familyShift & 3) }
func (r record) moves() record         { return r >> movesShift & maxMoves }

func (r record) event() Event {
	return Event{uint32(r) % (1 << stackBits), ThreadID(r>>stackBits) & UnknownThread}
}

// moved returns the record, but for its size, of the block that realloc makes of this one.
func (r record) moved(by Event) record {
	return newRecord(report.Malloc, by) | min(r.moves()+1, maxMoves)<<movesShift
}

// whileResizing returns the record of a block that realloc is working on. It has no family, so no other
// thread can free the block, but it is live, so a leak search still follows the block's pointers.
func (r record) whileResizing() record { return r&^(3<<familyShift) | maxMoves<<movesShift }

// isPlain reports whether the block is live and of a family, with no alignment or advice.
func (r record) isPlain(family report.Family) bool {
	return r>>alignmentShift&(1<<(sizeShift-alignmentShift)-1) == record(family)<<(familyShift-alignmentShift) && r.live()
}

// A Live refers to a block that was live when it was found.
type Live struct {
	chunk
	was record // the record as it was then
}

// Find returns the live block that starts at a.
func Find(a sys.Addr) (Live, bool) {
	c := chunkAt(a)
	if c.record == nil || c.start != a {
		return Live{}, false
	}
	block := Live{c, *c.record}
	return block, block.was.live() && block.was.family() != 0
}

// Size returns the size that the program asked for.
func (b *Live) Size() uintptr { return b.sizeIn(b.was) }

// Form returns how the block was asked for.
func (b *Live) Form() report.Form { return b.formIn(b.was) }

// NoteAlignment records the alignment, a power of two, that the caller's new block was asked to have.
func NoteAlignment(a sys.Addr, alignment uintptr) {
	if log := bits.TrailingZeros(uint(alignment)); a != 0 && log <= maxAlignment {
		*chunkAt(a).record |= record(log) << alignmentShift
	}
}

// ReleaseSlowly keeps the quick path from freeing the live block that holds a. It records the
// least alignment, which counts as none.
func ReleaseSlowly(a sys.Addr) {
	if r := chunkAt(a).record; *r>>alignmentShift&maxAlignment == 0 {
		atomic.OrInt64((*int64)(r), 1<<alignmentShift)
	}
}

var shared bool

// Share must be called before a second thread frees a block.
func Share() { shared = true }

// replace fails if another thread has changed the record since it was read.
//
//hoist:inline
func (r *record) replace(was, with record) bool {
	if shared {
		sys.Rarely()
		return atomic.CompareAndSwapInt64((*int64)(r), int64(was), int64(with))
	}
	*r = with
	return true
}

// claim replaces the block's record, and fails if another thread has freed or resized the block.
// A thread that has only advised a page that the block shares with its own is no obstacle.
func (b *Live) claim(with record) bool {
	if b.record.replace(b.was, with) {
		return true
	}
	b.was |= advisedBit
	return b.record.replace(b.was, with|advisedBit)
}
