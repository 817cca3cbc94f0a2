package asm

import (
	"fmt"
	"strings"

	"hoist/x86"
)

// An Operand is a register, a memory reference or an immediate.
type Operand struct {
	value Expr // the immediate or the displacement
	form  form
}

// A form is the rest of an operand, packed so that operands travel in registers.
type form uint64

const (
	formGPR form = 1 << iota
	formVector
	formMask
	formMem
	formImm
	formHigh // ah, ch, dh or bh
	formAddr32

	sizeShift  = 8
	regShift   = 16 // a register's number in the encoding, or the x86.Reg that is the base
	indexShift = 24
	scaleShift = 32
	segShift   = 40
)

func (f form) is(kinds form) bool { return f&kinds != 0 }
func (f form) size() int          { return int(uint8(f >> sizeShift)) }
func (f form) num() byte          { return byte(f >> regShift) }
func (f form) base() x86.Reg      { return x86.Reg(f >> regShift) }
func (f form) index() x86.Reg     { return x86.Reg(f >> indexShift) }
func (f form) scale() uint8       { return uint8(f >> scaleShift) }
func (f form) seg() x86.Segment   { return x86.Segment(f >> segShift) }

// isAccumulator reports whether f is al, ax, eax or rax, which have shorter encodings.
func (f form) isAccumulator() bool { return f.is(formGPR) && f.num() == 0 }

// register returns the zero Operand, which nothing accepts, unless r is from first to last.
func register(kind form, r, first, last x86.Reg, size int) Operand {
	if r < first || r > last {
		return Operand{}
	}
	return Operand{form: kind | form(uint8(size))<<sizeShift | form(r-first)<<regShift}
}

// Reg returns the low size bytes of a general register.
func Reg(r x86.Reg, size int) Operand { return register(formGPR, r, x86.RAX, x86.R15, size) }

// R64 returns a whole general register, such as rax.
func R64(r x86.Reg) Operand { return Reg(r, 8) }

// R32 returns the low half of a general register, such as eax.
func R32(r x86.Reg) Operand { return Reg(r, 4) }

// R16 returns the low word of a general register, such as ax.
func R16(r x86.Reg) Operand { return Reg(r, 2) }

// R8 returns the low byte of a general register, such as al.
func R8(r x86.Reg) Operand { return Reg(r, 1) }

// High returns ah, ch, dh or bh.
func High(r x86.Reg) Operand {
	const ahNumber = 4
	return register(formGPR|formHigh|ahNumber<<regShift, r, x86.RAX, x86.RBX, 1)
}

// Vector returns the low size bytes of a vector register.
func Vector(r x86.Reg, size int) Operand { return register(formVector, r, x86.V0, x86.V31, size) }

// XMM returns the low 16 bytes of a vector register.
func XMM(r x86.Reg) Operand { return Vector(r, 16) }

// YMM returns the low 32 bytes of a vector register.
func YMM(r x86.Reg) Operand { return Vector(r, 32) }

// ZMM returns all 64 bytes of a vector register.
func ZMM(r x86.Reg) Operand { return Vector(r, 64) }

// Mask returns a mask register.
func Mask(r x86.Reg) Operand { return register(formMask, r, x86.K0, x86.K7, 8) }

// Imm returns an immediate. Below 64 bits it may be given as signed or as unsigned.
func Imm(v int64) Operand { return ImmExpr(Const(v)) }

// ImmExpr returns an immediate whose value may be known only at link time.
func ImmExpr(e Expr) Operand { return Operand{e, formImm} }

// Base returns the address [r+disp].
func Base(r x86.Reg, disp int64) x86.Mem { return x86.Mem{Base: r, Disp: disp} }

// Ptr returns a memory operand that takes its size from the instruction's register operand.
// If the base is RIP, the displacement is the link-time address that the operand names.
func Ptr(m x86.Mem) Operand {
	f := formMem | form(m.Base)<<regShift | form(m.Index)<<indexShift |
		form(m.Scale)<<scaleShift | form(m.Seg)<<segShift
	if m.Addr32 {
		f |= formAddr32
	}
	return Operand{Const(m.Disp), f}
}

// PtrExpr is Ptr with e added to the displacement, which then takes 32 bits unless e is constant.
func PtrExpr(m x86.Mem, e Expr) Operand { return Operand{e.Plus(m.Disp), Ptr(m).form} }

// At returns the memory at the address e, reached relative to rip.
func At(e Expr) Operand { return Operand{e, formMem | form(x86.RIP)<<regShift} }

// Byte returns a memory operand of 1 byte.
func Byte(m x86.Mem) Operand { return Ptr(m).Sized(1) }

// Word returns a memory operand of 2 bytes.
func Word(m x86.Mem) Operand { return Ptr(m).Sized(2) }

// Dword returns a memory operand of 4 bytes.
func Dword(m x86.Mem) Operand { return Ptr(m).Sized(4) }

// Qword returns a memory operand of 8 bytes.
func Qword(m x86.Mem) Operand { return Ptr(m).Sized(8) }

// Sized returns the same memory or register with a width of size bytes.
func (o Operand) Sized(size int) Operand {
	return Operand{o.value, o.form&^(0xff<<sizeShift) | form(uint8(size))<<sizeShift}
}

// String describes the operand for messages. A colon precedes its width in bits.
func (o Operand) String() string {
	var text string
	switch f := o.form; {
	case f.is(formHigh):
		return "high " + x86.GPR(int(f.num()&3)).String()
	case f.is(formGPR):
		text = x86.GPR(int(f.num())).String()
	case f.is(formVector):
		text = x86.Vector(int(f.num())).String()
	case f.is(formMask):
		return (x86.K0 + x86.Reg(f.num())).String()
	case f.is(formImm):
		return o.valueString()
	case f.is(formMem):
		text = o.addressString()
	default:
		return "(invalid)"
	}
	if size := o.form.size(); size != 0 {
		text += fmt.Sprintf(":%d", 8*size)
	}
	return text
}

func (o Operand) valueString() string {
	if !o.value.isConst() {
		return "expression"
	}
	return fmt.Sprintf("%#x", o.value.constant)
}

func (o Operand) addressString() string {
	var parts []string
	if base := o.form.base(); base != x86.NoReg {
		parts = append(parts, base.String())
	}
	if index := o.form.index(); index != x86.NoReg {
		parts = append(parts, fmt.Sprintf("%v*%d", index, o.form.scale()))
	}
	return "[" + strings.Join(append(parts, o.valueString()), "+") + "]"
}

func isPowerOfTwo(n int) bool { return n > 0 && n&(n-1) == 0 }
