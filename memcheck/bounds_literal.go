package memcheck

import (
	"maps"
	"slices"

	"hoist/abi"
	"hoist/memcheck/objects"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/debuginfo"
)

// Code that is not optimised computes each address afresh, within one block, from a pointer of the source.
//
//	mov  rdx, [rbp-24]      ; char *p, the anchor
//	mov  rax, [rbp-8]       ; size_t i
//	add  rax, rdx
//	mov  [rax], cl

// An anchor is the pointer from which such code has computed an address.
type anchor struct {
	kind    anchorKind
	spot    spot           // the address itself if it is fixed, or that of the variable
	load    cfg.InstID     // which read the pointer from memory
	value   regstate.Value // of the pointer; Zero if no register has held it
	indexed bool           // something that varies was added
	offset  int64          // the constants that were added
}

type anchorKind uint8

// The kinds, from the least evidence of a pointer to the most.
const (
	noAnchor anchorKind = iota
	loadedAnchor
	variableAnchor
	fixedAnchor
	rivalAnchors
)

// plus returns the anchor of a sum.
func (a anchor) plus(b anchor) anchor {
	switch {
	case a.kind < b.kind:
		return b.plus(a)
	case b.kind > loadedAnchor || b.kind == a.kind && a.kind != noAnchor:
		a.kind = rivalAnchors
	}
	a.indexed = true
	return a
}

// anchorOfOperand follows the registers of an operand back through the block.
func (bd *bounder) anchorOfOperand(id cfg.InstID, m x86.Mem, depth int) (a anchor) {
	switch at, fixed := bd.spotOf(bd.state.Address(id, x86.Mem{Base: m.Base, Disp: m.Disp})); {
	case fixed && (m.Base == x86.RBP || m.Base == x86.RIP || m.Base == x86.NoReg):
		a = anchor{kind: fixedAnchor, spot: at}
	case m.Base.IsGPR():
		a = bd.anchorOfRegister(id, m.Base, depth)
		a.offset += m.Disp
	}
	if m.Index.IsGPR() && m.Scale == 1 {
		return a.plus(bd.anchorOfRegister(id, m.Index, depth))
	}
	a.indexed = a.indexed || m.Index != x86.NoReg
	return a
}

func (bd *bounder) anchorOfRegister(id cfg.InstID, r x86.Reg, depth int) anchor {
	const maxDepth, maxDistance = 8, 64
	first := max(bd.fn.Blocks[bd.fn.BlockOf(id)].First, id-maxDistance)
	for id--; id >= first && !bd.fn.Insts[id].Writes.Has(r) && !bd.fn.Insts[id].IsCall(); {
		id--
	}
	if r == x86.RBP || r == x86.RSP {
		return anchor{kind: rivalAnchors}
	}
	if id < first || depth == maxDepth || bd.fn.Insts[id].Args[0].Reg != r && !bd.fn.Insts[id].IsCall() {
		return anchor{}
	}
	switch in := &bd.fn.Insts[id]; {
	case in.IsCall() && r == x86.RAX:
		return anchor{kind: loadedAnchor, load: id, value: bd.state.Reg(id+1, r)}
	case in.IsCall():
	case in.Op == x86.MOV && in.Args[1].Kind == x86.KindImm:
		return bd.anchorOfOperand(id, x86.Mem{Disp: in.Imm}, depth+1)
	case in.Args[0].Size != 8:
	case in.Op == x86.LEA:
		return bd.anchorOfOperand(id, in.Mem, depth+1)
	case in.Op == x86.MOV:
		return bd.anchorOfSource(id, depth+1)
	case in.Op == x86.ADD || in.Op == x86.SUB:
		a := bd.anchorOfRegister(id, r, depth+1)
		switch other := bd.anchorOfSource(id, depth+1); {
		case in.Op == x86.SUB && other.kind > loadedAnchor:
			a.kind = rivalAnchors
		case in.Op == x86.ADD && (in.Args[1].Kind != x86.KindImm || other.kind != noAnchor):
			return a.plus(other)
		case in.Args[1].Kind != x86.KindImm:
			a.indexed = true
		case in.Op == x86.ADD:
			a.offset += in.Imm
		default:
			a.offset -= in.Imm
		}
		return a
	}
	return anchor{}
}

// anchorOfSource returns the anchor of an instruction's second operand.
func (bd *bounder) anchorOfSource(id cfg.InstID, depth int) anchor {
	in := &bd.fn.Insts[id]
	switch source := in.Args[1]; {
	case source.Kind == x86.KindImm:
		return bd.anchorOfOperand(id, x86.Mem{Disp: in.Imm}, depth)
	case source.Kind == x86.KindReg && source.Reg.IsGPR():
		return bd.anchorOfRegister(id, source.Reg, depth)
	case source.Kind != x86.KindMem || in.Mem.Seg != x86.NoSeg:
		return anchor{}
	}
	a := anchor{kind: loadedAnchor, load: id}
	if in.Op == x86.MOV {
		a.value = bd.state.Reg(id+1, in.Args[0].Reg)
	}
	if slot, isSlot := bd.slotOf(id); isSlot {
		if v, named := bd.frame.Scalars[slot]; named && v.Shape != debuginfo.Pointer {
			return anchor{}
		} else if named {
			a.kind, a.spot = variableAnchor, spot{true, slot}
		}
	}
	return a
}

// slotOf returns the place in the frame that an instruction's operand names through rbp.
func (bd *bounder) slotOf(id cfg.InstID) (offset int64, ok bool) {
	if in := &bd.fn.Insts[id]; in.MemArg() >= 0 && in.Mem.Base == x86.RBP && in.Mem.Index == x86.NoReg {
		return objects.Offset(&bd.state, bd.state.Address(id, in.Mem))
	}
	return 0, false
}

// boundLiteral reports whether it has dealt with an access. It notes the variables that it tracks.
func (bd *bounder) boundLiteral(i int32, a x86.Access, tracked map[int64]bool) bool {
	id := bd.sites[i].inst
	from := bd.anchorOfOperand(id, a.Mem, 0)
	switch from.kind {
	case fixedAnchor:
		return (from.indexed || from.offset != 0) && bd.boundFromFixed(i, a, from)
	case noAnchor, rivalAnchors:
		return false
	}
	v := bd.frame.Scalars[from.spot.at]
	strays := from.indexed || v.Pointee != 0 && (from.offset < 0 || from.offset+int64(a.Size) > v.Pointee)
	if from.kind == variableAnchor && !v.Escapes && (strays || bd.isStepped(from.spot.at)) && !bd.isAssigned(from.spot.at, from.load, id) {
		if variable, ok := bd.express(id, bd.valueOf(from.spot)); ok {
			by := abi.Tracked
			if bd.isBiased(from.spot.at) {
				by = abi.Biased
			}
			bd.addFor(by, i, a, variable)
			tracked[from.spot.at] = true
			return true
		}
	}
	if pointer, ok := bd.expressAnchor(from, i); ok && strays {
		bd.addFor(abi.Derived, i, a, pointer)
	} else if !v.Parameter && bd.plan.Accesses[i].Descriptor.Space == regstate.Unknown {
		// A callee's frame hides one that its argument points into, so parameters are not worth the test.
		bd.addFor(abi.Live, i, a, Expr{})
	}
	return true
}

func (bd *bounder) expressAnchor(from anchor, i int32) (Expr, bool) {
	s := &bd.sites[i]
	if from.value == regstate.Zero {
		return Expr{}, false
	}
	if pointer, ok := bd.express(s.inst, from.value); ok {
		return pointer, true
	}
	// The register that held it has mostly had the index added, which another may still hold.
	index := bd.state.Collapse(bd.state.Expand(s.addr).Plus(bd.state.Expand(from.value), -1))
	added, ok := bd.express(s.inst, index)
	pointer := regstate.ExprOf(s.mem)
	pointer.Terms, pointer.Const = append(pointer.Terms, added.Times(-1).Terms...), pointer.Const-added.Const
	return pointer, ok && !slices.ContainsFunc(added.Terms, func(t Term) bool { return t.Reg == x86.RIP })
}

// boundFromFixed trusts the address that the code starts from. An array that is named in the operand is beyond
// doubt for gcc. Any other address may be the end of the object before.
func (bd *bounder) boundFromFixed(i int32, a x86.Access, from anchor) bool {
	s, list := &bd.sites[i], bd.listOf(from.spot)
	r := list.RegionAt(from.spot.at)
	switch clang := bd.frame.Toolchain == debuginfo.Clang; {
	case r.Part != abi.InObject || list.Objects[r.Index].Kind >= abi.Canary || clang && bd.mayBeCombined(s.block):
		return false
	case a.Mem.Base == x86.RBP && (!clang || bd.isWidened(s)):
		bd.boundByRegion(abi.Named, i, a, from.spot)
	case r.Low == from.spot.at:
		bd.boundByRegion(abi.Derived, i, a, from.spot)
	default:
		return false
	}
	return true
}

// isWidened reports whether a site's index is an int. clang folds constants only into one of 64 bits.
func (bd *bounder) isWidened(s *site) bool {
	def := bd.state.Reaching(s.inst, s.mem.Index).Inst
	return def != cfg.NoInst && (bd.fn.Insts[def].Op == x86.MOVSXD || bd.fn.Insts[def].Op == x86.CDQE)
}

// mayBeCombined reports whether a block ends in a call with a landing pad, or in the subtraction of a switch.
// LLVM gives such blocks to its optimising selector at any level, which folds constants.
func (bd *bounder) mayBeCombined(b cfg.BlockID) bool {
	block := &bd.fn.Blocks[b]
	for id := block.Last(); id >= block.First && bd.fn.Insts[block.Last()].Op == x86.JCC; id-- {
		if in := &bd.fn.Insts[id]; in.FlagsWritten != 0 {
			return in.Op == x86.SUB || in.Op == x86.TEST && in.Args[0] == in.Args[1]
		}
	}
	return block.Pad != cfg.NoBlock
}

// A store is what an instruction does to a variable.
type store uint8

const (
	noStore store = iota
	step          // p += constant
	assignment
)

func (bd *bounder) storeTo(variable int64, id cfg.InstID) store {
	in := &bd.fn.Insts[id]
	if !in.Is(x86.WritesMem) {
		return noStore
	}
	switch slot, isSlot := bd.slotOf(id); {
	case !isSlot || in.MemArg() != 0 || in.Op == x86.PUSH || in.IsCall() || slot >= variable+8 || slot+int64(in.Args[0].Size) <= variable:
		return noStore
	case slot != variable:
	case (in.Op == x86.ADD || in.Op == x86.SUB) && in.Args[1].Kind == x86.KindImm:
		return step
	case in.Op == x86.MOV && in.Args[1].Reg.IsGPR():
		if from := bd.anchorOfSource(id, 0); from.kind == variableAnchor && from.spot.at == variable && !from.indexed && !bd.isWritten(variable, from.load, id) {
			return step
		}
	}
	return assignment
}

func (bd *bounder) isWritten(variable int64, from, to cfg.InstID) bool {
	for id := from; id < to; id++ {
		if slot, isSlot := bd.slotOf(id); isSlot && slot == variable && bd.fn.Insts[id].Is(x86.WritesMem) {
			return true
		}
	}
	return false
}

func (bd *bounder) isAssigned(variable int64, from, to cfg.InstID) bool {
	for id := from; id < to; id++ {
		if bd.storeTo(variable, id) == assignment {
			return true
		}
	}
	return false
}

func (bd *bounder) isStepped(variable int64) bool {
	return slices.ContainsFunc(bd.storesTo(variable), func(id cfg.InstID) bool { return bd.storeTo(variable, id) == step })
}

// isBiased reports whether a variable may be given a pointer less something, as by a -= 1 + rows.
func (bd *bounder) isBiased(variable int64) bool {
	return slices.ContainsFunc(bd.storesTo(variable), func(id cfg.InstID) bool {
		switch in := &bd.fn.Insts[id]; {
		case bd.storeTo(variable, id) == noStore:
			return false
		case in.Op == x86.MOV:
			from := bd.anchorOfSource(id, 0)
			return from.indexed || from.offset < 0
		default:
			return in.Op != x86.ADD || in.Args[1].Kind != x86.KindImm || in.Imm < 0
		}
	})
}

// storesTo returns the instructions that write a variable, or the words around it.
func (bd *bounder) storesTo(variable int64) []cfg.InstID {
	if bd.stores == nil {
		bd.stores = map[int64][]cfg.InstID{}
		for id := range cfg.InstID(len(bd.fn.Insts)) {
			if slot, isSlot := bd.slotOf(id); isSlot && bd.fn.Insts[id].Is(x86.WritesMem) {
				for word := slot &^ 7; word < slot+int64(bd.fn.Insts[id].Args[0].Size); word += 8 {
					bd.stores[word] = append(bd.stores[word], id)
				}
			}
		}
	}
	return bd.stores[variable&^7]
}

// noteAssignments tells the runtime whenever a tracked variable may come to point to another object.
func (bd *bounder) noteAssignments(tracked map[int64]bool) {
	for _, variable := range slices.Sorted(maps.Keys(tracked)) {
		for _, id := range bd.storesTo(variable) {
			if bd.storeTo(variable, id) != assignment {
				continue
			}
			in, value := &bd.fn.Insts[id], Expr{}
			if in.Op == x86.MOV && in.Args[1].Reg.IsGPR() && in.Args[1].Size == 8 {
				value = registerExpr(in.Args[1].Reg, 0)
			}
			address, _ := bd.express(id, bd.valueOf(spot{true, variable}))
			bd.add(abi.Assigned, id, value, address)
		}
	}
}
