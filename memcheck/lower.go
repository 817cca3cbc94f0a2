package memcheck

import (
	"slices"

	"hoist/x86"
	"hoist/x86/cfg"
)

// lower chooses the form of each guard's code, so that the verifier sees it and an emitter has only
// to spell it.
func lower(fn *cfg.Func, plan *Plan) {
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
			batch(group[:i])
			group = group[i+1:]
		}
		batch(group)
	}
	for _, r := range plan.Reentries {
		batch(r.Guards)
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
	if plan.Accesses[probe.Origin].Alignment.Fate == InPlace || slices.ContainsFunc(fn.Tables, func(t cfg.JumpTable) bool { return t.Load == load }) {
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

// batch joins guards into batches that leave enough registers to work with.
func batch(guards []Guard) {
	var regs x86.RegSet
	for i := range guards {
		regs |= guards[i].Regs()
	}
	if half := len(guards) / 2; half > 0 && regs.Len() > MaxGuardRegs {
		batch(guards[:half])
		batch(guards[half:])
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
	if len(spans) > 0 && !slices.ContainsFunc(spans, cannotBeShort) {
		probeShortSpans(spans, tests)
	}
}
