package memcheck

import (
	"slices"

	"hoist/regstate"
	"hoist/x86/cfg"
)

// One range check before a loop that cannot free stands for all the accesses that walk through
// one object (ReasonAffine), or that stay within a bounded distance of a fixed place (ReasonTable).
//
//	                                 ; rcx-1 at most 2^31; range rdi, 8*rcx; range rsi, 1024
//	1:  movzx edx, byte [rdi+rax*8]  ; no check
//	    add   ebx, [rsi+rdx*4]       ; no check
//	    inc   rax
//	    cmp   rax, rcx
//	    jne   1b
//
// The check reads only the allocator's metadata, so it may cover accesses that never happen.

// Estimates for the choice between a range check and probes.
const (
	rangeCost            = 16  // in probes
	countedTrips         = 24  // of a loop with one exit, which is counted
	uncountedTrips       = 6   // of any other loop
	conditionalFrequency = 0.4 // how often a conditional block runs
)

// Limits on the work for one loop.
const (
	maxRanges    = 16
	maxLoopSites = 2000
	maxTableSize = 1 << 20
)

type rangeHoister struct {
	*draft
	loops *loopSurvey

	groups  []accessGroup
	members []member
	locator regstate.Locator
	// placed holds the latest tests, so that the ranges on one edge can share them.
	placed []placedTest
}

// run visits outer loops first, so that what is invariant in them leaves them.
func (rh *rangeHoister) run(dr *draft, loops *loopSurvey) {
	rh.draft, rh.loops, rh.placed = dr, loops, rh.placed[:0]
	for id := range cfg.LoopID(len(loops.of)) {
		if rh.allowsRanges(id) {
			rh.hoistRangesOf(id)
		}
	}
}

func (rh *rangeHoister) allowsRanges(loop cfg.LoopID) bool {
	const maxDepth = 12
	return rh.loops.of[loop].guardable && !rh.loops.of[loop].frees && rh.state.Loops.Loops[loop].Depth <= maxDepth
}

// hoistRangesOf guards each edge into a loop. An access is settled if every edge covers it.
func (rh *rangeHoister) hoistRangesOf(loop cfg.LoopID) {
	header := rh.state.Loops.Loops[loop].Header
	var covered []coveredSite
	first, guards := true, len(rh.guards)
	for _, pred := range rh.fn.Blocks[header].Preds {
		if rh.state.IsBackEdge(pred, header) {
			continue
		}
		here := rh.guardEdge(loop, pred)
		if !first {
			here = coveredByBoth(here, covered)
		}
		if covered, first = here, false; len(covered) == 0 {
			rh.truncateGuards(guards)
			return
		}
	}
	for _, c := range covered {
		g, fate := &rh.guards[c.guard], Covered
		if g.Origin == c.site {
			fate = Guarded
		}
		rh.settle(c.site, fate, g.Reason, c.guard)
		at, p := place{rh.sites[c.site].inst, cfg.NoBlock}, c.and(proof{NoGuard, rh.dominatingPoint(header)})
		if c.table.size() == 0 {
			rh.relyOnRange(at, p)
			continue
		}
		rh.relyOnSpan(at, p)
		rh.addTable(loop, fact{c.table, p})
	}
}

type coveredSite struct {
	site int32
	proof
	table extent // what the guard claims, if a reentry can claim it again
}

func coveredByBoth(a, b []coveredSite) (both []coveredSite) {
	slices.SortFunc(b, func(c, d coveredSite) int { return int(c.site - d.site) })
	for _, c := range a {
		if i, ok := slices.BinarySearchFunc(b, c.site, func(d coveredSite, site int32) int { return int(d.site - site) }); ok {
			both = append(both, coveredSite{site: c.site, proof: c.and(b[i].proof)})
		}
	}
	return both
}

// guardEdge places the profitable range checks on one edge into a loop, or before an outer loop.
func (rh *rangeHoister) guardEdge(loop cfg.LoopID, pred cfg.BlockID) (covered []coveredSite) {
	counts := rh.loops.countTrips(loop, pred)
	rh.groupAccesses(loop, pred, counts)
	expected := rh.loops.expectedTrips(loop, counts)
	// Groups that can leave an outer loop go first, so that the cost of those that stay is known.
	var staying, probes int32
	probed := true // all that stay can be probed when they are short, which is cheaper than the exact copy
	for i := range rh.groups {
		k := &rh.groups[i]
		k.proof = unguarded
		if gain := k.gain * expected; rh.on.Has(k.reason()) && gain*uncountedTrips > rangeCost {
			if k.proof = rh.hoistOutOfNest(k, loop, pred); k.proof == unguarded && gain > rangeCost {
				staying, probed = staying+1, probed && k.certain
			}
		}
		probes += k.probes
	}
	for i := range rh.groups {
		if k := &rh.groups[i]; k.proof == unguarded && rh.on.Has(k.reason()) && k.gain*expected > rangeCost {
			least := int64(0)
			if k.moves() && !k.trips.steps.IsConst() && !k.remainder && !probed && rh.mayRunExactly(loop) {
				least = min(int64(staying*rangeCost/probes), countedTrips/2)
			}
			k.proof = rh.placeClaims(rh.claimsOf(k, least), k, loop, pred)
		}
	}
	for _, m := range rh.members {
		if k := &rh.groups[m.group]; k.proof != unguarded {
			covered = append(covered, coveredSite{m.site, k.proof, rh.tableOf(k)})
		}
	}
	return covered
}

// mayRunExactly reports whether sending a loop to the exact copy costs only that loop: there is none
// inside it, and none around it can rely on a range.
func (rh *rangeHoister) mayRunExactly(loop cfg.LoopID) bool {
	parent := rh.state.Loops.Loops[loop].Parent
	return rh.state.Loops.Innermost(loop) && (parent == cfg.NoLoop || rh.loops.of[parent].frees)
}
