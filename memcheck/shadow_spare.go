package memcheck

import (
	"slices"

	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// spareVectors are the registers that the ABI gives no meaning at a call.
const spareVectors x86.RegSet = 0xff << x86.V8

// findSpares returns, by function, the vector registers that hold nothing while it runs. A compiler that
// sees a callee may keep a value in a register that the callee leaves alone, so its direct callers count too.
func findSpares(prog *cfg.Program) []x86.RegSet {
	used, kept := make([]x86.RegSet, len(prog.Funcs)), make([]x86.RegSet, len(prog.Funcs))
	var passed x86.RegSet // by hand-written code, from one function to another
	var work []*cfg.Func
	for _, fn := range prog.Funcs {
		for i := range fn.Insts {
			if in := &fn.Insts[i]; in.Op != x86.VZEROUPPER {
				used[fn.ID] |= (in.Reads | in.Writes) & spareVectors
			}
		}
		if used[fn.ID] == 0 {
			continue
		}
		if keepsVectorsAcrossUnknownCall(fn) {
			return make([]x86.RegSet, len(prog.Funcs))
		}
		atEntry, acrossCall := liveVectors(fn)
		passed, kept[fn.ID], work = passed|atEntry, acrossCall, append(work, fn)
	}
	for _, fn := range work {
		kept[fn.ID] = (kept[fn.ID] | passed) & used[fn.ID]
	}
	for len(work) > 0 {
		fn := work[len(work)-1]
		work = work[:len(work)-1]
		pass := func(to *cfg.Func) {
			if to != nil && kept[fn.ID]&^kept[to.ID] != 0 {
				kept[to.ID] |= kept[fn.ID]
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
	spare := make([]x86.RegSet, len(prog.Funcs))
	for id := range spare {
		spare[id] = spareVectors &^ (used[id] | kept[id])
	}
	return spare
}

// liveVectors returns the registers that a function may read as it got them, and those that it may read after a call.
func liveVectors(fn *cfg.Func) (atEntry, acrossCall x86.RegSet) {
	through := func(b cfg.BlockID, live x86.RegSet) x86.RegSet {
		for _, in := range slices.Backward(fn.BlockInsts(b)) {
			if in.IsCall() {
				acrossCall |= live
			} else if in.Op != x86.VZEROUPPER {
				live = live&^in.Writes | in.Reads&spareVectors
			}
		}
		if fn.EntryAt(b) != nil {
			atEntry |= live
		}
		return live
	}
	var solver regstate.Solver[x86.RegSet]
	union := func(a, b x86.RegSet) x86.RegSet { return a | b }
	solver.Solve(fn, regstate.Problem[x86.RegSet]{Direction: regstate.Backward, Transfer: through, Meet: union}, make([]x86.RegSet, len(fn.Blocks)))
	return atEntry, acrossCall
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
