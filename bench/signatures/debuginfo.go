package main

import (
	"debug/dwarf"

	"hoist/x86/debuginfo"
)

// debugInfo keeps the entries that have been read of one file, and of those that it refers to.
type debugInfo struct {
	data    *debuginfo.DWARF
	entries map[dwarf.Offset]*entry
	files   map[*debuginfo.DWARF]*debugInfo
}

func (d *debugInfo) of(data *debuginfo.DWARF) *debugInfo {
	if d.files[data] == nil {
		d.files[data] = &debugInfo{data, map[dwarf.Offset]*entry{}, d.files}
	}
	return d.files[data]
}

// An entry is one DWARF entry. The methods treat nil as an entry with no attributes.
type entry struct {
	*dwarf.Entry
	info *debugInfo
	kids []*entry
}

func (d *debugInfo) at(offset dwarf.Offset) *entry {
	if known := d.entries[offset]; known != nil {
		return known
	}
	raw := d.data.At(offset)
	if raw == nil {
		return nil
	}
	return d.intern(raw)
}

func (d *debugInfo) intern(raw *dwarf.Entry) *entry {
	if d.entries[raw.Offset] == nil {
		d.entries[raw.Offset] = &entry{Entry: raw, info: d}
	}
	return d.entries[raw.Offset]
}

func (e *entry) children() []*entry {
	if e == nil || !e.Children {
		return nil
	}
	if e.kids == nil {
		reader := e.info.data.Reader()
		reader.Seek(e.Offset)
		_, err := reader.Next()
		for err == nil {
			var raw *dwarf.Entry
			if raw, err = reader.Next(); raw == nil || raw.Tag == 0 {
				break
			}
			e.kids = append(e.kids, e.info.intern(raw))
			reader.SkipChildren()
		}
	}
	return e.kids
}

func (e *entry) field(attr dwarf.Attr) *dwarf.Field {
	if e == nil {
		return nil
	}
	return e.AttrField(attr)
}

func (e *entry) has(attr dwarf.Attr) bool { return e.field(attr) != nil }

// ref follows a reference to another entry.
func (e *entry) ref(attr dwarf.Attr) *entry {
	if e == nil {
		return nil
	}
	data, offset := e.info.data.Follow(e.field(attr))
	return e.info.of(data).at(offset)
}

// number returns a constant attribute, or zero.
func (e *entry) number(attr dwarf.Attr) int {
	if field := e.field(attr); field != nil {
		n, _ := field.Val.(int64)
		return int(n)
	}
	return 0
}

// origin returns the declaration or abstract instance that e completes.
func (e *entry) origin() *entry {
	if abstract := e.ref(dwarf.AttrAbstractOrigin); abstract != nil {
		return abstract
	}
	return e.ref(dwarf.AttrSpecification)
}

// holder returns the nearest of e and its origins that has attr.
func (e *entry) holder(attr dwarf.Attr) *entry {
	for e != nil && !e.has(attr) {
		e = e.origin()
	}
	return e
}

func (e *entry) name() string {
	if e = e.holder(dwarf.AttrName); e == nil {
		return ""
	}
	return e.info.data.Text(e.Entry, dwarf.AttrName)
}

// dataType returns e's type without typedefs and qualifiers. It is nil for void.
func (e *entry) dataType() *entry {
	for t := e.holder(dwarf.AttrType).ref(dwarf.AttrType); t != nil; t = t.ref(dwarf.AttrType) {
		switch t.Tag {
		case dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType:
		default:
			return t
		}
	}
	return nil
}
