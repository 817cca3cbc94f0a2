package unwind

import (
	"fmt"
	"slices"

	"hoist/x86"
)

// A newSite is a call site in a fragment.
type newSite struct {
	start, end uint32
	pad        x86.Addr // in the original code
	action     uint32
}

// An exceptionTable is an LSDA with placeholders for its addresses.
type exceptionTable struct {
	bytes    []byte
	pads     []padField
	types    []Pointer
	typeBase int
}

// A padField is the placeholder for a landing pad.
type padField struct {
	offset   int
	original x86.Addr
}

const (
	pointerEncoding = encPCRel | encSData4 // of every address that we write
	pointerSize     = 4
	padSize         = 10 // a LEB128 number padded to hold 64 bits
)

func (p Pointer) encoding() encoding {
	if p.Indirect {
		return pointerEncoding | encIndirect
	}
	return pointerEncoding
}

func newExceptionTable(sites []newSite, h handlers) *exceptionTable {
	t := new(exceptionTable)
	table := t.encodeSites(sites)
	if !slices.ContainsFunc(sites, func(s newSite) bool { return s.action != 0 }) {
		h = handlers{}
	}
	tableHead := appendULEB([]byte{byte(encULEB)}, uint64(len(table)))
	toTypeBase := len(tableHead) + len(table) + len(h.actions) + pointerSize*len(h.types)

	const longestHead = 12
	out := make([]byte, 0, longestHead+toTypeBase+len(h.specs))
	// No base is given for the pads: older Rust libraries misread a relative one by its own size.
	out = append(out, byte(encOmit))
	if len(h.types)+len(h.specs) == 0 {
		out = append(out, byte(encOmit))
	} else {
		// The types came from one table, so all but the null ones are equally indirect.
		indirect := slices.ContainsFunc(h.types, func(p Pointer) bool { return p.Indirect })
		out = appendULEB(append(out, byte(Pointer{Indirect: indirect}.encoding())), uint64(toTypeBase))
	}
	t.types, t.typeBase = h.types, len(out)+toTypeBase
	out = append(out, tableHead...)
	for i := range t.pads {
		t.pads[i].offset += len(out)
	}
	out = append(append(out, table...), h.actions...)
	t.bytes = append(out[:t.typeBase], h.specs...)
	return t
}

func (t *exceptionTable) encodeSites(sites []newSite) []byte {
	table := make([]byte, 0, (padSize+5)*len(sites))
	for _, s := range sites {
		table = appendULEB(appendULEB(table, uint64(s.start)), uint64(s.end-s.start))
		if s.pad == 0 {
			table = append(table, 0)
		} else {
			t.pads = append(t.pads, padField{len(table), s.pad})
			table = append(table, make([]byte, padSize)...)
		}
		table = appendULEB(table, uint64(s.action))
	}
	return table
}

// write puts the table of the fragment at start at an offset of out.
func (t *exceptionTable) write(out *output, offset int, start x86.Addr, newPad func(x86.Addr) x86.Addr) {
	copy(out.bytes[offset:], t.bytes)
	for i, p := range t.types {
		out.putPointer(offset+t.typeBase-pointerSize*(i+1), p.Addr)
	}
	for _, field := range t.pads {
		pad := newPad(field.original)
		if pad == 0 {
			out.fail(fmt.Errorf("the landing pad at %v has no new address", field.original))
		}
		// A distance of 0 would mean that there is no pad. One that is negative wraps around.
		if pad == start {
			pad = field.original
		}
		distance := pad - start
		b := out.bytes[offset+field.offset:][:padSize]
		for j := range b {
			b[j] = byte(distance>>(7*j)) | 0x80
		}
		b[padSize-1] &^= 0x80
	}
}
