package memcheck

import (
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// An aligned access cannot straddle the start of a block, so its last byte is the only one to
// probe. Where alignment is not known but likely, one test proves it for every access that steps
// from the same pointer, and no call kills that fact.
//
//	mov  rax, [rbx+8]     ; test bl, 7; probe byte 15
//	call f
//	mov  rcx, [rbx+64]    ; probe byte 71

// alignmentFor returns the alignment of wanted's root at a place. It tests it there if that saves
// a probe.
func (cv *coverage) alignmentFor(at place, wanted extent, origin int32) (regstate.Alignment, proof) {
	if !cv.on.Has(ReasonAlign) {
		return regstate.Unaligned, unguarded
	}
	align, p := cv.state.Alignment(wanted.root), unguarded
	c := cv.state.Congruence(wanted.root)
	given := func(modulus uint8) regstate.Alignment { return c.Rest.Plus(regstate.Alignment{Modulus: modulus}) }
	cost := cv.countProbes(wanted, align)
	if s := &cv.sites[origin]; cv.fn.Insts[s.inst].Is(x86.Aligned) && s.root == wanted.root && s.size() >= Granule && at.from == cfg.NoBlock {
		// The processor itself rejects any other address.
		return regstate.Alignment{Modulus: Granule, Residue: uint8(-s.lo) % Granule}, p
	}
	if f := cv.known.aligned.about(c.Core); f != nil {
		if cv.countProbes(wanted, given(uint8(f.hi))) < cost {
			return given(uint8(f.hi)), f.proof
		}
	} else if modulus := cv.hints.guess(c.Core); modulus != 0 && cv.countProbes(wanted, given(modulus)) < cost {
		if tested, ok := cv.testAlignment(at, c.Core, modulus, origin); ok {
			return given(modulus), tested
		}
	}
	if cost == cv.countProbes(wanted, regstate.Unaligned) {
		align = regstate.Unaligned
	}
	return align, p
}

func (cv *coverage) countProbes(wanted extent, align regstate.Alignment) int {
	cv.counts = appendProbes(cv.counts[:0], wanted, cv.known.spans, align)
	return len(cv.counts)
}

// testAlignment places a guard that proves core to be a multiple of modulus, if a register serves.
func (cv *coverage) testAlignment(at place, core regstate.Value, modulus uint8, origin int32) (proof, bool) {
	reg := cv.registerCongruentTo(at, core, modulus, cv.sites[origin].mem.Base)
	if reg == x86.NoReg {
		return unguarded, false
	}
	p := cv.addGuard(at, Guard{Kind: Align, Reason: ReasonAlign, Origin: origin, Reg: reg, Modulus: modulus})
	cv.known.aligned = cv.known.aligned.add(fact{extent{core, 0, int32(modulus)}, p})
	return p, true
}

// alignBeforeLoop tests, on an edge into a loop, the candidates that are in real use there. A
// wrong guess sends the whole loop to the exact copy.
func (cv *coverage) alignBeforeLoop(at place, loop cfg.LoopID) {
	if !cv.on.Has(ReasonAlign) {
		return
	}
	for _, c := range cv.hints.candidates[loop] {
		if f := cv.known.aligned.about(c.core); c.uses >= 1 && (f == nil || f.hi < int32(c.modulus)) {
			cv.testAlignment(at, c.core, c.modulus, c.site)
		}
	}
}
