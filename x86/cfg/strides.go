package cfg

import (
	"slices"

	"hoist/x86"
)

// enterStrides handles a computed jump into unrolled code, which lands a multiple of some size from a label:
//
//	lea rax, [top + 4*rcx]; jmp rax
//
// Any instruction of the straight-line code around that label may be the target. Each becomes an
// entry that is not patchable, which also keeps the label's own patch from overwriting it.
func (e *explorer) enterStrides() (found bool) {
	if !slices.ContainsFunc(e.jumps, func(j indirectJump) bool {
		return j.mayBeLocal() && strideOf(e.insts[:j.node+1]) != nil
	}) {
		return false
	}
	for _, addr := range e.operands() {
		base := e.nodeAt(addr)
		if base == noNode || !e.nodes[base].patchable || e.nodes[base].entry&Label == 0 {
			continue
		}
		first := base
		for first > 0 && e.nodes[first-1].entry&^Label == 0 && e.fallsInto(first) {
			first--
		}
		for n := first; n == first || int(n) < len(e.insts) && e.fallsInto(n); n++ {
			if e.nodes[n].entry == 0 && !isPadding(&e.insts[n]) {
				e.enter(e.insts[n].Addr, Label)
				found = true
			}
		}
	}
	return found
}

func (e *explorer) fallsInto(n nodeID) bool {
	return e.insts[n-1].Flow == x86.Next && e.insts[n-1].End() == e.insts[n].Addr
}

// strideOf returns the straight-line code before the last of some instructions, if that is an
// indirect jump to a sum with a scaled term.
func strideOf(insts []x86.Inst) []x86.Inst {
	const reach = 16
	end := len(insts) - 1
	first := end
	for first > max(end-reach, 0) && !mayEndCode(&insts[first-1]) && insts[first-1].End() == insts[first].Addr {
		first--
	}
	if insts[end].Flow != x86.IndirectJump || !isScaled(insts[first:end], insts[end].Args[0].Reg) {
		return nil
	}
	return insts[first:end]
}

// isScaled reports whether straight-line code leaves a product in a register, or a sum that includes one.
func isScaled(line []x86.Inst, reg x86.Reg) bool {
	for i := len(line) - 1; i >= 0 && reg.IsGPR(); i-- {
		switch in := &line[i]; {
		case !in.Writes.Has(reg):
		case in.Op == x86.SHL, in.Op == x86.IMUL, in.Op == x86.LEA && in.Mem.Scale > 1:
			return true
		case in.Op == x86.LEA:
			return isScaled(line[:i], in.Mem.Base) || isScaled(line[:i], in.Mem.Index)
		case in.Op == x86.ADD, in.Op == x86.SUB, in.Op == x86.NEG:
			return isScaled(line[:i], reg) || isScaled(line[:i], in.Args[1].Reg)
		case in.Op == x86.MOV, in.Op == x86.MOVSXD:
			reg = in.Args[1].Reg
		default:
			return false
		}
	}
	return false
}
