package summary

import (
	"slices"

	"hoist/callconv/internal/schedule"
	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// A thread synchronises by a special instruction (regstate.MaySynchronise), by a call that may, or
// by waiting. On x86 an acquiring load is a plain one, so only the shape of a wait gives it away: a
// cycle with an exit that depends on shared memory, and on no recurrence such as a counter.
//
//	1:  mov  eax, [rdi]        2:  call ready
//	    test eax, eax              test eax, eax
//	    jz   1b                    jz   2b

// The sizes, in blocks, above which a cycle is taken to work rather than wait. A bounded one also
// has an exit that depends on a recurrence, such as a limit on its attempts.
const (
	maxWaitBlocks        = 64
	maxBoundedWaitBlocks = 16
)

// A WaitFinder classifies the waits of one function after another. Summaries and plans both use it.
type WaitFinder struct {
	slicer
	waits []cfg.BlockID
	polls map[poll]cfg.BlockID // what the waits read, with the headers of their loops
}

// A poll is what a wait reads: a place in memory, or else the result of a callee.
type poll struct {
	outer  cfg.LoopID // the loop around the wait
	place  accessPath
	callee cfg.Callee
}

// Find returns the blocks at whose ends a wait may be over, so that another thread may have freed
// memory. State is the analysis of the function. The result lasts until the next call.
func (w *WaitFinder) Find(summaries *Table, state *regstate.State) []cfg.BlockID {
	w.start(summaries, state.Func, state.Dom, func() *regstate.State { return state })
	w.findInLoops(state.Loops)
	w.findPeeledPolls(state.Loops)
	return w.waits
}

func (w *WaitFinder) start(summaries *Table, f *cfg.Func, dom *cfg.DomTree, state func() *regstate.State) {
	w.summaries, w.f, w.dom, w.state = summaries, f, dom, state
	w.waits, w.polls, w.blocks, w.bits = w.waits[:0], nil, w.blocks[:0], reuse.Zeroed(w.bits, len(f.Blocks))
}

func (w *WaitFinder) findInLoops(forest *cfg.LoopForest) {
	for i := range forest.Loops {
		loop := &forest.Loops[i]
		if len(loop.Blocks) > maxWaitBlocks {
			continue
		}
		small := len(loop.Blocks) <= maxBoundedWaitBlocks
		if w.enterLoop(loop, cfg.NoBlock); w.synchronises && !small {
			continue
		}
		advance := w.findInCycle(loop.Parent, small)
		// A loop that advances only in one arm may wait on its way round that arm.
		for arm := advance; arm != cfg.NoBlock && !w.dom.Dominates(arm, loop.Header); arm = w.dom.Idom[arm] {
			if fork := w.dom.Idom[arm]; w.enterLoop(loop, arm) && w.contains(fork) && w.isExit(fork) && w.classify(fork) == polled {
				w.findInCycle(loop.Parent, false)
			}
		}
	}
}

// enterLoop makes current the ways round a loop that avoid a block, and reports whether there are any.
func (w *WaitFinder) enterLoop(loop *cfg.Loop, avoided cfg.BlockID) bool {
	within := func(b cfg.BlockID) bool {
		return (avoided == cfg.NoBlock || !w.dom.Dominates(avoided, b)) && slices.Contains(loop.Blocks, b)
	}
	latches := w.latches[:0]
	for _, b := range loop.Latches {
		if within(b) {
			latches = append(latches, point{b, w.f.Blocks[b].Last(), true})
		}
	}
	if len(latches) > 0 {
		w.enter(loop.Header, latches, within)
	}
	return len(latches) > 0
}

// findInCycle records the exits of the current cycle that poll. Unless it may be bounded, one
// exit that depends on a recurrence shows that it is no wait. It returns a block in which such a
// recurrence advances, or cfg.NoBlock.
func (w *WaitFinder) findInCycle(outer cfg.LoopID, mayBeBounded bool) (advance cfg.BlockID) {
	first, advance := len(w.waits), cfg.NoBlock
	var reads []cfg.InstID
	for _, b := range w.blocks {
		if !w.isExit(b) {
			continue
		}
		switch kind := w.classify(b); {
		case kind == polled:
			w.waits, reads = append(w.waits, b), append(reads, w.sharedReads...)
		case kind == recurrent && !mayBeBounded:
			w.waits = w.waits[:first]
			return w.advance
		case kind == recurrent && advance == cfg.NoBlock:
			advance = w.advance
		}
	}
	for _, id := range reads {
		if w.polls == nil {
			w.polls = map[poll]cfg.BlockID{}
		}
		w.polls[w.pollAt(id, outer)] = w.blocks[0]
	}
	return advance
}

func (w *WaitFinder) isExit(b cfg.BlockID) bool {
	block := &w.f.Blocks[b]
	if flow := w.f.Insts[block.Last()].Flow; flow != x86.Branch && flow != x86.IndirectJump {
		return false
	}
	return block.Exit != cfg.NoExit || slices.ContainsFunc(block.Succs, func(succ cfg.BlockID) bool { return !w.contains(succ) })
}

func (w *WaitFinder) pollAt(id cfg.InstID, outer cfg.LoopID) poll {
	in := &w.f.Insts[id]
	if in.IsCall() {
		return poll{outer: outer, callee: w.summaries.prog.Callee(in)}
	}
	return poll{outer: outer, place: w.pathOf(id, in.Mem, func(cfg.BlockID) bool { return true })}
}

// findPeeledPolls adds the copies of a poll that stand before its loop. If the first poll
// succeeds, control never enters the loop.
func (w *WaitFinder) findPeeledPolls(forest *cfg.LoopForest) {
	if len(w.polls) == 0 {
		return
	}
	for _, b := range w.dom.Order {
		for id := w.f.Blocks[b].First; id < w.f.Blocks[b].End; id++ {
			if in := &w.f.Insts[id]; in.IsCall() || in.Is(x86.ReadsMem) && in.MemArg() >= 0 {
				if header, found := w.polls[w.pollAt(id, forest.Of[b])]; found && w.dom.Rank(b) < w.dom.Rank(header) {
					w.waits = append(w.waits, b)
				}
			}
		}
	}
}

// markWaits sets MayFree for the functions that wait, in a loop or by recursion. It needs the
// other effects of every function, and looks only at those that so far free nothing.
func (s *Table) markWaits(bodies []body) (marked []cfg.FuncID) {
	component := components(bodies)
	waits := make([]bool, len(bodies))
	schedule.ForEachFunc(s.prog, func() func(*cfg.Func) {
		var finder WaitFinder
		var state regstate.State
		return func(f *cfg.Func) {
			if summary := s.byFunc[f.ID]; summary.MayFree || s.replaced[f.ID] || !summary.Loads {
				return
			}
			var recursions []point
			if slices.ContainsFunc(bodies[f.ID].callees, func(g cfg.FuncID) bool { return component[g] == component[f.ID] }) {
				recursions = s.callsWithin(f, component)
			}
			if len(recursions) == 0 && !hasBackwardEdge(f) {
				return
			}
			// Most exits are classified without the values of registers.
			finder.start(s, f, f.Dominators(), func() *regstate.State {
				if state.Func != f {
					state.AnalyzeValues(s.prog.Image, f, s)
				}
				return &state
			})
			finder.findInLoops(finder.dom.Loops())
			if len(recursions) > 0 && len(f.Blocks) <= maxWaitBlocks {
				finder.enter(0, recursions, func(cfg.BlockID) bool { return true })
				finder.findInCycle(cfg.NoLoop, true)
			}
			waits[f.ID] = len(finder.waits) > 0
		}
	})
	for id := range waits {
		if waits[id] {
			s.byFunc[id].MayFree, marked = true, append(marked, cfg.FuncID(id))
		}
	}
	return marked
}

func hasBackwardEdge(f *cfg.Func) bool {
	for b := range f.Blocks {
		if succs := f.Blocks[b].Succs; len(succs) > 0 && slices.Min(succs) <= cfg.BlockID(b) {
			return true
		}
	}
	return false
}

// callsWithin returns the points just before the calls and tail calls of f that may lead back to it.
func (s *Table) callsWithin(f *cfg.Func, component []int32) (calls []point) {
	for b := range f.Blocks {
		block := &f.Blocks[b]
		for id := block.First; id < block.End; id++ {
			if in := &f.Insts[id]; in.IsCall() || id == block.Last() && block.Exit == cfg.TailCall {
				if to := s.resolve(in).local; to != nil && component[to.ID] == component[f.ID] {
					calls = append(calls, point{cfg.BlockID(b), id - 1, true})
				}
			}
		}
	}
	return calls
}

// components numbers the strongly connected components of the call graph, by Tarjan's algorithm.
func components(bodies []body) []int32 {
	component, low := make([]int32, len(bodies)), make([]int32, len(bodies))
	var open []cfg.FuncID // visited, but in no component yet
	var visit func(cfg.FuncID)
	visit = func(f cfg.FuncID) {
		open = append(open, f)
		depth := int32(len(open))
		low[f] = depth
		for _, callee := range bodies[f].callees {
			if low[callee] == 0 {
				visit(callee)
			}
			if component[callee] == 0 {
				low[f] = min(low[f], low[callee])
			}
		}
		if low[f] == depth {
			for _, member := range open[depth-1:] {
				component[member] = int32(f) + 1
			}
			open = open[:depth-1]
		}
	}
	for f := range cfg.FuncID(len(bodies)) {
		if low[f] == 0 {
			visit(f)
		}
	}
	return component
}
