package memcheck

import (
	"math"
	"math/bits"

	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

const (
	redZone = 128
	// A frame's lowest bytes, where compilers spill, are followed in units.
	frameUnit, frameUnits = 4, 64
)

// A frameState holds at one point of a function.
type frameState struct {
	unwritten uint64 // the units that some path has not stored
	// reused is set if rsp may have been lower before, so that what lies below it may be in use.
	reused bool
}

// frameMarks marks the parts of a new frame that may be read before they are written. A part that
// it leaves out can only hide an error, but to fill one that is in use would change the program.
type frameMarks struct {
	*draft
	// Offsets count from rsp at the entry.
	bottom, escaped int64 // the lowest that is used, and the lowest whose address is taken
	lowRead, top    int64 // the lowest that is read above the units; and the end of the variables
	usesRedZone     bool
	needed          uint64 // units
	in              []frameState
	solver          regstate.Solver[frameState]
	buffer          []x86.Access
}

func (fm *frameMarks) offsetOf(id cfg.InstID, m x86.Mem) (offset int64, known bool) {
	if m.Base != x86.RSP && m.Base != x86.RBP || m.Seg != x86.NoSeg {
		return 0, false
	}
	d, _ := fm.state.DescribeAccess(id, &x86.Access{Mem: x86.Mem{Base: m.Base, Disp: m.Disp}, Size: 1})
	return d.Offset, d.Exact && (d.Space == regstate.Stack || d.Space == regstate.StackArg)
}

func (fm *frameMarks) height(id cfg.InstID) (int64, bool) {
	return fm.offsetOf(id, x86.Mem{Base: x86.RSP})
}

func (fm *frameMarks) run(dr *draft) {
	fm.draft = dr
	fm.survey()
	fm.needed, fm.in = 0, reuse.Zeroed(fm.in, len(fm.fn.Blocks))
	for _, entry := range fm.fn.Entries {
		fm.in[entry.Block].reused = true
	}
	fm.in[0] = frameState{unwritten: math.MaxUint64}
	union := func(a, b frameState) frameState { return frameState{a.unwritten | b.unwritten, a.reused || b.reused} }
	fm.solver.Solve(fm.fn, regstate.Problem[frameState]{Direction: regstate.Forward, Meet: union, Transfer: func(b cfg.BlockID, s frameState) frameState {
		for id := fm.fn.Blocks[b].First; id < fm.fn.Blocks[b].End; id++ {
			s = fm.step(id, s)
		}
		return s
	}}, fm.in)

	if entry := fm.fn.Entries[0]; fm.usesRedZone && len(fm.fn.Blocks[0].Preds) == 0 && (entry.Kind&cfg.Called != 0 || entry.Kind&cfg.CrossJump == 0) {
		fm.mark(MarkRedZone, 0, 0, -redZone, 0)
	}
	for b := range fm.fn.Blocks {
		s := fm.in[b]
		for id := fm.fn.Blocks[b].First; id < fm.fn.Blocks[b].End; id++ {
			if fm.fn.Insts[id].Writes.Has(x86.RSP) {
				fm.markGrowth(fm.fn.Blocks[b].First, id, s.reused)
			}
			s = fm.step(id, s)
		}
	}
}

// survey finds the extent of the frame, and what of it escapes.
func (fm *frameMarks) survey() {
	fm.bottom, fm.escaped, fm.lowRead, fm.top, fm.usesRedZone = 0, 0, 0, 0, false
	for i := range fm.fn.Insts {
		id, in := cfg.InstID(i), &fm.fn.Insts[i]
		m, isAddress := in.Mem, in.Op == x86.LEA || in.Mem.Index != x86.NoReg
		switch {
		case in.Op == x86.PUSH && in.MemArg() < 0:
			if height, known := fm.height(id); known && height == fm.top && regstate.CalleeSaved.Has(in.Args[0].Reg) {
				fm.top -= 8
			}
			continue
		case in.MemArg() < 0 && in.Args[1].Reg == x86.RSP && in.Args[1].Kind == x86.KindReg:
			m, isAddress = x86.Mem{Base: x86.RSP}, true
		case in.MemArg() < 0:
			continue
		}
		offset, known := fm.offsetOf(id, m)
		if in.Args[0].Reg == x86.RSP || !known || offset >= fm.top {
			fm.usesRedZone = fm.usesRedZone || !known && m.Base == x86.RSP && m.Disp < 0 && in.HasAccess() && !isStackProbe(in)
			continue
		}
		height, isKnown := fm.height(id)
		fm.usesRedZone = fm.usesRedZone || isKnown && offset < height && offset >= height-redZone // lower is where a loop of stack probes ends
		if fm.bottom = min(fm.bottom, offset); isAddress {
			fm.escaped = min(fm.escaped, offset)
		}
	}
	fm.bottom &^= frameUnit - 1
}

// units returns those that the bytes from lo to hi touch, or if whole is set those that they fill.
func (fm *frameMarks) units(lo, hi int64, whole bool) uint64 {
	lo, hi = lo-fm.bottom, hi-fm.bottom+frameUnit-1
	if whole {
		lo, hi = lo+frameUnit-1, hi-(frameUnit-1)
	}
	below := func(offset int64) uint64 { return 1<<min(max(offset, 0)/frameUnit, frameUnits) - 1 }
	return below(hi) &^ below(lo)
}

func (fm *frameMarks) step(id cfg.InstID, s frameState) frameState {
	in := &fm.fn.Insts[id]
	if growth, known := in.StackGrowth(); growth < 0 || !known && in.Op != x86.AND && in.Op != x86.SUB {
		s.reused = true
	}
	readsThroughPointer := in.IsCall() || in.Op == x86.SYSCALL
	fm.buffer = in.Accesses(fm.buffer[:0])
	for i := range fm.buffer {
		a := &fm.buffer[i]
		offset, known := fm.offsetOf(id, a.Mem)
		switch end := offset + int64(a.Size); {
		case !known || a.Mem.Index != x86.NoReg:
			readsThroughPointer = readsThroughPointer || a.Read
		case a.Read && !a.Implicit && !isStackProbe(in):
			if fm.needed |= fm.units(offset, end, false) & s.unwritten; end > fm.bottom+frameUnit*frameUnits {
				fm.lowRead = min(fm.lowRead, offset)
			}
		case !a.Read && a.Shape == x86.Plain:
			s.unwritten &^= fm.units(offset, end, true)
		}
	}
	if readsThroughPointer && fm.escaped < 0 {
		fm.needed |= fm.units(fm.escaped, fm.top, false) & s.unwritten
	}
	return s
}

// markGrowth marks what an instruction adds to the frame.
func (fm *frameMarks) markGrowth(first, id cfg.InstID, reused bool) {
	in := &fm.fn.Insts[id]
	growth, isConstant := in.StackGrowth()
	height, known := fm.height(id)
	op := ShadowOp{Kind: MarkFrame, Inst: id, Mem: x86.Mem{Base: x86.RSP}, Size: int32(growth)}
	switch {
	case in.HasAccess() || isConstant && (growth <= 0 || growth > maxOffset || reused):
		return
	case isConstant && known && fm.usesRedZone:
		fm.mark(MarkFrame, id, height-growth, height-growth-redZone, height-redZone)
		return
	case isConstant && known:
		fm.mark(MarkFrame, id, height-growth, height-growth, height)
		return
	case fm.usesRedZone && (isLeaf(fm.fn) || known && height > fm.bottom): // any other function uses it only in its prologue
		return
	case in.Op == x86.SUB && in.Args[1].Kind == x86.KindReg && in.Args[0].Size == 8:
		op.Reg = in.Args[1].Reg
	case !isConstant:
		op.Reg, op.Size = fm.allocaSize(first, id)
	}
	if op.Reg != x86.NoReg || op.Size > 8 {
		fm.plan.Shadow.Ops = append(fm.plan.Shadow.Ops, op)
	}
}

// allocaSize matches clang's alloca, whose size is a register or a constant. r starts as a copy of rsp:
//
//	sub r, size
//	mov rsp, r
func (fm *frameMarks) allocaSize(first, id cfg.InstID) (size x86.Reg, bytes int32) {
	move := &fm.fn.Insts[id]
	r, written := move.Args[1].Reg, x86.RegSet(0)
	for id--; id >= first && move.Op == x86.MOV && move.Args[1].Kind == x86.KindReg; id-- {
		switch in := &fm.fn.Insts[id]; {
		case in.Writes.Has(x86.RSP) || in.Is(x86.WritesMem) && in.Mem.Regs().Has(r):
			return x86.NoReg, 0
		case !in.Writes.Has(r):
			written |= in.Writes
		case fm.state.Before(id)[regstate.VarOf(r)] != fm.state.Before(id)[regstate.VarOf(x86.RSP)]:
			return x86.NoReg, 0
		case in.Op == x86.SUB && in.Args[1].Kind == x86.KindReg && !written.With(r).Has(in.Args[1].Reg):
			return in.Args[1].Reg, 0
		case in.Op == x86.ADD && in.Args[1].Kind == x86.KindImm && in.Imm < 0:
			return x86.NoReg, int32(-in.Imm)
		default:
			return x86.NoReg, 0
		}
	}
	return x86.NoReg, 0
}

// mark marks what is needed between two offsets, at a point where rsp has some height. Short gaps are marked too.
func (fm *frameMarks) mark(kind ShadowOpKind, id cfg.InstID, height, lo, hi int64) {
	const shortGap = 16
	hi = min(hi, fm.top)
	start, end := int64(0), int64(0)
	flush := func() {
		if start, end = max(start, lo), min(end, hi); start < end {
			op := ShadowOp{Kind: kind, Inst: id, Mem: x86.Mem{Base: x86.RSP, Disp: start - height}, Size: int32(end - start), Bits: uint32(8 - start)}
			fm.plan.Shadow.Ops = append(fm.plan.Shadow.Ops, op)
		}
	}
	add := func(from, to int64) {
		if start == end || from > end+shortGap {
			flush()
			start = from
		}
		end = to
	}
	for rest := fm.needed; rest != 0; rest &= rest - 1 {
		offset := fm.bottom + frameUnit*int64(bits.TrailingZeros64(rest))
		add(offset, offset+frameUnit)
	}
	if from := max(min(fm.escaped, fm.lowRead)&^(frameUnit-1), fm.bottom+frameUnit*frameUnits); from < hi {
		add(from, hi)
	}
	flush()
}
