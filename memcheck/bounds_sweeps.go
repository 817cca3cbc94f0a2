package memcheck

import (
	"math"
	"slices"

	"hoist/abi"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// Optimised code cannot afford to look up the object of each pointer that it is given. Where it is certain
// to access a whole span, one lookup serves: the span must stay in the object that holds its first byte.

// boundLoops checks, on the edges into them, the spans of the loops that run to their end.
func (bd *bounder) boundLoops() {
	if bd.isLiteral() {
		return
	}
	for id := range cfg.LoopID(len(bd.loops.of)) {
		loop := &bd.state.Loops.Loops[id]
		for _, pred := range bd.fn.Blocks[loop.Header].Preds {
			if !bd.state.Loops.Innermost(id) || !bd.ranges.allowsRanges(id) || bd.state.IsBackEdge(pred, loop.Header) {
				continue
			}
			if counts := bd.loops.countTrips(id, pred); len(counts) == 1 && !counts[0].isSingle() && bd.loops.runsToCompletion(counts[0].test, id) {
				at := bd.edge(pred, loop.Header)
				bd.ranges.locator.Reset(&bd.state, pred, bd.usable(at))
				for _, k := range bd.sweepsOf(id, pred, &counts[0]) {
					bd.boundSweep(&k, at)
				}
			}
		}
	}
}

func (t *trips) isSingle() bool { return t.steps.IsConst() && t.steps.Const>>t.shift <= 0 }

// sweepsOf groups the accesses that step through memory of unknown extent in every iteration.
func (bd *bounder) sweepsOf(loop cfg.LoopID, pred cfg.BlockID, t *trips) (groups []accessGroup) {
	for i, s := range bd.sitesIn(bd.state.Loops.Loops[loop].Blocks) {
		a, space := bd.accessOf(i), bd.plan.Accesses[i].Descriptor.Space
		if a.Shape != x86.Plain || a.Mem.Seg != x86.NoSeg || a.Mem.Addr32 || space == regstate.Heap || space == regstate.ThreadLocal ||
			!bd.loops.everyIteration(s.block, loop) {
			continue
		}
		// An inner loop may be entered too often for a test of each row that it reads. Without DWARF, reading words may be a scan.
		if !a.Write && (bd.state.Loops.Loops[loop].Parent != cfg.NoLoop || a.Size == 8 && !bd.isDescribed()) {
			continue
		}
		r, ok := bd.state.Evolve(s.addr, loop, pred, false)
		if !ok || r.Slack != 0 || !r.Step.IsConst() || r.Step.Const == 0 || !t.needsNoProduct(r.Step) || max(r.Start.Const, -r.Start.Const) > maxOffset {
			continue
		}
		if !space.MayBeHeap() && slices.ContainsFunc(bd.plan.Bounds, func(b Bound) bool { return b.Origin == i && b.From == cfg.NoBlock }) {
			continue
		}
		k := accessGroup{Recurrence: r, trips: t, origin: i, lo: r.Start.Const, hi: r.Start.Const + int64(a.Size)}
		k.Start.Const = 0
		// Accesses that lie further apart than a step may belong to neighbouring objects.
		if j := slices.IndexFunc(groups, func(old accessGroup) bool {
			return old.Recurrence == k.Recurrence && max(old.hi, k.hi)-min(old.lo, k.lo) <= max(r.Step.Const, -r.Step.Const)
		}); j >= 0 {
			if groups[j].lo, groups[j].hi = min(groups[j].lo, k.lo), max(groups[j].hi, k.hi); a.Write && !bd.accessOf(groups[j].origin).Write {
				groups[j].origin = i
			}
		} else if len(groups) < maxSweeps {
			groups = append(groups, k)
		}
	}
	return groups
}

// maxSweeps limits the lookups before a loop. One that has more spans is a kernel over the rows of one array.
const maxSweeps = 4

func (bd *bounder) boundSweep(k *accessGroup, at place) {
	claims := bd.ranges.claimsOf(k, 0)
	var guards []Guard
	var regs x86.RegSet
	for i := range claims {
		if !bd.ranges.alwaysPasses(&claims[i]) {
			g, ok := bd.ranges.toGuard(&claims[i])
			if guards, regs = append(guards, g), regs|g.Regs(); !ok || regs.Len() > MaxGuardRegs {
				return
			}
		}
	}
	if len(guards) == 0 {
		return
	}
	span, a, by := guards[len(guards)-1].Span, bd.accessOf(k.origin), abi.Swept
	if k.Step.Const < 0 {
		by = abi.SweptDown
	}
	b := bd.add(by, at.inst, span.Start, span.Length)
	b.Blamed = bd.sites[k.origin].inst
	b.From, b.Origin, b.Size, b.Write, b.Sweep, b.Premises = at.from, k.origin, int32(a.Size), a.Write, span.Sweep, guards[:len(guards)-1]
}

// boundArgument checks an index from an argument, outside loops. An argument is a pointer of the source,
// which optimisers do not move. One through which a field is accessed leads to a structure, and is not worth a lookup.
func (bd *bounder) boundArgument(i int32, a x86.Access) {
	s := &bd.sites[i]
	if !bd.isDescribed() || bd.state.Loops.Of[s.block] != cfg.NoLoop || !a.Mem.Base.IsGPR() || !a.Mem.Index.IsGPR() || a.Mem.Disp != 0 {
		return
	}
	isArgument := func(r x86.Reg) bool {
		v := bd.state.Reg(s.inst, r)
		return bd.state.Node(v).Op == regstate.OpEntry && bd.state.Node(v).Block == 0 && !slices.ContainsFunc(bd.sites, func(other site) bool {
			return other.mem.Base.IsGPR() && other.mem.Disp != 0 && bd.state.Reg(other.inst, other.mem.Base) == v
		})
	}
	if isArgument(a.Mem.Base) {
		bd.addFor(abi.Derived, i, a, registerExpr(a.Mem.Base, 0))
	}
	if a.Mem.Scale == 1 && isArgument(a.Mem.Index) {
		bd.addFor(abi.Derived, i, a, registerExpr(a.Mem.Index, 0))
	}
}

// boundRepeated checks rep movs and rep stos, which are what compilers make of memcpy and memset.
func (bd *bounder) boundRepeated(i int32, a x86.Access) {
	s := &bd.sites[i]
	op, space := bd.fn.Insts[s.inst].Op, bd.plan.Accesses[i].Descriptor.Space
	if op != x86.MOVS && op != x86.STOS || space == regstate.Heap || space.MayBeHeap() && !bd.isDescribed() ||
		slices.ContainsFunc(bd.fn.Insts, func(in x86.Inst) bool { return in.Op == x86.STD }) {
		return
	}
	if start, fixed := bd.spotOf(s.addr); fixed {
		r := bd.listOf(start).RegionAt(start.at)
		if _, most, ok := bd.state.Bounds(bd.state.Expand(bd.state.Reg(s.inst, x86.RCX))); ok && most*int64(a.Size) <= r.High-start.at {
			return
		}
	}
	bd.addFor(abi.Swept, i, a, registerExpr(x86.RCX, 0).Times(int64(a.Size)))
}

// formatters holds the functions that print into their first argument, and whether the second limits them.
var formatters = map[string]bool{"sprintf": false, "vsprintf": false, "snprintf": true, "vsnprintf": true}

// boundFormatting checks what sprintf has written, once it has said how much. It writes in pieces, each of which
// may start in the next object.
func (bd *bounder) boundFormatting() {
	for _, block := range bd.fn.Blocks {
		for id := block.First; id < block.Last() && bd.frame != nil; id++ {
			if !bd.fn.Insts[id].IsCall() {
				continue
			}
			limited, formats := formatters[bd.prog.Callee(&bd.fn.Insts[id]).Name]
			if !formats || bd.prog.Callee(&bd.fn.Insts[id]).Slot == 0 && !bd.isCLibrary {
				continue
			}
			start, ok := bd.destinationOf(id)
			size := bd.state.Linear(bd.state.Reg(id, x86.RSI))
			if !ok || limited && (!size.IsConst() || size.Const <= 0 || size.Const > math.MaxInt32) {
				continue
			}
			result := Expr{Terms: []Term{{Coef: 1, Reg: x86.RAX, Ext: regstate.Sign32}}}
			check := func(length Expr, least, most int64) {
				b := bd.add(abi.Swept, id+1, start, length)
				b.Blamed, b.Write, b.Premises = id, true, []Guard{{Kind: AtMost, Test: &Test{Value: Expr{Terms: result.Terms, Const: -least}, Limit: uint64(most - least)}}}
			}
			if !limited {
				size.Const = math.MaxInt32
			}
			if check(Expr{Terms: result.Terms, Const: 1}, 0, size.Const-1); limited {
				check(Expr{Const: size.Const}, size.Const, math.MaxInt32)
			}
		}
	}
}

// destinationOf names the first argument of a call, just after it.
func (bd *bounder) destinationOf(call cfg.InstID) (Expr, bool) {
	argument := bd.state.Reg(call, x86.RDI)
	if bd.state.Describe(argument).Space == regstate.Heap {
		return Expr{}, false
	}
	if start, ok := bd.express(call+1, argument); ok || !bd.isLiteral() {
		return start, ok
	}
	from := bd.anchorOfRegister(call, x86.RDI, 0)
	slot, isSlot := bd.slotOf(from.load)
	if from.kind != variableAnchor && from.kind != loadedAnchor || !isSlot || from.indexed || bd.isWritten(slot, from.load, call) {
		return Expr{}, false
	}
	return Expr{Terms: []Term{{Coef: 1, Reg: x86.RBP, Slot: true, Disp: int32(bd.fn.Insts[from.load].Mem.Disp)}}, Const: from.offset}, true
}
