package x86

import (
	"fmt"
	"slices"
	"strings"
)

// This file turns Zydis's account of an instruction into the Inst that we should give. Each rule
// that departs from Zydis says why.

// comparison is one instruction as we and Zydis see it.
type comparison struct {
	in          *Inst
	z           *zydisInst
	name        string // Zydis's mnemonic
	category    string
	explicit    []zydisOperand
	mask        Reg
	differences []string
}

// differences lists where in departs from z, each as "aspect: detail".
func differences(in *Inst, z *zydisInst) []string {
	c := comparison{in: in, z: z, name: cString(z.Mnemonic[:]), category: cString(z.Category[:])}
	// Zydis gives no-ops and traps operands that nothing reads.
	if in.Op == NOP && c.name == "nop" || in.Flow == Stop {
		z.operands = slices.DeleteFunc(z.operands, func(o zydisOperand) bool { return o.Type != zydisMem })
	}
	for _, o := range z.operands {
		switch {
		case o.IsMask && o.Reg != K0:
			c.mask = o.Reg
		case !o.IsMask && !o.Hidden:
			c.explicit = append(c.explicit, o)
		}
	}
	if in.IsOpaque() {
		c.opaque()
		return c.differences
	}
	c.encoding()
	c.operands()
	c.registers()
	c.flags()
	c.accesses()
	return c.differences
}

// opaque checks the little that is claimed of such an instruction.
func (c *comparison) opaque() {
	same(c, "length", c.in.Len, c.z.Len)
	same(c, "flow", c.in.Flow, c.flow())
	for _, o := range c.explicit {
		if o.Type == zydisMem && c.in.MemArg() >= 0 {
			c.memoryOperand(o)
			a := c.in.Accesses(nil)[0]
			same(c, "access", a.Size <= int(o.Bits/8) && a.Write == o.writes(), true)
			same(c, "relative field", c.in.RelOff != 0, o.Base == RIP)
		}
	}
}

func same[T comparable](c *comparison, aspect string, got, want T) {
	if got != want {
		c.differences = append(c.differences, fmt.Sprintf("%s: got %+v, want %+v", aspect, got, want))
	}
}

func (c *comparison) is(names ...string) bool { return slices.Contains(names, c.name) }

func (c *comparison) startsWith(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(c.name, p) })
}

// synonyms respells Zydis's conditions and mnemonics.
var synonyms = map[string]string{
	"z": "e", "nz": "ne", "nb": "ae", "nbe": "a", "nl": "ge", "nle": "g",
	"xlat": "xlatb", "int1": "icebp",
}

func (c *comparison) mnemonic() string {
	stem := ""
	if c.in.Op == JCC || c.in.Op == CMOVCC || c.in.Op == SETCC {
		stem = strings.TrimSuffix(c.in.Op.String(), "cc")
	}
	if synonym, ok := synonyms[strings.TrimPrefix(c.name, stem)]; ok {
		return stem + synonym
	}
	return c.name
}

func (c *comparison) encoding() {
	in, z := c.in, c.z
	words := strings.Fields(in.mnemonic())
	same(c, "mnemonic", words[len(words)-1], c.mnemonic())
	same(c, "length", in.Len, z.Len)
	same(c, "ModRM", in.ModRMOff, z.ModRMOff)
	same(c, "mask", in.Mask, c.mask)
	same(c, "flow", in.Flow, c.flow())
	same(c, "lock", in.Is(Locked), z.Lock || c.is("xchg") && in.MemArg() >= 0)
	same(c, "rep", [2]bool{in.Is(Rep), in.Is(RepNE)}, [2]bool{z.Rep, z.RepNE})
	same(c, "notrack", in.Is(NoTrack), z.NoTrack)
	same(c, "zeroing", in.Is(Zeroing), z.Zeroing)
	same(c, "broadcast", in.Is(Broadcast), z.BroadcastLanes != 0)
	var field [2]uint8
	for _, o := range c.explicit {
		if o.Relative {
			field = [2]uint8{z.ImmOff, z.ImmBits / 8}
		} else if o.Base == RIP {
			field = [2]uint8{z.DispOff, 4}
		}
	}
	same(c, "relative field", [2]uint8{in.RelOff, in.RelSize}, field)
}

func (c *comparison) flow() Flow {
	direct := len(c.explicit) > 0 && c.explicit[0].Relative
	switch {
	case c.is("jmp") && direct:
		return Jump
	case c.is("jmp"):
		return IndirectJump
	case c.is("call") && direct:
		return Call
	case c.is("call"):
		return IndirectCall
	case direct:
		return Branch
	case c.is("ret"):
		return Return
	case c.is("ud0", "ud1", "ud2", "hlt"):
		return Stop
	}
	return Next
}

func (c *comparison) address(o zydisOperand) Mem {
	return Mem{Disp: o.Value, Base: o.Base, Index: o.Index, Scale: o.Scale, Seg: o.Seg, Addr32: c.z.Addr32 != 0}
}

func (c *comparison) operands() {
	var got, want []Operand
	for _, arg := range c.in.Args {
		if arg.Kind != KindNone {
			got = append(got, arg)
		}
	}
	var immediates []int64
	for i, o := range c.explicit {
		arg := Operand{Kind: KindImm}
		switch {
		case o.Type == zydisMem:
			arg.Kind = KindMem // accesses checks the size
			c.memoryOperand(o)
		case o.Type == zydisReg:
			arg = Operand{Kind: KindReg, Reg: o.Reg, High: o.High, Size: uint8(o.Bits / 8)}
		case o.Relative:
			arg.Kind = KindRel
			fallthrough
		default:
			immediates = append(immediates, o.Value)
		}
		// Zydis gives the part of a register that is used; the objdump test checks its name.
		if i < len(got) && (!arg.Reg.IsGPR() || c.z.Legacy == 0 && arg.Size < 4 || c.sizeIsMoot()) {
			arg.Size = got[i].Size
		}
		want = append(want, arg)
	}
	if c.is("blendvps", "blendvpd", "pblendvb", "sha256rnds2") { // we list xmm0, as objdump does
		want = append(want, Operand{Kind: KindReg, Reg: V0, Size: 16})
	}
	// Which x87 registers count as explicit is a matter of taste, and no-ops have no operands.
	if !strings.HasPrefix(c.category, "X87") && !c.startsWith("fcmov") && c.in.Op != NOP && c.in.Flow != Stop && !c.is("xlat") {
		want = want[:min(len(want), len(c.in.Args))]
		if !slices.Equal(got, want) {
			same(c, "operands", fmt.Sprint(got), fmt.Sprint(want))
		}
	}
	c.immediates(immediates)
}

// sizeIsMoot reports whether the size of a general register makes no difference to the result.
func (c *comparison) sizeIsMoot() bool {
	return c.is("movmskps", "movmskpd") || c.is("mov") && c.explicit[0].Type == zydisReg && c.explicit[0].Reg == NoReg
}

func (c *comparison) memoryOperand(o zydisOperand) {
	want := c.address(o)
	if o.AddressOnly { // Zydis drops the segment of lea, which has no effect
		want.Seg = c.in.Mem.Seg
	}
	same(c, "address", c.in.Mem, want)
}

// immediates compares the encoded bits, since we sign-extend some that Zydis does not.
func (c *comparison) immediates(values []int64) {
	got := c.in.Imm
	switch {
	case len(values) == 2:
		same(c, "immediate", got, values[0]|values[1]<<16)
	case c.startsWith("vpermil2"):
		same(c, "immediate", got&15, values[0]&15)
	case len(values) == 1 && got != values[0]:
		same(c, "immediate", got, values[0]<<(64-c.z.ImmBits)>>(64-c.z.ImmBits))
	}
}

// unlisted holds registers that Zydis leaves out, as reads and writes.
var unlisted = map[string][2]RegSet{
	"syscall":    {Regs(RAX, RDI, RSI, RDX, R10, R8, R9), Regs(RAX)}, // Linux's conventions
	"int":        {Regs(RAX, RBX, RCX, RDX, RSI, RDI, RBP), Regs(RAX)},
	"mwaitx":     {Regs(RBX), 0}, // the time-out
	"vzeroupper": {sseRegs, sseRegs},
	"vzeroall":   {0, sseRegs},
	"fxsave":     {sseRegs, 0},
	"fxrstor":    {0, sseRegs},
	"xsave":      {Vectors | Masks, 0},
	"xsavec":     {Vectors | Masks, 0},
	"xsaveopt":   {Vectors | Masks, 0},
	"xrstor":     {Vectors | Masks, Vectors | Masks},
}

const sseRegs RegSet = (1<<16 - 1) << V0

func (c *comparison) registers() {
	extra := unlisted[strings.TrimSuffix(c.name, "64")]
	reads, writes := extra[0], extra[1]
	for _, o := range c.z.operands {
		if o.Type == zydisMem && c.in.Op != NOP && c.in.Flow != Stop {
			reads |= Regs(o.Base, o.Index)
			if c.category == "STRINGOP" { // Zydis forgets that cmps and scas step their pointers
				writes = writes.With(o.Base)
			}
		}
		if o.Type != zydisReg || o.IsMask && o.Reg == K0 {
			continue
		}
		if o.Reg.IsMask() && c.startsWith("vcmp", "vfpclass") && o.writes() {
			o.Actions = zydisWrite // Zydis has the FP16 ones merge, but a mask always clears
		}
		if o.writes() {
			writes = writes.With(o.Reg)
		}
		if o.reads() && !c.in.Is(ZeroIdiom) || o.writes() && c.survivesWrite(o) {
			reads = reads.With(o.Reg)
		}
	}
	if c.startsWith("vp2intersect") { // Zydis names one register of the pair
		first := K0 + Reg(c.explicit[0].Reg.Num()&^1)
		writes = Regs(first, first+1)
	}
	// The x87 file is one register, so any use of it changes a part.
	if (reads | writes).Has(X87) || strings.HasPrefix(c.category, "X87") || c.startsWith("emms", "fx", "xsave", "xrstor") {
		reads, writes = reads.With(X87), writes.With(X87)
	}
	if c.in.Is(ZeroIdiom) {
		sources := c.explicit[len(c.explicit)-2:]
		same(c, "idiom", sources[0].Reg == sources[1].Reg && sources[0].High == sources[1].High, true)
	}
	same(c, "reads", c.in.Reads, reads)
	same(c, "writes", c.in.Writes, writes)
}

// survivesWrite reports whether some of a register may outlive a write to it.
func (c *comparison) survivesWrite(o zydisOperand) bool {
	switch {
	case o.Actions&zydisMayWrite != 0:
		return true
	case c.is("bsf", "bsr", "rdsspd", "rdsspq"): // no write for a zero source, or with no shadow stack
		return true
	case o.Reg.IsGPR():
		return o.Bits < 32
	}
	return o.Reg.IsVector() && c.z.Legacy != 0 && o.Bits < 128
}

// fromRFLAGS picks our flags out of the layout of rflags.
func fromRFLAGS(bits uint32) Flags {
	var f Flags
	for i, bit := range []int{0, 2, 4, 6, 7, 11, 10} {
		f |= Flags(bits>>bit&1) << i
	}
	return f
}

func (c *comparison) flags() {
	read, written := fromRFLAGS(c.z.Tested), fromRFLAGS(c.z.Changed)
	switch {
	case c.is("syscall"): // it copies the flags to r11, and Linux puts them back
		read, written = AllFlags, 0
	case c.z.Rep || c.z.RepNE: // the ZF that ends a repetition is its own
		read &^= ZF
	case c.is("vptest", "vtestps", "vtestpd", "rdpru", "rstorssp"): // the manuals say the rest are cleared
		written = StatusFlags
	}
	killed := written
	if c.z.Rep || c.z.RepNE || c.mayShiftByZero() {
		killed = 0
	}
	same(c, "flags read", c.in.FlagsRead, read)
	same(c, "flags written", c.in.FlagsWritten, written)
	same(c, "flags killed", c.in.FlagsKilled, killed)
}

func (c *comparison) mayShiftByZero() bool {
	if c.category != "SHIFT" && c.category != "ROTATE" {
		return false
	}
	count := c.explicit[len(c.explicit)-1]
	return count.Type == zydisReg || count.Value%int64(max(32, c.explicit[0].Bits)) == 0
}

func (c *comparison) accesses() {
	var want []Access
	if c.in.Op != NOP && c.in.Flow != Stop && !c.startsWith("prefetch", "clflush", "clwb", "cldemote") {
		for _, o := range c.z.operands {
			if o.Type == zydisMem && !o.AddressOnly {
				want = append(want, c.access(o))
			}
		}
	}
	got := c.in.Accesses(nil)
	same(c, "has access", c.in.HasAccess(), len(want) > 0)
	if len(got) == 2 && len(want) == 2 && got[0] == want[1] { // Zydis lists destinations first
		slices.Reverse(want)
	}
	if !slices.Equal(got, want) {
		same(c, "accesses", fmt.Sprint(got), fmt.Sprint(want))
	}
	if len(want) == 1 && !want[0].Implicit && want[0].Size >= 16 {
		same(c, "alignment", c.in.Is(Aligned), c.needsAlignment(want[0]))
	}
}

func (c *comparison) needsAlignment(a Access) bool {
	switch cString(c.z.Exceptions[:]) {
	case "SSE1", "AVX1", "E1", "E1NF":
		return true
	}
	// Zydis puts the unaligned SSE instructions in the same classes as the rest.
	unaligned := c.startsWith("movup", "movdqu", "lddqu", "pcmpistr", "pcmpestr")
	return c.z.Legacy != 0 && a.Size == 16 && !unaligned || a.Size >= fxsaveSize
}

func (c *comparison) access(o zydisOperand) Access {
	a := Access{Mem: c.address(o), Size: int(o.Bits / 8), Read: o.reads(), Write: o.writes(), Implicit: o.Hidden}
	switch {
	case o.Hidden && (o.Base == RSP || c.is("leave")) && !c.is("movdir64b"):
		a.Mem = Mem{Base: o.Base} // no prefix changes how the stack is addressed
		if c.is("enter") {        // Zydis leaves out the frame pointers that it copies
			a.Size *= 1 + int(c.explicit[1].Value&31)
		}
		if a.Write {
			a.Mem.Disp = -int64(a.Size) // our addresses use the registers as they were before
		}
	case o.Hidden && c.is("movdir64b"): // Intel's manual allows no segment override here
		a.Mem.Seg = NoSeg
	case c.is("pop") && o.Base == RSP:
		a.Mem.Disp += int64(a.Size)
	case c.z.Rep || c.z.RepNE:
		a.Shape = Repeated
	case c.category == "BITBYTE" && len(c.explicit) == 2 && c.startsWith("bt"):
		a.Shape = BitString
	case c.is("xlat", "maskmovq"): // neither al nor an MMX register fits in an Access
		a.Shape, a.Size, a.Mem.Index, a.Mem.Scale = Variable, 0, NoReg, 0
	case c.startsWith("xsave", "xrstor"):
		a.Shape = Variable
	default:
		c.divide(&a, o)
	}
	return a
}

// divide gives a its lanes, if a mask governs it.
func (c *comparison) divide(a *Access, o zydisOperand) {
	elem, mask := int(o.ElementBits/8), c.mask
	shape, span := Masked, a.Size
	switch {
	case o.Index.IsVector():
		if mask == NoReg {
			mask = c.explicit[2].Reg
		}
		a.IndexSize = 4
		if strings.Contains(c.name, "erq") {
			a.IndexSize = 8
		}
		a.Size = int(c.z.VectorBits/8) / max(elem, int(a.IndexSize)) * elem
		shape, span = Gathered, a.Size
	case strings.HasSuffix(c.name, "maskmovdqu"):
		mask, elem = c.explicit[1].Reg, 1
	case strings.Contains(c.name, "maskmov"):
		mask = c.explicit[1].Reg
	case mask == NoReg:
		return
	case a.Read && strings.HasSuffix(cString(c.z.Exceptions[:]), "NF"): // no fault suppression
		return
	case c.is("vcvtne2ps2bf16", "vdbpsadbw", "vgf2p8affineqb", "vgf2p8affineinvqb"): // E4NF in Intel's manual
		return
	case c.category == "COMPRESS" || c.category == "EXPAND":
		shape = Compressed
	case c.category == "BROADCAST":
		span = int(c.z.VectorBits / 8)
	case c.z.BroadcastLanes != 0:
		span, elem = a.Size*int(c.z.BroadcastLanes), a.Size
	}
	a.Shape, a.Mask, a.Elem, a.Lanes = shape, mask, uint8(elem), uint8(span/elem)
}
