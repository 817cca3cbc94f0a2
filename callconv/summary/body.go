package summary

import (
	"slices"

	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// A body is what one function does by itself, before its local callees are known.
type body struct {
	clobbers       x86.RegSet
	mayFree, loads bool
	// exposed holds the callee-saved registers that the function returns as some callee left them.
	exposed x86.RegSet
	// callees are called on paths that return, and fatalCallees on the others. Both are sorted.
	callees, fatalCallees []cfg.FuncID
	// passesFlags is set if status flags may cross a call, a tail jump or the entry.
	passesFlags bool
}

// A bodyScanner computes bodies. It keeps its scratch space from one function to the next.
type bodyScanner struct {
	summaries *Table
	f         *cfg.Func
	body      body
	returns   []bool // by block: a path from it returns
	frames    []frame
	atLabels  frame // where unresolved jumps lead
	flags     flagSolver
	work      []cfg.BlockID

	surveyed, framePointer, takesFrameAddress bool
}

func (s *bodyScanner) scan(f *cfg.Func) body {
	s.f, s.body = f, body{}
	s.markReturning()
	s.surveyed = false
	for b := range cfg.BlockID(len(f.Blocks)) {
		s.scanBlock(b)
	}
	for _, entry := range f.Entries {
		// Control arrives here by a path that never returns, which summaries leave out.
		if entry.Kind&(cfg.LandingPad|cfg.Resume) != 0 && s.returns[entry.Block] {
			s.include(unknownCallee())
		}
	}
	s.traceFrames()
	s.body.passesFlags = s.body.passesFlags || s.flags.readsAcrossCalls(f)
	for _, ids := range [...]*[]cfg.FuncID{&s.body.callees, &s.body.fatalCallees} {
		slices.Sort(*ids)
		*ids = slices.Compact(*ids)
	}
	return s.body
}

func (s *bodyScanner) include(effects Summary) {
	s.body.clobbers |= effects.Clobbers & callerSaved
	s.body.mayFree = s.body.mayFree || effects.MayFree
	s.body.loads = s.body.loads || effects.Loads
}

// leaves reports whether control may pass from a block to the function's caller, at once or by way
// of other code.
func leaves(f *cfg.Func, block *cfg.Block) bool {
	if block.Exit == cfg.TableJump {
		return slices.Contains(f.TableAt(block.Last()).Targets, cfg.NoBlock)
	}
	return block.Exit != cfg.NoExit && block.Exit != cfg.Stop
}

func (s *bodyScanner) markReturning() {
	blocks := s.f.Blocks
	s.returns = reuse.Zeroed(s.returns, len(blocks))
	for b := range blocks {
		if leaves(s.f, &blocks[b]) {
			s.work = append(s.work, cfg.BlockID(b))
		}
	}
	s.markPredecessors()
	// If a handler or a second return from setjmp goes on to return, any block may lead to it.
	if slices.ContainsFunc(s.f.Entries, func(e cfg.Entry) bool {
		return e.Kind&(cfg.LandingPad|cfg.Resume) != 0 && s.returns[e.Block]
	}) {
		for b := range s.returns {
			s.returns[b] = true
		}
	}
}

func (s *bodyScanner) markPredecessors() {
	for len(s.work) > 0 {
		if b := s.pop(); !s.returns[b] {
			s.returns[b] = true
			s.work = append(s.work, s.f.Blocks[b].Preds...)
		}
	}
}

func (s *bodyScanner) pop() cfg.BlockID {
	b := s.work[len(s.work)-1]
	s.work = s.work[:len(s.work)-1]
	return b
}

func (s *bodyScanner) scanBlock(b cfg.BlockID) {
	var own Summary
	insts := s.f.BlockInsts(b)
	for i := range insts {
		in := &insts[i]
		own.Clobbers |= in.Writes
		switch {
		case in.IsCall():
			s.addCallee(s.summaries.resolve(in), s.returns[b])
		case regstate.MaySynchronise(in):
			own.MayFree = true
		case !own.Loads && !s.body.loads && !s.body.mayFree && in.Is(x86.ReadsMem):
			own.Loads = s.mayBeShared(in)
		}
	}
	block := &s.f.Blocks[b]
	if leaves(s.f, block) && block.Exit != cfg.Return {
		for _, to := range s.summaries.tailTargets(s.f, block) {
			s.addCallee(to, true)
		}
	}
	if s.returns[b] {
		s.include(own)
	}
}

// mayBeShared reports whether an instruction may read anything but constants and the function's own
// frame. A frame is shared only once its address is taken.
func (s *bodyScanner) mayBeShared(in *x86.Inst) bool {
	switch m := in.Mem; {
	case in.MemArg() < 0:
		return in.Op != x86.POP && in.Op != x86.LEAVE && in.Flow != x86.Return
	case m.Base == x86.RIP:
		return !s.summaries.prog.Image.ReadOnly(x86.Addr(m.Disp))
	case m.Base == x86.RSP || m.Base == x86.RBP:
		if !s.surveyed {
			s.surveyFrame()
		}
		return s.takesFrameAddress || m.Base == x86.RBP && !s.framePointer
	}
	return true
}

// surveyFrame finds out how the function addresses its frame.
func (s *bodyScanner) surveyFrame() {
	s.surveyed, s.framePointer, s.takesFrameAddress = true, false, false
	for i := range s.f.Insts {
		in := &s.f.Insts[i]
		dst, src := in.Args[0].Reg, in.Args[1].Reg
		if in.Op == x86.LEA {
			src = in.Mem.Base
		}
		if i < 3 && in.Op == x86.MOV && dst == x86.RBP && src == x86.RSP {
			s.framePointer = true
		} else if dst != x86.RSP && (src == x86.RSP || src == x86.RBP && s.framePointer) {
			s.takesFrameAddress = true
		}
	}
}

// tailTargets returns where control goes from a block that leaves other than by returning.
// A conditional branch may leave both ways.
func (s *Table) tailTargets(f *cfg.Func, block *cfg.Block) []target {
	var targets []target
	last := &f.Insts[block.Last()]
	if last.Flow == x86.IndirectJump || (last.Flow == x86.Jump || last.Flow == x86.Branch) && block.Taken == cfg.NoBlock {
		targets = append(targets, s.resolve(last))
	}
	if block.Next != 0 && block.Fall == cfg.NoBlock {
		targets = append(targets, s.resolve(jumpTo(block.Next)))
	}
	return targets
}

// jumpTo returns the jump that falling through to addr amounts to.
func jumpTo(addr x86.Addr) *x86.Inst { return &x86.Inst{Op: x86.JMP, Flow: x86.Jump, Imm: int64(addr)} }

func (s *bodyScanner) addCallee(to target, returns bool) {
	s.body.passesFlags = s.body.passesFlags || to.fixed.FlagsIn != 0
	switch {
	case to.local == nil:
	case returns:
		s.body.callees = append(s.body.callees, to.local.ID)
	default:
		s.body.fatalCallees = append(s.body.fatalCallees, to.local.ID)
	}
	if returns {
		s.include(to.fixed)
		s.body.clobbers |= to.fixed.Clobbers & regstate.CalleeSaved
	}
}
