package asm

import "hoist/x86"

// Opcodes of the branches that have an 8-bit displacement.
const (
	opJccShort = 0x70
	opLoopne   = 0xe0
	opLoope    = 0xe1
	opLoop     = 0xe2
	opJrcxz    = 0xe3
	opJmpShort = 0xeb

	opJmpLong = 0xe9
	opJccLong = 0x80 // after 0F
)

// Jmp jumps to target: in 2 bytes if it is near and in the same section, or else in 5.
func (a *Assembler) Jmp(target Label) { a.branch(gapJump, opJmpShort, target) }

// Jcc jumps to target if c holds: in 2 bytes if it is near and in the same section, or else in 6.
func (a *Assembler) Jcc(c x86.Cond, target Label) {
	op := conditional(opJccShort, c)
	if !op.valid() {
		a.failf(ErrOperand, "jcc with condition %d", uint8(c))
		return
	}
	a.branch(gapJcc, byte(op), target)
}

// Jrcxz adds jrcxz. Like the loops it has no long form, so it reaches a far target by way of a jmp.
func (a *Assembler) Jrcxz(target Label) { a.branch(gapCounted, opJrcxz, target) }

// Jecxz adds jecxz.
func (a *Assembler) Jecxz(target Label) { a.branch(gapCounted32, opJrcxz, target) }

// Loop adds loop, which counts in rcx.
func (a *Assembler) Loop(target Label) { a.branch(gapCounted, opLoop, target) }

// Loope adds loope.
func (a *Assembler) Loope(target Label) { a.branch(gapCounted, opLoope, target) }

// Loopne adds loopne.
func (a *Assembler) Loopne(target Label) { a.branch(gapCounted, opLoopne, target) }

func (a *Assembler) branch(kind gapKind, op byte, target Label) {
	a.addGap(gap{kind: kind, op: op, target: target, size: branchSizes[kind].short})
}

// JmpLong is Jmp in 5 bytes wherever the target is.
func (a *Assembler) JmpLong(target Label) { a.relative(opJmpLong, target) }

// JccLong is Jcc in 6 bytes wherever the target is.
func (a *Assembler) JccLong(c x86.Cond, target Label) {
	if !a.relative(conditional(op0F|opJccLong, c), target) {
		a.failf(ErrOperand, "jcc with condition %d", uint8(c))
	}
}

// Call calls target.
func (a *Assembler) Call(target Label) { a.relative(0xe8, target) }

// Xbegin starts a transaction that goes to abort if it fails.
func (a *Assembler) Xbegin(abort Label) {
	s, b := a.open()
	b[0], b[1] = 0xc7, 0xf8
	s.close(s.putValue(b, 2, fieldRelative, distanceTo(abort)))
}

func (a *Assembler) relative(op opcode, target Label) bool {
	return a.plain(op, immediate{distanceTo(target), fieldRelative})
}

// distanceTo returns the value of a relative field that ends its instruction.
func distanceTo(target Label) Expr { return target.Plus(-int64(fieldRelative.size())) }

// JmpIndirect jumps to the address in a register or in memory.
func (a *Assembler) JmpIndirect(target Operand) {
	if !a.onlySize(0xff, 4, target, 8) {
		a.reject("jmp", target)
	}
}

// CallIndirect calls the address in a register or in memory.
func (a *Assembler) CallIndirect(target Operand) {
	if !a.onlySize(0xff, 2, target, 8) {
		a.reject("call", target)
	}
}

// RetPop returns, and then pops n more bytes.
func (a *Assembler) RetPop(n uint16) { a.plain(0xc2, immediate{Const(int64(n)), field16}) }
