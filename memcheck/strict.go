package memcheck

import (
	"hoist/regstate"
	"hoist/x86"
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
func demandAlignment(dr *draft) {
	if dr.plan.Policy != Strict {
		return
	}
	var buffer []x86.Access
	for i := range dr.sites {
		s, access := &dr.sites[i], &dr.plan.Accesses[i]
		in := &dr.fn.Insts[s.inst]
		buffer = in.Accesses(buffer[:0])
		a := &buffer[access.Index]
		demand := uint8(NaturalAlignment(in, a))
		if demand == 1 {
			continue
		}
		switch known := knownAlignment(dr, s, a); {
		case known.MultipleOf(int(demand)):
			access.Alignment = Verdict{Discharged, ReasonKnown, NoGuard}
		case known.Residue%demand != 0 || a.Shape == x86.Repeated || a.Mem.Addr32:
			access.Alignment.Fate = InPlace
		default:
			s.demand = demand
		}
	}
}

func knownAlignment(dr *draft, s *site, a *x86.Access) regstate.Alignment {
	known, m := dr.state.Alignment(s.addr), a.Mem
	switch {
	case m.Base == x86.RSP && m.Index == x86.NoReg:
		return regstate.Alignment{Modulus: StackAlignment, Residue: uint8(m.Disp) % StackAlignment}
	case dr.plan.Level == None && m.Regs().Len() > 0:
		return regstate.Unaligned
	}
	return known
}
