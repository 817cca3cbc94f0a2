package unwind

import (
	"fmt"
	"math"
	"slices"

	"hoist/x86"
)

// A newSite is a call site in a fragment.
type newSite struct {
	start, end uint32
	pad        x86.Addr // in the original code
	action     uint32
}

// An exceptionTable is an LSDA with blanks for its addresses.
type exceptionTable struct {
	bytes    []byte
	pads     []padField
	types    []Pointer
	typeBase int
}

// A padField is the blank for a landing pad.
type padField struct {
	offset   int
	original x86.Addr
}

const (
	pointerEncoding = encPCRel | encSData4 // of every address that we write
	pointerSize     = 4
	padSize         = 5 // a LEB128 number padded to hold 32 bits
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
	if len(t.pads) == 0 {
		out = append(out, byte(encOmit))
	} else {
		out = append(out, byte(pointerEncoding), 0, 0, 0, 0)
	}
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
	table := make([]byte, 0, 2*padSize*len(sites))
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

// write puts the table at an offset of out.
func (t *exceptionTable) write(out *output, offset int, newPad func(x86.Addr) x86.Addr) {
	copy(out.bytes[offset:], t.bytes)
	for i, p := range t.types {
		out.putPointer(offset+t.typeBase-pointerSize*(i+1), p.Addr)
	}
	if len(t.pads) == 0 {
		return
	}
	pads := make([]x86.Addr, len(t.pads))
	for i, field := range t.pads {
		if pads[i] = newPad(field.original); pads[i] == 0 {
			out.fail(fmt.Errorf("the landing pad at %v has no new address", field.original))
		}
	}
	// Pads are unsigned distances from a base, and a distance of 0 means that there is none.
	base := slices.Min(pads) - 1
	out.putPointer(offset+1, base)
	for i, field := range t.pads {
		distance := pads[i] - base
		if distance > math.MaxUint32 {
			out.fail(fmt.Errorf("the landing pad at %v is too far from the others", pads[i]))
		}
		b := out.bytes[offset+field.offset:][:padSize]
		for j := range b {
			b[j] = byte(distance>>(7*j)) | 0x80
		}
		b[padSize-1] &^= 0x80
	}
}
