package memcheck

import (
	"slices"

	"hoist/regstate"
	"hoist/x86/cfg"
)

// enter sets what is known at the start of a block: what every edge into it knows.
//
//	    mov eax, [rdi]      ; probe
//	    je  1f
//	    call harmless
//	1:  mov [rdi], ecx      ; no check
//
// Back edges need not be waited for. They know at least what the header did, unless the loop
// may free or has other ways in.
func (w *Worker) enter(b cfg.BlockID) {
	w.known.set(knowledge{})
	if w.on&acrossBlocks == 0 || w.state.IsEntry(b) || w.state.IsHeader(b) && w.state.Loops.Loops[w.state.Loops.Of[b]].Irreducible {
		return
	}
	if preds := w.fn.Blocks[b].Preds; len(preds) == 1 {
		w.known.set(w.knownOut[preds[0]])
	} else {
		w.join(b)
	}
	if !w.on.Has(ReasonAvailable) {
		w.known.spans = w.known.spans[:0]
	}
	w.forgetUnused(b)
	if w.state.IsHeader(b) && !w.state.Loops.Innermost(w.state.Loops.Of[b]) {
		w.forgetUntestable(b)
	}
}

func (w *Worker) join(b cfg.BlockID) {
	missing := w.partlyAvailable(b)
	first := true
	for _, pred := range w.fn.Blocks[b].Preds {
		if w.state.IsBackEdge(pred, b) {
			continue
		}
		w.known.set(w.knownOut[pred])
		if w.state.IsHeader(b) {
			w.enterLoop(pred, b)
		} else {
			w.renameThroughPhis(pred, b)
			w.complete(missing, pred, b)
		}
		if first {
			w.joined.set(w.known)
			first = false
			continue
		}
		w.intersect(&w.joined.spans, w.known.spans)
		w.intersect(&w.joined.aligned, w.known.aligned)
	}
	w.known.set(w.joined)
	fork := w.forkOf(b)
	for _, list := range [...]factList{w.known.spans, w.known.aligned} {
		for i := range list {
			if list[i].since != never {
				list[i].since = min(list[i].since, fork)
			}
		}
	}
}

// forkOf returns the last point that every path to b passes. Guards that only some of them meet
// stand after it.
func (w *Worker) forkOf(b cfg.BlockID) position {
	if idom := w.state.Dom.Idom[b]; idom != cfg.NoBlock {
		return w.position[w.fn.Blocks[idom].Last()]
	}
	return 0
}

func (w *Worker) intersect(list *factList, other factList) {
	w.scratch = w.scratch[:0].appendCommon(*list, other)
	*list = append((*list)[:0], w.scratch...)
}

// renameThroughPhis restates the facts about the inputs of b's phis as facts about the phis.
func (w *Worker) renameThroughPhis(pred, b cfg.BlockID) {
	if len(w.known.spans)+len(w.known.aligned) == 0 {
		return
	}
	incoming := w.state.AtEnd(pred)
	for i, phi := range w.state.Before(w.fn.Blocks[b].First) {
		if phi == incoming[i] || w.lastUse[phi] == 0 {
			continue
		}
		in := w.extentAt(incoming[i], 0)
		w.scratch = w.scratch[:0]
		for _, f := range w.known.spans {
			if lo, hi := f.lo-in.lo, f.hi-in.lo; f.root == in.root && -maxOffset < lo && hi < maxOffset {
				w.scratch = append(w.scratch, fact{extent{phi, lo, hi}, f.proof})
			}
		}
		for _, f := range w.scratch {
			w.known.spans = w.known.spans.add(f)
		}
		c := w.state.Congruence(incoming[i])
		if f := w.known.aligned.about(c.Core); f != nil && c.Rest.MultipleOf(int(f.hi)) {
			w.known.aligned = w.known.aligned.add(fact{extent{phi, 0, f.hi}, f.proof})
		}
	}
}

// forgetUnused drops the facts that nothing from b on asks for, to leave room for others.
func (w *Worker) forgetUnused(b cfg.BlockID) {
	here := w.position[w.fn.Blocks[b].First]
	unused := func(f fact) bool { return w.lastUse[f.root] < here && !w.inRegister(f.root, b) }
	w.known.spans = slices.DeleteFunc(w.known.spans, unused)
	w.known.aligned = slices.DeleteFunc(w.known.aligned, unused)
}

func (w *Worker) inRegister(v regstate.Value, b cfg.BlockID) bool {
	return slices.Contains(w.state.Before(w.fn.Blocks[b].First)[:], v)
}
