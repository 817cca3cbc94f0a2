package verify

import (
	"cmp"
	"fmt"
	"slices"

	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/cfg"
)

// maxShortSpan keeps a probed span within two pages, each of which holds one of its ends.
const maxShortSpan = 1 << 12

// checkLowering proves that the code which the plan chooses for each guard tests the guard's claim.
func (p *proof) checkLowering() error {
	var places [][]memcheck.Guard
	for _, r := range p.plan.Reentries {
		places = append(places, r.Guards)
	}
	for first := 0; first < len(p.plan.Guards); {
		_, end := p.guardsAt(p.plan.Guards[first].Inst, p.plan.Guards[first].From)
		places, first = append(places, p.plan.Guards[first:end]), end
	}
	for _, guards := range places {
		for batch := range memcheck.Batches(guards) {
			if cause := cmp.Or(p.flawOfFusion(batch), p.flawOfBatch(batch)); cause != "" {
				return p.flaw(batch[0].Inst, "in the batch of %q, %s", &batch[0], cause)
			}
		}
	}
	return nil
}

// fusedAt returns the probes that are fused with an instruction.
func (p *proof) fusedAt(id cfg.InstID) (fused []*memcheck.Guard) {
	for i, end := p.guardsAt(id, cfg.NoBlock); i < end; i++ {
		if g := &p.plan.Guards[i]; g.Fusion != memcheck.Unfused && g.Fusion != memcheck.WithLoad {
			fused = append(fused, g)
		}
	}
	return fused
}

// flawOfFusion leaves it to isTestedByValue to prove that a test of the result is enough.
func (p *proof) flawOfFusion(batch []memcheck.Guard) string {
	g, id := &batch[0], batch[0].Inst
	switch {
	case !slices.ContainsFunc(batch, func(g memcheck.Guard) bool { return g.Fusion != memcheck.Unfused }):
	case len(batch) > 1:
		return "a fused guard is not alone"
	case g.Fusion == memcheck.WithLoad:
		if id == 0 || !slices.ContainsFunc(p.fusedAt(id-1), func(load *memcheck.Guard) bool { return p.alignmentFusedWith(load) == g }) {
			return "no load makes the test"
		}
	case !slices.Equal(p.fusedAt(id), []*memcheck.Guard{g}) || g.Kind != memcheck.Probe || g.ByValue == (g.Fusion == memcheck.ByLowByte):
		return "the guard cannot be fused"
	case memcheck.LoadedRegister(&p.fn.Insts[id]) == x86.NoReg || p.plan.Points[id].LiveFlags != 0 ||
		slices.ContainsFunc(p.fn.Tables, func(t cfg.JumpTable) bool { return t.Load == id }):
		return "the instruction cannot be tested and run again"
	case g.Fusion == memcheck.ByLowByte:
		// The probe is made last, so no guard of its place can rely on it.
		m := p.fn.Insts[id].Mem
		offset := m.Disp - g.Mem.Disp
		if _, end := p.guardsAt(id, cfg.NoBlock); g != &p.plan.Guards[end-1] {
			return "another guard follows the load"
		} else if m.Disp = g.Mem.Disp; m != g.Mem || !fits32(offset) || !slices.Contains(g.Offsets, int32(offset)) {
			return "the load does not start at a probed byte"
		}
	case g.Fusion != memcheck.ByComparison && p.alignmentFusedWith(g) == nil:
		return "no test of alignment follows the load"
	}
	return ""
}

// alignmentFusedWith returns the guard that turns away an odd result of a probe's load, or nil.
// Control must not come between the two, from another block or from the exact copy.
func (p *proof) alignmentFusedWith(probe *memcheck.Guard) *memcheck.Guard {
	next := probe.Inst + 1
	if probe.Fusion != memcheck.ByAlignment || next == p.fn.Blocks[p.fn.BlockOf(probe.Inst)].End || p.plan.Points[next].Resume {
		return nil
	}
	if first, end := p.guardsAt(next, cfg.NoBlock); first < end {
		g := &p.plan.Guards[first]
		if g.Fusion == memcheck.WithLoad && g.Kind == memcheck.Align && g.Modulus > 1 && g.Reg == memcheck.LoadedRegister(&p.fn.Insts[probe.Inst]) {
			return g
		}
	}
	return nil
}

func (p *proof) flawOfBatch(batch []memcheck.Guard) string {
	var spans []*memcheck.Span
	for _, g := range batch {
		if g.Span != nil {
			spans = append(spans, g.Span)
		}
	}
	if readBy(batch).Len() > memcheck.MaxGuardRegs {
		return "too many registers are read"
	}
	if len(spans) == 0 || spans[0].Short == nil {
		return ""
	}
	if p.plan.Invalidation != memcheck.ByProtection {
		return "probes cannot show that a span holds no code"
	}
	computed := map[*memcheck.Gate]int{}
	for _, s := range spans {
		if s.Short == nil || !s.Certain || !probesSuffice(s) {
			return fmt.Sprintf("the probes of a short %q do not prove it", s)
		}
		if !s.Start.IsBased() {
			computed[s.Short.Gate]++
		}
		if computed[s.Short.Gate] > memcheck.MaxComputedStarts {
			return "too many spans share a gate"
		}
	}
	for _, g := range batch {
		if g.Test != nil && g.Test.ByGate && !implies(spans[0].Short.Gate, &g) {
			return fmt.Sprintf("the gate does not imply %q", &g)
		}
	}
	return ""
}

// forAllPassing reports whether something holds for every value that a gate lets through.
func forAllPassing(g *memcheck.Gate, holds func(int64) bool) bool {
	if g.Value.IsConst() {
		return g.Value.Const == 0 && holds(0)
	}
	for v := range g.Allowed + 1 {
		if v&^g.Allowed == 0 && !holds(v) {
			return false
		}
	}
	return true
}

func implies(gate *memcheck.Gate, test *memcheck.Guard) bool {
	n, related := test.Test.Value.Minus(gate.Value)
	return related && forAllPassing(gate, func(v int64) bool {
		if test.Kind == memcheck.Multiple {
			return uint64(v+n)%test.Test.Limit == 0
		}
		return uint64(v+n) <= test.Test.Limit
	})
}

// probesSuffice runs a short span's probes for each value of its gate. They must reach both ends,
// stay between them, and leave no room for a redzone.
func probesSuffice(s *memcheck.Span) bool {
	short, gate := s.Short, s.Short.Gate
	if gate == nil || uint64(gate.Allowed) >= maxShortSpan || gate.Step <= 0 || gate.Step > maxShortSpan || !isPowerOfTwo(uint64(short.Scale), 8) {
		return false
	}
	var offsets []int64
	return forAllPassing(gate, func(v int64) bool {
		offsets = offsets[:0]
		for _, offset := range short.Leading {
			offsets = append(offsets, int64(offset))
		}
		for n := v & gate.Kept; n >= 0 && !gate.Value.IsConst(); n -= gate.Step {
			offsets = append(offsets, n*short.Scale+short.Last)
		}
		slices.Sort(offsets)
		proved := int64(0)
		for _, offset := range offsets {
			if offset-proved > memcheck.Redzone {
				return false
			}
			proved = offset
		}
		length, known := lengthAt(s, v)
		return known && length <= maxShortSpan && len(offsets) > 0 && offsets[0] == 0 && proved == length-1
	})
}

// lengthAt returns the length of a short span when its gate's value is v, if that settles it.
func lengthAt(s *memcheck.Span, v int64) (int64, bool) {
	value := s.Short.Gate.Value
	if sweep := s.Sweep; sweep != nil {
		n, related := sweep.Steps.Minus(value)
		return s.Length.Const + v>>sweep.Shift*sweep.Stride.Const, related && n == 0 && !sweep.Down && sweep.Stride.IsConst() && s.Length.IsConst()
	}
	n, related := s.Length.Minus(value.Times(s.Short.Scale))
	return v*s.Short.Scale + n, related
}
