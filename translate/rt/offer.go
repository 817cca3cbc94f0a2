package rt

import (
	"math/bits"

	"hoist/report"
	"hoist/translate/rt/heap"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

// A Shape describes a function of an allocator that keeps running beside ours, as tcmalloc and
// mimalloc do: they have entry points that only they can serve. It says which argument plays
// which Role, and what the function does with them.
type Shape uint32

// A Role is the meaning of an argument.
type Role uint8

// The roles.
const (
	BlockRole Role = iota
	SizeRole
	CountRole
	AlignmentRole
	FlagsRole // jemalloc's

	roleBits = 3
)

// What a function does. With none of the first four it allocates, or resizes the block that it is given.
const (
	Frees      Shape = 1 << (16 + iota)
	Measures         // returns the block's usable size
	Rounds           // returns the size that an allocation would have
	Duplicates       // copies the string in its first argument, up to the size
	Zeroes
	KeepsEmpty // resizing a block to nothing gives an empty one
	Fits       // returns the block if it is as large as the size, and else 0
	Declines   // returns 0 for any block
	InOwnHeap  // a new block must come from the original allocator, which can list or free a heap whole
	Primes     // so must the first, because that is when the allocator initialises itself
)

// With returns the shape in which an argument, counted from 0, has a role.
func (s Shape) With(role Role, argument int) Shape { return s | Shape(argument+1)<<(roleBits*role) }

// Has reports whether an argument has a role.
func (s Shape) Has(role Role) bool { return s>>(roleBits*role)%(1<<roleBits) != 0 }

// value returns the argument that has a role, or else absent.
func (s Shape) value(r *Regs, role Role, absent uintptr) uintptr {
	return [1 << roleBits]uintptr{absent, r.DI, r.SI, r.DX, r.CX, r.R8, r.R9}[s>>(roleBits*role)%(1<<roleBits)]
}

var primed, toldOfOwnHeap bool

// Offer runs before a function whose Shape is in AX, with the thread pointer in R11. If it serves
// the call, it puts the result in AX and clears R11. Each allocator gets its own blocks back.
func Offer(r *Regs) {
	shape, frame := Shape(r.AX), r.frame()
	from := Caller{frame.PC, frame.SP, frame.BP, sys.Addr(r.R11)}
	p := sys.Addr(shape.value(r, BlockRole, 0))
	switch {
	case p != 0 && !heap.Holds(p):
		return
	case p == 0 && shape&InOwnHeap != 0:
		if !toldOfOwnHeap {
			toldOfOwnHeap = true
			notice(stack.ModuleAt(r.PC).Path, "not checked: the blocks of its explicit heaps")
		}
		return
	case shape&Primes != 0 && !primed:
		primed = true
		return
	case shape&Frees != 0:
		release(from, p, byFree)
		r.AX = 0
	case shape&Declines != 0:
		r.AX = 0
	case shape&Fits != 0:
		size, _ := UsableSize(from, p)
		if r.AX = uintptr(p); size < shape.value(r, SizeRole, 0) {
			r.AX = 0
		}
	case shape&Measures != 0:
		r.AX, _ = UsableSize(from, p)
	case shape&Duplicates != 0 && r.DI == 0:
		r.AX = 0
	case shape&Duplicates != 0:
		if r.AX = uintptr(copyString(from, r, shape.value(r, SizeRole, unlimited))); r.AX == 0 {
			return
		}
	case shape&Rounds != 0:
		r.AX = shape.value(r, SizeRole, 0)
	default:
		// The original knows how to fail: it sets errno, or throws.
		if r.AX = uintptr(reshape(from, p, shape, r)); r.AX == 0 && p == 0 {
			return
		}
	}
	r.R11 = 0
}

func copyString(from Caller, r *Regs, limit uintptr) sys.Addr {
	source := newOperand(r, r.DI, 1)
	length := source.length(min(limit, unlimited))
	block, _ := Calloc(from, length+1, 1)
	if block != 0 {
		copy(sys.Slice[byte](block, length), sys.String(sys.Addr(r.DI), length))
	}
	return block
}

func reshape(from Caller, p sys.Addr, shape Shape, r *Regs) sys.Addr {
	const logAlignmentMask, zeroFlag = 0x3f, 0x40
	flags := shape.value(r, FlagsRole, 0)
	alignment := shape.value(r, AlignmentRole, 1<<(flags&logAlignmentMask))
	zeroed := shape&Zeroes != 0 || flags&zeroFlag != 0
	overflow, size := bits.Mul(uint(shape.value(r, SizeRole, 0)), uint(shape.value(r, CountRole, 1)))
	if overflow != 0 || alignment&(alignment-1) != 0 {
		return 0
	}
	if p != 0 && !zeroed && alignment <= heap.MinRedzone && (size != 0 || shape&KeepsEmpty == 0) {
		moved, _ := Realloc(from, p, uintptr(size))
		return moved
	}
	block, _ := allocate(from, uintptr(size), max(alignment, heap.MinRedzone), zeroed, report.Malloc)
	if block != 0 && p != 0 {
		kept, _ := UsableSize(from, p)
		copy(sys.Slice[byte](block, uintptr(size)), sys.Slice[byte](p, kept))
		release(from, p, byFree)
	}
	return block
}
