package summary

import (
	"hoist/callconv/internal/idiom"
	"hoist/callconv/internal/schedule"
	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// A flagSolver finds the live status flags, with the caller's own rules for calls and exits.
type flagSolver struct {
	solver        regstate.Solver[x86.Flags]
	before, after []x86.Flags // by block
}

// liveAtEntries returns the flags that f needs from outside. across gives those live before a
// call, and atExit those live where a block leaves the function.
func (s *flagSolver) liveAtEntries(f *cfg.Func, across func(*x86.Inst, x86.Flags) x86.Flags, atExit func(*cfg.Block) x86.Flags) (live x86.Flags) {
	s.before, s.after = reuse.Zeroed(s.before, len(f.Blocks)), reuse.Zeroed(s.after, len(f.Blocks))
	for b := range f.Blocks {
		s.after[b] = atExit(&f.Blocks[b])
	}
	s.solver.Solve(f, regstate.Problem[x86.Flags]{
		Direction: regstate.Backward,
		Meet:      func(a, b x86.Flags) x86.Flags { return a | b },
		Transfer: func(b cfg.BlockID, flags x86.Flags) x86.Flags {
			for id := f.Blocks[b].Last(); id >= f.Blocks[b].First; id-- {
				if in := &f.Insts[id]; in.IsCall() {
					flags = across(in, flags)
				} else {
					flags = flags&^in.FlagsKilled | idiom.StatusRead(in)
				}
			}
			s.before[b] = flags
			return flags
		},
	}, s.after)
	for _, entry := range f.Entries {
		live |= s.before[entry.Block]
	}
	return live
}

// readsAcrossCalls reports whether f reads flags that its caller or one of its callees set.
func (s *flagSolver) readsAcrossCalls(f *cfg.Func) bool {
	var fromCallees x86.Flags
	fromCaller := s.liveAtEntries(f,
		func(_ *x86.Inst, after x86.Flags) x86.Flags { fromCallees |= after; return 0 },
		func(*cfg.Block) x86.Flags { return 0 })
	return fromCaller|fromCallees != 0
}

// propagateFlags computes FlagsIn and FlagsOut, starting from the few functions that read flags across calls.
func (s *Table) propagateFlags(bodies []body, callers [][]cfg.FuncID) {
	queue := schedule.NewQueue(len(bodies))
	for id := range bodies {
		if bodies[id].passesFlags {
			queue.Add(cfg.FuncID(id))
		}
	}
	enter := func(to target, after x86.Flags) x86.Flags {
		if to.local == nil {
			return to.fixed.FlagsIn
		}
		callee := &s.byFunc[to.local.ID]
		if after&^callee.FlagsOut != 0 {
			callee.FlagsOut |= after
			queue.Add(to.local.ID)
		}
		return callee.FlagsIn
	}
	var solver flagSolver
	for id := range queue.Drain() {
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
		if in := solver.liveAtEntries(f, across, atExit); in&^summary.FlagsIn != 0 {
			summary.FlagsIn |= in
			queue.Add(callers[id]...)
		}
	}
}
