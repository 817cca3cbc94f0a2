package emit

import (
	"sort"

	"hoist/abi"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/unwind"
)

// A ruleFinder reduces an FDE's rows to the rules by which the runtime walks stacks.
type ruleFinder struct {
	fde      *unwind.FDE
	rows     unwind.Rows
	isGlue   bool
	cursor   int
	inferred []cfg.FrameRow // for code that has no FDE
}

func (f *ruleFinder) load(fde *unwind.FDE, isGlue bool) (err error) {
	f.isGlue, f.cursor = isGlue, 0
	if fde != f.fde && fde != nil {
		if f.rows, err = fde.AppendRows(f.rows[:0]); err != nil {
			fde = nil
		}
	}
	f.fde = fde
	return err
}

func (f *ruleFinder) infer(origin x86.Addr, shift int32) abi.Rule {
	switch i := sort.Search(len(f.inferred), func(i int) bool { return f.inferred[i].Addr > origin }) - 1; {
	case i < 0:
	case f.inferred[i].SP != 0:
		return abi.NewRule(abi.FromSP, int64(f.inferred[i].SP)+int64(shift), int64(f.inferred[i].SavedBP)) | abi.Inferred
	case f.inferred[i].BP != 0:
		return abi.NewRule(abi.FromBP, int64(f.inferred[i].BP), int64(f.inferred[i].SavedBP)) | abi.Inferred
	}
	return abi.Rule(abi.Outermost)
}

func (f *ruleFinder) at(origin x86.Addr, shift int32) abi.Rule {
	if f.isGlue {
		return abi.NewRule(abi.FromSP, 8+int64(shift), 0)
	}
	if f.fde == nil {
		return f.infer(origin, shift)
	}
	// Origins mostly rise, so the row is seldom far from the last one.
	for f.cursor > 0 && f.rows[f.cursor].Addr > origin {
		f.cursor--
	}
	for f.cursor+1 < len(f.rows) && f.rows[f.cursor+1].Addr <= origin {
		f.cursor++
	}
	row := &f.rows[f.cursor]
	if row.Regs[unwind.RIP] != (unwind.Rule{Kind: unwind.Offset, Offset: -8}) {
		return abi.Rule(abi.Outermost)
	}
	var savedBP int64
	if bp := row.Regs[unwind.RBP]; bp.Kind == unwind.Offset {
		savedBP = -int64(bp.Offset)
	}
	switch cfa := row.CFA; {
	case cfa.Kind == unwind.Register && cfa.Reg == unwind.RSP:
		return abi.NewRule(abi.FromSP, int64(cfa.Offset)+int64(shift), savedBP)
	case cfa.Kind == unwind.Register && cfa.Reg == unwind.RBP:
		return abi.NewRule(abi.FromBP, int64(cfa.Offset), savedBP)
	case cfa.Kind == unwind.ValExpression:
		// DW_OP_breg6 with a small negative offset, then DW_OP_deref.
		if e := f.fde.Expression(cfa); len(e) == 3 && e[0] == 0x76 && e[1]&0xc0 == 0x40 && e[2] == 0x06 {
			return abi.NewRule(abi.ThroughBP, 0x80-int64(e[1]), 0)
		}
	}
	return abi.Rule(abi.Outermost)
}
