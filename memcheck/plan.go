package memcheck

import (
	"iter"

	"hoist/abi"
	"hoist/memcheck/objects"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// What a plan assumes about the heap.
const (
	// Granule divides the address at which every block starts.
	Granule = abi.Granule
	// Redzone is the least number of poisoned bytes between two blocks.
	Redzone = abi.Redzone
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
	Pools  bool // Options.Pools applies
	// Invalidation is as in the Options. OnlyInvalidation is set if the plan has no other checks.
	Invalidation     Invalidation
	OnlyInvalidation bool

	Accesses []Access // by instruction, then in the order of x86.Inst.Accesses
	// Guards is sorted by Inst. Among those of one instruction, the guards on edges come first,
	// sorted by From. Guards in one place run in this order, and each may rely on those before.
	Guards []Guard
	Points []Point // indexed by cfg.InstID
	// Reentries is sorted by Inst. An emitter may ignore it, at some cost in speed.
	Reentries []Reentry
	// Shadow is nil unless definedness is checked.
	Shadow *Shadow
	// Bounds is sorted as Guards is. Frame, if not nil, holds the objects that the runtime must know of.
	Bounds []Bound
	Frame  *objects.Frame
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
	Definedness  Verdict // no byte that is read is undefined, or else it is tracked
}

// Verdict says what became of one check, and why.
type Verdict struct {
	Fate   Fate
	Reason Reason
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

// MaxGuardRegs is the most registers that one batch of guards reads.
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
	// metadata, and reads none of the span. If the plan checks invalidation, it also claims what NoCode does.
	Range
	// AtMost claims that Test.Value is at most Test.Limit, without sign.
	AtMost
	// Multiple claims that Test.Value is a multiple of Test.Limit, a power of two below 1<<31.
	Multiple
	// NoCode claims that none of the Size bytes at Mem is translated code that may change. It reads none of them.
	NoCode
)

// Guard is one test in the fast copy. Any guard may fail spuriously; that costs only time.
// Registers and stack slots in it have the values that they have where it stands. It reads no
// register that is dead there.
type Guard struct {
	Kind   GuardKind
	Reason Reason

	// The guard stands before Inst, on every path, if From is cfg.NoBlock. Otherwise it stands
	// on the edge from block From to the block that starts with Inst. That edge is From's Fall
	// or Taken, never both and never that of a jump table.
	Inst cfg.InstID
	From cfg.BlockID

	Origin int32 // index in Plan.Accesses of the first access that needed the guard

	Mem     x86.Mem // Probe, NoCode; it has no segment, and Disp+Size fits in 32 bits
	Size    int32   // Probe, NoCode
	Offsets []int32 // Probe; ascending, and each below Size
	// ByValue marks a Probe that serves only the aligned load at Inst, so that a test of the loaded
	// value can replace it. See Fusion.
	ByValue bool

	Reg     x86.Reg // Align
	Modulus uint8   // Align

	Span *Span // Range
	Test *Test // AtMost, Multiple

	// Batched joins the guard to the batch of the one before it in its place. A batch shares scratch
	// registers and saved flags. Its tests run first and then its ranges, since neither kind relies
	// on a Probe or an Align.
	Batched bool
	Fusion  Fusion
}

// Regs returns the registers that a guard reads.
func (g *Guard) Regs() x86.RegSet {
	regs := g.Mem.Regs().With(g.Reg)
	if s := g.Span; s != nil {
		if regs |= s.Start.Regs() | s.Length.Regs(); s.Sweep != nil {
			regs |= s.Sweep.Steps.Regs() | s.Sweep.Stride.Regs()
		}
	}
	if g.Test != nil {
		regs |= g.Test.Value.Regs()
	}
	return regs
}

// Batches yields the batches of the guards in one place.
func Batches(guards []Guard) iter.Seq[[]Guard] {
	return func(yield func([]Guard) bool) {
		for first, end := 0, 1; first < len(guards); first, end = end, end+1 {
			for end < len(guards) && guards[end].Batched {
				end++
			}
			if !yield(guards[first:end]) {
				return
			}
		}
	}
}

// Fusion says how a guard is merged with a load. A fused guard is a batch of its own. The load
// runs after the other guards at it, and a failure leads to the exact copy before the load.
type Fusion uint8

// The fusions.
const (
	Unfused Fusion = iota
	// ByComparison is a ByValue probe that holds unless the four low bytes of the result are all poison.
	ByComparison
	// ByAlignment is a ByValue probe that holds if the result is aligned, since the poison is odd.
	ByAlignment
	// WithLoad is the Align guard that tests that. It stands first at the instruction after the load.
	WithLoad
	// ByLowByte is an ordinary probe, whose comparison at LoadedOffset is of the low byte of the result.
	ByLowByte
)

// Span is the Length bytes at Start, stretched by Sweep. A length of 1<<47 or more fails.
type Span struct {
	Start, Length Expr
	Sweep         *Sweep // nil if the length is linear
	// Certain is set if the first and last bytes are certain to be accessed, so that a short span
	// may be probed instead.
	Certain bool
	// Short says how. Either all the spans of a batch have it, or none. If every Gate passes and no
	// probe finds poison, the batch's ranges hold. Otherwise its tests and ranges are made in full.
	Short *ShortSpan
}

// A Gate tests that some spans are short: that Value has no bit outside Allowed. Neighbouring spans
// may share one, if the starts of at most MaxComputedStarts of them are not Expr.IsBased. A gate
// whose Value is zero is for spans of constant length, and makes no test.
type Gate struct {
	Value         Expr
	Allowed, Kept int64 // masks
	Step          int64
}

// MaxComputedStarts is the most registers that hold the starts of spans.
const MaxComputedStarts = 2

// A ShortSpan lists the probes of a span that has passed its gate, as offsets from its start. They
// are Leading and then, unless the gate's Value is zero, n*Scale+Last for n = Value&Kept, and for
// each Step less until n is negative.
type ShortSpan struct {
	Gate        *Gate
	Leading     []int32
	Scale, Last int64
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
	// ByGate is set if the first Gate of the batch implies the test, which is then made only in full.
	ByGate bool
}

// Expr is Const plus the sum of Terms, in wrapping 64-bit arithmetic.
type Expr = regstate.Expr

// Term is a multiple of a register or of a stack slot.
type Term = regstate.Term
