package memcheck

import (
	"slices"

	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// An aligned access cannot straddle the start of a block, so its last byte is the only one to
// probe. Where alignment is not known but likely, one test buys it for every access that steps
// from the same pointer, and no call can take it away.
//
//	mov  rax, [rbx+8]     ; test bl, 7; probe byte 15
//	call f
//	mov  rcx, [rbx+64]    ; probe byte 71

type alignment struct {
	habits []habit // by core
	counts []int32 // scratch for counting probes
}

// chooseAlignments decides which pointers are worth a guess, and which loops should make it.
func (w *Worker) chooseAlignments() {
	w.studyHabits()
	for i := range w.sites {
		if s := &w.sites[i]; s.open && s.size() > 1 || s.demand != 0 {
			core := w.state.Congruence(s.root).Core
			w.lastUse[core] = max(w.lastUse[core], w.position[s.inst])
			w.hoistAlignmentOf(int32(i), core)
		}
	}
}

// alignmentFor returns the alignment of wanted's root at a place. It tests it there if that saves
// a probe.
func (w *Worker) alignmentFor(at place, wanted extent, origin int32) (regstate.Alignment, proof) {
	if !w.on.Has(ReasonAlign) {
		return regstate.Unaligned, unguarded
	}
	align, p := w.state.Alignment(wanted.root), unguarded
	c := w.state.Congruence(wanted.root)
	given := func(modulus uint8) regstate.Alignment { return c.Rest.Plus(regstate.Alignment{Modulus: modulus}) }
	cost := w.countProbes(wanted, align)
	if s := &w.sites[origin]; w.fn.Insts[s.inst].Is(x86.Aligned) && s.root == wanted.root && s.size() >= Granule && at.from == cfg.NoBlock {
		// The processor itself rejects any other address.
		return regstate.Alignment{Modulus: Granule, Residue: uint8(-s.lo) % Granule}, p
	}
	if f := w.known.aligned.about(c.Core); f != nil {
		if w.countProbes(wanted, given(uint8(f.hi))) < cost {
			return given(uint8(f.hi)), f.proof
		}
	} else if modulus := w.guess(c.Core); modulus != 0 && w.countProbes(wanted, given(modulus)) < cost {
		if tested, ok := w.testAlignment(at, c.Core, modulus, origin); ok {
			return given(modulus), tested
		}
	}
	if cost == w.countProbes(wanted, regstate.Unaligned) {
		align = regstate.Unaligned
	}
	return align, p
}

func (w *Worker) countProbes(wanted extent, align regstate.Alignment) int {
	w.counts = appendProbes(w.counts[:0], wanted, w.known.spans, align)
	return len(w.counts)
}

// testAlignment places a guard that proves core to be a multiple of modulus, if a register serves.
func (w *Worker) testAlignment(at place, core regstate.Value, modulus uint8, origin int32) (proof, bool) {
	reg := w.registerCongruentTo(at, core, modulus, w.sites[origin].mem.Base)
	if reg == x86.NoReg {
		return unguarded, false
	}
	p := w.addGuard(at, Guard{Kind: Align, Reason: ReasonAlign, Origin: origin, Reg: reg, Modulus: modulus})
	w.known.aligned = w.known.aligned.add(fact{extent{core, 0, int32(modulus)}, p})
	return p, true
}

func (w *Worker) registerCongruentTo(at place, core regstate.Value, modulus uint8, likely x86.Reg) x86.Reg {
	regs, usable := w.registers(at), w.usable(at)
	serves := func(r x86.Reg) bool {
		c := w.state.Congruence(regs[regstate.VarOf(r)])
		return c.Core == core && c.Rest.MultipleOf(int(modulus))
	}
	if usable.Has(likely) && serves(likely) {
		return likely
	}
	for r := range usable.All() {
		if serves(r) {
			return r
		}
	}
	return x86.NoReg
}

// candidate is a core whose alignment a loop might test on the way in.
type candidate struct {
	core    regstate.Value
	site    int32
	uses    float32 // in each iteration
	modulus uint8
}

// hoistAlignmentOf proposes the core of site i to each loop around it in which it is invariant.
func (w *Worker) hoistAlignmentOf(i int32, core regstate.Value) {
	const maxLevels = 8
	b := w.sites[i].block
	loop := w.state.Loops.Of[b]
	modulus := w.guess(core)
	if s := &w.sites[i]; s.demand != 0 {
		if _, decides := w.decidingCore(s); decides {
			modulus = max(modulus, s.demand)
		}
	}
	if loop == cfg.NoLoop || modulus == 0 {
		return
	}
	for range maxLevels {
		if loop == cfg.NoLoop || !w.state.Invariant(core, loop) {
			return
		}
		l, uses := &w.loops[loop], float32(sometimes)
		if w.everyIteration(b, loop) || w.state.Loops.Of[b] != loop {
			uses = 1
		}
		if j := slices.IndexFunc(l.toAlign, func(c candidate) bool { return c.core == core }); j >= 0 {
			l.toAlign[j].uses += uses
			l.toAlign[j].modulus = max(l.toAlign[j].modulus, modulus)
		} else if len(l.toAlign) < maxFacts {
			l.toAlign = append(l.toAlign, candidate{core, i, uses, modulus})
		}
		loop = w.state.Loops.Loops[loop].Parent
	}
}

// alignBeforeLoop tests, on an edge into a loop, the candidates that are in real use there. A
// wrong guess sends the whole loop to the exact copy.
func (w *Worker) alignBeforeLoop(at place, loop cfg.LoopID) {
	for _, c := range w.loops[loop].toAlign {
		if f := w.known.aligned.about(c.core); c.uses >= 1 && (f == nil || f.hi < int32(c.modulus)) {
			w.testAlignment(at, c.core, c.modulus, c.site)
		}
	}
}
