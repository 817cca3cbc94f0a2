package verify

import (
	"math/bits"
	"slices"

	"hoist/x86"
	"hoist/x86/cfg"
)

// The iterations of a loop are numbered from 0. To bound them, it is enough to guess a number T and
// to show that an exit test, which no iteration can avoid, leaves the loop in iteration T. The
// guess needs no trust, and nothing need be known about the iterations before.

// Limits that keep the product of a stride and a number of iterations far from wrapping.
const (
	maxIterations = 1 << 32
	maxStride     = 1 << 25
)

// maxSearchedBlocks is the size up to which a loop is searched for copies of an exit test.
const maxSearchedBlocks = 128

// A bound says that there is no iteration after number T = reach/unit, rounded down.
type bound struct {
	reach value
	most  uint64 // that reach can be
	unit  int64
	test  cfg.BlockID // at whose end iteration T leaves; cfg.NoBlock if this is no bound at all
	early int64       // 1 if it is applied to code after the test, which gets only as far as T-1
}

// travel returns a number that is at least the size of a step times the number of the last
// iteration, if that is linear, and whether the step goes down.
func (e *loopEntry) travel(t bound, step value) (travel value, down, ok bool) {
	reach := t.reach.shifted(-t.early * t.unit)
	if down = step.isConstant() && step.offset < 0; down {
		step.offset = -step.offset
	}
	switch {
	case t.test == cfg.NoBlock || e.where(step).max() > maxStride:
		return travel, down, false
	case step.isConstant():
		return e.times((step.offset+t.unit-1)/t.unit, reach), down, true
	}
	return e.times(reach.offset, step), down, reach.isConstant()
}

// An exit is a test that stays in a loop while counter(i) is before limit, where
// counter(i) = start + i*step, in arithmetic of the given size. If the limit drifts, it is where
// the limit starts, and the step is the counter's less the drift.
type exit struct {
	block                 cfg.BlockID
	counter, start, limit value
	step, drift           int64
	drifting              value // the limit as the test reads it
	size                  uint8
	order                 order
}

// order says what "before" means. If it is not directed, it means unequal.
type order struct{ directed, down, signed, inclusive bool }

func orderOf(stays x86.Cond) (o order, ok bool) {
	switch stays {
	case x86.CondNE:
		return order{}, true
	case x86.CondA, x86.CondAE, x86.CondG, x86.CondGE:
		o.down = true
	case x86.CondB, x86.CondBE, x86.CondL, x86.CondLE:
	default:
		return o, false
	}
	o.directed, o.signed = true, stays >= x86.CondL
	o.inclusive = stays == x86.CondAE || stays == x86.CondGE || stays == x86.CondBE || stays == x86.CondLE
	return o, true
}

func (e *loopEntry) findBounds() {
	var exits []exit
	for _, b := range e.loops.Loops[e.loop].Blocks {
		if x, ok := e.exitAt(b); ok {
			exits = append(exits, x)
		}
	}
	for _, x := range slices.Backward(exits) {
		if e.avoidable(x, exits) {
			continue
		}
		for _, t := range e.candidates(x) {
			if t, ok := e.leavesAfter(x, t); ok && !slices.Contains(e.bounds, t) {
				e.bounds = append(e.bounds, t)
			}
		}
	}
}

// avoidable reports whether an iteration can reach a latch without passing x, or another exit just like it.
func (e *loopEntry) avoidable(x exit, exits []exit) bool {
	loop := &e.loops.Loops[e.loop]
	if e.dom.Dominates(x.block, e.latchDominator(e.loop)) {
		return false
	}
	closed := map[cfg.BlockID]bool{}
	for _, other := range exits {
		closed[other.block] = e.canonical(other) == e.canonical(x)
	}
	var reachesLatch func(b cfg.BlockID) bool
	reachesLatch = func(b cfg.BlockID) bool {
		if closed[b] || !e.loops.Contains(e.loop, b) {
			return false
		}
		closed[b] = true
		return slices.Contains(loop.Latches, b) || slices.ContainsFunc(e.fn.Blocks[b].Succs, reachesLatch)
	}
	return len(loop.Blocks) > maxSearchedBlocks || reachesLatch(loop.Header)
}

// canonical returns what two exits share if they make the same test.
func (e *loopEntry) canonical(x exit) exit {
	if x.block = cfg.NoBlock; x.size == 4 {
		x.counter, x.limit = e.low(x.counter), e.low(x.limit)
	}
	return x
}

// exitAt describes the branch that ends a block, if it is an exit. For a counter of 64 bits that
// is made from narrower ones, leavesAfter has yet to show that those do not wrap.
func (e *loopEntry) exitAt(b cfg.BlockID) (x exit, ok bool) {
	c, stays := e.stayingCondition(b)
	if x.order, ok = orderOf(stays); !ok || c.size < 4 {
		return x, false
	}
	// Of two operands that both move, the counter is the one that comes down.
	if e.invariant(c.left) || !e.invariant(c.right) && x.order.directed && !x.order.down {
		c.left, c.right, x.order.down = c.right, c.left, x.order.directed && !x.order.down
	}
	m := evolution{loopEntry: e, optimistic: true}
	start, step := m.evolve(c.left, c.size == 4)
	x = exit{block: b, counter: c.left, start: start, limit: e.simplify(c.right), step: step.offset, size: c.size, order: x.order}
	if c.size == 8 && !e.invariant(x.limit) {
		limit, drift := m.evolve(c.right, false)
		if !drift.isConstant() || x.order.directed && (!x.order.down || drift.offset < 0 || drift.offset > maxStride) {
			return x, false
		}
		x.drifting, x.limit, x.drift, x.step = c.right, limit, drift.offset, x.step-drift.offset
	}
	inStep := x.step != 0 && -maxStride <= x.step && x.step <= maxStride && (!x.order.directed || x.order.down == (x.step < 0))
	return x, inStep && step.isConstant() && e.invariant(start) && e.invariant(x.limit)
}

// stayingCondition returns a comparison, with a size of zero if there is none, and the condition
// on it under which the end of a block stays in the loop.
func (e *loopEntry) stayingCondition(b cfg.BlockID) (c comparison, stays x86.Cond) {
	block := &e.fn.Blocks[b]
	inside := func(to cfg.BlockID) bool { return to != cfg.NoBlock && e.loops.Contains(e.loop, to) }
	branch := &e.fn.Insts[block.Last()]
	if branch.Op != x86.JCC || inside(block.Taken) == inside(block.Fall) {
		return c, stays
	}
	if c, stays = e.comparisons[b], branch.Cond; inside(block.Fall) {
		stays = stays.Negate()
	}
	switch {
	case stays == x86.CondS:
		return comparison{left: e.minus(c.left, c.right), size: c.size}, x86.CondL
	case stays == x86.CondNS:
		return comparison{left: e.minus(c.left, c.right), size: c.size}, x86.CondGE
	case stays != x86.CondNE && !c.ordered:
		c.size = 0
	}
	return c, stays
}

// stride returns the size of the step, and its sign.
func (x *exit) stride() (stride, sign int64) {
	sign = x.step>>63 | 1
	return sign * x.step, sign
}

// candidates returns bounds that may hold. The distance to the limit is divided by the stride
// either as it is, or by the stride's power of two once an exact division has removed the rest.
func (e *loopEntry) candidates(x exit) (candidates []bound) {
	stride, sign := x.stride()
	distances := []value{e.minus(x.limit, x.start)}
	if x.size == 4 {
		distances = nil
		for _, how := range [...]kind{signExtended, zeroExtended} {
			distances = append(distances, e.minus(e.extend(x.limit, how), e.extend(x.start, how)))
		}
	}
	for _, distance := range distances {
		for _, beyond := range [...]int64{0, stride - 1, stride} {
			for _, unit := range slices.Compact([]int64{stride, stride & -stride}) {
				reach := e.times(inverse(stride/unit), e.times(sign, distance).shifted(beyond))
				candidates = append(candidates, bound{reach: reach, unit: unit, test: x.block})
			}
		}
	}
	return candidates
}

// leavesAfter checks that an exit leaves in the iteration that a bound names, with the counter less
// than a step beyond where it first may. It returns the bound in its simplest form.
func (e *loopEntry) leavesAfter(x exit, t bound) (bound, bool) {
	stride, sign := x.stride()
	if t.most = e.where(t.reach).max(); t.most/uint64(t.unit) > maxIterations {
		return t, false
	}
	factor, dropped := stride/t.unit, t.unit-1 // the most that the division drops
	if t.reach.isConstant() {
		t.most /= uint64(t.unit)
		t.reach, t.unit, factor, dropped = constant(int64(t.most)), 1, stride, 0
	} else if t.unit&dropped == 0 {
		if r, known := e.residueOf(e.times(factor, t.reach), bits.TrailingZeros64(uint64(t.unit))); known {
			t.reach, dropped = t.reach.shifted(-(r * inverse(factor) & dropped)), 0
		}
	}
	// In iteration T the counter is between beyond-factor*dropped and beyond past the limit.
	beyond := e.plus(e.times(sign, e.minus(x.start, x.limit)), factor, t.reach)
	if x.size == 4 {
		beyond = e.low(beyond)
	}
	var needed int64
	if x.order.inclusive {
		needed = 1
	}
	if !beyond.isConstant() || beyond.offset < needed+factor*dropped || beyond.offset >= needed+stride {
		return t, false
	}
	leaves := beyond.offset == 0
	if x.order.directed {
		leaves = e.hasRoom(x, uint64(beyond.offset))
	}
	return t, leaves && e.counterIsAffine(x, t)
}

// hasRoom reports whether a counter can go so far past its limit without wrapping.
func (e *loopEntry) hasRoom(x exit, beyond uint64) bool {
	limit, room := x.limit, anything()
	switch {
	case x.size == 4 && x.order.signed:
		limit, room = e.extend(limit, signExtended), extensionArc(signExtended)
	case x.size == 4:
		limit, room = e.extend(limit, zeroExtended), extensionArc(zeroExtended)
	case x.order.signed:
		room.first = 1 << 63
	}
	if room.width -= beyond; x.order.down {
		room.first += beyond
	}
	room.width -= uint64(x.drift) * maxIterations
	return e.where(limit).within(room)
}

// counterIsAffine checks, up to iteration T, what exitAt assumed.
func (e *loopEntry) counterIsAffine(x exit, t bound) bool {
	m := evolution{loopEntry: e, bound: t}
	start, step := m.evolve(x.counter, x.size == 4)
	if x.drifting != (value{}) {
		if limit, drift := m.evolve(x.drifting, false); limit != x.limit || drift != constant(x.drift) {
			return false
		}
	}
	return start == x.start && step == constant(x.step+x.drift)
}

// inverse returns the number whose wrapping product with an odd one is 1. It finds one bit at a time.
func inverse(odd int64) int64 {
	x := int64(1)
	for bit := 1; bit < 64; bit++ {
		x |= x * odd & (1 << bit)
	}
	return x
}
