package dwarfraw

import (
	"debug/dwarf"
	"fmt"
	"iter"
	"math"
	"slices"
)

// An Abbrev is the layout of some entries.
type Abbrev struct {
	Tag      dwarf.Tag
	Children bool
	Attrs    []Attr
}

// An Attr is one attribute of an Abbrev.
type Attr struct {
	Name     dwarf.Attr
	Form     Form
	Constant []byte // of FormImplicitConst
}

// Index returns the position of an attribute, or -1.
func (a *Abbrev) Index(name dwarf.Attr) int {
	return slices.IndexFunc(a.Attrs, func(at Attr) bool { return at.Name == name })
}

// Abbrevs gives the table at an offset of .debug_abbrev, with each one's code.
func Abbrevs(section []byte, offset int) iter.Seq2[uint64, *Abbrev] {
	return func(yield func(uint64, *Abbrev) bool) {
		r, attrs := Reader{section, offset}, []Attr{}
		for code := r.LEB(); code != 0; code = r.LEB() {
			a := &Abbrev{Tag: dwarf.Tag(r.LEB()), Children: r.Fixed(1) != 0}
			for at := r.attr(); at.Name != 0; at = r.attr() {
				attrs = append(attrs, at)
			}
			a.Attrs, attrs = slices.Clone(attrs), attrs[:0]
			if !yield(code, a) {
				return
			}
		}
	}
}

func (r *Reader) attr() Attr {
	at := Attr{Name: dwarf.Attr(r.LEB()), Form: Form(r.LEB())}
	if start := r.Pos; at.Form == FormImplicitConst {
		r.LEB()
		at.Constant = r.Data[start:r.Pos]
	}
	return at
}

// A Unit is the header of a unit of .debug_info. Its positions are in that section.
type Unit struct {
	Version           uint64
	Is64, IsType      bool
	Start, First, End int // of the header, of the entries, and of the next unit
	// Abbrevs is the offset of its table, which the header holds at AbbrevsPos.
	Abbrevs, AbbrevsPos int
}

// ReadUnit reads the header at a position.
func ReadUnit(info []byte, start int) (Unit, error) {
	const typeUnit, skeletonUnit, idSize = 2, 4, 8
	r, u, offsetSize := Reader{info, start}, Unit{Start: start}, 4
	length := r.Fixed(offsetSize)
	if u.Is64 = length == math.MaxUint32; u.Is64 {
		length, offsetSize = r.Fixed(8), 8
	}
	if length > uint64(len(info)-r.Pos) {
		return u, fmt.Errorf("its DWARF has a unit of %d bytes, which is too long", length)
	}
	if u.End, u.Version = r.Pos+int(length), 0; length > 0 {
		u.Version = r.Fixed(2)
	}
	if u.Version < 2 || u.Version > 5 {
		return u, fmt.Errorf("its DWARF has version %d", u.Version)
	}
	var kind uint64
	if u.Version == 5 {
		kind = r.Fixed(1)
		r.Bytes(1)
	}
	u.AbbrevsPos = r.Pos
	switch u.Abbrevs, u.IsType = int(r.Fixed(offsetSize)), kind == typeUnit; {
	case u.Version < 5:
		r.Bytes(1)
	case kind == skeletonUnit:
		r.Bytes(idSize)
	case kind == typeUnit:
		r.Bytes(idSize + offsetSize)
	}
	u.First = r.Pos
	return u, nil
}

// A Field is a value of an entry, if that is a number, and its position in .debug_info.
type Field struct {
	Attr
	Pos   int
	Value uint64
}

// AppendFields reads the values of an entry, whose code the reader has just passed.
func (u *Unit) AppendFields(fields []Field, r *Reader, a *Abbrev) []Field {
	for _, at := range a.Attrs {
		pos := r.Pos
		switch at.Form {
		case FormRefAddr:
			if u.Is64 || u.Version == 2 {
				at.Form = FormRef8
			}
		case FormStrp, FormLineStrp, FormStrpSup, FormSecOffset, FormGNURefAlt, FormGNUStrpAlt:
			if u.Is64 {
				at.Form = FormData8
			}
		}
		fields = append(fields, Field{at, pos, r.Value(at.Form)})
	}
	return fields
}
