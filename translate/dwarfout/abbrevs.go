package dwarfout

import (
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"slices"
)

// An abbrev is the layout of some entries.
type abbrev struct {
	tag   dwarf.Tag
	attrs []attr
	// A contiguous stretch of code becomes several. So where attrs has the positions low and high
	// of DW_AT_low_pc and DW_AT_high_pc, the bytes of the one at slot become DW_AT_ranges. Else slot is -1.
	low, high, slot int
}

type attr struct {
	name     dwarf.Attr
	form     form
	constant []byte // of formImplicitConst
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
	for r := (reader{w.in["abbrev"], int(offset)}); ; {
		start := r.pos
		code := r.leb()
		if code == 0 {
			w.out["abbrev"], w.tables[offset] = append(out, 0), table
			return table, nil
		}
		a := &abbrev{tag: dwarf.Tag(r.leb())}
		r.bytes(1) // whether it has children
		out = append(out, r.data[start:r.pos]...)
		a.readAttrs(&r)
		if err := a.chooseSlot(); err != nil {
			return nil, err
		}
		for _, at := range append(a.rewrittenAttrs(), attr{}) {
			out = append(binary.AppendUvarint(binary.AppendUvarint(out, uint64(at.name)), uint64(at.form)), at.constant...)
		}
		table.abbrevs[code] = a
	}
}

func (a *abbrev) readAttrs(r *reader) {
	for {
		at := attr{name: dwarf.Attr(r.leb()), form: form(r.leb())}
		if at.name == 0 {
			return
		}
		if start := r.pos; at.form == formImplicitConst {
			r.leb()
			at.constant = r.data[start:r.pos]
		}
		a.attrs = append(a.attrs, at)
	}
}

func (a *abbrev) chooseSlot() error {
	find := func(name dwarf.Attr) int {
		return slices.IndexFunc(a.attrs, func(at attr) bool { return at.name == name })
	}
	switch a.low, a.high, a.slot = find(dwarf.AttrLowpc), find(dwarf.AttrHighpc), -1; {
	case a.low < 0 || a.high < 0:
	case a.attrs[a.high].form.fixedSize() >= offsetSize:
		a.slot = a.high
	case a.attrs[a.low].form.fixedSize() >= offsetSize:
		a.slot = a.low
	default:
		return errors.New("its DWARF gives addresses in too short a form")
	}
	return nil
}

func (a *abbrev) rewrittenAttrs() (attrs []attr) {
	for i, at := range a.attrs {
		switch {
		case i == a.slot:
			if at.form.fixedSize() > offsetSize {
				attrs = append(attrs, attr{name: dwarf.AttrRanges, form: formSecOffset})
				at = attr{name: attrPadding, form: formData4}
			} else {
				at = attr{name: dwarf.AttrRanges, form: formSecOffset}
			}
		case a.slot >= 0 && (i == a.high || i == a.low && a.tag != dwarf.TagCompileUnit):
			at.name = attrUnused
		case at.name == dwarf.AttrDwoName || at.name == attrGNUDwoName:
			at.name = attrUnused // the entries in that file describe the original code
		}
		attrs = append(attrs, at)
	}
	return attrs
}
