package rt

import (
	"math/bits"

	"hoist/report"
	"hoist/translate/rt/heap"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

// checkRange reports an access that touches a byte it may not, and says whether it is sound.
func checkRange(from stack.Frame, access Access) bool {
	bad, found := heap.FirstBad(access.Addr, access.Size)
	if found && !followsProbe(from, access) {
		badAccess(from, access, bad, false)
	}
	return !found
}

//go:noinline
func badAccess(from stack.Frame, access Access, bad sys.Addr, atFault bool) {
	e := Error{Kind: report.Overflow, Access: access, Bad: bad, Frame: from}
	if block, found := heap.Nearest(bad); found && block.Freed && block.Start <= bad && bad <= block.End() {
		e.Kind = report.UseAfterFree
	}
	fail(&e, atFault)
}

// A Use describes an instruction's access to the entry points below, which take it in CX.
type Use uint32

// The parts of a Use beside its size.
const (
	Writes      Use = 1 << 16
	WideIndexes Use = 1 << 17 // a gather's indexes are 64 bits wide
	scaleShift      = 18
	lanesShift      = 22
)

// NewUse describes a read of size bytes, or of that many for each of some lanes.
// scale is that of a gather's index.
func NewUse(size, lanes, scale int) Use { return Use(size | scale<<scaleShift | lanes<<lanesShift) }

// Size returns the size of the access, or of one lane.
func (u Use) Size() uintptr { return uintptr(uint16(u)) }

// Lanes returns the number of lanes.
func (u Use) Lanes() uintptr { return uintptr(u >> lanesShift) }

func (u Use) scale() uintptr { return uintptr(u >> scaleShift & 15) }

// active returns the bits of mask that stand for lanes.
func (u Use) active(mask uintptr) uint64 { return uint64(mask) & (1<<u.Lanes() - 1) }

func (u Use) at(a uintptr, elements uintptr) Access {
	return Access{Addr: sys.Addr(a), Size: elements * u.Size(), Write: u&Writes != 0}
}

// CheckPlain checks an ordinary access at the address in AX.
func CheckPlain(r *Regs) {
	if access := Use(r.CX).at(r.AX, 1); !isPartialLoad(access) {
		checkRange(r.frame(), access)
	}
}

// isPartialLoad recognises the one overrun that is legal, here as in Valgrind: a naturally aligned
// load of a word or more that is partly inside a block. It cannot fault, and compilers and string
// functions rely on that.
func isPartialLoad(a Access) bool {
	if a.Write || a.Size < 4 || a.Size&(a.Size-1) != 0 || uintptr(a.Addr)&(a.Size-1) != 0 {
		return false
	}
	for offset := uintptr(0); offset < a.Size; offset += heap.MinRedzone {
		if heap.Addressable(a.Addr.Plus(offset), 1) {
			return true
		}
	}
	return false
}

// CheckMasked checks the lanes of an access at AX that the mask in DX makes active.
func CheckMasked(r *Regs) {
	use := Use(r.CX)
	for mask := use.active(r.DX); mask != 0; mask &= mask - 1 {
		checkRange(r.frame(), use.at(r.AX+uintptr(bits.TrailingZeros64(mask))*use.Size(), 1))
	}
}

// CheckBroadcast checks memory at AX that is read if the mask in DX makes any lane active.
func CheckBroadcast(r *Regs) {
	if Use(r.CX).active(r.DX) != 0 {
		CheckPlain(r)
	}
}

// CheckCompressed checks an access at AX of one element for each active lane of the mask in DX.
func CheckCompressed(r *Regs) {
	use := Use(r.CX)
	lanes := uintptr(0)
	for mask := use.active(r.DX); mask != 0; mask &= mask - 1 {
		lanes++
	}
	checkRange(r.frame(), use.at(r.AX, lanes))
}

// CheckGathered checks a gather or scatter from AX, with the mask in DX and the indexes stored at BX.
func CheckGathered(r *Regs) {
	use := Use(r.CX)
	for mask := use.active(r.DX); mask != 0; mask &= mask - 1 {
		lane := uintptr(bits.TrailingZeros64(mask))
		index := uintptr(*sys.At[int32](sys.Addr(r.BX + 4*lane)))
		if use&WideIndexes != 0 {
			index = *sys.At[uintptr](sys.Addr(r.BX + 8*lane))
		}
		checkRange(r.frame(), use.at(r.AX+index*use.scale(), 1))
	}
}

// CheckBitString checks the byte that a bit instruction finds from AX and the bit number in DX.
func CheckBitString(r *Regs) {
	use := Use(r.CX)
	unused := (64 - 8*use.Size()) & 63
	byteOffset := int64(r.DX) << unused >> unused >> 3
	checkRange(r.frame(), (use&Writes|NewUse(1, 0, 0)).at(r.AX+uintptr(byteOffset), 1))
}

// A Repeat names a string instruction to CheckRepeated, which takes it in DX.
type Repeat uint8

// The string instructions. Compares and Scans repeat while unequal, unless WhileEqual is added.
const (
	Moves Repeat = iota
	Stores
	Loads
	Compares
	Scans
	WhileEqual Repeat = 1 << 3
)

// Pointers says whether the instruction goes through rsi, and whether through rdi.
func (r Repeat) Pointers() (source, target bool) {
	op := r &^ WhileEqual
	return op != Stores && op != Scans, op != Loads
}

// CheckRepeated checks a string instruction with a rep prefix, whose count is in BX and whose
// other operands are in their own registers.
func CheckRepeated(r *Regs) {
	const directionFlag = 1 << 10
	use, repeat := Use(r.CX), Repeat(r.DX)
	step, count := use.Size(), min(r.BX, heap.MaxSize)
	if r.Flags&directionFlag != 0 {
		step = -step
	}
	op := repeat &^ WhileEqual
	usesSource, usesTarget := repeat.Pointers()
	if op < Compares && step == use.Size() {
		if usesSource {
			checkRange(r.frame(), use.at(r.SI, count))
		}
		if usesTarget {
			checkRange(r.frame(), (use|Writes).at(r.DI, count))
		}
		return
	}
	if !(usesSource && heap.Holds(sys.Addr(r.SI))) && !(usesTarget && heap.Holds(sys.Addr(r.DI))) {
		return
	}
	target := use
	if op < Compares {
		target |= Writes
	}
	for si, di := r.SI, r.DI; count > 0; si, di, count = si+step, di+step, count-1 {
		if usesSource && !checkRange(r.frame(), use.at(si, 1)) || usesTarget && !checkRange(r.frame(), target.at(di, 1)) {
			return
		}
		if op >= Compares {
			other := sys.Addr(si)
			if op == Scans {
				other = sys.AddrOf(&r.AX)
			}
			if equal := sys.String(other, use.Size()) == sys.String(sys.Addr(di), use.Size()); equal != (repeat&WhileEqual != 0) {
				return
			}
		}
	}
}
