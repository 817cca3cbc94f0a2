package x86

import "golang.org/x/arch/x86/x86asm"

// Shape says which bytes an access touches.
type Shape uint8

// The shapes.
const (
	// Plain touches Size bytes at Mem.
	Plain Shape = iota
	// Repeated touches rcx elements (ecx if Mem.Addr32) of Size bytes from Mem, upwards or, when
	// DF is set, downwards. CMPS and SCAS may stop early.
	Repeated
	// Masked touches Elem bytes at Mem + (i*Elem mod Size) for each active lane i below Lanes.
	// The sum wraps only in a broadcast, where Lanes*Elem exceeds Size.
	Masked
	// Compressed touches n*Elem bytes at Mem, where n counts the active lanes below Lanes.
	Compressed
	// Gathered touches Elem bytes for each active lane i below Lanes, at Mem with lane i of the
	// vector Mem.Index, signed and IndexSize bytes wide, as the index. A scatter has this shape.
	Gathered
	// BitString touches the Size bytes at Mem + Size*floor(n / (8*Size)), where n is the signed
	// value of the register Args[1], which is Size bytes wide, or else the immediate modulo 8*Size.
	// Only the byte that holds bit n matters.
	BitString
	// Variable touches bytes that the instruction alone does not determine, as xsave and xlat
	// do. Size bytes at Mem are certain to lie in the operand; that may be none.
	Variable
)

func (s Shape) String() string {
	return [...]string{"plain", "repeated", "masked", "compressed", "gathered", "bit string", "variable"}[s]
}

// Access is one use of memory. Its address is in terms of the registers as they are before the
// instruction, so that of a push is [rsp-8].
type Access struct {
	Mem         Mem
	Size        int // in bytes; with every lane active, if there are lanes
	Read, Write bool
	Implicit    bool // not the operand in Inst.Mem
	Shape       Shape

	// Mask says which lanes are active: lane i is, if bit i of a mask register is set, or the
	// sign bit of element i (of Elem bytes) of a vector register.
	Mask      Reg
	Elem      uint8
	Lanes     uint8
	IndexSize uint8
}

// HasAccess reports whether the instruction reads or writes memory.
// Lea, nop, prefetches and cache-line flushes do not.
func (in *Inst) HasAccess() bool { return in.Is(ReadsMem | WritesMem) }

// Accesses appends the instruction's memory accesses to buf, in the order in which it makes them.
func (in *Inst) Accesses(buf []Access) []Access {
	if !in.HasAccess() {
		return buf
	}
	if in.Op == POP {
		buf = append(buf, in.stackLoad(RSP))
	}
	if in.Is(loadsArg | storesArg) {
		buf = append(buf, in.operandAccess())
	}
	switch in.Op {
	case PUSH, PUSHFQ, Op(x86asm.PUSHF), CALL, ENTER:
		slot := Mem{Base: RSP, Disp: -int64(in.elem)}
		if level := in.Imm >> 16 & 31; in.Op == ENTER && level != 0 { // it also copies frame pointers
			slot.Disp *= level + 1
		}
		return append(buf, Access{Mem: slot, Size: int(-slot.Disp), Write: true, Implicit: true})
	case RET, POPFQ, Op(x86asm.POPF):
		return append(buf, in.stackLoad(RSP))
	case LEAVE:
		return append(buf, in.stackLoad(RBP))
	case MOVS:
		return append(buf, in.stringAccess(RSI, false), in.stringAccess(RDI, true))
	case CMPS:
		return append(buf, in.stringAccess(RSI, false), in.stringAccess(RDI, false))
	case LODS:
		return append(buf, in.stringAccess(RSI, false))
	case STOS, SCAS:
		return append(buf, in.stringAccess(RDI, in.Op == STOS))
	case Op(x86asm.XLATB):
		return append(buf, Access{Mem: in.through(RBX), Read: true, Implicit: true, Shape: Variable})
	case Op(x86asm.MASKMOVQ):
		return append(buf, Access{Mem: in.through(RDI), Write: true, Implicit: true, Shape: Variable})
	case Op(x86asm.MASKMOVDQU), Op(x86asm.VMASKMOVDQU):
		return append(buf, Access{Mem: in.through(RDI), Size: 16, Write: true, Implicit: true,
			Shape: Masked, Mask: in.Args[1].Reg, Elem: 1, Lanes: 16})
	case movdir64b:
		line := Mem{Base: in.Args[0].Reg, Addr32: in.Mem.Addr32}
		return append(buf, Access{Mem: line, Size: 64, Write: true, Implicit: true})
	}
	if in.IsOpaque() && !in.Is(loadsArg|storesArg) { // through rdi or other registers
		return append(buf, Access{Mem: in.through(RDI), Read: true, Write: true, Implicit: true, Shape: Variable})
	}
	return buf
}

// operandAccess describes the access to the operand in Mem.
func (in *Inst) operandAccess() Access {
	a := Access{Mem: in.Mem, Size: int(in.Args[in.MemArg()].Size), Read: in.Is(loadsArg), Write: in.Is(storesArg)}
	switch {
	case in.lanes != 0:
		in.divideIntoLanes(&a)
	case a.Size == 0:
		if a.Size = in.saveArea(); a.Size != fxsaveSize {
			a.Shape = Variable
		}
	case in.Op == POP && a.Mem.Base == RSP: // the address is formed after the pop
		a.Mem.Disp += int64(a.Size)
	case in.Op == BT || in.Op == BTC || in.Op == BTR || in.Op == BTS:
		a.Shape = BitString
	}
	return a
}

func (in *Inst) divideIntoLanes(a *Access) {
	a.Shape, a.Mask, a.Elem, a.Lanes = Masked, in.laneMask(), in.elem, in.lanes
	switch {
	case in.Is(packsLanes):
		a.Shape = Compressed
	case in.Mem.Index.IsVector():
		a.Shape, a.Size, a.IndexSize = Gathered, int(in.elem)*int(in.lanes), 4
		if in.Is(wideIndex) {
			a.IndexSize = 8
		}
	}
}

// laneMask returns the register that says which lanes of the memory operand are active.
func (in *Inst) laneMask() Reg {
	switch {
	case in.Mask != NoReg:
		return in.Mask
	case in.Mem.Index.IsVector():
		return in.Args[2].Reg
	}
	return in.Args[1].Reg
}

const (
	fxsaveSize   = 512
	xsaveMinimum = fxsaveSize + 64 // with the header
)

// saveArea returns the least size of the area that holds the processor's state, or 0 if the
// instruction has none.
func (in *Inst) saveArea() int {
	switch x86asm.Op(in.Op) {
	case x86asm.FXSAVE, x86asm.FXSAVE64, x86asm.FXRSTOR, x86asm.FXRSTOR64:
		return fxsaveSize
	case x86asm.XSAVE, x86asm.XSAVE64, x86asm.XSAVEC, x86asm.XSAVEC64, x86asm.XSAVEOPT,
		x86asm.XSAVEOPT64, x86asm.XRSTOR, x86asm.XRSTOR64:
		return xsaveMinimum
	}
	return 0
}

func (in *Inst) stackLoad(base Reg) Access {
	return Access{Mem: Mem{Base: base}, Size: int(in.elem), Read: true, Implicit: true}
}

func (in *Inst) stringAccess(base Reg, write bool) Access {
	a := Access{Mem: in.through(base), Size: int(in.elem), Read: !write, Write: write, Implicit: true}
	if base == RDI { // its segment cannot be overridden
		a.Mem.Seg = NoSeg
	}
	if in.Is(Rep | RepNE) {
		a.Shape = Repeated
	}
	return a
}

// through returns [base] under the instruction's segment and address size.
func (in *Inst) through(base Reg) Mem {
	return Mem{Base: base, Seg: in.Mem.Seg, Addr32: in.Mem.Addr32}
}
