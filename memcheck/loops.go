package memcheck

import (
	"slices"

	"hoist/internal/reuse"
	"hoist/x86/cfg"
)

// A loopSurvey says which loops can take guards before them, and how they end.
type loopSurvey struct {
	*analysis
	of []loopFacts // by loop
}

type loopFacts struct {
	frees bool // some instruction in it may
	// guardable is set if the loop is entered only by a few edges to its header, all of which can take guards.
	guardable bool
	// latchDominator is the last block that dominates every latch, or cfg.NoBlock.
	latchDominator cfg.BlockID
}

func (ls *loopSurvey) run(an *analysis) {
	ls.analysis = an
	forest := ls.state.Loops
	ls.of = reuse.Zeroed(ls.of, len(forest.Loops))
	for b, loop := range forest.Of {
		if block := &ls.fn.Blocks[b]; loop != cfg.NoLoop && !ls.of[loop].frees {
			ls.of[loop].frees = slices.ContainsFunc(ls.insts[block.First:block.End], func(f instFacts) bool { return f.frees })
		}
	}
	for id := len(forest.Loops) - 1; id >= 0; id-- {
		loop, l := &forest.Loops[id], &ls.of[id]
		if l.frees && loop.Parent != cfg.NoLoop {
			ls.of[loop.Parent].frees = true
		}
		l.guardable, l.latchDominator = ls.hasGuardableEntries(loop), loop.Latches[0]
		for _, latch := range loop.Latches[1:] {
			for l.latchDominator != cfg.NoBlock && !ls.state.Dom.Dominates(l.latchDominator, latch) {
				l.latchDominator = ls.state.Dom.Idom[l.latchDominator]
			}
		}
	}
}

func (ls *loopSurvey) hasGuardableEntries(loop *cfg.Loop) bool {
	const maxEntries = 4
	preds := ls.fn.Blocks[loop.Header].Preds
	if loop.Irreducible || ls.state.IsEntry(loop.Header) || len(preds)-len(loop.Latches) > maxEntries {
		return false
	}
	return !slices.ContainsFunc(preds, func(pred cfg.BlockID) bool {
		return !ls.state.IsBackEdge(pred, loop.Header) && !ls.canGuard(pred, loop.Header)
	})
}

// everyIteration reports whether b dominates every latch of a loop.
func (ls *loopSurvey) everyIteration(b cfg.BlockID, loop cfg.LoopID) bool {
	latchDominator := ls.of[loop].latchDominator
	return latchDominator != cfg.NoBlock && ls.state.Dom.Dominates(b, latchDominator)
}

// soleEntry returns the block from which a loop is entered, if there is only one.
func (ls *loopSurvey) soleEntry(loop cfg.LoopID) (pred cfg.BlockID, ok bool) {
	l := &ls.state.Loops.Loops[loop]
	preds := ls.fn.Blocks[l.Header].Preds
	if len(preds) != len(l.Latches)+1 {
		return cfg.NoBlock, false
	}
	return preds[slices.IndexFunc(preds, func(p cfg.BlockID) bool { return !ls.state.IsBackEdge(p, l.Header) })], true
}
