package callconv

import (
	"hoist/x86"
	"hoist/x86/cfg"
)

// statusRead returns the status flags that matter to an instruction. The kernel only copies them.
func statusRead(in *x86.Inst) x86.Flags {
	if entersKernel(in) {
		return 0
	}
	return in.FlagsRead & x86.StatusFlags
}

// flagsBefore returns the flags that are live before an instruction, given those live after it.
func flagsBefore(in *x86.Inst, after x86.Flags) x86.Flags {
	return after&^in.FlagsKilled | statusRead(in)
}

// liveFlags returns the status flags that are live at the start of each block. across gives those
// live before a call, and atExit those live where a block leaves the function.
func liveFlags(f *cfg.Func, across func(*x86.Inst, x86.Flags) x86.Flags, atExit func(*cfg.Block) x86.Flags) []x86.Flags {
	live := make([]x86.Flags, len(f.Blocks))
	work := make([]cfg.BlockID, len(f.Blocks))
	for b := range work {
		work[b] = cfg.BlockID(b)
	}
	for len(work) > 0 {
		b := work[len(work)-1]
		work = work[:len(work)-1]
		block := &f.Blocks[b]
		flags := atExit(block)
		for _, succ := range block.Succs {
			flags |= live[succ]
		}
		for id := block.Last(); id >= block.First; id-- {
			if in := &f.Insts[id]; isCall(in) {
				flags = across(in, flags)
			} else {
				flags = flagsBefore(in, flags)
			}
		}
		if flags&^live[b] != 0 {
			live[b] |= flags
			work = append(work, block.Preds...)
		}
	}
	return live
}

func liveAtEntries(f *cfg.Func, live []x86.Flags) (flags x86.Flags) {
	for _, entry := range f.Entries {
		flags |= live[entry.Block]
	}
	return flags
}

// readsForeignFlags reports whether f reads flags that its caller or one of its callees set.
func readsForeignFlags(f *cfg.Func) bool {
	var foreign x86.Flags
	live := liveFlags(f,
		func(_ *x86.Inst, after x86.Flags) x86.Flags { foreign |= after; return 0 },
		func(*cfg.Block) x86.Flags { return 0 })
	return foreign|liveAtEntries(f, live) != 0
}

// propagateFlags computes FlagsIn and FlagsOut, starting from the few functions that read foreign flags.
func (s *Summaries) propagateFlags(bodies []body, callers [][]cfg.FuncID) {
	queue := newFuncQueue(len(bodies))
	for id := range bodies {
		if bodies[id].oddFlags {
			queue.add(cfg.FuncID(id))
		}
	}
	enter := func(to target, after x86.Flags) x86.Flags {
		if to.local == nil {
			return 0
		}
		callee := &s.byFunc[to.local.ID]
		if after&^callee.FlagsOut != 0 {
			callee.FlagsOut |= after
			queue.add(to.local.ID)
		}
		return callee.FlagsIn
	}
	for id := range queue.drain() {
		f, summary := s.prog.Funcs[id], &s.byFunc[id]
		atExit := func(block *cfg.Block) (flags x86.Flags) {
			if block.Exit == cfg.Return {
				return summary.FlagsOut
			}
			if leaves(f, block) {
				for _, to := range s.tailTargets(f, block) {
					flags |= enter(to, summary.FlagsOut)
				}
			}
			return flags
		}
		across := func(in *x86.Inst, after x86.Flags) x86.Flags { return enter(s.resolve(in), after) }
		if in := liveAtEntries(f, liveFlags(f, across, atExit)); in&^summary.FlagsIn != 0 {
			summary.FlagsIn |= in
			queue.add(callers[id]...)
		}
	}
}
