// Package check decides exactly whether an access is an error: that of an instruction whose probe has
// found poison, of a string function, or of a system call.
package check

import (
	"math/bits"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/failure"
	"hoist/rt/heap"
	"hoist/rt/pool"
	"hoist/rt/self"
	"hoist/rt/stack"
)

// FirstBad returns the first of the n bytes at a that a frame may not touch.
func FirstBad(from stack.Frame, a sys.Addr, n uintptr) (bad sys.Addr, found bool) {
	if bad, found = heap.FirstBad(a, n); found {
		n = uintptr(bad - a)
	}
	if pool.Hiding {
		if hidden, found := pool.FirstHidden(from, a, n); found {
			return hidden, true
		}
	}
	return bad, found
}

// Range reports an error if an access touches a byte that it may not, and returns whether the access is valid.
func Range(from stack.Frame, access failure.Access) bool {
	bad, found := FirstBad(from, access.Addr, access.Size)
	if found && !followsProbe(from, access) {
		BadAccess(from, access, bad, false)
	}
	return !found
}

//go:noinline
func BadAccess(from stack.Frame, access failure.Access, bad sys.Addr, atFault bool) {
	e := failure.Error{Kind: report.Overflow, Access: access, Bad: bad, Frame: from}
	switch block, found := pool.Nearest(bad); {
	case found && block.Freed && block.Start <= bad && bad <= block.End():
		e.Kind = report.UseAfterFree
	case !heap.IsBad(bad) && (!found || block.Start <= bad && bad < block.End()):
		e.Kind = report.NoAccess
	}
	failure.Report(&e, atFault)
}

func accessOf(u abi.Use, a, elements uintptr) failure.Access {
	return failure.Access{Addr: sys.Addr(a), Size: elements * u.Size(), Write: u&abi.Writes != 0}
}

// Plain checks an ordinary access at the address in AX.
func Plain(r *self.Regs) {
	if access := accessOf(abi.Use(r.CX), r.AX, 1); !isPartialLoad(access) {
		Range(r.Frame(), access)
	}
}

// isPartialLoad recognises the one overrun that is legal, here as in Valgrind: a naturally aligned
// load of a word or more that is partly inside a block. It cannot fault, and compilers and string
// functions rely on that.
func isPartialLoad(a failure.Access) bool {
	if a.Write || a.Size < 4 || a.Size&(a.Size-1) != 0 || uintptr(a.Addr)&(a.Size-1) != 0 {
		return false
	}
	for offset := range a.Size {
		if at := a.Addr.Plus(offset); !heap.IsBad(at) && !pool.Hides(at) {
			return true
		}
	}
	return false
}

// Masked checks the lanes of an access at AX that the mask in DX makes active.
func Masked(r *self.Regs) {
	use := abi.Use(r.CX)
	for mask := use.Active(r.DX); mask != 0; mask &= mask - 1 {
		Range(r.Frame(), accessOf(use, r.AX+uintptr(bits.TrailingZeros64(mask))*use.Size(), 1))
	}
}

// Broadcast checks memory at AX that is read if the mask in DX makes any lane active.
func Broadcast(r *self.Regs) {
	if abi.Use(r.CX).Active(r.DX) != 0 {
		Plain(r)
	}
}

// Compressed checks an access at AX of one element for each active lane of the mask in DX.
func Compressed(r *self.Regs) {
	use := abi.Use(r.CX)
	lanes := uintptr(0)
	for mask := use.Active(r.DX); mask != 0; mask &= mask - 1 {
		lanes++
	}
	Range(r.Frame(), accessOf(use, r.AX, lanes))
}

// Gathered checks a gather or scatter from AX, with the mask in DX and the indexes stored at BX.
func Gathered(r *self.Regs) {
	use := abi.Use(r.CX)
	lowest, highest := ^uintptr(0), uintptr(0)
	for mask := use.Active(r.DX); mask != 0; mask &= mask - 1 {
		a := laneAddress(r, mask)
		lowest, highest = min(lowest, a), max(highest, a)
	}
	if !pool.Hiding && heap.Addressable(sys.Addr(lowest), highest-lowest+use.Size()) { // as a rule they lie in one array
		return
	}
	for mask := use.Active(r.DX); mask != 0; mask &= mask - 1 {
		Range(r.Frame(), accessOf(use, laneAddress(r, mask), 1))
	}
}

// laneAddress returns where the lowest lane of a mask is gathered from.
//
//hoist:inline
func laneAddress(r *self.Regs, mask uint64) uintptr {
	use, lane := abi.Use(r.CX), uintptr(bits.TrailingZeros64(mask))
	if use&abi.WideIndexes != 0 {
		return r.AX + *sys.At[uintptr](sys.Addr(r.BX + 8*lane))*use.Scale()
	}
	return r.AX + uintptr(*sys.At[int32](sys.Addr(r.BX + 4*lane)))*use.Scale()
}

// BitString checks the byte that a bit instruction finds from AX and the bit number in DX.
func BitString(r *self.Regs) {
	use := abi.Use(r.CX)
	unused := (64 - 8*use.Size()) & 63
	byteOffset := int64(r.DX) << unused >> unused >> 3
	Range(r.Frame(), accessOf(use&abi.Writes|abi.NewUse(1, 0, 0), r.AX+uintptr(byteOffset), 1))
}

// Repeated checks a string instruction with a rep prefix, whose count is in BX and whose
// other operands are in their own registers.
func Repeated(r *self.Regs) {
	const directionFlag = 1 << 10
	use, repeat := abi.Use(r.CX), abi.Repeat(r.DX)
	step, count := use.Size(), min(r.BX, heap.MaxSize)
	if r.Flags&directionFlag != 0 {
		step = -step
	}
	op := repeat &^ abi.WhileEqual
	usesSource, usesTarget := repeat.Pointers()
	if op < abi.Compares && step == use.Size() {
		if usesSource {
			Range(r.Frame(), accessOf(use, r.SI, count))
		}
		if usesTarget {
			Range(r.Frame(), accessOf(use|abi.Writes, r.DI, count))
		}
		return
	}
	if !pool.Hiding && !(usesSource && heap.Holds(sys.Addr(r.SI))) && !(usesTarget && heap.Holds(sys.Addr(r.DI))) {
		return
	}
	target := use
	if op < abi.Compares {
		target |= abi.Writes
	}
	for si, di := r.SI, r.DI; count > 0; si, di, count = si+step, di+step, count-1 {
		if usesSource && !Range(r.Frame(), accessOf(use, si, 1)) || usesTarget && !Range(r.Frame(), accessOf(target, di, 1)) {
			return
		}
		if op >= abi.Compares {
			other := sys.Addr(si)
			if op == abi.Scans {
				other = sys.AddrOf(&r.AX)
			}
			if equal := sys.String(other, use.Size()) == sys.String(sys.Addr(di), use.Size()); equal != (repeat&abi.WhileEqual != 0) {
				return
			}
		}
	}
}

// Misaligned reports an access at the address in AX that strict alignment forbids.
func Misaligned(r *self.Regs) {
	access := accessOf(abi.Use(r.CX), r.AX, 1)
	failure.Report(&failure.Error{Kind: report.Misaligned, Access: access, Bad: access.Addr, Frame: r.Frame()}, false)
}
