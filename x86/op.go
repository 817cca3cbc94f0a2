package x86

import (
	"strconv"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// Op is an operation. Those that analyses name have constants; String names every one.
type Op uint16

// Operations that keep their x86asm numbers. MOVSD and CMPSD are the SSE instructions.
const (
	ADC        = Op(x86asm.ADC)
	ADD        = Op(x86asm.ADD)
	AND        = Op(x86asm.AND)
	ANDN       = Op(x86asm.ANDN)
	BSF        = Op(x86asm.BSF)
	BSR        = Op(x86asm.BSR)
	BSWAP      = Op(x86asm.BSWAP)
	BT         = Op(x86asm.BT)
	BTC        = Op(x86asm.BTC)
	BTR        = Op(x86asm.BTR)
	BTS        = Op(x86asm.BTS)
	BZHI       = Op(x86asm.BZHI)
	CALL       = Op(x86asm.CALL)
	CBW        = Op(x86asm.CBW)
	CDQ        = Op(x86asm.CDQ)
	CDQE       = Op(x86asm.CDQE)
	CLD        = Op(x86asm.CLD)
	CMP        = Op(x86asm.CMP)
	CMPXCHG    = Op(x86asm.CMPXCHG)
	CMPXCHG8B  = Op(x86asm.CMPXCHG8B)
	CMPXCHG16B = Op(x86asm.CMPXCHG16B)
	CPUID      = Op(x86asm.CPUID)
	CQO        = Op(x86asm.CQO)
	CWD        = Op(x86asm.CWD)
	CWDE       = Op(x86asm.CWDE)
	DEC        = Op(x86asm.DEC)
	DIV        = Op(x86asm.DIV)
	ENTER      = Op(x86asm.ENTER)
	HLT        = Op(x86asm.HLT)
	IDIV       = Op(x86asm.IDIV)
	IMUL       = Op(x86asm.IMUL)
	INC        = Op(x86asm.INC)
	INT        = Op(x86asm.INT)
	JECXZ      = Op(x86asm.JECXZ)
	JMP        = Op(x86asm.JMP)
	JRCXZ      = Op(x86asm.JRCXZ)
	LAHF       = Op(x86asm.LAHF)
	LEA        = Op(x86asm.LEA)
	LEAVE      = Op(x86asm.LEAVE)
	LFENCE     = Op(x86asm.LFENCE)
	LOOP       = Op(x86asm.LOOP)
	LOOPE      = Op(x86asm.LOOPE)
	LOOPNE     = Op(x86asm.LOOPNE)
	LZCNT      = Op(x86asm.LZCNT)
	MFENCE     = Op(x86asm.MFENCE)
	MOV        = Op(x86asm.MOV)
	MOVBE      = Op(x86asm.MOVBE)
	MOVSX      = Op(x86asm.MOVSX)
	MOVSXD     = Op(x86asm.MOVSXD)
	MOVZX      = Op(x86asm.MOVZX)
	MUL        = Op(x86asm.MUL)
	MULX       = Op(x86asm.MULX)
	NEG        = Op(x86asm.NEG)
	NOP        = Op(x86asm.NOP)
	NOT        = Op(x86asm.NOT)
	OR         = Op(x86asm.OR)
	PAUSE      = Op(x86asm.PAUSE)
	POP        = Op(x86asm.POP)
	POPCNT     = Op(x86asm.POPCNT)
	POPFQ      = Op(x86asm.POPFQ)
	PUSH       = Op(x86asm.PUSH)
	PUSHFQ     = Op(x86asm.PUSHFQ)
	RCL        = Op(x86asm.RCL)
	RCR        = Op(x86asm.RCR)
	RDTSC      = Op(x86asm.RDTSC)
	RDTSCP     = Op(x86asm.RDTSCP)
	RET        = Op(x86asm.RET)
	ROL        = Op(x86asm.ROL)
	ROR        = Op(x86asm.ROR)
	RORX       = Op(x86asm.RORX)
	SAHF       = Op(x86asm.SAHF)
	SAR        = Op(x86asm.SAR)
	SARX       = Op(x86asm.SARX)
	SBB        = Op(x86asm.SBB)
	SFENCE     = Op(x86asm.SFENCE)
	SHL        = Op(x86asm.SHL)
	SHLD       = Op(x86asm.SHLD)
	SHLX       = Op(x86asm.SHLX)
	SHR        = Op(x86asm.SHR)
	SHRD       = Op(x86asm.SHRD)
	SHRX       = Op(x86asm.SHRX)
	STD        = Op(x86asm.STD)
	SUB        = Op(x86asm.SUB)
	SYSCALL    = Op(x86asm.SYSCALL)
	TEST       = Op(x86asm.TEST)
	TZCNT      = Op(x86asm.TZCNT)
	UD2        = Op(x86asm.UD2)
	XABORT     = Op(x86asm.XABORT)
	XADD       = Op(x86asm.XADD)
	XBEGIN     = Op(x86asm.XBEGIN)
	XCHG       = Op(x86asm.XCHG)
	XEND       = Op(x86asm.XEND)
	XOR        = Op(x86asm.XOR)
	MOVAPD     = Op(x86asm.MOVAPD)
	MOVAPS     = Op(x86asm.MOVAPS)
	MOVD       = Op(x86asm.MOVD)
	MOVDQA     = Op(x86asm.MOVDQA)
	MOVDQU     = Op(x86asm.MOVDQU)
	MOVHPD     = Op(x86asm.MOVHPD)
	MOVHPS     = Op(x86asm.MOVHPS)
	MOVLPD     = Op(x86asm.MOVLPD)
	MOVLPS     = Op(x86asm.MOVLPS)
	MOVQ       = Op(x86asm.MOVQ)
	MOVSS      = Op(x86asm.MOVSS)
	MOVUPD     = Op(x86asm.MOVUPD)
	MOVUPS     = Op(x86asm.MOVUPS)
	PXOR       = Op(x86asm.PXOR)
	XORPD      = Op(x86asm.XORPD)
	XORPS      = Op(x86asm.XORPS)
	VMOVAPD    = Op(x86asm.VMOVAPD)
	VMOVAPS    = Op(x86asm.VMOVAPS)
	VMOVD      = Op(x86asm.VMOVD)
	VMOVDQA    = Op(x86asm.VMOVDQA)
	VMOVDQA32  = Op(x86asm.VMOVDQA32)
	VMOVDQA64  = Op(x86asm.VMOVDQA64)
	VMOVDQU    = Op(x86asm.VMOVDQU)
	VMOVDQU8   = Op(x86asm.VMOVDQU8)
	VMOVDQU16  = Op(x86asm.VMOVDQU16)
	VMOVDQU32  = Op(x86asm.VMOVDQU32)
	VMOVDQU64  = Op(x86asm.VMOVDQU64)
	VMOVQ      = Op(x86asm.VMOVQ)
	VMOVSD     = Op(x86asm.VMOVSD)
	VMOVSS     = Op(x86asm.VMOVSS)
	VMOVUPD    = Op(x86asm.VMOVUPD)
	VMOVUPS    = Op(x86asm.VMOVUPS)
	VPXOR      = Op(x86asm.VPXOR)
	VXORPD     = Op(x86asm.VXORPD)
	VXORPS     = Op(x86asm.VXORPS)
	VZEROALL   = Op(x86asm.VZEROALL)
	VZEROUPPER = Op(x86asm.VZEROUPPER)
	MOVSD      = Op(x86asm.MOVSD_XMM)
	CMPSD      = Op(x86asm.CMPSD_XMM)
)

// Operations that x86asm lacks, or splits by condition or by width.
const (
	JCC Op = firstOwnOp + iota
	CMOVCC
	SETCC
	MOVS
	CMPS
	STOS
	LODS
	SCAS
	INT3
	ENDBR64
	REQUEST // a whole client request: see RequestCode
	movdir64b
)

var ownOpNames = [...]string{"jcc", "cmovcc", "setcc", "movs", "cmps", "stos", "lods", "scas", "int3", "endbr64", "request", "movdir64b"}

// String returns the mnemonic in lower case.
func (op Op) String() string {
	if names := tables().names; int(op) < len(names) {
		return strings.TrimSuffix(names[op], "_xmm")
	}
	return "op(" + strconv.Itoa(int(op)) + ")"
}

// firstOwnOp lies above every x86asm number.
const firstOwnOp = 2048
