package dwarfout

import (
	"encoding/binary"
	"fmt"

	"hoist/x86"
	"hoist/x86/dwarfraw"
	"hoist/x86/image"
)

// A listKind is a unit's range lists, or its location lists. Those are alike, but for the expression
// that follows each range.
type listKind struct {
	section        string
	hasExpressions bool
	table          int // where the unit's table of offsets starts
	header         int // where the header of the new lists ends, in DWARF 5; 0 until there is one
}

func listKinds(version uint64) (ranges, locations listKind) {
	if version == 5 {
		return listKind{section: "rnglists"}, listKind{section: "loclists", hasExpressions: true}
	}
	return listKind{section: "ranges"}, listKind{section: "loc", hasExpressions: true}
}

// The kinds of entry in a location list of DWARF 5. A range list lacks defaultLocation, and numbers the rest one lower.
const (
	endOfList = iota
	baseAddressx
	startxEndx
	startxLength
	offsetPair
	defaultLocation
	baseAddress
	startEnd
	startLength
	viewPair // GNU's
)

// Before DWARF 5, a pair that starts with this sets the base.
const selectsBase = ^uint64(0)

type listEntry struct {
	image.Range
	expression []byte // with its length
}

// rewriteList rewrites the list that a field refers to, if it does.
func (u *unit) rewriteList(f dwarfraw.Field, kind *listKind) {
	offset, slot := int(f.Value), kind.table+offsetSize*int(f.Value)
	isIndex := f.Form == dwarfraw.FormLoclistx || f.Form == dwarfraw.FormRnglistx
	if isIndex {
		offset = kind.table + int(binary.LittleEndian.Uint32(u.in[kind.section][slot:]))
	} else if f.Form != dwarfraw.FormSecOffset && (f.Form != dwarfraw.FormData4 || u.Version >= 4) {
		return
	}
	entries := u.readList(dwarfraw.Reader{Data: u.in[kind.section], Pos: offset}, kind)
	if kind.hasExpressions {
		offset = u.appendLocations(entries)
	} else {
		ranges := make([]image.Range, len(entries))
		for i := range entries {
			ranges[i] = entries[i].Range
		}
		offset = u.appendRanges(ranges)
	}
	if isIndex {
		binary.LittleEndian.PutUint32(u.out[kind.section][slot:], uint32(offset-kind.table))
	} else {
		u.setOffset(f.Pos, offset)
	}
}

func (u *unit) readList(r dwarfraw.Reader, kind *listKind) (entries []listEntry) {
	address, number := func() x86.Addr { return x86.Addr(r.Fixed(addressSize)) }, func() x86.Addr { return x86.Addr(r.LEB()) }
	indexed := func() x86.Addr { return u.indexedAddress(r.LEB()) }
	for base := u.base; ; {
		var start, end x86.Addr
		lengthForm := dwarfraw.FormBlock
		if u.Version < 5 {
			if start, end = address(), address(); start == 0 && end == 0 {
				return entries
			} else if uint64(start) == selectsBase {
				base = end
				continue
			}
			start, end, lengthForm = base+start, base+end, dwarfraw.FormBlock2
		} else {
			code := r.Fixed(1)
			if !kind.hasExpressions && code >= defaultLocation {
				code++
			}
			switch code {
			case endOfList:
				return entries
			case baseAddressx:
				base = indexed()
				continue
			case baseAddress:
				base = address()
				continue
			case viewPair:
				r.LEB()
				r.LEB()
				continue
			case startxEndx:
				start, end = indexed(), indexed()
			case startxLength:
				start = indexed()
				end = start + number()
			case offsetPair:
				start, end = base+number(), base+number()
			case startEnd:
				start, end = address(), address()
			case startLength:
				start = address()
				end = start + number()
			default:
				panic(fmt.Sprintf("a list has an entry of kind %d", code))
			}
		}
		from := r.Pos
		if kind.hasExpressions {
			r.Value(lengthForm)
		}
		entries = append(entries, listEntry{image.Range{Start: start, End: end}, r.Data[from:r.Pos]})
	}
}

func (u *unit) appendRanges(original []image.Range) (offset int) {
	var entries []listEntry
	for _, r := range u.code.ranges(original...) {
		entries = append(entries, listEntry{Range: r})
	}
	return u.appendList(&u.ranges, entries)
}

func (u *unit) appendLocations(original []listEntry) (offset int) {
	var entries []listEntry
	for _, e := range original {
		if e.Start == e.End && e.Start != 0 { // gdb takes this for the value at a function's entry
			head := u.code.head(e.Start)
			entries = append(entries, listEntry{image.Range{Start: head, End: head}, e.expression})
		}
		for _, r := range u.code.ranges(e.Range) {
			entries = append(entries, listEntry{r, e.expression})
		}
	}
	return u.appendList(&u.locations, entries)
}

// listHeader starts a table of DWARF 5: its length, version, sizes of address and segment, and count of offsets.
var listHeader = []byte{0, 0, 0, 0, 5, 0, addressSize, 0, 0, 0, 0, 0}

// appendList writes a list with a base of 0.
func (u *unit) appendList(kind *listKind, entries []listEntry) (offset int) {
	out, word := u.out[kind.section], binary.LittleEndian.AppendUint64
	if u.Version == 5 && kind.header == 0 {
		out = append(out, listHeader...)
		kind.header = len(out)
	}
	offset = len(out)
	if u.Version < 5 {
		out = word(word(out, selectsBase), 0)
		for _, e := range entries {
			out = append(word(word(out, uint64(e.Start)), uint64(e.End)), e.expression...)
		}
		out = word(word(out, 0), 0)
	} else {
		code := byte(startLength)
		if !kind.hasExpressions {
			code--
		}
		for _, e := range entries {
			out = append(binary.AppendUvarint(word(append(out, code), uint64(e.Start)), e.Size()), e.expression...)
		}
		out = append(out, endOfList)
	}
	u.out[kind.section] = out
	return offset
}

// close gives the header of the unit's new lists its length.
func (k *listKind) close(out Sections) {
	if k.header != 0 {
		setLength(out[k.section][k.header-len(listHeader):])
	}
}

// setLength fills in the field that starts a table.
func setLength(table []byte) { binary.LittleEndian.PutUint32(table, uint32(len(table)-offsetSize)) }
