package emit

import (
	"math"

	"hoist/memcheck"
	"hoist/regstate"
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

// rangeGuard asks the allocator's metadata about a span.
func (e *Emitter) rangeGuard(span *memcheck.Span, s site) {
	before := e.shift
	e.clearRedZone()
	clobbered := e.runtime.Leaf(rtlink.Addressable).Clobbers
	restore := e.spill(clobbered &^ s.dead)
	s.dead |= clobbered
	temporaries := 3
	if span.Sweep != nil {
		temporaries++
	}
	regs, release := e.borrow(&s, temporaries, spanRegs(span))
	start, length, spare := regs[0], regs[1], regs[2]
	if sweep := span.Sweep; sweep == nil {
		e.evaluate(start, spare, span.Start)
		e.evaluate(length, spare, span.Length)
	} else {
		swept := asm.R64(regs[3])
		e.evaluate(regs[3], spare, sweep.Steps)
		e.Shr(swept, asm.Imm(int64(sweep.Shift)))
		e.evaluate(length, spare, sweep.Stride)
		e.Imul(swept, asm.R64(length))
		e.evaluate(start, spare, span.Start)
		e.evaluate(length, spare, span.Length)
		e.Add(asm.R64(length), swept)
		if sweep.Down {
			e.Sub(asm.R64(start), swept)
		}
	}
	e.moveBoth(x86.RAX, start, x86.RBX, length)
	e.callLeaf(rtlink.Addressable)
	release()
	restore()
	e.lower(before - e.shift)
	e.JccLong(x86.CondE, s.fail)
}

// moveBoth makes two moves as if at once.
func (e *Emitter) moveBoth(dst1, src1, dst2, src2 x86.Reg) {
	if src2 == dst1 {
		e.Xchg(asm.R64(src1), asm.R64(src2))
		src1, src2 = src2, src1
	}
	if dst1 != src1 {
		e.Mov(asm.R64(dst1), asm.R64(src1))
	}
	if dst2 != src2 {
		e.Mov(asm.R64(dst2), asm.R64(src2))
	}
}

func (e *Emitter) testGuard(g *memcheck.Guard, s site) {
	regs, release := e.borrow(&s, 2, exprRegs(g.Test.Value))
	value, limit := asm.R64(regs[0]), int64(g.Test.Limit)
	e.evaluate(regs[0], regs[1], g.Test.Value)
	failure := x86.CondA
	if g.Kind == memcheck.Multiple {
		e.Test(value, asm.Imm(limit-1))
		failure = x86.CondNE
	} else {
		e.Cmp(value, e.constant(limit, regs[1]))
	}
	release()
	e.JccLong(failure, s.fail)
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
	for i, term := range x.Terms {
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
