package debuginfo

import (
	"debug/dwarf"
	"strings"
)

// A Type is what bounds need to know of one.
type Type struct {
	Size     int64 // 0 if it is not known
	Pointee  int64 // for a Pointer, the size of what it points to: 1 for void, and 0 if it is not known
	Shape    Shape
	Volatile bool
}

// A Shape is a class of types.
type Shape uint8

// The shapes.
const (
	Record Shape = iota // a structure, a class, a union, a vector, or a type that is not known
	Array
	Scalar
	Pointer // or a reference
)

type typeKey struct {
	data   *DWARF
	offset dwarf.Offset
}

type typeCache map[typeKey]Type

// of returns the type of a variable, or the one from which a type derives.
func (c typeCache) of(data *DWARF, entry *dwarf.Entry) Type {
	for d, entry := range data.origins(entry) {
		if field := entry.AttrField(dwarf.AttrType); field != nil {
			return c.at(d.Follow(field))
		}
	}
	return Type{}
}

func (c typeCache) at(data *DWARF, offset dwarf.Offset) Type {
	key := typeKey{data, offset}
	t, known := c[key]
	if !known {
		c[key] = t // which ends a cycle
		if entry := data.At(offset); entry != nil {
			t = c.read(data, entry)
			c[key] = t
		}
	}
	return t
}

func (c typeCache) read(data *DWARF, entry *dwarf.Entry) (t Type) {
	const pointerSize, gnuVector = 8, dwarf.Attr(0x2107)
	t.Size, _ = entry.Val(dwarf.AttrByteSize).(int64)
	switch entry.Tag {
	case dwarf.TagBaseType, dwarf.TagEnumerationType:
		t.Shape = Scalar
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		t = Type{Size: pointerSize, Shape: Pointer, Pointee: 1}
		if entry.AttrField(dwarf.AttrType) != nil {
			t.Pointee = c.of(data, entry).Size
		}
	case dwarf.TagTypedef:
		// Collectors scan the stack from the registers that they have saved in one of these.
		if t = c.of(data, entry); strings.HasSuffix(data.Text(entry, dwarf.AttrName), "jmp_buf") {
			t.Shape = Record
		}
	case dwarf.TagConstType, dwarf.TagRestrictType, dwarf.TagVolatileType:
		if entry.AttrField(dwarf.AttrType) == nil {
			return Type{Size: 1} // void
		}
		t = c.of(data, entry)
		t.Volatile = t.Volatile || entry.Tag == dwarf.TagVolatileType
	case dwarf.TagArrayType:
		if t.Size == 0 {
			t.Size = c.of(data, entry).Size * data.elements(entry)
		}
		if entry.AttrField(gnuVector) == nil {
			t.Shape = Array
		}
	}
	const largest = 1 << 31
	if t.Size < 0 || t.Size >= largest {
		t.Size = 0
	}
	return t
}

// elements returns the product of an array's dimensions, or 0 if one is not constant.
func (d *DWARF) elements(array *dwarf.Entry) (n int64) {
	r := d.Reader()
	r.Seek(array.Offset)
	if r.Next(); !array.Children {
		return 0
	}
	for n = 1; ; {
		entry, _ := r.Next()
		if entry == nil || entry.Tag == 0 {
			return n
		}
		count := constant(entry, dwarf.AttrCount)
		if count < 0 {
			count = constant(entry, dwarf.AttrUpperBound) + 1
		}
		n *= max(count, 0)
	}
}

// constant returns an attribute that is a number, or -1.
func constant(entry *dwarf.Entry, attribute dwarf.Attr) int64 {
	if field := entry.AttrField(attribute); field != nil && field.Class == dwarf.ClassConstant {
		if n, fits := field.Val.(int64); fits {
			return n
		}
	}
	return -1
}
