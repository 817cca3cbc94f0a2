package asm

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"hoist/x86"
)

// An opcode is an opcode byte, with flags for what precedes it.
type opcode uint32

const (
	opRexB opcode = 1 << (8 + iota) // these four are in the order of the REX prefix
	opRexX
	opRexR
	opRexW
	opRex   // a REX prefix even if it is empty
	opNoRex // an operand is a high byte
	op0F
	op66
	opF3
	opF2
	opInvalid

	opAnyRex = opRexB | opRexX | opRexR | opRexW | opRex
)

// A scratch is room for one instruction, and for a value to be written too wide at its end.
type scratch [32]byte

// open returns the room at the end of the current section.
func (a *Assembler) open() (*section, *scratch) {
	s := a.begin()
	n := len(s.bytes)
	if cap(s.bytes)-n < len(scratch{}) {
		s.bytes = slices.Grow(s.bytes, len(scratch{}))
	}
	return s, (*scratch)(s.bytes[n : n+len(scratch{})])
}

// close keeps n bytes of the room that open gave.
func (s *section) close(n int) { s.bytes = s.bytes[:len(s.bytes)+n] }

// putValue writes a field at b[n:] and returns its end. Finish reports a value that is too large.
func (s *section) putValue(b *scratch, n int, f field, e Expr) int {
	if !e.isConst() || f == fieldRelative || !f.holds(e.constant) {
		s.addFixup(n, f, e)
	}
	binary.LittleEndian.PutUint64(b[n:], uint64(e.constant))
	return n + f.size()
}

// An immediate is the last field of an instruction. The zero value is none.
type immediate struct {
	value Expr
	field field
}

// sized returns op with the prefix that selects operands of 2, 4 or 8 bytes.
func (op opcode) sized(size int) opcode {
	switch size {
	case 2:
		return op | op66
	case 4:
		return op
	case 8:
		return op | opRexW
	}
	return op | opInvalid
}

// anySize is sized for the pairs of opcodes whose lowest bit says "wider than a byte".
func (op opcode) anySize(size int) opcode {
	if size == 1 {
		return op
	}
	return (op | 1).sized(size)
}

// with returns op with what the register f needs of the REX prefix; extension is its fourth bit.
func (op opcode) with(f form, extension opcode) opcode {
	switch n := f.num(); {
	case n >= 16:
		return op | opInvalid
	case n >= 8:
		return op | extension
	case f.is(formHigh):
		return op | opNoRex
	case n >= 4 && f.size() == 1:
		return op | opRex
	}
	return op
}

// withRM returns op with what a register or memory operand needs of the REX prefix.
func (op opcode) withRM(f form) opcode {
	if !f.is(formMem) {
		return op.with(f, opRexB)
	}
	switch base := f.base(); {
	case base <= x86.RDI:
	case base <= x86.R15:
		op |= opRexB
	case base != x86.RIP || f.index() != x86.NoReg:
		op |= opInvalid
	}
	switch index := f.index(); {
	case index == x86.NoReg:
	case index > x86.R15 || index == x86.RSP || f.scale() > 8 || !isPowerOfTwo(int(f.scale())):
		op |= opInvalid
	case index > x86.RDI:
		op |= opRexX
	}
	return op
}

func (op opcode) valid() bool { return op&opInvalid == 0 && (op&opNoRex == 0 || op&opAnyRex == 0) }

// digit returns the stand-in for a register where the ModRM byte extends the opcode.
func digit(n byte) form { return form(n) << regShift }

// putAddressPrefixes starts an instruction with the prefixes that its memory operand needs.
func putAddressPrefixes(b *scratch, f form) (n int) {
	switch f.seg() {
	case x86.FS:
		b[0], n = 0x64, 1
	case x86.GS:
		b[0], n = 0x65, 1
	}
	if f.is(formAddr32) {
		b[n] = 0x67
		n++
	}
	return n
}

func putOpcode(b *scratch, n int, op opcode) int {
	if op&op66 != 0 {
		b[n] = 0x66
		n++
	}
	if op&opF3 != 0 {
		b[n] = 0xf3
		n++
	}
	if op&opAnyRex != 0 {
		b[n] = 0x40 | byte(op>>8)&0xf
		n++
	}
	if op&op0F != 0 {
		b[n] = 0x0f
		n++
	}
	b[n] = byte(op)
	return n + 1
}

// plain adds an instruction that has no ModRM byte, and reports whether it could.
func (a *Assembler) plain(op opcode, imm immediate) bool {
	if !op.valid() {
		return false
	}
	s, b := a.open()
	n := putOpcode(b, 0, op)
	if imm.field != 0 {
		n = s.putValue(b, n, imm.field, imm.value)
	}
	s.close(n)
	return true
}

// inOpcode adds an instruction whose register is in the low bits of its opcode.
func (a *Assembler) inOpcode(op opcode, reg form, imm immediate) bool {
	return a.plain(op.with(reg, opRexB)|opcode(reg.num()&7), imm)
}

// modRM adds an instruction that has a ModRM byte, and reports whether it could.
func (a *Assembler) modRM(op opcode, reg form, rm Operand, imm immediate) bool {
	if op = op.with(reg, opRexR).withRM(rm.form); !op.valid() {
		return false
	}
	s, b := a.open()
	n := putOpcode(b, putAddressPrefixes(b, rm.form), op)
	n = s.putModRM(b, n, reg.num(), rm, 0, imm.field.size())
	if imm.field != 0 {
		n = s.putValue(b, n, imm.field, imm.value)
	}
	s.close(n)
	return true
}

// Parts of the ModRM and SIB bytes.
const (
	modDisp8  = 0x40
	modDisp32 = 0x80
	modDirect = 0xc0
	rmSIB     = 4 // also "no index"
	rmNoBase  = 5 // without a SIB byte, rip
)

// putModRM writes the ModRM byte and the address. An 8-bit displacement counts in units of
// 1<<unit bytes, and the instruction has tail more bytes.
func (s *section) putModRM(b *scratch, n int, reg byte, rm Operand, unit uint8, tail int) int {
	f, disp := rm.form, rm.value
	head := reg & 7 << 3
	switch {
	case !f.is(formMem):
		b[n] = modDirect | head | f.num()&7
		return n + 1
	case f.base() == x86.RIP:
		b[n] = head | rmNoBase
		return s.putValue(b, n+1, fieldRelative, disp.Plus(-int64(fieldRelative.size()+tail)))
	}
	dispField := fieldSigned32
	if f.is(formAddr32) {
		dispField, disp = field32, wrapped(disp, field32)
	}
	base, mod := byte(f.base()-x86.RAX)&7, byte(modDisp32)
	switch units := disp.constant >> unit; {
	case f.base() == x86.NoReg:
		base, mod = rmNoBase, 0
	case disp == Expr{} && base != rmNoBase:
		mod, dispField = 0, 0
	case isInt8(disp, units) && units<<unit == disp.constant:
		mod, dispField, disp = modDisp8, field8, Const(units)
	}
	if f.index() != x86.NoReg || f.base() == x86.NoReg || base == rmSIB {
		b[n], b[n+1] = mod|head|rmSIB, scaledIndex(f)|base
		n += 2
	} else {
		b[n] = mod | head | base
		n++
	}
	if dispField == 0 {
		return n
	}
	return s.putValue(b, n, dispField, disp)
}

func scaledIndex(f form) byte {
	if f.index() == x86.NoReg {
		return rmSIB << 3
	}
	return byte(bits.TrailingZeros8(f.scale()))<<6 | byte(f.index()-x86.RAX)&7<<3
}

// isInt8 reports whether e is constant and v, which is derived from it, fits a signed byte.
func isInt8(e Expr, v int64) bool { return e.isConst() && v == int64(int8(v)) }

// wrapped returns a constant that fits f as the signed number with the same bits.
func wrapped(e Expr, f field) Expr {
	if shift := 64 - 8*f.size(); e.isConst() && f.holds(e.constant) {
		return Const(e.constant << shift >> shift)
	}
	return e
}

// fullImmediate returns the immediate of an instruction whose operands have size bytes.
func fullImmediate(o Operand, size int) immediate {
	if size == 1 || size == 2 || size == 4 {
		return immediate{o.value, field(size)}
	}
	return immediate{o.value, fieldSigned32}
}

// short returns imm as a byte that the processor will sign-extend, if that keeps its value.
func (imm immediate) short() (immediate, bool) {
	e := wrapped(imm.value, imm.field)
	return immediate{e, field8}, isInt8(e, e.constant)
}

// fixed adds an instruction that has no operands.
func (a *Assembler) fixed(code string) {
	s := a.begin()
	s.bytes = append(s.bytes, code...)
}
