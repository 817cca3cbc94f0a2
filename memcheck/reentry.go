package memcheck

import (
	"slices"

	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// offerReentries lets the exact copy leave a loop that relies on guards from before it, by testing
// the same facts at its header. Otherwise one wrong guess would slow the loop for as long as it
// runs. Addressability is worth a range check only where an iteration holds a whole inner loop.
func offerReentries(dr *draft, atHeaders []knowledge, relianceIn []reliance) {
	re := reentryPlanner{dr, atHeaders}
	for id, loop := range re.state.Loops.Loops {
		r := relianceIn[loop.Header]
		if r == noReliance || r.ranges != never || r.spans != never && re.state.Loops.Innermost(cfg.LoopID(id)) {
			continue
		}
		if reentry, ok := re.reentryAt(cfg.LoopID(id), r); ok {
			re.plan.Reentries = append(re.plan.Reentries, reentry)
		}
	}
	slices.SortFunc(re.plan.Reentries, func(a, b Reentry) int { return int(a.Inst - b.Inst) })
}

type reentryPlanner struct {
	*draft
	atHeaders []knowledge
}

// reentryAt restates as guards the facts that r may rely on at a loop's header.
func (re *reentryPlanner) reentryAt(loop cfg.LoopID, r reliance) (reentry Reentry, ok bool) {
	header := re.state.Loops.Loops[loop].Header
	reentry.Inst = re.fn.Blocks[header].First
	needed, ok := re.reliedOnIn(loop, r)
	add := func(f fact, g Guard, possible bool) {
		g.Inst, g.From, g.Reason, g.Origin = reentry.Inst, cfg.NoBlock, re.guards[f.guard].Reason, re.guards[f.guard].Origin
		reentry.Guards, ok = append(reentry.Guards, g), ok && possible
	}
	for _, f := range needed.aligned {
		reg := re.registerForAlignment(header, f)
		add(f, Guard{Kind: Align, Reg: reg, Modulus: uint8(f.hi)}, reg != x86.NoReg)
	}
	for _, f := range needed.spans {
		mem, found := re.operand(reentry.Inst, f.extent)
		add(f, Guard{Kind: Range, Span: &Span{Start: regstate.ExprOf(mem), Length: Expr{Const: int64(f.size())}}}, found)
	}
	return reentry, ok
}

// reliedOnIn returns the facts whose guards stand no earlier than r says. Those of the enclosing
// loops count too: the next outer iteration may need one that was dropped in this loop.
func (re *reentryPlanner) reliedOnIn(loop cfg.LoopID, r reliance) (needed knowledge, ok bool) {
	const maxLevels = 32
	gather := func(to, from factList, earliest position) factList {
		for _, f := range from {
			if f.since >= earliest && f.guard != NoGuard && to.covering(f.extent) == nil {
				to = append(to, f)
			}
		}
		return to
	}
	for range maxLevels {
		if loop == cfg.NoLoop {
			return needed, true
		}
		l := &re.state.Loops.Loops[loop]
		if re.position[re.fn.Blocks[l.Header].First] <= min(r.spans, r.aligned) {
			return needed, true
		}
		known := re.atHeaders[l.Header]
		needed = knowledge{gather(needed.spans, known.spans, r.spans), gather(needed.aligned, known.aligned, r.aligned)}
		needed.spans = gather(needed.spans, re.tables[loop], r.spans)
		loop = l.Parent
	}
	return knowledge{}, false
}
