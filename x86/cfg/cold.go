package cfg

import (
	"cmp"
	"slices"

	"hoist/x86/unwind"
)

// formUnits gives each region to a function. gcc writes the FDE of a cold part directly after that
// of its function, so only such neighbours are tried. A wrong guess is harmless, because every
// way into a function from outside becomes an entry.
func (r *recovery) formUnits() {
	var unwound []*region
	for _, reg := range r.regions {
		if reg.fde != nil {
			unwound = append(unwound, reg)
		} else if !reg.plt {
			r.newUnit(reg)
		}
	}
	slices.SortFunc(unwound, func(a, b *region) int { return cmp.Compare(a.fde.Addr, b.fde.Addr) })
	for i := 0; i < len(unwound); i++ {
		u := r.newUnit(unwound[i])
		if i+1 < len(unwound) && r.isColdPart(unwound[i+1], unwound[i]) {
			i++
			u.regions, unwound[i].unit = append(u.regions, unwound[i]), u
		}
	}
}

func (r *recovery) isColdPart(part, body *region) bool {
	if part.skip != "" || body.skip != "" || r.evidence.has(part.Start, declared|called) {
		return false
	}
	// Linkers put cold code first. Only a plain jump to the start could also be a tail call.
	earlier := part.Start < body.Start
	for _, m := range body.mentions {
		if m.kind == jumpedTo && part.Contains(m.addr) {
			if m.addr != part.Start || (earlier || m.conditional) && !r.evidence.has(part.Start, pointed) || startsInFrame(part.fde) {
				return true
			}
		}
	}
	for _, m := range part.mentions {
		if m.kind == jumpedTo && body.Contains(m.addr) && m.addr != body.Start {
			return true
		}
	}
	return isColdName(r.img.NameAt(part.Start)) || earlier && startsInFrame(part.fde)
}

// startsInFrame reports whether more than a return address is on the stack where an FDE starts.
func startsInFrame(fde *unwind.FDE) bool {
	if fde == nil {
		return false
	}
	rows, err := fde.Rows()
	return err == nil && inFrame(rows.At(fde.Start))
}

func inFrame(row *unwind.Row) bool {
	return row != nil && row.CFA != unwind.Rule{Kind: unwind.Register, Reg: unwind.RSP, Offset: wordSize}
}
