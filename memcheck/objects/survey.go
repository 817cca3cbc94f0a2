package objects

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/unwind"
)

// returnAddressSize is how far regstate.FrameBase lies below the CFA.
const returnAddressSize = 8

// Offset returns the distance of a value from the CFA, if that is constant.
func Offset(state *regstate.State, v regstate.Value) (int64, bool) {
	root, offset := state.Split(v)
	return offset - returnAddressSize, root == regstate.FrameBase
}

// AddressAt is the inverse of Offset.
func AddressAt(state *regstate.State, offset int64) regstate.Value {
	return state.Number(regstate.Linear{Base: regstate.FrameBase, Const: offset + returnAddressSize})
}

// A use is an operand that names the frame through rsp or rbp. One of no size only computes an address.
type use struct {
	offset, size int64
	byRBP        bool
}

// A survey is what a function's code shows of its frame. Offsets count from the CFA.
type survey struct {
	uses []use // by offset, each once

	saved        int64 // the offset of the lowest saved register, or else of the return address
	framePointer bool  // rbp holds the CFA less 16
	canary       int64 // 0 if there is none
	bottom       int64 // rsp after the prologue; 0 if that is in doubt
	lowest       int64 // the least rsp that is constant

	calls, realigns, grows bool
}

// surveyFrame fails for code that does not start as a function does, such as a cold part with no known owner.
func surveyFrame(state *regstate.State) (s survey, ok bool) {
	fn := state.Func
	if !s.readUnwindTables(fn) {
		return s, false
	}
	s.bottom, s.lowest = s.saved, s.saved
	for _, block := range fn.Blocks {
		for id := block.First; id < block.End; id++ {
			s.noteOperands(state, id)
			if s.calls = s.calls || fn.Insts[id].IsCall(); id < block.Last() && fn.Insts[id].Writes.Has(x86.RSP) {
				s.noteStackPointer(state, id, state.Reg(id+1, x86.RSP))
			}
		}
		if fn.Insts[block.Last()].Writes.Has(x86.RSP) && block.Exit == cfg.NoExit {
			s.noteStackPointer(state, block.Last(), state.AtEnd(fn.BlockOf(block.First))[regstate.VarOf(x86.RSP)])
		}
	}
	slices.SortFunc(s.uses, func(a, b use) int { return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.size, b.size)) })
	s.uses = slices.Compact(s.uses)
	return s, true
}

func (s *survey) readUnwindTables(fn *cfg.Func) bool {
	fde := fn.Parts[0].FDE
	return fde != nil && fde.Start == fn.Entry && fde.WithRows(s.readRows)
}

func (s *survey) readRows(rows unwind.Rows) bool {
	if entry := unwind.EntryRow(); len(rows) == 0 || rows[0].CFA != entry.CFA || rows[0].Regs[unwind.RIP] != entry.Regs[unwind.RIP] {
		return false
	}
	var slots uint64 // bit n stands for the word 8n below the CFA
	for i := range rows {
		for _, rule := range rows[i].Regs {
			if rule.Kind == unwind.Offset && rule.Offset < 0 && rule.Offset%8 == 0 {
				slots |= 1 << (-rule.Offset / 8)
			}
		}
		s.framePointer = s.framePointer || rows[i].CFA == unwind.Rule{Kind: unwind.Register, Reg: unwind.RBP, Offset: 16}
	}
	for slots>>(1-s.saved/8)&1 != 0 {
		s.saved -= 8
	}
	return true
}

func (s *survey) noteStackPointer(state *regstate.State, id cfg.InstID, after regstate.Value) {
	const probedStep = 4096 // a prologue that probes each page takes several
	from, wasFixed := Offset(state, state.Reg(id, x86.RSP))
	to, isFixed := Offset(state, after)
	switch {
	case !isFixed:
		s.grows, s.realigns = true, s.realigns || state.Func.Insts[id].Op == x86.AND
		return
	case !wasFixed || from != s.saved || to >= from:
	case from-to != probedStep && (s.bottom == s.saved || s.bottom == to):
		s.bottom = to
	default:
		s.bottom = 0
	}
	s.lowest = min(s.lowest, to)
}

func (s *survey) noteOperands(state *regstate.State, id cfg.InstID) {
	in := &state.Func.Insts[id]
	if in.Op == x86.MOV && in.Args[1].Reg == x86.RSP && in.Args[0].Reg != x86.RBP {
		if offset, fixed := Offset(state, state.Reg(id, x86.RSP)); fixed {
			s.uses = append(s.uses, use{offset: offset})
		}
	}
	arg := in.MemArg()
	if arg < 0 || in.Mem.Base != x86.RSP && in.Mem.Base != x86.RBP || in.Op == x86.NOP {
		return
	}
	base, fixed := Offset(state, state.Reg(id, in.Mem.Base))
	if !fixed {
		return
	}
	u := use{offset: base + in.Mem.Disp, byRBP: in.Mem.Base == x86.RBP}
	if in.HasAccess() && in.Mem.Index == x86.NoReg {
		u.size = int64(max(in.Args[arg].Size, 1))
	}
	if s.uses = append(s.uses, u); StoresCanary(state, id) && u.size == 8 {
		s.canary = u.offset
	}
}

// StoresCanary reports whether an instruction stores the stack protector's word, which lies at fs:0x28.
func StoresCanary(state *regstate.State, id cfg.InstID) bool {
	in := &state.Func.Insts[id]
	if in.Op != x86.MOV || in.MemArg() != 0 || !in.Args[1].Reg.IsGPR() {
		return false
	}
	n := state.Node(state.Reg(id, in.Args[1].Reg))
	return n.Op == regstate.OpLoad && state.Linear(n.Base) == regstate.Linear{Base: regstate.ThreadPointer, Const: 0x28}
}

// firstUse returns the least offset from low up to high that some of the uses touch, or else high.
func (s *survey) firstUse(low, high int64, counts func(use) bool) int64 {
	const widest = math.MaxUint8
	first := sort.Search(len(s.uses), func(i int) bool { return s.uses[i].offset >= low-widest })
	for _, u := range s.uses[first:] {
		if u.offset >= high {
			break
		}
		if u.offset+max(u.size, 1) > low && counts(u) {
			return max(u.offset, low)
		}
	}
	return high
}

func anyUse(use) bool { return true }

func (s *survey) takesAddress(offset int64) bool {
	return s.firstUse(offset, offset+1, func(u use) bool { return u.size == 0 }) == offset
}
