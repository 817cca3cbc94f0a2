package memcheck

import (
	"slices"

	"hoist/abi"
	"hoist/memcheck/objects"
	"hoist/platform"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// movesStacks reports whether an image starts threads or coroutines on stacks of its own.
func movesStacks(img *image.Image) bool {
	return !platform.IsSystemLibrary(img) && slices.ContainsFunc(img.Symbols, func(s image.Symbol) bool {
		return s.Name == "makecontext" || s.Name == "pthread_attr_setstack" || s.Name == "make_fcontext"
	})
}

// largeFrame is the size from which a frame is checked in any image. Such a function is seldom quick.
const largeFrame = 512

// boundStack checks that a frame stays in a stack that came from malloc, and notes the blocks of alloca.
func (bd *bounder) boundStack() {
	for id := range cfg.InstID(len(bd.fn.Insts)) {
		if in := &bd.fn.Insts[id]; in.Op == x86.SUB && in.Args[0].Reg == x86.RSP && in.Args[1].Kind == x86.KindImm && in.Imm >= largeFrame {
			bd.checkFrame(id, in.Imm)
		}
	}
	if bd.isLiteral() && bd.frame.Flags&abi.Allocates != 0 {
		bd.noteBlocks()
	}
	if bd.movesStacks {
		bd.checkCalls()
	}
}

// checkFrame checks the stack from some bytes below rsp up to the return address.
func (bd *bounder) checkFrame(id cfg.InstID, below int64) {
	if offset, fixed := objects.Offset(&bd.state, bd.state.Reg(id, x86.RSP)); fixed && offset < 0 {
		bd.add(abi.Framed, id, registerExpr(x86.RSP, -below), Expr{Const: below - offset}).Write = true
	}
}

// checkCalls checks the frame at each call that no earlier one dominates.
func (bd *bounder) checkCalls() {
	const returnAddress = 8
	checked := make([]bool, len(bd.fn.Blocks))
	for _, b := range bd.state.Dom.Order {
		if idom := bd.state.Dom.Idom[b]; idom != cfg.NoBlock && checked[idom] {
			checked[b] = true
		} else if i := slices.IndexFunc(bd.fn.BlockInsts(b), func(in x86.Inst) bool { return in.IsCall() }); i >= 0 {
			bd.checkFrame(bd.fn.Blocks[b].First+cfg.InstID(i), returnAddress)
			checked[b] = true
		}
	}
}

// noteBlocks notes all of a function's blocks or none, since a note lasts until another takes its place.
func (bd *bounder) noteBlocks() {
	before := len(bd.plan.Bounds)
	for id := range cfg.InstID(len(bd.fn.Insts)) {
		if bd.takesFromStack(id) && !bd.noteBlock(id) {
			bd.plan.Bounds = bd.plan.Bounds[:before]
			return
		}
	}
	if len(bd.plan.Bounds) > before {
		bd.frame.Flags |= abi.NotesBlocks
		bd.noteArguments()
	}
}

// noteArguments ends the notes of any blocks whose place the arguments of a call now take. One bound serves a run of pushes.
func (bd *bounder) noteArguments() {
	for _, block := range bd.fn.Blocks {
		var run *Bound
		for id := block.First; id < block.End; id++ {
			in, taken := &bd.fn.Insts[id], int64(0)
			switch lowers := in.Args[0].Reg == x86.RSP && in.Args[1].Kind == x86.KindImm; {
			case in.Op == x86.PUSH:
				taken = 8
			case in.Op == x86.SUB && lowers:
				taken = in.Imm
			case in.Op == x86.ADD && lowers:
				taken = -in.Imm
			case in.Writes.Has(x86.RSP) || in.IsCall():
				run = nil
			}
			if offset, fixed := objects.Offset(&bd.state, bd.state.Reg(id, x86.RSP)); taken <= 0 || fixed && offset > -bd.frame.Depth {
				continue // the prologue makes the frame's fixed part
			}
			if run == nil {
				run = bd.add(abi.Pushed, id, registerExpr(x86.RSP, 0), Expr{})
			}
			run.Operands[1].Const += taken
		}
	}
}

// takesFromStack reports whether an instruction of literal code makes a block of alloca.
//
//	sub  rsp, rax         mov  rdx, rsp; sub rdx, rax; mov rsp, rdx
func (bd *bounder) takesFromStack(id cfg.InstID) bool {
	in := &bd.fn.Insts[id]
	to := in.Args[0].Reg
	if !to.IsGPR() || in.Args[0].Size != 8 || bd.state.Reg(id, to) != bd.state.Reg(id, x86.RSP) {
		return false
	}
	return in.Op == x86.SUB && in.Args[1].Kind != x86.KindImm || in.Op == x86.ADD && in.Args[1].Kind == x86.KindImm && in.Imm < 0 && to != x86.RSP
}

// noteBlock tells the runtime the size that the source asked for, before the compiler rounds it up to 16.
func (bd *bounder) noteBlock(id cfg.InstID) bool {
	const rounding, slack = 15, 8
	block := bd.fn.Blocks[bd.fn.BlockOf(id)]
	at := func(distance cfg.InstID) *x86.Inst {
		return &bd.fn.Insts[min(max(id+distance, block.First), block.Last())]
	}
	note := func(before cfg.InstID, size Expr, extra int32) bool {
		size.Const -= int64(extra)
		bd.add(abi.Allocated, id+before, registerExpr(x86.RSP, 0), size).Size = extra
		return true
	}
	switch in := at(0); {
	case in.Op == x86.ADD:
		return note(0, Expr{Const: -in.Imm}, 0)
	case !in.Args[1].Reg.IsGPR():
	case in.Args[0].Reg != x86.RSP:
		size := in.Args[1].Reg
		for back := cfg.InstID(-1); back >= -4; back-- {
			if and := at(back); and.Op == x86.AND && and.Args[0].Reg == size && and.Imm == ^rounding && bd.isLengthOfArray(id+back, size, block.End) {
				return note(back, registerExpr(size, 0), rounding)
			}
		}
		return note(0, registerExpr(size, 0), 0)

	// gcc divides and multiplies by 16, and then aligns a copy of rsp. To align it to 16, it has added 8 to the size.
	case at(-2).Op != x86.DIV || at(-1).Op != x86.IMUL || at(1).Op != x86.MOV || at(1).Args[1].Reg != x86.RSP || at(2).Op != x86.ADD:
	case at(2).Imm == rounding:
		return note(-2, registerExpr(x86.RAX, 0), rounding+slack)
	case at(2).Imm < slack:
		return note(-2, registerExpr(x86.RAX, 0), rounding)
	}
	return false
}

// isLengthOfArray reports whether a register holds 15 more than the size of an array of variable length. clang
// leaves out its own rounding where the source has one, so only the length that it stores next can tell.
func (bd *bounder) isLengthOfArray(id cfg.InstID, size x86.Reg, end cfg.InstID) bool {
	bytes := bd.state.Expand(bd.state.Reg(id, size)).Offset(-15)
	for ; id < end && !bd.fn.Insts[id].IsCall(); id++ {
		in := &bd.fn.Insts[id]
		if slot, isSlot := bd.slotOf(id); isSlot && bd.frame.Scalars[slot].IsLength && in.Op == x86.MOV && in.Args[1].Reg.IsGPR() {
			length := bd.state.Expand(bd.state.Reg(id, in.Args[1].Reg))
			return len(length.Addends()) > 0 && len(bytes.Addends()) > 0 && bytes == length.Times(bytes.Addends()[0].Coef/length.Addends()[0].Coef)
		}
	}
	return false
}

// probesStack recognises the access, of no effect, by which a large frame touches each of its pages.
func probesStack(in *x86.Inst) bool {
	return in.Mem.Base == x86.RSP && in.Mem.Index == x86.NoReg && in.Mem.Disp == 0 && in.Args[1].Kind == x86.KindImm && in.Imm == 0 ||
		in.Op == x86.OR && in.Args[1].Kind == x86.KindImm && in.Imm == 0
}

// boundByBlocks keeps an access below the fixed part of the frame, if its address comes from rsp once alloca has lowered that.
func (bd *bounder) boundByBlocks(i int32, a x86.Access) bool {
	s := &bd.sites[i]
	if bd.frame == nil || bd.frame.Flags&abi.Allocates == 0 || bd.plan.Accesses[i].Descriptor.Space != regstate.Stack || a.Mem.Base == x86.RSP && a.Mem.Index == x86.NoReg {
		return false
	}
	top := bd.state.Expand(bd.state.Reg(s.inst, x86.RSP))
	var seen []regstate.Value
	var inBlocks func(v regstate.Value) bool
	inBlocks = func(v regstate.Value) bool {
		sum := bd.state.Expand(v)
		return slices.ContainsFunc(sum.Addends(), func(term regstate.Addend) bool {
			const maxValues = 16
			n := *bd.state.Node(term.Value)
			switch {
			case term.Coef < 0:
				return slices.Contains(top.Addends(), term)
			case term.Coef != 1 || bd.state.Describe(term.Value).Space != regstate.Stack || len(seen) > maxValues:
				return false
			case slices.Contains(seen, term.Value):
				return true
			case n.Op == regstate.OpAnd:
				return inBlocks(n.Base)
			}
			seen = append(seen, term.Value)
			return n.Op == regstate.OpPhi && !slices.ContainsFunc(bd.fn.Blocks[n.Block].Preds, func(pred cfg.BlockID) bool {
				incoming, known := bd.state.Incoming(term.Value, pred)
				return !known || !inBlocks(incoming)
			})
		})
	}
	if !inBlocks(s.addr) {
		return false
	}
	bd.boundByExtents(abi.Named, i, a, spot{true, -bd.frame.Depth - 1}, []Extent{{InFrame: true, Low: -maxOffset, High: -bd.frame.Depth}})
	return true
}

// boundResult tests, outside loops, the first use of a pointer that a callee with a frame has returned or left in a
// global. Beside such a call the test costs little.
func (bd *bounder) boundResult(i int32, a x86.Access, tested map[regstate.Value]bool) {
	s := &bd.sites[i]
	if bd.state.Loops.Of[s.block] != cfg.NoLoop || bd.plan.Accesses[i].Descriptor.Space != regstate.Unknown {
		return
	}
	var fromCallee func(v regstate.Value, depth int) bool
	fromCallee = func(v regstate.Value, depth int) bool {
		switch n := *bd.state.Node(v); n.Op {
		case regstate.OpResult:
			return n.Var == regstate.VarOf(x86.RAX) && bd.callsWithFrame(&bd.fn.Insts[n.Inst])
		case regstate.OpLoad:
			at, fixed := bd.spotOf(n.Base)
			return fixed && !at.inFrame && slices.ContainsFunc(bd.fn.Insts[bd.fn.Blocks[n.Block].First:n.Inst], func(in x86.Inst) bool { return bd.callsWithFrame(&in) })
		case regstate.OpPhi:
			return depth == 0 && slices.ContainsFunc(bd.fn.Blocks[n.Block].Preds, func(pred cfg.BlockID) bool {
				incoming, known := bd.state.Incoming(v, pred)
				return known && fromCallee(incoming, 1)
			})
		}
		return false
	}
	sum := bd.state.Expand(s.addr)
	for _, term := range sum.Addends() {
		if term.Coef == 1 && !tested[term.Value] && fromCallee(term.Value, 0) {
			bd.addFor(abi.Live, i, a, Expr{})
			tested[term.Value] = true
			return
		}
	}
}

// callsWithFrame reports whether an instruction calls a function of the image that begins by taking an address in its frame.
func (bd *bounder) callsWithFrame(in *x86.Inst) bool {
	const beginning = 24
	if !in.IsCall() {
		return false
	}
	callee := bd.prog.Callee(in).Func
	return callee != nil && slices.ContainsFunc(callee.Insts[:min(len(callee.Insts), beginning)], func(in x86.Inst) bool {
		return in.Op == x86.LEA && in.Mem.Base == x86.RSP || in.Op == x86.MOV && in.Args[1].Reg == x86.RSP
	})
}
