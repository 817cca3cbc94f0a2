package asm

import "hoist/x86"

const formRM = formGPR | formMem

// pair reports whether reg is a general register and rm a register or memory of its size.
func pair(reg, rm Operand) bool {
	return reg.form.is(formGPR) && rm.form.is(formRM) && agrees(rm.form, reg.form.size())
}

// agrees reports whether f has the given size, or is memory that leaves its size open.
func agrees(f form, size int) bool { return f.size() == size || f.size() == 0 && f.is(formMem) }

func withImmediate(rm, imm Operand) bool { return rm.form.is(formRM) && imm.form.is(formImm) }

// store adds "op rm, reg" in any size.
func (a *Assembler) store(op opcode, rm, reg Operand) bool {
	return pair(reg, rm) && a.modRM(op.anySize(reg.form.size()), reg.form, rm, immediate{})
}

// load adds "op reg, rm" for an operation that has no form for bytes.
func (a *Assembler) load(op opcode, reg, rm Operand, imm immediate) bool {
	return pair(reg, rm) && a.modRM(op.sized(reg.form.size()), reg.form, rm, imm)
}

// eitherWay adds an operation whose opcode has a direction bit.
func (a *Assembler) eitherWay(op opcode, dst, src Operand) bool {
	const toRegister = 2
	if src.form.is(formMem) {
		return a.store(op|toRegister, src, dst)
	}
	return a.store(op, dst, src)
}

// Mov adds mov. A constant that needs 64 bits makes it movabs; an expression gets 32.
func (a *Assembler) Mov(dst, src Operand) {
	var ok bool
	size := dst.form.size()
	switch imm := fullImmediate(src, size); {
	case !withImmediate(dst, src):
		ok = a.eitherWay(0x88, dst, src)
	case dst.form.is(formMem), size == 8 && (!src.value.isConst() || imm.field.holds(src.value.constant)):
		ok = a.modRM(opcode(0xc6).anySize(size), digit(0), dst, imm)
	case size == 1:
		ok = a.inOpcode(0xb0, dst.form, imm)
	default:
		ok = a.inOpcode(opcode(0xb8).sized(size), dst.form, immediate{src.value, field(size)})
	}
	if !ok {
		a.reject("mov", dst, src)
	}
}

// Movabs adds the mov that has a 64-bit immediate, or that moves between the accumulator and
// a 64-bit address.
func (a *Assembler) Movabs(dst, src Operand) {
	var ok bool
	switch {
	case dst.form.is(formMem):
		ok = a.moveAtOffset(0xa2, src, dst)
	case src.form.is(formMem):
		ok = a.moveAtOffset(0xa0, dst, src)
	case withImmediate(dst, src) && dst.form.size() == 8:
		ok = a.inOpcode(0xb8|opRexW, dst.form, immediate{src.value, field64})
	}
	if !ok {
		a.reject("movabs", dst, src)
	}
}

func (a *Assembler) moveAtOffset(op opcode, reg, mem Operand) bool {
	op = op.anySize(reg.form.size())
	f := mem.form
	if !op.valid() || !pair(reg, mem) || !reg.form.isAccumulator() ||
		f.base() != x86.NoReg || f.index() != x86.NoReg || f.is(formAddr32) {
		return false
	}
	s, b := a.open()
	s.close(s.putValue(b, putOpcode(b, putAddressPrefixes(b, f), op), field64, mem.value))
	return true
}

// Movzx adds movzx, from 1 or 2 bytes.
func (a *Assembler) Movzx(dst, src Operand) { a.extend("movzx", op0F|0xb6, dst, src) }

// Movsx adds movsx, from 1 or 2 bytes.
func (a *Assembler) Movsx(dst, src Operand) { a.extend("movsx", op0F|0xbe, dst, src) }

func (a *Assembler) extend(name string, op opcode, dst, src Operand) {
	from, to := src.form.size(), dst.form.size()
	if !dst.form.is(formGPR) || !src.form.is(formRM) || from != 1 && from != 2 || from >= to ||
		!a.modRM((op+opcode(from-1)).sized(to), dst.form, src, immediate{}) {
		a.reject(name, dst, src)
	}
}

// Movsxd adds movsxd, from 4 bytes to 8.
func (a *Assembler) Movsxd(dst, src Operand) {
	if dst.form.size() != 8 || !agrees(src.form, 4) || !a.load(0x63, dst, src.Sized(8), immediate{}) {
		a.reject("movsxd", dst, src)
	}
}

// Lea adds lea. The segment of src has no effect on the result.
func (a *Assembler) Lea(dst, src Operand) {
	if !src.form.is(formMem) || !a.load(0x8d, dst, src.Sized(0), immediate{}) {
		a.reject("lea", dst, src)
	}
}

// Xchg adds xchg.
func (a *Assembler) Xchg(x, y Operand) {
	if !a.exchange(x, y) {
		a.reject("xchg", x, y)
	}
}

func (a *Assembler) exchange(x, y Operand) bool {
	if y.form.is(formMem) || x.form.isAccumulator() && x.form.size() > 1 {
		x, y = y, x
	}
	size := y.form.size()
	switch {
	case !pair(y, x) || x.form.is(formMem) || !y.form.isAccumulator() || size == 1:
	case !x.form.isAccumulator() || size == 2:
		return a.inOpcode(opcode(0x90).sized(size), x.form, immediate{})
	case size == 8: // whereas xchg eax, eax clears the upper half, which nop does not
		return a.plain(0x90, immediate{})
	}
	return a.store(0x86, x, y)
}

// Add adds add.
func (a *Assembler) Add(dst, src Operand) { a.arithmetic(0, dst, src) }

// Or adds or.
func (a *Assembler) Or(dst, src Operand) { a.arithmetic(1, dst, src) }

// Adc adds adc.
func (a *Assembler) Adc(dst, src Operand) { a.arithmetic(2, dst, src) }

// Sbb adds sbb.
func (a *Assembler) Sbb(dst, src Operand) { a.arithmetic(3, dst, src) }

// And adds and.
func (a *Assembler) And(dst, src Operand) { a.arithmetic(4, dst, src) }

// Sub adds sub.
func (a *Assembler) Sub(dst, src Operand) { a.arithmetic(5, dst, src) }

// Xor adds xor.
func (a *Assembler) Xor(dst, src Operand) { a.arithmetic(6, dst, src) }

// Cmp adds cmp.
func (a *Assembler) Cmp(x, y Operand) { a.arithmetic(7, x, y) }

func (a *Assembler) arithmetic(n byte, dst, src Operand) {
	var ok bool
	size, row := dst.form.size(), opcode(n<<3)
	imm := fullImmediate(src, size)
	switch short, fits := imm.short(); {
	case !withImmediate(dst, src):
		ok = a.eitherWay(row, dst, src)
	case fits && size > 1:
		ok = a.modRM(opcode(0x83).sized(size), digit(n), dst, short)
	case dst.form.isAccumulator():
		ok = a.plain((row | 4).anySize(size), imm)
	default:
		ok = a.modRM(opcode(0x80).anySize(size), digit(n), dst, imm)
	}
	if !ok {
		a.reject([...]string{"add", "or", "adc", "sbb", "and", "sub", "xor", "cmp"}[n], dst, src)
	}
}

// Test adds test.
func (a *Assembler) Test(x, y Operand) {
	var ok bool
	switch size := x.form.size(); {
	case y.form.is(formMem):
		ok = a.store(0x84, y, x)
	case !withImmediate(x, y):
		ok = a.store(0x84, x, y)
	case x.form.isAccumulator():
		ok = a.plain(opcode(0xa8).anySize(size), fullImmediate(y, size))
	default:
		ok = a.modRM(opcode(0xf6).anySize(size), digit(0), x, fullImmediate(y, size))
	}
	if !ok {
		a.reject("test", x, y)
	}
}

// Inc adds inc.
func (a *Assembler) Inc(o Operand) { a.unary("inc", 0xfe, 0, o) }

// Dec adds dec.
func (a *Assembler) Dec(o Operand) { a.unary("dec", 0xfe, 1, o) }

// Not adds not.
func (a *Assembler) Not(o Operand) { a.unary("not", 0xf6, 2, o) }

// Neg adds neg.
func (a *Assembler) Neg(o Operand) { a.unary("neg", 0xf6, 3, o) }

// Mul adds the unsigned multiplication of the accumulator.
func (a *Assembler) Mul(o Operand) { a.unary("mul", 0xf6, 4, o) }

// Div adds the unsigned division of the accumulator.
func (a *Assembler) Div(o Operand) { a.unary("div", 0xf6, 6, o) }

func (a *Assembler) unary(name string, op opcode, n byte, o Operand) {
	if !o.form.is(formRM) || !a.modRM(op.anySize(o.form.size()), digit(n), o, immediate{}) {
		a.reject(name, o)
	}
}

// Rol adds rol. The count of a shift or rotation is an immediate or cl.
func (a *Assembler) Rol(dst, count Operand) { a.shift("rol", 0, dst, count) }

// Ror adds ror.
func (a *Assembler) Ror(dst, count Operand) { a.shift("ror", 1, dst, count) }

// Shl adds shl.
func (a *Assembler) Shl(dst, count Operand) { a.shift("shl", 4, dst, count) }

// Shr adds shr.
func (a *Assembler) Shr(dst, count Operand) { a.shift("shr", 5, dst, count) }

// Sar adds sar.
func (a *Assembler) Sar(dst, count Operand) { a.shift("sar", 7, dst, count) }

func (a *Assembler) shift(name string, n byte, dst, count Operand) {
	op, imm := opInvalid, immediate{}
	switch {
	case count == Imm(1):
		op = 0xd0
	case count == R8(x86.RCX):
		op = 0xd2
	case count.form.is(formImm):
		op, imm = 0xc0, immediate{count.value, field8}
	}
	if !dst.form.is(formRM) || !a.modRM(op.anySize(dst.form.size()), digit(n), dst, imm) {
		a.reject(name, dst, count)
	}
}

// Imul adds dst *= src.
func (a *Assembler) Imul(dst, src Operand) {
	if src.form.is(formImm) {
		a.Imul3(dst, dst, src)
	} else if !a.load(op0F|0xaf, dst, src, immediate{}) {
		a.reject("imul", dst, src)
	}
}

// Imul3 adds dst = src * factor, where factor is an immediate.
func (a *Assembler) Imul3(dst, src, factor Operand) {
	op, imm := opcode(0x69), fullImmediate(factor, dst.form.size())
	if short, fits := imm.short(); fits {
		op, imm = 0x6b, short
	}
	if !factor.form.is(formImm) || !a.load(op, dst, src, imm) {
		a.reject("imul", dst, src, factor)
	}
}

// Bt adds bt.
func (a *Assembler) Bt(bits, index Operand) {
	var ok bool
	if withImmediate(bits, index) {
		ok = a.modRM((op0F | 0xba).sized(bits.form.size()), digit(4), bits, immediate{index.value, field8})
	} else {
		ok = a.load(op0F|0xa3, index, bits, immediate{})
	}
	if !ok {
		a.reject("bt", bits, index)
	}
}

// Bts sets the bit that a register numbers.
func (a *Assembler) Bts(bits, index Operand) {
	if !a.load(op0F|0xab, index, bits, immediate{}) {
		a.reject("bts", bits, index)
	}
}

// Tzcnt is Bsf for a source that is not zero, and much quicker on some processors.
func (a *Assembler) Tzcnt(dst, src Operand) { a.binary("tzcnt", opF3|op0F|0xbc, dst, src) }

// Bsf adds bsf.
func (a *Assembler) Bsf(dst, src Operand) { a.binary("bsf", op0F|0xbc, dst, src) }

// Bsr adds bsr.
func (a *Assembler) Bsr(dst, src Operand) { a.binary("bsr", op0F|0xbd, dst, src) }

// Cmovcc adds a conditional move.
func (a *Assembler) Cmovcc(c x86.Cond, dst, src Operand) {
	a.binary("cmovcc", conditional(op0F|0x40, c), dst, src)
}

func (a *Assembler) binary(name string, op opcode, dst, src Operand) {
	if !a.load(op, dst, src, immediate{}) {
		a.reject(name, dst, src)
	}
}

// Setcc sets a byte to whether c holds.
func (a *Assembler) Setcc(c x86.Cond, dst Operand) {
	if !a.onlySize(conditional(op0F|0x90, c), 0, dst, 1) {
		a.reject("setcc", dst)
	}
}

func conditional(op opcode, c x86.Cond) opcode {
	if c > x86.CondG {
		return opInvalid
	}
	return op | opcode(c)
}

// onlySize adds an instruction whose one operand has a size that needs no prefix.
func (a *Assembler) onlySize(op opcode, n byte, o Operand, size int) bool {
	return o.form.is(formRM) && agrees(o.form, size) && a.modRM(op, digit(n), o, immediate{})
}

// Push pushes 8 bytes, or 2 if that is the operand's size. An immediate is sign-extended to 8.
func (a *Assembler) Push(src Operand) {
	imm := fullImmediate(src, 8)
	switch short, fits := imm.short(); {
	case !src.form.is(formImm):
		a.stack("push", 0x50, 0xff, 6, src)
	case fits:
		a.plain(0x6a, short)
	default:
		a.plain(0x68, imm)
	}
}

// Pop pops 8 bytes, or 2 if that is the operand's size.
func (a *Assembler) Pop(dst Operand) { a.stack("pop", 0x58, 0x8f, 0, dst) }

func (a *Assembler) stack(name string, regOp, memOp opcode, n byte, o Operand) {
	var ok bool
	size := 8
	if o.form.size() == 2 {
		size, regOp, memOp = 2, regOp|op66, memOp|op66
	}
	if o.form.is(formGPR) {
		ok = o.form.size() == size && a.inOpcode(regOp, o.form, immediate{})
	} else {
		ok = a.onlySize(memOp, n, o, size)
	}
	if !ok {
		a.reject(name, o)
	}
}

// Prefetcht0 adds prefetcht0.
func (a *Assembler) Prefetcht0(mem Operand) { a.prefetch("prefetcht0", op0F|0x18, mem) }

// Prefetchw adds prefetchw.
func (a *Assembler) Prefetchw(mem Operand) { a.prefetch("prefetchw", op0F|0x0d, mem) }

func (a *Assembler) prefetch(name string, op opcode, mem Operand) {
	if !mem.form.is(formMem) || !a.modRM(op, digit(1), mem, immediate{}) {
		a.reject(name, mem)
	}
}
