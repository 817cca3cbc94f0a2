package emit

import (
	"hoist/abi"
	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/asm"
)

// valueGuards makes the guards of a batch that compute values. The tests go first, since they
// send loops with few trips to the exact copy.
func (e *Emitter) valueGuards(batch []memcheck.Guard, s site) {
	var used x86.RegSet
	var tests []*memcheck.Guard
	var spans []*memcheck.Span
	for i := range batch {
		if g := &batch[i]; g.Test != nil {
			tests, used = append(tests, g), used|g.Regs()
		} else if g.Span != nil {
			spans, used = append(spans, g.Span), used|g.Regs()
		}
	}
	short := len(spans) > 0 && spans[0].Short != nil
	if len(tests) == 0 && !short {
		e.lookUpSpans(spans, s)
		return
	}
	before := e.shift
	temporaries, startRegs := temporariesFor(tests, spans)
	regs, release := e.borrow(&s, temporaries, used)
	s.dead |= x86.Regs(regs...)
	if toExact := s.fail; e.shift != before {
		s.fail = e.later(&e.stubs, func() {
			release()
			e.Jmp(toExact)
		})
	}
	c := calculator{Emitter: e, result: regs[0], spare: regs[len(regs)-1]}
	inFull := func() {
		c.cached = memcheck.Expr{}
		c.test(tests, s.fail)
		e.lookUpSpans(spans, s)
	}
	if short {
		// The lookup goes out of line, since only long loops reach it.
		done := e.NewLabel()
		c.probeSpans(tests, spans, regs[1:1+startRegs], e.later(&e.detours, func() {
			inFull()
			e.Jmp(done)
		}))
		e.Bind(done)
	} else {
		inFull()
	}
	release()
}

// temporariesFor returns how many registers the tests need, with the probes of the spans if they
// have any. The first is for results and the last is a spare. Some hold the starts of spans.
func temporariesFor(tests []*memcheck.Guard, spans []*memcheck.Span) (n, startRegs int) {
	n = 1
	for _, g := range tests {
		n = max(n, registersFor(g.Test.Value))
	}
	forStarts := 1
	for _, span := range spans {
		if span.Short == nil {
			break
		}
		if n = max(n, registersFor(span.Short.Gate.Value)); !span.Start.IsBased() {
			startRegs, forStarts = min(startRegs+1, memcheck.MaxComputedStarts), max(forStarts, registersFor(span.Start))
		}
	}
	return max(n, startRegs+forStarts), startRegs
}

func (c *calculator) test(tests []*memcheck.Guard, fail asm.Label) {
	for _, g := range tests {
		c.compute(g.Test.Value)
		limit := int64(g.Test.Limit)
		if g.Kind == memcheck.Multiple {
			c.Test(asm.R32(c.result), asm.Imm(limit-1))
			c.JccLong(x86.CondNE, fail)
			continue
		}
		operand := asm.Imm(limit)
		if !fits32(limit) {
			operand = asm.At(c.literal(limit).Expr())
		}
		c.Cmp(asm.R64(c.result), operand)
		c.JccLong(x86.CondA, fail)
	}
}

// lookUpSpans asks the allocator's metadata about spans. The registers that the runtime
// overwrites are saved once, and the spans read them from the stack.
func (e *Emitter) lookUpSpans(spans []*memcheck.Span, s site) {
	if len(spans) == 0 {
		return
	}
	before := e.shift
	e.clearRedZone()
	saved := (e.runtime.Leaf(e.rangeLeaf()).Clobbers | x86.Regs(x86.RCX, x86.RDX)) &^ s.dead
	frame := e.save(saved)
	done := e.NewLabel()
	for i, span := range spans {
		if i > 0 {
			e.Jcc(x86.CondE, done)
		}
		e.count(abi.CountRanges, 1)
		e.passSpan(span, frame)
		e.callLeaf(e.rangeLeaf())
	}
	e.Bind(done)
	e.popAll(saved)
	e.lower(before - e.shift)
	e.JccLong(x86.CondE, s.fail)
}

// passSpan puts a span's start and length where the runtime takes them.
func (e *Emitter) passSpan(span *memcheck.Span, frame savedRegs) {
	const start, length, spare, travel = x86.RAX, x86.RBX, x86.RCX, x86.RDX
	e.evaluate(length, spare, frame.restate(span.Length))
	sweep := span.Sweep
	if sweep != nil {
		if e.evaluate(travel, spare, frame.restate(sweep.Steps)); sweep.Shift != 0 {
			e.Shr(asm.R64(travel), asm.Imm(int64(sweep.Shift)))
		}
		e.evaluate(start, spare, frame.restate(sweep.Stride))
		e.Imul(asm.R64(travel), asm.R64(start))
		e.Add(asm.R64(length), asm.R64(travel))
	}
	e.evaluate(start, spare, frame.restate(span.Start))
	if sweep != nil && sweep.Down {
		e.Sub(asm.R64(start), asm.R64(travel))
	}
}
