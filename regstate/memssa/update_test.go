package memssa

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// A mutator makes random updates to a form over a random graph, which may be irreducible.
type mutator struct {
	*SSA
	*rand.Rand
}

func newMutator(seed uint64) mutator {
	m := mutator{Rand: rand.New(rand.NewPCG(seed, 0))}
	f := &cfg.Func{Blocks: make([]cfg.Block, 1+m.IntN(10)), Entries: []cfg.Entry{{}}}
	connect := func(from, to int) {
		if !slices.Contains(f.Blocks[from].Succs, cfg.BlockID(to)) {
			f.Blocks[from].Succs = append(f.Blocks[from].Succs, cfg.BlockID(to))
			f.Blocks[to].Preds = append(f.Blocks[to].Preds, cfg.BlockID(from))
		}
	}
	for b := range f.Blocks {
		if f.Blocks[b].Pad = cfg.NoBlock; b > 0 {
			connect(m.IntN(b), b)
		}
		connect(m.IntN(len(f.Blocks)), m.IntN(len(f.Blocks)))
	}
	m.SSA = newSSA(newGraph(f), pool{})
	m.link()
	return m
}

func (m mutator) block() cfg.BlockID {
	for {
		if b := cfg.BlockID(m.IntN(m.NumBlocks())); b != m.root {
			return b
		}
	}
}

func (m mutator) position() Position {
	b := m.block()
	return Position{b, m.IntN(len(m.accesses[b]) + 1)}
}

func (m mutator) place() (Var, *regstate.Descriptor) {
	switch n := m.IntN(8); n {
	case 0, 1:
		return RegVar(x86.RAX), nil
	case 2:
		return Memory, nil
	default:
		return Memory, &regstate.Descriptor{Space: regstate.Global, Exact: true, Offset: int64(4 * n), Size: 4 << m.IntN(2)}
	}
}

func (m mutator) update(t *testing.T) {
	v, where := m.place()
	all := slices.Collect(m.All())
	switch op := m.IntN(12); {
	case op < 3 || len(all) == 0:
		m.InsertDef(m.position(), v, where)
	case op < 5:
		m.InsertUse(m.position(), v, where)
	case op == 5:
		region := []cfg.BlockID{m.block()}
		for _, succ := range m.Succs(region[0]) {
			if succ != region[0] && m.IntN(2) == 0 {
				region = append(region, succ)
			}
		}
		_, err := m.CloneBlocks(m.block(), region)
		require.NoError(t, err)
	default:
		if a := all[m.IntN(len(all))]; a.Kind == Phi {
			_ = m.RemovePhi(a) // it refuses one that is not trivial
		} else if op < 9 {
			m.Remove(a)
		} else {
			m.Move(a, m.position())
		}
	}
}

func rebuilt(s *SSA) *SSA {
	fresh := newSSA(s.graph, pool{})
	for b := range cfg.BlockID(s.NumBlocks()) {
		for _, a := range s.accesses[b] {
			twin := fresh.newAccess(a.Kind, a.Var, b, a.Inst)
			twin.Where = a.Where
			fresh.accesses[b] = append(fresh.accesses[b], twin)
		}
	}
	fresh.link()
	return fresh
}

// answers names the clobber of each access by its place, which two forms can compare.
func answers(s *SSA) (names []string) {
	for a := range s.All() {
		if a.Kind != Phi {
			clobber := s.Clobber(a)
			names = append(names, fmt.Sprint(s.Before(a), clobber.Kind, s.Before(clobber)))
		}
	}
	return names
}

// reachingClobbers searches the graph itself for the first clobber on each path back from a.
func reachingClobbers(s *SSA, a *Access) map[*Access]bool {
	found, seen := map[*Access]bool{}, map[cfg.BlockID]bool{}
	var search func(Position)
	search = func(at Position) {
		for _, def := range slices.Backward(s.accesses[at.Block][:at.Index]) {
			if def.Kind == Def && def.Var == a.Var && mayAlias(def.Where, a.Where) {
				found[def] = true
				return
			}
		}
		if at.Block == s.root {
			found[s.liveOnEntry] = true
		}
		for _, pred := range s.Preds(at.Block) {
			if !seen[pred] {
				seen[pred] = true
				search(s.End(pred))
			}
		}
	}
	search(s.Before(a))
	return found
}

func TestUpdatesGiveTheAnswersOfAFreshBuild(t *testing.T) {
	testprog.SkipIfShort(t)
	for seed := range uint64(500) {
		m := newMutator(seed)
		for range 40 {
			m.update(t)
			require.NoError(t, m.Verify(), "seed %d", seed)
			require.Equal(t, answers(rebuilt(m.SSA)), answers(m.SSA), "seed %d", seed)
		}
		for a := range m.All() {
			if a.Kind == Phi {
				continue
			}
			clobber, reaching := m.Clobber(a), reachingClobbers(m.SSA, a)
			require.Equal(t, len(reaching) > 1, clobber.Kind == Phi, "seed %d", seed)
			require.True(t, clobber.Kind == Phi || reaching[clobber], "seed %d", seed)
		}
	}
}

func TestVerifyRejectsAnyWrongLinkOrMissingPhi(t *testing.T) {
	for seed := range uint64(50) {
		m := newMutator(seed)
		for range 30 {
			m.update(t)
		}
		stranger := m.newAccess(Def, Memory, 0, cfg.NoInst)
		for _, a := range slices.Collect(m.All()) {
			link := &a.defining
			if a.Kind == Phi {
				link = &a.incoming[m.IntN(len(a.incoming))]
			}
			right := *link
			*link = stranger
			require.Error(t, m.Verify())
			*link = right
		}
		fresh := rebuilt(m.SSA)
		if b := slices.IndexFunc(fresh.phis, func(phis []*Access) bool { return len(phis) > 0 }); b >= 0 {
			fresh.phis[b] = nil
			require.Error(t, fresh.Verify())
		}
	}
}
