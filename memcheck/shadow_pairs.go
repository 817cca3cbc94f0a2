package memcheck

import (
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/propagation"
)

// findPairs finds the two halves of a && b, or of a || b. An optimiser may test b first, even if
// only a says that b has been set:
//
//	cmp  [value], 5
//	jne  out            the branch
//	cmp  [has], 0       the second test
//	je   out
func findPairs(dr *draft) {
	fn, shadow := dr.fn, dr.plan.Shadow
	if isUnoptimized(fn) {
		return
	}
	for b := range fn.Blocks {
		block := &fn.Blocks[b]
		if fn.Insts[block.Last()].Op != x86.JCC || block.Fall == cfg.NoBlock || block.Taken == cfg.NoBlock {
			continue
		}
		pair, found := secondTest(fn, shadow, block.Fall, block.Taken)
		if !found {
			pair, found = secondTest(fn, shadow, block.Taken, block.Fall)
		}
		if found && shadow.Pairs == nil {
			shadow.Pairs = map[cfg.InstID]Pair{}
		}
		if found {
			shadow.Pairs[block.Last()] = pair
		}
	}
}

// secondTest matches a block that only tests something, and may go on to out.
func secondTest(fn *cfg.Func, shadow *Shadow, b, out cfg.BlockID) (Pair, bool) {
	block := &fn.Blocks[b]
	branch, pair := &fn.Insts[block.Last()], Pair{Load: block.First, Test: block.Last() - 1}
	if branch.Op != x86.JCC || branch.Cond.Flags() == x86.PF || pair.Test < block.First || pair.Test > block.First+1 {
		return pair, false
	}
	out = afterJumps(fn, out)
	switch {
	case afterJumps(fn, block.Taken) == out:
		pair.Cond = branch.Cond
	case afterJumps(fn, block.Fall) == out:
		pair.Cond = branch.Cond.Negate()
	default:
		return pair, false
	}
	load, test := &fn.Insts[pair.Load], &fn.Insts[pair.Test]
	isPure := test.Op == x86.CMP || test.Op == x86.TEST
	if pair.Load != pair.Test {
		isPure = isPure && (load.Op == x86.MOV || load.Op == x86.MOVZX) && load.Args[0].Reg.IsGPR() && load.Args[0].Size >= 4 &&
			load.Args[1].Kind != x86.KindImm && !test.HasAccess() && !test.Args[0].High && !test.Args[1].High
	}
	return pair, isPure && (propagation.Writes(load)|propagation.Flags)&shadow.Live[fn.Blocks[out].First]&^argumentRegs == 0
}

// afterJumps skips a block that only jumps.
func afterJumps(fn *cfg.Func, b cfg.BlockID) cfg.BlockID {
	if b != cfg.NoBlock && fn.Insts[fn.Blocks[b].First].Flow == x86.Jump && fn.Blocks[b].Taken != cfg.NoBlock {
		return fn.Blocks[b].Taken
	}
	return b
}

// isUnoptimized recognises code whose tests are in the order of the source: it zeroes a register
// with mov while the flags are dead, or loads a variable that it has just stored.
func isUnoptimized(fn *cfg.Func) bool {
	for i := 1; i < len(fn.Insts); i++ {
		before, in := &fn.Insts[i-1], &fn.Insts[i]
		if before.Op == x86.MOV && before.MemArg() == 0 && before.Mem.Base == x86.RBP && before.Mem.Disp < 0 && in.Op == x86.MOV && in.MemArg() == 1 && in.Mem == before.Mem ||
			before.Op == x86.MOV && before.Args[0].Reg == x86.RAX && before.Args[1].Kind == x86.KindImm && before.Imm == 0 && (in.Op == x86.LEAVE || in.Op == x86.POP) {
			return true
		}
	}
	return false
}
