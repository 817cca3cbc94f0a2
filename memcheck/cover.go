package memcheck

import (
	"hoist/internal/reuse"
	"hoist/x86/cfg"
)

type coverage struct {
	known    knowledge   // at the current point
	knownIn  []knowledge // by block; only for loop headers
	knownOut []knowledge // by block
	stored   factStore
	joined   knowledge
	scratch  factList
	lastUse  []position // by value: where an access last needs a fact about it
}

// cover sweeps the function once, carrying what is known, and guards each access that is not
// yet proved. Facts are about values, not registers, so only a possible free ends one.
//
//	mov eax, [rdi]       ; probe
//	mov rbx, rdi
//	mov [rbx], ecx       ; no check
func (w *Worker) cover() {
	n := len(w.fn.Blocks)
	w.knownIn, w.knownOut = reuse.Zeroed(w.knownIn, n), reuse.Zeroed(w.knownOut, n)
	w.stored = w.stored[:0]
	for _, b := range w.state.Dom.Order {
		w.enter(b)
		if w.state.IsHeader(b) {
			w.knownIn[b] = w.keepKnown()
		}
		w.coverBlock(b)
		w.knownOut[b] = w.keepKnown()
	}
}

func (w *Worker) keepKnown() knowledge {
	return knowledge{w.stored.keep(w.known.spans), w.stored.keep(w.known.aligned)}
}

func (w *Worker) coverBlock(b cfg.BlockID) {
	block := &w.fn.Blocks[b]
	for id := block.First; id < block.End; id++ {
		facts := &w.insts[id]
		for i := facts.firstSite; i < w.insts[id+1].firstSite; i++ {
			if w.sites[i].demand != 0 {
				w.coverAlignment(i)
			}
			if w.sites[i].open {
				w.coverSite(i)
			}
		}
		if facts.frees {
			w.known.spans = w.known.spans[:0]
		}
		if facts.stops && facts.fresh.Exists() && w.on.Has(ReasonFresh) {
			w.learnFreshBlock(b, id)
		}
	}
}

func (w *Worker) coverSite(i int32) {
	s := &w.sites[i]
	here := place{s.inst, cfg.NoBlock}
	if f := w.known.spans.covering(s.extent); f != nil {
		if f.guard == NoGuard {
			w.settle(i, Discharged, ReasonFresh, NoGuard)
			return
		}
		if pass := w.reasonCovered(i, f.guard); w.on.Has(pass) {
			w.settle(i, Covered, pass, f.guard)
			w.relyOnSpan(here, f.proof)
			return
		}
		w.known.spans = w.known.spans[:0]
	}
	wanted := w.cluster(i)
	if w.coverByValue(i, wanted) {
		return
	}
	at, mem, ok := w.placeFor(s, wanted)
	if !ok {
		w.settle(i, InPlace, NoReason, NoGuard)
		return
	}
	p := w.probe(at, mem, wanted, NoReason, i)
	w.settle(i, Guarded, w.guards[p.guard].Reason, p.guard)
	w.relyOnSpan(here, w.known.spans.covering(s.extent).proof)
	if !w.on.Has(ReasonRepeat) && !w.on.Has(ReasonMerge) {
		w.known.spans = w.known.spans[:0]
	}
}

// reasonCovered names the pass to which site i owes it that guard g proves it.
func (w *Worker) reasonCovered(i int32, g GuardID) Reason {
	guard, s := &w.guards[g], &w.sites[i]
	if guard.From != cfg.NoBlock {
		return guard.Reason
	}
	origin := &w.sites[guard.Origin]
	merged := w.on.Has(ReasonMerge) && origin.root == s.root && !origin.contains(s.extent)
	switch {
	case origin.block == s.block && merged:
		return ReasonMerge
	case origin.block == s.block:
		return ReasonRepeat
	case merged && origin.last && w.on.Has(ReasonAnticipate) && w.anticipatedOut[origin.block].covering(s.extent) != nil:
		return ReasonAnticipate
	}
	return ReasonAvailable
}
