package memcheck

import (
	"slices"

	"hoist/abi"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// A loop that ends at a terminator has no span to check beforehand, and no register to hold a limit. So each of its
// stores that is near the stack asks whether it lands on padding, the canary or the saved registers.
//
//	while ((*to++ = *from++));

// boundSteps bounds the stores that step upwards from an argument, and those of bytes in the C library, such as scanf's.
// Whole words are left alone, since unwinders and collectors do write them over saved registers.
func (bd *bounder) boundSteps() {
	bounded := map[int32]bool{}
	for i := range bd.plan.Bounds {
		bounded[bd.plan.Bounds[i].Origin] = true
	}
	for i := range int32(len(bd.sites)) {
		s := &bd.sites[i]
		if bounded[i] || bd.isLiteral() || bd.state.Loops.Of[s.block] == cfg.NoLoop || bd.plan.Accesses[i].Descriptor.Space != regstate.Unknown {
			continue
		}
		a := bd.accessOf(i)
		if !a.Write || a.Size >= 8 || a.Shape != x86.Plain || a.Mem.Seg != x86.NoSeg || a.Mem.Addr32 || a.Mem.Disp < -8 || a.Mem.Disp > 8 || bd.isSwept(s.block) {
			continue
		}
		if w := bd.walkOf(s.addr); w.advances && (w.fromArgument || bd.isCLibrary && a.Size == 1) {
			bd.addFor(abi.Stepped, i, a, Expr{Const: int64(a.Size)})
		}
	}
}

// isSwept reports whether the loop of a block has its spans checked on the way in.
func (bd *bounder) isSwept(b cfg.BlockID) bool {
	header := bd.fn.Blocks[bd.state.Loops.Loops[bd.state.Loops.Of[b]].Header].First
	return slices.ContainsFunc(bd.plan.Bounds, func(b Bound) bool { return b.Inst == header && b.From != cfg.NoBlock })
}

// A walk is what the values that make up an address show of it.
type walk struct {
	advances     bool // one of them is an earlier one of its own, plus a constant
	fromArgument bool
}

func (bd *bounder) walkOf(address regstate.Value) (w walk) {
	const maxPhis, maxStep = 24, 16
	var seen []regstate.Value
	var follow func(v regstate.Value, depth int)
	follow = func(v regstate.Value, depth int) {
		sum := bd.state.Expand(v)
		for _, term := range sum.Addends() {
			n := *bd.state.Node(term.Value)
			w.fromArgument = w.fromArgument || n.Op == regstate.OpEntry && term.Coef == 1 && n.Block == 0
			switch {
			case term.Coef < 0:
			case n.Op == regstate.OpZext32 || n.Op == regstate.OpSext32:
				follow(n.Base, depth)
			case n.Op != regstate.OpPhi && n.Op != regstate.OpEntry: // a loop may begin at the entry
			case slices.Contains(seen, term.Value):
				w.advances = w.advances || depth > 0 && 0 < sum.Const && sum.Const <= maxStep
			case len(seen) < maxPhis:
				seen = append(seen, term.Value)
				for _, pred := range bd.fn.Blocks[n.Block].Preds {
					if incoming, known := bd.state.Incoming(term.Value, pred); known {
						follow(incoming, depth+1)
					}
				}
			}
		}
	}
	follow(address, 0)
	return w
}
