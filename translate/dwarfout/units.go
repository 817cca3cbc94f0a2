package dwarfout

import (
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"math"

	"hoist/x86"
	"hoist/x86/dwarfraw"
	"hoist/x86/image"
)

// A unit is the state of rewriting one unit of .debug_info.
type unit struct {
	*rewriter
	dwarfraw.Unit
	base              x86.Addr // of the offsets in its lists
	addresses         int      // where its table starts in .debug_addr
	ranges, locations listKind
}

// The sizes of an address, and of an offset in 32-bit DWARF.
const (
	addressSize = 8
	offsetSize  = 4
	maxOffset   = math.MaxUint32
)

// rewriteUnit rewrites the unit at an offset, and returns the offset of the next.
func (w *rewriter) rewriteUnit(start int) (end int, err error) {
	header, err := dwarfraw.ReadUnit(w.in["info"], start)
	switch {
	case header.Is64:
		return 0, errors.New("its DWARF is in the 64-bit format")
	case err != nil || header.IsType:
		return header.End, err
	}
	u := &unit{rewriter: w, Unit: header}
	u.ranges, u.locations = listKinds(u.Version)
	table, err := w.abbrevTable(uint64(u.Abbrevs))
	if err != nil {
		return 0, err
	}
	u.setOffset(u.AbbrevsPos, table.offset)
	return u.End, u.rewriteEntries(dwarfraw.Reader{Data: w.in["info"][:u.End], Pos: u.First}, table)
}

func (u *unit) rewriteEntries(r dwarfraw.Reader, table *abbrevTable) error {
	var fields []dwarfraw.Field
	for first := r.Pos; r.Pos < len(r.Data); {
		offset := r.Pos
		code := r.LEB()
		if code == 0 {
			continue
		}
		a := table.abbrevs[code]
		fields = u.AppendFields(fields[:0], &r, a.Abbrev)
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
func (u *unit) rewriteRoot(offset dwarf.Offset, a *abbrev, fields []dwarfraw.Field) error {
	for _, f := range fields {
		switch f.Name {
		case dwarf.AttrAddrBase:
			u.addresses = int(f.Value)
		case dwarf.AttrRnglistsBase:
			u.ranges.table = int(f.Value)
		case dwarf.AttrLoclistsBase:
			u.locations.table = int(f.Value)
		case dwarf.AttrStmtList:
			if a.Tag == dwarf.TagPartialUnit {
				break // it has no code, and shares another unit's table for the names of files
			}
			program, err := u.rewriteLines(offset, int(f.Value))
			if err != nil {
				return err
			}
			u.setOffset(f.Pos, program)
		}
	}
	if a.low >= 0 {
		u.base = u.address(fields[a.low])
	}
	return nil
}

const tagGNUCallSite dwarf.Tag = 0x4109

func (u *unit) rewriteEntry(a *abbrev, fields []dwarfraw.Field, isRoot bool) {
	if a.slot >= 0 {
		low, high := u.address(fields[a.low]), fields[a.high]
		whole := image.Range{Start: low, End: low + x86.Addr(high.Value)}
		if high.Form == dwarfraw.FormAddr || high.Form.IsAddressIndex() {
			whole.End = u.address(high)
		}
		u.setOffset(fields[a.slot].Pos, u.appendRanges([]image.Range{whole}))
	}
	for _, f := range fields {
		switch f.Name {
		case dwarf.AttrRanges:
			u.rewriteList(f, &u.ranges)
		case dwarf.AttrLocation, dwarf.AttrFrameBase, dwarf.AttrStringLength, dwarf.AttrStaticLink:
			u.rewriteList(f, &u.locations)
		case dwarf.AttrCallReturnPC:
			u.moveAddress(f, u.code.returnAddress)
		case dwarf.AttrEntrypc, dwarf.AttrCallPC:
			u.moveAddress(f, u.code.head)
		case dwarf.AttrLowpc:
			if a.Tag == tagGNUCallSite {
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

func (u *unit) address(f dwarfraw.Field) x86.Addr {
	if f.Form.IsAddressIndex() {
		return u.indexedAddress(f.Value)
	}
	return x86.Addr(f.Value)
}

func (u *unit) moveAddress(f dwarfraw.Field, move func(x86.Addr) x86.Addr) {
	if f.Form == dwarfraw.FormAddr {
		binary.LittleEndian.PutUint64(u.out["info"][f.Pos:], uint64(move(u.address(f))))
	} else if f.Form.IsAddressIndex() {
		binary.LittleEndian.PutUint64(u.out["addr"][u.addresses+addressSize*int(f.Value):], uint64(move(u.address(f))))
	}
}
