package memcheck

import (
	"slices"

	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// dateLoopFacts bounds what can be relied on across each loop's header. Where an interpreter's
// handlers join, a fact dates from before them all. Without this bound it would seem to be needed in
// every one, and the exact copy could never come back.
func (w *Worker) dateLoopFacts() {
	for id, loop := range w.state.Loops.Loops {
		l, known := &w.loops[id], w.knownIn[loop.Header]
		l.earliest = reliance{spans: min(known.spans.since(), l.tables.since()), aligned: known.aligned.since()}
		if loop.Parent != cfg.NoLoop {
			l.earliest = l.earliest.and(w.loops[loop.Parent].earliest)
		}
	}
}

// since returns the point before which no guard of any of the facts stands.
func (l factList) since() position {
	earliest := never
	for _, f := range l {
		earliest = min(earliest, f.since)
	}
	return earliest
}

// offerReentries lets the exact copy leave a loop that relies on guards from before it, by testing
// the same facts at its header. Otherwise one wrong guess would slow the loop for as long as it
// runs. Addressability is worth a range check only where an iteration holds a whole inner loop.
func (w *Worker) offerReentries() {
	for id, loop := range w.state.Loops.Loops {
		r := w.relianceIn[loop.Header]
		if r == selfReliant || r.ranges != never || r.spans != never && w.state.Loops.Innermost(cfg.LoopID(id)) {
			continue
		}
		if reentry, ok := w.reentryAt(cfg.LoopID(id), r); ok {
			w.plan.Reentries = append(w.plan.Reentries, reentry)
		}
	}
	slices.SortFunc(w.plan.Reentries, func(a, b Reentry) int { return int(a.Inst - b.Inst) })
}

// reentryAt restates as guards the facts that r may rely on at a loop's header.
func (w *Worker) reentryAt(loop cfg.LoopID, r reliance) (reentry Reentry, ok bool) {
	header := w.state.Loops.Loops[loop].Header
	reentry.Inst = w.fn.Blocks[header].First
	needed, ok := w.reliedOnIn(loop, r)
	add := func(f fact, g Guard, possible bool) {
		g.Inst, g.From, g.Reason, g.Origin = reentry.Inst, cfg.NoBlock, w.guards[f.guard].Reason, w.guards[f.guard].Origin
		reentry.Guards, ok = append(reentry.Guards, g), ok && possible
	}
	for _, f := range needed.aligned {
		reg := w.registerForAlignment(header, f)
		add(f, Guard{Kind: Align, Reg: reg, Modulus: uint8(f.hi)}, reg != x86.NoReg)
	}
	for _, f := range needed.spans {
		mem, found := w.operand(reentry.Inst, f.extent)
		add(f, Guard{Kind: Range, Span: &Span{Start: exprOf(mem), Length: Expr{Const: int64(f.size())}}}, found)
	}
	return reentry, ok
}

// reliedOnIn returns the facts that r may stand for. Those of the enclosing loops count too: this
// one may have forgotten them, but the next outer iteration has not.
func (w *Worker) reliedOnIn(loop cfg.LoopID, r reliance) (needed knowledge, ok bool) {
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
		l := &w.state.Loops.Loops[loop]
		if w.position[w.fn.Blocks[l.Header].First] <= min(r.spans, r.aligned) {
			return needed, true
		}
		known := w.knownIn[l.Header]
		needed = knowledge{gather(needed.spans, known.spans, r.spans), gather(needed.aligned, known.aligned, r.aligned)}
		needed.spans = gather(needed.spans, w.loops[loop].tables, r.spans)
		loop = l.Parent
	}
	return knowledge{}, false
}

func (w *Worker) registerForAlignment(b cfg.BlockID, f fact) x86.Reg {
	return w.registerCongruentTo(place{w.fn.Blocks[b].First, cfg.NoBlock}, f.root, uint8(f.hi), x86.NoReg)
}

// forgetUntestable drops, at the header of an outer loop, the facts that would rule out a reentry.
func (w *Worker) forgetUntestable(header cfg.BlockID) {
	w.known.aligned = slices.DeleteFunc(w.known.aligned, func(f fact) bool {
		return w.registerForAlignment(header, f) == x86.NoReg
	})
	w.known.spans = slices.DeleteFunc(w.known.spans, func(f fact) bool {
		_, ok := w.operand(w.fn.Blocks[header].First, f.extent)
		return !ok
	})
}

// exprOf returns the address that an operand names.
func exprOf(m x86.Mem) Expr {
	sum := Expr{Const: m.Disp}
	if m.Base != x86.NoReg {
		sum.Terms = append(sum.Terms, regstate.Term{Coef: 1, Reg: m.Base})
	}
	if m.Index != x86.NoReg {
		sum.Terms = append(sum.Terms, regstate.Term{Coef: int64(m.Scale), Reg: m.Index})
	}
	return sum
}
