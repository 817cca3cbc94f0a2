package cfg

import (
	"cmp"
	"slices"

	"hoist/x86"
)

// A Frame locates a function's frame at one instruction. Each field is a distance below the call
// frame address, which is just above the return address. Zero means unknown.
type Frame struct {
	SP      int32 // of rsp: the stack's height
	BP      int32 // of the place that rbp points to
	SavedBP int32 // of the caller's rbp; zero if that has not been saved
}

// A FrameRow gives the Frame from its address up to the next row's.
type FrameRow struct {
	Addr x86.Addr
	Frame
}

var entryFrame = Frame{SP: wordSize}

// InferFrames derives the frames of the functions that have no FDE from their instructions.
// The rows are sorted. They may be wrong: code can switch stacks in ways that this does not see.
func (p *Program) InferFrames() (rows []FrameRow) {
	t := frameTracer{program: p, at: map[blockRef]Frame{}, pinned: map[blockRef]bool{}}
	funcs := slices.DeleteFunc(slices.Clone(p.Funcs), func(f *Func) bool { return !f.lacksFDE() })
	// An entry that nothing is seen to call may be a function's cold part, and takes the frame of
	// the jumps to it. If none is known, it is taken for the target of a tail call.
	for _, kinds := range []EntryKind{FuncStart &^ Named, FuncStart | CrossJump} {
		for _, f := range funcs {
			for _, entry := range f.Entries {
				if ref := (blockRef{f, entry.Block}); entry.Kind&kinds != 0 && !t.reached(ref) {
					t.flow(ref, entryFrame, false)
					if t.pinned[ref] = true; entry.Addr == p.Image.Entry {
						t.at[ref] = Frame{} // nothing calls it
					}
				}
			}
		}
		t.solve()
	}
	for _, f := range funcs {
		rows = t.appendRows(rows, f)
	}
	slices.SortStableFunc(rows, func(a, b FrameRow) int { return cmp.Compare(a.Addr, b.Addr) })
	return slices.Clone(slices.CompactFunc(rows, func(a, b FrameRow) bool { return a.Frame == b.Frame }))
}

func (f *Func) lacksFDE() bool {
	return slices.ContainsFunc(f.Parts, func(part Part) bool { return part.FDE == nil })
}

type blockRef struct {
	f *Func
	b BlockID
}

// A frameTracer solves for the frame at the start of each block.
type frameTracer struct {
	program *Program
	at      map[blockRef]Frame
	pinned  map[blockRef]bool // the starts of functions
	work    []blockRef
	// afterCalls holds the edges from a call to the next block. They are followed last, because the
	// call may never return, and the next block may then have a different frame.
	afterCalls []frameEdge
}

type frameEdge struct {
	to    blockRef
	frame Frame
}

func (t *frameTracer) reached(ref blockRef) bool {
	_, reached := t.at[ref]
	return reached
}

func (t *frameTracer) solve() {
	for len(t.work)+len(t.afterCalls) > 0 {
		if n := len(t.work); n > 0 {
			ref := t.work[n-1]
			t.work = t.work[:n-1]
			t.visit(ref)
		} else {
			edge := t.afterCalls[0]
			t.afterCalls = t.afterCalls[1:]
			t.flow(edge.to, edge.frame, true)
		}
	}
}

func (t *frameTracer) flow(to blockRef, frame Frame, afterCall bool) {
	old, reached := t.at[to]
	if reached {
		if t.pinned[to] || afterCall && frame.SP != 0 && frame.SP != old.SP {
			return
		}
		if frame = (Frame{agreed(old.SP, frame.SP), agreed(old.BP, frame.BP), agreed(old.SavedBP, frame.SavedBP)}); frame == old {
			return
		}
	}
	t.at[to], t.work = frame, append(t.work, to)
}

func agreed(a, b int32) int32 {
	if a != b {
		return 0
	}
	return a
}

func (t *frameTracer) visit(ref blockRef) {
	frame, block, insts := t.at[ref], &ref.f.Blocks[ref.b], ref.f.BlockInsts(ref.b)
	for i := range insts {
		frame = frame.after(&insts[i])
	}
	last := &insts[len(insts)-1]
	for _, succ := range block.Succs {
		if last.IsCall() {
			t.afterCalls = append(t.afterCalls, frameEdge{blockRef{ref.f, succ}, frame})
		} else {
			t.flow(blockRef{ref.f, succ}, frame, false)
		}
	}
	switch {
	case block.Exit == IndirectLocal || block.Exit == TableJump:
		// Such a jump may also be a tail call, so it too is followed last.
		for _, entry := range ref.f.Entries {
			if entry.Kind&Label != 0 && !t.reached(blockRef{ref.f, entry.Block}) {
				t.afterCalls = append(t.afterCalls, frameEdge{blockRef{ref.f, entry.Block}, frame})
			}
		}
	case block.Exit == TailCall && block.Taken == NoBlock && (last.Flow == x86.Jump || last.Flow == x86.Branch):
		t.flowOut(last.Target(), frame)
	}
	if block.Exit == TailCall && block.Fall == NoBlock && !last.IsCall() {
		t.flowOut(block.Next, frame)
	}
}

func (t *frameTracer) flowOut(to x86.Addr, frame Frame) {
	if f := t.program.FuncAt(to); f != nil && f.lacksFDE() && f.BlockAt(to) != NoBlock {
		t.flow(blockRef{f, f.BlockAt(to)}, frame, false)
	}
}

// after returns the frame after an instruction.
func (f Frame) after(in *x86.Inst) Frame {
	isReg := func(i int, r x86.Reg) bool {
		return in.Args[i] == x86.Operand{Kind: x86.KindReg, Reg: r, Size: wordSize}
	}
	var copied int32 // the place in the frame whose address the instruction puts in its first operand
	switch {
	case in.Op == x86.LEA:
		copied = f.place(in.Mem)
	case in.Op == x86.MOV && in.Args[1].Kind == x86.KindReg && in.Args[1].Size == wordSize:
		copied = f.place(x86.Mem{Base: in.Args[1].Reg})
	}
	next := f
	switch growth, known := in.StackGrowth(); {
	case known:
		next.SP = lowered(f.SP, growth)
	case in.Op == x86.LEAVE:
		next.SP = lowered(f.BP, -wordSize)
	case isReg(0, x86.RSP):
		next.SP = copied
	default:
		next.SP = 0
	}
	switch {
	case in.Op == x86.ENTER:
		next.BP = lowered(f.SP, wordSize)
	case in.Writes.Has(x86.RBP) && isReg(0, x86.RBP):
		next.BP = copied
	case in.Writes.Has(x86.RBP):
		next.BP = 0
	}
	switch {
	case next.SP != 0 && next.SP < f.SavedBP:
		next.SavedBP = 0
	case f.SavedBP != 0:
	case in.Op == x86.ENTER, in.Op == x86.PUSH && isReg(0, x86.RBP):
		next.SavedBP = lowered(f.SP, wordSize)
	case in.Op == x86.MOV && in.Args[0].Kind == x86.KindMem && isReg(1, x86.RBP):
		next.SavedBP = f.place(in.Mem)
	}
	return next
}

// place returns how far below the call frame address an operand lies, or 0.
func (f Frame) place(m x86.Mem) int32 {
	switch slot, ok := frameSlot(m); {
	case !ok:
		return 0
	case slot.reg == x86.RSP:
		return lowered(f.SP, -m.Disp)
	}
	return lowered(f.BP, -m.Disp)
}

// lowered moves a known distance down by some bytes, unless that leaves the frame.
func lowered(distance int32, bytes int64) int32 {
	if sum := int64(distance) + bytes; distance != 0 && sum >= wordSize && sum == int64(int32(sum)) {
		return int32(sum)
	}
	return 0
}

func (t *frameTracer) appendRows(rows []FrameRow, f *Func) []FrameRow {
	first := len(rows)
	for b := range f.Blocks {
		frame, insts := t.at[blockRef{f, BlockID(b)}], f.BlockInsts(BlockID(b))
		for i := range insts {
			rows, frame = append(rows, FrameRow{insts[i].Addr, frame}), frame.after(&insts[i])
		}
	}
	f.heightsFromReturns(rows[first:])
	return rows
}

// heightsFromReturns works backwards from the returns, where the height is one word. That finds
// the heights which are lost on the way forwards, as after a loop that probes a large frame.
// There is a row for each instruction.
func (f *Func) heightsFromReturns(rows []FrameRow) {
	atEnd := make([]int32, len(f.Blocks))
	var work []BlockID
	for b := range f.Blocks {
		if f.Blocks[b].Exit == Return {
			atEnd[b], work = wordSize, append(work, BlockID(b))
		}
	}
	for len(work) > 0 {
		block, height := &f.Blocks[work[0]], atEnd[work[0]]
		work = work[1:]
		for id := block.Last(); id >= block.First && height != 0; id-- {
			if growth, known := f.Insts[id].StackGrowth(); !known {
				height = 0
			} else if f.Insts[id].Flow != x86.Return {
				height = lowered(height, -growth)
			}
			if row := &rows[id]; row.SP == 0 && row.BP == 0 {
				row.SP = height
			}
		}
		for _, pred := range block.Preds {
			if atEnd[pred] == 0 && height != 0 {
				atEnd[pred], work = height, append(work, pred)
			}
		}
	}
}
