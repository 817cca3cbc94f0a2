package memcheck

import (
	"hoist/internal/reuse"
	"hoist/x86/cfg"
)

// coverage is the pass that places probes and tests of alignment. Most optimisations are choices
// within its one sweep, since each changes what the others know. They have a file each.
type coverage struct {
	*draft
	loops       *loopSurvey
	links       []int32
	anticipated *anticipation
	hints       *alignmentHints

	atHeaders []knowledge // the result: by block, what is known at the start of a loop's header

	known    knowledge   // at the current point
	knownOut []knowledge // by block
	lastUse  []position  // by value: where an access last needs a fact about it
	stored   factStore
	joined   knowledge
	scratch  factList
	counts   []int32 // scratch for counting probes
}

// run sweeps the function once, carrying what is known, and guards each access that is not
// yet proved. Facts are about values, not registers, so only a possible free ends one.
//
//	mov eax, [rdi]       ; probe
//	mov rbx, rdi
//	mov [rbx], ecx       ; no check
func (cv *coverage) run(dr *draft, loops *loopSurvey, chains *neighbours, anticipated *anticipation, hints *alignmentHints) {
	cv.draft, cv.loops, cv.links, cv.anticipated, cv.hints = dr, loops, chains.links, anticipated, hints
	cv.findLastUses()
	n := len(cv.fn.Blocks)
	cv.atHeaders, cv.knownOut = reuse.Zeroed(cv.atHeaders, n), reuse.Zeroed(cv.knownOut, n)
	cv.stored = cv.stored[:0]
	for _, b := range cv.state.Dom.Order {
		cv.enter(b)
		if cv.state.IsHeader(b) {
			cv.atHeaders[b] = cv.keepKnown()
		}
		cv.coverBlock(b)
		cv.knownOut[b] = cv.keepKnown()
	}
}

func (cv *coverage) findLastUses() {
	cv.lastUse = reuse.Zeroed(cv.lastUse, cv.state.NumValues())
	for i := range cv.sites {
		s := &cv.sites[i]
		if s.open {
			cv.lastUse[s.root] = max(cv.lastUse[s.root], cv.position[s.inst])
		}
		if s.demand != 0 || s.wantsAlignment() && cv.on.Has(ReasonAlign) {
			core := cv.state.Congruence(s.root).Core
			cv.lastUse[core] = max(cv.lastUse[core], cv.position[s.inst])
		}
	}
}

func (cv *coverage) keepKnown() knowledge {
	return knowledge{cv.stored.keep(cv.known.spans), cv.stored.keep(cv.known.aligned)}
}

func (cv *coverage) coverBlock(b cfg.BlockID) {
	block := &cv.fn.Blocks[b]
	for id := block.First; id < block.End; id++ {
		facts := &cv.insts[id]
		for i := facts.firstSite; i < cv.insts[id+1].firstSite; i++ {
			if cv.sites[i].demand != 0 {
				cv.coverAlignment(i)
			}
			if cv.sites[i].open {
				cv.coverSite(i)
			}
		}
		if facts.frees {
			cv.known.spans = cv.known.spans[:0]
		}
	}
}

func (cv *coverage) coverSite(i int32) {
	s := &cv.sites[i]
	here := place{s.inst, cfg.NoBlock}
	if f := cv.known.spans.covering(s.extent); f != nil {
		if reason := cv.reasonCovered(i, f.guard); cv.on.Has(reason) {
			cv.settle(i, Covered, reason, f.guard)
			cv.relyOnSpan(here, f.proof)
			return
		}
		cv.known.spans = cv.known.spans[:0]
	}
	wanted := cv.cluster(i)
	if cv.coverByValue(i, wanted) {
		return
	}
	at, mem, ok := cv.placeFor(s, wanted)
	if !ok {
		cv.settle(i, InPlace, NoReason, NoGuard)
		return
	}
	p := cv.probe(at, mem, wanted, NoReason, i)
	cv.settle(i, Guarded, cv.guards[p.guard].Reason, p.guard)
	cv.relyOnSpan(here, cv.known.spans.covering(s.extent).proof)
	if !cv.on.Has(ReasonRepeat) && !cv.on.Has(ReasonMerge) {
		cv.known.spans = cv.known.spans[:0]
	}
}

// reasonCovered returns the optimisation that lets guard g, placed for another access, prove site i.
func (cv *coverage) reasonCovered(i int32, g GuardID) Reason {
	guard, s := &cv.guards[g], &cv.sites[i]
	if guard.From != cfg.NoBlock {
		return guard.Reason
	}
	origin := &cv.sites[guard.Origin]
	merged := cv.on.Has(ReasonMerge) && origin.root == s.root && !origin.contains(s.extent)
	switch {
	case origin.block == s.block && merged:
		return ReasonMerge
	case origin.block == s.block:
		return ReasonRepeat
	}
	return ReasonAvailable
}

// cluster returns the bytes around site i that are certain to be accessed next, with no room
// for a redzone between them.
func (cv *coverage) cluster(i int32) extent {
	const maxLookAhead, maxClaim = 48, 1 << 12
	s := &cv.sites[i]
	if !cv.on.Has(ReasonMerge) {
		return s.extent
	}
	wanted := append(cv.scratch[:0], fact{s.extent, unguarded})
	for n, j := 0, cv.links[i]; j != 0 && n < maxLookAhead; n, j = n+1, cv.links[j] {
		wanted = wanted.add(fact{cv.sites[j].extent, unguarded})
	}
	cv.scratch = wanted
	if f := wanted.covering(s.extent); f != nil && f.size() <= maxClaim {
		return f.extent
	}
	return s.extent
}
