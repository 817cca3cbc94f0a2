package debuginfo

import (
	"debug/dwarf"

	"hoist/x86/dwarfraw"
)

// A cursor steps through the entries of a unit without decoding them, since few matter to variables. It panics at a fault.
type cursor struct {
	*dwarfraw.Abbrev // of the current entry
	offset           dwarf.Offset
	fields           []dwarfraw.Field

	unit    dwarfraw.Unit
	reader  dwarfraw.Reader
	abbrevs map[uint64]*dwarfraw.Abbrev
}

// units returns the headers of the units, up to the first that is faulty.
func (d *DWARF) units() (units []dwarfraw.Unit) {
	defer ignorePanic()
	for start := 0; start < len(d.info); start = units[len(units)-1].End {
		u, err := dwarfraw.ReadUnit(d.info, start)
		if err != nil {
			break
		}
		units = append(units, u)
	}
	return units
}

// next steps to the next entry, and returns false at the end of a list of children.
func (c *cursor) next() bool {
	c.offset = dwarf.Offset(c.reader.Pos)
	code := c.reader.LEB()
	if code != 0 {
		c.Abbrev = c.abbrevs[code]
		c.fields = c.unit.AppendFields(c.fields[:0], &c.reader, c.Abbrev)
	}
	return code != 0
}

func (c *cursor) skipChildren() {
	if sibling := c.field(dwarf.AttrSibling); sibling.Form == dwarfraw.FormRef4 && c.unit.Start+int(sibling.Value) > c.reader.Pos {
		c.reader.Pos = c.unit.Start + int(sibling.Value)
		return
	}
	for depth := 1; depth > 0; {
		if !c.next() {
			depth--
		} else if c.Children {
			depth++
		}
	}
}

func (c *cursor) has(name dwarf.Attr) bool { return c.Index(name) >= 0 }

// field returns one of the current entry, whose Form is 0 if there is none.
func (c *cursor) field(name dwarf.Attr) dwarfraw.Field {
	i := c.Index(name)
	if i < 0 {
		return dwarfraw.Field{}
	}
	f := c.fields[i]
	if f.Form == dwarfraw.FormImplicitConst {
		f.Value = (&dwarfraw.Reader{Data: f.Constant}).LEB()
	}
	return f
}

// expression returns an attribute that is one, and not a list of them.
func (c *cursor) expression(name dwarf.Attr) []byte {
	f := c.field(name)
	switch r := (dwarfraw.Reader{Data: c.reader.Data, Pos: f.Pos}); f.Form {
	case dwarfraw.FormExprloc:
		return r.Bytes(int(r.LEB()))
	case dwarfraw.FormBlock1:
		return r.Bytes(int(r.Fixed(1)))
	}
	return nil
}

// A reference stands for the entry that a field of a unit refers to.
type reference struct {
	form  dwarfraw.Form
	value uint64
}

// declaration returns the same for the entries that are copies of one, as those of inlined calls are.
func (c *cursor) declaration() reference {
	if origin := c.field(dwarf.AttrAbstractOrigin); origin.Form != 0 && !c.has(dwarf.AttrType) {
		return reference{origin.Form, origin.Value}
	}
	return reference{0, uint64(c.offset)}
}
