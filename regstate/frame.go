package regstate

import (
	"math"
	"slices"

	"hoist/internal/reuse"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/unwind"
)

// A slot is promoted to a variable if it is read as an integer and its address does not escape.
//
// A binary does not say where the objects in a frame end. An address that escapes is taken to
// expose everything above it to any store, and the whole frame to any callee.

// area tells the two parts of a frame apart: one at known offsets from FrameBase, and one below
// the place where the function rounds rsp down.
type area uint8

const (
	entryArea area = iota
	alignedArea
	numAreas
)

// slot is some bytes of the frame.
type slot struct {
	offset int64
	size   int32
	area   area
}

func (a slot) overlaps(b slot) bool {
	return a.area == b.area && a.offset < b.offset+int64(b.size) && b.offset < a.offset+int64(a.size)
}

// slotUse is a read or a write of a slot, found before any is promoted.
type slotUse struct {
	slot
	block cfg.BlockID
}

type frame struct {
	slots        []slot   // the promoted ones
	slotsWritten []varSet // by block
	alignedBase  Value    // the base of alignedArea, or Zero

	reads, stores []slotUse
	lowestEscape  [numAreas]int64

	rows     unwind.Rows
	rowsOf   *unwind.FDE
	accesses []x86.Access
}

const noEscape = math.MaxInt64

func (s *State) resetFrame() {
	s.slots, s.rowsOf = s.slots[:0], nil
	s.slotsWritten = reuse.Zeroed(s.slotsWritten, len(s.Func.Blocks))
}

// startFrame prepares for a sweep over the blocks.
func (s *State) startFrame() {
	s.alignedBase = Zero
	if len(s.slots) == 0 {
		s.reads, s.stores = s.reads[:0], s.stores[:0]
		s.lowestEscape = [numAreas]int64{noEscape, noEscape}
	}
}

// frameAtEntry says which register points into the frame at an entry, and where. Away from the
// function's start, only the unwind tables know.
func (s *State) frameAtEntry(b cfg.BlockID) (v Var, offset int64, ok bool) {
	if b == 0 {
		return rsp, 0, true
	}
	addr := s.Func.BlockAddr(b)
	part := s.Func.PartAt(addr)
	if part == nil || part.FDE == nil {
		return 0, 0, false
	}
	if s.rowsOf != part.FDE {
		rows, err := part.FDE.AppendRows(s.rows[:0])
		if err != nil {
			rows = nil
		}
		s.rows, s.rowsOf = rows, part.FDE
	}
	row := s.rows.At(addr)
	if row == nil || row.CFA.Kind != unwind.Register {
		return 0, 0, false
	}
	offset = 8 - int64(row.CFA.Offset)
	if row.CFA.Reg == unwind.RBP {
		return rbp, offset, true
	}
	return rsp, offset, row.CFA.Reg == unwind.RSP
}

// noteRealignment recognises "and rsp, -n".
func (s *State) noteRealignment(v Value) {
	if n := &s.nodes[v]; n.Op == OpAnd && s.nodes[n.Base].Root == FrameBase {
		s.alignedBase = v
	}
}

// slotAt returns the bytes at addr, if they lie at a known place in the frame.
func (s *State) slotAt(addr Value, size int) (slot, bool) {
	root, offset := s.Split(addr)
	if root == FrameBase {
		return slot{offset, int32(size), entryArea}, true
	}
	return slot{offset, int32(size), alignedArea}, root == s.alignedBase && root != Zero
}

// slotNamed is slotAt for an operand of the current instruction.
func (e *evaluator) slotNamed(mem x86.Mem, size int) (slot, bool) {
	if !mem.Base.IsGPR() || mem.Index != x86.NoReg || mem.Seg != x86.NoSeg || mem.Addr32 {
		return slot{}, false
	}
	at, ok := e.slotAt(e.Reg(e.id, mem.Base), size)
	at.offset += mem.Disp
	return at, ok
}

// slotOperand returns the index of the promoted slot that is the memory operand, or -1.
func (e *evaluator) slotOperand(size uint8) int {
	if len(e.slots) > 0 {
		if at, ok := e.slotNamed(e.inst.Mem, int(size)); ok {
			return slices.Index(e.slots, at)
		}
	}
	return -1
}

func (e *evaluator) readSlot(i int) Value {
	v := &e.vars[numRegs+i]
	if *v == unnamed {
		*v = e.opaque(math.MaxUint64, uint8(e.slots[i].size))
	}
	return *v
}

func (s *State) overlapping(at slot) (set varSet) {
	for i, promoted := range s.slots {
		if promoted.overlaps(at) {
			set |= 1 << (numRegs + i)
		}
	}
	return set
}

// forgetSlots drops the values of the slots that the instruction may have changed in a way that
// compute did not model.
func (e *evaluator) forgetSlots() {
	var lost varSet
	if e.inst.IsCall() || EntersKernel(e.inst) {
		if e.FrameEscapes() {
			lost = allVars
		}
	} else if e.inst.Is(x86.WritesMem) {
		e.accesses = e.inst.Accesses(e.accesses[:0])
		for i := range e.accesses {
			lost |= e.slotsHit(&e.accesses[i])
		}
	}
	lost = lost &^ e.defined >> numRegs
	for i := numRegs; lost != 0 && i < len(e.vars); i, lost = i+1, lost>>1 {
		if lost&1 != 0 {
			e.vars[i] = unnamed
		}
	}
}

func (e *evaluator) slotsHit(a *x86.Access) varSet {
	if !a.Write {
		return 0
	}
	at, known := e.slotNamed(a.Mem, a.Size)
	switch {
	case known && (a.Shape == x86.Plain || a.Shape == x86.Masked || a.Shape == x86.Compressed):
		return e.overlapping(at)
	case known || a.Mem.Base == x86.RSP && a.Mem.Index == x86.NoReg:
		return allVars
	}
	return 0
}

// survey records how the instruction uses the frame.
func (e *evaluator) survey() {
	in := e.inst
	for _, r := range [...]x86.Reg{x86.RSP, x86.RBP} {
		if in.Reads.Has(r) {
			if at, ok := e.slotAt(e.Reg(e.id, r), 0); ok {
				e.surveyUse(r, at)
			}
		}
	}
}

// surveyUse is survey for an instruction that reads r, which points to the frame at base.
func (e *evaluator) surveyUse(r x86.Reg, base slot) {
	in := e.inst
	escape := func(offset int64) {
		e.lowestEscape[base.area] = min(e.lowestEscape[base.area], offset)
	}
	dest := in.Args[0].Reg
	if arg := in.MemArg(); arg >= 0 && in.Mem.Regs().Has(r) {
		size := in.Args[arg].Size
		use := slotUse{slot{base.offset + in.Mem.Disp, int32(size), base.area}, e.block}
		switch {
		case in.Op == x86.LEA && dest == x86.RSP || in.Op == x86.NOP:
		case in.Op == x86.LEA || in.Mem.Index != x86.NoReg:
			escape(use.offset)
		case arg == 0 && in.Is(x86.WritesMem) && in.Op != x86.PUSH && !in.IsCall():
			e.stores = append(e.stores, use)
		case (size == 4 || size == 8) && (dest.IsGPR() || in.Op == x86.CMP):
			e.reads = append(e.reads, use)
		}
	}
	for i, op := range in.Args {
		copied := op.Kind == x86.KindReg && op.Reg == r && (i > 0 || in.Op == x86.PUSH)
		if copied && in.Op != x86.CMP && (dest != x86.RSP || i == 0) && !e.setsFramePointer(base) {
			escape(base.offset)
		}
	}
}

// setsFramePointer recognises the "mov rbp, rsp" of a prologue.
func (e *evaluator) setsFramePointer(at slot) bool {
	if e.inst.Op != x86.MOV || e.inst.Args[0].Reg != x86.RBP {
		return false
	}
	if at.area == entryArea && at.offset == -8 {
		return true
	}
	return e.id > 0 && e.Func.Insts[e.id-1].Op == x86.PUSH && e.Func.Insts[e.id-1].Args[0].Reg == x86.RBP
}

// promoteSlots chooses the slots to track, deepest loops first, and reports whether there are any.
func (s *State) promoteSlots() bool {
	slices.SortStableFunc(s.reads, func(a, b slotUse) int { return s.loopDepth(b.block) - s.loopDepth(a.block) })
	for _, use := range s.reads {
		private := use.offset+int64(use.size) <= s.lowestEscape[use.area]
		if private && len(s.slots) < maxVars-numRegs && !slices.Contains(s.slots, use.slot) {
			s.slots = append(s.slots, use.slot)
		}
	}
	if len(s.slots) == 0 {
		return false
	}
	for _, use := range s.stores {
		s.slotsWritten[use.block] |= s.overlapping(use.slot)
	}
	if s.FrameEscapes() {
		for b := range s.Func.Blocks {
			for id := s.Func.Blocks[b].First; id < s.Func.Blocks[b].End; id++ {
				if in := &s.Func.Insts[id]; in.IsCall() || EntersKernel(in) {
					s.slotsWritten[b] = allVars &^ varsOf(x86.GPRs)
				}
			}
		}
	}
	return true
}

// loopDepth returns the number of loops around a block.
func (s *State) loopDepth(b cfg.BlockID) int {
	if loop := s.Loops.Of[b]; loop != cfg.NoLoop {
		return int(s.Loops.Loops[loop].Depth)
	}
	return 0
}

// Private reports whether addr lies in a part of the frame to which nothing else has a pointer.
func (s *State) Private(addr Value) bool {
	at, ok := s.slotAt(addr, 0)
	return ok && at.offset < s.lowestEscape[at.area]
}

// FrameEscapes reports whether a callee may hold a pointer into the frame, and so change any slot.
func (s *State) FrameEscapes() bool { return s.lowestEscape != [numAreas]int64{noEscape, noEscape} }

// Slots returns the promoted slots that lie at known offsets from FrameBase.
func (s *State) Slots() (slots []Descriptor) {
	for _, at := range s.slots {
		if at.area == entryArea {
			d := s.Describe(s.Number(Linear{Base: FrameBase, Const: at.offset}))
			d.Size = at.size
			slots = append(slots, d)
		}
	}
	return slots
}
