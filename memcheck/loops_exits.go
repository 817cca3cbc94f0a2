package memcheck

import (
	"iter"
	"slices"

	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// leaves reports whether one side of b's final branch stays in the loop and the other does not,
// and which.
func (ls *loopSurvey) leaves(b cfg.BlockID, loop cfg.LoopID) (ifTaken, ok bool) {
	block := &ls.fn.Blocks[b]
	inside := func(succ cfg.BlockID) bool { return succ != cfg.NoBlock && ls.state.Loops.Contains(loop, succ) }
	conditional := ls.fn.Insts[block.Last()].Op == x86.JCC
	return !inside(block.Taken), conditional && inside(block.Taken) != inside(block.Fall)
}

// exitTest returns the comparison under which b's final branch stays in a loop, with what is
// invariant on the right, and where it then goes. The size is zero if there is no such test.
func (ls *loopSurvey) exitTest(b cfg.BlockID, loop cfg.LoopID) (c regstate.Comparison, stay cfg.BlockID) {
	ifTaken, leaves := ls.leaves(b, loop)
	if !leaves {
		return c, cfg.NoBlock
	}
	if c, stay = ls.state.Comparison(b), ls.fn.Blocks[b].Taken; ifTaken {
		c.Cond, stay = c.Cond.Negate(), ls.fn.Blocks[b].Fall
	}
	if ls.state.Invariant(c.Left, loop) {
		c.Left, c.Right, c.Cond = c.Right, c.Left, mirror(c.Cond)
	}
	return c, stay
}

// mirror returns the condition that holds with the operands exchanged.
func mirror(c x86.Cond) x86.Cond {
	for _, pair := range [...][2]x86.Cond{{x86.CondB, x86.CondA}, {x86.CondBE, x86.CondAE}, {x86.CondL, x86.CondG}, {x86.CondLE, x86.CondGE}} {
		if c == pair[0] || c == pair[1] {
			return pair[0] + pair[1] - c
		}
	}
	return c
}

// unavoidableTests yields the exit tests that every iteration of a loop passes, the last first, with
// where they go if the loop continues. That is cfg.NoBlock for a test that has several copies:
// compilers give each arm of a final "if" its own.
func (ls *loopSurvey) unavoidableTests(loop cfg.LoopID) iter.Seq2[regstate.Comparison, cfg.BlockID] {
	const maxBlocks = 64 // in which to look for copies
	return func(yield func(regstate.Comparison, cfg.BlockID) bool) {
		l := &ls.state.Loops.Loops[loop]
		for b := ls.of[loop].latchDominator; b != cfg.NoBlock && ls.state.Loops.Contains(loop, b); b = ls.state.Dom.Idom[b] {
			if c, stay := ls.exitTest(b, loop); c.Size != 0 && !yield(c, stay) {
				return
			}
		}
		if len(l.Blocks) > maxBlocks {
			return
		}
		copies := map[regstate.Comparison]int{}
		for _, b := range l.Blocks {
			c, _ := ls.exitTest(b, loop)
			if c.Size == 0 || ls.everyIteration(b, loop) {
				continue
			}
			if copies[c]++; copies[c] == 2 && ls.liesOnEveryPath(c, loop) && !yield(c, cfg.NoBlock) {
				return
			}
		}
	}
}

// liesOnEveryPath reports whether every path from the header to a latch has a copy of a test.
func (ls *loopSurvey) liesOnEveryPath(test regstate.Comparison, loop cfg.LoopID) bool {
	l := &ls.state.Loops.Loops[loop]
	reached := slices.Clone(l.Latches)
	for i := 0; i < len(reached); i++ {
		if c, _ := ls.exitTest(reached[i], loop); c == test {
			continue
		}
		if reached[i] == l.Header {
			return false
		}
		for _, pred := range ls.fn.Blocks[reached[i]].Preds {
			if !slices.Contains(reached, pred) {
				reached = append(reached, pred)
			}
		}
	}
	return true
}

// hasExit reports whether control may leave a loop from b, perhaps only to end the program.
func (ls *loopSurvey) hasExit(b cfg.BlockID, loop cfg.LoopID, fatalToo bool) bool {
	block := &ls.fn.Blocks[b]
	return block.Exit != cfg.NoExit || slices.ContainsFunc(block.Succs, func(succ cfg.BlockID) bool {
		return !ls.state.Loops.Contains(loop, succ) && (fatalToo || ls.fn.Blocks[succ].Exit != cfg.Stop)
	})
}

// exitsOnlyBy reports whether a loop has no way out but its counted tests, and those that end the program.
func (ls *loopSurvey) exitsOnlyBy(counts tripCounts, loop cfg.LoopID) bool {
	return len(counts) > 0 && !slices.ContainsFunc(ls.state.Loops.Loops[loop].Blocks, func(b cfg.BlockID) bool {
		c, _ := ls.exitTest(b, loop)
		return ls.hasExit(b, loop, false) && !slices.ContainsFunc(counts, func(t trips) bool { return t.test == c })
	})
}

// runsToCompletion reports whether nothing but one test, in the latches, can end a loop or delay it.
func (ls *loopSurvey) runsToCompletion(test regstate.Comparison, loop cfg.LoopID) bool {
	l := &ls.state.Loops.Loops[loop]
	return ls.state.Loops.Innermost(loop) && !slices.ContainsFunc(l.Blocks, func(b cfg.BlockID) bool {
		block := &ls.fn.Blocks[b]
		c, stay := ls.exitTest(b, loop)
		return (c != test || stay != l.Header) && ls.hasExit(b, loop, true) ||
			slices.ContainsFunc(ls.insts[block.First:block.End], func(f instFacts) bool { return f.barrier })
	})
}
