package emit

import (
	"math/bits"
	"slices"

	"hoist/abi"
	"hoist/memcheck"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

// request hands a client request to the runtime, with an abi.RequestSite. The original instructions
// follow, for the flags.
func (e *Emitter) request(id cfg.InstID) {
	live := x86.GPRs &^ e.leftByCallee(id)
	if slices.ContainsFunc(e.fn.Insts, func(in x86.Inst) bool { return in.IsCall() }) {
		live = live.Without(x86.RSP)
	}
	var mask int64
	for r := range live.All() {
		mask |= 1 << r.Num()
	}
	e.mark(abi.Rewritten)
	release := e.spill(x86.Regs(x86.RCX))
	e.lower(8)
	e.Mov(e.pushed(e.shift), asm.Imm(mask))
	e.Mov(asm.R64(x86.RCX), asm.Ptr(x86.Mem{Seg: x86.FS}))
	e.callRuntime(abi.ClientRequest)
	e.lower(-8)
	release()
	e.verbatim(&e.fn.Insts[id])
}

// leftByCallee returns the registers that hold what an earlier call has left in them, and that the
// function does not go on to read. Their stale pointers would hide leaks.
func (e *Emitter) leftByCallee(id cfg.InstID) x86.RegSet {
	stale := x86.GPRs.Without(x86.RSP) &^ regstate.CalleeSaved
	for before := id; !e.fn.Insts[before].IsCall(); before-- {
		if before == e.fn.Blocks[e.fn.BlockOf(id)].First {
			return 0
		}
		stale &^= e.fn.Insts[before].Writes
	}
	var written x86.RegSet
	for after := id + 1; int(after) < len(e.fn.Insts) && !e.fn.Insts[after].IsCall(); after++ {
		stale &^= e.fn.Insts[after].Reads &^ written
		written |= e.fn.Insts[after].Writes
	}
	return stale
}

// checkWithPools probes for poison and then looks at abi.HiddenMap, and calls the thunk if either
// finds anything. The bits that it tests may include those of neighbouring bytes.
//
//	cmp  byte [rdi+8], poison
//	je   thunk
//	...
//	lea  rcx, [rdi+8]
//	shr  rcx, 3
//	add  rcx, [map]
//	cmp  word [rcx], 0
//	jne  thunk
func (e *Emitter) checkWithPools(id cfg.InstID, access x86.Access, variant thunkVariant, mayBeHeap bool) {
	const widest = 56 // however it is aligned, its bits lie in one word of the map
	access.Lanes = 0
	m, thunk := access.Mem, newThunk(plainThunk, variant, useOf(access, access.Size))
	if thunk.is(keepsFlags) || access.Size > widest || !fits32(m.Disp+widest) {
		e.callThunk(thunk, m)
		return
	}
	resume := e.NewLabel()
	ask := e.later(&e.stubs, func() {
		e.callThunk(thunk, m)
		e.Jmp(resume)
	})
	if mayBeHeap {
		e.probes(m, memcheck.RedzoneApart(int32(access.Size)), ask)
	}
	regs, release := e.borrow(&site{dead: e.plan.Points[id].DeadRegs}, 1, m.Regs())
	if toThunk := ask; e.shift != 0 {
		ask = e.later(&e.stubs, func() {
			release()
			e.Jmp(toThunk)
		})
	}
	place := asm.R64(regs[0])
	e.Lea(place, e.addressOf(m))
	e.Shr(place, asm.Imm(3))
	e.Add(place, asm.At(e.literal(int64(abi.HiddenMap)).Expr()))
	mapBytes := 1 << bits.Len(uint(access.Size+6)/8)
	e.mark(abi.Probes) // a wild address has no place in the map
	e.Cmp(asm.Ptr(asm.Base(regs[0], 0)).Sized(mapBytes), asm.Imm(0))
	e.JccLong(x86.CondNE, ask)
	e.mark(abi.Added)
	release()
	e.Bind(resume)
}
