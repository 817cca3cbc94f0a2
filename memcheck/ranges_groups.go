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
func (rh *rangeHoister) groupWalks(loop cfg.LoopID, pred cfg.BlockID, counts tripCounts) {
	rh.walks, rh.members = rh.walks[:0], rh.members[:0]
	l := &rh.state.Loops.Loops[loop]
	straight := len(counts) == 1 && rh.loops.runsToTheEnd(counts[0].test, loop)
	for _, always := range [...]bool{true, false} {
		seen := 0
		for i, s := range rh.sitesIn(l.Blocks) {
			if seen++; seen > maxLoopSites {
				break
			}
			if !s.open && !s.masked || rh.loops.everyIteration(s.block, loop) != always {
				continue
			}
			r, ok := rh.state.Evolve(s.addr, loop, pred, false)
			t := counts.meantFor(r.Start)
			k := walk{Recurrence: r, trips: t, always: always, vector: s.size() >= 16, probes: 2 + s.size()/(Redzone+1), origin: i}
			if !ok || k.moves() && t == nil || !rh.plausibleTable(&r, loop) || r.Start.Const != int64(int32(r.Start.Const)) {
				continue
			}
			k.late = k.moves() && rh.loops.followsTest(s.block, t)
			k.remainder = t != nil && rh.loops.fewTrips(t)
			k.certain = straight && always && s.open && r.Slack == 0 && t.needsNoProduct(r.Step)
			k.lo, k.hi = r.Start.Const, r.Start.Const+r.Slack+int64(s.size())
			k.Start.Const, k.gain = 0, rh.gainOf(s, &k, loop)
			rh.addWalk(&k)
		}
	}
}

// plausibleTable judges the slack of an access. An index that is bounded only by having 16 bits
// seldom has so large a table. An outer loop that relied on a table could offer no reentry.
func (rh *rangeHoister) plausibleTable(r *regstate.Recurrence, loop cfg.LoopID) bool {
	return r.Slack == 0 || r.Slack < maxTableSize && r.Slack%0xffff != 0 && rh.state.Loops.Innermost(loop)
}

// gainOf estimates how many probes an iteration spends on s.
func (rh *rangeHoister) gainOf(s *site, k *walk, loop cfg.LoopID) float32 {
	gain := float32(1 + s.size()/Redzone)
	if s.masked {
		gain = rangeCost
	}
	if !k.moves() && k.Slack == 0 && s.open && s.block == rh.state.Loops.Loops[loop].Header {
		return 0 // ReasonInvariant can probe it once
	}
	if !k.always {
		gain *= sometimes
	}
	if rh.state.Loops.Of[s.block] != loop {
		gain *= searchingTrips / 2
	}
	return gain
}

func (rh *rangeHoister) addWalk(k *walk) {
	for i := range rh.walks {
		old := &rh.walks[i]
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
		rh.members = append(rh.members, member{k.origin, int32(i)})
		return
	}
	if len(rh.walks) < maxRanges {
		rh.members = append(rh.members, member{k.origin, int32(len(rh.walks))})
		rh.walks = append(rh.walks, *k)
	}
}

// claimWalk returns the premises of a walk, and last its range; or nothing if it has none. A loop
// that will make fewer than least trips is cheaper in the exact copy, so that is a premise too.
func (rh *rangeHoister) claimWalk(k *walk, least int64) []claim {
	span := claim{kind: Range, value: k.Start.Offset(k.lo), length: regstate.Sum{Const: k.hi - k.lo}, certain: k.certain}
	return rh.appendSwept(nil, span, &k.Recurrence, k.trips, k.late, least)
}

// tableOf returns the bytes of a walk that does not move.
func (rh *rangeHoister) tableOf(k *walk) extent {
	if k.moves() || k.hi-k.lo > maxOffset {
		return extent{}
	}
	return rh.extentAt(rh.state.Collapse(k.Start.Offset(k.lo)), int32(k.hi-k.lo))
}
