package memcheck

import (
	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86/cfg"
)

// reliance holds the earliest guards on whose facts the code ahead relies. Every such guard
// dominates its uses, so going backwards the earliest is the last to be met, and stands for all.
type reliance struct{ spans, ranges, aligned position }

var selfReliant = reliance{never, never, never}

func (r reliance) and(q reliance) reliance {
	return reliance{min(r.spans, q.spans), min(r.ranges, q.ranges), min(r.aligned, q.aligned)}
}

// before drops the guards that stand at p or later.
func (r reliance) before(p position) reliance {
	keep := func(since position) position {
		if since >= p {
			return never
		}
		return since
	}
	return reliance{keep(r.spans), keep(r.ranges), keep(r.aligned)}
}

type reliances struct {
	position     []position // by instruction; from 1
	relianceAt   []reliance // by instruction: that of its accesses and its guards
	relianceOut  []reliance // by block
	relianceIn   []reliance // by block
	resumeSolver regstate.Solver[reliance]
}

func (w *Worker) numberPoints() {
	w.position = reuse.Zeroed(w.position, len(w.fn.Insts))
	w.relianceAt = reuse.Zeroed(w.relianceAt, len(w.fn.Insts))
	w.relianceOut = reuse.Zeroed(w.relianceOut, len(w.fn.Blocks))
	w.relianceIn = reuse.Zeroed(w.relianceIn, len(w.fn.Blocks))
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

func (w *Worker) relyOnSpan(at place, p proof)      { w.rely(at, reliance{p.since, never, never}) }
func (w *Worker) relyOnRange(at place, p proof)     { w.rely(at, reliance{never, p.since, never}) }
func (w *Worker) relyOnAlignment(at place, p proof) { w.rely(at, reliance{never, never, p.since}) }

// markResumePoints finds the points across which nothing relies on a guard.
func (w *Worker) markResumePoints() {
	problem := regstate.Problem[reliance]{Direction: regstate.Backward, Transfer: w.relianceThrough, Meet: reliance.and}
	w.resumeSolver.Solve(w.fn, problem, w.relianceOut)
}

func (w *Worker) relianceThrough(b cfg.BlockID, r reliance) reliance {
	block := &w.fn.Blocks[b]
	for id := block.Last(); id >= block.First; id-- {
		if w.insts[id].frees {
			r.spans, r.ranges = never, never
		}
		r = r.and(w.relianceAt[id]).before(w.position[id])
		if id == block.First && w.state.IsEntry(b) {
			r = selfReliant
		} else if id == block.First && w.on&acrossBlocks != 0 && w.state.IsHeader(b) {
			known := w.loops[w.state.Loops.Of[b]].earliest
			r.spans, r.aligned = max(r.spans, known.spans), max(r.aligned, known.aligned)
		}
		w.plan.Points[id].Resume = r == selfReliant
	}
	w.relianceIn[b] = r
	return r
}
