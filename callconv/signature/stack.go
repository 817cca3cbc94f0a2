package signature

import (
	"hoist/callconv/internal/idiom"
	"hoist/regstate"
	"hoist/regstate/memssa"
	"hoist/x86"
	"hoist/x86/cfg"
)

// maxStackSlots bounds the stack parameters that are recognised.
const maxStackSlots = 1024

// frameUse is how a function uses the stack at known offsets from rsp on entry.
type frameUse struct {
	loaded      map[int64]bool // 8-byte slots that an instruction other than pop reads
	addressed   map[int64]bool // offsets whose address is computed
	stores      []frameStore
	varargSaves map[cfg.InstID]bool // stores to the register save area
}

type frameStore struct {
	inst   cfg.InstID
	offset int64
}

// frameOffset returns the offset from rsp on entry that an operand names before instruction id.
func (e *extractor) frameOffset(id cfg.InstID, mem x86.Mem) (offset int64, ok bool) {
	if !mem.Base.IsGPR() || mem.Seg != x86.NoSeg {
		return 0, false
	}
	root, offset := e.state.Split(e.state.Reg(id, mem.Base))
	return offset + mem.Disp, root == regstate.FrameBase
}

func (e *extractor) surveyFrame() {
	e.frame = frameUse{loaded: map[int64]bool{}, addressed: map[int64]bool{}}
	for i := range e.f.Insts {
		id, in := cfg.InstID(i), &e.f.Insts[i]
		if in.Op == x86.MOV && idiom.WholeReg(in.Args[1]) == x86.RSP && in.Args[0].Reg != x86.RBP {
			if offset, ok := e.frameOffset(id, x86.Mem{Base: x86.RSP}); ok {
				e.frame.addressed[offset] = true
			}
		}
		if arg := in.MemArg(); arg >= 0 && in.Op != x86.NOP {
			if offset, ok := e.frameOffset(id, in.Mem); ok {
				e.surveyOperand(id, offset, int64(in.Args[arg].Size))
			}
		}
	}
}

func (e *extractor) surveyOperand(id cfg.InstID, offset, size int64) {
	in := &e.f.Insts[id]
	switch {
	case in.Op == x86.LEA || in.Mem.Index != x86.NoReg:
		e.frame.addressed[offset], size = true, 1
	case in.Is(x86.ReadsMem):
		for slot := offset &^ (slotSize - 1); slot < offset+size; slot += slotSize {
			e.frame.loaded[slot] = true
		}
	default:
		e.frame.stores = append(e.frame.stores, frameStore{id, offset})
	}
	// Only rsp and a frame pointer are trusted: a pointer into a local array may be biased past the frame.
	trusted := in.Mem.Index == x86.NoReg && (in.Op != x86.LEA || !e.realignsStack(id))
	if slots := (offset + size - 1) / slotSize; trusted && slots <= maxStackSlots {
		e.stackReads = max(e.stackReads, int(slots))
	}
}

// realignsStack recognises the "lea r10, [rsp+8]" with which gcc keeps a pointer to the arguments.
func (e *extractor) realignsStack(id cfg.InstID) bool {
	return int(id)+1 < len(e.f.Insts) && e.f.Insts[id+1].Op == x86.AND && e.f.Insts[id+1].Args[0].Reg == x86.RSP
}

// isPadding reports whether a push only aligns the stack, in a prologue or above the arguments of
// a call. The value of its register is then undefined.
func (e *extractor) isPadding(push *memssa.Access) bool {
	offset, known := e.frameOffset(push.Inst, x86.Mem{Base: x86.RSP, Disp: -slotSize})
	if !known || e.frame.loaded[offset] || e.frame.addressed[offset] {
		return false
	}
	if def := push.Defining(); def.Inst != cfg.NoInst {
		return e.f.Insts[def.Inst].IsCall() && push.Var.Reg() != x86.RAX && !e.pushesPair(push.Inst)
	}
	// Nothing but padding is pushed from rax untouched. Any other register may be a parameter that
	// is passed on, which a call must then follow.
	if push.Var.Reg() == x86.RAX && push.Defining().Kind == memssa.LiveOnEntry {
		return true
	}
	block := &e.f.Blocks[push.Block]
	for id := push.Inst + 1; id < block.End; id++ {
		if site, ok := e.siteAt[id]; ok {
			return !e.isPopped(&e.sites[site], offset)
		}
	}
	return true
}

// pushesPair recognises "push rdx; push rax", which passes on a result of two registers.
func (e *extractor) pushesPair(id cfg.InstID) bool {
	if int(id)+1 >= len(e.f.Insts) {
		return false
	}
	next := &e.f.Insts[id+1]
	return e.f.Insts[id].Args[0].Reg == x86.RDX && next.Op == x86.PUSH && next.Args[0].Reg == x86.RAX
}

// isPopped reports whether the slot at offset is deallocated soon after a call, as an argument's is.
// The two slots below the return address are deallocated by any epilogue.
func (e *extractor) isPopped(s *site, offset int64) bool {
	rsp, _ := e.frameOffset(s.inst, x86.Mem{Base: x86.RSP})
	if int(s.inst)+1 >= len(e.f.Insts) || offset < rsp {
		return false
	}
	for id := s.inst + 1; id < min(s.inst+8, cfg.InstID(len(e.f.Insts))); id++ {
		if after, ok := e.frameOffset(id, x86.Mem{Base: x86.RSP}); ok && after > offset {
			return offset+slotSize < -slotSize
		}
	}
	return false
}

// outgoingSlots counts the slots from rsp up that a call's block fills and the function never reads.
func (e *extractor) outgoingSlots(s *site) int {
	rsp, base := e.state.Split(e.state.Reg(s.inst, x86.RSP))
	if s.tail {
		return 0
	}
	filled := map[int64]bool{}
	var buf [2]x86.Access
	first := e.f.Blocks[e.f.BlockOf(s.inst)].First
	for id := s.inst - 1; id >= first && !e.f.Insts[id].IsCall(); id-- {
		in := &e.f.Insts[id]
		if !in.Is(x86.WritesMem) || in.Op == x86.PUSH && e.pushesNoArgument(id) {
			continue
		}
		for _, a := range in.Accesses(buf[:0]) {
			if root, offset := e.state.Split(e.state.Address(id, a.Mem)); a.Write && root == rsp {
				for slot := offset &^ (slotSize - 1); slot < offset+int64(a.Size); slot += slotSize {
					filled[slot] = root != regstate.FrameBase && in.Op == x86.PUSH || !e.frame.loaded[slot] && !e.frame.addressed[slot]
				}
			}
		}
	}
	n := 0
	for filled[base+int64(n)*slotSize] {
		n++
	}
	return n
}

// pushesNoArgument reports whether a push saves a register or pads the stack.
func (e *extractor) pushesNoArgument(id cfg.InstID) bool {
	reg := idiom.WholeReg(e.f.Insts[id].Args[0])
	if reg == x86.NoReg {
		return false
	}
	return e.padding[id] || regstate.CalleeSaved.Has(reg) && e.entryRegIn(id, reg) == reg
}
