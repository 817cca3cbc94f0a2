package memcheck

import (
	"fmt"
	"strings"

	"hoist/abi"
	"hoist/x86"
	"hoist/x86/cfg"
)

// A Bound keeps an access within a variable on the stack or in an image. Variables have no redzones, so a
// bound compares addresses, and leaves it to the runtime to decide about one that fails.
//
// Both copies check a bound that is InPlace, and only the exact copy one that is Guarded. It stands where
// a Guard with the same Inst and From would: after the guards of an instruction, or before those of an edge.
// In its expressions, a term of x86.RIP stands for the image's load bias.
type Bound struct {
	By abi.Bounding
	Verdict

	Inst   cfg.InstID
	From   cfg.BlockID
	Origin int32      // index in Plan.Accesses of the first access that it is for, or -1
	Blamed cfg.InstID // the instruction that a report names
	Size   int32      // of each access
	Write  bool

	// Operands are those that By takes. Sweep, if not nil, stretches the span that they give.
	Operands [2]Expr
	Sweep    *Sweep
	// Premises are AtMost and Multiple guards. Unless they hold, there is nothing to check.
	Premises []Guard
	// Extents, if the object is known already, are places where the access may lie. The likeliest is first.
	Extents []Extent
}

// An Extent is the bytes from Low up to High, in the function's frame and from its CFA, or else in the image.
type Extent struct {
	InFrame   bool
	Low, High int64
	// Test passes only if the access lies in the extent: if its Value is at most its Limit, without sign.
	Test Test
}

// Regs returns the registers that a bound reads.
func (b *Bound) Regs() x86.RegSet {
	regs := b.Operands[0].Regs() | b.Operands[1].Regs()
	for i := range b.Premises {
		regs |= b.Premises[i].Regs()
	}
	for i := range b.Extents {
		regs |= b.Extents[i].Test.Value.Regs()
	}
	if b.Sweep != nil {
		regs |= b.Sweep.Steps.Regs() | b.Sweep.Stride.Regs()
	}
	return regs & x86.GPRs
}

// String gives what the bound checks.
func (b *Bound) String() string {
	var text strings.Builder
	switch fmt.Fprintf(&text, "bound %s %s", b.By, b.Operands[0]); b.By {
	case abi.Presumed, abi.Named, abi.Live, abi.Stepped:
	case abi.Derived:
		fmt.Fprintf(&text, " from %s", b.Operands[1])
	case abi.Tracked, abi.Biased, abi.Assigned:
		fmt.Fprintf(&text, ", variable [%s]", b.Operands[1])
	default:
		text.WriteString(strings.TrimPrefix((&Span{Length: b.Operands[1], Sweep: b.Sweep}).String(), Expr{}.String()))
	}
	for i, e := range b.Extents {
		text.WriteString([]string{" within ", " or "}[min(i, 1)] + e.String())
	}
	for i := range b.Premises {
		text.WriteString([]string{" if ", " and "}[min(i, 1)] + b.Premises[i].String())
	}
	return text.String()
}

func (e Extent) String() string {
	if e.InFrame {
		return fmt.Sprintf("cfa%+d..cfa%+d", e.Low, e.High)
	}
	return fmt.Sprintf("%#x..%#x", e.Low, e.High)
}
