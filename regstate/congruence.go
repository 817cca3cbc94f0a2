package regstate

import "hoist/internal/reuse"

// Congruence says that a value is Core plus something whose alignment is Rest. So whatever is
// learnt about the alignment of one core serves every pointer that steps from it.
type Congruence struct {
	Core Value
	Rest Alignment
}

// Congruence returns the earliest value that settles v's alignment.
func (s *State) Congruence(v Value) Congruence {
	if len(s.congruences) == 0 {
		s.congruences = reuse.Zeroed(s.congruences, len(s.nodes))
		// Cycles must be cut at their headers, outermost first.
		for i := range s.Loops.Loops {
			for _, phi := range s.row(s.in, s.Loops.Loops[i].Header) {
				if phi != unnamed {
					s.congruence(phi, 0)
				}
			}
		}
	}
	return s.congruence(v, 0)
}

func (s *State) congruence(v Value, depth int) Congruence {
	const maxDepth = 200
	for Value(len(s.congruences)) <= v {
		s.congruences = append(s.congruences, Congruence{})
	}
	c := s.congruences[v]
	if c.Rest.Modulus == 0 {
		c = Congruence{v, alignmentOf(0)}
		s.congruences[v] = c // stands for v within a cycle
		if depth < maxDepth {
			if found := s.findCongruence(v, depth+1); found.Rest.Modulus > 1 {
				c = found
			}
		}
	}
	for c.Core != v && s.congruences[c.Core].Core != c.Core {
		earlier := s.congruences[c.Core]
		c = Congruence{earlier.Core, earlier.Rest.Plus(c.Rest)}
	}
	s.congruences[v] = c
	return c
}

func (s *State) findCongruence(v Value, depth int) (c Congruence) {
	switch n := s.nodes[v]; n.Op {
	case OpLinear:
		term, other := n.Base, s.Alignment(n.Index).Times(n.Scale)
		if base := s.Alignment(n.Base); n.Scale == 1 && base.Modulus > other.Modulus {
			term, other = n.Index, base
		}
		if other.Modulus == 1 && n.Const != 0 {
			term, other = n.Root, alignmentOf(0)
		}
		c = s.congruence(term, depth)
		c.Rest = c.Rest.Plus(other).Plus(alignmentOf(n.Const))
	case OpSelect:
		c = s.congruence(n.Base, depth).meet(s.congruence(n.Index, depth))
	case OpPhi:
		return s.phiCongruence(v, depth)
	}
	return c
}

func (c Congruence) meet(d Congruence) Congruence {
	if c.Core != d.Core {
		return Congruence{c.Core, Unaligned}
	}
	return Congruence{c.Core, c.Rest.meet(d.Rest)}
}

func (s *State) phiCongruence(phi Value, depth int) (c Congruence) {
	steps := alignmentOf(0)
	for _, pred := range s.Func.Blocks[s.nodes[phi].Block].Preds {
		v, ok := s.Incoming(phi, pred)
		if !ok {
			return Congruence{}
		}
		switch in := s.congruence(v, depth); {
		case in.Core == phi:
			steps = steps.meet(in.Rest)
		case c.Rest.Modulus == 0:
			c = in
		default:
			c = c.meet(in)
		}
	}
	if c.Rest.Modulus == 0 {
		return c
	}
	return Congruence{c.Core, c.Rest.Plus(steps)}
}
