package propagation

import (
	"unsafe"

	"hoist/abi"
	"hoist/x86"
)

// Flags stands for the status flags in a set of registers.
const Flags x86.RegSet = 1 << abi.FlagsSlot

// Each of these is negative, and so does not compile, unless slots are numbered as registers are.
const (
	_ = -uint(abi.FirstVector ^ abi.Slot(x86.V0))
	_ = -uint(abi.X87Slot ^ abi.Slot(x86.X87))
	_ = -uint(unsafe.Sizeof(abi.Step{}) ^ abi.StepSize)
)

// A Step is an abi.Step with the table that may follow it.
type Step struct {
	abi.Step
	Map [abi.VectorSize]byte
}

// Bytes returns the step as the runtime reads it.
func (s *Step) Bytes() []byte {
	size := abi.StepSize
	if s.Propagation == abi.Permutes {
		size += int(s.Dst.Size)
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(s)), size)
}

// Reads returns the registers that an instruction reads, with Flags.
func Reads(in *x86.Inst) x86.RegSet {
	if in.FlagsRead&x86.StatusFlags != 0 && in.Op != x86.SYSCALL || in.FlagsWritten&x86.StatusFlags != 0 && in.FlagsKilled&x86.StatusFlags != x86.StatusFlags {
		return in.Reads | Flags
	}
	return in.Reads
}

// Writes returns the registers that an instruction may change, with Flags.
func Writes(in *x86.Inst) x86.RegSet {
	if in.FlagsWritten&x86.StatusFlags != 0 {
		return in.Writes | Flags
	}
	return in.Writes
}

// A builder holds an instruction and its unfinished Step.
type builder struct {
	*Step
	*family
	in   *x86.Inst
	args int // how many, without an immediate at the end
}

// Describe sets a step to that of an instruction. For a call, a jump or a branch it gives only the operand.
func Describe(step *Step, in *x86.Inst) {
	*step = Step{}
	b := builder{Step: step, family: familyOf(in.Op), in: in}
	for b.args < len(in.Args) && in.Args[b.args].Kind != x86.KindNone && (in.Args[b.args].Kind != x86.KindImm) {
		b.args++
	}
	b.Reads, b.Writes, b.Cond = abi.SlotSet(Reads(in).Without(x86.RSP)), abi.SlotSet(Writes(in).Without(x86.RSP)), uint8(in.Cond)
	b.describeMemory()
	switch {
	case in.Flow == x86.IndirectCall || in.Flow == x86.IndirectJump:
		b.A = b.arg(0)
	case in.Op == x86.VZEROUPPER:
		b.Writes = 0
	case in.Is(x86.ZeroIdiom) && in.Mask == x86.NoReg || b.rule == nil || b.usesMMX():
	default:
		b.rule(&b)
		if b.applyMask(); b.Propagation < abi.Permutes && x86.Reg(b.A.Slot).IsMask() {
			b.Traits |= abi.HasValues
		}
	}
	if b.Propagation == abi.Defines && in.Flow == x86.Next {
		b.Reads = 0
	}
}

func (b *builder) usesMMX() bool { return b.name[0] != 'f' && (b.in.Reads | b.in.Writes).Has(x86.X87) }

func (b *builder) describeMemory() {
	in := b.in
	if in.Op == x86.CALL || in.Op == x86.PUSHFQ || in.Op == x86.ENTER {
		b.Dst = abi.Operand{Place: abi.OnStack, Size: 8}
	}
	var buf [2]x86.Access
	for _, access := range in.Accesses(buf[:0]) {
		if access.Implicit && access.Shape != x86.Masked || access.Shape == x86.Gathered || access.Mem.Seg == x86.GS {
			continue
		}
		b.setAddress(access.Mem)
		if b.MemSize = uint8(min(access.Size, abi.VectorSize)); access.Size > abi.VectorSize { // a save area
			b.MemSize, b.Imm = 0, int64(access.Size)
		}
		if access.Read {
			b.Traits |= abi.ReadsMemory
		}
		if access.Write {
			b.Traits |= abi.WritesMemory
		}
		if access.Shape == x86.Masked {
			b.Traits |= abi.SparesLanes
		}
	}
}

func (b *builder) setAddress(m x86.Mem) {
	switch {
	case m.Base == x86.RIP:
		b.Traits |= abi.FromImage
	case m.Disp == int64(int32(m.Disp)):
		b.Base, b.Index, b.Scale, b.Disp = abi.Slot(m.Base), abi.Slot(m.Index), m.Scale, int32(m.Disp)
	}
	if m.Seg == x86.FS {
		b.Traits |= abi.FromTCB
	}
	if m.Addr32 {
		b.Traits |= abi.ShortAddr
	}
}

func register(r x86.Reg, size uint8) abi.Operand {
	return abi.Operand{Place: abi.InRegister, Slot: abi.Slot(r), Size: size}
}

// arg returns an explicit operand as a source.
func (b *builder) arg(i int) abi.Operand {
	switch arg := b.in.Args[i]; {
	case arg.Kind == x86.KindImm:
		b.Imm = b.in.Imm
		return abi.Operand{Place: abi.InImm, Size: 8}
	case arg.Kind == x86.KindMem:
		return abi.Operand{Place: abi.InMemory, Size: arg.Size}
	case arg.Kind == x86.KindReg && arg.Reg.IsMask():
		return register(arg.Reg, b.maskSize())
	case arg.Kind == x86.KindReg && arg.Reg != x86.NoReg:
		o := register(arg.Reg, arg.Size)
		if arg.High {
			o.Offset = 1
		}
		return o
	}
	return abi.Operand{}
}

func (b *builder) maskSize() uint8 {
	if b.name[0] == 'k' {
		return letterSize(b.name[len(b.name)-1])
	}
	return 8
}

// written returns an operand as a destination.
func (b *builder) written(o abi.Operand) abi.Operand {
	if r := x86.Reg(o.Slot); o.Place == abi.InRegister && (r.IsGPR() && o.Size >= 4 || r.IsMask() || r.IsVector() && b.isVEX) {
		o.Place = abi.InWhole
	}
	return o
}

// set chooses the propagation, with the first operand as its destination.
func (b *builder) set(p abi.Propagation, sources ...abi.Operand) {
	b.Propagation, b.Dst = p, b.written(b.arg(0))
	for i, to := range [...]*abi.Operand{&b.A, &b.B, &b.C} {
		if i < len(sources) {
			*to = sources[i]
		}
	}
	if b.A.IsRegister() && b.A == b.B {
		b.Traits |= abi.SameSources
	}
}

// last returns the last operand that is no immediate.
func (b *builder) last() abi.Operand { return b.arg(b.args - 1) }

// first returns the one before it, which in a legacy encoding is also the destination.
func (b *builder) first() abi.Operand { return b.arg(max(b.args-2, 0)) }

// applyMask adds what an EVEX prefix says.
func (b *builder) applyMask() {
	if b.in.Is(x86.Broadcast) {
		b.Traits |= abi.Broadcasts
	}
	if b.in.Mask == x86.NoReg || b.Propagation == abi.Defines {
		return
	}
	if b.Mask, b.Traits = register(b.in.Mask, 8), b.Traits|abi.HasValues; b.MaskLane == 0 {
		b.MaskLane = laneOf(b.name)
	}
	if b.in.Is(x86.Zeroing) {
		b.Traits |= abi.ZeroMasks
	}
}
