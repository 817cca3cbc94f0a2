package memcheck

import (
	"slices"

	"hoist/x86"
	"hoist/x86/cfg"
)

// lower chooses the form of each guard's code, so that the verifier sees it and an emitter has only
// to spell it.
func lower(fn *cfg.Func, plan *Plan, on ReasonSet) {
	for rest := plan.Guards; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Inst == rest[0].Inst && rest[n].From == rest[0].From {
			n++
		}
		group := rest[:n]
		if rest = rest[n:]; group[0].Fusion == WithLoad {
			group = group[1:]
		}
		if i := slices.IndexFunc(group, func(g Guard) bool { return g.ByValue }); i >= 0 && fuse(fn, plan, &group[i], rest) {
			batch(plan, group[:i])
			group = group[i+1:]
		} else if last := len(group) - 1; i < 0 && last >= 0 && on.Has(ReasonByte) && fuseLowByte(fn, plan, &group[last]) {
			group = group[:last]
		}
		batch(plan, group)
	}
	for _, r := range plan.Reentries {
		batch(plan, r.Guards)
	}
}

// fuse merges a ByValue probe with its load if it can, and with the first of the later guards if
// that tests the alignment of the result.
//
//	mov  rax, [rbx+8]         mov  ecx, [rax+64]
//	test al, 7                cmp  ecx, 0xf5f5f5f5
//	jnz  exact                je   ask
func fuse(fn *cfg.Func, plan *Plan, probe *Guard, later []Guard) bool {
	load, next := probe.Inst, probe.Inst+1
	if !canFuse(fn, plan, probe) {
		return false
	}
	probe.Fusion = ByComparison
	if len(later) > 0 && later[0].Inst == next && next < fn.Blocks[fn.BlockOf(load)].End && !plan.Points[next].Resume {
		if g := &later[0]; g.Kind == Align && g.Reg == LoadedRegister(&fn.Insts[load]) {
			probe.Fusion, g.Fusion = ByAlignment, WithLoad
		}
	}
	return true
}

func canFuse(fn *cfg.Func, plan *Plan, probe *Guard) bool {
	return plan.Accesses[probe.Origin].Alignment.Fate != InPlace && !slices.ContainsFunc(fn.Tables, func(t cfg.JumpTable) bool { return t.Load == probe.Inst })
}

// fuseLowByte has a probe of the first byte of a load compare the result, which saves a load.
//
//	cmp   byte [rax+3], 0xf5
//	je    ask
//	mov   ecx, [rax]
//	cmp   cl, 0xf5
//	je    ask
func fuseLowByte(fn *cfg.Func, plan *Plan, g *Guard) bool {
	if g.Kind != Probe || g.From != cfg.NoBlock || plan.Accesses[g.Origin].Inst != g.Inst || plan.Points[g.Inst].LiveFlags != 0 ||
		g.LoadedOffset(&fn.Insts[g.Inst]) < 0 || !canFuse(fn, plan, g) {
		return false
	}
	if g.Fusion = ByLowByte; g.Reason == NoReason {
		g.Reason = ReasonByte
	}
	return true
}

// LoadedOffset returns the index in a probe's Offsets of the first byte that an instruction loads, or -1.
// The instruction must have a LoadedRegister.
func (g *Guard) LoadedOffset(in *x86.Inst) int {
	if LoadedRegister(in) == x86.NoReg {
		return -1
	}
	return slices.IndexFunc(g.Offsets, func(offset int32) bool {
		probed := g.Mem
		probed.Disp += int64(offset)
		return probed == in.Mem
	})
}

// batch joins guards into batches that leave enough registers to work with.
func batch(plan *Plan, guards []Guard) {
	var regs x86.RegSet
	for i := range guards {
		regs |= guards[i].Regs()
	}
	if half := len(guards) / 2; half > 0 && regs.Len() > MaxGuardRegs {
		batch(plan, guards[:half])
		batch(plan, guards[half:])
		return
	}
	var tests []*Guard
	var spans []*Span
	for i := range guards {
		g := &guards[i]
		if g.Batched = i > 0; g.Test != nil {
			tests = append(tests, g)
		} else if g.Span != nil {
			spans = append(spans, g.Span)
		}
	}
	// Probes cannot show that a span holds no code.
	if len(spans) > 0 && plan.Invalidation == ByProtection && !slices.ContainsFunc(spans, cannotBeShort) {
		probeShortSpans(spans, tests)
	}
}
