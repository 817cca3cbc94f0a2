package propagation

import (
	"strings"

	"hoist/abi"
	"hoist/x86"
)

func unary(p abi.Propagation) rule { return func(b *builder) { b.set(p, b.arg(1)) } }

// binary serves both "op dst, src" and "op dst, a, b".
func binary(p abi.Propagation, traits abi.StepTraits) rule {
	return func(b *builder) {
		if b.Traits |= traits; b.in.Args[2].Kind != x86.KindNone {
			b.set(p, b.arg(1), b.arg(2))
		} else {
			b.set(p, b.arg(0), b.arg(1))
		}
	}
}

func comparison(p abi.Propagation) rule {
	return func(b *builder) {
		b.set(p, b.arg(0), b.arg(1))
		b.Dst = abi.Operand{}
	}
}

func byOne(p abi.Propagation) rule {
	return func(b *builder) {
		b.set(p, b.arg(0), abi.Operand{Place: abi.InImm, Size: 8})
		b.Imm, b.Traits = 1, b.Traits|abi.KeepsCarry
	}
}

func addByFlag(flag x86.Cond) rule {
	return func(b *builder) {
		b.set(abi.AddsByFlag, b.arg(0), b.arg(1))
		b.Cond = uint8(flag)
	}
}

func doubleShift(p abi.Propagation) rule {
	return func(b *builder) { b.set(p, b.arg(0), b.arg(2), b.arg(1)) }
}

func (b *builder) not() { b.set(abi.Extends, b.last()) }

func (b *builder) neg() { b.set(abi.Subtracts, abi.Operand{Size: b.in.Args[0].Size}, b.arg(0)) }

func (b *builder) widenAccumulator() {
	size := map[x86.Op]uint8{x86.CBW: 1, x86.CWDE: 2, x86.CDQE: 4, x86.CWD: 2, x86.CDQ: 4, x86.CQO: 8}[b.in.Op]
	if b.A = register(x86.RAX, size); b.in.Writes.Has(x86.RDX) {
		b.Propagation, b.Dst = abi.FillsWithSign, b.written(register(x86.RDX, size))
	} else {
		b.Propagation, b.Dst = abi.SignExtends, b.written(register(x86.RAX, 2*size))
	}
}

func (b *builder) stackSlot() abi.Operand {
	growth, _ := b.in.StackGrowth()
	return abi.Operand{Place: abi.OnStack, Size: uint8(max(growth, -growth))}
}

func (b *builder) push() {
	b.set(abi.Extends, b.arg(0))
	if b.Dst = b.stackSlot(); b.A.Place == abi.InImm {
		b.Imm = 0
	}
}

func (b *builder) pop() {
	if b.in.Args[0].Reg != x86.RSP {
		b.set(abi.Extends, b.stackSlot())
	}
}

func (b *builder) lea() {
	b.set(abi.FormsAddress)
	b.setAddress(b.in.Mem)
	b.Traits &^= abi.FromImage | abi.FromTCB
}

func (b *builder) multiply() {
	switch size := b.in.Args[0].Size; {
	case b.in.Op == x86.MULX:
		b.set(abi.Multiplies, register(x86.RDX, size), b.arg(2), b.written(b.arg(0)))
		b.Dst = b.written(b.arg(1))
	case b.in.Args[1].Kind != x86.KindNone:
		binary(abi.Multiplies, 0)(b)
	default:
		b.set(abi.Multiplies, register(x86.RAX, size), b.arg(0), b.highHalf(size))
		b.Dst = b.written(b.A)
	}
}

// highHalf returns the register that goes with the accumulator in a product or a dividend.
func (b *builder) highHalf(size uint8) abi.Operand {
	if size == 1 {
		return abi.Operand{Place: abi.InRegister, Slot: abi.RAX, Offset: 1, Size: 1}
	}
	return b.written(register(x86.RDX, size))
}

func (b *builder) divide() {
	size := b.in.Args[0].Size
	b.set(abi.Mixes, register(x86.RAX, size), b.arg(0), b.highHalf(size))
	b.Dst = b.written(b.A)
}

// bitTest leaves alone a bit of memory whose number is in a register: the tracker finds that byte itself.
func (b *builder) bitTest() {
	if b.set(abi.TestsBit, b.arg(0), b.arg(1)); b.in.Op == x86.BT || b.in.Op == x86.BTC {
		b.Dst, b.Traits = abi.Operand{}, b.Traits&^abi.WritesMemory
		b.Writes &= abi.SlotSet(Flags)
	}
}

func (b *builder) swapBytes() {
	size := int(b.in.Args[0].Size)
	b.permute(b.last(), abi.Operand{}, 1, func(i int) int { return size - 1 - i })
}

func (b *builder) joinMasks() {
	half := int(b.maskSize()) / 2
	b.permute(b.arg(1), b.arg(2), half, func(i int) int { return (1 - i) * abi.FromB / half })
}

func (b *builder) repeat() {
	var buf [2]x86.Access
	b.Propagation, b.Lane = abi.Repeats, uint8(b.in.Accesses(buf[:0])[0].Size)
	if b.Imm = int64(RepeatOf(b.in)); b.in.Is(x86.Rep | x86.RepNE) {
		b.Traits |= abi.Repeating
	}
	if b.in.Mem.Addr32 || b.in.Mem.Seg != x86.NoSeg {
		b.Propagation = abi.Defines
	}
}

// RepeatOf names a string instruction as the runtime does.
func RepeatOf(in *x86.Inst) abi.Repeat {
	repeat := map[x86.Op]abi.Repeat{x86.MOVS: abi.Moves, x86.STOS: abi.Stores, x86.LODS: abi.Loads, x86.CMPS: abi.Compares, x86.SCAS: abi.Scans}[in.Op]
	if repeat >= abi.Compares && in.Is(x86.Rep) {
		repeat |= abi.WhileEqual
	}
	return repeat
}

// x87 takes each value of the stack as wholly defined or undefined. The place that an instruction names is in
// its ModRM byte, which an Inst does not keep, so WithX87Place adds it.
func (b *builder) x87() {
	const top, second = 1, 2
	name, pops := b.name, 0
	if name == "fldcw" || name == "fldenv" {
		return
	}
	for strings.HasSuffix(name, "p") && name != "fdecstp" {
		name, pops = name[:len(name)-1], pops+1
	}
	effect := abi.NewStackEffect(top, top, 0, pops)
	switch {
	case strings.HasPrefix(name, "fld") || name == "fild" || name == "fbld" || name == "fdecstp":
		effect = abi.NewStackEffect(0, top, 1, 0)
	case strings.Contains(name, "com") || name == "ffree" || name == "fincst" || strings.Contains(name, "st"):
		effect = abi.NewStackEffect(top, 0, 0, pops)
	case name == "fsincos" || name == "fptan" || name == "fxtract":
		effect = abi.NewStackEffect(top, top|second, 1, 0)
	case name == "fpatan" || strings.HasPrefix(name, "fyl2x"):
		effect = abi.NewStackEffect(top|second, second, 0, 1)
	case name == "fscale" || strings.HasPrefix(name, "fprem"):
		effect = abi.NewStackEffect(top|second, top, 0, 0)
	case name == "fxch":
		effect = abi.NewStackEffect(top, 0, 0, 0) | abi.Swaps
	}
	if b.Propagation, b.Imm = abi.Floats, int64(effect); b.in.Args[0].Kind == x86.KindMem {
		b.A = b.arg(0)
	}
}

// WithX87Place completes the step of an x87 instruction that names a place of the stack. code is the instruction's bytes.
func WithX87Place(step *Step, in *x86.Inst, code []byte) {
	if step.Propagation != abi.Floats || in.Args[0].Kind != x86.KindReg {
		return
	}
	const toPlace = 0b101 // in these bits, the opcodes of the forms whose destination is the named place
	opcode, place := code[in.Len-2], uint8(1)<<(code[in.Len-1]&7)
	effect := abi.StackEffect(step.Imm)
	sources, results, pushes, pops := effect.Parts()
	switch name := familyOf(in.Op).name; {
	case strings.HasPrefix(name, "fst"):
		results = place
	case opcode&toPlace == 0b100 && results != 0:
		sources, results = sources|place, place
	default:
		sources |= place
	}
	step.Imm = int64(abi.NewStackEffect(sources, results, int(pushes), int(pops)) | effect&abi.Swaps)
}
