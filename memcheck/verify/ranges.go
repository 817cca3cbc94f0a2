package verify

import (
	"math"
	"slices"

	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/cfg"
)

const (
	// maxLength bounds each margin of a range, so that with the travels between them they cannot wrap.
	maxLength = 1 << 47
	// maxNesting and maxRegions bound the search for a proof.
	maxNesting = 16
	maxRegions = 256
)

// A region holds the bytes of an access over all the iterations of some loops. It is the length
// bytes at start, moved by the step in each iteration of one loop. What the other loops add is in
// start and length. Atoms that move in ways unknown stay in start, where only their bounds help.
type region struct {
	start, length value
	step          value // zero if there is no such loop
	bound         bound
}

// inRange reports whether a Range guard holds an access, by whichever edges its loops were entered.
func (p *proof) inRange(loops []cfg.LoopID, b cfg.BlockID, access int) bool {
	var coveredFrom func(level int, edges []entryEdge) bool
	coveredFrom = func(level int, edges []entryEdge) bool {
		if level < 0 {
			return false
		}
		loop := loops[level]
		for _, from := range p.fn.Blocks[p.loops.Loops[loop].Header].Preds {
			wider := append([]entryEdge{{loop, from}}, edges...)
			if !p.loops.Contains(loop, from) && !p.holds(wider, b, access) && !coveredFrom(level-1, wider) {
				return false
			}
		}
		return true
	}
	return coveredFrom(len(loops)-1, nil)
}

// inTable reports whether an access stays in one of some spans, by the bounds of its index alone.
func (p *proof) inTable(set spans, access int) bool {
	size := int64(p.accesses[access].Size)
	return slices.ContainsFunc(set, func(s span) bool {
		index := p.simplify(p.minus(p.addresses[access], s.root.value()))
		return s.hi-s.lo >= size && p.arcOf(index).within(between(s.lo, s.hi-size))
	})
}

// holds reports whether a guard on the first of some edges, each into a loop inside the last, holds
// an access in block b.
func (p *proof) holds(edges []entryEdge, b cfg.BlockID, access int) bool {
	if first, end := p.guardsOn(edges[0]); first == end {
		return false
	}
	var e *loopEntry
	for _, in := range edges {
		if e = p.loopEntryBy(in, e); e.isDead() {
			return true
		}
	}
	regions := e.widen([]region{p.regionOf(access)}, b)
	for e.outer != nil {
		e = e.outer
		regions = e.widen(regions, b)
	}
	for _, r := range regions {
		for i := range e.claims {
			if _, _, ok := e.margins(&e.claims[i], r); ok {
				return true
			}
		}
	}
	return false
}

func (p *proof) regionOf(access int) region {
	return region{start: p.simplify(p.addresses[access]), length: constant(int64(p.accesses[access].Size))}
}

// widen turns regions for one iteration into regions for all, in each way that it can.
func (e *loopEntry) widen(regions []region, b cfg.BlockID) (wider []region) {
	add := func(r region) {
		if len(wider) < maxRegions && !slices.Contains(wider, r) {
			wider = append(wider, r)
		}
	}
	for _, r := range regions {
		add(r)
		for _, t := range e.bounds {
			e.widenBy(r, t, add)
			if t.early = 1; t.test != cfg.NoBlock && t.test != b && e.dom.Dominates(t.test, b) {
				e.widenBy(r, t, add)
			}
		}
	}
	return wider
}

func (e *loopEntry) widenBy(r region, t bound, yield func(region)) {
	m := evolution{loopEntry: e, bound: t}
	start, step := m.evolve(r.start, false)
	r.start, r.length, r.step, r.bound.reach = start, m.atEntry(r.length), m.atEntry(r.step), m.atEntry(r.bound.reach)
	if step == (value{}) {
		yield(r)
		return
	}
	if r.step == (value{}) && t.test != cfg.NoBlock {
		yield(region{r.start, r.length, step, t})
	}
	if travel, down, ok := e.travel(t, step); ok {
		if r.length = e.plus(r.length, 1, travel); down {
			r.start = e.minus(r.start, travel)
		}
		yield(r)
	}
}

// margins returns how many bytes of a claim's range lie below and above a region, and whether
// neither can be negative.
func (e *loopEntry) margins(c *claim, r region) (below, above value, ok bool) {
	if c.Kind != memcheck.Range || !e.sweepsOver(c, r) {
		return below, above, false
	}
	below = e.minus(r.start, c.subject)
	above = e.minus(e.minus(c.length, r.length), below)
	return below, above, e.where(below).within(upTo(maxLength)) && e.where(above).within(upTo(maxLength))
}

// sweepsOver reports whether a claim's sweep cannot wrap, and goes as far as a region's steps.
func (e *loopEntry) sweepsOver(c *claim, r region) bool {
	sweep, still := c.Span.Sweep, r.step == value{}
	if sweep == nil {
		return still
	}
	if e.where(c.steps).max()>>sweep.Shift > maxIterations || e.where(c.stride).max() > maxStride {
		return false
	}
	step := c.stride
	if sweep.Down {
		step = e.times(-1, step)
	}
	return still || r.step == step && e.countsAsFar(c.steps, sweep.Shift, r.bound)
}

// countsAsFar reports whether steps>>shift is at least the number of a bound's last iteration.
// It is, if steps is the bound's reach times at least (1<<shift)/unit, and nothing wraps.
func (e *loopEntry) countsAsFar(steps value, shift uint8, t bound) bool {
	const maxShift = 60
	if shift > maxShift {
		return false
	}
	scale := (1<<shift + t.unit - 1) / t.unit
	product := arc{}.plus(scale, upTo(t.most))
	surplus := e.plus(steps.shifted(t.early<<shift), -scale, t.reach)
	return product.within(upTo(math.MaxUint64-maxLength)) && e.where(surplus).within(upTo(maxLength))
}

// touchesBothEnds reports whether a Range guard stands before a loop that runs to its end, and
// whose first and last iterations access the ends of the range.
func (p *proof) touchesBothEnds(c *claim) bool {
	header := p.fn.BlockOf(c.Inst)
	loop := p.loops.Of[header]
	if c.From == cfg.NoBlock || !p.enters(loop, c.From, header) {
		return false
	}
	e := p.loopEntryBy(entryEdge{loop, c.From}, nil)
	return e.touchesBothEnds(&e.claims[slices.IndexFunc(e.claims, func(d claim) bool { return d.Guard == c.Guard })])
}

func (e *loopEntry) touchesBothEnds(own *claim) bool {
	p, loop := e.proof, e.loop
	if !e.runsToCompletion() {
		return e.isDead()
	}
	var first, last bool
	for b := p.latchDominator(loop); b != cfg.NoBlock && p.loops.Contains(loop, b); b = p.dom.Idom[b] {
		for i := p.firstAccess[p.fn.Blocks[b].First]; i < p.firstAccess[p.fn.Blocks[b].End]; i++ {
			for _, r := range e.widen([]region{p.regionOf(i)}, b) {
				below, above, ok := e.margins(own, r)
				ok = ok && p.accesses[i].Shape == x86.Plain
				first, last = first || ok && below == value{}, last || ok && above == value{}
			}
		}
	}
	return first && last || e.isDead()
}

// runsToCompletion reports whether only one test can end the loop, at the end of an iteration, and
// nothing can interrupt one.
func (e *loopEntry) runsToCompletion() bool {
	l, exits := &e.loops.Loops[e.loop], e.loops.Exits(e.loop)
	for _, edge := range exits {
		x, counted := e.exitAt(edge.From)
		first, _ := e.exitAt(exits[0].From)
		if !slices.Contains(l.Latches, edge.From) || len(exits) > 1 && (!counted || e.canonical(x) != e.canonical(first)) {
			return false
		}
	}
	for _, b := range l.Blocks {
		for id := e.fn.Blocks[b].First; id < e.fn.Blocks[b].End; id++ {
			if e.interrupts(id) || e.fn.Blocks[b].Exit != cfg.NoExit {
				return false
			}
		}
	}
	return len(exits) == len(l.Latches)
}

// latchDominator returns the last block that dominates all the latches of a loop.
func (p *proof) latchDominator(loop cfg.LoopID) cfg.BlockID {
	latches := p.loops.Loops[loop].Latches
	b := latches[0]
	for _, latch := range latches {
		for !p.dom.Dominates(b, latch) {
			b = p.dom.Idom[b]
		}
	}
	return b
}
