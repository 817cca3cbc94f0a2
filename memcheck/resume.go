package memcheck

import (
	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86/cfg"
)

// reliance holds, for each kind of fact, the position of the earliest guard on which later code
// relies. Each such guard dominates its uses, so a backward walk that has passed the earliest has
// passed them all.
type reliance struct{ spans, ranges, aligned position }

var noReliance = reliance{never, never, never}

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

// resumption finds the points across which nothing relies on a guard.
type resumption struct {
	*draft
	relianceIn []reliance // a result: by block
	earliest   []reliance // by loop: the first guards whose facts reach its header, or that of a loop around it
	solver     regstate.Solver[reliance]
}

func (rs *resumption) run(dr *draft, atHeaders []knowledge) {
	rs.draft, rs.relianceIn = dr, reuse.Zeroed(rs.relianceIn, len(dr.fn.Blocks))
	rs.boundByHeaders(atHeaders)
	problem := regstate.Problem[reliance]{Direction: regstate.Backward, Transfer: rs.relianceThrough, Meet: reliance.and}
	rs.solver.Solve(rs.fn, problem, rs.relianceOut)
}

func (rs *resumption) relianceThrough(b cfg.BlockID, r reliance) reliance {
	block := &rs.fn.Blocks[b]
	for id := block.Last(); id >= block.First; id-- {
		if rs.insts[id].frees {
			r.spans, r.ranges = never, never
		}
		r = r.and(rs.relianceAt[id]).before(rs.position[id])
		if id == block.First && rs.state.IsEntry(b) {
			r = noReliance
		} else if id == block.First && rs.on&acrossBlocks != 0 && rs.state.IsHeader(b) {
			known := rs.earliest[rs.state.Loops.Of[b]]
			r.spans, r.aligned = max(r.spans, known.spans), max(r.aligned, known.aligned)
		}
		rs.points[id].Resume = r == noReliance
	}
	rs.relianceIn[b] = r
	return r
}

// boundByHeaders limits the reliance at a loop's header to the facts that are known there. Where an
// interpreter's handlers join, a fact counts as proved before them all. Without this limit it would
// seem to be needed in every one, and the exact copy could never come back.
func (rs *resumption) boundByHeaders(atHeaders []knowledge) {
	rs.earliest = rs.earliest[:0]
	for id, loop := range rs.state.Loops.Loops {
		known := atHeaders[loop.Header]
		r := reliance{spans: min(known.spans.since(), rs.tables[cfg.LoopID(id)].since()), aligned: known.aligned.since()}
		if loop.Parent != cfg.NoLoop {
			r = r.and(rs.earliest[loop.Parent])
		}
		rs.earliest = append(rs.earliest, r)
	}
}
