package memcheck

import "hoist/x86/cfg"

// enterLoop carries the current knowledge along an edge into a loop. It first probes the
// invariant bytes that the first iteration is certain to access.
//
//	                       ; probe rdi
//	1:  add [rdi], eax     ; no check
//	    dec ecx
//	    jnz 1b
func (cv *coverage) enterLoop(pred, header cfg.BlockID) {
	loop, at := cv.state.Loops.Of[header], cv.edge(pred, header)
	l := &cv.loops.of[loop]
	if l.frees {
		cv.known.spans = cv.known.spans[:0]
	}
	if !l.guardable {
		return
	}
	cv.alignBeforeLoop(at, loop)
	if l.frees || !cv.on.Has(ReasonInvariant) {
		return
	}
	for _, f := range cv.anticipated.in[header] {
		if !cv.state.Invariant(f.root, loop) || cv.known.spans.covering(f.extent) != nil {
			continue
		}
		if mem, ok := cv.state.Operand(cv.state.AtEnd(pred), cv.usable(at), f.root, int64(f.lo)); ok {
			cv.probe(at, mem, f.extent, ReasonInvariant, cv.firstAccessTo(f.extent, header))
		}
	}
}
