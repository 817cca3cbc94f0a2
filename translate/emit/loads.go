package emit

import (
	"slices"

	"hoist/abi"
	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

// fusedLoad emits the instruction at some guards, if it is a load that is fused with one of them.
func (e *Emitter) fusedLoad(guards []memcheck.Guard) bool {
	for i := range guards {
		switch g := &guards[i]; g.Fusion {
		case memcheck.ByComparison, memcheck.ByLowByte:
			e.loadAndCompare(g)
			return true
		case memcheck.ByAlignment:
			e.loadAligned(g.Inst, &e.guardsAt(g.Inst+1, cfg.NoBlock)[0])
			return true
		}
	}
	return false
}

// A fault in one of the loads below leads to the slow path, which runs it again.

func (e *Emitter) loadAligned(load cfg.InstID, aligned *memcheck.Guard) {
	e.count(abi.CountAlignments, 1)
	e.mark(abi.TestedLoad)
	e.verbatim(&e.fn.Insts[load])
	e.testAlignment(aligned, e.failLabel(load))
}

func (e *Emitter) loadAndCompare(g *memcheck.Guard) {
	const poisonedWord = abi.Poison*0x01010101 - 1<<32
	in, resume := &e.fn.Insts[g.Inst], e.NewLabel()
	hit := e.failLabel(g.Inst)
	if !e.resumesSoon(g.Inst) {
		hit = e.later(&e.stubs, func() {
			e.queryAllocator(g)
			e.Jcc(x86.CondE, e.failLabel(g.Inst))
			e.mark(abi.Copied)
			e.verbatim(in)
			e.at(in.End(), 0)
			e.Jmp(resume)
		})
	}
	result, poison := asm.R32(memcheck.LoadedRegister(in)), asm.Imm(poisonedWord)
	if g.Fusion == memcheck.ByLowByte {
		result, poison = asm.R8(memcheck.LoadedRegister(in)), asm.Imm(abi.Poison)
		if i := g.LoadedOffset(in); len(g.Offsets) > 1 {
			e.probes(g.Mem, slices.Concat(g.Offsets[:i], g.Offsets[i+1:]), hit)
		}
	}
	e.count(abi.CountProbes, 1)
	e.mark(abi.TestedLoad)
	e.verbatim(in)
	e.Cmp(result, poison)
	e.JccLong(x86.CondE, hit)
	e.Bind(resume)
}
