package memcheck

import (
	"cmp"
	"slices"

	"hoist/internal/reuse"
	"hoist/x86/cfg"
)

// A draft is the plan so far. Passes add guards and verdicts to it, and say which guards each relies on.
type draft struct {
	*analysis
	plan    *Plan
	guards  []Guard // in the order in which they were placed
	offsets []int32 // backs those of the guards

	relianceAt  []reliance              // by instruction: that of its accesses and its guards
	relianceOut []reliance              // by block: that of the guards on its edges
	tables      map[cfg.LoopID]factList // the fixed spans that Range guards prove before each loop

	order, newID []GuardID // scratch for sortGuards
}

func (dr *draft) start(an *analysis, plan *Plan) {
	dr.analysis, dr.plan, dr.guards, dr.offsets, dr.tables = an, plan, dr.guards[:0], dr.offsets[:0], nil
	dr.relianceAt, dr.relianceOut = reuse.Resized(dr.relianceAt, len(dr.fn.Insts)), reuse.Resized(dr.relianceOut, len(dr.fn.Blocks))
	for _, list := range [...][]reliance{dr.relianceAt, dr.relianceOut} {
		for i := range list {
			list[i] = noReliance
		}
	}
}

// addTable records a fixed span that is proved before a loop, so that a reentry can test it again.
func (dr *draft) addTable(loop cfg.LoopID, table fact) {
	if dr.tables == nil {
		dr.tables = map[cfg.LoopID]factList{}
	}
	if dr.tables[loop].covering(table.extent) == nil {
		dr.tables[loop] = append(dr.tables[loop], table)
	}
}

// settle gives an access its verdict.
func (dr *draft) settle(i int32, fate Fate, reason Reason, guard GuardID) {
	dr.sites[i].open, dr.sites[i].masked = false, false
	dr.plan.Accesses[i].Address = Verdict{fate, reason, guard}
}

// addGuard places a guard, and returns what a fact that comes from it should record.
func (dr *draft) addGuard(at place, g Guard) proof {
	g.Inst, g.From = at.inst, at.from
	dr.guards = append(dr.guards, g)
	return proof{GuardID(len(dr.guards) - 1), dr.positionOf(at)}
}

// rely records that what stands at a place needs some earlier guards.
func (dr *draft) rely(at place, r reliance) {
	if at.from != cfg.NoBlock {
		dr.relianceOut[at.from] = dr.relianceOut[at.from].and(r)
	} else {
		dr.relianceAt[at.inst] = dr.relianceAt[at.inst].and(r)
	}
}

func (dr *draft) relyOnSpan(at place, p proof)      { dr.rely(at, reliance{p.since, never, never}) }
func (dr *draft) relyOnRange(at place, p proof)     { dr.rely(at, reliance{never, p.since, never}) }
func (dr *draft) relyOnAlignment(at place, p proof) { dr.rely(at, reliance{never, never, p.since}) }

// sortGuards copies the guards to the plan, in its order.
func (dr *draft) sortGuards() {
	dr.order, dr.newID = reuse.Zeroed(dr.order, len(dr.guards)), reuse.Zeroed(dr.newID, len(dr.guards))
	for i := range dr.order {
		dr.order[i] = GuardID(i)
	}
	slices.SortFunc(dr.order, func(a, b GuardID) int {
		g, h := &dr.guards[a], &dr.guards[b]
		if g.Inst != h.Inst {
			return int(g.Inst - h.Inst)
		}
		return cmp.Or(cmp.Compare(uint32(g.From), uint32(h.From)), int(a-b))
	})
	dr.plan.Guards = make([]Guard, len(dr.guards))
	offsets := make([]int32, 0, len(dr.offsets))
	for i, old := range dr.order {
		g := &dr.plan.Guards[i]
		*g, dr.newID[old] = dr.guards[old], GuardID(i)
		if g.Kind == Probe {
			offsets = append(offsets, g.Offsets...)
			g.Offsets = slices.Clip(offsets[len(offsets)-len(g.Offsets):])
		}
	}
	for i := range dr.plan.Accesses {
		for _, verdict := range [...]*Verdict{&dr.plan.Accesses[i].Address, &dr.plan.Accesses[i].Alignment, &dr.plan.Accesses[i].Invalidation} {
			if verdict.Guard != NoGuard {
				verdict.Guard = dr.newID[verdict.Guard]
			}
		}
	}
	for i := range dr.plan.Bounds {
		if b := &dr.plan.Bounds[i]; b.Guard != NoGuard {
			b.Guard = dr.newID[b.Guard]
		}
	}
}
