package verify

import "hoist/x86/cfg"

// An evolution expresses values as affine functions of the iteration number, up to a bound on it.
type evolution struct {
	*loopEntry
	bound      bound
	optimistic bool // there is no bound yet: assume that no 32-bit counter wraps
	trailing   bool // what is evolved is the next value of some phi, which must not be asked for again
}

// evolve returns start and step such that v = start + i*step in iteration i. The step is invariant.
// Atoms that move in any other way stay in start. If low is set, only the low 32 bits are right.
func (m *evolution) evolve(v value, low bool) (start, step value) {
	if v = m.simplify(v); low {
		v = m.low(v)
	}
	start = constant(v.offset)
	for atom, coef := range m.atoms(v) {
		first, each, ok := m.evolveAtom(atom, low)
		if !ok {
			first, each = atom.value(), value{}
		}
		start, step = m.plus(start, coef, first), m.plus(step, coef, each)
	}
	if low {
		return m.low(start), m.low(step)
	}
	return start, step
}

func (m *evolution) evolveAtom(atom term, low bool) (start, step value, ok bool) {
	switch {
	case atom.isPhiOf(m.loops.Loops[m.loop].Header):
		return m.evolvePhi(atom, low)
	case atom.kind.extends() && !m.invariant(atom.value()):
		start, step = m.evolve(m.nodes[atom.id].x, true)
		start = m.extend(start, atom.kind)
		return start, step, m.invariant(start) && m.staysNarrow(start, step, atom.kind)
	}
	return start, step, false
}

func (m *evolution) evolvePhi(atom term, low bool) (start, step value, ok bool) {
	latches := m.loops.Loops[m.loop].Latches
	next := m.end[latches[0]][atom.index]
	for _, latch := range latches[1:] {
		// Each store to half of a slot leaves its own unknown in the other half.
		if other := m.end[latch][atom.index]; other != next && (!low || m.low(other) != m.low(next)) {
			return start, step, false
		}
	}
	start, step = m.simplify(m.end[m.from][atom.index]), m.minus(next, atom.value())
	if how := next.root.kind; !low && how.extends() && next.offset == 0 {
		step = m.low(step)
		return start, step, m.where(start).within(extensionArc(how)) && m.staysNarrow(start, step, how)
	}
	if step = m.simplify(step); low {
		step = m.low(step)
	}
	if m.invariant(step) || m.trailing {
		return start, step, m.invariant(step)
	}
	// It may take the value that another counter had, and so trail that one by a step.
	leader := *m
	leader.trailing = true
	second, step := leader.evolve(next, low)
	gap := m.minus(m.minus(second, step), start)
	if low {
		gap = m.low(gap)
	}
	return start, step, gap == value{} && m.invariant(second)
}

// staysNarrow reports whether a counter that starts in the range of an extension stays there.
func (m *evolution) staysNarrow(start, step value, how kind) bool {
	const far = 1 << 62 // beyond any travel
	if !step.isConstant() || m.optimistic || step.offset == 0 {
		return step.isConstant()
	}
	allowed := extensionArc(how)
	travel, down, ok := m.travel(m.bound, step)
	if down {
		return ok && m.where(m.minus(start, travel)).within(between(int64(allowed.first), far))
	}
	return ok && m.where(m.plus(start, 1, travel)).within(between(-far, int64(allowed.last())))
}

// atEntry restates v for the edge into the loop, as far as its parts do not move or cancel out.
func (m *evolution) atEntry(v value) value {
	if start, step := m.evolve(v, false); step == (value{}) {
		return start
	}
	return v
}

// invariant reports whether a value that the loop uses stays the same while control is in it.
func (e *loopEntry) invariant(v value) bool {
	defBlock := e.defBlock(v.root)
	return defBlock == cfg.NoBlock || !e.loops.Contains(e.loop, defBlock)
}

// simplify drops the extensions that change nothing, now that phis have bounds.
func (p *proof) simplify(v value) value {
	return p.substitute(v, func(atom term) value {
		if atom.kind.extends() {
			return p.extend(p.nodes[atom.id].x, atom.kind)
		}
		return atom.value()
	})
}
