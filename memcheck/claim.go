package memcheck

import (
	"slices"

	"hoist/regstate"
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

// evident reports whether a test is certain to pass.
func (w *Worker) evident(c *claim) bool {
	switch c.kind {
	case AtMost:
		lo, hi, ok := w.state.Bounds(c.value)
		return ok && lo >= 0 && uint64(hi) <= c.limit
	case Multiple:
		mask := int64(c.limit - 1)
		return c.value.Valid() && c.value.Const&mask == 0 && !slices.ContainsFunc(c.value.Addends(), func(a regstate.Addend) bool {
			return a.Coef&mask != 0 && (c.limit > 64 || !w.state.Alignment(a.Value).Times(a.Coef).MultipleOf(int(c.limit)))
		})
	}
	return false
}

// realize turns a claim into a guard for the place that w.locator stands at. It fails if the
// registers there cannot express it, or if it is certain to be false.
func (w *Worker) realize(c *claim) (g Guard, ok bool) {
	ok = true
	express := func(sum regstate.Sum) Expr {
		expr, found := w.locator.Express(sum)
		ok = ok && found
		return expr
	}
	if g.Kind = c.kind; c.kind != Range {
		g.Test = &Test{express(c.value), c.limit}
		return g, ok && !c.value.IsConst()
	}
	g.Span = &Span{Start: express(c.value), Length: express(c.length), Certain: c.certain}
	if c.stride != (regstate.Sum{}) {
		g.Span.Sweep = &Sweep{express(c.steps), express(c.stride), c.shift, c.down}
	}
	return g, ok
}
