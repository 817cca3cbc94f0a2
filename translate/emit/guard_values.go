package emit

import (
	"math"
	"slices"

	"hoist/memcheck"
	"hoist/regstate"
	"hoist/translate/rt"
	"hoist/translate/rtlink"
	"hoist/x86"
	"hoist/x86/asm"
)

// guardRegs returns the registers that a guard reads.
func guardRegs(g *memcheck.Guard) x86.RegSet {
	regs := g.Mem.Regs().With(g.Reg)
	if g.Span != nil {
		regs |= spanRegs(g.Span)
	}
	if g.Test != nil {
		regs |= exprRegs(g.Test.Value)
	}
	return regs
}

func spanRegs(span *memcheck.Span) x86.RegSet {
	regs := exprRegs(span.Start) | exprRegs(span.Length)
	if span.Sweep != nil {
		regs |= exprRegs(span.Sweep.Steps) | exprRegs(span.Sweep.Stride)
	}
	return regs
}

func exprRegs(x memcheck.Expr) (regs x86.RegSet) {
	for _, term := range x.Terms {
		regs = regs.With(term.Reg)
	}
	return regs
}

func fits32(n int64) bool { return math.MinInt32 <= n && n <= math.MaxInt32 }

// maxProbedSpan is the length up to which probing a span is cheaper than looking it up.
const maxProbedSpan = 128

// valueGuards makes the guards of a group that compute values. The tests go first, since they
// turn short loops away.
func (e *Emitter) valueGuards(group []memcheck.Guard, s site) {
	var used x86.RegSet
	var spans []*memcheck.Span
	for i := range group {
		if g := &group[i]; g.Span != nil || g.Test != nil {
			if used |= guardRegs(g); g.Span != nil {
				spans = append(spans, g.Span)
			}
		}
	}
	if used == 0 && len(spans) == 0 {
		return
	}
	temporaries, probed := 2, len(spans) > 0 && !slices.ContainsFunc(spans, func(s *memcheck.Span) bool { return !s.Certain })
	if probed {
		for _, span := range spans {
			temporaries = max(temporaries, registersFor(span))
		}
	}
	before := e.shift
	regs, release := e.borrow(&s, temporaries, used)
	s.dead |= x86.Regs(regs...)
	if toExact := s.fail; e.shift != before {
		s.fail = e.later(&e.stubs, func() {
			release()
			e.Jmp(toExact)
		})
	}
	var held memcheck.Expr
	for i := range group {
		if g := &group[i]; g.Test != nil {
			e.evaluateAfter(held, regs, g.Test.Value)
			e.testGuard(g, regs[0], s.fail)
			held = g.Test.Value
		}
	}
	if probed {
		// A long span can afford the detour; a short loop has nothing to spare.
		done, queue := e.NewLabel(), &e.detours
		if e.CurrentSection() == Slow {
			queue = &e.stubs
		}
		e.probeSpans(spans, held, regs, e.later(queue, func() {
			e.lookUpSpans(spans, s)
			e.Jmp(done)
		}))
		e.Bind(done)
	} else if len(spans) > 0 {
		e.lookUpSpans(spans, s)
	}
	release()
}

// evaluateAfter computes x in regs[0], which holds the value of another expression. A loop's tests
// and its length mostly differ only by a constant.
func (e *Emitter) evaluateAfter(held memcheck.Expr, regs []x86.Reg, x memcheck.Expr) {
	switch difference := x.Const - held.Const; {
	case len(x.Terms) == 0 || !slices.Equal(x.Terms, held.Terms) || !fits32(difference):
		e.evaluate(regs[0], regs[1], x)
	case difference != 0:
		e.Add(asm.R64(regs[0]), asm.Imm(difference))
	}
}

func (e *Emitter) testGuard(g *memcheck.Guard, value x86.Reg, fail asm.Label) {
	limit := int64(g.Test.Limit)
	if g.Kind == memcheck.Multiple {
		e.Test(asm.R32(value), asm.Imm(limit-1))
		e.JccLong(x86.CondNE, fail)
		return
	}
	operand := asm.Imm(limit)
	if !fits32(limit) {
		operand = asm.At(e.literal(limit).Expr())
	}
	e.Cmp(asm.R64(value), operand)
	e.JccLong(x86.CondA, fail)
}

// probeSpans goes to doubt unless every span is short and has no poison, a redzone apart.
func (e *Emitter) probeSpans(spans []*memcheck.Span, held memcheck.Expr, regs []x86.Reg, doubt asm.Label) {
	offset, start := regs[0], regs[1]
	for _, span := range spans {
		lastByte := *span
		lastByte.Length.Const--
		e.evaluateSpan(&lastByte, held, regs, func(x memcheck.Expr) memcheck.Expr { return x })
		held = memcheck.Expr{}
		e.Cmp(asm.R64(offset), asm.Imm(maxProbedSpan))
		e.Jcc(x86.CondAE, doubt)
		e.probes(asm.Base(start, 0), []int32{0}, doubt)
		next := e.Here()
		e.probes(x86.Mem{Base: start, Index: offset, Scale: 1}, []int32{0}, doubt)
		e.Sub(asm.R64(offset), asm.Imm(memcheck.Redzone))
		e.Jcc(x86.CondA, next)
	}
}

// registersFor returns how many registers evaluateSpan needs.
func registersFor(span *memcheck.Span) int {
	switch {
	case span.Sweep != nil:
		return 4
	case len(span.Start.Terms) > 1 || !fits32(span.Start.Const):
		return 3
	}
	return 2
}

// lookUpSpans asks the allocator's metadata about spans. The registers that the runtime
// overwrites are saved once, and the spans read them from the stack.
func (e *Emitter) lookUpSpans(spans []*memcheck.Span, s site) {
	before := e.shift
	e.clearRedZone()
	saved := (e.runtime.Leaf(rtlink.Addressable).Clobbers | x86.Regs(x86.RCX, x86.RDX)) &^ s.dead
	frame := e.save(saved)
	done := e.NewLabel()
	for i, span := range spans {
		if i > 0 {
			e.Jcc(x86.CondE, done)
		}
		e.count(rt.RangeTests, 1)
		e.evaluateSpan(span, memcheck.Expr{}, []x86.Reg{x86.RBX, x86.RAX, x86.RCX, x86.RDX}, frame.restate)
		e.callLeaf(rtlink.Addressable)
	}
	e.Bind(done)
	e.popAll(saved)
	e.lower(before - e.shift)
	e.JccLong(x86.CondE, s.fail)
}

// restate rewrites x to read the saved registers from the stack.
func (s savedRegs) restate(x memcheck.Expr) memcheck.Expr {
	x.Terms = slices.Clone(x.Terms)
	for i := range x.Terms {
		if t := &x.Terms[i]; s.regs.Has(t.Reg) && !t.Slot {
			t.Reg, t.Slot, t.Disp = x86.RSP, true, -s.shiftOf(t.Reg)
		}
	}
	return x
}

// evaluateSpan puts a span's length in regs[0], which now has the value held, and its start in regs[1].
func (e *Emitter) evaluateSpan(span *memcheck.Span, held memcheck.Expr, regs []x86.Reg, restate func(memcheck.Expr) memcheck.Expr) {
	length, start, spare := regs[0], regs[1], regs[min(2, len(regs)-1)]
	e.evaluateAfter(held, regs, restate(span.Length))
	sweep := span.Sweep
	if sweep != nil {
		e.evaluate(regs[3], spare, restate(sweep.Steps))
		e.Shr(asm.R64(regs[3]), asm.Imm(int64(sweep.Shift)))
		e.evaluate(start, spare, restate(sweep.Stride))
		e.Imul(asm.R64(regs[3]), asm.R64(start))
		e.Add(asm.R64(length), asm.R64(regs[3]))
	}
	e.evaluate(start, spare, restate(span.Start))
	if sweep != nil && sweep.Down {
		e.Sub(asm.R64(start), asm.R64(regs[3]))
	}
}

// constant returns n as an operand, by way of a spare register if it is too wide for an immediate.
func (e *Emitter) constant(n int64, spare x86.Reg) asm.Operand {
	if fits32(n) {
		return asm.Imm(n)
	}
	e.Mov(asm.R64(spare), asm.Imm(n))
	return asm.R64(spare)
}

// evaluate computes x in dst. Neither dst nor spare occurs in x.
func (e *Emitter) evaluate(dst, spare x86.Reg, x memcheck.Expr) {
	result := asm.R64(dst)
	if len(x.Terms) == 0 {
		e.Mov(result, asm.Imm(x.Const))
		return
	}
	// A term that needs no multiplication is the best one to start from.
	terms := slices.Clone(x.Terms)
	if i := slices.IndexFunc(terms, func(t memcheck.Term) bool { return t.Coef == 1 }); i > 0 {
		terms[0], terms[i] = terms[i], terms[0]
	}
	for i, term := range terms {
		into := spare
		if i == 0 {
			into = dst
		}
		value := e.operandOf(term, into)
		scalable := term.Coef == 1 || term.Coef == 2 || term.Coef == 4 || term.Coef == 8
		switch {
		case i > 0 && scalable:
			e.Lea(result, asm.Ptr(x86.Mem{Base: dst, Index: value, Scale: uint8(term.Coef)}))
		case i > 0 && term.Coef == -1:
			e.Sub(result, asm.R64(value))
		default:
			e.multiply(into, value, term.Coef)
			if i > 0 {
				e.Add(result, asm.R64(into))
			}
		}
	}
	if x.Const != 0 {
		e.Add(result, e.constant(x.Const, spare))
	}
}

func (e *Emitter) multiply(dst, src x86.Reg, factor int64) {
	switch {
	case factor == 1 && dst == src:
	case factor == 1:
		e.Mov(asm.R64(dst), asm.R64(src))
	case fits32(factor):
		e.Imul3(asm.R64(dst), asm.R64(src), asm.Imm(factor))
	default:
		e.multiply(dst, src, 1)
		e.Imul(asm.R64(dst), asm.At(e.literal(factor).Expr()))
	}
}

// literal puts a word among the constants.
func (e *Emitter) literal(n int64) asm.Label {
	section := e.CurrentSection()
	e.Section(Tables)
	label := e.Here()
	e.Data64(asm.Const(n))
	e.Section(section)
	return label
}

// operandOf returns a register that holds a term's extended operand: its own, or else into.
func (e *Emitter) operandOf(term memcheck.Term, into x86.Reg) x86.Reg {
	size := 4
	if term.Ext == regstate.Whole {
		size = 8
	}
	source := term.Reg
	if term.Slot {
		e.Mov(asm.Reg(into, size), asm.Ptr(e.rebased(asm.Base(term.Reg, int64(term.Disp)), 0)))
		source = into
	}
	if m := e.rebased(asm.Base(source, int64(term.Bias)), 0); m.Disp != 0 || source == x86.RSP || size == 4 && source != into {
		e.Lea(asm.Reg(into, size), asm.Ptr(m))
		source = into
	}
	if term.Ext == regstate.Sign32 {
		e.Movsxd(asm.R64(into), asm.R32(source))
	}
	return source
}
