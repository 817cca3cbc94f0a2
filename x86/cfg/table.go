package cfg

import (
	"slices"

	"hoist/x86"
)

const (
	maxTableEntries = 1 << 16
	// maxChain is how many instructions may lie between two steps of a jump through a table.
	maxChain = 48
)

// indirectJump is what is known so far of one indirect jump.
type indirectJump struct {
	node     nodeID
	examined bool
	tail     bool // certainly leaves the function
	table    *table
	load     tableLoad
	bounded  bool
}

func (j *indirectJump) mayBeLocal() bool { return j.examined && j.table == nil && !j.tail }

// table is the contents of a jump table, which several jumps may share.
type table struct {
	tableShape
	targets  []x86.Addr
	distinct []nodeID // the targets within the function
	// dead holds the registers that are known not to be read at any target.
	dead x86.RegSet

	blocks, succs []BlockID
}

// tableLoad is an instruction that reads an entry of a table.
type tableLoad struct {
	node   nodeID
	shape  tableShape
	index  x86.Reg
	stride uint8
}

// resolveTables proves each indirect jump's table on the edges found so far, and reports whether
// that changed them. The last call changes nothing, so the proofs hold for the final graph.
func (e *explorer) resolveTables() (changed bool) {
	if !slices.ContainsFunc(e.jumps, func(j indirectJump) bool { return !j.examined || j.table != nil }) {
		return false
	}
	e.buildBackGraph()
	tables := map[tableKey]*table{}
	for i := range e.jumps {
		j := &e.jumps[i]
		if j.examined && j.table == nil {
			continue
		}
		old := *j
		j.examined = true
		e.resolve(j, tables)
		if old.table != nil && j.table != nil && old.load != j.load {
			j.table = nil
		}
		if j.table == nil {
			j.tail = old.table == nil && e.isTailJump(j.node)
			changed = changed || !j.tail
		} else if old.table == nil || len(old.table.targets) != len(j.table.targets) {
			changed = true
		}
	}
	for _, j := range e.jumps {
		if j.table != nil {
			for _, n := range j.table.distinct {
				e.lead(n)
			}
		}
	}
	return changed
}

type tableKey struct {
	tableShape
	limit int
}

func (e *explorer) resolve(j *indirectJump, tables map[tableKey]*table) {
	j.table = nil
	load, ok := e.matchJump(j.node)
	if !ok || e.graph.budget < 0 {
		return
	}
	limit, bounded := e.indexBound(load)
	if !bounded || limit > maxTableEntries {
		limit, bounded = maxTableEntries, false
	}
	key := tableKey{load.shape, limit}
	t, known := tables[key]
	if !known {
		t = e.readTable(load.shape, limit)
		tables[key] = t
	}
	if t == nil || !e.graph.spend(len(t.distinct)) {
		return
	}
	// An entry of a switch's table is the compiler's own temporary. A label's address may be a variable's value.
	if target := e.insts[j.node].Args[0]; target.Kind == x86.KindReg && t.addr != t.base && !t.dead.Has(target.Reg) {
		if !e.isDead(target.Reg, t.distinct...) {
			return
		}
		t.dead = t.dead.With(target.Reg)
	}
	j.table, j.load, j.bounded = t, load, bounded && limit == len(t.targets)
}

// readTable returns nil for a table that leads nowhere within the function: one of functions.
func (e *explorer) readTable(shape tableShape, limit int) *table {
	t := &table{tableShape: shape, targets: e.plausibleTargets(shape, limit)}
	for _, target := range t.targets {
		if n := e.nodeAt(target); n != noNode {
			t.distinct = append(t.distinct, n)
		}
	}
	slices.Sort(t.distinct)
	t.distinct = slices.Compact(t.distinct)
	if len(t.distinct) == 0 || len(t.distinct) == 1 && e.insts[t.distinct[0]].Addr == e.unit.regions[0].Start {
		return nil
	}
	return t
}

// plausibleTargets reads up to limit constant entries, for as long as each leads to one of the
// function's instructions or to the edge of a region, as cold and impossible cases do.
// Offsets mean nothing from another table's base, so they end where another operand points.
func (e *explorer) plausibleTargets(shape tableShape, limit int) []x86.Addr {
	if limit == maxTableEntries && shape.kind == Relative32 {
		operands := e.operands()
		if i, _ := slices.BinarySearch(operands, shape.addr+1); i < len(operands) {
			limit = int(min(x86.Addr(limit), (operands[i]-shape.addr)/4))
		}
	}
	var targets []x86.Addr
	for i := 0; i < limit && e.img.ReadOnly(shape.slot(i)) && e.graph.spend(1); i++ {
		target, ok := shape.entry(e.img, i)
		if !ok || !e.isPlausibleTarget(target) {
			break
		}
		targets = append(targets, target)
	}
	return targets
}

func (e *explorer) isPlausibleTarget(addr x86.Addr) bool {
	if n := e.nodeAt(addr); n != noNode {
		return true
	}
	return e.evidence.has(addr, boundary|jumpedTo)
}

// inTable reports whether addr lies in a table that has been proved.
func (e *explorer) inTable(addr x86.Addr) bool {
	return slices.ContainsFunc(e.jumps, func(j indirectJump) bool {
		return j.table != nil && j.table.addr <= addr && addr < j.table.slot(len(j.table.targets))
	})
}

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
func (e *explorer) matchJump(jump nodeID) (tableLoad, bool) {
	target := e.insts[jump].Args[0]
	if target.Kind == x86.KindMem {
		return e.matchLoad(jump, Absolute64, 0)
	}
	def := e.soleDef(jump, target.Reg)
	if def == noNode || e.insts[def].Args[0].Size != wordSize {
		return tableLoad{}, false
	}
	var a, b x86.Reg
	switch in := &e.insts[def]; {
	case in.Op == x86.MOV && in.Args[1].Kind == x86.KindMem:
		return e.matchLoad(def, Absolute64, 0)
	case in.Op == x86.ADD && in.Args[1].Kind == x86.KindReg:
		a, b = in.Args[0].Reg, in.Args[1].Reg
	case in.Op == x86.LEA && in.Mem.Scale == 1 && in.Mem.Disp == 0 && in.Mem.Base.IsGPR() && !in.Mem.Addr32:
		a, b = in.Mem.Base, in.Mem.Index
	default:
		return tableLoad{}, false
	}
	if load, ok := e.matchOffset(def, a, b); ok {
		return load, true
	}
	return e.matchOffset(def, b, a)
}

// matchOffset matches the sum of an entry in one register and a constant in another.
func (e *explorer) matchOffset(sum nodeID, entry, base x86.Reg) (tableLoad, bool) {
	def := e.soleDef(sum, entry)
	extended := def != noNode && (e.insts[def].Op == x86.CDQE || e.insts[def].Op == x86.MOVSXD && e.insts[def].Args[1].Reg == entry)
	if extended {
		def = e.soleDef(def, entry)
	}
	if def == noNode || e.insts[def].Args[1].Kind != x86.KindMem || e.insts[def].Args[1].Size != 4 {
		return tableLoad{}, false
	}
	if op := e.insts[def].Op; op != x86.MOVSXD && !(extended && op == x86.MOV) {
		return tableLoad{}, false
	}
	value, ok := e.constantBefore(sum, base)
	if !ok {
		return tableLoad{}, false
	}
	return e.matchLoad(def, Relative32, value)
}

// matchLoad splits a load's address into a constant and an index.
func (e *explorer) matchLoad(n nodeID, kind TableKind, base x86.Addr) (tableLoad, bool) {
	m, size := e.insts[n].Mem, uint8(kind.EntrySize())
	if m.Seg != x86.NoSeg || m.Addr32 || m.Base == x86.RIP || m.Scale > size {
		return tableLoad{}, false
	}
	load := tableLoad{n, tableShape{x86.Addr(m.Disp), base, kind}, m.Index, size / max(m.Scale, 1)}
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

// soleDef returns the instruction that gives reg the value that use reads, provided that only one
// path leads from it to use and that nothing else reads the value on the way. It looks through copies.
func (e *explorer) soleDef(use nodeID, reg x86.Reg) nodeID {
	for range maxChain {
		n := e.onlyPred(use)
		if n == noNode {
			break
		}
		in, edges := &e.insts[n], &e.nodes[n]
		switch {
		case in.Op == x86.MOV && in.Args[0].Reg == reg && in.Args[0].Size == wordSize && in.Args[1].Kind == x86.KindReg:
			if reg = in.Args[1].Reg; !e.isDead(reg, edges.next) {
				return noNode
			}
		case in.Writes.Has(reg) && !isCall(in):
			return n
		case in.Reads.Has(reg), isCall(in), in.Flow == x86.IndirectJump:
			return noNode
		case in.Flow == x86.Branch && !e.isDead(reg, edges.next+edges.taken-use):
			return noNode
		}
		use = n
	}
	return noNode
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
		if !in.Writes.Has(reg) && !(isCall(in) && callerSaved.Has(reg)) {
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
			growth, _ := stackGrowth(in)
			return (in.Op == x86.LEAVE || growth < 0) && !e.isInFrame(jump)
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
