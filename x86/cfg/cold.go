package cfg

import (
	"cmp"
	"slices"

	"hoist/x86"
	"hoist/x86/unwind"
)

// formUnits gives each region to a function. gcc writes the FDE of a cold part directly after that
// of its function, so only such neighbours are tried. A wrong guess is harmless, because every
// way into a function from outside becomes an entry.
func (r *recovery) formUnits() {
	regions := r.inRecordOrder()
	for i := 0; i < len(regions); i++ {
		u := r.newUnit(regions[i])
		if i+1 < len(regions) && r.isColdPart(regions[i+1], regions[i]) {
			i++
			u.regions, regions[i].unit = append(u.regions, regions[i]), u
		}
	}
}

// inRecordOrder returns the regions, but for the PLT: those without an FDE, and then the rest in
// the order of their records.
func (r *recovery) inRecordOrder() []*region {
	record := func(reg *region) x86.Addr {
		if reg.fde == nil {
			return 0
		}
		return reg.fde.Addr
	}
	regions := slices.DeleteFunc(slices.Clone(r.regions), func(reg *region) bool { return reg.plt })
	slices.SortFunc(regions, func(a, b *region) int {
		return cmp.Or(cmp.Compare(record(a), record(b)), cmp.Compare(a.Start, b.Start))
	})
	return regions
}

func (r *recovery) isColdPart(part, body *region) bool {
	if body.fde == nil || part.skip != "" || body.skip != "" || r.evidence.has(part.Start, declared|called) {
		return false
	}
	if r.evidence.has(part.Start, pointed) && !startsInFrame(part.fde) {
		return false
	}
	// Most linkers put cold code first. Only a plain jump to the start could also be a tail call.
	earlier := part.Start < body.Start
	for _, m := range body.mentions {
		if m.kind == jumpedTo && part.Contains(m.addr) && (earlier || m.conditional || m.addr != part.Start || startsInFrame(part.fde)) {
			return true
		}
	}
	rejoins := func(m mention) bool { return m.kind == jumpedTo && body.Contains(m.addr) && m.addr != body.Start }
	if earlier && (slices.ContainsFunc(part.mentions, rejoins) || startsInFrame(part.fde) || r.tableLeadsTo(part, body)) {
		return true
	}
	return isColdName(r.img.NameAt(part.Start))
}

// enterColdPart adds an entry at a cold part that its function does not reach, since an FDE
// is evidence of code. It may really be a separate function that is called through a pointer.
func (e *explorer) enterColdPart() (found bool) {
	for _, reg := range e.unit.regions[1:] {
		if n := e.nodeAt(e.skipPadding(reg.Range)); n != noNode && !e.nodes[n].reached && !isFiller(&e.insts[n]) {
			e.enter(reg.Start, CrossJump)
			found = true
		}
	}
	return found
}

// tableLeadsTo reports whether an address that body uses could be a jump table with a target in part.
func (r *recovery) tableLeadsTo(part, body *region) bool {
	if !body.jumpsIndirectly {
		return false
	}
	seen := map[x86.Addr]bool{}
	for i := range body.insts {
		addr, kind := r.operandAddress(&body.insts[i])
		table := tableShape{addr, addr, Relative32}
		if !r.img.PositionIndependent() && kind == accessed {
			table.kind = Absolute64
		}
		for target := range table.entries(r.img, seen) {
			if part.Contains(target) {
				return true
			}
			if target < body.Start || target > body.End {
				break
			}
		}
	}
	return false
}

// startsInFrame reports whether more than a return address is on the stack where an FDE starts.
func startsInFrame(fde *unwind.FDE) bool {
	return fde != nil && fde.WithRows(func(rows unwind.Rows) bool { return inFrame(rows.At(fde.Start)) })
}

func inFrame(row *unwind.Row) bool {
	return row != nil && row.CFA != unwind.Rule{Kind: unwind.Register, Reg: unwind.RSP, Offset: wordSize}
}
