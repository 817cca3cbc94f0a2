package emit

import (
	"slices"

	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/asm"
)

// probeSpans goes to fallback unless the tests pass, and every span is short and has no poison. It may
// keep the starts of spans in some registers. The shape of the code is drawn in memcheck/lower_gates.go.
func (c *calculator) probeSpans(tests []*memcheck.Guard, spans []*memcheck.Span, startRegs []x86.Reg, fallback asm.Label) {
	c.test(slices.DeleteFunc(slices.Clone(tests), func(g *memcheck.Guard) bool { return g.Test.ByGate }), fallback)
	for len(spans) > 0 {
		n := 1
		for n < len(spans) && spans[n].Short.Gate == spans[0].Short.Gate {
			n++
		}
		c.testGate(spans[0].Short.Gate, fallback)
		c.probeAlong(spans[:n], startRegs, fallback)
		spans = spans[n:]
	}
}

// testGate goes to fallback unless a gate passes. It leaves the bits that are kept in the result.
func (c *calculator) testGate(g *memcheck.Gate, fallback asm.Label) {
	if g.Value.IsConst() {
		return
	}
	c.compute(g.Value)
	c.Test(asm.R64(c.result), asm.Imm(^g.Allowed))
	c.Jcc(x86.CondNE, fallback)
	if g.Allowed&^g.Kept != 0 {
		c.And(asm.R32(c.result), asm.Imm(g.Allowed&g.Kept))
	}
}

// probeAlong probes the spans that have just passed a gate, and uses up the calculator's result.
func (c *calculator) probeAlong(spans []*memcheck.Span, startRegs []x86.Reg, hit asm.Label) {
	starts := make([]x86.Mem, len(spans))
	for i, s := range spans {
		if s.Start.IsBased() {
			starts[i] = asm.Base(s.Start.Terms[0].Reg, s.Start.Const)
		} else {
			c.evaluate(startRegs[0], c.spare, s.Start)
			starts[i], startRegs = asm.Base(startRegs[0], 0), startRegs[1:]
		}
		c.probes(starts[i], s.Short.Leading, hit)
	}
	gate := spans[0].Short.Gate
	if gate.Value.IsConst() {
		return
	}
	next := c.Here()
	for i, s := range spans {
		starts[i].Index, starts[i].Scale = c.result, uint8(s.Short.Scale)
		c.probes(starts[i], []int32{int32(s.Short.Last)}, hit)
	}
	c.Sub(asm.R64(c.result), asm.Imm(gate.Step))
	c.Jcc(x86.CondAE, next)
	c.cached = memcheck.Expr{}
}
