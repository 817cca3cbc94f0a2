package memcheck

import (
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// What a plan assumes about the heap.
const (
	// Granule divides the address at which every block starts.
	Granule = 16
	// Redzone is the least number of poisoned bytes between two blocks.
	Redzone = 16
)

// Plan says how one function is checked. It is plain data and shares nothing with the Worker.
//
// The function is emitted twice. The fast copy has only the Guards. The exact copy checks, in
// place, every access that is not Discharged, and is the only code that reports. A guard whose
// claim is false moves control to the exact copy, before instruction Guard.Inst. Control stays
// there, for that instruction at least, until it reaches a Point marked Resume.
type Plan struct {
	Func   cfg.FuncID
	Level  Level // may be lower than was asked for, if the function is very large
	Policy Policy

	Accesses []Access // by instruction, then in the order of x86.Inst.Accesses
	// Guards is sorted by Inst. Among those of one instruction, the guards on edges come first,
	// sorted by From. Guards in one place run in this order, and each may rely on those before,
	// except that a test or a range never relies on a Probe or an Align, and so may run first.
	Guards []Guard
	Points []Point // indexed by cfg.InstID
	// Reentries is sorted by Inst. An emitter may ignore it, at some cost in speed.
	Reentries []Reentry
}

// Point describes the moment before an instruction. It also holds on every edge that leads there.
type Point struct {
	DeadRegs  x86.RegSet // general registers that may be overwritten, once the guard has read them
	LiveFlags x86.Flags  // status flags that must be preserved
	// Resume is set if the exact copy may go to the fast copy here: after the guards on the edges
	// that lead to the instruction, and before those that stand at it. Every entry has it.
	Resume bool
}

// Reentry lets the exact copy leave at a loop header that is not a Resume point. The exact copy
// tests the Guards there. If all hold it goes to the fast copy as at a Resume point; if not, it
// carries on.
type Reentry struct {
	Inst   cfg.InstID
	Guards []Guard
}

// Access is one use of memory, with a verdict for each kind of check.
type Access struct {
	Inst       cfg.InstID
	Index      uint8 // in the result of x86.Inst.Accesses
	Descriptor regstate.Descriptor

	Address      Verdict // no byte lies in a redzone or a freed block
	Alignment    Verdict // the address is a multiple of what the policy demands
	Invalidation Verdict // no byte that is written lies in translated code
}

// Verdict says what became of one check, and why.
type Verdict struct {
	Fate   Fate
	Reason Reason // the pass that decided
	// Guard is the guard that completes the proof, if the Fate is Guarded or Covered. Where paths
	// with different guards join, it is one of them.
	Guard GuardID
}

// Fate is what became of a check.
type Fate uint8

// The fates.
const (
	NotRequired Fate = iota // the options do not ask for this kind of check here
	Discharged              // it cannot fail, so neither copy makes it
	Guarded                 // a guard was placed for its sake
	Covered                 // guards placed for other accesses prove it
	InPlace                 // both copies make it exactly: no guard can describe it, or stand near it
)

// MaxGuardRegs is the most registers that one guard reads.
const MaxGuardRegs = 8

// GuardID indexes Plan.Guards.
type GuardID int32

// NoGuard stands for no guard.
const NoGuard GuardID = -1

// GuardKind says what a guard claims and how it finds out.
type GuardKind uint8

// The kinds of guard.
const (
	// Probe claims that the Size bytes at Mem are addressable. It compares the byte at each of
	// Mem+Offsets with the poison. If one matches, the allocator's metadata decides the claim.
	Probe GuardKind = iota
	// Align claims that Reg is a multiple of Modulus, which is 2, 4, 8 or 16.
	Align
	// Range claims that Span lies wholly outside the heap or inside one live block. It asks the
	// metadata, and reads none of the span.
	Range
	// AtMost claims that Test.Value is at most Test.Limit, without sign.
	AtMost
	// Multiple claims that Test.Value is a multiple of Test.Limit, a power of two below 1<<31.
	Multiple
)

// Guard is one test in the fast copy. Any guard may fail spuriously; that costs only time.
// Registers and stack slots in it have the values that they have where it stands. It reads no
// register that is dead there.
type Guard struct {
	Kind   GuardKind
	Reason Reason // the pass that placed it

	// The guard stands before Inst, on every path, if From is cfg.NoBlock. Otherwise it stands
	// on the edge from block From to the block that starts with Inst. That edge is From's Fall
	// or Taken, never both and never that of a jump table.
	Inst cfg.InstID
	From cfg.BlockID

	Origin int32 // index in Plan.Accesses of the first access that needed the guard

	Mem     x86.Mem // Probe; it has no segment, and Disp+Size fits in 32 bits
	Size    int32   // Probe
	Offsets []int32 // Probe; ascending, and each below Size
	// ByValue marks a Probe that serves only the aligned load at Inst. An emitter may run the load
	// instead, and take the guard to hold unless the four low bytes of the result are all poison.
	ByValue bool

	Reg     x86.Reg // Align
	Modulus uint8   // Align

	Span *Span // Range
	Test *Test // AtMost, Multiple
}

// Span is the Length bytes at Start, stretched by Sweep. A length of 1<<47 or more fails.
type Span struct {
	Start, Length Expr
	Sweep         *Sweep // nil if the length is linear
	// Certain is set if the first and last bytes are certain to be accessed, so that a short span
	// may be probed instead.
	Certain bool
}

// Sweep adds (Steps >> Shift) * Stride to a span's length. If Down is set, it also takes that
// from the start. Earlier guards bound both factors, so that the product cannot wrap.
type Sweep struct {
	Steps, Stride Expr
	Shift         uint8
	Down          bool
}

// Test is the subject of an AtMost or a Multiple guard.
type Test struct {
	Value Expr
	Limit uint64
}

// Expr is Const plus the sum of Terms, in wrapping 64-bit arithmetic.
type Expr = regstate.Expr

// Term is a multiple of a register or of a stack slot.
type Term = regstate.Term

// exprOf returns the address that an operand names.
func exprOf(m x86.Mem) Expr {
	sum := Expr{Const: m.Disp}
	if m.Base != x86.NoReg {
		sum.Terms = append(sum.Terms, regstate.Term{Coef: 1, Reg: m.Base})
	}
	if m.Index != x86.NoReg {
		sum.Terms = append(sum.Terms, regstate.Term{Coef: int64(m.Scale), Reg: m.Index})
	}
	return sum
}
