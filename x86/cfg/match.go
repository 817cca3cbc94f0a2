package cfg

import (
	"slices"

	"hoist/x86"
)

// maxChain is how many instructions may lie between two steps of a jump through a table.
const maxChain = 48

// matchJump recognises the instructions that lead from a table to a jump:
//
//	jmp [table + index*8]
//
//	mov r, [table + index*8]
//	jmp r
//
//	movsxd r, [table + index*4]    or    mov eax, [table + index*4]; cdqe
//	add r, base                    or    add base, r    or    lea r, [r + base]
//	jmp r
//
//	add base, [table + index*8]    or    mov r, [table + index*8] and a sum as above
//	jmp base
//
// Several loads may share a jump. It returns them all, or none if any way to the jump is of another form.
func (e *explorer) matchJump(jump nodeID) []tableLoad {
	defs := []nodeID{jump}
	if target := e.insts[jump].Args[0]; target.Kind == x86.KindReg {
		defs = e.privateDefs(jump, target.Reg)
	}
	loads := make([]tableLoad, len(defs))
	for i, def := range defs {
		var ok bool
		if loads[i], ok = e.matchTarget(def); !ok || loads[i].shape != loads[0].shape {
			return nil
		}
	}
	return loads
}

// matchTarget matches the instruction that produces a jump's target.
func (e *explorer) matchTarget(def nodeID) (tableLoad, bool) {
	switch in := &e.insts[def]; {
	case in.Args[0].Size != wordSize:
		return tableLoad{}, false
	case in.Flow == x86.IndirectJump, in.Op == x86.MOV && in.Args[1].Kind == x86.KindMem:
		return e.matchLoad(def, Absolute64, 0)
	case in.Op == x86.ADD && in.Args[1].Kind == x86.KindImm && !e.img.PositionIndependent():
		return e.matchOffset(def, in.Args[0].Reg, x86.Addr(in.Imm))
	case in.Op == x86.LEA && in.Mem.Base.IsGPR() && in.Mem.Index == x86.NoReg && !e.img.PositionIndependent():
		return e.matchOffset(def, in.Mem.Base, x86.Addr(in.Mem.Disp))
	case in.Op == x86.ADD && in.Args[1].Kind == x86.KindMem:
		if base, ok := e.constantBefore(def, in.Args[0].Reg); ok {
			return e.matchLoad(def, Relative64, base)
		}
		return tableLoad{}, false
	}
	a, b, isSum := summands(&e.insts[def])
	if !isSum {
		return tableLoad{}, false
	}
	for range 2 {
		if e.entryLoad(def, a) != noNode {
			if base, ok := e.constantBefore(def, b); ok {
				return e.matchOffset(def, a, base)
			}
		}
		a, b = b, a
	}
	return tableLoad{}, false
}

// summands returns the two registers of which an instruction makes the 64-bit sum.
func summands(in *x86.Inst) (a, b x86.Reg, isSum bool) {
	switch {
	case in.Args[0].Kind != x86.KindReg || in.Args[0].Size != wordSize:
	case in.Op == x86.ADD && in.Args[1].Kind == x86.KindReg:
		return in.Args[0].Reg, in.Args[1].Reg, true
	case in.Op == x86.LEA && in.Mem.Scale == 1 && in.Mem.Disp == 0 && in.Mem.Base.IsGPR() && !in.Mem.Addr32:
		return in.Mem.Base, in.Mem.Index, true
	}
	return x86.NoReg, x86.NoReg, false
}

// matchOffset matches the sum of a base and an entry in a register.
func (e *explorer) matchOffset(sum nodeID, entry x86.Reg, base x86.Addr) (tableLoad, bool) {
	switch load := e.entryLoad(sum, entry); {
	case load == noNode:
		return tableLoad{}, false
	case e.insts[load].Args[1].Size == wordSize:
		return e.matchLoad(load, Relative64, base)
	default:
		return e.matchLoad(load, Relative32, base)
	}
}

// entryLoad returns the load of the word, or of the signed 32-bit value, that sum reads from a register, or noNode.
func (e *explorer) entryLoad(sum nodeID, entry x86.Reg) nodeID {
	def := e.soleDef(sum, entry)
	extended := def != noNode && (e.insts[def].Op == x86.CDQE || e.insts[def].Op == x86.MOVSXD && e.insts[def].Args[1].Reg == entry)
	if extended {
		def = e.soleDef(def, entry)
	}
	if def == noNode {
		return noNode
	}
	size := uint8(wordSize)
	in := &e.insts[def]
	if extended || in.Op == x86.MOVSXD {
		size = 4
	}
	if in.Args[1].Kind != x86.KindMem || in.Args[1].Size != size || in.Op != x86.MOVSXD && in.Op != x86.MOV {
		return noNode
	}
	return def
}

// matchLoad splits a load's address into a constant and an index.
func (e *explorer) matchLoad(n nodeID, kind TableKind, base x86.Addr) (tableLoad, bool) {
	m, size := e.insts[n].Mem, uint8(kind.EntrySize())
	if m.Seg != x86.NoSeg || m.Addr32 || m.Base == x86.RIP || m.Scale > size {
		return tableLoad{}, false
	}
	load := tableLoad{node: n, shape: tableShape{x86.Addr(m.Disp), base, kind}, index: m.Index, stride: size / max(m.Scale, 1)}
	if m.Base == x86.NoReg || m.Index == x86.NoReg {
		load.index = max(m.Base, m.Index)
		return load, load.index != x86.NoReg && !e.img.PositionIndependent()
	}
	table, ok := e.constantBefore(n, m.Base)
	if !ok && m.Scale == 1 {
		table, ok = e.constantBefore(n, m.Index)
		load.index = m.Base
	}
	load.shape.addr += table
	return load, ok
}

// soleDef is privateDefs where there must be just one.
func (e *explorer) soleDef(use nodeID, reg x86.Reg) nodeID {
	if defs := e.privateDefs(use, reg); len(defs) == 1 {
		return defs[0]
	}
	return noNode
}

// holding says that a register holds a value just before an instruction.
type holding struct {
	at  nodeID
	reg x86.Reg
}

// privateDefs returns the instructions that give reg the value that use reads, looking through
// copies. It returns none if anything else may read that value.
func (e *explorer) privateDefs(use nodeID, reg x86.Reg) (defs []nodeID) {
	carried := map[holding]bool{{use, reg}: true}
	var exits []holding
	for work := []holding{{use, reg}}; len(work) > 0; {
		h := pop(&work)
		if e.nodes[h.at].entry != 0 || len(carried) > maxChain*(len(defs)+1) {
			return nil
		}
		for n := range e.graph.preds(h.at) {
			in, before := &e.insts[n], holding{n, h.reg}
			switch {
			case in.IsCall(), in.Flow == x86.IndirectJump, !e.graph.spend(1):
				return nil
			case in.Op == x86.MOV && in.Args[0].Reg == h.reg && in.Args[0].Size == wordSize && in.Args[1].Kind == x86.KindReg:
				before.reg = in.Args[1].Reg
				exits = append(exits, holding{h.at, before.reg})
			case in.Writes.Has(h.reg):
				defs = append(defs, n)
				continue
			case in.Reads.Has(h.reg):
				return nil
			case in.Flow == x86.Branch:
				exits = append(exits, holding{e.nodes[n].next, h.reg}, holding{e.nodes[n].taken, h.reg})
			}
			if !carried[before] {
				carried[before] = true
				work = append(work, before)
			}
		}
	}
	if slices.ContainsFunc(exits, func(h holding) bool { return !carried[h] && !e.isDead(h.reg, h.at) }) {
		return nil
	}
	slices.Sort(defs)
	return defs
}

// isDead reports whether no instruction from the starts on reads all of reg before one writes it.
func (e *explorer) isDead(reg x86.Reg, starts ...nodeID) bool {
	seen := map[nodeID]bool{}
	for work := slices.Clone(starts); len(work) > 0; {
		n := pop(&work)
		if n == noNode || seen[n] || !e.nodes[n].reached {
			continue
		}
		seen[n] = true
		in := &e.insts[n]
		if !e.graph.spend(1) || readsWhole(in, reg) {
			return false
		}
		if !in.Writes.Has(reg) && !(in.IsCall() && callerSaved.Has(reg)) {
			work = append(work, e.nodes[n].next, e.nodes[n].taken)
		}
	}
	return true
}

// readsWhole reports whether an instruction uses reg as a pointer could be used. Compilers push
// dead registers to align the stack, and subtract them from themselves to spread the carry.
func readsWhole(in *x86.Inst, reg x86.Reg) bool {
	if !in.Reads.Has(reg) || in.Op == x86.PUSH || in.Op == x86.SBB && in.Args[0] == in.Args[1] {
		return false
	}
	return in.Mem.Regs().Has(reg) || slices.Contains(in.Args[:], x86.Operand{Kind: x86.KindReg, Reg: reg, Size: wordSize})
}

// isTailJump reports whether an indirect jump goes through the GOT or follows an epilogue.
func (e *explorer) isTailJump(jump nodeID) bool {
	if _, slot := destination(&e.insts[jump], nil); slot != 0 && isLoaderSlot(e.img, slot) {
		return true
	}
	for n, steps := e.onlyPred(jump), 0; n != noNode && steps < maxChain; n, steps = e.onlyPred(n), steps+1 {
		switch in := &e.insts[n]; {
		case in.Flow != x86.Next:
			return false
		case in.Writes.Has(x86.RSP):
			growth, _ := in.StackGrowth()
			return (in.Op == x86.LEAVE || growth < 0 && in.Op != x86.POPFQ) && !e.isInFrame(jump)
		}
	}
	return false
}

// isInFrame reports whether the unwind data shows more than a return address on the stack at n.
func (e *explorer) isInFrame(n nodeID) bool {
	addr := e.insts[n].Addr
	reg, _ := e.locate(addr)
	if reg.fde == nil {
		return false
	}
	if e.rowsOf != reg.fde {
		e.rows, _ = reg.fde.AppendRows(e.rows[:0])
		e.rowsOf = reg.fde
	}
	return inFrame(e.rows.At(addr))
}
