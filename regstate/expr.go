package regstate

import "hoist/x86"

// Expr is a recipe that computes a value from the machine's state at some point: Const plus the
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
