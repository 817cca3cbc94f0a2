package regstate

import (
	"hoist/internal/reuse"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// The general registers that the System V ABI has a callee keep, and those that it may change.
const (
	CalleeSaved x86.RegSet = 1<<x86.RBX | 1<<x86.RBP | 1<<x86.R12 | 1<<x86.R13 | 1<<x86.R14 | 1<<x86.R15
	CallerSaved            = x86.GPRs &^ CalleeSaved &^ (1 << x86.RSP)
)

// Effect is what a call or a tail jump does to the caller's state.
type Effect struct {
	Clobbers  x86.RegSet // may differ afterwards
	FlagsIn   x86.Flags  // status flags that the destination may read
	Allocates bool       // rax holds a new heap block afterwards, or null
}

// Callees says what is known of the code outside a function.
type Callees interface {
	// Effect describes the call or tail jump at instruction id of f.
	Effect(f *cfg.Func, id cfg.InstID) Effect
	// FlagsOut returns the status flags that f's callers may read when it has returned.
	FlagsOut(f *cfg.Func) x86.Flags
}

// ABI is the Callees that knows only the System V ABI.
type ABI struct{}

// Effect implements Callees. A direct jump may lead into the middle of a function, so every flag
// may be read there.
func (ABI) Effect(f *cfg.Func, id cfg.InstID) Effect {
	if in := &f.Insts[id]; in.IsCall() || in.Flow == x86.IndirectJump {
		return Effect{Clobbers: CallerSaved}
	}
	return Effect{Clobbers: CallerSaved, FlagsIn: x86.StatusFlags}
}

// FlagsOut implements Callees.
func (ABI) FlagsOut(*cfg.Func) x86.Flags { return 0 }

// MaySynchronise reports whether another thread's free may be ordered by an instruction.
func MaySynchronise(in *x86.Inst) bool {
	return EntersKernel(in) || in.Is(x86.Locked|x86.Fence|x86.Pause)
}

// EntersKernel reports whether an instruction is a system call, a software interrupt, or a client
// request, which the runtime serves as the kernel does those.
func EntersKernel(in *x86.Inst) bool {
	return in.Op == x86.SYSCALL || in.Op == x86.INT || in.Op == x86.INT3 || in.Op == x86.REQUEST
}

// State holds the analysis of one function. The zero value is ready, and may be reused for one
// function after another to save allocation. It is not safe for concurrent use, queries included.
type State struct {
	Func  *cfg.Func
	Dom   *cfg.DomTree
	Loops *cfg.LoopForest

	image   *image.Image
	effects []Effect // by instruction
	entry   []bool   // by block

	liveness
	numbering
	ssa
	frame
	traits      []traits     // by Value
	congruences []Congruence // by Value; filled on demand
}

// Analyze analyses f, which lies in img. Callees may be nil, which stands for ABI.
func (s *State) Analyze(img *image.Image, f *cfg.Func, callees Callees) {
	s.AnalyzeValues(img, f, callees)
	s.inferTraits()
	s.congruences = s.congruences[:0]
}

// AnalyzeValues is the part of Analyze that serves Live, Reg, Node, Split and Address.
func (s *State) AnalyzeValues(img *image.Image, f *cfg.Func, callees Callees) {
	if callees == nil {
		callees = ABI{}
	}
	s.Func, s.image = f, img
	s.noteBoundaries(callees)
	s.solveLiveness(callees)
	s.Dom = f.Dominators()
	s.Loops = s.Dom.Loops()
	s.resetFrame()
	s.placePhis()
	s.buildSSA()
	if s.promoteSlots() {
		s.placePhis()
		s.buildSSA()
	}
}

// noteBoundaries records what each call does, and which blocks are entries.
func (s *State) noteBoundaries(callees Callees) {
	f := s.Func
	s.effects = reuse.Zeroed(s.effects, len(f.Insts))
	for i := range f.Insts {
		if f.Insts[i].IsCall() {
			s.effects[i] = callees.Effect(f, cfg.InstID(i))
		}
	}
	s.entry = reuse.Zeroed(s.entry, len(f.Blocks))
	for _, e := range f.Entries {
		s.entry[e.Block] = true
	}
}

// IsEntry reports whether control may arrive at a block from outside the function.
func (s *State) IsEntry(b cfg.BlockID) bool { return s.entry[b] }
