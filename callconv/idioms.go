package callconv

import (
	"strings"

	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// This file knows the instructions whose registers mean less than their effects say.

// mnemonic returns an instruction's name without the prefix of its AVX form.
func mnemonic(in *x86.Inst) string { return strings.TrimPrefix(in.Op.String(), "v") }

// mergedInto returns the register that an instruction reads only to keep bits that compiled code
// does not care about, or whose value makes no difference. It is NoReg if there is none.
func mergedInto(in *x86.Inst) x86.Reg {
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

// isByProduct reports whether an instruction may write reg without meaning to give it a value.
func isByProduct(f *cfg.Func, id cfg.InstID, reg x86.Reg) bool {
	in := &f.Insts[id]
	switch {
	case regstate.EntersKernel(in), in.Op == x86.DIV, in.Op == x86.IDIV, in.Op == x86.POP, in.Op == x86.XCHG, in.Op == x86.XADD:
		return true
	case in.Args[0].Reg != reg:
		return in.Op != x86.CDQE && in.Op != x86.CWDE
	}
	if in.Is(x86.ZeroIdiom) && (scrubs(f, id) || id > 1 && reg == storedCanary(&f.Insts[id-1], f.Insts[id-2].Mem)) {
		return true
	}
	return flagsAreUsed(f, id)
}

// scrubs reports whether id is one of a run that clears registers just before a return, as
// -fzero-call-used-regs demands. A run that clears only rax or xmm0 is taken for a result.
func scrubs(f *cfg.Func, id cfg.InstID) bool {
	var cleared x86.RegSet
	for _, in := range f.Insts[id:min(int(id)+x86.NumRegs, len(f.Insts))] {
		if !in.Is(x86.ZeroIdiom) {
			return in.Flow == x86.Return && cleared&^x86.Regs(x86.RAX, x86.V0) != 0
		}
		cleared |= in.Writes
	}
	return false
}

// storedCanary returns the register that in stores, if the instruction before loaded it from the
// thread's stack canary. gcc clears that register at once.
func storedCanary(in *x86.Inst, before x86.Mem) x86.Reg {
	const canaryOffset = 0x28
	if in.Op == x86.MOV && before.Seg == x86.FS && before.Disp == canaryOffset {
		return in.Args[1].Reg
	}
	return x86.NoReg
}

// flagsAreUsed reports whether a nearby instruction reads the flags that id writes.
func flagsAreUsed(f *cfg.Func, id cfg.InstID) bool {
	const window = 8
	flags := f.Insts[id].FlagsWritten
	for next := id + 1; flags != 0 && next < min(id+window, cfg.InstID(len(f.Insts))); next++ {
		in := &f.Insts[next]
		if statusRead(in)&flags != 0 {
			return true
		}
		if flags &^= in.FlagsKilled; in.Flow != x86.Next {
			break
		}
	}
	return false
}

// x87Change returns how many values an instruction pushes on the x87 stack, less those it pops.
func x87Change(in *x86.Inst) int {
	if !(in.Reads | in.Writes).Has(x86.X87) {
		return 0
	}
	switch name := in.Op.String(); name {
	case "fld", "fild", "fbld", "fld1", "fldz", "fldpi", "fldl2e", "fldl2t", "fldlg2", "fldln2", "fptan", "fsincos", "fxtract":
		return 1
	case "fcompp", "fucompp":
		return -2
	case "fpatan", "fyl2x", "fyl2xp1":
		return -1
	case "fnop", "fincstp", "fdecstp":
		return 0
	default:
		if strings.HasPrefix(name, "f") && strings.HasSuffix(name, "p") {
			return -1
		}
		return 0
	}
}
