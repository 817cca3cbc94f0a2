package objects

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/stack"
)

// Recent regions are remembered, so that most lookups need no walk.

const (
	entries            = abi.RecentCount
	fineBits, pageBits = 3, 12
	imageBits          = 20

	// A stack is searched this far above the stack pointer, and this far below.
	stackReach, deadReach = 8 << 20, 64 << 10
)

var (
	// Recents is read by translated code too.
	Recents abi.Recents
	isUsed  bool
	// images says of each megabyte, modulo 4 GB, whether it may hold a module's variables.
	images [1 << 12]bool
)

func markImage(start, end sys.Addr) {
	for n := start >> imageBits; n <= end>>imageBits; n++ {
		images[n%sys.Addr(len(images))] = true
	}
}

//hoist:inline
func mayBeInImage(a sys.Addr) bool { return images[a>>imageBits%sys.Addr(len(images))] }

// Forget drops every entry. Memory that is unmapped may hold their slots.
func Forget() {
	if isUsed {
		isUsed = false
		clear(Recents.ByWord[:])
		clear(Recents.ByPage[:])
	}
}

func forgetAt(a sys.Addr) {
	Recents.ByWord[a>>fineBits%entries].High, Recents.ByWord[(a>>fineBits+1)%entries].High, Recents.ByPage[a>>pageBits%entries].High = 0, 0, 0
}

// Everywhere is the high end of a region that has none.
const Everywhere = ^sys.Addr(0) >> 1

// Recent returns the limits of an address that is not in the heap, if they are known at once. Otherwise high is 0.
//
//go:nosplit
//hoist:inline
func Recent(a sys.Addr) (low, high sys.Addr) {
	var marker byte
	sp := sys.AddrOf(&marker)
	if a-sp+deadReach >= stackReach+deadReach && !mayBeInImage(a) {
		sys.Rarely()
		return 0, Everywhere
	}
	e := &Recents.ByWord[a>>fineBits%entries]
	if a < e.Low || a >= e.High {
		if e = &Recents.ByPage[a>>pageBits%entries]; a < e.Low || a >= e.High {
			sys.Rarely()
			return 0, 0
		}
	}
	switch slot := e.Slot; {
	case slot < sp || uintptr(*sys.At[sys.Addr](slot)-e.Code) >= e.CodeSize:
		sys.Rarely()
		return 0, 0
	case e.Open:
		return 0, Everywhere
	}
	return e.Low, e.High
}

// Remember notes the place of an address, if an access may begin there.
func (p *Place) Remember(a sys.Addr) {
	const leastLarge = 512
	if p.Area == Dead || p.Part == abi.InPadding {
		return
	}
	// The entry is written in place: a copy would wait for its fields' stores.
	offset, page, e := p.Offset(a), a&^(sys.PageSize-1), &Recents.ByWord[a>>fineBits%entries]
	low, high := a-sys.Addr(min(offset-p.Low, int64(a), stackReach)), p.Addr(min(p.High, offset+1<<32))
	slot, code, codeSize, open := mainStack, sys.Addr(0), ^uintptr(0), false
	switch _, limit := p.Limits(); {
	case p.Area == Nowhere && p.Owner.PC != 0: // nothing is known, as seen from this call
		slot, code, codeSize, open = p.Owner.SP-8, p.Owner.PC, 1, true
	case p.Area == Nowhere:
		low, high, open = max(page, p.Base), page+sys.PageSize, true
	case p.Area == Image:
		open = limit == abi.Unbounded
	default:
		slot, code, codeSize = p.Owner.SP-8, p.Module.Bias+sys.Addr(p.frame.Start)+1, uintptr(p.frame.Size)
		if bottom := p.Addr(-int64(p.frame.Depth)); a >= bottom {
			low = max(low, bottom)
		}
	}
	e.Low, e.High, e.Slot, e.Code, e.CodeSize, e.Open = low, high, slot, code, codeSize, open
	if isUsed = true; high-low >= leastLarge {
		e = &Recents.ByPage[a>>pageBits%entries]
		e.Low, e.High, e.Slot, e.Code, e.CodeSize, e.Open = low, high, slot, code, codeSize, open
	}
}

// Room returns how many bytes may be accessed from an address that is not in the heap.
func Room(from stack.Frame, a sys.Addr) uintptr {
	if _, high := Recent(a); high != 0 {
		return uintptr(high - a)
	}
	return findRoom(from, a)
}

//go:noinline
func findRoom(from stack.Frame, a sys.Addr) uintptr {
	p := Find(from, a)
	if p.Remember(a); p.Area == Dead || p.Part == abi.InPadding {
		return 0
	}
	_, high := p.Limits()
	return uintptr(min(high-p.Offset(a), abi.Unbounded))
}
