package emit

import (
	"slices"

	"hoist/abi"
	"hoist/memcheck"
	"hoist/translate/afl"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

// Every copy of a function has the same counters, and control changes copies only where that neither
// passes one by nor meets it twice. So the counts do not depend on which guards have failed.

// HarnessLoopSymbol names the loop of persistent mode.
var HarnessLoopSymbol = asm.Named("harness loop")

func (e *Emitter) countersOf(b cfg.BlockID) afl.BlockCounters {
	if e.EdgeCounters == nil || e.EdgeCounters[e.fn.ID] == nil {
		return afl.BlockCounters{}
	}
	return e.EdgeCounters[e.fn.ID][b]
}

// countArrival counts an arrival at b if id starts it. It is called before the instruction and after
// it: a load that is fused with its guard may run twice, and so the counter follows it.
func (e *Emitter) countArrival(b cfg.BlockID, id cfg.InstID, isAfter bool) {
	counter := e.countersOf(b).Arrival
	if counter == 0 || id != e.fn.Blocks[b].First {
		return
	}
	isFused := e.plan != nil && slices.ContainsFunc(e.plan.Guards[e.firstGuard[id]:e.firstGuard[id+1]], func(g memcheck.Guard) bool {
		return g.Fusion != memcheck.Unfused
	})
	if isFused != isAfter {
		return
	}
	if isAfter {
		e.at(e.fn.Insts[id].Addr, 0)
	}
	e.countEdge(counter, b)
}

// countEdge counts on the way to a block, or out of the function. A count that wraps passes over 0,
// which would say that the edge was never taken:
//
//	again: inc byte [counter]
//	       je again
func (e *Emitter) countEdge(counter afl.Counter, to cfg.BlockID) {
	if counter == 0 {
		return
	}
	live := x86.StatusFlags
	if to != cfg.NoBlock && e.plan != nil {
		live &= e.plan.Points[e.fn.Blocks[to].First].LiveFlags
	}
	if live&^x86.CF != 0 { // inc leaves CF alone
		defer e.saveFlags(&site{}, 0, live)()
	}
	again := e.Here()
	e.Inc(asm.Byte(x86.Mem{Disp: abi.CounterBase + int64(counter)}))
	e.Jcc(x86.CondE, again)
}

// countedBranch returns where the taken branch of b goes if that edge is counted.
func (e *Emitter) countedBranch(b cfg.BlockID, in *x86.Inst) asm.Label {
	return e.later(&e.detours, func() {
		taken := e.fn.Blocks[b].Taken
		if e.countEdge(e.countersOf(b).Taken, taken); taken == cfg.NoBlock {
			e.Jmp(e.leaveFor(in.Target()))
		} else {
			e.Jmp(e.crossEdge(b, taken))
		}
	})
}

// harnessLoop takes the place of the function at which fuzzing starts. The runtime gives it each
// input in rdi and rsi, and the harness in rax.
func (c *code) harnessLoop() {
	c.begin(nil, "hoist.afl.loop")
	c.Global(HarnessLoopSymbol)
	c.at(0, 0)
	c.lower(8) // aligns the stack
	next := c.Here()
	c.callRuntime(abi.NextInput)
	c.call(abi.OwnCall, 0, func() { c.CallIndirect(asm.R64(x86.RAX)) })
	c.Jmp(next)
	c.end()
}
