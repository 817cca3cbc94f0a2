package summary

import (
	"math"

	"hoist/callconv/internal/idiom"
	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// This file proves that a function gives back the callee-saved registers and the stack as it
// found them. Compilers' code always does; hand-written code need not.

// A stackOffset is relative to rsp at the function's entry.
type stackOffset int32

const slotSize = 8

const (
	nowhere stackOffset = math.MinInt32
	// realigned is where rsp is taken to be after "and rsp": far from the offsets before it.
	realigned stackOffset = -1 << 29
)

func (o stackOffset) plus(n int64) stackOffset {
	if sum := int64(o) + n; o != nowhere && sum == int64(int32(sum)) {
		return stackOffset(sum)
	}
	return nowhere
}

func (o stackOffset) meet(other stackOffset) stackOffset {
	if o != other {
		return nowhere
	}
	return o
}

// A frame is the state of the stack and of the callee-saved registers at one point.
type frame struct {
	reached   bool
	rsp, rbp  stackOffset
	dirty     x86.RegSet // written, and not restored since
	exposed   x86.RegSet // a callee has run since it was last restored
	savedLate x86.RegSet // already exposed when it was saved
	savedAt   [len(savedRegs)]stackOffset
}

var savedRegs = [...]x86.Reg{x86.RBX, x86.RBP, x86.R12, x86.R13, x86.R14, x86.R15}

func entryFrame() frame {
	return frame{reached: true, rbp: nowhere, savedAt: [...]stackOffset{nowhere, nowhere, nowhere, nowhere, nowhere, nowhere}}
}

func (fr frame) meet(other frame) frame {
	if !fr.reached {
		return other
	}
	fr.rsp, fr.rbp = fr.rsp.meet(other.rsp), fr.rbp.meet(other.rbp)
	fr.dirty |= other.dirty
	fr.exposed |= other.exposed
	fr.savedLate |= other.savedLate
	for i := range fr.savedAt {
		fr.savedAt[i] = fr.savedAt[i].meet(other.savedAt[i])
	}
	return fr
}

func (fr *frame) address(m x86.Mem) stackOffset {
	switch {
	case m.Index != x86.NoReg || m.Seg != x86.NoSeg || m.Addr32:
	case m.Base == x86.RSP:
		return fr.rsp.plus(m.Disp)
	case m.Base == x86.RBP:
		return fr.rbp.plus(m.Disp)
	}
	return nowhere
}

// store notes that size bytes at an offset now hold reg, or something else if that is NoReg.
func (fr *frame) store(at stackOffset, size uint8, reg x86.Reg) {
	if at == nowhere {
		return
	}
	if at < slotSize && at.plus(int64(size)) > 0 {
		fr.rsp, fr.rbp = nowhere, nowhere // the return address has changed
	}
	for i, saved := range savedRegs {
		switch slot := fr.savedAt[i]; {
		case slot != nowhere && at < slot+slotSize && slot < at.plus(int64(size)):
			fr.savedAt[i] = nowhere
		case slot == nowhere && saved == reg && !fr.dirty.Has(reg):
			fr.savedAt[i] = at
			fr.savedLate |= fr.exposed & x86.Regs(reg)
		}
	}
}

func (fr *frame) load(at stackOffset, reg x86.Reg) {
	for i, saved := range savedRegs {
		if saved == reg && at != nowhere && fr.savedAt[i] == at {
			fr.dirty = fr.dirty.Without(reg)
			fr.exposed &^= x86.Regs(reg) &^ fr.savedLate
		}
	}
}

// computed returns the stack address that an instruction puts in its first operand.
func (fr *frame) computed(in *x86.Inst) stackOffset {
	dst, immediate := x86.Mem{Base: idiom.WholeReg(in.Args[0])}, in.Args[1].Kind == x86.KindImm
	switch {
	case dst.Base == x86.NoReg:
	case in.Op == x86.LEA:
		return fr.address(in.Mem)
	case in.Op == x86.MOV:
		return fr.address(x86.Mem{Base: idiom.WholeReg(in.Args[1])})
	case in.Op == x86.ADD && immediate:
		return fr.address(dst).plus(in.Imm)
	case in.Op == x86.SUB && immediate:
		return fr.address(dst).plus(-in.Imm)
	case in.Op == x86.AND && dst.Base == x86.RSP && fr.rsp > realigned/2:
		return realigned
	}
	return nowhere
}

func (fr *frame) step(in *x86.Inst) {
	const stackRegs = x86.RegSet(1<<x86.RSP | 1<<x86.RBP)
	fr.dirty |= in.Writes & regstate.CalleeSaved
	if (in.Reads|in.Writes)&stackRegs == 0 {
		return
	}
	dst := idiom.WholeReg(in.Args[0])
	switch growth, known := in.StackGrowth(); {
	case in.IsCall():
		fr.exposed |= regstate.CalleeSaved
	case in.Op == x86.LEAVE:
		fr.rsp = fr.rbp
		fr.pop(x86.RBP)
	case in.Op == x86.POP && dst != x86.NoReg && known:
		fr.pop(dst)
	case known && in.Writes.Has(x86.RSP) && in.Op != x86.POP && in.Op != x86.ENTER:
		if fr.rsp = fr.rsp.plus(-growth); in.Is(x86.WritesMem) {
			fr.store(fr.rsp, uint8(growth), dst)
		}
	default:
		fr.stepOther(in, dst)
	}
}

func (fr *frame) pop(reg x86.Reg) {
	fr.load(fr.rsp, reg)
	fr.rsp = fr.rsp.plus(slotSize)
	if reg == x86.RBP {
		fr.rbp = nowhere
	}
}

func (fr *frame) stepOther(in *x86.Inst, dst x86.Reg) {
	switch {
	case in.Op == x86.MOV && in.Args[1].Kind == x86.KindMem:
		fr.load(fr.address(in.Mem), dst)
	case in.Op == x86.MOV && in.Args[0].Kind == x86.KindMem:
		fr.store(fr.address(in.Mem), in.Args[0].Size, idiom.WholeReg(in.Args[1]))
	case in.Is(x86.WritesMem) && in.MemArg() >= 0:
		fr.store(fr.address(in.Mem), in.Args[in.MemArg()].Size, x86.NoReg)
	}
	value := fr.computed(in)
	if in.Writes.Has(x86.RSP) {
		fr.rsp = nowhere
	}
	if in.Writes.Has(x86.RBP) {
		fr.rbp = nowhere
	}
	if dst == x86.RSP && in.Writes.Has(dst) {
		fr.rsp = value
	} else if dst == x86.RBP && in.Writes.Has(dst) {
		fr.rbp = value
	}
}

// traceFrames follows the frame along the paths that return, and records what it is at their ends.
func (s *bodyScanner) traceFrames() {
	s.frames = reuse.Zeroed(s.frames, len(s.f.Blocks))
	s.atLabels = frame{}
	s.flowInto(0, entryFrame())
	for len(s.work) > 0 {
		b := s.pop()
		fr, block := s.frames[b], &s.f.Blocks[b]
		insts := s.f.BlockInsts(b)
		for i := range insts {
			fr.step(&insts[i])
		}
		for _, succ := range block.Succs {
			s.flowInto(succ, fr)
		}
		if block.Pad != cfg.NoBlock {
			s.flowInto(block.Pad, fr)
		}
		if block.Exit == cfg.IndirectLocal {
			s.flowIntoLabels(fr)
		} else if leaves(s.f, block) {
			s.leave(fr, block)
		}
	}
}

func (s *bodyScanner) flowInto(b cfg.BlockID, fr frame) {
	if !s.returns[b] {
		return
	}
	if merged := s.frames[b].meet(fr); merged != s.frames[b] {
		s.frames[b] = merged
		s.work = append(s.work, b)
	}
}

// flowIntoLabels follows an unresolved jump. With a frame still on the stack it cannot be a tail call.
func (s *bodyScanner) flowIntoLabels(fr frame) {
	if fr.rsp == 0 || fr.rsp == nowhere {
		s.body.clobbers |= fr.dirty
		s.body.exposed = regstate.CalleeSaved
	}
	if merged := s.atLabels.meet(fr); merged != s.atLabels {
		s.atLabels = merged
		for _, entry := range s.f.Entries {
			if entry.Kind&cfg.Label != 0 {
				s.flowInto(entry.Block, merged)
			}
		}
	}
}

func (s *bodyScanner) leave(fr frame, block *cfg.Block) {
	s.body.clobbers |= fr.dirty
	s.body.exposed |= fr.exposed
	if block.Exit != cfg.Return {
		s.body.exposed = regstate.CalleeSaved
	}
	if fr.rsp != 0 {
		// It may return to anywhere, as a switch between coroutines does.
		s.include(unknownCallee())
	}
}
