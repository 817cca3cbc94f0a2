package memcheck

import (
	"math"

	"hoist/regstate"
	"hoist/x86/cfg"
)

// Partial redundancy: an access after a join is proved on some of the edges into it. Its probe
// moves to the others.
//
//	    mov  eax, [rbx]     ; probe
//	    je   1f
//	    call f              ; then probe
//	1:  mov  [rbx], ecx     ; no check

// completion is some bytes that every edge into a block should prove.
type completion struct {
	extent
	origin int32
}

// completions is a short list of them.
type completions struct {
	items [4]completion
	n     int
}

// partlyAvailable returns the bytes that are certain to be accessed from b on, that are partially
// redundant, and that need a probe on only one or two edges, none of them critical.
func (cv *coverage) partlyAvailable(b cfg.BlockID) (list completions) {
	const maxPreds, maxLacking = 8, 2
	block := &cv.fn.Blocks[b]
	if !cv.on.Has(ReasonPartial) || cv.state.IsHeader(b) || len(block.Preds) > maxPreds || cv.points[block.First].LiveFlags != 0 {
		return list
	}
	for _, f := range cv.anticipated.in[b] {
		lacking, possible := 0, list.n < len(list.items)
		least, most := math.MaxInt, 0
		for _, pred := range block.Preds {
			cost := cv.probesLacking(cv.onEdge(f.extent, pred, b), cv.knownOut[pred].spans)
			if least, most = min(least, cost), max(most, cost); cost > 0 {
				lacking++
				possible = possible && cv.canComplete(f.extent, pred, b)
			}
		}
		if possible && least < most && lacking <= maxLacking {
			list.items[list.n] = completion{f.extent, cv.firstAccessTo(f.extent, b)}
			list.n++
		}
	}
	return list
}

// probesLacking counts the probes that e still needs, whatever its alignment.
func (cv *coverage) probesLacking(e extent, known factList) int {
	if known.covering(e) != nil {
		return 0
	}
	cv.counts = appendProbes(cv.counts[:0], e, known, regstate.Unaligned)
	return len(cv.counts)
}

// onEdge restates e, which is meant at the start of b, for the end of pred.
func (cv *coverage) onEdge(e extent, pred, b cfg.BlockID) extent {
	if cv.definedAtStart(e.root, b) {
		if v, ok := cv.state.Incoming(e.root, pred); ok {
			in := cv.extentAt(v, 0)
			return extent{in.root, in.lo + e.lo, in.lo + e.hi}
		}
	}
	return e
}

// canComplete reports whether a probe of e fits on an edge without costing it a jump.
func (cv *coverage) canComplete(e extent, pred, b cfg.BlockID) bool {
	if from := &cv.fn.Blocks[pred]; !cv.canGuard(pred, b) || from.Fall != b && (len(from.Succs) > 1 || from.Exit != cfg.NoExit) {
		return false
	}
	_, ok := cv.operand(cv.fn.Blocks[b].First, e)
	return ok
}

// complete probes, on the edge from pred to b, whatever in list is not known there. The facts
// have been through the phis, so the registers are read as at the start of b.
func (cv *coverage) complete(list completions, pred, b cfg.BlockID) {
	for _, c := range list.items[:list.n] {
		if cv.known.spans.covering(c.extent) == nil && cv.canComplete(c.extent, pred, b) {
			mem, _ := cv.operand(cv.fn.Blocks[b].First, c.extent)
			cv.probe(cv.edge(pred, b), mem, c.extent, ReasonPartial, c.origin)
		}
	}
}

// firstAccessTo returns a site that touches e, which is anticipated at the start of b.
func (cv *coverage) firstAccessTo(e extent, b cfg.BlockID) int32 {
	for {
		for i, end := cv.siteRange(b); i < end; i++ {
			if cv.sites[i].near(e) {
				return i
			}
		}
		b = cv.fn.Blocks[b].Succs[0]
	}
}
