package memssa

import (
	"fmt"
	"slices"

	"hoist/x86/cfg"
)

// CloneBlocks copies blocks with their accesses, as versioning a loop does, and returns each
// block's copy. Edges among the blocks are copied, edges out of them lead from the copies to the
// same places, and guard gains an edge to the copy of blocks[0], which must reach all the others
// without leaving them. The copies own their descriptors.
func (s *SSA) CloneBlocks(guard cfg.BlockID, blocks []cfg.BlockID) (map[cfg.BlockID]cfg.BlockID, error) {
	copies := make(map[cfg.BlockID]cfg.BlockID, len(blocks))
	for i, b := range blocks {
		copies[b] = cfg.BlockID(s.NumBlocks() + i)
	}
	if len(blocks) == 0 || s.countReachable(blocks[0], copies) != len(blocks) {
		return nil, fmt.Errorf("blocks %v are not a region entered at the first", blocks)
	}
	s.blocks = append(s.blocks, make([]cfg.Block, len(blocks))...)
	s.phis = append(s.phis, make([][]*Access, len(blocks))...)
	for _, b := range blocks {
		s.accesses = append(s.accesses, s.copyAccesses(b, copies[b]))
		for _, succ := range s.Succs(b) {
			if inner, ok := copies[succ]; ok {
				succ = inner
			}
			s.addEdge(copies[b], succ)
		}
	}
	s.addEdge(guard, copies[blocks[0]])
	for b, phis := range s.phis {
		for _, phi := range phis {
			phi.incoming = make([]*Access, len(s.blocks[b].Preds))
		}
	}
	s.analyse()
	s.link()
	return copies, nil
}

// countReachable counts the blocks that start reaches without leaving the keys of region.
func (s *SSA) countReachable(start cfg.BlockID, region map[cfg.BlockID]cfg.BlockID) int {
	seen := map[cfg.BlockID]bool{}
	for work := []cfg.BlockID{start}; len(work) > 0; {
		b := work[len(work)-1]
		work = work[:len(work)-1]
		if _, inside := region[b]; inside && !seen[b] {
			seen[b] = true
			work = append(work, s.Succs(b)...)
		}
	}
	return len(seen)
}

func (s *SSA) copyAccesses(from, to cfg.BlockID) []*Access {
	list := slices.Clone(s.accesses[from])
	for i, a := range list {
		list[i] = s.newAccess(a.Kind, a.Var, to, a.Inst)
		if a.Where != nil {
			list[i].Where = new(*a.Where)
		}
	}
	return list
}
