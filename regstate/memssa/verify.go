package memssa

import (
	"fmt"
	"maps"

	"hoist/x86/cfg"
)

// Verify proves that every access names the definition that reaches it along every path. It
// simulates the blocks, and so relies on neither dominators nor the placement of phis.
func (s *SSA) Verify() error {
	for b := range cfg.BlockID(s.NumBlocks()) {
		if err := s.verifyShape(b); err != nil {
			return err
		}
	}
	entering := make([]definitions, s.NumBlocks())
	entering[s.root] = definitions{}
	for work := []cfg.BlockID{s.root}; len(work) > 0; {
		b := work[len(work)-1]
		work = work[:len(work)-1]
		leaving, err := s.simulate(b, entering[b])
		if err != nil {
			return err
		}
		for _, e := range s.edges[b] {
			arriving, err := s.cross(e, leaving)
			switch {
			case err != nil:
				return err
			case entering[e.to] == nil:
				entering[e.to] = arriving
				work = append(work, e.to)
			case !maps.Equal(entering[e.to], arriving):
				return fmt.Errorf("block %d merges different definitions without a phi", e.to)
			}
		}
	}
	return nil
}

// definitions holds what each variable was last defined by. Absence means liveOnEntry.
type definitions map[Var]*Access

func (s *SSA) verifyShape(b cfg.BlockID) error {
	for _, phi := range s.phis[b] {
		if phi.Kind != Phi || phi.Block != b || len(phi.incoming) != len(s.Preds(b)) || s.Phi(b, phi.Var) != phi {
			return fmt.Errorf("block %d has the malformed phi %d", b, phi.ID)
		}
	}
	for _, a := range s.accesses[b] {
		if a.Kind != Def && a.Kind != Use || a.Block != b {
			return fmt.Errorf("block %d holds the stray access %d", b, a.ID)
		}
	}
	return nil
}

func (s *SSA) simulate(b cfg.BlockID, entering definitions) (definitions, error) {
	current := maps.Clone(entering)
	for _, a := range s.accesses[b] {
		if err := s.expect(a, a.defining, current); err != nil {
			return nil, err
		}
		if a.Kind == Def {
			current[a.Var] = a
		}
	}
	return current, nil
}

// cross checks the phi inputs of one edge and returns the definitions after the phis.
func (s *SSA) cross(e edge, leaving definitions) (definitions, error) {
	arriving := maps.Clone(leaving)
	for _, phi := range s.phis[e.to] {
		if err := s.expect(phi, phi.incoming[e.input], leaving); err != nil {
			return nil, err
		}
		arriving[phi.Var] = phi
	}
	return arriving, nil
}

func (s *SSA) expect(user, named *Access, current definitions) error {
	reaching := current[user.Var]
	if reaching == nil {
		reaching = s.liveOnEntry
	}
	if named != reaching {
		return fmt.Errorf("access %d in block %d does not name %d, which reaches it", user.ID, user.Block, reaching.ID)
	}
	return nil
}
