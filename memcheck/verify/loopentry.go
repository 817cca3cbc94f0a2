package verify

import (
	"math/bits"
	"slices"

	"hoist/memcheck"
	"hoist/x86/cfg"
)

// A loopEntry is an edge into a loop, with what its guards have proved once all have passed.
type loopEntry struct {
	*proof
	loopEntryKey
	claims    []claim
	multiples multiples
	bounds    []bound // the first is no bound: it serves for what does not step
}

type loopEntryKey struct {
	entryEdge
	outer *loopEntry // by which an enclosing loop was entered, if its guards are known to hold
}

type entryEdge struct {
	loop cfg.LoopID
	from cfg.BlockID
}

func (p *proof) loopEntryBy(in entryEdge, outer *loopEntry) *loopEntry {
	key := loopEntryKey{in, outer}
	if e := p.loopEntries[key]; e != nil {
		return e
	}
	first, end := p.guardsOn(in)
	p.loopEntries[key] = p.newLoopEntry(key, p.claims[first:end])
	return p.loopEntries[key]
}

func (p *proof) newLoopEntry(key loopEntryKey, claims []claim) *loopEntry {
	e := &loopEntry{proof: p, loopEntryKey: key, bounds: []bound{{test: cfg.NoBlock}}}
	for _, c := range claims {
		c.subject, c.length, c.steps, c.stride = p.simplify(c.subject), p.simplify(c.length), p.simplify(c.steps), p.simplify(c.stride)
		if e.claims = append(e.claims, c); c.Kind == memcheck.Multiple || c.Kind == memcheck.Align {
			e.multiples = p.withClaim(e.multiples, &c)
		}
	}
	e.findBounds()
	return e
}

func (p *proof) guardsOn(in entryEdge) (first, end int) {
	return p.guardsAt(p.fn.Blocks[p.loops.Loops[in.loop].Header].First, in.from)
}

// isDead reports whether some guard here can never pass.
func (e *loopEntry) isDead() bool {
	return slices.ContainsFunc(e.claims, func(c claim) bool {
		if c.Kind == memcheck.Multiple {
			r, known := e.residue(e.multiples, c.subject, bits.TrailingZeros64(c.Test.Limit))
			return known && r != 0
		}
		a := e.arcOf(c.subject)
		return c.Kind == memcheck.AtMost && !a.has(0) && a.first > c.Test.Limit
	})
}

// where is arcOf, helped by the AtMost guards here and further out.
func (e *loopEntry) where(v value) arc {
	a := e.arcOf(v)
	if v.isConstant() {
		return a
	}
	for _, c := range e.claims {
		if c.Kind == memcheck.AtMost && c.subject.root == v.root {
			a = a.common(arc{uint64(v.offset - c.subject.offset), c.Test.Limit})
		}
	}
	if e.outer != nil {
		a = a.common(e.outer.where(e.outer.restate(v)))
	}
	return a
}

// residueOf is residue, helped by the guards here and further out.
func (e *loopEntry) residueOf(v value, bits int) (int64, bool) {
	r, known := e.residue(e.multiples, v, bits)
	if !known && e.outer != nil {
		return e.outer.residueOf(e.outer.restate(v), bits)
	}
	return r, known
}

// restate returns an equal value in terms of what holds on the edge, if it finds one.
func (e *loopEntry) restate(v value) value {
	for _, t := range e.bounds {
		if restated := (&evolution{loopEntry: e, bound: t}).atEntry(v); e.invariant(restated) {
			return restated
		}
	}
	return v
}
