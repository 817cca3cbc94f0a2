package memcheck

import "hoist/x86/cfg"

// enterLoop carries the current knowledge along an edge into a loop. It first probes the
// invariant bytes that the first iteration is certain to access.
//
//	                       ; probe rdi
//	1:  add [rdi], eax     ; no check
//	    dec ecx
//	    jnz 1b
func (w *Worker) enterLoop(pred, header cfg.BlockID) {
	loop, at := w.state.Loops.Of[header], w.edge(pred, header)
	l := &w.loops[loop]
	if l.frees {
		w.known.spans = w.known.spans[:0]
	}
	if !l.guardable {
		return
	}
	w.alignBeforeLoop(at, loop)
	if l.frees || !w.on.Has(ReasonInvariant) {
		return
	}
	for _, f := range w.anticipatedIn[header] {
		if !w.state.Invariant(f.root, loop) || w.known.spans.covering(f.extent) != nil {
			continue
		}
		if mem, ok := w.state.Operand(w.state.AtEnd(pred), w.usable(at), f.root, int64(f.lo)); ok {
			w.probe(at, mem, f.extent, ReasonInvariant, w.firstAccessTo(f.extent, header))
		}
	}
}
