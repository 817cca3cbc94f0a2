package memcheck

import (
	"slices"

	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// enter sets what is known at the start of a block: what holds on every edge into it.
//
//	    mov eax, [rdi]      ; probe
//	    je  1f
//	    call harmless
//	1:  mov [rdi], ecx      ; no check
//
// Back edges can be ignored. What holds at the header still holds on them, unless the loop may free
// or is irreducible.
func (cv *coverage) enter(b cfg.BlockID) {
	cv.known.set(knowledge{})
	if cv.on&acrossBlocks == 0 || cv.state.IsEntry(b) || cv.state.IsHeader(b) && cv.state.Loops.Loops[cv.state.Loops.Of[b]].Irreducible {
		return
	}
	if preds := cv.fn.Blocks[b].Preds; len(preds) == 1 {
		cv.known.set(cv.knownOut[preds[0]])
	} else {
		cv.join(b)
	}
	if !cv.on.Has(ReasonAvailable) {
		cv.known.spans = cv.known.spans[:0]
	}
	cv.forgetUnused(b)
	if cv.state.IsHeader(b) && !cv.state.Loops.Innermost(cv.state.Loops.Of[b]) {
		cv.forgetUntestable(b)
	}
}

func (cv *coverage) join(b cfg.BlockID) {
	missing := cv.partlyAvailable(b)
	first := true
	for _, pred := range cv.fn.Blocks[b].Preds {
		if cv.state.IsBackEdge(pred, b) {
			continue
		}
		cv.known.set(cv.knownOut[pred])
		if cv.state.IsHeader(b) {
			cv.enterLoop(pred, b)
		} else {
			cv.renameThroughPhis(pred, b)
			cv.complete(missing, pred, b)
		}
		if first {
			cv.joined.set(cv.known)
			first = false
			continue
		}
		cv.intersect(&cv.joined.spans, cv.known.spans)
		cv.intersect(&cv.joined.aligned, cv.known.aligned)
	}
	cv.known.set(cv.joined)
	fork := cv.dominatingPoint(b)
	for _, list := range [...]factList{cv.known.spans, cv.known.aligned} {
		for i := range list {
			if list[i].since != never {
				list[i].since = min(list[i].since, fork)
			}
		}
	}
}

func (cv *coverage) intersect(list *factList, other factList) {
	cv.scratch = cv.scratch[:0].appendCommon(*list, other)
	*list = append((*list)[:0], cv.scratch...)
}

// renameThroughPhis restates the facts about the inputs of b's phis as facts about the phis.
func (cv *coverage) renameThroughPhis(pred, b cfg.BlockID) {
	if len(cv.known.spans)+len(cv.known.aligned) == 0 {
		return
	}
	incoming := cv.state.AtEnd(pred)
	for i, phi := range cv.state.Before(cv.fn.Blocks[b].First) {
		if phi == incoming[i] || cv.lastUse[phi] == 0 {
			continue
		}
		in := cv.extentAt(incoming[i], 0)
		cv.scratch = cv.scratch[:0]
		for _, f := range cv.known.spans {
			if lo, hi := f.lo-in.lo, f.hi-in.lo; f.root == in.root && -maxOffset < lo && hi < maxOffset {
				cv.scratch = append(cv.scratch, fact{extent{phi, lo, hi}, f.proof})
			}
		}
		for _, f := range cv.scratch {
			cv.known.spans = cv.known.spans.add(f)
		}
		c := cv.state.Congruence(incoming[i])
		if f := cv.known.aligned.about(c.Core); f != nil && c.Rest.MultipleOf(int(f.hi)) {
			cv.known.aligned = cv.known.aligned.add(fact{extent{phi, 0, f.hi}, f.proof})
		}
	}
}

// forgetUnused drops the facts that are dead at b, to leave room for others.
func (cv *coverage) forgetUnused(b cfg.BlockID) {
	here := cv.position[cv.fn.Blocks[b].First]
	unused := func(f fact) bool { return cv.lastUse[f.root] < here && !cv.inRegister(f.root, b) }
	cv.known.spans = slices.DeleteFunc(cv.known.spans, unused)
	cv.known.aligned = slices.DeleteFunc(cv.known.aligned, unused)
}

func (cv *coverage) inRegister(v regstate.Value, b cfg.BlockID) bool {
	return slices.Contains(cv.state.Before(cv.fn.Blocks[b].First)[:], v)
}

// forgetUntestable drops, at the header of an outer loop, the facts that would rule out a reentry.
func (cv *coverage) forgetUntestable(header cfg.BlockID) {
	cv.known.aligned = slices.DeleteFunc(cv.known.aligned, func(f fact) bool {
		return cv.registerForAlignment(header, f) == x86.NoReg
	})
	cv.known.spans = slices.DeleteFunc(cv.known.spans, func(f fact) bool {
		_, ok := cv.operand(cv.fn.Blocks[header].First, f.extent)
		return !ok
	})
}
