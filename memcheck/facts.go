package memcheck

import (
	"math"
	"slices"

	"hoist/regstate"
)

// maxFacts bounds each list of facts, which keeps the cost of a function linear.
const maxFacts = 24

// position orders the points of a function so that each follows those that dominate it.
type position int32

const never position = math.MaxInt32

// proof says where a fact comes from.
type proof struct {
	guard GuardID
	// since is a point that dominates every use of the fact. All the guards that it needs follow it.
	since position
}

// unguarded is the proof of a fact that holds in the exact copy too.
var unguarded = proof{NoGuard, never}

// and returns the proof of a fact that needs both p and q. It names the newer guard.
func (p proof) and(q proof) proof { return proof{max(p.guard, q.guard), min(p.since, q.since)} }

// fact says that some bytes are addressable or, in a list of alignments, that root is a multiple
// of hi.
type fact struct {
	extent
	proof
}

// near reports whether no redzone fits between two extents, so that if both are addressable,
// so is all between them.
func (e extent) near(f extent) bool {
	return e.root == f.root && f.lo-e.hi < Redzone && e.lo-f.hi < Redzone
}

func (e extent) contains(f extent) bool { return e.root == f.root && e.lo <= f.lo && f.hi <= e.hi }

func (e extent) hull(f extent) extent { return extent{e.root, min(e.lo, f.lo), max(e.hi, f.hi)} }

// factList holds facts, oldest first. No two are near each other.
type factList []fact

// add returns the list with f, joined to the facts that are near it.
func (l factList) add(f fact) factList {
	kept := l[:0]
	for _, old := range l {
		if old.near(f.extent) {
			f = fact{f.hull(old.extent), f.and(old.proof)}
		} else {
			kept = append(kept, old)
		}
	}
	if len(kept) == maxFacts {
		kept = slices.Delete(kept, 0, 1)
	}
	return append(kept, f)
}

// covering returns the fact that contains e, or nil.
func (l factList) covering(e extent) *fact {
	for i := range l {
		if l[i].contains(e) {
			return &l[i]
		}
	}
	return nil
}

// about returns a fact about root, or nil.
func (l factList) about(root regstate.Value) *fact {
	for i := range l {
		if l[i].root == root {
			return &l[i]
		}
	}
	return nil
}

// appendCommon appends to l what both a and b say.
func (l factList) appendCommon(a, b factList) factList {
	limit := len(l) + maxFacts
	for _, f := range a {
		for _, g := range b {
			if f.root == g.root && f.lo < g.hi && g.lo < f.hi && len(l) < limit {
				l = append(l, fact{extent{f.root, max(f.lo, g.lo), min(f.hi, g.hi)}, f.and(g.proof)})
			}
		}
	}
	return l
}

// knowledge is what holds at a point of the fast copy.
type knowledge struct{ spans, aligned factList }

func (k *knowledge) set(from knowledge) {
	k.spans, k.aligned = append(k.spans[:0], from.spans...), append(k.aligned[:0], from.aligned...)
}

// factStore holds lists that outlive the visit of their block.
type factStore factList

func (s *factStore) keep(l factList) factList {
	if cap(*s)-len(*s) < len(l) {
		*s = make(factStore, 0, 2*cap(*s)+1024)
	}
	*s = append(*s, l...)
	return slices.Clip(factList(*s)[len(*s)-len(l):])
}

// since returns the point before which no guard of any of the facts stands.
func (l factList) since() position {
	earliest := never
	for _, f := range l {
		earliest = min(earliest, f.since)
	}
	return earliest
}
