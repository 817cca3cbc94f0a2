// Package idiom knows the instructions whose registers mean less than their effects say.
package idiom

import (
	"strings"

	"hoist/regstate"
	"hoist/x86"
)

// WholeReg returns the register that an operand names in full, or NoReg.
func WholeReg(arg x86.Operand) x86.Reg {
	if arg.Kind != x86.KindReg || arg.Size != 8 {
		return x86.NoReg
	}
	return arg.Reg
}

// StatusRead returns the status flags that matter to an instruction. The kernel only copies them.
func StatusRead(in *x86.Inst) x86.Flags {
	if regstate.EntersKernel(in) {
		return 0
	}
	return in.FlagsRead & x86.StatusFlags
}

// mnemonic returns an instruction's name without the prefix of its AVX form.
func mnemonic(in *x86.Inst) string { return strings.TrimPrefix(in.Op.String(), "v") }

// MergedInto returns the register that an instruction reads only to keep bits that compiled code
// does not care about, or whose value makes no difference. It is NoReg if there is none.
func MergedInto(in *x86.Inst) x86.Reg {
	dst, src := in.Args[0], in.Args[1]
	if dst.Kind != x86.KindReg || in.MemArg() >= 0 && in.Mem.Regs().Has(dst.Reg) {
		return x86.NoReg
	}
	same := src.Kind == x86.KindReg && src.Reg == dst.Reg
	if dst.Reg.IsVector() {
		return vectorMergedInto(in, same)
	}
	switch in.Op {
	case x86.MOV, x86.MOVZX, x86.MOVSX, x86.SETCC, x86.BSF, x86.BSR, x86.LEA:
		if !same {
			return dst.Reg
		}
	case x86.SBB, x86.XOR:
		if same && dst.High == src.High {
			return dst.Reg
		}
	case x86.OR:
		if src.Kind == x86.KindImm && in.Imm == -1 {
			return dst.Reg
		}
	}
	return x86.NoReg
}

func vectorMergedInto(in *x86.Inst, same bool) x86.Reg {
	merged, last := in.Args[0].Reg, in.Args[1]
	if third := in.Args[2]; third.Kind == x86.KindReg || third.Kind == x86.KindMem {
		merged, last = in.Args[1].Reg, third
		same = last.Kind == x86.KindReg && last.Reg == merged
	}
	switch mnemonic(in) {
	case "cvtsi2sd", "cvtsi2ss", "cvtss2sd", "cvtsd2ss", "sqrtsd", "sqrtss", "roundsd", "roundss", "rcpss", "rsqrtss",
		"movlps", "movlpd", "movhlps", "movss", "movsd",
		"punpcklbw", "punpckhbw", "punpcklwd", "punpckhwd": // clang widens into a register with any contents
		if !same {
			return merged
		}
	case "pinsrb", "pinsrw", "pinsrd", "pinsrq":
		if in.Imm == 0 {
			return merged
		}
	case "pcmpeqb", "pcmpeqw", "pcmpeqd", "pcmpeqq":
		if same {
			return merged
		}
	}
	return x86.NoReg
}
