package verify

import (
	"fmt"
	"slices"

	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/cfg"
)

// maxFacts bounds each kind of knowledge, and so the work for each block.
const maxFacts = 256

// knowledge is what holds at a point of the fast copy, however control came there.
type knowledge struct {
	addressable spans
	multiples   multiples
	noCode      claimed
	intact      []cfg.LoopID // the loops around here since whose entry nothing was freed or resumed, outermost first
}

func (k *knowledge) clone() *knowledge {
	return &knowledge{slices.Clone(k.addressable), slices.Clone(k.multiples), slices.Clone(k.noCode), slices.Clone(k.intact)}
}

// resume leaves only what holds when control comes from the exact copy.
func (k *knowledge) resume() {
	*k = knowledge{}
}

func (k *knowledge) free() { k.addressable, k.noCode, k.intact = nil, nil, nil }

// meet leaves only what other knows too, and reports whether that is less.
func (k *knowledge) meet(other *knowledge) bool {
	old := *k
	*k = knowledge{
		k.addressable.common(other.addressable),
		shared(k.multiples, other.multiples), k.noCode.common(other.noCode), shared(k.intact, other.intact),
	}
	return !slices.Equal(old.addressable, k.addressable) ||
		!slices.Equal(old.noCode, k.noCode) || len(old.multiples) != len(k.multiples) || len(old.intact) != len(k.intact)
}

// shared overwrites a. Most of both lists comes from before their paths parted.
func shared[T comparable](a, b []T) []T {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	rest := slices.DeleteFunc(a[same:], func(x T) bool { return !slices.Contains(b[same:], x) })
	return a[:same+len(rest)]
}

// A dataflow carries knowledge through the function. It takes the claims of guards on trust, unless
// it is checking: then it records the first claim or access that what came before does not prove.
type dataflow struct {
	*proof
	atStart  []*knowledge // by block; nil until an edge has reached it
	changed  []bool       // by block
	reused   spans        // the bytes of the accesses that rely on the guards of others
	recent   []span       // the latest claims
	checking bool
	err      error
}

// checkCoverage finds what is known everywhere, and then checks each guard and each access.
func (p *proof) checkCoverage() error {
	w := dataflow{proof: p, atStart: make([]*knowledge, len(p.fn.Blocks)), changed: make([]bool, len(p.fn.Blocks))}
	for _, e := range p.fn.Entries {
		w.atStart[e.Block], w.changed[e.Block] = &knowledge{}, true
	}
	for i, a := range p.plan.Accesses {
		if a.Address.Fate == memcheck.Covered {
			w.reused = w.reused.with(p.bytesOf(i))
		}
	}
	for slices.Contains(w.changed, true) {
		for _, b := range p.dom.Order {
			if w.changed[b] {
				w.changed[b] = false
				w.block(b)
			}
		}
	}
	w.checking = true
	for _, b := range p.dom.Order {
		if w.block(b); w.err != nil {
			break
		}
	}
	return w.err
}

func (w *dataflow) reject(id cfg.InstID, format string, args ...any) {
	if w.err == nil {
		w.err = w.flaw(id, format, args...)
	}
}

func (w *dataflow) block(b cfg.BlockID) {
	block, k := &w.fn.Blocks[b], w.atStart[b].clone()
	w.reenter(k, b)
	for id := block.First; id < block.End; id++ {
		if w.plan.Points[id].Resume {
			k.resume()
		}
		for i, end := w.guardsAt(id, cfg.NoBlock); i < end; i++ {
			w.pass(k, &w.claims[i], id)
		}
		for i := w.firstAccess[id]; w.checking && i < w.firstAccess[id+1]; i++ {
			w.checkAccess(k, b, i)
			w.checkAlignment(k, i)
			w.checkInvalidation(k, b, i)
		}
		if w.checking {
			w.checkBounds(k, b, id)
		}
		if w.mayFree(id) {
			k.free()
		}
	}
	for _, succ := range block.Succs {
		w.edge(k.clone(), b, succ)
	}
}

// reenter accounts for control that comes from the exact copy through a Reentry.
func (w *dataflow) reenter(k *knowledge, b cfg.BlockID) {
	first := w.fn.Blocks[b].First
	if guards, exists := w.reentries[first]; exists {
		returning := k.clone()
		returning.resume()
		for i := range guards {
			w.pass(returning, new(w.evaluate(&guards[i], w.start[b])), first)
		}
		k.meet(returning)
	}
}

func (w *dataflow) edge(k *knowledge, from, to cfg.BlockID) {
	first := w.fn.Blocks[to].First
	for i, end := w.guardsAt(first, from); i < end; i++ {
		w.pass(k, &w.claims[i], first)
	}
	k.intact = slices.DeleteFunc(k.intact, func(loop cfg.LoopID) bool { return !w.loops.Contains(loop, to) })
	if loop := w.loops.Of[to]; w.enters(loop, from, to) && len(k.intact) < maxNesting {
		k.intact = append(k.intact, loop)
	}
	k.addressable = w.carrySpans(k.addressable, from, to)
	k.noCode = slices.DeleteFunc(k.noCode, func(s span) bool { return s.root.isPhiOf(to) })
	k.multiples = w.carryMultiples(k.multiples, from, to)
	if w.atStart[to] == nil {
		w.atStart[to], w.changed[to] = k, true
	} else if w.atStart[to].meet(k) {
		w.changed[to] = true
	}
}

// enters reports whether an edge leads into a loop that has no way in but its header.
func (p *proof) enters(loop cfg.LoopID, from, to cfg.BlockID) bool {
	return loop != cfg.NoLoop && p.loops.Loops[loop].Header == to && !p.loops.Loops[loop].Irreducible && !p.loops.Contains(loop, from)
}

// carrySpans restates a set for the far end of an edge, where the phis take new values. Facts about
// other atoms cannot go stale: the first path to an atom's definition has none, so no meet does.
func (p *proof) carrySpans(set spans, from, to cfg.BlockID) spans {
	if p.isBackEdge(from, to) { // a stepping pointer would shrink its span for as many rounds as it has bytes
		return slices.DeleteFunc(set, func(s span) bool { return s.root.isPhiOf(to) })
	}
	var renamed spans
	for i, v := range p.start[to] {
		if old := p.end[from][i]; len(set) > 0 && v.root.isPhiOf(to) {
			for _, s := range set.about(old.root) {
				renamed = append(renamed, p.spanAt(v.shifted(s.lo-old.offset), s.hi-s.lo))
			}
		}
	}
	set = slices.DeleteFunc(set, func(s span) bool { return s.root.isPhiOf(to) })
	for _, s := range renamed {
		set = set.with(s)
	}
	return set
}

func (p *proof) carryMultiples(known multiples, from, to cfg.BlockID) multiples {
	if p.plan.Points[p.fn.Blocks[to].First].Resume {
		return nil
	}
	carried := slices.DeleteFunc(slices.Clone(known), func(m multiple) bool { return m.root.isPhiOf(to) })
	for i, v := range p.start[to] {
		for bits := 1; bits <= granuleBits && v.root.isPhiOf(to); bits++ {
			if r, ok := p.residue(known, p.end[from][i], bits); ok {
				carried = p.withMultiple(carried, v.shifted(-r), bits)
			}
		}
	}
	return carried
}

// pass learns the claim of a guard that stands before instruction id.
func (w *dataflow) pass(k *knowledge, c *claim, id cfg.InstID) {
	switch c.Kind {
	case memcheck.Probe:
		if w.checking {
			w.checkProbe(k, c, id)
		}
		if !c.ByValue {
			w.learn(k, w.spanAt(c.subject, int64(c.Size)))
		}
	case memcheck.Align, memcheck.Multiple:
		if k.multiples = w.withClaim(k.multiples, c); len(k.multiples) > maxFacts*granuleBits { // a claim gives a fact for each bit
			k.multiples = slices.Delete(k.multiples, maxFacts, 2*maxFacts) // keeps the first and the latest
		}
	case memcheck.Range:
		if w.checking && c.Span.Certain && !w.touchesBothEnds(c) {
			w.reject(id, "the ends of %q are not certain to be accessed", c.Guard)
		}
		if n := c.length.offset; c.Span.Sweep == nil && c.length.isConstant() && 0 < n && n < maxLength {
			if w.learn(k, w.spanAt(c.subject, n)); w.plan.Invalidation != memcheck.ByProtection {
				k.noCode = k.noCode.with(w.spanAt(c.subject, n))
			}
		}
	case memcheck.NoCode:
		k.noCode = k.noCode.with(w.spanAt(c.subject, int64(c.Size)))
	}
}

// learn adds a claim. If that makes too many, it keeps those that are recent or will be reused.
func (w *dataflow) learn(k *knowledge, s span) {
	k.addressable = k.addressable.with(s)
	if w.recent = append(w.recent, s); len(w.recent) > maxFacts/4 {
		w.recent = w.recent[1:]
	}
	if len(k.addressable) <= maxFacts {
		return
	}
	kept := k.addressable.common(w.reused)
	kept = kept[:min(len(kept), maxFacts/2)]
	for _, s := range w.recent {
		if k.addressable.covers(s) {
			kept = kept.with(s)
		}
	}
	k.addressable = kept
}

func (w *dataflow) checkAccess(k *knowledge, b cfg.BlockID, i int) {
	a, listed := &w.accesses[i], &w.plan.Accesses[i]
	bytes := w.bytesOf(i)
	plain := staysInOperand(a)
	switch listed.Address.Fate {
	case memcheck.InPlace:
	case memcheck.Discharged:
		if !w.outsideHeap(i) {
			w.reject(listed.Inst, "the %s is discharged, but may be in the heap", describe(a))
		}
	case memcheck.Guarded, memcheck.Covered:
		if !plain || !w.unpoisoned[i] && !k.addressable.covers(bytes) && !w.isTestedByValue(k, i) && !w.inRange(k.intact, b, i) && !w.inTable(k.addressable, i) {
			w.reject(listed.Inst, "on some path, no claim that still holds covers the %s", describe(a))
		}
	default:
		if !w.plan.OnlyInvalidation {
			w.reject(listed.Inst, "the %s has no address check", describe(a))
		}
	}
}

func describe(a *x86.Access) string {
	if a.Write {
		return fmt.Sprintf("write of %d bytes", a.Size)
	}
	return fmt.Sprintf("read of %d bytes", a.Size)
}

// staysInOperand reports whether an access touches nothing but the Size bytes at Mem.
func staysInOperand(a *x86.Access) bool {
	return a.Shape == x86.Plain || a.Shape == x86.Masked || a.Shape == x86.Compressed
}
