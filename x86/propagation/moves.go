package propagation

import (
	"strings"

	"hoist/x86"
)

// isMove reports whether an instruction copies the low bytes of its source, and keeps nothing of its destination.
func isMove(in *x86.Inst) bool {
	switch in.Op {
	case x86.MOV, x86.MOVD, x86.MOVQ, x86.MOVSS, x86.MOVSD, x86.VMOVD, x86.VMOVQ, x86.VMOVSS, x86.VMOVSD,
		x86.MOVAPS, x86.MOVAPD, x86.MOVUPS, x86.MOVUPD, x86.MOVDQA, x86.MOVDQU:
		return in.Mask == x86.NoReg
	}
	return in.Mask == x86.NoReg && familyOf(in.Op).isVEX && (strings.HasPrefix(familyOf(in.Op).name, "movdq") ||
		in.Op == x86.VMOVAPS || in.Op == x86.VMOVAPD || in.Op == x86.VMOVUPS || in.Op == x86.VMOVUPD)
}

func isTracked(o x86.Operand) bool {
	return o.Kind == x86.KindReg && !o.High && o.Reg != x86.RSP && (o.Reg.IsGPR() || o.Reg.IsVector())
}

// LoadedRegister returns the register that an instruction fills from memory, and does nothing else, or NoReg.
func LoadedRegister(in *x86.Inst) x86.Reg {
	if isTracked(in.Args[0]) && in.Args[1].Kind == x86.KindMem && isMove(in) {
		return in.Args[0].Reg
	}
	return x86.NoReg
}

// StoredRegister returns the register whose low bytes an instruction stores, or NoReg.
func StoredRegister(in *x86.Inst) x86.Reg {
	switch {
	case in.Op == x86.PUSH && isTracked(in.Args[0]):
		return in.Args[0].Reg
	case in.Args[0].Kind == x86.KindMem && isTracked(in.Args[1]) && (isMove(in) || in.Op == x86.MOVLPS || in.Op == x86.MOVLPD):
		return in.Args[1].Reg
	}
	return x86.NoReg
}

// IsVEX reports whether an instruction has a VEX or an EVEX prefix and works on vectors.
func IsVEX(in *x86.Inst) bool { return (in.Reads|in.Writes)&x86.Vectors != 0 && familyOf(in.Op).isVEX }
