package memcheck

import (
	"hoist/regstate"
	"hoist/x86/cfg"
)

// accessGroup is the accesses of a loop whose addresses have one recurrence, but for a constant.
type accessGroup struct {
	regstate.Recurrence        // Start has no constant, and Slack is not used
	lo, hi              int64  // the bytes of the first iteration, from Start
	afterTest           bool   // they run only once the exit test has been passed
	always              bool   // some run in every iteration
	vector              bool   // some are as wide as a vector
	remainder           bool   // the loop is short by construction, like those that unrolling leaves over
	certain             bool   // the bytes at both ends of the range will be accessed
	trips               *trips // nil if the loop is not counted
	gain                float32
	origin              int32
	probes              int32 // that the exact copy makes in each iteration
	proof               proof // unguarded if the group gets no range
}

type member struct{ site, group int32 }

func (k *accessGroup) moves() bool { return k.Step != regstate.Sum{} }

func (k *accessGroup) reason() Reason {
	if k.moves() {
		return ReasonAffine
	}
	return ReasonTable
}

// groupAccesses sorts the open accesses of a loop into groups. Those that run in every iteration go
// first, so that the others cannot stretch their ranges: a conditional a[i-1] is often out of
// bounds just when it is skipped.
func (rh *rangeHoister) groupAccesses(loop cfg.LoopID, pred cfg.BlockID, counts tripCounts) {
	rh.groups, rh.members = rh.groups[:0], rh.members[:0]
	l := &rh.state.Loops.Loops[loop]
	straight := len(counts) == 1 && rh.loops.runsToCompletion(counts[0].test, loop)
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
			t := counts.boundFor(r.Start)
			k := accessGroup{Recurrence: r, trips: t, always: always, vector: s.size() >= 16, probes: 2 + s.size()/(Redzone+1), origin: i}
			if !ok || k.moves() && t == nil || !rh.plausibleTable(&r, loop) || r.Start.Const != int64(int32(r.Start.Const)) {
				continue
			}
			k.afterTest = k.moves() && rh.loops.followsTest(s.block, t)
			k.remainder = t != nil && rh.loops.fewTrips(t)
			k.certain = straight && always && s.open && r.Slack == 0 && t.needsNoProduct(r.Step)
			k.lo, k.hi = r.Start.Const, r.Start.Const+r.Slack+int64(s.size())
			k.Start.Const, k.gain = 0, rh.gainOf(s, &k, loop)
			rh.addToGroups(&k)
		}
	}
}

// plausibleTable judges the slack of an access. An index that is bounded only by having 16 bits
// seldom has so large a table. An outer loop that relied on a table could offer no reentry.
func (rh *rangeHoister) plausibleTable(r *regstate.Recurrence, loop cfg.LoopID) bool {
	return r.Slack == 0 || r.Slack < maxTableSize && r.Slack%0xffff != 0 && rh.state.Loops.Innermost(loop)
}

// gainOf estimates how many probes an iteration spends on s.
func (rh *rangeHoister) gainOf(s *site, k *accessGroup, loop cfg.LoopID) float32 {
	gain := float32(1 + s.size()/Redzone)
	if s.masked {
		gain = rangeCost
	}
	if !k.moves() && k.Slack == 0 && s.open && s.block == rh.state.Loops.Loops[loop].Header {
		return 0 // ReasonInvariant can probe it once
	}
	if !k.always {
		gain *= conditionalFrequency
	}
	if rh.state.Loops.Of[s.block] != loop {
		gain *= uncountedTrips / 2
	}
	return gain
}

func (rh *rangeHoister) addToGroups(k *accessGroup) {
	for i := range rh.groups {
		old := &rh.groups[i]
		if old.Start != k.Start || old.Step != k.Step || old.afterTest != k.afterTest {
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
	if len(rh.groups) < maxRanges {
		rh.members = append(rh.members, member{k.origin, int32(len(rh.groups))})
		rh.groups = append(rh.groups, *k)
	}
}

// claimsOf returns the premises of a group, and last its range; or nothing if it has none. A loop
// that will make fewer than least trips is cheaper in the exact copy, so that is a premise too.
func (rh *rangeHoister) claimsOf(k *accessGroup, least int64) []claim {
	span := claim{kind: Range, value: k.Start.Offset(k.lo), length: regstate.Sum{Const: k.hi - k.lo}, certain: k.certain}
	return rh.appendSwept(nil, span, &k.Recurrence, k.trips, k.afterTest, least)
}

// tableOf returns the bytes of a group that does not move.
func (rh *rangeHoister) tableOf(k *accessGroup) extent {
	if k.moves() || k.hi-k.lo > maxOffset {
		return extent{}
	}
	return rh.extentAt(rh.state.Collapse(k.Start.Offset(k.lo)), int32(k.hi-k.lo))
}
