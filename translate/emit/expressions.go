package emit

import (
	"math"
	"slices"

	"hoist/memcheck"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/asm"
)

func fits32(n int64) bool { return math.MinInt32 <= n && n <= math.MaxInt32 }

// A calculator computes expressions in one register. A loop's tests and lengths mostly differ only
// by a constant, so it remembers the last.
type calculator struct {
	*Emitter
	result, spare x86.Reg
	cached        memcheck.Expr
}

func (c *calculator) compute(x memcheck.Expr) {
	if n, near := x.Minus(c.cached); !near || x.IsConst() {
		c.evaluate(c.result, c.spare, x)
	} else if n != 0 {
		c.Add(asm.R64(c.result), asm.Imm(n))
	}
	c.cached = x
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
	// One lea takes the constant and as many terms as it can.
	address, rest := asAddress(x)
	started := address.Regs() != 0
	if started && address == asm.Base(address.Base, 0) {
		e.Mov(result, asm.R64(address.Base))
	} else if started {
		e.Lea(result, asm.Ptr(address))
	} else if rest = x; len(x.Terms) == 0 {
		e.Mov(result, asm.Imm(x.Const))
		return
	}
	for _, term := range rest.Terms {
		if !started {
			e.multiply(dst, e.operandOf(term, dst), term.Coef)
			started = true
			continue
		}
		switch value := e.operandOf(term, spare); {
		case isScale(term.Coef):
			e.Lea(result, asm.Ptr(x86.Mem{Base: dst, Index: value, Scale: uint8(term.Coef)}))
		case term.Coef == -1:
			e.Sub(result, asm.R64(value))
		default:
			e.multiply(spare, value, term.Coef)
			e.Add(result, asm.R64(spare))
		}
	}
	if rest.Const != 0 {
		e.Add(result, e.constant(rest.Const, spare))
	}
}

// registersFor returns 2 if evaluate needs its spare register for x, and otherwise 1.
func registersFor(x memcheck.Expr) int {
	address, rest := asAddress(x)
	if address.Regs() == 0 && len(rest.Terms) > 0 {
		rest.Terms = rest.Terms[1:]
	}
	if !fits32(x.Const) || slices.ContainsFunc(rest.Terms, func(t memcheck.Term) bool { return !t.IsRegister() || t.Coef != -1 && !isScale(t.Coef) }) {
		return 2
	}
	return 1
}

func isScale(n int64) bool { return n == 1 || n == 2 || n == 4 || n == 8 }

// asAddress splits x into a memory operand and what that has no room for.
func asAddress(x memcheck.Expr) (address x86.Mem, rest memcheck.Expr) {
	if rest.Const = x.Const; fits32(x.Const) {
		address.Disp, rest.Const = x.Const, 0
	}
	for _, term := range x.Terms {
		switch {
		case term.IsRegister() && term.Coef == 1 && address.Base == x86.NoReg:
			address.Base = term.Reg
		case term.IsRegister() && isScale(term.Coef) && address.Index == x86.NoReg:
			address.Index, address.Scale = term.Reg, uint8(term.Coef)
		default:
			rest.Terms = append(rest.Terms, term)
		}
	}
	return address, rest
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
	if term.Reg == x86.RIP {
		e.Lea(asm.R64(into), asm.At(e.Abs(0).Expr()))
		return into
	}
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
