package memcheck

import (
	"slices"

	"hoist/internal/reuse"
	"hoist/x86/cfg"
)

type loopSurvey struct{ loops []loopFacts }

type loopFacts struct {
	frees bool // some instruction in it may
	// guardable is set if every way in is one of a few edges to the header, which can take guards.
	guardable bool
	// spine is the last block that dominates every latch, or cfg.NoBlock.
	spine   cfg.BlockID
	tables  factList // the fixed spans that Range guards prove on the way in
	toAlign []candidate
	// earliest holds the first guards whose facts reach the header, or that of a loop around it.
	earliest reliance
}

func (w *Worker) surveyLoops() {
	forest := w.state.Loops
	w.loops = reuse.Zeroed(w.loops, len(forest.Loops))
	for b, loop := range forest.Of {
		if block := &w.fn.Blocks[b]; loop != cfg.NoLoop && !w.loops[loop].frees {
			w.loops[loop].frees = slices.ContainsFunc(w.insts[block.First:block.End], func(f instFacts) bool { return f.frees })
		}
	}
	for id := len(forest.Loops) - 1; id >= 0; id-- {
		loop, l := &forest.Loops[id], &w.loops[id]
		if l.frees && loop.Parent != cfg.NoLoop {
			w.loops[loop.Parent].frees = true
		}
		l.guardable, l.spine = w.hasGuardableEntries(loop), loop.Latches[0]
		for _, latch := range loop.Latches[1:] {
			for l.spine != cfg.NoBlock && !w.state.Dom.Dominates(l.spine, latch) {
				l.spine = w.state.Dom.Idom[l.spine]
			}
		}
	}
}

func (w *Worker) hasGuardableEntries(loop *cfg.Loop) bool {
	const maxEntries = 4
	preds := w.fn.Blocks[loop.Header].Preds
	if loop.Irreducible || w.state.IsEntry(loop.Header) || len(preds)-len(loop.Latches) > maxEntries {
		return false
	}
	return !slices.ContainsFunc(preds, func(pred cfg.BlockID) bool {
		return !w.state.IsBackEdge(pred, loop.Header) && !w.canGuard(pred, loop.Header)
	})
}

// everyIteration reports whether b runs in each iteration that goes round again.
func (w *Worker) everyIteration(b cfg.BlockID, loop cfg.LoopID) bool {
	spine := w.loops[loop].spine
	return spine != cfg.NoBlock && w.state.Dom.Dominates(b, spine)
}
