package regstate

import (
	"fmt"
	"strings"

	"hoist/x86"
)

// Format returns a value as an expression, such as "rdi+4*sext(rsi)+8". A register stands for
// what it held at the function's start. Other leaves carry the number of their instruction (#)
// or block (@).
func (s *State) Format(v Value) string { return s.format(v, 0) }

func (s *State) format(v Value, depth int) string {
	const maxDepth = 6
	if depth++; depth > maxDepth {
		return "..."
	}
	switch n := &s.nodes[v]; n.Op {
	case OpLinear:
		var text string
		for _, a := range [...]Addend{{n.Base, 1}, {n.Index, n.Scale}} {
			if a.Value == Zero {
				continue
			}
			operand := s.format(a.Value, depth)
			if a.Coef != 1 && s.nodes[a.Value].Op == OpLinear {
				operand = "(" + operand + ")"
			}
			text += formatCoef(a.Coef) + operand
		}
		return finishSum(text, n.Const)
	case OpFixed:
		return [...]string{FrameBase: "frame", ImageBase: "image", ThreadPointer: "thread"}[v]
	case OpEntry:
		return strings.TrimSuffix(fmt.Sprintf("%s@%d", s.varName(n.Var), n.Block), "@0")
	case OpPhi:
		return fmt.Sprintf("phi.%s@%d", s.varName(n.Var), n.Block)
	case OpZext32:
		return "zext(" + s.format(n.Base, depth) + ")"
	case OpSext32:
		return "sext(" + s.format(n.Base, depth) + ")"
	case OpAnd:
		return fmt.Sprintf("(%s&%d)", s.format(n.Base, depth), n.Const)
	case OpShr:
		return fmt.Sprintf("(%s>>%d)", s.format(n.Base, depth), n.Const)
	default:
		return fmt.Sprintf("%s#%d", s.Func.Insts[n.Inst].Op, n.Inst)
	}
}

func (s *State) varName(v Var) string {
	if v < numRegs {
		return x86.GPR(int(v)).String()
	}
	return fmt.Sprintf("slot%+d", s.slots[v-numRegs].offset)
}

func formatCoef(coef int64) string {
	switch coef {
	case 1:
		return "+"
	case -1:
		return "-"
	}
	return fmt.Sprintf("%+d*", coef)
}

func finishSum(terms string, constant int64) string {
	if constant != 0 || terms == "" {
		terms += fmt.Sprintf("%+d", constant)
	}
	return strings.TrimPrefix(terms, "+")
}

// String returns the expression as in "rdi+4*sext(rsi+1)-8".
func (e Expr) String() string {
	var text string
	for _, t := range e.Terms {
		text += formatCoef(t.Coef) + t.operand()
	}
	return finishSum(text, e.Const)
}

func (t Term) operand() string {
	text := t.Reg.String()
	if t.Slot {
		text = fmt.Sprintf("[%s%+d]", text, t.Disp)
	}
	if t.Bias != 0 {
		text += fmt.Sprintf("%+d", t.Bias)
	}
	if t.Ext != Whole {
		text = [...]string{Zero32: "zext(", Sign32: "sext("}[t.Ext] + text + ")"
	}
	return text
}

// String returns the alignment as in "16n+8".
func (a Alignment) String() string { return fmt.Sprintf("%dn+%d", a.Modulus, a.Residue) }
