package asm

import (
	"math/bits"

	"hoist/x86"
)

// Movups moves 16 bytes between an xmm register and another or memory.
func (a *Assembler) Movups(dst, src Operand) { a.moveSSE("movups", 0x10, 0x11, dst, src) }

// Movdqu is Movups for integers.
func (a *Assembler) Movdqu(dst, src Operand) { a.moveSSE("movdqu", opF3|0x6f, opF3|0x7f, dst, src) }

// Xorps adds xorps.
func (a *Assembler) Xorps(dst, src Operand) { a.moveSSE("xorps", 0x57, opInvalid, dst, src) }

// Pxor adds pxor.
func (a *Assembler) Pxor(dst, src Operand) { a.moveSSE("pxor", op66|0xef, opInvalid, dst, src) }

// Por adds por.
func (a *Assembler) Por(dst, src Operand) { a.moveSSE("por", op66|0xeb, opInvalid, dst, src) }

// Pcmpeqb adds pcmpeqb.
func (a *Assembler) Pcmpeqb(dst, src Operand) { a.moveSSE("pcmpeqb", op66|0x74, opInvalid, dst, src) }

// Punpcklqdq adds punpcklqdq.
func (a *Assembler) Punpcklqdq(dst, src Operand) {
	a.moveSSE("punpcklqdq", op66|0x6c, opInvalid, dst, src)
}

// Pminub adds pminub.
func (a *Assembler) Pminub(dst, src Operand) { a.moveSSE("pminub", op66|0xda, opInvalid, dst, src) }

func isXMM(o Operand) bool { return o.form.is(formVector) && o.form.size() == 16 }

// isWideGPR reports whether o is a general register of 4 or 8 bytes.
func isWideGPR(o Operand) bool {
	return o.form.is(formGPR) && (o.form.size() == 4 || o.form.size() == 8)
}

// vectorPair reports whether reg is a vector register and rm another or memory of its size.
func vectorPair(reg, rm Operand) bool {
	return reg.form.is(formVector) && rm.form.is(formVector|formMem) && agrees(rm.form, reg.form.size())
}

// direct chooses between an operation's load and store, and orders the operands to suit.
func direct(load, store opcode, dst, src Operand) (op opcode, reg, rm Operand) {
	if dst.form.is(formVector) {
		return load, dst, src
	}
	return store, src, dst
}

func (a *Assembler) moveSSE(name string, load, store opcode, dst, src Operand) {
	op, reg, rm := direct(load, store, dst, src)
	if !isXMM(reg) || !vectorPair(reg, rm) || !a.modRM(op|op0F, reg.form, rm, immediate{}) {
		a.reject(name, dst, src)
	}
}

// Movq moves 8 bytes between an xmm register and another, a general register or memory.
func (a *Assembler) Movq(dst, src Operand) {
	load, store := opF3|0x7e, op66|0xd6
	if (dst.form | src.form).is(formGPR) {
		load, store = op66|opRexW|0x6e, op66|opRexW|0x7e
	}
	op, reg, rm := direct(load, store, dst, src)
	fits := isXMM(rm) || rm.form.is(formRM) && agrees(rm.form, 8)
	if !isXMM(reg) || !fits || !a.modRM(op|op0F, reg.form, rm, immediate{}) {
		a.reject("movq", dst, src)
	}
}

// Movd moves 4 bytes between an xmm register and memory.
func (a *Assembler) Movd(dst, src Operand) {
	op, reg, rm := direct(op66|0x6e, op66|0x7e, dst, src)
	if !isXMM(reg) || !isMemory(rm, 4) || !a.modRM(op|op0F, reg.form, rm, immediate{}) {
		a.reject("movd", dst, src)
	}
}

// Vmovd is Movd with a VEX prefix.
func (a *Assembler) Vmovd(dst, src Operand) { a.moveLow("vmovd", op66|0x6e, op66|0x7e, 4, dst, src) }

// Vmovq moves 8 bytes between an xmm register and memory.
func (a *Assembler) Vmovq(dst, src Operand) { a.moveLow("vmovq", opF3|0x7e, op66|0xd6, 8, dst, src) }

func isMemory(o Operand, size int) bool { return o.form.is(formMem) && agrees(o.form, size) }

func (a *Assembler) moveLow(name string, load, store opcode, size int, dst, src Operand) {
	op, reg, rm := direct(load, store, dst, src)
	if !isXMM(reg) || !isMemory(rm, size) || !a.vex(op, reg.form, rm, 16) {
		a.reject(name, dst, src)
	}
}

// Vzero clears a whole vector register, by vxorps of xmm0 with itself.
func (a *Assembler) Vzero(dst Operand) {
	if !isXMM(dst) || !a.vex(0x57, dst.form, XMM(x86.V0), 16) {
		a.reject("vxorps", dst)
	}
}

// Vpor adds to one of the first 16 xmm or ymm registers the bits of another, or of memory.
func (a *Assembler) Vpor(dst, src Operand) {
	if !vectorPair(dst, src) || !a.vexFrom(op66|0xeb, dst.form, dst.form.num(), src, dst.form.size()) {
		a.reject("vpor", dst, src)
	}
}

// Vptest adds vptest, of two of the first 16 xmm or ymm registers.
func (a *Assembler) Vptest(x, y Operand) {
	const map0F38 = 0x02
	op := op66.with(x.form, opRexR).withRM(y.form)
	if !vectorPair(x, y) || y.form.is(formMem) || x.form.size() > 32 || !op.valid() {
		a.reject("vptest", x, y)
		return
	}
	extensions, modifiers := op.vexFields()
	a.Bytes([]byte{0xc4, extensions&^vexMap0F | map0F38, modifiers | byte(x.form.size()/32<<2), 0x17, 0xc0 | x.form.num()&7<<3 | y.form.num()&7})
}

// Pmovmskb gathers the sign bits of the bytes of an xmm register in a general register.
func (a *Assembler) Pmovmskb(dst, src Operand) {
	if !isWideGPR(dst) || !isXMM(src) || !a.modRM(op66|op0F|0xd7, dst.form, src, immediate{}) {
		a.reject("pmovmskb", dst, src)
	}
}

// Vmovdqu loads, stores or copies one of the first 16 xmm or ymm registers.
func (a *Assembler) Vmovdqu(dst, src Operand) {
	const load, store = opF3 | 0x6f, opF3 | 0x7f
	op, reg, rm := direct(load, store, dst, src)
	if rm.form.is(formVector) && rm.form.num() >= 8 && reg.form.num() < 8 {
		op, reg, rm = store, src, dst // the short prefix can extend only reg
	}
	if !vectorPair(reg, rm) || !a.vex(op, reg.form, rm, reg.form.size()) {
		a.reject("vmovdqu", dst, src)
	}
}

// Vmovdqu64 loads, stores or copies any xmm, ymm or zmm register. It needs AVX-512.
func (a *Assembler) Vmovdqu64(dst, src Operand) {
	op, reg, rm := direct(0x6f, 0x7f, dst, src)
	if !vectorPair(reg, rm) || !a.evex(op|opF3|opRexW, reg.form, rm) {
		a.reject("vmovdqu64", dst, src)
	}
}

// Vmovmskps gathers the sign bits of the 4-byte lanes of an xmm or ymm register.
func (a *Assembler) Vmovmskps(dst, src Operand) { a.signBits("vmovmskps", 0x50, dst, src) }

// Vmovmskpd gathers the sign bits of the 8-byte lanes of an xmm or ymm register.
func (a *Assembler) Vmovmskpd(dst, src Operand) { a.signBits("vmovmskpd", op66|0x50, dst, src) }

// Vpmovmskb gathers the sign bits of the bytes of an xmm or ymm register.
func (a *Assembler) Vpmovmskb(dst, src Operand) { a.signBits("vpmovmskb", op66|0xd7, dst, src) }

func (a *Assembler) signBits(name string, op opcode, dst, src Operand) {
	if !isWideGPR(dst) || !src.form.is(formVector) || !a.vex(op, dst.form, src, src.form.size()) {
		a.reject(name, dst, src)
	}
}

// Kmovw copies the low 16 bits of a mask register to a 32-bit general register.
func (a *Assembler) Kmovw(dst, src Operand) { a.fromMask("kmovw", 0x93, 4, dst, src) }

// Kmovq copies a mask register to a 64-bit general register.
func (a *Assembler) Kmovq(dst, src Operand) { a.fromMask("kmovq", opF2|opRexW|0x93, 8, dst, src) }

// StoreMask stores the low 16 bits of a mask register, or all 64.
func (a *Assembler) StoreMask(dst, src Operand, whole bool) {
	op := opcode(0x91)
	if whole {
		op |= opRexW
	}
	if !dst.form.is(formMem) || !src.form.is(formMask) || !a.vex(op, src.form, dst, 16) {
		a.reject("kmov", dst, src)
	}
}

func (a *Assembler) fromMask(name string, op opcode, size int, dst, src Operand) {
	if !dst.form.is(formGPR) || dst.form.size() != size || !src.form.is(formMask) || !a.vex(op, dst.form, src, 16) {
		a.reject(name, dst, src)
	}
}

// Parts of the VEX and EVEX prefixes, which store register bits inverted.
const (
	vexMap0F    = 0x01
	vexNoSource = 0x78
)

// vexFields returns the byte with R, X and B, and the byte with W and the implied prefix.
func (op opcode) vexFields() (extensions, modifiers byte) {
	extensions, modifiers = ^byte(op>>8)<<5|vexMap0F, vexNoSource
	switch {
	case op&op66 != 0:
		modifiers |= 1
	case op&opF3 != 0:
		modifiers |= 2
	case op&opF2 != 0:
		modifiers |= 3
	}
	if op&opRexW != 0 {
		modifiers |= 0x80
	}
	return extensions, modifiers
}

// vex adds a VEX instruction of the 0F map, on vectors of size bytes.
func (a *Assembler) vex(op opcode, reg form, rm Operand, size int) bool {
	return a.vexFrom(op, reg, 0, rm, size)
}

// vexFrom is vex with the number of a first source.
func (a *Assembler) vexFrom(op opcode, reg form, source byte, rm Operand, size int) bool {
	if op = op.with(reg, opRexR).withRM(rm.form); !op.valid() || size != 16 && size != 32 {
		return false
	}
	extensions, modifiers := op.vexFields()
	modifiers = modifiers&^(source<<3) | byte(size/32<<2)
	s, b := a.open()
	n := putAddressPrefixes(b, rm.form)
	if op&(opRexB|opRexX|opRexW) == 0 {
		n += copy(b[n:], []byte{0xc5, extensions&0x80 | modifiers, byte(op)})
	} else {
		n += copy(b[n:], []byte{0xc4, extensions, modifiers, byte(op)})
	}
	s.close(s.putModRM(b, n, reg.num(), rm, 0, 0))
	return true
}

// evex adds an unmasked EVEX instruction of the 0F map, on whole vectors of the size of reg.
func (a *Assembler) evex(op opcode, reg form, rm Operand) bool {
	const fifthBit = 16 << regShift
	low := rm.form
	if low.is(formVector) && low&fifthBit != 0 {
		op, low = op|opRexX, low&^fifthBit
	}
	size := reg.size()
	if op = op.with(reg&^fifthBit, opRexR).withRM(low); !op.valid() || size != 16 && size != 32 && size != 64 {
		return false
	}
	extensions, modifiers := op.vexFields()
	extensions |= ^reg.num() & 16
	s, b := a.open()
	n := putAddressPrefixes(b, rm.form)
	n += copy(b[n:], []byte{0x62, extensions, modifiers | 4, byte(size/32<<5) | 8, byte(op)})
	s.close(s.putModRM(b, n, reg.num(), rm, uint8(bits.TrailingZeros(uint(size))), 0))
	return true
}
