package verify

import (
	"slices"

	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/cfg"
)

// claimed holds spans that have no code. Unlike in a set of addressable spans, nothing follows for the gap between two.
type claimed []span

func (c claimed) covers(s span) bool {
	return slices.ContainsFunc(c, func(t span) bool { return t.root == s.root && t.lo <= s.lo && s.hi <= t.hi })
}

// with keeps the first claims and the latest, if there are too many.
func (c claimed) with(s span) claimed {
	if c.covers(s) {
		return c
	}
	if len(c) >= 4*maxFacts {
		c = slices.Delete(c, maxFacts, 2*maxFacts)
	}
	return append(c, s)
}

// common returns the spans of each list that the other covers.
func (c claimed) common(other claimed) (both claimed) {
	for _, pair := range [...][2]claimed{{c, other}, {other, c}} {
		for _, s := range pair[0] {
			if pair[1].covers(s) && !both.covers(s) {
				both = append(both, s)
			}
		}
	}
	return both
}

// checkInvalidation requires that access i, of block b, cannot touch code unnoticed.
func (w *dataflow) checkInvalidation(k *knowledge, b cfg.BlockID, i int) {
	a, listed := &w.accesses[i], &w.plan.Accesses[i]
	switch fate := listed.Invalidation.Fate; {
	case !w.plan.Invalidation.Covers(a) || fate == memcheck.InPlace:
	case fate == memcheck.Discharged:
		if !w.outsideCode(i) {
			w.reject(listed.Inst, "the %s has no invalidation check, but may touch code", describe(a))
		}
	case fate == memcheck.Guarded || fate == memcheck.Covered:
		if !staysInOperand(a) || !k.noCode.covers(w.bytesOf(i)) && !w.inRange(k.intact, b, i) && !w.inTable(spans(k.noCode), i) {
			w.reject(listed.Inst, "on some path, no claim that still holds keeps the %s from code", describe(a))
		}
	default:
		w.reject(listed.Inst, "the %s has no invalidation check", describe(a))
	}
}

// outsideCode reports whether an access is on the stack, thread-local, or at a fixed place of the image that is in no function.
func (p *proof) outsideCode(access int) bool {
	a, addr := &p.accesses[access], p.addresses[access]
	if a.Mem.Seg != x86.NoSeg || a.Mem.Base == x86.RSP {
		return true
	}
	if !p.inImage(addr) {
		o := p.originOf(addr)
		return !o.anywhere && !o.image
	}
	bytes := cfg.Range{Start: x86.Addr(addr.offset), End: x86.Addr(addr.offset) + x86.Addr(a.Size)}
	for at := bytes.Start; at < bytes.End; at++ {
		if p.prog.FuncAt(at) != nil || !p.prog.Image.Span().Contains(at) {
			return false
		}
	}
	return staysInOperand(a) && len(p.prog.Padding(bytes)) == 0
}
