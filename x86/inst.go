// Package x86 decodes one x86-64 instruction and says what it does.
//
// It takes bytes and their address. It gives an [Inst]: the operands, the registers and flags
// read and written, where control goes next, and each memory [Access]. An instruction whose
// effects are not known is an error, never a guess.
//
// Decoding has four steps:
//
//  1. scan finds the fields of the encoding, and so its length and its memory operand.
//  2. recognise names the operation and its registers: through x86asm, or from forms.txt where
//     x86asm lacks an encoding or gets it wrong.
//  3. describe applies the operation's row of effects.txt.
//  4. place fills in the address, displacement and immediate. A [Decoder] remembers the result of
//     steps 2 and 3, which does not depend on them.
//
// User-mode instructions up to AVX-512 (FP16 included) and AMX decode. These do not: privileged
// instructions, far branches, APX, AVX10, LWP, some of Xeon Phi's extensions, and what Intel's and
// AMD's processors disagree on, such as branches with a 16-bit operand size.
package x86

import "strconv"

// MaxLen is the length of the longest instruction, in bytes.
const MaxLen = 15

// Addr is a virtual address in the program that is being translated.
type Addr uint64

func (a Addr) String() string { return "0x" + strconv.FormatUint(uint64(a), 16) }

// Inst is a decoded instruction. It holds no pointers.
type Inst struct {
	Addr Addr

	// Imm is the immediate operand. For integer instructions it is sign-extended to 64 bits
	// from its encoded width, so "mov eax, 0xffffffff" has -1: cut it to the size of the
	// destination. Counts, selectors and the operand of ret are unsigned. For a relative branch
	// it is the absolute target. A second immediate (enter, extrq, insertq) is in bits 16 to 23.
	Imm int64

	// Mem is the operand whose Kind is KindMem, if there is one.
	Mem Mem

	// Reads and Writes include implicit registers, and Reads those that form addresses.
	// A register that is written in part or on a condition is in both. An idiom whose result
	// does not depend on its operand, such as "xor eax, eax", does not read it. An SSE write
	// of all of an xmm register counts as whole. A call has the effects of the instruction alone;
	// a system call also reads Linux's argument registers and writes rax.
	Reads, Writes RegSet

	// Args are the explicit operands in Intel order, destination first, without the EVEX mask.
	// String instructions have none: see Accesses.
	Args [4]Operand

	Op   Op
	Attr Attr
	Len  uint8
	Cond Cond // of JCC, CMOVCC and SETCC
	Flow Flow
	Mask Reg // the EVEX mask register, or NoReg

	FlagsRead    Flags
	FlagsWritten Flags // those that may change
	FlagsKilled  Flags // those that are always overwritten or left undefined

	ModRMOff uint8 // offset of the ModRM byte; 0 if there is none
	RelOff   uint8 // offset of the rip-relative displacement or relative branch field; 0 if none
	RelSize  uint8 // width of that field: 1 or 4

	elem  uint8 // bytes in a lane of a masked access, or in a string element or stack slot
	lanes uint8 // mask bits that govern a masked access; 0 if none do
}

// End returns the address of the next instruction.
func (in *Inst) End() Addr { return in.Addr + Addr(in.Len) }

// Target returns the destination of an instruction whose Flow is Jump, Branch or Call.
func (in *Inst) Target() Addr { return Addr(in.Imm) }

// IsCall reports whether the instruction is a call, direct or indirect.
func (in *Inst) IsCall() bool { return in.Flow == Call || in.Flow == IndirectCall }

// Is reports whether the instruction has any of the attributes in a.
func (in *Inst) Is(a Attr) bool { return in.Attr&a != 0 }

// IsOpaque reports whether the instruction is of a rare extension, and so is taken to use every
// flag and every register but rsp.
func (in *Inst) IsOpaque() bool { return in.Writes == AllRegs.Without(RSP) }

// MemArg returns the index in Args of the memory operand, or -1.
func (in *Inst) MemArg() int {
	for i := range in.Args {
		if in.Args[i].Kind == KindMem {
			return i
		}
	}
	return -1
}

// Kind says what an operand is.
type Kind uint8

// The kinds of operand.
const (
	KindNone Kind = iota
	KindReg       // Operand.Reg; NoReg for a segment register
	KindMem       // Inst.Mem
	KindImm       // Inst.Imm
	KindRel       // Inst.Target()
)

// Operand is one explicit operand.
type Operand struct {
	Kind Kind
	Reg  Reg
	// Size is the width in bytes of the register as named (4 for eax, 32 for ymm0) or of the
	// memory accessed. It is 0 for immediates, for an address that is not accessed, and for the
	// areas of fxsave and xsave.
	Size uint8
	High bool // ah, ch, dh or bh
}

// Segment is a segment override that has an effect in 64-bit mode.
type Segment uint8

// The segments.
const (
	NoSeg Segment = iota
	FS
	GS
)

// Mem is the address Seg:[Base + Index*Scale + Disp].
type Mem struct {
	Disp   int64 // when Base is RIP, the absolute address that the operand names
	Base   Reg
	Index  Reg   // a vector register in a gather or scatter
	Scale  uint8 // 1, 2, 4 or 8; 0 when there is no index
	Seg    Segment
	Addr32 bool // the sum is cut to 32 bits before the segment base is added
}

// Regs returns the registers that form the address.
func (m Mem) Regs() RegSet { return RegSet(0).With(m.Base).With(m.Index) }

// Flow says where control goes after an instruction.
type Flow uint8

// The kinds of flow.
const (
	Next         Flow = iota // to End; also syscall, int and int3
	Jump                     // to Target
	Branch                   // to Target or End: JCC, JRCXZ, JECXZ, the LOOPs and XBEGIN
	Call                     // to Target, and back to End
	IndirectJump             // to the value of Args[0]
	IndirectCall             // to the value of Args[0], and back to End
	Return                   // to the address on the stack
	Stop                     // nowhere: ud0, ud1, ud2 and hlt
)

func (f Flow) String() string {
	return [...]string{"next", "jump", "branch", "call", "indirect jump", "indirect call", "return", "stop"}[f&7]
}

// Attr is a set of properties of an instruction.
type Attr uint16

// The attributes.
const (
	Locked    Attr = 1 << iota // has a lock prefix, or is xchg with memory
	Fence                      // lfence, sfence, mfence, cpuid, serialize, or the edge of a transaction
	Pause                      // pause, or another way to wait for a different thread
	Rep                        // a string instruction with rep or repe
	RepNE                      // a string instruction with repne
	NoTrack                    // an indirect branch that needs no endbr64 at its target
	Aligned                    // an access faults unless Mem is a multiple of its size (16 for fxsave, 64 for xsave)
	Broadcast                  // EVEX: one element of memory fills every lane
	Zeroing                    // EVEX: lanes that Mask leaves out are cleared
	ReadsMem                   // some access reads
	WritesMem                  // some access writes
	ZeroIdiom                  // sets Args[0] to zero whatever it held, as "xor eax, eax" does

	loadsArg   // the operand in Mem is read
	storesArg  // the operand in Mem is written
	packsLanes // compress or expand: the active lanes lie side by side in memory
	wideIndex  // a gather or scatter has 8-byte indices
)
