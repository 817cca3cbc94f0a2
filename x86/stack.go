package x86

import "golang.org/x/arch/x86/x86asm"

// StackGrowth returns by how many bytes an instruction lowers rsp, if that is a constant. A call
// counts together with its return, and a return counts only what it pops after its address.
func (in *Inst) StackGrowth() (bytes int64, known bool) {
	if !in.Writes.Has(RSP) || in.IsCall() {
		return 0, true
	}
	switch in.Op {
	case PUSH, PUSHFQ, Op(x86asm.PUSHF):
		return int64(in.elem), true
	case POP, POPFQ, Op(x86asm.POPF):
		if in.Args[0].Reg != RSP {
			return -int64(in.elem), true
		}
	case RET:
		return -in.Imm, true
	case ENTER:
		return int64(in.elem) + in.Imm&0xFFFF, in.Imm>>16&31 == 0
	}
	switch immediate := in.Args[1].Kind == KindImm; {
	case in.Args[0] != Operand{Kind: KindReg, Reg: RSP, Size: 8}:
	case in.Op == SUB && immediate:
		return in.Imm, true
	case in.Op == ADD && immediate:
		return -in.Imm, true
	case in.Op == LEA && in.Mem.Base == RSP && in.Mem.Index == NoReg && !in.Mem.Addr32:
		return -in.Mem.Disp, true
	}
	return 0, false
}
