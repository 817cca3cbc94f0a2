package alloc

import (
	"math/bits"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/check"
	"hoist/rt/heap"
	"hoist/rt/self"
	"hoist/rt/stack"
)

// argument returns the call's argument that has the role, or absent if none has.
func argument(r *self.Regs, shape abi.Shape, role abi.Role, absent uintptr) uintptr {
	return [...]uintptr{absent, r.DI, r.SI, r.DX, r.CX, r.R8, r.R9}[shape.Argument(role)]
}

var primed, toldOfOwnHeap bool

// Offer runs before a function whose Shape is in AX, with the thread pointer in R11. If it serves
// the call, it puts the result in AX and clears R11. Each allocator gets its own blocks back.
func Offer(r *self.Regs) {
	shape, frame := abi.Shape(r.AX), r.Frame()
	from := self.Caller{PC: frame.PC, SP: frame.SP, BP: frame.BP, TCB: sys.Addr(r.R11)}
	p := sys.Addr(argument(r, shape, abi.BlockRole, 0))
	switch {
	case p != 0 && !heap.Holds(p):
		return
	case p == 0 && shape&abi.InOwnHeap != 0:
		if !toldOfOwnHeap {
			toldOfOwnHeap = true
			self.Notice(stack.ModuleAt(r.PC).Path, "not checked: the blocks of its explicit heaps")
		}
		return
	case shape&abi.Primes != 0 && !primed:
		primed = true
		return
	case shape&abi.Frees != 0:
		release(from, p, byFree)
		r.AX = 0
	case shape&abi.Declines != 0:
		r.AX = 0
	case shape&abi.Fits != 0:
		size, _ := UsableSize(from, p)
		if r.AX = uintptr(p); size < argument(r, shape, abi.SizeRole, 0) {
			r.AX = 0
		}
	case shape&abi.Measures != 0:
		r.AX, _ = UsableSize(from, p)
	case shape&abi.Duplicates != 0 && r.DI == 0:
		r.AX = 0
	case shape&abi.Duplicates != 0:
		if r.AX = uintptr(copyString(from, r, argument(r, shape, abi.SizeRole, ^uintptr(0)))); r.AX == 0 {
			return
		}
	case shape&abi.Rounds != 0:
		r.AX = argument(r, shape, abi.SizeRole, 0)
	default:
		// The original knows how to fail: it sets errno, or throws.
		if r.AX = uintptr(reshape(from, p, shape, r)); r.AX == 0 && p == 0 {
			return
		}
	}
	r.R11 = 0
}

func copyString(from self.Caller, r *self.Regs, limit uintptr) sys.Addr {
	length := check.Length(r, r.DI, limit)
	block, _ := Calloc(from, length+1, 1)
	if block != 0 {
		copy(sys.Slice[byte](block, length), sys.String(sys.Addr(r.DI), length))
	}
	return block
}

func reshape(from self.Caller, p sys.Addr, shape abi.Shape, r *self.Regs) sys.Addr {
	const logAlignmentMask, zeroFlag = 0x3f, 0x40
	flags := argument(r, shape, abi.FlagsRole, 0)
	alignment := argument(r, shape, abi.AlignmentRole, 1<<(flags&logAlignmentMask))
	zeroed := shape&abi.Zeroes != 0 || flags&zeroFlag != 0
	overflow, size := bits.Mul(uint(argument(r, shape, abi.SizeRole, 0)), uint(argument(r, shape, abi.CountRole, 1)))
	if overflow != 0 || alignment&(alignment-1) != 0 {
		return 0
	}
	if p != 0 && !zeroed && alignment <= abi.Granule && (size != 0 || shape&abi.KeepsEmpty == 0) {
		moved, _ := Realloc(from, p, uintptr(size))
		return moved
	}
	block, _ := allocate(from, uintptr(size), max(alignment, abi.Granule), zeroed, report.Malloc)
	if block != 0 && p != 0 {
		kept, _ := UsableSize(from, p)
		copy(sys.Slice[byte](block, uintptr(size)), sys.Slice[byte](p, kept))
		release(from, p, byFree)
	}
	return block
}
