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
// The check reads no memory of the program, so it may cover accesses that never happen.

// Estimates for the choice between a range check and probes.
const (
	rangeCost      = 16  // in probes
	usualTrips     = 24  // of a loop with one exit, which is counted
	searchingTrips = 6   // of any other loop
	sometimes      = 0.4 // how often a conditional block runs
)

// Limits on the work for one loop.
const (
	maxRanges    = 16
	maxLoopSites = 2000
	maxTableSize = 1 << 20
)

type ranges struct {
	walks   []walk
	members []member
	locator regstate.Locator
	// made holds the latest tests, so that the ranges on one edge can share them.
	made []madeTest
}

// hoistRanges visits outer loops first, so that what is invariant in them leaves them.
func (w *Worker) hoistRanges() {
	w.made = w.made[:0]
	for id := range cfg.LoopID(len(w.loops)) {
		if w.takesRanges(id) {
			w.hoistRangesOf(id)
		}
	}
}

func (w *Worker) takesRanges(loop cfg.LoopID) bool {
	const maxDepth = 12
	return w.loops[loop].guardable && !w.loops[loop].frees && w.state.Loops.Loops[loop].Depth <= maxDepth
}

// hoistRangesOf guards each edge into a loop. An access is settled if every edge covers it.
func (w *Worker) hoistRangesOf(loop cfg.LoopID) {
	header := w.state.Loops.Loops[loop].Header
	var covered []coveredSite
	first, guards := true, len(w.guards)
	for _, pred := range w.fn.Blocks[header].Preds {
		if w.state.IsBackEdge(pred, header) {
			continue
		}
		here := w.guardEdge(loop, pred)
		if !first {
			here = coveredByBoth(here, covered)
		}
		if covered, first = here, false; len(covered) == 0 {
			w.withdrawGuards(guards)
			return
		}
	}
	for _, c := range covered {
		g, fate := &w.guards[c.guard], Covered
		if g.Origin == c.site {
			fate = Guarded
		}
		w.settle(c.site, fate, g.Reason, c.guard)
		at, p := place{w.sites[c.site].inst, cfg.NoBlock}, c.and(proof{NoGuard, w.forkOf(header)})
		if c.table.size() == 0 {
			w.relyOnRange(at, p)
			continue
		}
		w.relyOnSpan(at, p)
		if l := &w.loops[loop]; l.tables.covering(c.table) == nil {
			l.tables = append(l.tables, fact{c.table, p})
		}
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

// guardEdge places the range checks that pay on one edge into a loop, or further out.
func (w *Worker) guardEdge(loop cfg.LoopID, pred cfg.BlockID) (covered []coveredSite) {
	counts := w.countTrips(loop, pred)
	w.groupWalks(loop, pred, counts)
	expected := w.expectedTrips(loop, counts)
	// What can leave an outer loop too goes first, so that the rest know what they will cost.
	var staying, probes int32
	probed := true // all that stay can be probed when they are short, which is cheaper than any detour
	for i := range w.walks {
		k := &w.walks[i]
		k.proof = unguarded
		if gain := k.gain * expected; w.on.Has(k.pass()) && gain*searchingTrips > rangeCost {
			if k.proof = w.liftWalk(k, loop, pred); k.proof == unguarded && gain > rangeCost {
				staying, probed = staying+1, probed && k.certain
			}
		}
		probes += k.probes
	}
	for i := range w.walks {
		if k := &w.walks[i]; k.proof == unguarded && w.on.Has(k.pass()) && k.gain*expected > rangeCost {
			least := int64(0)
			if k.moves() && !k.trips.steps.IsConst() && !k.remainder && !probed && w.mayDetour(loop) {
				least = min(int64(staying*rangeCost/probes), usualTrips/2)
			}
			k.proof = w.placeClaims(w.claimWalk(k, least), k, loop, pred)
		}
	}
	for _, m := range w.members {
		if k := &w.walks[m.walk]; k.proof != unguarded {
			covered = append(covered, coveredSite{m.site, k.proof, w.tableOf(k)})
		}
	}
	return covered
}

// mayDetour reports whether sending a loop to the exact copy costs only that loop: there is none
// inside it, and none around it can rely on a range.
func (w *Worker) mayDetour(loop cfg.LoopID) bool {
	parent := w.state.Loops.Loops[loop].Parent
	return w.state.Loops.Innermost(loop) && (parent == cfg.NoLoop || w.loops[parent].frees)
}

func (w *Worker) expectedTrips(loop cfg.LoopID, counts tripCounts) float32 {
	expected := float32(searchingTrips)
	if w.leavesOnlyBy(counts, loop) {
		expected = usualTrips / float32(len(counts)) // the nearest limit ends it
	}
	for i := range counts {
		if t := &counts[i]; w.fewTrips(t) {
			return searchingTrips / 2
		} else if t.steps.IsConst() && (i == 0 || t.steps.Const>>t.shift < int64(expected)) {
			return min(float32(t.steps.Const>>t.shift+1), 2*expected)
		}
	}
	return expected
}
