package memcheck

import (
	"hoist/x86"
	"hoist/x86/cfg"
)

// spareVectors are the registers that the ABI gives no meaning at a call.
const spareVectors x86.RegSet = 0xff << x86.V8

// findSpares returns, by function, the vector registers that hold nothing while it runs. A compiler that
// sees a callee may keep a value in a register that the callee leaves alone, so its direct callers count too.
func findSpares(prog *cfg.Program) []x86.RegSet {
	spare := make([]x86.RegSet, len(prog.Funcs))
	var work []*cfg.Func
	for _, fn := range prog.Funcs {
		var used x86.RegSet
		for i := range fn.Insts {
			if in := &fn.Insts[i]; in.Op != x86.VZEROUPPER {
				used |= in.Reads | in.Writes
			}
		}
		if spare[fn.ID] = spareVectors &^ used; used&spareVectors != 0 {
			if keepsVectorsAcrossUnknownCall(fn) {
				return make([]x86.RegSet, len(prog.Funcs))
			}
			work = append(work, fn)
		}
	}
	for len(work) > 0 {
		fn := work[len(work)-1]
		work = work[:len(work)-1]
		pass := func(to *cfg.Func) {
			if to != nil && spare[to.ID]&^spare[fn.ID] != 0 {
				spare[to.ID] &= spare[fn.ID]
				work = append(work, to)
			}
		}
		for i := range fn.Insts {
			if in := &fn.Insts[i]; in.Flow == x86.Call || in.Flow == x86.Jump || in.Flow == x86.Branch {
				pass(prog.FuncAt(in.Target()))
			}
		}
		for b := range fn.Blocks {
			if block := &fn.Blocks[b]; block.Exit == cfg.TailCall && block.Next != 0 {
				pass(prog.FuncAt(block.Next))
			}
		}
	}
	return spare
}

// keepsVectorsAcrossUnknownCall recognises a caller that follows another ABI, such as Microsoft's.
func keepsVectorsAcrossUnknownCall(fn *cfg.Func) bool {
	stale := make([]x86.RegSet, len(fn.Blocks)) // not written since such a call
	for changed := true; changed; {
		changed = false
		for b := range fn.Blocks {
			regs := stale[b]
			for _, in := range fn.BlockInsts(cfg.BlockID(b)) {
				if in.Reads&^in.Writes&regs != 0 && isPlainSource(&in, regs) {
					return true
				}
				if regs &^= in.Writes; in.Flow == x86.IndirectCall && in.Mem.Base != x86.RIP {
					regs = spareVectors
				}
			}
			for _, succ := range fn.Blocks[b].Succs {
				changed = changed || regs&^stale[succ] != 0 && succ <= cfg.BlockID(b)
				stale[succ] |= regs
			}
		}
	}
	return false
}

// isPlainSource leaves out the register from which a scalar instruction takes lanes that nobody wants.
func isPlainSource(in *x86.Inst, regs x86.RegSet) bool {
	last := in.Args[1]
	if in.Args[2].Kind != x86.KindNone && in.Args[2].Kind != x86.KindImm {
		last = in.Args[2]
	}
	return last.Kind == x86.KindReg && regs.Has(last.Reg)
}
