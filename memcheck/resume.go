package memcheck

import (
	"slices"

	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// reliance holds the earliest guards on whose facts the code ahead relies. Every such guard
// dominates its uses, so going backwards the earliest is the last to be met, and stands for all.
type reliance struct{ spans, aligned position }

var selfReliant = reliance{never, never}

func (r reliance) and(q reliance) reliance {
	return reliance{min(r.spans, q.spans), min(r.aligned, q.aligned)}
}

type reliances struct {
	position     []position // by instruction; from 1
	relianceAt   []reliance // by instruction: that of its accesses and its guards
	relianceOut  []reliance // by block
	relianceIn   []reliance // by block
	resumeSolver regstate.Solver[reliance]
}

func (w *Worker) numberPoints() {
	w.position = regstate.Zeroed(w.position, len(w.fn.Insts))
	w.relianceAt = regstate.Zeroed(w.relianceAt, len(w.fn.Insts))
	w.relianceOut = regstate.Zeroed(w.relianceOut, len(w.fn.Blocks))
	w.relianceIn = regstate.Zeroed(w.relianceIn, len(w.fn.Blocks))
	next := position(1)
	for _, b := range w.state.Dom.Order {
		w.relianceOut[b] = selfReliant
		for id := w.fn.Blocks[b].First; id < w.fn.Blocks[b].End; id++ {
			w.position[id], w.relianceAt[id] = next, selfReliant
			next++
		}
	}
}

// positionOf returns the last point that comes before a guard.
func (w *Worker) positionOf(at place) position {
	if at.from != cfg.NoBlock {
		return w.position[w.fn.Blocks[at.from].Last()]
	}
	return w.position[at.inst]
}

func (w *Worker) rely(at place, r reliance) {
	if at.from != cfg.NoBlock {
		w.relianceOut[at.from] = w.relianceOut[at.from].and(r)
	} else {
		w.relianceAt[at.inst] = w.relianceAt[at.inst].and(r)
	}
}

func (w *Worker) relyOnSpan(at place, p proof)      { w.rely(at, reliance{p.since, never}) }
func (w *Worker) relyOnAlignment(at place, p proof) { w.rely(at, reliance{never, p.since}) }

// markResumePoints finds the points across which nothing relies on a guard.
func (w *Worker) markResumePoints() {
	problem := regstate.Problem[reliance]{Direction: regstate.Backward, Transfer: w.relianceThrough, Meet: reliance.and}
	w.resumeSolver.Solve(w.fn, problem, w.relianceOut)
	for i := range w.state.Loops.Loops {
		w.offerReentry(cfg.LoopID(i))
	}
	slices.SortFunc(w.plan.Reentries, func(a, b Reentry) int { return int(a.Inst - b.Inst) })
}

func (w *Worker) relianceThrough(b cfg.BlockID, r reliance) reliance {
	block := &w.fn.Blocks[b]
	for id := block.Last(); id >= block.First; id-- {
		if w.insts[id].frees {
			r.spans = never
		}
		r = r.and(w.relianceAt[id])
		if r.spans >= w.position[id] {
			r.spans = never
		}
		if r.aligned >= w.position[id] {
			r.aligned = never
		}
		if id == block.First && w.state.IsEntry(b) {
			r = selfReliant
		}
		w.plan.Points[id].Resume = r == selfReliant
	}
	w.relianceIn[b] = r
	return r
}

// offerReentry lets the exact copy leave at the header of a loop that may run for long and that
// relies on nothing but alignments from before it, by testing those again.
func (w *Worker) offerReentry(loop cfg.LoopID) {
	header := w.state.Loops.Loops[loop].Header
	r := w.relianceIn[header]
	if r == selfReliant || r.spans != never {
		return
	}
	first := w.fn.Blocks[header].First
	var guards []Guard
	for _, f := range w.knownIn[header].aligned {
		if f.since < r.aligned {
			continue // nothing ahead relies on so early a guard
		}
		g := Guard{Kind: Align, Pass: PassAlign, Inst: first, From: cfg.NoBlock, Origin: w.guards[f.guard].Origin, Modulus: uint8(f.hi)}
		if g.Reg = w.registerCongruentTo(place{first, cfg.NoBlock}, f.root, g.Modulus, x86.NoReg); g.Reg == x86.NoReg {
			return
		}
		guards = append(guards, g)
	}
	w.plan.Reentries = append(w.plan.Reentries, Reentry{first, guards})
}
