package regstate

import (
	"hoist/internal/reuse"
	"hoist/x86"
	"hoist/x86/cfg"
)

// Live holds the general registers and status flags whose values may yet be read.
type Live struct {
	Regs  x86.RegSet
	Flags x86.Flags
}

func (l Live) union(m Live) Live { return Live{l.Regs | m.Regs, l.Flags | m.Flags} }

type liveness struct {
	liveBefore []Live // by instruction
	liveOut    []Live // by block
	liveSolver Solver[Live]
}

// Live returns what is live before an instruction. Every register is live at a call and at an
// exit, since compilers and hand-written code pass more in registers than the ABI says.
func (s *State) Live(id cfg.InstID) Live { return s.liveBefore[id] }

func (s *State) solveLiveness(callees Callees) {
	f := s.Func
	s.liveBefore, s.liveOut = reuse.Resized(s.liveBefore, len(f.Insts)), reuse.Resized(s.liveOut, len(f.Blocks))
	for b := range f.Blocks {
		s.liveOut[b] = liveAtExit(f, &f.Blocks[b], callees)
	}
	problem := Problem[Live]{Backward, s.liveThrough, Live.union}
	for again := true; again; again = s.passFlagsToLabels() {
		s.liveSolver.Solve(f, problem, s.liveOut)
	}
}

func liveAtExit(f *cfg.Func, block *cfg.Block, callees Callees) Live {
	switch block.Exit {
	case cfg.NoExit:
		return Live{}
	case cfg.Return:
		return Live{x86.GPRs, callees.FlagsOut(f)}
	case cfg.TailCall, cfg.IndirectTail:
		return Live{x86.GPRs, callees.Effect(f, block.Last()).FlagsIn}
	}
	return Live{Regs: x86.GPRs}
}

// passFlagsToLabels makes the flags that are live at any label live at each jump that may reach
// it, and reports whether that changed anything.
func (s *State) passFlagsToLabels() (changed bool) {
	var flags x86.Flags
	for _, e := range s.Func.Entries {
		if e.Kind&cfg.Label != 0 {
			flags |= s.liveBefore[s.Func.Blocks[e.Block].First].Flags
		}
	}
	for b := range s.Func.Blocks {
		if s.Func.Blocks[b].Exit == cfg.IndirectLocal && flags&^s.liveOut[b].Flags != 0 {
			s.liveOut[b].Flags |= flags
			changed = true
		}
	}
	return changed
}

func (s *State) liveThrough(b cfg.BlockID, live Live) Live {
	block := &s.Func.Blocks[b]
	for id := block.Last(); id >= block.First; id-- {
		in := &s.Func.Insts[id]
		live.Regs = (live.Regs&^in.Writes | in.Reads | 1<<x86.RSP) & x86.GPRs
		// A call kills no flag: if one is read afterwards, the callee may be preserving it.
		live.Flags = (live.Flags&^in.FlagsKilled | in.FlagsRead | s.effects[id].FlagsIn) & x86.StatusFlags
		if in.IsCall() || EntersKernel(in) {
			live.Regs = x86.GPRs
		}
		s.liveBefore[id] = live
	}
	return live
}
