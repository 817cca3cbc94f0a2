package dwarfout

import (
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"fmt"

	"hoist/x86"
	"hoist/x86/image"
)

// A unit is the state of rewriting one unit of .debug_info.
type unit struct {
	*rewriter
	version           uint64
	base              x86.Addr // of the offsets in its lists
	addresses         int      // where its table starts in .debug_addr
	ranges, locations listKind
}

// A field is a value of an entry, and its position in .debug_info.
type field struct {
	attr
	pos   int
	value uint64
}

// rewriteUnit rewrites the unit at an offset, and returns the offset of the next.
func (w *rewriter) rewriteUnit(start int) (end int, err error) {
	r := reader{w.in["info"], start}
	length := r.fixed(offsetSize)
	if length == maxOffset {
		return 0, errors.New("its DWARF is in the 64-bit format")
	}
	end = r.pos + int(length)
	u := &unit{rewriter: w, version: r.fixed(2)}
	if u.version < 2 || u.version > 5 {
		return 0, fmt.Errorf("its DWARF has version %d", u.version)
	}
	u.ranges, u.locations = listKinds(u.version)
	const typeUnit, skeletonUnit, idSize = 2, 4, 8
	var kind uint64
	if u.version == 5 {
		kind = r.fixed(1)
		r.bytes(1)
	}
	if kind == typeUnit {
		return end, nil
	}
	abbrevPos := r.pos
	table, err := w.abbrevTable(r.fixed(offsetSize))
	if err != nil {
		return 0, err
	}
	u.setOffset(abbrevPos, table.offset)
	if u.version < 5 {
		r.bytes(1)
	} else if kind == skeletonUnit {
		r.bytes(idSize)
	}
	return end, u.rewriteEntries(reader{r.data[:end], r.pos}, table)
}

func (u *unit) rewriteEntries(r reader, table *abbrevTable) error {
	var fields []field
	for first := r.pos; r.pos < len(r.data); {
		offset := r.pos
		code := r.leb()
		if code == 0 {
			continue
		}
		a := table.abbrevs[code]
		fields = fields[:0]
		for _, at := range a.attrs {
			pos := r.pos
			if u.version == 2 && at.form == formRefAddr {
				at.form = formRef8
			}
			fields = append(fields, field{at, pos, r.value(at.form)})
		}
		if offset == first {
			if err := u.rewriteRoot(dwarf.Offset(offset), a, fields); err != nil {
				return err
			}
		}
		u.rewriteEntry(a, fields, offset == first)
	}
	u.ranges.close(u.out)
	u.locations.close(u.out)
	return nil
}

// rewriteRoot notes what the unit's own entry says of the others, and rewrites its lines.
func (u *unit) rewriteRoot(offset dwarf.Offset, a *abbrev, fields []field) error {
	for _, f := range fields {
		switch f.name {
		case dwarf.AttrAddrBase:
			u.addresses = int(f.value)
		case dwarf.AttrRnglistsBase:
			u.ranges.table = int(f.value)
		case dwarf.AttrLoclistsBase:
			u.locations.table = int(f.value)
		case dwarf.AttrStmtList:
			if a.tag == dwarf.TagPartialUnit {
				break // it has no code, and shares another unit's table for the names of files
			}
			program, err := u.rewriteLines(offset, int(f.value))
			if err != nil {
				return err
			}
			u.setOffset(f.pos, program)
		}
	}
	if a.low >= 0 {
		u.base = u.address(fields[a.low])
	}
	return nil
}

const tagGNUCallSite dwarf.Tag = 0x4109

func (u *unit) rewriteEntry(a *abbrev, fields []field, isRoot bool) {
	if a.slot >= 0 {
		low, high := u.address(fields[a.low]), fields[a.high]
		whole := image.Range{Start: low, End: low + x86.Addr(high.value)}
		if high.form == formAddr || high.form.isAddressIndex() {
			whole.End = u.address(high)
		}
		u.setOffset(fields[a.slot].pos, u.appendRanges([]image.Range{whole}))
	}
	for _, f := range fields {
		switch f.name {
		case dwarf.AttrRanges:
			u.rewriteList(f, &u.ranges)
		case dwarf.AttrLocation, dwarf.AttrFrameBase, dwarf.AttrStringLength, dwarf.AttrStaticLink:
			u.rewriteList(f, &u.locations)
		case dwarf.AttrCallReturnPC:
			u.moveAddress(f, u.code.returnAddress)
		case dwarf.AttrEntrypc, dwarf.AttrCallPC:
			u.moveAddress(f, u.code.head)
		case dwarf.AttrLowpc:
			if a.tag == tagGNUCallSite {
				u.moveAddress(f, u.code.returnAddress)
			} else if a.slot < 0 && !isRoot {
				u.moveAddress(f, u.code.head)
			}
		}
	}
}

func (u *unit) setOffset(pos, offset int) {
	binary.LittleEndian.PutUint32(u.out["info"][pos:], uint32(offset))
}

func (u *unit) indexedAddress(index uint64) x86.Addr {
	return x86.Addr(binary.LittleEndian.Uint64(u.in["addr"][u.addresses+addressSize*int(index):]))
}

func (u *unit) address(f field) x86.Addr {
	if f.form.isAddressIndex() {
		return u.indexedAddress(f.value)
	}
	return x86.Addr(f.value)
}

func (u *unit) moveAddress(f field, move func(x86.Addr) x86.Addr) {
	if f.form == formAddr {
		binary.LittleEndian.PutUint64(u.out["info"][f.pos:], uint64(move(u.address(f))))
	} else if f.form.isAddressIndex() {
		binary.LittleEndian.PutUint64(u.out["addr"][u.addresses+addressSize*int(f.value):], uint64(move(u.address(f))))
	}
}
