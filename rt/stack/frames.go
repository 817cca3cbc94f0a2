package stack

import (
	"hoist/abi"
	"hoist/internal/sys"
)

// Above steps out of a frame whose unwind rule is certain, towards the base of the same stack. The caller's SP
// is the frame's CFA.
func (f Frame) Above() (caller Frame, known bool) {
	rule := ruleAfterCall(f.PC)
	if rule&abi.Inferred != 0 || rule.Base() == abi.Outermost {
		return f, false
	}
	caller = f.caller(rule)
	return caller, caller.SP > f.SP
}

// IsOutermost reports whether a frame is a call that its unwind rule gives no caller, as at the start of a thread.
func (f Frame) IsOutermost() bool {
	return ruleAfterCall(f.PC) == abi.Rule(abi.Outermost) && IsReturnAddress(f.PC)
}

// IsReturnAddress reports whether a word follows a call in translated code.
func IsReturnAddress(word sys.Addr) bool {
	m, row, found := RowAt(word - 1)
	return found && row.Kind.IsCall() && m.Bias+sys.Addr(row.End) == word
}
