package memcheck

import (
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// Under Strict, an access whose alignment is not known needs a guard. The guards and facts are
// those by which alignment stands in for a probe, so one test mostly serves both kinds of check.
//
//	mov  eax, [rbx+4]       ; test bl, 7
//	mov  rcx, [rbx+8]       ; no check
//	mov  edx, [rsi+rdi]     ; test the sum

// freeVerdicts returns the verdicts on alignment and invalidation that need no code.
func freeVerdicts(in *x86.Inst, a *x86.Access) (alignment, invalidation Verdict) {
	alignment.Guard, invalidation.Guard = NoGuard, NoGuard
	if in.Is(x86.Aligned) {
		alignment.Fate, alignment.Reason = Discharged, ReasonProcessor
	}
	if a.Write {
		invalidation.Fate, invalidation.Reason = Discharged, ReasonProtection
	}
	return alignment, invalidation
}

// demandAlignment settles the checks that need no guard or can have none, and leaves the others
// to coverAlignment.
func (w *Worker) demandAlignment() {
	if w.plan.Policy != Strict {
		return
	}
	for i := range w.sites {
		s, access := &w.sites[i], &w.plan.Accesses[i]
		in := &w.fn.Insts[s.inst]
		w.buffer = in.Accesses(w.buffer[:0])
		a := &w.buffer[access.Index]
		demand := uint8(NaturalAlignment(in, a))
		if demand == 1 {
			continue
		}
		switch known := w.knownAlignment(s, a); {
		case known.MultipleOf(int(demand)):
			access.Alignment = Verdict{Discharged, ReasonKnown, NoGuard}
		case known.Residue%demand != 0 || a.Shape == x86.Repeated || a.Mem.Addr32:
			access.Alignment.Fate = InPlace
		default:
			s.demand = demand
			core := w.state.Congruence(s.root).Core
			w.lastUse[core] = max(w.lastUse[core], w.position[s.inst])
		}
	}
}

func (w *Worker) knownAlignment(s *site, a *x86.Access) regstate.Alignment {
	known, m := w.state.Alignment(s.addr), a.Mem
	switch {
	case m.Base == x86.RSP && m.Index == x86.NoReg:
		return regstate.Alignment{Modulus: StackAlignment, Residue: uint8(m.Disp) % StackAlignment}
	case w.plan.Level == None && m.Regs().Len() > 0:
		return regstate.Unaligned
	}
	return known
}

// decidingCore returns the value that makes site s aligned by being a multiple of s.demand, if
// there is one.
func (w *Worker) decidingCore(s *site) (regstate.Value, bool) {
	c := w.state.Congruence(s.root)
	return c.Core, c.Rest.MultipleOf(int(s.demand)) && s.lo%int32(s.demand) == 0
}

// coverAlignment gives site i its verdict on alignment, within the sweep of cover.
func (w *Worker) coverAlignment(i int32) {
	s, verdict := &w.sites[i], &w.plan.Accesses[i].Alignment
	here := place{s.inst, cfg.NoBlock}
	core, decides := w.decidingCore(s)
	if f := w.known.aligned.about(core); decides && f != nil && f.hi >= int32(s.demand) {
		if pass := w.reasonAligned(s, f.guard); w.on.Has(pass) {
			*verdict = Verdict{Covered, pass, f.guard}
			w.relyOnAlignment(here, f.proof)
			return
		}
	}
	at, g, ok := w.alignmentGuardFor(s)
	if !ok {
		verdict.Fate = InPlace
		return
	}
	g.Origin = i
	p := w.addGuard(at, g)
	*verdict = Verdict{Guarded, NoReason, p.guard}
	w.relyOnAlignment(here, p)
	if decides {
		w.known.aligned = w.known.aligned.add(fact{extent{core, 0, int32(max(g.Modulus, s.demand))}, p})
	}
}

// reasonAligned names the pass to which site s owes it that guard g proves its alignment.
func (w *Worker) reasonAligned(s *site, g GuardID) Reason {
	switch guard := &w.guards[g]; {
	case guard.From == cfg.NoBlock && w.sites[guard.Origin].block == s.block:
		return ReasonRepeat
	case guard.From != cfg.NoBlock && w.on.Has(ReasonInvariant) && w.state.IsHeader(w.fn.BlockOf(guard.Inst)):
		return ReasonInvariant
	}
	return ReasonAvailable
}

// alignmentGuardFor returns a guard for site s and its place: at the access, or a little earlier
// if the flags need no saving there.
func (w *Worker) alignmentGuardFor(s *site) (at place, g Guard, ok bool) {
	const maxDistance = 16
	earliest := max(w.fn.Blocks[s.block].First, s.inst-maxDistance)
	for id := w.latestGuard(s); id >= earliest && (id == s.inst || !w.insts[id].stops); id-- {
		flagsDead := w.plan.Points[id].LiveFlags == 0
		if ok && !flagsDead {
			continue
		}
		if guard, found := w.alignmentGuardAt(id, s); found {
			if at, g, ok = (place{id, cfg.NoBlock}), guard, true; flagsDead {
				break
			}
		}
	}
	return at, g, ok
}

// alignmentGuardAt tests a register if one serves, and otherwise the whole address.
func (w *Worker) alignmentGuardAt(id cfg.InstID, s *site) (Guard, bool) {
	at := place{id, cfg.NoBlock}
	if core, decides := w.decidingCore(s); decides {
		for _, modulus := range [...]uint8{w.strictModulus(core, s.demand), s.demand} {
			if reg := w.registerCongruentTo(at, core, modulus, s.mem.Base); reg != x86.NoReg {
				return Guard{Kind: Align, Reg: reg, Modulus: modulus}, true
			}
		}
	}
	for r := range (s.mem.Regs() & x86.GPRs).All() {
		if w.state.Reg(id, r) != w.state.Reg(s.inst, r) || !w.usable(at).Has(r) {
			return Guard{}, false
		}
	}
	address := exprOf(s.mem)
	address.Const &= int64(s.demand - 1)
	if len(address.Terms) == 1 && address.Terms[0].Coef == 1 && address.Const == 0 {
		return Guard{Kind: Align, Reg: address.Terms[0].Reg, Modulus: s.demand}, true
	}
	return Guard{Kind: Multiple, Test: &Test{address, uint64(s.demand)}}, true
}

// strictModulus returns what to test of a core: at least demand, and more if that is likely to
// hold and to serve other accesses.
func (w *Worker) strictModulus(core regstate.Value, demand uint8) uint8 {
	if !w.on.Has(ReasonAlign) {
		return demand
	}
	return max(demand, w.guess(core))
}
