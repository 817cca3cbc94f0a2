package abi

// A Rule says how to step from a frame to its caller's. It keeps only what that needs from the
// unwind tables: where the call frame address (CFA) is, and where rbp was saved. The return
// address is always just below the CFA. A Rule fits in RuleBits bits.
type Rule uint32

// RuleBits is the width of a Rule.
const RuleBits = 31

// RuleBase says where a Rule finds the CFA.
type RuleBase uint32

const (
	Outermost RuleBase = iota // there is no caller, or no simple way to it
	FromSP                    // rsp + offset
	FromBP                    // rbp + offset
	ThroughBP                 // the word at rbp - offset, with the caller's rbp at rbp: gcc's realigned frames
)

const (
	baseBits   = 2
	slotBits   = 5
	offsetBits = RuleBits - baseBits - slotBits - 1
)

// Inferred marks a rule that was read off the instructions, for want of unwind tables. It may be wrong.
const Inferred Rule = 1 << (baseBits + slotBits)

// NewRule packs a rule. savedBP is the distance below the CFA at which the caller's rbp is, or 0
// if it is still in its register. A frame that does not fit ends the stack.
func NewRule(base RuleBase, offset, savedBP int64) Rule {
	if offset%8 != 0 || uint64(offset/8) >= 1<<offsetBits || savedBP%8 != 0 || uint64(savedBP/8) >= 1<<slotBits {
		return Rule(Outermost)
	}
	return Rule(base) | Rule(savedBP/8)<<baseBits | Rule(offset/8)<<(RuleBits-offsetBits)
}

// RuleBase returns where the CFA is found.
func (r Rule) Base() RuleBase { return RuleBase(r & (1<<baseBits - 1)) }

// Offset returns the offset that goes with RuleBase.
func (r Rule) Offset() uintptr { return 8 * uintptr(r>>(RuleBits-offsetBits)) }

// SavedBP returns the distance below the CFA of the caller's rbp, or 0.
func (r Rule) SavedBP() uintptr { return 8 * uintptr(r>>baseBits&(1<<slotBits-1)) }
