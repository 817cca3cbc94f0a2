package memssa

import (
	"fmt"
	"slices"

	"hoist/regstate"
	"hoist/x86/cfg"
)

// Position is a place between accesses: just before Accesses(Block)[Index], or at the block's end.
type Position struct {
	Block cfg.BlockID
	Index int
}

// Before returns the position of a definition or use.
func (s *SSA) Before(a *Access) Position {
	return Position{a.Block, slices.Index(s.accesses[a.Block], a)}
}

// End returns the position after the last access of a block.
func (s *SSA) End(b cfg.BlockID) Position { return Position{b, len(s.accesses[b])} }

// Reaching returns the definition, phi or liveOnEntry that v holds at a position.
func (s *SSA) Reaching(v Var, at Position) *Access {
	for ; at.Block != s.root; at = s.End(s.dom.Idom[at.Block]) {
		for _, a := range slices.Backward(s.accesses[at.Block][:at.Index]) {
			if a.Kind == Def && a.Var == v {
				return a
			}
		}
		if phi := s.Phi(at.Block, v); phi != nil {
			return phi
		}
	}
	return s.liveOnEntry
}

// InsertDef adds a definition of v, with the phis that it needs, and renames what it now reaches.
func (s *SSA) InsertDef(at Position, v Var, where *regstate.Descriptor) *Access {
	return s.insert(Def, at, v, where)
}

// InsertUse adds a use of v.
func (s *SSA) InsertUse(at Position, v Var, where *regstate.Descriptor) *Access {
	return s.insert(Use, at, v, where)
}

func (s *SSA) insert(kind Kind, at Position, v Var, where *regstate.Descriptor) *Access {
	a := s.newAccess(kind, v, at.Block, cfg.NoInst)
	a.Where = where
	s.attach(a, at)
	return a
}

// Move moves a definition or use. The position is taken as the blocks are before the move.
func (s *SSA) Move(a *Access, to Position) {
	if from := s.Before(a); from.Block == to.Block && from.Index < to.Index {
		to.Index--
	}
	s.Remove(a)
	s.attach(a, to)
}

// Remove removes a definition or use. Phis stay, even those that become trivial.
func (s *SSA) Remove(a *Access) {
	at := s.Before(a)
	s.accesses[at.Block] = slices.Delete(s.accesses[at.Block], at.Index, at.Index+1)
	if a.Kind == Def {
		s.propagate(a.Var, a.defining, at)
	}
}

// RemovePhi removes a trivial phi: one that has a single input other than itself.
func (s *SSA) RemovePhi(phi *Access) error {
	var only *Access
	for _, input := range phi.incoming {
		if input == phi || input == only {
			continue
		}
		if only != nil {
			return fmt.Errorf("phi %d is not trivial: it merges %d and %d", phi.ID, only.ID, input.ID)
		}
		only = input
	}
	s.phis[phi.Block] = slices.DeleteFunc(s.phis[phi.Block], func(a *Access) bool { return a == phi })
	s.propagate(phi.Var, only, Position{Block: phi.Block})
	return nil
}

func (s *SSA) attach(a *Access, at Position) {
	a.Block = at.Block
	s.accesses[at.Block] = slices.Insert(s.accesses[at.Block], at.Index, a)
	if a.Kind == Def {
		// Every new phi must be in place before any reaching definition is looked up.
		var added []*Access
		for _, b := range s.dom.IteratedFrontier([]cfg.BlockID{at.Block}) {
			if s.Phi(b, a.Var) == nil {
				added = append(added, s.addPhi(b, a.Var))
			}
		}
		for _, phi := range added {
			for i, pred := range s.Preds(phi.Block) {
				phi.incoming[i] = s.Reaching(a.Var, s.End(pred))
			}
			s.propagate(a.Var, phi, Position{Block: phi.Block})
		}
		s.propagate(a.Var, a, Position{at.Block, at.Index + 1})
	}
	a.defining = s.Reaching(a.Var, at)
}

// propagate makes def the reaching definition of v from a position down to the next ones.
func (s *SSA) propagate(v Var, def *Access, from Position) {
	s.clobbers = nil
	for _, a := range s.accesses[from.Block][from.Index:] {
		if a.Var == v {
			a.defining = def
			if a.Kind == Def {
				return
			}
		}
	}
	for _, e := range s.edges[from.Block] {
		if phi := s.Phi(e.to, v); phi != nil {
			phi.incoming[e.input] = def
		}
	}
	for _, child := range s.dom.Children(from.Block) {
		if s.Phi(child, v) == nil {
			s.propagate(v, def, Position{Block: child})
		}
	}
}
