package memcheck

import (
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// coverAlignment gives site i its verdict on alignment.
func (cv *coverage) coverAlignment(i int32) {
	s, verdict := &cv.sites[i], &cv.plan.Accesses[i].Alignment
	here := place{s.inst, cfg.NoBlock}
	core, decides := cv.decidingCore(s)
	if f := cv.known.aligned.about(core); decides && f != nil && f.hi >= int32(s.demand) {
		if reason := cv.reasonAligned(s, f.guard); cv.on.Has(reason) {
			*verdict = Verdict{Covered, reason, f.guard}
			cv.relyOnAlignment(here, f.proof)
			return
		}
	}
	at, g, ok := cv.alignmentGuardFor(s)
	if !ok {
		verdict.Fate = InPlace
		return
	}
	g.Origin = i
	p := cv.addGuard(at, g)
	*verdict = Verdict{Guarded, NoReason, p.guard}
	cv.relyOnAlignment(here, p)
	if decides {
		cv.known.aligned = cv.known.aligned.add(fact{extent{core, 0, int32(max(g.Modulus, s.demand))}, p})
	}
}

// reasonAligned is reasonCovered for a check of alignment.
func (cv *coverage) reasonAligned(s *site, g GuardID) Reason {
	switch guard := &cv.guards[g]; {
	case guard.From == cfg.NoBlock && cv.sites[guard.Origin].block == s.block:
		return ReasonRepeat
	case guard.From != cfg.NoBlock && cv.on.Has(ReasonInvariant) && cv.state.IsHeader(cv.fn.BlockOf(guard.Inst)):
		return ReasonInvariant
	}
	return ReasonAvailable
}

// alignmentGuardFor returns a guard for site s and its place: at the access, or a little earlier
// if the flags need no saving there.
func (cv *coverage) alignmentGuardFor(s *site) (at place, g Guard, ok bool) {
	const maxDistance = 16
	earliest := max(cv.fn.Blocks[s.block].First, s.inst-maxDistance)
	for id := cv.latestGuard(s); id >= earliest && (id == s.inst || !cv.insts[id].barrier); id-- {
		flagsDead := cv.points[id].LiveFlags == 0
		if ok && !flagsDead {
			continue
		}
		if guard, found := cv.alignmentGuardAt(id, s); found {
			if at, g, ok = (place{id, cfg.NoBlock}), guard, true; flagsDead {
				break
			}
		}
	}
	return at, g, ok
}

// alignmentGuardAt tests a register if one serves, and otherwise the whole address.
func (cv *coverage) alignmentGuardAt(id cfg.InstID, s *site) (Guard, bool) {
	at := place{id, cfg.NoBlock}
	if core, decides := cv.decidingCore(s); decides {
		for _, modulus := range [...]uint8{cv.strictModulus(core, s.demand), s.demand} {
			if reg := cv.registerCongruentTo(at, core, modulus, s.mem.Base); reg != x86.NoReg {
				return Guard{Kind: Align, Reg: reg, Modulus: modulus}, true
			}
		}
	}
	for r := range (s.mem.Regs() & x86.GPRs).All() {
		if cv.state.Reg(id, r) != cv.state.Reg(s.inst, r) || !cv.usable(at).Has(r) {
			return Guard{}, false
		}
	}
	address := regstate.ExprOf(s.mem)
	address.Const &= int64(s.demand - 1)
	if len(address.Terms) == 1 && address.Terms[0].Coef == 1 && address.Const == 0 {
		return Guard{Kind: Align, Reg: address.Terms[0].Reg, Modulus: s.demand}, true
	}
	return Guard{Kind: Multiple, Test: &Test{Value: address, Limit: uint64(s.demand)}}, true
}

// strictModulus returns what to test of a core: at least demand, and more if that is likely to
// hold and to serve other accesses.
func (cv *coverage) strictModulus(core regstate.Value, demand uint8) uint8 {
	if !cv.on.Has(ReasonAlign) {
		return demand
	}
	return max(demand, cv.hints.guess(core))
}
