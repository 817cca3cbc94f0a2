package memcheck

import (
	"hoist/x86"
	"hoist/x86/cfg"
)

// Definedness says whether uses of uninitialised values are checked.
type Definedness uint8

// The choices.
const (
	IgnoreUndefined Definedness = iota
	TrackUndefined
	TrackOrigins // and record where each was made, so that every copy of one is tracked
)

// Shadow is the part of a Plan that concerns definedness.
//
// It adds a third copy of the function. The fast and the exact copy assume that every live register is
// defined, and run the Ops to keep that true. The tracking copy assumes nothing: it shows each
// instruction to the runtime, which alone reports. It makes the other checks as the exact copy does.
type Shadow struct {
	// Ops is sorted by Inst.
	Ops []ShadowOp
	// Live holds, by instruction, the registers whose definedness may yet matter, with propagation.Flags.
	// It is nil if the function has no tracking copy, and only defines what it stores.
	Live []x86.RegSet
	// Passed holds the part of Live that the function itself does not read, but may pass on.
	Passed []x86.RegSet
	// Relies is set, by instruction, where later code relies on an Op that has run before. The
	// tracking copy may not leave there.
	Relies []bool
	// Kept holds, for each call, the general registers that the caller still needs and the callee does not change.
	Kept map[cfg.InstID]x86.RegSet
	// Pairs holds the branches whose outcome a second test may make immaterial.
	Pairs map[cfg.InstID]Pair
	// Spare is a vector register that an Op may overwrite, or NoReg.
	Spare x86.Reg
	// Origins is set for TrackOrigins.
	Origins bool
}

// ShadowOpKind says what a ShadowOp does.
type ShadowOpKind uint8

// The kinds. The first two run before the instruction's guards, and lead to the tracking copy, before Inst.
const (
	// TestShadow goes there if any of the Bits is marked in the Size bytes at Mem.
	TestShadow ShadowOpKind = iota
	// Track always goes there.
	Track
	// Clear defines the Size bytes at Mem.
	Clear
	// Fetch reads their shadow into Reg, and Put writes it from there.
	Fetch
	Put
	// Show shows the instruction to the runtime, which then defines or copies what it stores.
	Show
	// ClearReturn is a Clear that includes the return address. It and the next two run in all three copies.
	ClearReturn
	// MarkRedZone fills the Size bytes at Mem, and marks them as unwritten.
	MarkRedZone
	// MarkFrame does the same after the instruction. If Reg is not NoReg, it holds the size.
	MarkFrame
)

// stage orders the Ops of one instruction.
func (k ShadowOpKind) stage() int {
	return [...]int{TestShadow: 0, Track: 0, MarkRedZone: 1, Clear: 2, Fetch: 2, Put: 2, Show: 2, ClearReturn: 2, MarkFrame: 3}[k]
}

// A ShadowOp keeps the shadow in step with one or more instructions. Its operand is in terms of the registers where it stands.
type ShadowOp struct {
	Kind ShadowOpKind
	Reg  x86.Reg
	Inst cfg.InstID
	Size int32
	Mem  x86.Mem
	// Bits is 0 for all, and otherwise Size is at most 4. For a mark it is how far the call frame
	// address lies above Mem, or 0 if that is not known.
	Bits uint32
}

// A Pair is a branch of which one way leads straight to a second test. If Cond holds after that,
// control comes to where the other way leads.
type Pair struct {
	Load cfg.InstID // of the register that Test reads, or else Test itself
	Test cfg.InstID // cmp or test
	Cond x86.Cond
}
