package emit

import (
	"slices"

	"hoist/abi"
	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

// guardedInstruction emits an instruction of the fast copy with the guards that stand at it.
func (e *Emitter) guardedInstruction(b cfg.BlockID, id cfg.InstID) {
	group := e.guardsAt(id, cfg.NoBlock)
	e.guardGroup(group, id)
	i := slices.IndexFunc(group, func(g memcheck.Guard) bool {
		return g.Fusion == memcheck.ByComparison || g.Fusion == memcheck.ByAlignment
	})
	if i < 0 {
		e.instruction(fast, b, id)
	} else if e.checkInPlace(fast, id); group[i].Fusion == memcheck.ByAlignment {
		e.loadAligned(id, &e.guardsAt(id+1, cfg.NoBlock)[0])
	} else {
		e.loadAndCompare(&group[i])
	}
}

// A fault in one of the loads below leads to the slow path, which runs it again.

func (e *Emitter) loadAligned(load cfg.InstID, aligned *memcheck.Guard) {
	e.count(abi.CountAlignments, 1)
	e.mark(abi.TestedLoad)
	e.verbatim(&e.fn.Insts[load])
	e.testAlignment(aligned, e.labelIn(failed, load))
}

func (e *Emitter) loadAndCompare(g *memcheck.Guard) {
	const poisonedWord = abi.Poison*0x01010101 - 1<<32
	in, resume := &e.fn.Insts[g.Inst], e.NewLabel()
	hit := e.later(&e.stubs, func() {
		e.askAbout(g)
		e.Jcc(x86.CondE, e.labelIn(failed, g.Inst))
		e.mark(abi.Copied)
		e.verbatim(in)
		e.at(in.End(), 0)
		e.Jmp(resume)
	})
	e.count(abi.CountProbes, 1)
	e.mark(abi.TestedLoad)
	e.verbatim(in)
	e.Cmp(asm.R32(memcheck.LoadedRegister(in)), asm.Imm(poisonedWord))
	e.JccLong(x86.CondE, hit)
	e.Bind(resume)
}
