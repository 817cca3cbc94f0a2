package regstate

import (
	"slices"

	"hoist/x86"
)

// Expr is an expression that computes a value from the machine's state at some point: Const plus the
// sum of Terms, in wrapping 64-bit arithmetic.
type Expr struct {
	Terms []Term
	Const int64
}

// Extension says how much of an operand a Term uses.
type Extension uint8

// The extensions.
const (
	Whole  Extension = iota // all 64 bits
	Zero32                  // the low 32 bits of the operand plus Bias, without sign
	Sign32                  // the same, with sign
)

// Term is Coef times an operand: the register Reg or, if Slot is set, the stack slot at
// [Reg+Disp]. A slot is 8 bytes wide if Ext is Whole, and otherwise 4.
type Term struct {
	Coef int64
	Disp int32
	Bias int32 // zero if Ext is Whole
	Reg  x86.Reg
	Slot bool
	Ext  Extension
}

// Regs returns the registers that an expression reads.
func (e Expr) Regs() (regs x86.RegSet) {
	for _, term := range e.Terms {
		regs = regs.With(term.Reg)
	}
	return regs
}

// Times returns k times an expression.
func (e Expr) Times(k int64) Expr {
	e.Terms, e.Const = slices.Clone(e.Terms), e.Const*k
	for i := range e.Terms {
		e.Terms[i].Coef *= k
	}
	return e
}

// Minus returns e-from, if they have the same terms and the difference fits in 32 bits.
func (e Expr) Minus(from Expr) (n int64, ok bool) {
	n = e.Const - from.Const
	return n, slices.Equal(e.Terms, from.Terms) && n == int64(int32(n))
}

// IsConst reports whether e is just its Const.
func (e Expr) IsConst() bool { return len(e.Terms) == 0 }

// IsBased reports whether e is a register plus a displacement, with room to add to that.
func (e Expr) IsBased() bool {
	return len(e.Terms) == 1 && e.Terms[0].IsRegister() && e.Terms[0].Coef == 1 && 2*e.Const == int64(int32(2*e.Const))
}

// IsRegister reports whether a term's operand is all of a register other than rsp or rip.
func (t Term) IsRegister() bool {
	return !t.Slot && t.Ext == Whole && t.Reg != x86.RSP && t.Reg != x86.RIP
}

// ExprOf returns the address that an operand names.
func ExprOf(m x86.Mem) Expr {
	sum := Expr{Const: m.Disp}
	if m.Base != x86.NoReg {
		sum.Terms = append(sum.Terms, Term{Coef: 1, Reg: m.Base})
	}
	if m.Index != x86.NoReg {
		sum.Terms = append(sum.Terms, Term{Coef: int64(m.Scale), Reg: m.Index})
	}
	return sum
}
