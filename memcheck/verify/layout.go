package verify

import (
	"cmp"
	"math/bits"
	"slices"

	"hoist/callconv/summary"
	"hoist/memcheck"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// layout ties the plan's lists to the instructions.
type layout struct {
	accesses    []x86.Access      // parallel to Plan.Accesses
	firstAccess []int             // by instruction, and one more
	firstGuard  []int             // likewise
	firstBound  []int             // likewise
	calls       []summary.Summary // by instruction; zero unless it is a call
	reentries   map[cfg.InstID][]memcheck.Guard
}

// checkLayout rejects a plan that is not well formed, so that the other steps can index by it.
func (p *proof) checkLayout() error {
	if len(p.plan.Points) != len(p.fn.Insts) {
		return p.flaw(0, "there are %d points for %d instructions", len(p.plan.Points), len(p.fn.Insts))
	}
	p.calls = make([]summary.Summary, len(p.fn.Insts))
	for id := range p.fn.Insts {
		if p.fn.Insts[id].IsCall() {
			p.calls[id] = p.summaries.At(p.fn, cfg.InstID(id))
		}
	}
	if err := cmp.Or(p.listAccesses(), p.listGuards(), p.listReentries()); err != nil {
		return err
	}
	return p.listBounds()
}

func (p *proof) listAccesses() error {
	listed := p.plan.Accesses
	p.firstAccess = make([]int, 1, len(p.fn.Insts)+1)
	for i := range p.fn.Insts {
		id, first := cfg.InstID(i), len(p.accesses)
		p.accesses = p.fn.Insts[id].Accesses(p.accesses)
		for j := first; j < len(p.accesses); j++ {
			if j >= len(listed) || listed[j].Inst != id || int(listed[j].Index) != j-first {
				return p.flaw(id, "an access is not listed")
			}
		}
		p.firstAccess = append(p.firstAccess, len(p.accesses))
	}
	if len(listed) > len(p.accesses) {
		return p.flaw(0, "more accesses are listed than the function makes")
	}
	return nil
}

func (p *proof) listGuards() error {
	guards := p.plan.Guards
	p.firstGuard = make([]int, 1, len(p.fn.Insts)+1)
	next := 0
	for i := range p.fn.Insts {
		for id := cfg.InstID(i); next < len(guards) && guards[next].Inst == id; next++ {
			g := &guards[next]
			switch {
			case !wellFormed(g):
				return p.flaw(id, "g%d is malformed", next)
			case g.From != cfg.NoBlock && !p.isPlainEdge(g.From, id):
				return p.flaw(id, "g%d stands on an edge that cannot hold a guard", next)
			case next > p.firstGuard[id] && uint32(guards[next-1].From) > uint32(g.From): // NoBlock goes last
				return p.flaw(id, "g%d is out of order", next)
			}
		}
		p.firstGuard = append(p.firstGuard, next)
	}
	if next < len(guards) {
		return p.flaw(0, "g%d is out of order", next)
	}
	return nil
}

func (p *proof) listReentries() error {
	p.reentries = map[cfg.InstID][]memcheck.Guard{}
	last := cfg.NoInst
	for _, r := range p.plan.Reentries {
		if r.Inst <= last || int(r.Inst) >= len(p.fn.Insts) || p.fn.Blocks[p.fn.BlockOf(r.Inst)].First != r.Inst {
			return p.flaw(0, "a re-entry is out of order, or not at the start of a block")
		}
		for i := range r.Guards {
			if g := &r.Guards[i]; !wellFormed(g) || g.Inst != r.Inst {
				return p.flaw(r.Inst, "a guard of the re-entry is malformed")
			}
		}
		p.reentries[r.Inst], last = r.Guards, r.Inst
	}
	return nil
}

// isPlainEdge reports whether exactly one of a block's Fall and Taken leads to an instruction.
func (p *proof) isPlainEdge(from cfg.BlockID, id cfg.InstID) bool {
	if from < 0 || int(from) >= len(p.fn.Blocks) {
		return false
	}
	source, to := &p.fn.Blocks[from], p.fn.BlockOf(id)
	return p.fn.Blocks[to].First == id && (source.Fall == to) != (source.Taken == to)
}

// guardsAt returns the bounds, in Plan.Guards, of the guards before an instruction: those on the
// edge from a block or, with cfg.NoBlock, those on every path.
func (p *proof) guardsAt(id cfg.InstID, from cfg.BlockID) (first, end int) {
	first, limit := p.firstGuard[id], p.firstGuard[id+1]
	for first < limit && p.plan.Guards[first].From != from {
		first++
	}
	for end = first; end < limit && p.plan.Guards[end].From == from; {
		end++
	}
	return first, end
}

func wellFormed(g *memcheck.Guard) bool {
	if (g.Span != nil) != (g.Kind == memcheck.Range) || (g.Test != nil) != (g.Kind == memcheck.AtMost || g.Kind == memcheck.Multiple) {
		return false
	}
	switch g.Kind {
	case memcheck.Probe, memcheck.NoCode:
		m, n := g.Mem, len(g.Offsets)
		return m.Seg == x86.NoSeg && !m.Addr32 && (m.Base == x86.NoReg || m.Base.IsGPR()) &&
			(m.Index == x86.NoReg || m.Index.IsGPR() && isPowerOfTwo(uint64(m.Scale), 8)) &&
			fits32(m.Disp) && fits32(m.Disp+int64(g.Size)) &&
			(g.Kind == memcheck.NoCode && g.Size > 0 || n > 0 && slices.IsSorted(g.Offsets) && g.Offsets[0] >= 0 && g.Offsets[n-1] < g.Size)
	case memcheck.Align:
		return g.Reg.IsGPR() && isPowerOfTwo(uint64(g.Modulus), memcheck.Granule)
	case memcheck.Range:
		if g.Span.Sweep != nil && g.Span.Sweep.Shift >= 64 {
			return false
		}
	case memcheck.AtMost, memcheck.Multiple:
		if g.Kind == memcheck.Multiple && !isPowerOfTwo(g.Test.Limit, 1<<30) {
			return false
		}
	default:
		return false
	}
	return !slices.ContainsFunc(termsOf(g), func(t memcheck.Term) bool {
		return !t.Reg.IsGPR() || t.Ext > regstate.Sign32 || t.Ext == regstate.Whole && t.Bias != 0
	})
}

// termsOf returns the terms of all a guard's expressions.
func termsOf(g *memcheck.Guard) []memcheck.Term {
	switch g.Kind {
	case memcheck.Range:
		terms := slices.Concat(g.Span.Start.Terms, g.Span.Length.Terms)
		if sweep := g.Span.Sweep; sweep != nil {
			return slices.Concat(terms, sweep.Steps.Terms, sweep.Stride.Terms)
		}
		return terms
	case memcheck.AtMost, memcheck.Multiple:
		return g.Test.Value.Terms
	}
	return nil
}

func isPowerOfTwo(n, limit uint64) bool { return bits.OnesCount64(n) == 1 && n <= limit }

func fits32(n int64) bool { return n == int64(int32(n)) }
