package signature

import (
	"strings"

	"hoist/callconv/internal/idiom"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// isByProduct reports whether an instruction may write reg without meaning to give it a value.
func isByProduct(f *cfg.Func, id cfg.InstID, reg x86.Reg) bool {
	in := &f.Insts[id]
	switch {
	case regstate.EntersKernel(in), in.Op == x86.DIV, in.Op == x86.IDIV, in.Op == x86.POP, in.Op == x86.XCHG, in.Op == x86.XADD:
		return true
	case in.Args[0].Reg != reg:
		return in.Op != x86.CDQE && in.Op != x86.CWDE
	}
	if in.Is(x86.ZeroIdiom) && (zeroesCallUsedRegs(f, id) || id > 1 && reg == storedCanary(&f.Insts[id-1], f.Insts[id-2].Mem)) {
		return true
	}
	return flagsAreUsed(f, id)
}

// zeroesCallUsedRegs reports whether id is one of a run that clears registers just before a return, as
// -fzero-call-used-regs demands. A run that clears only rax or xmm0 is taken for a result.
func zeroesCallUsedRegs(f *cfg.Func, id cfg.InstID) bool {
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
		if idiom.StatusRead(in)&flags != 0 {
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
