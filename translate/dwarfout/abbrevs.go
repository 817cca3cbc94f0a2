package dwarfout

import (
	"debug/dwarf"
	"encoding/binary"
	"errors"

	"hoist/x86/dwarfraw"
)

// An abbrev is the layout of some entries.
type abbrev struct {
	*dwarfraw.Abbrev
	// A contiguous stretch of code becomes several. So where Attrs has the positions low and high
	// of DW_AT_low_pc and DW_AT_high_pc, the bytes of the one at slot become DW_AT_ranges. Else slot is -1.
	low, high, slot int
}

// Attributes that debug/dwarf has no names for. The last two are in the vendors' range, and readers ignore them.
const (
	attrGNUDwoName dwarf.Attr = 0x2130
	attrUnused     dwarf.Attr = 0x3ffe
	attrPadding    dwarf.Attr = 0x3fff
)

// An abbrevTable holds the original's abbreviations by code, and the offset of the rewritten table.
type abbrevTable struct {
	abbrevs map[uint64]*abbrev
	offset  int
}

func (w *rewriter) abbrevTable(offset uint64) (*abbrevTable, error) {
	if table := w.tables[offset]; table != nil {
		return table, nil
	}
	out := w.out["abbrev"]
	table := &abbrevTable{map[uint64]*abbrev{}, len(out)}
	for code, original := range dwarfraw.Abbrevs(w.in["abbrev"], int(offset)) {
		a := &abbrev{Abbrev: original}
		if err := a.chooseSlot(); err != nil {
			return nil, err
		}
		if out = append(binary.AppendUvarint(binary.AppendUvarint(out, code), uint64(a.Tag)), 0); a.Children {
			out[len(out)-1] = 1
		}
		for _, at := range append(a.rewrittenAttrs(), dwarfraw.Attr{}) {
			out = append(binary.AppendUvarint(binary.AppendUvarint(out, uint64(at.Name)), uint64(at.Form)), at.Constant...)
		}
		table.abbrevs[code] = a
	}
	w.out["abbrev"], w.tables[offset] = append(out, 0), table
	return table, nil
}

func (a *abbrev) chooseSlot() error {
	switch a.low, a.high, a.slot = a.Index(dwarf.AttrLowpc), a.Index(dwarf.AttrHighpc), -1; {
	case a.low < 0 || a.high < 0:
	case a.Attrs[a.high].Form.FixedSize() >= offsetSize:
		a.slot = a.high
	case a.Attrs[a.low].Form.FixedSize() >= offsetSize:
		a.slot = a.low
	default:
		return errors.New("its DWARF gives addresses in too short a form")
	}
	return nil
}

func (a *abbrev) rewrittenAttrs() (attrs []dwarfraw.Attr) {
	for i, at := range a.Attrs {
		switch {
		case i == a.slot:
			if at.Form.FixedSize() > offsetSize {
				attrs = append(attrs, dwarfraw.Attr{Name: dwarf.AttrRanges, Form: dwarfraw.FormSecOffset})
				at = dwarfraw.Attr{Name: attrPadding, Form: dwarfraw.FormData4}
			} else {
				at = dwarfraw.Attr{Name: dwarf.AttrRanges, Form: dwarfraw.FormSecOffset}
			}
		case a.slot >= 0 && (i == a.high || i == a.low && a.Tag != dwarf.TagCompileUnit):
			at.Name = attrUnused
		case at.Name == dwarf.AttrDwoName || at.Name == attrGNUDwoName:
			at.Name = attrUnused // the entries in that file describe the original code
		}
		attrs = append(attrs, at)
	}
	return attrs
}
