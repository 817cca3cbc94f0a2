package heap

import (
	"math/bits"
	"sync/atomic"

	"hoist/internal/sys"
	"hoist/report"
)

// A Live refers to a block that was live when it was found.
type Live struct {
	start  sys.Addr
	record *record
	chunk  chunkID
	state  state
}

// Find returns the live block that starts at a.
func Find(a sys.Addr) (Live, bool) {
	if Holds(a) {
		g := &geometries[classAt(a)]
		if chunk, offset := g.locate(a); offset == 0 && chunk < g.chunks {
			block := classAt(a).liveAt(a, chunkID(chunk))
			return block, block.state.live()
		}
	}
	return Live{}, false
}

func (c classID) liveAt(start sys.Addr, chunk chunkID) Live {
	r := c.record(chunk)
	return Live{start, r, chunk, r.state}
}

// Size returns the size that the program asked for.
func (b Live) Size() uintptr { return uintptr(b.state) >> sizeShift }

// Form returns how the block was asked for.
func (b Live) Form() report.Form { return b.state.form() }

// NoteAlignment records the alignment, a power of two, that the caller's new block was asked to have.
func NoteAlignment(a sys.Addr, alignment uintptr) {
	if block, live := Find(a); live {
		block.record.state |= state(bits.TrailingZeros(uint(alignment)))
	}
}

var shared bool

// Share must be called before a second thread frees a block.
func Share() { shared = true }

// release marks the block as freed. Of two threads that try at once, one fails.
//
//hoist:inline
func (b Live) release(by Event) bool {
	freed := b.state&^lowMask | freedBit | state(by.Thread)
	if !shared {
		b.record.state = freed
	} else if !atomic.CompareAndSwapInt64((*int64)(&b.record.state), int64(b.state), int64(freed)) {
		return false
	}
	b.record.freeStack = by.Stack
	return true
}
