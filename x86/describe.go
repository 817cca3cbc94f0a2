package x86

import "golang.org/x/arch/x86/x86asm"

// description is an Inst under construction, with the encoding and table row that it is built from.
type description struct {
	Inst
	enc    *encoding
	named  *named
	effect effect
	count  int // of operands
}

// describe works out the effects of a recognised instruction. It fails if they are not known, or
// if the processor would refuse the encoding.
func describe(e *encoding, n *named) (Inst, bool) {
	row := tables().effects[n.op]
	if row == nil {
		return Inst{}, false
	}
	d := description{enc: e, named: n, effect: *row}
	d.Op, d.Len, d.ModRMOff = n.op, uint8(len(e.code)), uint8(e.modRMOff)
	if row.foldsTo != 0 {
		d.Op = row.foldsTo
	}
	if !d.setOperands() {
		return Inst{}, false
	}
	d.refineEffect()
	d.setRegisters()
	d.setFlags()
	d.setFlow()
	d.setAttributes()
	d.setLanes()
	return d.Inst, d.valid()
}

func (d *description) setOperands() bool {
	e := d.enc
	if e.mask != 0 {
		d.Mask = K0 + Reg(e.mask)
	}
	if d.effect.is(stringOp) {
		d.named.args = x86asm.Args{}
	}
	d.Mem = e.address(d.effect.is(vectorIndex))
	for i, arg := range d.named.args[:len(d.Args)] {
		switch arg := arg.(type) {
		case nil:
			return true
		case x86asm.Reg:
			var ok bool
			if d.Args[i], ok = registerOperand(arg); !ok {
				return false
			}
		case x86asm.Mem:
			d.Args[i] = Operand{Kind: KindMem, Size: uint8(d.memSize(i))}
		case x86asm.Imm:
			d.Args[i].Kind = KindImm
		case x86asm.Rel:
			d.Args[i].Kind = KindRel
		}
		d.count++
	}
	return true
}

// memSize returns the Size of operand i, which is in memory.
func (d *description) memSize(i int) int {
	switch role := d.effect.role(i); {
	case role == roleAddress || role == roleIgnored || d.saveArea() != 0:
		return 0
	case d.named.bcst != 0:
		return d.named.bcst
	case d.effect.is(vectorIndex):
		return d.effect.laneSize(d.enc)
	case d.effect.is(x87Environment) && d.enc.operandSize() == 2:
		return d.effect.memSize - 14
	case d.effect.is(opaque):
		return d.named.memSize
	case d.effect.memSize != 0:
		return d.effect.memSize
	case d.named.memSize == 0: // x86asm gives no size to the 80-bit formats
		return 10
	}
	return d.named.memSize
}

// refineEffect adjusts the row of an operation whose effects depend on its operands.
func (d *description) refineEffect() {
	f := &d.effect
	switch {
	case f.is(opaque):
		f.reads, f.writes, f.flagsRead, f.flagsWritten = AllRegs.Without(RSP), AllRegs.Without(RSP), AllFlags, StatusFlags
	case d.Op == IMUL && d.count == 3:
		f.roles = "w"
	case d.Op == IMUL && d.count == 1, d.Op == MUL, d.Op == DIV, d.Op == IDIV:
		d.useAccumulator()
	case d.Op == MOVSS || d.Op == MOVSD:
		if d.MemArg() < 0 {
			f.roles = "x"
		}
	case d.Op == Op(x86asm.VP2INTERSECTD) || d.Op == Op(x86asm.VP2INTERSECTQ):
		f.writes = Regs(K0 + Reg(d.Args[0].Reg.Num()^1)) // the other of a pair
	case f.is(stringOp):
		d.refineString()
	case f.is(stackOp):
		d.elem = 8
		if d.enc.operandSize() == 2 {
			d.elem = 2
		}
	case f.is(shiftsVector) && d.enc.immKind == immNone:
		f.traits |= ignoresMask
	case f.is(vectorIndex):
		f.writes = f.writes.With(d.Mask)
	}
}

// useAccumulator adds the double-width operand of a multiplication or division.
func (d *description) useAccumulator() {
	f, size := &d.effect, d.Args[0].Size
	f.roles, f.reads, f.writes = "r", Regs(RAX), Regs(RAX)
	if size > 1 {
		f.writes = f.writes.With(RDX)
	}
	if size == 2 || d.Op == DIV || d.Op == IDIV {
		f.reads = f.writes
	}
}

func (d *description) refineString() {
	e, f := d.enc, &d.effect
	d.elem = 1
	if e.opcode&1 != 0 {
		d.elem = uint8(e.operandSize())
	}
	if d.Op == LODS && (d.elem < 4 || e.rep != 0) {
		f.reads = f.reads.With(RAX)
	}
	if e.rep == 0 {
		return
	}
	f.reads, f.writes = f.reads.With(RCX), f.writes.With(RCX)
	if e.rep == 0xF2 {
		f.attr |= RepNE
	} else {
		f.attr |= Rep
	}
}

func (d *description) setRegisters() {
	d.Reads, d.Writes = d.effect.reads.With(d.Mask), d.effect.writes
	if d.clearsItself() {
		d.Attr |= ZeroIdiom
		d.write(d.Args[0])
		return
	}
	for i, arg := range d.Args[:d.count] {
		switch role := d.roleOf(i); {
		case role == roleIgnored:
		case arg.Kind == KindMem:
			d.useMemory(role)
		case role == roleWrite:
			d.write(arg)
		case role == roleModify:
			d.Reads, d.Writes = d.Reads.With(arg.Reg), d.Writes.With(arg.Reg)
		default:
			d.Reads = d.Reads.With(arg.Reg)
		}
	}
	if d.Reads.Has(X87) { // even reading an MMX register resets the x87 tags
		d.Writes = d.Writes.With(X87)
	}
}

// roleOf resolves the role of operand i in this encoding.
func (d *description) roleOf(i int) role {
	role, arg := d.effect.role(i), d.Args[i]
	if role == roleDest {
		if d.enc.scheme == legacy && arg.Kind == KindReg {
			return roleModify
		}
		role = roleWrite
	}
	merges := d.Mask != NoReg && !d.enc.zeroing && !d.effect.is(blends)
	if role == roleWrite && merges && arg.Reg.IsVector() {
		return roleModify
	}
	return role
}

// write records a register that is overwritten. The rest of a narrow one survives, so it is read.
func (d *description) write(arg Operand) {
	d.Writes = d.Writes.With(arg.Reg)
	if arg.Size < 4 || arg.Reg == X87 {
		d.Reads = d.Reads.With(arg.Reg)
	}
}

func (d *description) useMemory(role role) {
	d.Reads |= d.Mem.Regs()
	if role == roleRead || role == roleModify {
		d.Attr |= ReadsMem | loadsArg
	}
	if role == roleWrite || role == roleModify {
		d.Attr |= WritesMem | storesArg
	}
}

// clearsItself reports whether the two sources are one register and cancel out.
func (d *description) clearsItself() bool {
	if !d.effect.is(clearsSelf) || d.Mask != NoReg {
		return false
	}
	a, b := d.Args[d.count-2], d.Args[d.count-1]
	return a == b && a.Reg != X87
}

func (d *description) setFlags() {
	d.FlagsRead, d.FlagsWritten, d.FlagsKilled = d.effect.flagsRead, d.effect.flagsWritten, d.effect.flagsWritten
	switch {
	case d.Op == JCC || d.Op == CMOVCC || d.Op == SETCC:
		d.Cond = Cond(d.enc.opcode & 15)
		d.FlagsRead = d.Cond.Flags()
	case d.effect.attr&(Rep|RepNE) != 0, d.effect.is(opaque), d.effect.is(countsShift) && d.countMayBeZero():
		d.FlagsKilled = 0
	}
}

// countMayBeZero reports whether a shift may move nothing, which leaves the flags alone.
func (d *description) countMayBeZero() bool {
	if d.enc.immKind != immSelector {
		return d.Args[d.count-1].Kind == KindReg
	}
	if d.Args[0].Size == 8 {
		return d.enc.selector()&63 == 0
	}
	return d.enc.selector()&31 == 0
}

func (d *description) setFlow() {
	e := d.enc
	d.Flow = d.effect.flow
	switch {
	case d.Args[0].Kind == KindRel:
		d.RelOff, d.RelSize = uint8(e.immOff), uint8(e.immediateSize())
		return
	case d.Flow == Jump:
		d.Flow = IndirectJump
	case d.Flow == Call:
		d.Flow = IndirectCall
	}
	if e.notrack && e.seg == NoSeg && (d.Flow == IndirectJump || d.Flow == IndirectCall) {
		d.Attr |= NoTrack
	}
	if d.Mem.Base == RIP {
		d.RelOff, d.RelSize = uint8(e.dispOff), 4
	}
}

func (d *description) setAttributes() {
	e, f := d.enc, &d.effect
	d.Attr |= f.attr
	if e.lock || d.Op == XCHG && e.hasMem() {
		d.Attr |= Locked
	}
	if e.zeroing {
		d.Attr |= Zeroing
	}
	if d.named.bcst != 0 {
		d.Attr |= Broadcast
	}
	if i := d.MemArg(); i >= 0 {
		fullSSE := e.scheme == legacy && d.Args[i].Size == 16 && !f.is(alignsNever)
		if fullSSE || f.is(alignsAlways) {
			d.Attr |= Aligned
		}
	}
}

// setLanes records how a mask divides the memory operand.
func (d *description) setLanes() {
	e, f := d.enc, &d.effect
	masked := d.Mask != NoReg && !f.is(ignoresMask) || f.is(signMask|vectorIndex)
	if !e.hasMem() || !masked && !d.Is(packsLanes) {
		return
	}
	elem, span := f.laneSize(e), d.named.memSize
	switch {
	case f.is(vectorIndex):
		indexSize := 4
		if e.opcode&1 != 0 {
			indexSize = 8
			d.Attr |= wideIndex
		}
		span = e.vectorSize() / max(elem, indexSize) * elem
	case f.is(tiles):
		span = e.vectorSize()
	}
	d.elem = uint8(elem)
	if masked {
		d.lanes = uint8(span / elem)
	}
}
