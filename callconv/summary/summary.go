// Package summary bounds what each function and call may do. Its answers are sound.
package summary

import (
	"slices"

	"hoist/callconv/internal/schedule"
	"hoist/platform/hooks"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// Summary bounds what a call may do before it returns. Paths that never return do not count.
type Summary struct {
	// Clobbers holds the registers whose values may differ after the call. It never has rsp.
	Clobbers x86.RegSet
	// MayFree is set if the callee may free a heap block, or synchronise with a thread that does.
	MayFree bool
	// Loads is set if the callee may read memory that another thread can write. It matters only
	// without MayFree. The C library's builtins do not count, since none of them is atomic.
	Loads bool
	// NoReturn is set if the call is certain not to return.
	NoReturn bool
	// FlagsIn holds the status flags that the callee may read before it writes them, and FlagsOut
	// those that some caller reads after it returns. Only hand-written code has either.
	FlagsIn, FlagsOut x86.Flags
	// Fresh describes the block that the callee returns, if it always returns a new one.
	Fresh Allocation
}

// Allocation describes a fresh heap block in rax. The zero value means that there is none.
type Allocation struct {
	// Size is the register that holds the block's size in bytes at the call. If Count is not
	// NoReg, the size is their product.
	Size, Count x86.Reg
	// MayBeNull is set if a failed allocation returns null.
	MayBeNull bool
}

// Exists reports whether a describes a block.
func (a Allocation) Exists() bool { return a.Size != x86.NoReg }

const (
	anyRegister = x86.AllRegs &^ (1 << x86.RSP)
	callerSaved = anyRegister &^ regstate.CalleeSaved

	integerArguments x86.RegSet = 1<<x86.RDI | 1<<x86.RSI | 1<<x86.RDX | 1<<x86.RCX | 1<<x86.R8 | 1<<x86.R9
)

// unknownCallee is the summary of code in another module, which only the ABI binds.
func unknownCallee() Summary { return Summary{Clobbers: callerSaved, MayFree: true} }

// Table holds the summaries of one program. It is safe for concurrent use.
type Table struct {
	prog     *cfg.Program
	byFunc   []Summary
	replaced []bool // the function's summary does not come from its body
}

// New computes the summary of every function, as it runs under some hooks.
func New(prog *cfg.Program, hooked *hooks.Set) *Table {
	s := &Table{prog: prog, byFunc: make([]Summary, len(prog.Funcs)), replaced: make([]bool, len(prog.Funcs))}
	s.summarizeReplaced(hooked)
	bodies := make([]body, len(prog.Funcs))
	schedule.ForEachFunc(prog, func() func(*cfg.Func) {
		scanner := bodyScanner{summaries: s}
		return func(f *cfg.Func) { bodies[f.ID] = scanner.scan(f) }
	})
	callers := make([][]cfg.FuncID, len(bodies))
	for id, b := range bodies {
		for _, callee := range slices.Concat(b.callees, b.fatalCallees) {
			callers[callee] = append(callers[callee], cfg.FuncID(id))
		}
	}
	s.propagateEffects(bodies, callers, s.summarizeBodies(bodies))
	s.propagateEffects(bodies, callers, s.markWaits(bodies))
	s.propagateFlags(bodies, callers)
	s.findWrappers(callers)
	return s
}

// Program returns the program that was summarised.
func (s *Table) Program() *cfg.Program { return s.prog }

// Of returns the summary of a direct call to f's entry.
func (s *Table) Of(f *cfg.Func) Summary { return s.byFunc[f.ID] }

// At returns the summary of the call or tail jump at instruction id of f. Where control falls out
// of the function after the instruction, that counts as a tail jump too.
func (s *Table) At(f *cfg.Func, id cfg.InstID) Summary {
	in, block := &f.Insts[id], &f.Blocks[f.BlockOf(id)]
	if in.IsCall() && (block.Last() != id || block.Exit != cfg.TailCall) {
		summary := s.ofTarget(s.resolve(in))
		summary.NoReturn = summary.NoReturn || block.Last() == id && block.Exit == cfg.Stop
		return summary
	}
	targets := s.tailTargets(f, block)
	if in.IsCall() {
		targets = append(targets, s.resolve(in))
	}
	if block.Last() != id || len(targets) == 0 {
		return unknownCallee()
	}
	summary := s.ofTarget(targets[0])
	for _, to := range targets[1:] {
		other := s.ofTarget(to)
		summary = Summary{
			Clobbers: summary.Clobbers | other.Clobbers, MayFree: summary.MayFree || other.MayFree, Loads: summary.Loads || other.Loads,
			FlagsIn: summary.FlagsIn | other.FlagsIn, FlagsOut: summary.FlagsOut | other.FlagsOut,
		}
	}
	return summary
}

func (s *Table) ofTarget(to target) Summary {
	if to.local == nil {
		return to.fixed
	}
	summary := s.byFunc[to.local.ID]
	if to.intoBody {
		return Summary{Clobbers: anyRegister, MayFree: true, FlagsIn: summary.FlagsIn, FlagsOut: summary.FlagsOut}
	}
	summary.Clobbers |= to.fixed.Clobbers
	return summary
}

// Effect implements regstate.Callees.
func (s *Table) Effect(f *cfg.Func, id cfg.InstID) regstate.Effect {
	summary := s.At(f, id)
	return regstate.Effect{Clobbers: summary.Clobbers, FlagsIn: summary.FlagsIn, Allocates: summary.Fresh.Exists()}
}

// FlagsOut implements regstate.Callees.
func (s *Table) FlagsOut(f *cfg.Func) x86.Flags { return s.byFunc[f.ID].FlagsOut }

// A target is where a call or tail jump leads.
type target struct {
	fixed    Summary   // what holds whatever the local function turns out to do
	local    *cfg.Func // nil unless its code is certain to run
	intoBody bool      // the destination is not local's entry
}

func (s *Table) resolve(in *x86.Inst) target {
	callee := s.prog.Callee(in)
	switch {
	case callee.Slot != 0 && (callee.Func == nil || callee.Interposable):
		return target{fixed: slotSummary(s.prog.Image, callee.Slot)}
	case callee.Func == nil && callee.Addr != 0: // skipped code, which need not keep the ABI
		return target{fixed: Summary{Clobbers: anyRegister, MayFree: true, FlagsIn: x86.StatusFlags}}
	case callee.Func == nil:
		return target{fixed: unknownCallee()}
	case callee.Addr != callee.Func.Entry:
		return target{fixed: Summary{Clobbers: anyRegister, MayFree: true}, local: callee.Func, intoBody: true}
	case callee.Slot != 0: // lazy binding may run the loader first
		return target{fixed: Summary{Clobbers: callerSaved}, local: callee.Func}
	}
	return target{local: callee.Func}
}

// summarizeReplaced gives the malloc family its contracts, and assumes the worst of any other
// function that is replaced.
func (s *Table) summarizeReplaced(hooked *hooks.Set) {
	for _, f := range s.prog.Funcs {
		if hooked.Replaces(f.Entry) {
			s.byFunc[f.ID], s.replaced[f.ID] = unknownCallee(), true
		}
	}
	for i := range s.prog.Image.Symbols {
		symbol := &s.prog.Image.Symbols[i]
		if summary, ok := allocatorSummary(s.prog.Image, symbol); ok && symbol.Defined {
			if f := s.prog.FuncAt(symbol.Addr); f != nil && f.Entry == symbol.Addr {
				s.byFunc[f.ID], s.replaced[f.ID] = summary, true
			}
		}
	}
}

// summarizeBodies gives each function the effects of its own code, and returns them all.
func (s *Table) summarizeBodies(bodies []body) (all []cfg.FuncID) {
	for id, f := range s.prog.Funcs {
		if b := &bodies[id]; !s.replaced[id] {
			s.byFunc[id] = Summary{Clobbers: b.clobbers, MayFree: b.mayFree, Loads: b.loads, NoReturn: f.NoReturn}
		}
		all = append(all, f.ID)
	}
	return all
}

// propagateEffects passes the effects of some functions on to their callers. The sets only grow, so
// each function is queued a bounded number of times, on cycles of the call graph too.
func (s *Table) propagateEffects(bodies []body, callers [][]cfg.FuncID, changed []cfg.FuncID) {
	queue := schedule.NewQueue(len(bodies))
	queue.Add(changed...)
	for id := range queue.Drain() {
		for _, caller := range callers[id] {
			b, summary := &bodies[caller], s.byFunc[caller]
			if _, returns := slices.BinarySearch(b.callees, id); !returns || s.replaced[caller] {
				continue
			}
			summary.MayFree = summary.MayFree || s.byFunc[id].MayFree
			summary.Loads = summary.Loads || s.byFunc[id].Loads
			summary.Clobbers |= s.byFunc[id].Clobbers & (callerSaved | b.exposed)
			if summary != s.byFunc[caller] {
				s.byFunc[caller] = summary
				queue.Add(caller)
			}
		}
	}
}
