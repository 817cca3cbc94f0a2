package memcheck

import (
	"slices"

	"hoist/regstate"
	"hoist/x86/cfg"
)

// One range check before a loop that cannot free stands for all the accesses that walk through
// one object (PassAffine), or that stay within a bounded distance of a fixed place (PassTable).
//
//	                                 ; rcx-1 at most 2^31; range rdi, 8*rcx; range rsi, 1024
//	1:  movzx edx, byte [rdi+rax*8]  ; no check
//	    add   ebx, [rsi+rdx*4]       ; no check
//	    inc   rax
//	    cmp   rax, rcx
//	    jne   1b
//
// The check reads no memory of the program, so it may cover accesses that never happen.

// Estimates for the choice between a range check and probes. Costs are in probes.
const (
	rangeCost      = 6
	usualTrips     = 16  // of a loop with one exit
	searchingTrips = 4   // of a loop that may leave early
	sometimes      = 0.4 // how often a conditional block runs
	maxRanges      = 16  // for one loop
	maxLoopSites   = 2000
	maxTableSize   = 1 << 20
)

type ranges struct {
	locator  regstate.Locator
	walks    []walk
	members  []member
	claims   []claim
	realized []Guard
	made     []claim // the tests among realized, for the current edge
}

// walk is a group of accesses that move together.
type walk struct {
	regstate.Recurrence       // Start has no constant, and Slack is not used
	lo, hi              int64 // the bytes of the first iteration, from Start
	late                bool  // they run only once the exit test has been passed
	always              bool  // some run in every iteration
	loose               bool  // some have slack, or are conditional
	gain                float32
	origin              int32
	guard               int // index in realized; negative if the walk was given up
}

type member struct{ site, walk int32 }

func (k *walk) moves() bool { return k.Step != regstate.Sum{} }

func (k *walk) pass() Pass {
	if k.moves() {
		return PassAffine
	}
	return PassTable
}

func (w *Worker) hoistRanges() {
	const maxDepth = 12
	for id := range w.loops {
		if l := &w.loops[id]; l.guardable && !l.frees && w.state.Loops.Loops[id].Depth <= maxDepth {
			w.hoistRangesOf(cfg.LoopID(id))
		}
	}
}

// hoistRangesOf guards each edge into a loop. An access is settled if every edge covers it.
func (w *Worker) hoistRangesOf(loop cfg.LoopID) {
	header := w.state.Loops.Loops[loop].Header
	var covered []coveredSite
	first := true
	for _, pred := range w.fn.Blocks[header].Preds {
		if w.state.IsBackEdge(pred, header) {
			continue
		}
		here := w.guardEdge(loop, pred)
		if !first {
			here = slices.DeleteFunc(here, func(c coveredSite) bool {
				return !slices.ContainsFunc(covered, func(d coveredSite) bool { return d.site == c.site })
			})
		}
		if covered, first = here, false; len(covered) == 0 {
			return
		}
	}
	fork := w.forkOf(header)
	for _, c := range covered {
		g, fate := &w.guards[c.guard], Covered
		if g.Origin == c.site {
			fate = Guarded
		}
		w.settle(c.site, fate, g.Pass, c.guard)
		w.relyOnSpan(place{w.sites[c.site].inst, cfg.NoBlock}, proof{c.guard, fork})
	}
}

type coveredSite struct {
	site  int32
	guard GuardID
}

// guardEdge places the range checks that pay on one edge into a loop.
func (w *Worker) guardEdge(loop cfg.LoopID, pred cfg.BlockID) (covered []coveredSite) {
	t, counted := w.countTrips(loop, pred)
	w.groupWalks(loop, pred, &t, counted)
	exits := w.countExits(loop)
	expected := expectedTrips(&t, counted, exits)
	w.realized, w.made = w.realized[:0], w.made[:0]
	located := false
	for i := range w.walks {
		k := &w.walks[i]
		if k.guard = -1; k.gain*expected <= rangeCost || !w.on.Has(k.pass()) {
			continue
		}
		if !located {
			w.locator.Reset(&w.state, pred)
			located = true
		}
		w.claims = w.claims[:0]
		if w.claimWalk(k, t, exits == 1) && w.realizeAll(k) {
			k.guard = len(w.realized) - 1
		}
	}
	first := GuardID(len(w.guards))
	for _, g := range w.realized {
		w.addGuard(w.edge(pred, w.state.Loops.Loops[loop].Header), g)
	}
	for _, m := range w.members {
		if k := &w.walks[m.walk]; k.guard >= 0 {
			covered = append(covered, coveredSite{m.site, first + GuardID(k.guard)})
		}
	}
	return covered
}

// countExits counts the ways out of a loop, calls among them.
func (w *Worker) countExits(loop cfg.LoopID) (exits int) {
	for _, b := range w.state.Loops.Loops[loop].Blocks {
		block := &w.fn.Blocks[b]
		if block.Exit != cfg.NoExit || slices.ContainsFunc(block.Succs, func(succ cfg.BlockID) bool { return !w.state.Loops.Contains(loop, succ) }) {
			exits++
		}
	}
	return exits
}

func expectedTrips(t *trips, counted bool, exits int) float32 {
	expected := float32(searchingTrips)
	if counted && exits == 1 {
		expected = usualTrips
	}
	if counted && t.steps.IsConst() {
		return min(float32(t.steps.Const>>t.shift+1), 4*expected)
	}
	return expected
}

// groupWalks sorts the open accesses of a loop into walks. Those that run in every iteration go
// first, so that the others cannot stretch their ranges: a conditional a[i-1] is often out of
// bounds just when it is skipped.
func (w *Worker) groupWalks(loop cfg.LoopID, pred cfg.BlockID, t *trips, counted bool) {
	w.walks, w.members = w.walks[:0], w.members[:0]
	l := &w.state.Loops.Loops[loop]
	for _, always := range [...]bool{true, false} {
		seen := 0
		for i, s := range w.sitesIn(l.Blocks) {
			if seen++; seen > maxLoopSites {
				break
			}
			if !s.open || w.everyIteration(s.block, loop) != always {
				continue
			}
			r, ok := w.state.Evolve(s.addr, loop, pred, false)
			k := walk{Recurrence: r, always: always, loose: !always || r.Slack != 0, origin: i}
			if !ok || k.moves() && !counted || !plausibleTable(r.Slack) || r.Start.Const != int64(int32(r.Start.Const)) {
				continue
			}
			k.late = k.moves() && t.stay != l.Header && len(w.fn.Blocks[t.stay].Preds) == 1 && w.state.Dom.Dominates(t.stay, s.block)
			k.lo, k.hi = r.Start.Const, r.Start.Const+r.Slack+int64(s.size())
			k.Start.Const, k.gain = 0, w.gainOf(s, &k, loop)
			w.addWalk(&k)
		}
	}
}

// plausibleTable rejects the slack of an index that is bounded only by having 16 bits: tables
// are seldom that large.
func plausibleTable(slack int64) bool {
	return slack < maxTableSize && (slack == 0 || slack%0xffff != 0)
}

// gainOf estimates how many probes an iteration spends on s.
func (w *Worker) gainOf(s *site, k *walk, loop cfg.LoopID) float32 {
	gain := float32(1 + s.size()/Redzone)
	if !k.moves() && k.Slack == 0 && s.block == w.state.Loops.Loops[loop].Header {
		return 0 // PassInvariant can probe it once
	}
	if !k.always {
		gain *= sometimes
	}
	if w.state.Loops.Of[s.block] != loop {
		gain *= searchingTrips
	}
	return gain
}

func (w *Worker) addWalk(k *walk) {
	for i := range w.walks {
		old := &w.walks[i]
		if old.Start != k.Start || old.Step != k.Step || old.late != k.late {
			continue
		}
		stretches := k.lo < old.lo || k.hi > old.hi
		if stretches && old.always && !k.always && k.moves() {
			return
		}
		if old.Narrow != k.Narrow {
			continue
		}
		old.lo, old.hi, old.gain = min(old.lo, k.lo), max(old.hi, k.hi), old.gain+k.gain
		old.loose = old.loose || stretches && k.loose
		w.members = append(w.members, member{k.origin, int32(i)})
		return
	}
	if len(w.walks) < maxRanges {
		w.members = append(w.members, member{k.origin, int32(len(w.walks))})
		w.walks = append(w.walks, *k)
	}
}

// claimWalk appends to w.claims the premises of a walk, and last its range.
func (w *Worker) claimWalk(k *walk, t trips, oneExit bool) bool {
	span := claim{kind: Range, value: k.Start.Offset(k.lo), length: regstate.Sum{Const: k.hi - k.lo}}
	if !k.moves() {
		if k.Narrow != [2]regstate.Counter{} {
			return false // counters that cancel each other may still wrap
		}
		w.claims = append(w.claims, span)
		return true
	}
	w.claims = append(w.claims, t.premises...)
	if k.late {
		t = t.lessOne()
	}
	for _, narrow := range k.Narrow {
		w.claims = w.appendNoWrap(w.claims, narrow, &t)
	}
	stride := k.Step
	if span.down = stride.IsConst() && stride.Const < 0; span.down {
		stride = stride.Times(-1)
	}
	w.claims = append(w.claims, claim{kind: AtMost, value: stride, limit: maxStride})
	if travel, ok := t.times(stride.Const); ok && stride.IsConst() {
		if span.length = span.length.Plus(travel, 1); span.down {
			span.value = span.value.Plus(travel, -1)
		}
	} else {
		span.steps, span.shift, span.stride = t.steps, t.shift, stride
		w.claims = append(w.claims, claim{kind: AtMost, value: t.steps, limit: maxTrips << t.shift})
	}
	span.certain = oneExit && !k.loose && !k.late && w.runsStraight(k.origin)
	w.claims = append(w.claims, span)
	return true
}

// runsStraight reports whether site i's loop is one block with no stop in it.
func (w *Worker) runsStraight(i int32) bool {
	b := w.sites[i].block
	block := &w.fn.Blocks[b]
	return slices.Contains(block.Succs, b) && !slices.ContainsFunc(w.insts[block.First:block.End], func(f instFacts) bool { return f.stops })
}

// realizeAll appends the guards for w.claims to w.realized: all of them or none.
func (w *Worker) realizeAll(k *walk) bool {
	realized, made := len(w.realized), len(w.made)
	for i := range w.claims {
		c := &w.claims[i]
		if w.evident(c) || slices.Contains(w.made, *c) {
			continue
		}
		g, ok := w.realize(c)
		if !ok {
			w.realized, w.made = w.realized[:realized], w.made[:made]
			return false
		}
		g.Pass, g.Origin = k.pass(), k.origin
		if w.realized = append(w.realized, g); c.kind != Range {
			w.made = append(w.made, *c)
		}
	}
	return true
}
