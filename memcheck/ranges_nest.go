package memcheck

import (
	"slices"

	"hoist/regstate"
	"hoist/x86/cfg"
)

// A range that itself walks through one object in an outer loop is hoisted out of that loop too.
//
//	                             ; range rdi, 800 bytes, stretched by (rcx-1)*rsi
//	1:  xor eax, eax
//	2:  add rbx, [rdi+rax*8]     ; no check
//	    inc rax
//	    cmp rax, 100
//	    jne 2b
//	    add rdi, rsi
//	    dec rcx
//	    jnz 1b

// maxNestBlocks bounds the work of lifting, which looks at the whole outer loop each time.
const maxNestBlocks = 256

// nestLevel is the claims of a group, stated for an edge into a loop.
type nestLevel struct {
	claims []claim
	loop   cfg.LoopID
	pred   cfg.BlockID
}

// hoistOutOfNest places a group's guards before the outermost loop around its own that can have them.
func (rh *rangeHoister) hoistOutOfNest(k *accessGroup, loop cfg.LoopID, pred cfg.BlockID) proof {
	if !rh.on.Has(ReasonNest) || !k.moves() || rh.state.Loops.Loops[loop].Parent == cfg.NoLoop {
		return unguarded
	}
	if _, ok := rh.loops.soleEntry(loop); !ok {
		return unguarded // the premises of different entries may contradict each other
	}
	var levels []nestLevel
	for l, ok := rh.lift(nestLevel{rh.claimsOf(k, 0), loop, pred}, k); ok; l, ok = rh.lift(l, k) {
		levels = append(levels, l)
	}
	for _, l := range slices.Backward(levels) {
		first := len(rh.guards)
		if p := rh.placeClaims(l.claims, k, l.loop, l.pred); p != unguarded {
			for i := first; i < len(rh.guards); i++ {
				rh.guards[i].Reason = ReasonNest
			}
			return p
		}
	}
	return unguarded
}

// lift restates claims for the next loop out.
func (rh *rangeHoister) lift(inner nestLevel, k *accessGroup) (outer nestLevel, ok bool) {
	header := rh.state.Loops.Loops[inner.loop].Header
	outer.loop = rh.state.Loops.Loops[inner.loop].Parent
	if outer.loop == cfg.NoLoop || len(inner.claims) == 0 || !rh.allowsRanges(outer.loop) || len(rh.state.Loops.Loops[outer.loop].Blocks) > maxNestBlocks {
		return outer, false
	}
	if outer.pred, ok = rh.loops.soleEntry(outer.loop); !ok || !rh.seldomSkipped(header, outer.loop, k) {
		return outer, false
	}
	counts := rh.loops.countTrips(outer.loop, outer.pred)
	counted := len(counts) == 1 && rh.loops.exitsOnlyBy(counts, outer.loop)
	for _, c := range inner.claims {
		if rh.alwaysPasses(&c) {
			continue
		}
		r, ok := rh.evolveSum(c.value, outer)
		if !ok || !rh.makeInvariant(outer, &c.length, &c.steps, &c.stride) {
			return outer, false
		}
		c.value, c.certain = r.Start, false
		if moves := r.Step != (regstate.Sum{}); moves && (!counted || c.kind != Range) {
			return outer, false
		}
		t := counts.boundFor(r.Start)
		afterTest := counted && rh.loops.followsTest(header, t)
		if outer.claims = rh.appendSwept(outer.claims, c, &r, t, afterTest, 0); outer.claims == nil {
			return outer, false
		}
	}
	return outer, true
}

// seldomSkipped reports whether the inner loop at header can be expected in each iteration of
// outer, or else in none. The claims of a loop that is skipped may well be false. Compilers put
// vector loops under conditions that vary, but those nearly always hold.
func (rh *rangeHoister) seldomSkipped(header cfg.BlockID, outer cfg.LoopID, k *accessGroup) bool {
	for b := header; !rh.loops.everyIteration(b, outer); {
		b = rh.state.Dom.Idom[b]
		c := rh.state.Comparison(b)
		steady := len(rh.fn.Blocks[b].Succs) == 1 || c.Size != 0 && rh.state.Invariant(c.Left, outer) && rh.state.Invariant(c.Right, outer)
		if k.remainder || !steady && !k.vector {
			return false
		}
	}
	return true
}

func (rh *rangeHoister) evolveSum(sum regstate.Sum, l nestLevel) (regstate.Recurrence, bool) {
	r, ok := rh.state.Evolve(rh.state.Collapse(sum), l.loop, l.pred, false)
	return r, ok && sum.Valid() && r.Slack == 0
}

// makeInvariant restates sums for the edge into a loop, if they do not change in it.
func (rh *rangeHoister) makeInvariant(l nestLevel, sums ...*regstate.Sum) bool {
	for _, sum := range sums {
		r, ok := rh.evolveSum(*sum, l)
		if *sum = r.Start; !ok || r != (regstate.Recurrence{Start: r.Start}) {
			return false
		}
	}
	return true
}
