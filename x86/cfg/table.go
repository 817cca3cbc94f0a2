package cfg

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"hoist/x86"
	"hoist/x86/image"
)

const maxTableEntries = 1 << 16

// tableShape is what it takes to read a jump table.
type tableShape struct {
	addr, base x86.Addr
	kind       TableKind
}

func (s tableShape) slot(i int) x86.Addr { return s.addr + x86.Addr(i*s.kind.EntrySize()) }

func (s tableShape) entry(img *image.Image, i int) (target x86.Addr, ok bool) {
	slot := s.slot(i)
	if s.kind == Absolute64 {
		if img.PositionIndependent() && img.RelocAt(slot) == nil {
			return 0, false
		}
		return img.Pointer(slot)
	}
	data := img.At(slot)
	switch {
	case len(data) < s.kind.EntrySize():
		return 0, false
	case s.kind == Relative64:
		return s.base + x86.Addr(binary.LittleEndian.Uint64(data)), img.RelocAt(slot) == nil
	}
	return s.base + x86.Addr(int32(binary.LittleEndian.Uint32(data))), true
}

// entries yields the targets of the entries up to the first that is unreadable or in seen, and
// adds them to seen.
func (s tableShape) entries(img *image.Image, seen map[x86.Addr]bool) iter.Seq[x86.Addr] {
	return func(yield func(x86.Addr) bool) {
		for i := 0; s.addr != 0 && !seen[s.slot(i)]; i++ {
			seen[s.slot(i)] = true
			if target, ok := s.entry(img, i); !ok || !yield(target) {
				return
			}
		}
	}
}

// indirectJump is what is known so far of one indirect jump.
type indirectJump struct {
	node     nodeID
	examined bool
	tail     bool // certainly leaves the function
	table    *table
	loads    []tableLoad
}

func (j *indirectJump) mayBeLocal() bool { return j.examined && j.table == nil && !j.tail }

// table is the contents of a jump table, which several jumps may share.
type table struct {
	tableShape
	targets  []x86.Addr
	complete bool     // every index that can occur is within targets
	lost     bool     // disproved, and its targets made labels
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
	limit  int // the index is below it; zero if unknown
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
		if old.table != nil && j.table != nil && old.table.tableShape != j.table.tableShape {
			j.table = nil
		}
		e.keepLostTargets(old.table, j.table)
		if j.table == nil {
			j.tail = old.table == nil && e.isTailJump(j.node)
			changed = e.enterConstantTarget(j.node) || changed || !j.tail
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

// enterConstantTarget makes a label of the target of an indirect jump to a constant. GCC leaves
// such a jump when it has folded the index of a switch.
func (e *explorer) enterConstantTarget(jump nodeID) (isNew bool) {
	_, slot := destination(&e.insts[jump], nil)
	if slot == 0 || !e.img.ReadOnly(slot) {
		return false
	}
	target, ok := e.img.Pointer(slot)
	return ok && e.enterLabel(target, true)
}

// keepLostTargets makes labels of the targets that a jump had and has no longer. They have been
// explored, and control probably does reach them.
func (e *explorer) keepLostTargets(old, now *table) {
	if old == nil || old.lost || now != nil && len(now.targets) >= len(old.targets) {
		return
	}
	lost := old.targets
	if old.lost = now == nil; now != nil {
		lost = lost[len(now.targets):]
	}
	for _, target := range lost {
		e.enterLabel(target, false)
	}
}

type tableKey struct {
	tableShape
	limit int
}

func (e *explorer) resolve(j *indirectJump, tables map[tableKey]*table) {
	j.table = nil
	if j.loads = e.matchJump(j.node); len(j.loads) == 0 || e.graph.budget < 0 {
		return
	}
	key := tableKey{tableShape: j.loads[0].shape}
	for i := range j.loads {
		j.loads[i].limit = e.indexBound(j.loads[i])
		key.limit = max(key.limit, cmp.Or(j.loads[i].limit, maxTableEntries))
	}
	t, known := tables[key]
	if !known {
		t = e.readTable(key.tableShape, key.limit)
		tables[key] = t
	}
	if t == nil || !e.graph.spend(len(t.distinct)) {
		return
	}
	// The register must be dead at the targets. That is certain for a switch's offsets, but a label's
	// address may stay live in a variable.
	if target := e.insts[j.node].Args[0]; target.Kind == x86.KindReg && t.addr != t.base && !t.dead.Has(target.Reg) {
		if !e.isDead(target.Reg, t.distinct...) {
			return
		}
		t.dead = t.dead.With(target.Reg)
	}
	j.table = t
}

// readTable returns nil for a table with no target within the function, such as a table of functions.
func (e *explorer) readTable(shape tableShape, limit int) *table {
	t := &table{tableShape: shape, targets: e.plausibleTargets(shape, limit)}
	t.complete = len(t.targets) == limit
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
func (e *explorer) plausibleTargets(shape tableShape, limit int) []x86.Addr {
	var targets []x86.Addr
	for i := 0; i < limit && e.img.ReadOnly(shape.slot(i)) && e.graph.spend(1); i++ {
		target, ok := shape.entry(e.img, i)
		if !ok || !e.isPlausibleTarget(target, limit < maxTableEntries) {
			break
		}
		targets = append(targets, target)
	}
	// The next table's offsets may look plausible too, so a table of unknown size ends where that starts.
	if i, _ := slices.BinarySearch(e.tableStarts, shape.addr+1); len(targets) < limit && shape.kind != Absolute64 && i < len(e.tableStarts) {
		return targets[:min(x86.Addr(len(targets)), (e.tableStarts[i]-shape.addr)/x86.Addr(shape.kind.EntrySize()))]
	}
	return targets
}

// findTableStarts lists the addresses that a region with an indirect jump takes, and at which
// lies an offset that leads back into the code.
func (r *recovery) findTableStarts() {
	starts := make([][]x86.Addr, len(r.regions))
	r.parallel(len(r.regions), func(_ *explorer, i int) {
		reg := r.regions[i]
		for n := 0; reg.jumpsIndirectly && n < len(reg.insts); n++ {
			if addr, kind := r.operandAddress(&reg.insts[n]); kind == pointed {
				if target, ok := (tableShape{addr, addr, Relative32}).entry(r.img, 0); ok && r.evidence.covers(target) {
					starts[i] = append(starts[i], addr)
				}
			}
		}
	})
	r.tableStarts = slices.Concat(starts...)
	slices.Sort(r.tableStarts)
}

// isPlausibleTarget is lenient with a bounded table in a function with no FDE: the bounds of its
// cold part are unknown, so any code without an FDE may be a target.
func (e *explorer) isPlausibleTarget(addr x86.Addr, bounded bool) bool {
	if reg, _ := e.locate(addr); reg != nil {
		return e.nodeAt(addr) != noNode
	}
	return e.evidence.has(addr, boundary|jumpedTo) ||
		bounded && e.unit.regions[0].fde == nil && e.evidence.covers(addr) && e.img.Unwind.Find(addr) == nil
}
