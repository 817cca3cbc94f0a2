package memssa

import "hoist/regstate"

// walkBudget bounds the steps of one search, so that asking about every access of a function
// costs time linear in its size.
const walkBudget = 512

type clobberQuery struct {
	start    *Access
	where    regstate.Descriptor
	anywhere bool
}

// Clobber returns the nearest access above a definition or use that may change what it touches:
// a definition, liveOnEntry, or a phi where different such accesses meet. A search that runs too
// long stops at an access that may be harmless, which is safe.
func (s *SSA) Clobber(a *Access) *Access { return s.ClobberFrom(a.defining, a.Where) }

// ClobberFrom is Clobber for the bytes at where, starting with the definition or phi start.
func (s *SSA) ClobberFrom(start *Access, where *regstate.Descriptor) *Access {
	query := clobberQuery{start: start, anywhere: where == nil}
	if where != nil {
		query.where = *where
	}
	clobber := s.clobbers[query]
	if clobber == nil {
		s.walks++
		s.seenBy = append(s.seenBy, make([]uint64, s.NumIDs()-len(s.seenBy))...)
		w := walk{SSA: s, where: where, budget: walkBudget}
		clobber = w.upFrom(start)
		if s.clobbers == nil {
			s.clobbers = map[clobberQuery]*Access{}
		}
		s.clobbers[query] = clobber
	}
	return clobber
}

// A walk is one search for a clobber.
type walk struct {
	*SSA
	where  *regstate.Descriptor
	budget int
}

func (w *walk) upFrom(a *Access) *Access {
	for {
		var above *Access
		switch {
		case a.Kind == Phi:
			above = w.through(a)
		case a.Kind == Def && !w.stopsAt(a):
			above = a.defining
		}
		if above == nil {
			return a
		}
		a = above
	}
}

func (w *walk) stopsAt(a *Access) bool {
	w.budget--
	return w.budget < 0 || a.Kind == Def && mayAlias(a.Where, w.where)
}

// through returns the access that reaches the end of the immediate dominator of a phi's block,
// or nil if a clobber lies between the two. Every chain up from the phi arrives at that access,
// and it is the first on the chain whose block strictly dominates the phi's.
func (w *walk) through(phi *Access) (above *Access) {
	w.seenBy[phi.ID] = w.walks
	for work := []*Access{phi}; len(work) > 0; {
		inputs := work[len(work)-1].incoming
		work = work[:len(work)-1]
		for _, a := range inputs {
			for ; ; a = a.defining {
				if a.Block != phi.Block && w.dom.Dominates(a.Block, phi.Block) {
					above = a
					break
				}
				if w.stopsAt(a) {
					return nil
				}
				if w.seenBy[a.ID] == w.walks {
					break
				}
				w.seenBy[a.ID] = w.walks
				if a.Kind == Phi {
					work = append(work, a)
					break
				}
			}
		}
	}
	return above
}
