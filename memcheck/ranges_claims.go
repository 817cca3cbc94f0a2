package memcheck

import (
	"slices"

	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// claim is a Range, AtMost or Multiple guard in terms of values, before it is given registers.
type claim struct {
	kind GuardKind

	value regstate.Sum // the subject of a test, or the start of a range
	limit uint64

	length        regstate.Sum
	steps, stride regstate.Sum // of the sweep; the stride is zero if there is none
	shift         uint8
	down, certain bool
}

// alwaysPasses reports whether a test is certain to pass.
func (rh *rangeHoister) alwaysPasses(c *claim) bool {
	switch c.kind {
	case AtMost:
		lo, hi, ok := rh.state.Bounds(c.value)
		return ok && lo >= 0 && uint64(hi) <= c.limit
	case Multiple:
		return rh.isMultiple(c.value, int64(c.limit)) || rh.isMultiple(rh.coresOf(c.value, c.limit), int64(c.limit))
	}
	return false
}

// alwaysFails reports whether a test that is not alwaysPasses is certain to fail.
func (rh *rangeHoister) alwaysFails(c *claim) bool {
	if c.kind == Multiple {
		a := rh.state.Alignment(rh.state.Collapse(c.value))
		return c.value.IsConst() || uint64(a.Residue)%c.limit != 0
	}
	lo, hi, ok := rh.state.Bounds(c.value)
	return c.value.IsConst() || ok && (hi < 0 || lo > 0 && uint64(lo) > c.limit)
}

func (rh *rangeHoister) isMultiple(sum regstate.Sum, n int64) bool {
	return sum.Valid() && sum.Const%n == 0 && !slices.ContainsFunc(sum.Addends(), func(a regstate.Addend) bool {
		return a.Coef%n != 0 && (n > 64 || !rh.state.Alignment(a.Value).Times(a.Coef).MultipleOf(int(n)))
	})
}

// coresOf returns a sum that differs from the given one by a multiple of n. Pointers that have
// stepped from the same place cancel in it.
func (rh *rangeHoister) coresOf(sum regstate.Sum, n uint64) regstate.Sum {
	cores := sum
	for _, a := range sum.Addends() {
		if c := rh.state.Congruence(a.Value); uint64(c.Rest.Modulus) >= n {
			cores = cores.Plus(rh.state.Expand(a.Value), -a.Coef).Plus(rh.state.Expand(c.Core).Offset(int64(c.Rest.Residue)), a.Coef)
		}
	}
	return cores
}

// appendSwept appends a range stretched over all the trips of a loop in which it moves as r does,
// after the premises for that. It returns nil if that cannot be said. If r does not move, t may be nil.
func (rh *rangeHoister) appendSwept(claims []claim, span claim, r *regstate.Recurrence, t *trips, afterTest bool, least int64) []claim {
	stride := r.Step
	if stride == (regstate.Sum{}) {
		if r.Narrow != [2]regstate.Counter{} {
			return nil // counters that cancel each other may still wrap
		}
		return append(claims, span)
	}
	if afterTest {
		least = max(least, 1)
	}
	claims = append(append(claims, t.atLeast(least)), t.premises...)
	if afterTest {
		t = new(t.lessOne())
	}
	for _, narrow := range r.Narrow {
		claims = rh.loops.appendNoWrap(claims, narrow, t)
	}
	down := stride.IsConst() && stride.Const < 0
	if down {
		stride = stride.Times(-1)
	}
	claims = append(claims, claim{kind: AtMost, value: stride, limit: maxStride})
	travel, linear := t.times(stride.Const)
	switch {
	case t.steps.IsConst():
		travel = stride.Times(t.steps.Const >> t.shift)
	case linear && stride.IsConst():
	case span.stride != regstate.Sum{}:
		return nil
	default:
		span.steps, span.shift, span.stride, span.down = t.steps, t.shift, stride, down
		return append(claims, span)
	}
	if span.length = span.length.Plus(travel, 1); down {
		span.value = span.value.Plus(travel, -1)
	}
	return append(claims, span)
}

type placedTest struct {
	claim
	at place
}

// truncateGuards takes back all but the first n guards.
func (rh *rangeHoister) truncateGuards(n int) { rh.guards, rh.placed = rh.guards[:n], rh.placed[:0] }

// placeClaims makes guards of a group's claims on an edge into a loop: all of them or none.
func (rh *rangeHoister) placeClaims(claims []claim, k *accessGroup, loop cfg.LoopID, pred cfg.BlockID) proof {
	const remembered = 32
	at := rh.edge(pred, rh.state.Loops.Loops[loop].Header)
	rh.locator.Reset(&rh.state, pred, rh.usable(at))
	rh.placed = slices.Delete(rh.placed, 0, max(0, len(rh.placed)-remembered))
	p, guards, placed := unguarded, len(rh.guards), len(rh.placed)
	for i := range claims {
		c := &claims[i]
		if rh.alwaysPasses(c) || slices.Contains(rh.placed, placedTest{*c, at}) {
			continue
		}
		g, ok := rh.toGuard(c)
		if !ok {
			rh.guards, rh.placed = rh.guards[:guards], rh.placed[:placed]
			return unguarded
		}
		g.Reason, g.Origin = k.reason(), k.origin
		if p = rh.addGuard(at, g); c.kind != Range {
			rh.placed = append(rh.placed, placedTest{*c, at})
		}
	}
	return p
}

// toGuard turns a claim into a guard for the place that rh.locator stands at. It fails if the
// registers there cannot express it, or if it is certain to be false.
func (rh *rangeHoister) toGuard(c *claim) (g Guard, ok bool) {
	ok = true
	var regs x86.RegSet
	express := func(sum regstate.Sum) Expr {
		expr, found := rh.locator.Express(sum)
		for _, term := range expr.Terms {
			regs = regs.With(term.Reg)
		}
		ok = ok && found && regs.Len() <= MaxGuardRegs
		return expr
	}
	if g.Kind = c.kind; c.kind != Range {
		g.Test = &Test{Value: express(c.value), Limit: c.limit}
		return g, ok && !rh.alwaysFails(c)
	}
	g.Span = &Span{Start: express(c.value), Length: express(c.length), Certain: c.certain}
	if c.stride != (regstate.Sum{}) {
		g.Span.Sweep = &Sweep{express(c.steps), express(c.stride), c.shift, c.down}
	}
	return g, ok
}
