package memcheck

import (
	"hoist/regstate"
	"hoist/x86/cfg"
)

// walk is a group of accesses that move together.
type walk struct {
	regstate.Recurrence        // Start has no constant, and Slack is not used
	lo, hi              int64  // the bytes of the first iteration, from Start
	late                bool   // they run only once the exit test has been passed
	always              bool   // some run in every iteration
	vector              bool   // some are as wide as a vector
	remainder           bool   // the loop is short by construction, like those that unrolling leaves over
	certain             bool   // the bytes at both ends of the range will be accessed
	trips               *trips // nil if the loop is not counted
	gain                float32
	origin              int32
	probes              int32 // that the exact copy makes in each iteration
	proof               proof // unguarded if the walk was given up
}

type member struct{ site, walk int32 }

func (k *walk) moves() bool { return k.Step != regstate.Sum{} }

func (k *walk) pass() Reason {
	if k.moves() {
		return ReasonAffine
	}
	return ReasonTable
}

// groupWalks sorts the open accesses of a loop into walks. Those that run in every iteration go
// first, so that the others cannot stretch their ranges: a conditional a[i-1] is often out of
// bounds just when it is skipped.
func (w *Worker) groupWalks(loop cfg.LoopID, pred cfg.BlockID, counts tripCounts) {
	w.walks, w.members = w.walks[:0], w.members[:0]
	l := &w.state.Loops.Loops[loop]
	straight := len(counts) == 1 && w.runsToTheEnd(counts[0].test, loop)
	for _, always := range [...]bool{true, false} {
		seen := 0
		for i, s := range w.sitesIn(l.Blocks) {
			if seen++; seen > maxLoopSites {
				break
			}
			if !s.open && !s.masked || w.everyIteration(s.block, loop) != always {
				continue
			}
			r, ok := w.state.Evolve(s.addr, loop, pred, false)
			t := counts.meantFor(r.Start)
			k := walk{Recurrence: r, trips: t, always: always, vector: s.size() >= 16, probes: 2 + s.size()/(Redzone+1), origin: i}
			if !ok || k.moves() && t == nil || !w.plausibleTable(&r, loop) || r.Start.Const != int64(int32(r.Start.Const)) {
				continue
			}
			k.late = k.moves() && w.followsTest(s.block, t)
			k.remainder = t != nil && w.fewTrips(t)
			k.certain = straight && always && s.open && r.Slack == 0 && t.needsNoProduct(r.Step)
			k.lo, k.hi = r.Start.Const, r.Start.Const+r.Slack+int64(s.size())
			k.Start.Const, k.gain = 0, w.gainOf(s, &k, loop)
			w.addWalk(&k)
		}
	}
}

// plausibleTable judges the slack of an access. An index that is bounded only by having 16 bits
// seldom has so large a table. An outer loop that relied on a table could offer no reentry.
func (w *Worker) plausibleTable(r *regstate.Recurrence, loop cfg.LoopID) bool {
	return r.Slack == 0 || r.Slack < maxTableSize && r.Slack%0xffff != 0 && w.state.Loops.Innermost(loop)
}

// gainOf estimates how many probes an iteration spends on s.
func (w *Worker) gainOf(s *site, k *walk, loop cfg.LoopID) float32 {
	gain := float32(1 + s.size()/Redzone)
	if s.masked {
		gain = rangeCost
	}
	if !k.moves() && k.Slack == 0 && s.open && s.block == w.state.Loops.Loops[loop].Header {
		return 0 // ReasonInvariant can probe it once
	}
	if !k.always {
		gain *= sometimes
	}
	if w.state.Loops.Of[s.block] != loop {
		gain *= searchingTrips / 2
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
		old.certain = old.certain && (k.certain || !stretches)
		old.vector, old.probes = old.vector || k.vector, old.probes+k.probes
		w.members = append(w.members, member{k.origin, int32(i)})
		return
	}
	if len(w.walks) < maxRanges {
		w.members = append(w.members, member{k.origin, int32(len(w.walks))})
		w.walks = append(w.walks, *k)
	}
}

// claimWalk returns the premises of a walk, and last its range; or nothing if it has none. A loop
// that will make fewer than least trips is cheaper in the exact copy, so that is a premise too.
func (w *Worker) claimWalk(k *walk, least int64) []claim {
	span := claim{kind: Range, value: k.Start.Offset(k.lo), length: regstate.Sum{Const: k.hi - k.lo}, certain: k.certain}
	return w.appendSwept(nil, span, &k.Recurrence, k.trips, k.late, least)
}

// tableOf returns the bytes of a walk that does not move.
func (w *Worker) tableOf(k *walk) extent {
	if k.moves() || k.hi-k.lo > maxOffset {
		return extent{}
	}
	return w.extentAt(w.state.Collapse(k.Start.Offset(k.lo)), int32(k.hi-k.lo))
}
