package verify

import (
	"slices"

	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/cfg"
)

// The choice of a bound's object is trusted. What is proved is that its tests keep the access in its
// extents, that a bound which a copy leaves out cannot fail, and that a loop accesses all the span that is checked for it.

// listBounds rejects bounds that are not well formed.
func (p *proof) listBounds() error {
	p.firstBound = make([]int, 1, len(p.fn.Insts)+1)
	bounds, next := p.plan.Bounds, 0
	for id := range cfg.InstID(len(p.fn.Insts)) {
		for ; next < len(bounds) && bounds[next].Inst == id; next++ {
			b := &bounds[next]
			onAccess := b.From == cfg.NoBlock && b.Origin >= int32(p.firstAccess[id]) && b.Origin < int32(p.firstAccess[id+1])
			switch {
			case b.From != cfg.NoBlock && !p.isPlainEdge(b.From, id):
				return p.flaw(id, "%q stands on an edge that cannot hold it", b)
			case b.Regs().Len() > memcheck.MaxGuardRegs || slices.ContainsFunc(b.Premises, func(g memcheck.Guard) bool { return g.Test == nil || !wellFormed(&g) }),
				len(b.Extents) > 0 && (!onAccess || int(b.Size) != p.accesses[b.Origin].Size), len(b.Extents) == 0 && b.Fate != memcheck.InPlace:
				return p.flaw(id, "%q is malformed", b)
			}
		}
		p.firstBound = append(p.firstBound, next)
	}
	if next < len(bounds) {
		return p.flaw(0, "a bound is out of order")
	}
	return nil
}

// readByBounds returns the registers that the bounds in one place read.
func (p *proof) readByBounds(id cfg.InstID, from cfg.BlockID) (regs x86.RegSet) {
	for i := p.firstBound[id]; i < p.firstBound[id+1]; i++ {
		if b := &p.plan.Bounds[i]; b.From == from {
			regs |= b.Regs()
		}
	}
	return regs
}

// observeBounds evaluates the tests of the instruction's bounds.
func (m *machine) observeBounds() {
	for i := m.firstBound[m.id]; i < m.firstBound[m.id+1]; i++ {
		m.extentTests[i] = m.extentTests[i][:0]
		for _, e := range m.plan.Bounds[i].Extents {
			m.extentTests[i] = append(m.extentTests[i], m.evaluate(&memcheck.Guard{Kind: memcheck.AtMost, Test: &e.Test}, m.vars).subject)
		}
	}
}

func (p *proof) startOf(e memcheck.Extent) value {
	const returnAddress = 8
	switch {
	case e.InFrame:
		return term{kind: frameBase}.value().shifted(e.Low + returnAddress)
	case p.prog.Image.PositionIndependent():
		return term{kind: imageBase}.value().shifted(e.Low)
	}
	return constant(e.Low)
}

// checkBounds proves the bounds before an instruction of block at, and on the edges that lead to it.
func (w *dataflow) checkBounds(k *knowledge, at cfg.BlockID, id cfg.InstID) {
	for i := w.firstBound[id]; i < w.firstBound[id+1]; i++ {
		b := &w.plan.Bounds[i]
		for j, e := range b.Extents {
			if !w.testKeepsWithin(w.extentTests[i][j], b, e) {
				w.reject(id, "the test of %q lets the access leave %v", b, e)
			}
		}
		switch loop := w.loops.Of[at]; {
		case b.From != cfg.NoBlock && !w.sweepsAll(b):
			w.reject(id, "the ends of %q are not certain to be accessed", b)
		case b.Fate == memcheck.InPlace:
		case b.Fate == memcheck.Covered && w.repeats(i, at):
		case b.Fate == memcheck.Guarded && slices.Contains(k.intact, loop) && w.staysInLoop(b, at, true):
		case b.Fate == memcheck.Discharged && (w.staysByIndex(b) || loop != cfg.NoLoop && w.staysInLoop(b, at, false)):
		default:
			w.reject(id, "nothing proves %q, which is %v", b, b.Fate)
		}
	}
}

// testKeepsWithin reports whether the access's offset in an extent is a multiple of the tested value, plus a
// constant that leaves room for the access at both ends.
func (p *proof) testKeepsWithin(tested value, b *memcheck.Bound, e memcheck.Extent) bool {
	offset := p.minus(p.addresses[b.Origin], p.startOf(e))
	return e.Test.Limit < maxLength && slices.ContainsFunc([]int64{1, 2, 4, 8}, func(scale int64) bool {
		rest := p.simplify(p.plus(offset, -scale, tested))
		return rest.isConstant() && rest.offset >= 0 && rest.offset+scale*int64(e.Test.Limit) <= e.High-e.Low-int64(b.Size)
	})
}

// repeats reports whether an earlier bound of the block checks the same bytes in place, against the same extents.
func (p *proof) repeats(i int, at cfg.BlockID) bool {
	b := &p.plan.Bounds[i]
	return slices.ContainsFunc(p.plan.Bounds[p.firstBound[p.fn.Blocks[at].First]:i], func(old memcheck.Bound) bool {
		return old.Fate == memcheck.InPlace && old.By == b.By && old.Size == b.Size && len(old.Extents) > 0 && p.addresses[old.Origin] == p.addresses[b.Origin] &&
			p.startOf(old.Extents[0]) == p.startOf(b.Extents[0]) && old.Extents[0].High == b.Extents[0].High
	})
}

func (p *proof) staysByIndex(b *memcheck.Bound) bool {
	e := b.Extents[0]
	room := e.High - e.Low - int64(b.Size)
	return room >= 0 && p.arcOf(p.simplify(p.minus(p.addresses[b.Origin], p.startOf(e)))).within(between(0, room))
}

// staysInLoop reports whether an access stays in its first extent in every iteration of the loop of its block,
// with the help of the guards on the way in or without.
func (p *proof) staysInLoop(b *memcheck.Bound, at cfg.BlockID, guarded bool) bool {
	loop, extent := p.loops.Of[at], b.Extents[0]
	whole := claim{Guard: &memcheck.Guard{Kind: memcheck.Range, Span: &memcheck.Span{}}, subject: p.startOf(extent), length: constant(extent.High - extent.Low)}
	header := p.loops.Loops[loop].Header
	return p.fn.EntryAt(header) == nil && !slices.ContainsFunc(p.fn.Blocks[header].Preds, func(from cfg.BlockID) bool {
		if p.loops.Contains(loop, from) {
			return false
		}
		e := p.loopEntryBy(entryEdge{loop, from}, nil)
		if !guarded {
			e = p.newLoopEntry(e.loopEntryKey, nil)
		}
		return !p.enters(loop, from, header) || !e.isDead() && !slices.ContainsFunc(e.widen([]region{p.regionOf(int(b.Origin))}, at), func(r region) bool {
			_, _, within := e.margins(&whole, r)
			return within
		})
	})
}

// sweepsAll reports whether a bound stands before a loop that, given its premises, accesses both ends of its span.
func (p *proof) sweepsAll(b *memcheck.Bound) bool {
	header := p.fn.BlockOf(b.Inst)
	loop := p.loops.Of[header]
	if !p.enters(loop, b.From, header) {
		return false
	}
	var claims []claim
	span := memcheck.Guard{Kind: memcheck.Range, Span: &memcheck.Span{Start: b.Operands[0], Length: b.Operands[1], Sweep: b.Sweep}}
	for _, g := range append(slices.Clone(b.Premises), span) {
		claims = append(claims, p.evaluate(&g, p.end[b.From]))
	}
	e := p.newLoopEntry(loopEntryKey{entryEdge: entryEdge{loop, b.From}}, claims)
	return e.touchesBothEnds(&e.claims[len(claims)-1])
}
