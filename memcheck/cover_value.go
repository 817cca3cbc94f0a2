package memcheck

import (
	"slices"

	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// An aligned load of a word is allowed if its first byte is addressable, so only a result that is
// all poison can be an error. Comparing the register costs less than a probe, which is one more
// load, but proves nothing for other accesses. If the result is a pointer whose alignment will be
// tested, that test does both jobs, since the poison is odd.
//
//	mov  rax, [rbx+8]     ; test al, 7
//	mov  ecx, [rax+64]    ; compare ecx with the poison

// LoadedRegister returns the register that an instruction fills from memory, if that is all it does
// and it could do it again. Otherwise it returns x86.NoReg.
func LoadedRegister(in *x86.Inst) x86.Reg {
	to := in.Args[0]
	moves := in.Op == x86.MOV || in.Op == x86.MOVZX || in.Op == x86.MOVSX || in.Op == x86.MOVSXD
	if moves && in.MemArg() == 1 && to.Kind == x86.KindReg && to.Reg.IsGPR() && to.Size >= 4 && to.Reg != x86.RSP && !in.Mem.Regs().Has(to.Reg) {
		return to.Reg
	}
	return x86.NoReg
}

func (cv *coverage) isWordLoad(s *site) bool {
	return s.size() >= 4 && cv.points[s.inst].LiveFlags == 0 && LoadedRegister(&cv.fn.Insts[s.inst]) != x86.NoReg && cv.latestGuard(s) == s.inst
}

// coverByValue guards site i by what it loads, if that is possible and cheaper than probing wanted.
func (cv *coverage) coverByValue(i int32, wanted extent) bool {
	s := &cv.sites[i]
	here := place{s.inst, cfg.NoBlock}
	if !cv.on.Has(ReasonValue) || !cv.isWordLoad(s) || cv.probeServesMore(i, wanted) {
		return false
	}
	aligned, ok := cv.alignWord(here, i)
	if !ok {
		return false
	}
	first := len(cv.offsets)
	cv.offsets = append(cv.offsets, s.size()-1)
	p := cv.addGuard(here, Guard{Kind: Probe, Reason: ReasonValue, Origin: i, Mem: s.mem, Size: s.size(), Offsets: cv.offsets[first:], ByValue: true})
	cv.relyOnAlignment(here, aligned)
	cv.settle(i, Guarded, ReasonValue, p.guard)
	cv.alignResult(i)
	return true
}

// probeServesMore reports whether a probe of wanted would cover enough later accesses to beat tests by value.
func (cv *coverage) probeServesMore(i int32, wanted extent) bool {
	const lookAhead, loadsPerProbe = 24, 2
	loads, limit := int32(1), loadsPerProbe*((wanted.size()+Redzone-1)/Redzone)
	id := cv.sites[i].inst
	for j := i + 1; j < min(i+lookAhead, int32(len(cv.sites))); j++ {
		s := &cv.sites[j]
		for ; id < s.inst; id++ {
			if cv.insts[id].frees {
				return false
			}
		}
		if s.open && wanted.contains(s.extent) {
			if loads++; loads > limit || !cv.isWordLoad(s) {
				return true
			}
		}
	}
	return false
}

// alignWord proves the address of site i to be a multiple of its size, by a test if one is likely to pass.
func (cv *coverage) alignWord(at place, i int32) (proof, bool) {
	s := &cv.sites[i]
	if cv.state.Alignment(s.addr).MultipleOf(int(s.size())) {
		return unguarded, true
	}
	c := cv.state.Congruence(s.root)
	if !c.Rest.Plus(regstate.Alignment{Modulus: Granule, Residue: uint8(s.lo) % Granule}).MultipleOf(int(s.size())) {
		return unguarded, false
	}
	if f := cv.known.aligned.about(c.Core); f != nil {
		return f.proof, f.hi >= s.size()
	}
	if modulus := cv.hints.guess(c.Core); int32(modulus) >= s.size() {
		return cv.testAlignment(at, c.Core, modulus, i)
	}
	return unguarded, false
}

// alignResult tests the pointer that site i loads at once, if it is about to be dereferenced.
func (cv *coverage) alignResult(i int32) {
	s := &cv.sites[i]
	next := s.inst + 1
	if next == cv.fn.Blocks[s.block].End {
		return
	}
	loaded := cv.state.Reg(next, LoadedRegister(&cv.fn.Insts[s.inst]))
	modulus := cv.hints.guess(loaded)
	if modulus == 0 || cv.state.Congruence(loaded).Core != loaded || cv.known.aligned.about(loaded) != nil {
		return
	}
	if at := (place{next, cfg.NoBlock}); cv.isDereferenced(i, loaded) {
		if _, ok := cv.testAlignment(at, loaded, modulus, i); ok {
			// A failed test leads back to the load, so the exact copy must not resume between them.
			cv.relyOnAlignment(at, proof{NoGuard, cv.position[s.inst]})
		}
	}
}

// isDereferenced reports whether an access through a pointer comes soon after site i, unless the pointer is null.
func (cv *coverage) isDereferenced(i int32, pointer regstate.Value) bool {
	const lookAhead = 16
	isUsedIn := func(first, end int32) bool {
		return slices.ContainsFunc(cv.sites[first:min(end, first+lookAhead)], func(s site) bool {
			return s.open && s.size() > 1 && cv.state.Congruence(s.root).Core == pointer
		})
	}
	block := &cv.fn.Blocks[cv.sites[i].block]
	if isUsedIn(i+1, cv.insts[block.End].firstSite) {
		return true
	}
	last := block.Last()
	test := &cv.fn.Insts[last-1]
	testsForNull := cv.fn.Insts[last].Op == x86.JCC && test.Op == x86.TEST && test.Args[0] == test.Args[1] && cv.state.Reg(last, test.Args[0].Reg) == pointer
	return testsForNull && slices.ContainsFunc(block.Succs, func(b cfg.BlockID) bool { return isUsedIn(cv.siteRange(b)) })
}
