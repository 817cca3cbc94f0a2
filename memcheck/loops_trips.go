package memcheck

import (
	"math/bits"
	"slices"

	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// Limits that keep the arithmetic of a range far from wrapping.
const (
	maxReach  = 1<<31 - 1
	maxStride = 1 << 24
)

// trips bounds a trip count: if the premises hold, a back edge is taken at most steps>>shift times.
type trips struct {
	steps regstate.Sum
	shift uint8
	exact bool // the shift drops no set bit
	// reach is at least unit times the number of trips. It is claimed to be at most maxReach.
	reach          regstate.Sum
	unit, maxReach int64
	test           regstate.Comparison
	stay           cfg.BlockID // where the test goes if the loop continues; cfg.NoBlock if it has copies
	premises       []claim
}

// times returns trips*k, if that is linear.
func (t *trips) times(k int64) (regstate.Sum, bool) {
	return t.steps.Times(k >> t.shift), t.shift == 0 || t.exact && k&(1<<t.shift-1) == 0
}

// needsNoProduct reports whether trips*step is linear, or a linear number rounded down.
func (t *trips) needsNoProduct(step regstate.Sum) bool {
	_, linear := t.times(step.Const)
	return t.steps.IsConst() || step.IsConst() && (linear || step.Const == 0 || step.Const == 1<<t.shift)
}

// lessOne returns the bound for code that runs only after the exit test has been passed.
func (t trips) lessOne() trips {
	t.steps, t.reach = t.steps.Offset(-1<<t.shift), t.reach.Offset(-t.unit)
	return t
}

// atLeast claims that the number of trips is at least n, and not huge.
func (t *trips) atLeast(n int64) claim {
	return claim{kind: AtMost, value: t.reach.Offset(-n * t.unit), limit: uint64(t.maxReach - n*t.unit)}
}

// tripCounts holds a bound for each exit test that runs in every iteration and compares a counter
// with a limit. The last test comes first.
type tripCounts []trips

func (ls *loopSurvey) countTrips(loop cfg.LoopID, pred cfg.BlockID) (counts tripCounts) {
	const maxCounts = 3
	for test, stay := range ls.unavoidableTests(loop) {
		if t := (trips{test: test, stay: stay}); test.Size >= 4 && ls.solve(&t, loop, pred) {
			if counts = append(counts, t); len(counts) == maxCounts {
				break
			}
		}
	}
	return counts
}

// boundFor returns the bound that is likeliest to keep a pointer inside its object, or nil if there
// is none. In "while (in < inEnd && out < outEnd)" each pointer has its own.
func (counts tripCounts) boundFor(start regstate.Sum) *trips {
	for i := range counts {
		for _, a := range counts[i].reach.Addends() {
			if slices.ContainsFunc(start.Addends(), func(b regstate.Addend) bool { return b.Value == a.Value && b.Coef == 1 }) {
				return &counts[i]
			}
		}
	}
	if len(counts) == 0 {
		return nil
	}
	return &counts[0]
}

// relation is a condition under which a loop continues.
type relation struct {
	direction      int64 // the sign that the step must have; 0 for "not equal"
	signed, strict bool
}

func relationOf(c x86.Cond) (r relation, ok bool) {
	switch c {
	case x86.CondB, x86.CondBE, x86.CondL, x86.CondLE:
		r.direction = 1
	case x86.CondA, x86.CondAE, x86.CondG, x86.CondGE:
		r.direction = -1
	case x86.CondNE:
		return relation{signed: true, strict: true}, true
	default:
		return r, false
	}
	r.signed = c >= x86.CondL
	r.strict = c == x86.CondB || c == x86.CondA || c == x86.CondL || c == x86.CondG
	return r, true
}

// solve bounds a loop that continues while its test holds.
func (ls *loopSurvey) solve(t *trips, loop cfg.LoopID, pred cfg.BlockID) bool {
	c, operands := t.test, ls.operandsOf
	if !ls.state.Invariant(c.Right, loop) {
		if rel, _ := relationOf(c.Cond); rel.direction > 0 {
			c.Left, c.Right, c.Cond = c.Right, c.Left, mirror(c.Cond)
		}
		operands = ls.convergingOperands
	}
	rel, ok := relationOf(c.Cond)
	if !ok {
		return false
	}
	counter, limit, ok := operands(c, rel, loop, pred)
	step := counter.Step.Const
	stride := max(step, -step)
	if !ok || !counter.Step.IsConst() || counter.Slack != 0 || stride <= 0 || stride > maxStride || rel.direction*step < 0 {
		return false
	}
	distance := limit.Plus(counter.Start, -1).Times(step / stride)
	if !rel.strict {
		distance = distance.Offset(1)
	}
	if !ls.divide(t, distance, stride, rel) {
		return false
	}
	if c.Size == 8 && rel.direction != 0 && (stride > 1 || !rel.strict) {
		t.premises = append(t.premises, awayFromWrap(limit, stride, rel))
	}
	for _, narrow := range counter.Narrow {
		t.premises = ls.appendNoWrap(t.premises, narrow, t)
	}
	return true
}

// operandsOf widens the operands of a comparison to 64 bits.
func (ls *loopSurvey) operandsOf(c regstate.Comparison, rel relation, loop cfg.LoopID, pred cfg.BlockID) (counter regstate.Recurrence, limit regstate.Sum, ok bool) {
	ext := regstate.Whole
	if c.Size == 4 {
		if ext = regstate.Zero32; rel.signed {
			ext = regstate.Sign32
		}
	}
	limit = ls.state.Expand(ls.state.Extend(c.Right, ext))
	if c.Size == 8 || rel.direction != 0 {
		counter, ok = ls.state.Evolve(ls.state.Extend(c.Left, ext), loop, pred, false)
		return counter, limit, ok
	}
	// Equality needs only the low halves, so the counter may wrap as it likes.
	if counter, ok = ls.state.Evolve(c.Left, loop, pred, true); ok {
		counter.Start = ls.state.Expand(ls.state.Extend(ls.state.Collapse(counter.Start), ext))
		counter.Step.Const = int64(int32(counter.Step.Const))
	}
	return counter, limit, ok
}

// convergingOperands is operandsOf for two pointers that approach each other. The counter takes
// both steps, and the limit is where the other one starts.
func (ls *loopSurvey) convergingOperands(c regstate.Comparison, rel relation, loop cfg.LoopID, pred cfg.BlockID) (counter regstate.Recurrence, limit regstate.Sum, ok bool) {
	counter, ok = ls.state.Evolve(c.Left, loop, pred, false)
	other, known := ls.state.Evolve(c.Right, loop, pred, false)
	plain := other == regstate.Recurrence{Start: other.Start, Step: regstate.Sum{Const: other.Step.Const}}
	approach := counter.Step.Const < 0 && 0 < other.Step.Const && other.Step.Const <= maxStride
	ok = ok && known && c.Size == 8 && plain && (approach || rel.direction == 0)
	counter.Step = counter.Step.Plus(other.Step, -1)
	return counter, other.Start, ok
}

// divide sets t to distance/stride, rounded up.
func (ls *loopSurvey) divide(t *trips, distance regstate.Sum, stride int64, rel relation) bool {
	t.shift = uint8(bits.TrailingZeros64(uint64(stride)))
	t.unit, t.maxReach = 1<<t.shift, maxReach<<t.shift
	odd, rounded := stride>>t.shift, distance.Offset(stride-1)
	switch {
	case !distance.Valid():
		return false
	case rel.direction == 0:
		// The counter must land on the limit. Multiplying by the inverse divides a multiple of
		// odd, and turns any other number into a huge one.
		t.steps, t.exact = distance.Times(regstate.Inverse(odd)), true
		t.premises = append(t.premises, claim{kind: Multiple, value: distance, limit: uint64(t.unit)})
	case rounded.IsConst():
		t.steps, t.shift, t.unit, t.maxReach = regstate.Sum{Const: max(rounded.Const, -stride) / stride}, 0, 1, maxReach
	case odd == 1:
		t.steps = rounded
		if a := ls.state.Alignment(ls.state.Collapse(rounded)); int64(a.Modulus) >= stride {
			t.steps, t.exact = rounded.Offset(-int64(a.Residue)%stride), true
		}
	default:
		// Division of 31 bits by a multiplication and a shift, after Granlund and Montgomery.
		t.shift = uint8(31 + bits.Len64(uint64(stride)))
		t.steps, t.reach, t.unit, t.maxReach = rounded.Times(1<<t.shift/stride+1), rounded, stride, maxReach
		return true
	}
	t.reach = t.steps
	return true
}

// awayFromWrap claims that a 64-bit counter can step past limit without wrapping.
func awayFromWrap(limit regstate.Sum, stride int64, rel relation) claim {
	switch {
	case rel.signed:
		limit = limit.Offset(1 << 62)
	case rel.direction < 0:
		limit = limit.Offset(-stride)
		if rel.strict {
			limit = limit.Offset(1)
		}
	}
	return claim{kind: AtMost, value: limit, limit: 1<<63 - 1}
}

// appendNoWrap claims that a 32-bit counter stays in its range for t steps.
func (ls *loopSurvey) appendNoWrap(claims []claim, c regstate.Counter, t *trips) []claim {
	if c.Step == 0 {
		return claims
	}
	step := int64(c.Step)
	travel, ok := t.times(step)
	if !ok {
		// Rounding away from zero overstates the travel, which is safe.
		factor := (max(step, -step) + t.unit - 1) / t.unit
		travel = t.reach.Times(factor * step / max(step, -step))
	}
	end := ls.state.Expand(c.Start).Plus(travel, 1)
	least, most := c.Ext.Range()
	if lo, hi, ok := ls.state.Bounds(end); ok && (step > 0 && hi <= most || step < 0 && lo >= least) {
		return claims
	}
	return append(claims, claim{kind: AtMost, value: end.Offset(-least), limit: uint64(most - least)})
}

// followsTest reports whether b runs only after the exit test of its iteration has been passed.
func (ls *loopSurvey) followsTest(b cfg.BlockID, t *trips) bool {
	return t.stay != cfg.NoBlock && len(ls.fn.Blocks[t.stay].Preds) == 1 && ls.state.Dom.Dominates(t.stay, b)
}

// fewTrips reports whether a variable number of trips is certain to be small.
func (ls *loopSurvey) fewTrips(t *trips) bool {
	_, hi, ok := ls.state.Bounds(t.reach)
	return ok && !t.steps.IsConst() && hi/t.unit < countedTrips/2
}

func (ls *loopSurvey) expectedTrips(loop cfg.LoopID, counts tripCounts) float32 {
	expected := float32(uncountedTrips)
	if ls.exitsOnlyBy(counts, loop) {
		expected = countedTrips / float32(len(counts)) // the nearest limit ends it
	}
	for i := range counts {
		if t := &counts[i]; ls.fewTrips(t) {
			return uncountedTrips / 2
		} else if t.steps.IsConst() && (i == 0 || t.steps.Const>>t.shift < int64(expected)) {
			return min(float32(t.steps.Const>>t.shift+1), 2*expected)
		}
	}
	return expected
}
