package verify

// An inference computes a property of atoms on demand. Where a rule depends on itself through a
// loop, it starts from the initial property and is applied until nothing changes.
type inference[T comparable] struct {
	initial T
	rule    func(atom term, old T) T

	cells           map[term]*cell[T]
	unsettled       []*cell[T]
	round           int // zero between questions
	cyclic, changed bool
}

type cell[T any] struct {
	property      T
	round         int
	open, settled bool
}

func newInference[T comparable](initial T, rule func(term, T) T) inference[T] {
	return inference[T]{initial: initial, rule: rule, cells: map[term]*cell[T]{}}
}

func (in *inference[T]) of(atom term) T {
	c := in.cells[atom]
	if c == nil {
		c = &cell[T]{property: in.initial}
		in.cells[atom], in.unsettled = c, append(in.unsettled, c)
	}
	switch {
	case c.settled:
	case in.round == 0:
		in.settle(atom)
	case c.round == in.round:
		in.cyclic = in.cyclic || c.open
	default:
		c.round, c.open = in.round, true
		property := in.rule(atom, c.property)
		in.changed = in.changed || property != c.property
		c.property, c.open = property, false
	}
	return c.property
}

func (in *inference[T]) settle(atom term) {
	for again := true; again; again = in.cyclic && in.changed {
		in.round, in.cyclic, in.changed = in.round+1, false, false
		in.of(atom)
	}
	for _, c := range in.unsettled {
		c.settled = true
	}
	in.round, in.unsettled = 0, in.unsettled[:0]
}
