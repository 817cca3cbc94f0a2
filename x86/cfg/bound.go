package cfg

import "hoist/x86"

// indexValue names a value while walking backwards: the low bytes of a register or of memory.
type indexValue struct {
	reg  x86.Reg // NoReg for memory
	mem  x86.Mem
	size uint8
}

func operandValue(in *x86.Inst, arg int) (v indexValue, ok bool) {
	switch op := in.Args[arg]; {
	case op.Kind == x86.KindReg && op.Reg.IsGPR() && !op.High:
		return indexValue{reg: op.Reg, size: op.Size}, true
	case op.Kind == x86.KindMem:
		return indexValue{mem: in.Mem, size: op.Size}, true
	}
	return indexValue{}, false
}

func (v indexValue) samePlace(w indexValue) bool { return v.reg == w.reg && v.mem == w.mem }

func (v indexValue) changedBy(in *x86.Inst) bool {
	if v.reg != x86.NoReg {
		return in.Writes.Has(v.reg)
	}
	return in.Writes&v.mem.Regs() != 0 || in.Is(x86.WritesMem)
}

// boundSearch is the state of one path backwards from a table's load.
type boundSearch struct {
	index  indexValue
	stride uint8 // the factor by which index is still to be divided
	// branched is set from a conditional branch on this path back to the instruction that set its flags.
	branched bool
	cond     x86.Cond
	// guard, if its size is not zero, is known to be below limit. It may turn out to be the index.
	guard indexValue
	limit uint64
}

// indexBound returns a number that the index of a load is below on every path, or zero.
func (e *explorer) indexBound(load tableLoad) int {
	steps := 4 * maxChain
	limit, ok := e.boundBefore(load.node, boundSearch{index: indexValue{reg: load.index, size: wordSize}, stride: load.stride}, &steps)
	if !ok || limit >= maxTableEntries {
		return 0
	}
	return int(limit)
}

// boundBefore recurses no deeper than steps allows.
func (e *explorer) boundBefore(n nodeID, s boundSearch, steps *int) (limit uint64, ok bool) {
	if e.nodes[n].entry != 0 {
		return 0, false
	}
	for pred := range e.graph.preds(n) {
		if *steps--; *steps < 0 {
			return 0, false
		}
		path := s
		if in, edges := &e.insts[pred], &e.nodes[pred]; in.Op == x86.JCC && edges.next != edges.taken {
			path.branched, path.cond = true, in.Cond
			if edges.next == n {
				path.cond = in.Cond.Negate()
			}
		}
		bound, from := path.stepBack(&e.insts[pred])
		if ok = from == literal; from == earlier {
			bound, ok = e.boundBefore(pred, path, steps)
		}
		if !ok && path.index.size == 1 && path.stride == 1 {
			bound, ok = 1<<8, true
		}
		if !ok {
			return 0, false
		}
		limit = max(limit, bound)
	}
	return limit, ok
}

// stepBack carries the search over one instruction. The origin is literal if it finds a bound.
func (s *boundSearch) stepBack(in *x86.Inst) (limit uint64, from origin) {
	if in.IsCall() || in.Op == x86.SYSCALL {
		return 0, opaque
	}
	if s.branched && in.FlagsWritten != 0 {
		s.branched = false
		s.noteCompare(in)
	}
	guarded := s.guard.size != 0 && s.guard.samePlace(s.index)
	if s.index.changedBy(in) {
		if guarded && clearsAbove(in, s.guard.size) && s.stride == 1 {
			return s.limit, literal
		}
		if limit, from = s.redefine(in); from != earlier {
			return limit, from
		}
	}
	if s.guard.changedBy(in) {
		// The guard moves to the source of a copy.
		src, ok := operandValue(in, 1)
		copied := ok && s.guard.reg != x86.NoReg && (in.Op == x86.MOV || in.Op == x86.MOVZX) && in.Args[0].Size >= s.guard.size && !in.Args[0].High
		if src.size = min(src.size, s.guard.size); !copied {
			src = indexValue{}
		}
		s.guard = src
	}
	if s.guard.size >= s.index.size && s.guard.samePlace(s.index) && s.stride == 1 {
		return s.limit, literal
	}
	return 0, earlier
}

// noteCompare takes a comparison with a constant as the guard, unless the index has one already.
func (s *boundSearch) noteCompare(in *x86.Inst) {
	compared, ok := operandValue(in, 0)
	if !ok || in.Op != x86.CMP || in.Args[1].Kind != x86.KindImm || s.guard.size != 0 && s.guard.samePlace(s.index) {
		return
	}
	switch constant := unsignedImm(in); {
	case constant > maxTableEntries:
	case s.cond == x86.CondBE:
		s.guard, s.limit = compared, constant+1
	case s.cond == x86.CondB:
		s.guard, s.limit = compared, constant
	}
}

func unsignedImm(in *x86.Inst) uint64 {
	return uint64(in.Imm) & (^uint64(0) >> (64 - 8*in.Args[0].Size))
}

// clearsAbove reports whether an instruction leaves zeros above the low size bytes of its destination.
func clearsAbove(in *x86.Inst, size uint8) bool {
	dst := in.Args[0]
	if dst.Kind != x86.KindReg || dst.Size < 4 || in.Writes&x86.GPRs != x86.Regs(dst.Reg) {
		return false
	}
	return dst.Size <= size || in.Op == x86.MOVZX && in.Args[1].Size <= size
}

// redefine carries the index over the instruction that writes it.
func (s *boundSearch) redefine(in *x86.Inst) (limit uint64, from origin) {
	if dst := in.Args[0]; s.index.reg == x86.NoReg || dst.Reg != s.index.reg || dst.High || dst.Size < min(4, s.index.size) {
		return 0, opaque
	}
	src, isValue := operandValue(in, 1)
	switch immediate := in.Args[1].Kind == x86.KindImm; {
	case isValue && (in.Op == x86.MOV || in.Op == x86.MOVZX):
		src.size = min(src.size, s.index.size)
		s.index = src
	case in.Op == x86.LEA && in.Mem == x86.Mem{Index: in.Mem.Index, Scale: s.stride}:
		s.index.reg, s.stride = in.Mem.Index, 1
	case s.stride == 1 && immediate && (in.Op == x86.AND || in.Op == x86.MOV):
		return min(unsignedImm(in), maxTableEntries) + 1, literal
	case s.stride == 1 && in.Is(x86.ZeroIdiom):
		return 1, literal
	default:
		return 0, opaque
	}
	return 0, earlier
}
