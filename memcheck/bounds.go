package memcheck

import (
	"cmp"
	"slices"

	"hoist/abi"
	"hoist/memcheck/objects"
	"hoist/platform"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// A bounder gives bounds to the accesses that may leave a variable. Which ones it gives does not depend on
// the level, which only decides whether they are hoisted.
//
//	bounds_fixed.go    the variable is in this frame or in the image
//	bounds_literal.go  code that is not optimised shows the source's own pointers
//	bounds_sweeps.go   a loop, a string instruction or a call of sprintf covers a span
//	bounds_steps.go    a loop writes on until its data says to stop
//	bounds_stack.go    the stack grows
type bounder struct {
	*draft
	prog   *cfg.Program
	known  *objects.Map
	frame  *objects.Frame // nil if nothing is known of it
	loops  *loopSurvey
	ranges *rangeHoister

	imageTraits
	buffer []x86.Access
	stores map[int64][]cfg.InstID // by word of the frame; made on demand
}

// imageTraits are what bounds need to know of the whole image.
type imageTraits struct {
	movesStacks bool // it may run code on a stack from malloc
	isCLibrary  bool
}

func traitsOf(img *image.Image) imageTraits {
	return imageTraits{movesStacks(img), platform.IsCLibrary(img)}
}

func (bd *bounder) run(dr *draft, p *Planner, loops *loopSurvey, ranges *rangeHoister) {
	if bd.known = p.options.Objects; bd.known == nil {
		return
	}
	bd.draft, bd.prog, bd.loops, bd.ranges, bd.imageTraits = dr, p.prog, loops, ranges, p.traits
	bd.frame, bd.stores = bd.known.Frame(&bd.state), nil
	if bd.plan.Frame = bd.frame; bd.on&acrossBlocks == 0 {
		loops.run(dr.analysis)
	}
	ranges.draft, ranges.loops = dr, loops

	tracked, results := map[int64]bool{}, map[regstate.Value]bool{}
	for i := range int32(len(bd.sites)) {
		switch a := bd.accessOf(i); {
		case a.Mem.Seg != x86.NoSeg || a.Mem.Addr32 || max(a.Mem.Disp, -a.Mem.Disp) > maxOffset:
		case a.Shape == x86.Repeated:
			bd.boundRepeated(i, a)
		case a.Shape != x86.Plain || a.Implicit || a.Mem.Base == x86.RIP || probesStack(&bd.fn.Insts[bd.sites[i].inst]):
		case bd.isLiteral() && bd.boundLiteral(i, a, tracked):
		case bd.boundByBlocks(i, a) || bd.boundFixed(i, a):
		default:
			bd.boundArgument(i, a)
			bd.boundResult(i, a, results)
		}
	}
	bd.noteAssignments(tracked)
	bd.hoistBounds()
	bd.boundLoops()
	bd.boundSteps()
	bd.boundFormatting()
	bd.boundStack()

	slices.SortStableFunc(bd.plan.Bounds, func(a, b Bound) int {
		return cmp.Or(cmp.Compare(a.Inst, b.Inst), cmp.Compare(uint32(a.From), uint32(b.From)))
	})
	for i := range bd.plan.Bounds {
		if b := &bd.plan.Bounds[i]; b.From == cfg.NoBlock {
			bd.keepAlive(b.Inst, b.Regs())
		}
	}
}

func (bd *bounder) isDescribed() bool { return bd.frame != nil && bd.frame.Described }
func (bd *bounder) isLiteral() bool   { return bd.frame != nil && bd.frame.Literal }

func (bd *bounder) accessOf(i int32) x86.Access {
	bd.buffer = bd.fn.Insts[bd.sites[i].inst].Accesses(bd.buffer[:0])
	return bd.buffer[bd.plan.Accesses[i].Index]
}

// add places a bound before an instruction.
func (bd *bounder) add(by abi.Bounding, id cfg.InstID, first, second Expr) *Bound {
	bd.plan.Bounds = append(bd.plan.Bounds, Bound{
		By: by, Verdict: Verdict{Fate: InPlace, Guard: NoGuard}, Inst: id, From: cfg.NoBlock, Origin: -1, Blamed: id, Size: 1, Operands: [2]Expr{first, second},
	})
	return &bd.plan.Bounds[len(bd.plan.Bounds)-1]
}

// addFor places a bound on an access.
func (bd *bounder) addFor(by abi.Bounding, i int32, a x86.Access, second Expr) *Bound {
	b := bd.add(by, bd.sites[i].inst, regstate.ExprOf(a.Mem), second)
	b.Origin, b.Size, b.Write = i, int32(a.Size), a.Write
	return b
}

// keepAlive takes from the guards the registers that a bound reads after the program's last use of them.
func (bd *bounder) keepAlive(id cfg.InstID, regs x86.RegSet) {
	if regs &= bd.points[id].DeadRegs; regs == 0 {
		return
	}
	bd.points[id].DeadRegs &^= regs
	if block := &bd.fn.Blocks[bd.fn.BlockOf(id)]; id > block.First {
		bd.keepAlive(id-1, regs&^bd.fn.Insts[id-1].Writes)
	} else {
		for _, pred := range block.Preds {
			last := bd.fn.Blocks[pred].Last()
			bd.keepAlive(last, regs&^bd.fn.Insts[last].Writes)
		}
	}
}

// A spot is a fixed address: an offset from the CFA, or a link-time address.
type spot struct {
	inFrame bool
	at      int64
}

// spotOf returns the address that a value is, if that is fixed.
func (bd *bounder) spotOf(v regstate.Value) (spot, bool) {
	if offset, inFrame := objects.Offset(&bd.state, v); inFrame {
		return spot{true, offset}, bd.frame != nil
	}
	root, offset := bd.state.Split(v)
	return spot{false, offset}, root == bd.imageRoot() && bd.prog.Image.Span().Contains(x86.Addr(offset))
}

func (bd *bounder) imageRoot() regstate.Value {
	if bd.prog.Image.PositionIndependent() {
		return regstate.ImageBase
	}
	return regstate.Zero
}

func (bd *bounder) valueOf(s spot) regstate.Value {
	if s.inFrame {
		return objects.AddressAt(&bd.state, s.at)
	}
	return bd.state.Number(regstate.Linear{Base: bd.imageRoot(), Const: s.at})
}

func (bd *bounder) listOf(s spot) *objects.List {
	if s.inFrame {
		return &bd.frame.List
	}
	return &bd.known.Globals
}

func registerExpr(r x86.Reg, plus int64) Expr { return regstate.ExprOf(x86.Mem{Base: r, Disp: plus}) }

// express names a value before an instruction, as a fixed address or as a register plus a constant.
func (bd *bounder) express(id cfg.InstID, v regstate.Value) (Expr, bool) {
	root, offset := bd.state.Split(v)
	switch root {
	case regstate.Zero:
		return Expr{Const: offset}, true
	case regstate.ImageBase:
		return registerExpr(x86.RIP, offset), true
	}
	for _, regs := range [...]x86.RegSet{x86.Regs(x86.RSP, x86.RBP), x86.GPRs} {
		for r := range regs.All() {
			if held, c := bd.state.Split(bd.state.Reg(id, r)); held == root && max(offset-c, c-offset) < maxOffset {
				return registerExpr(r, offset-c), true
			}
		}
	}
	return Expr{}, false
}
