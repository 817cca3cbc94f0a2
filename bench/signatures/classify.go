package main

import (
	"debug/dwarf"
	"slices"
	"strings"

	"hoist/callconv/signature"
)

// A class says where one eightbyte of a value travels (System V psABI, 3.2.3).
// Of two classes that share an eightbyte, the greater wins.
type class uint8

const (
	noClass class = iota
	sseUp
	sse
	integer
	x87
	memory
)

// DWARF constants that debug/dwarf does not name.
const (
	encodingComplex  = 0x3
	encodingFloat    = 0x4
	encodingDecimal  = 0xf
	passByReference  = 0x4
	passByValue      = 0x5
	defaultedInClass = 0x1
	attrVector       = dwarf.Attr(0x2107)
)

const eightbyte = 8

func isRecord(t *entry) bool {
	return t != nil && (t.Tag == dwarf.TagStructType || t.Tag == dwarf.TagClassType || t.Tag == dwarf.TagUnionType)
}

// fields returns the bases and non-static members of a record.
func fields(record *entry) []*entry {
	return slices.DeleteFunc(slices.Clone(record.children()), func(e *entry) bool {
		return e.Tag != dwarf.TagInheritance && (e.Tag != dwarf.TagMember || e.has(dwarf.AttrDeclaration))
	})
}

func sizeOf(t *entry) int {
	switch {
	case t == nil:
		return 0
	case t.has(dwarf.AttrByteSize):
		return t.number(dwarf.AttrByteSize)
	case t.Tag == dwarf.TagArrayType:
		size := sizeOf(t.dataType())
		for _, dimension := range t.children() {
			if dimension.has(dwarf.AttrUpperBound) {
				size *= dimension.number(dwarf.AttrUpperBound) + 1
			} else {
				size *= dimension.number(dwarf.AttrCount)
			}
		}
		return size
	case t.Tag == dwarf.TagPtrToMemberType && t.dataType() != nil && t.dataType().Tag == dwarf.TagSubroutineType:
		return 2 * eightbyte
	}
	return eightbyte
}

func alignOf(t *entry) int {
	switch {
	case t == nil:
		return 1
	case t.has(dwarf.AttrAlignment):
		return t.number(dwarf.AttrAlignment)
	case isRecord(t):
		align := 1
		for _, field := range fields(t) {
			align = max(align, alignOf(field.dataType()))
		}
		return align
	case t.Tag == dwarf.TagArrayType && !t.has(attrVector):
		return alignOf(t.dataType())
	case t.Tag == dwarf.TagPtrToMemberType:
		return eightbyte
	case t.number(dwarf.AttrEncoding) == encodingComplex:
		return sizeOf(t) / 2
	}
	return max(1, sizeOf(t))
}

// byReference reports whether C++ passes a type through a hidden pointer.
// Clang says so; for gcc it follows from the special member functions.
func byReference(t *entry) bool {
	for t != nil && t.Tag == dwarf.TagArrayType {
		t = t.dataType()
	}
	if !isRecord(t) {
		return false
	}
	switch t.number(dwarf.AttrCalling) {
	case passByReference:
		return true
	case passByValue:
		return false
	}
	// gcc leaves a class undefined here only when another unit holds its vtable.
	return t.has(dwarf.AttrDeclaration) || hasSpecialMembers(t) ||
		slices.ContainsFunc(fields(t), func(field *entry) bool { return byReference(field.dataType()) })
}

func hasSpecialMembers(record *entry) bool {
	usable, deleted := 0, 0
	for _, member := range record.children() {
		if member.number(dwarf.AttrVirtuality) != 0 {
			return true
		}
		if member.Tag != dwarf.TagSubprogram {
			continue
		}
		userProvided := !member.has(dwarf.AttrArtificial) && member.number(dwarf.AttrDefaulted) != defaultedInClass
		copies := isCopyConstructor(member, record)
		switch {
		case copies && member.has(dwarf.AttrDeleted):
			deleted++
		case userProvided && (copies || strings.HasPrefix(member.name(), "~")):
			return true
		case copies:
			usable++
		}
	}
	return deleted > 0 && usable == 0
}

// isCopyConstructor recognises move constructors too.
func isCopyConstructor(member, record *entry) bool {
	className, _, _ := strings.Cut(record.name(), "<")
	if member.name() != className {
		return false
	}
	params := slices.DeleteFunc(formalParams(member), func(p *entry) bool { return p.has(dwarf.AttrArtificial) })
	if len(params) != 1 {
		return false
	}
	t := params[0].dataType()
	return t != nil && (t.Tag == dwarf.TagReferenceType || t.Tag == dwarf.TagRvalueReferenceType) &&
		t.dataType().name() == record.name()
}

// classify returns the class of each eightbyte of a type. One memory stands for all.
func classify(t *entry) []class {
	const widestVector = 64
	size := sizeOf(t)
	if size > widestVector {
		return []class{memory}
	}
	classes := make([]class, (size+eightbyte-1)/eightbyte)
	classifyAt(classes, t, 0)
	oneVector := len(classes) > 2 && classes[0] == sse && slices.Max(classes[1:]) == sseUp
	if slices.Contains(classes, memory) || len(classes) > 2 && !oneVector && isRecord(t) {
		return []class{memory}
	}
	return classes
}

func classifyAt(classes []class, t *entry, offset int) {
	size := sizeOf(t)
	encoding := t.number(dwarf.AttrEncoding)
	floating := encoding == encodingFloat || encoding == encodingComplex || encoding == encodingDecimal
	switch {
	case size == 0:
	case t.Tag == dwarf.TagUnionType && size == eightbyte && !t.Children:
		mergeClass(classes, offset, size, integer) // gcc lists no members for a transparent union
	case isRecord(t):
		for _, field := range fields(t) {
			at := offset + field.number(dwarf.AttrDataMemberLoc) + field.number(dwarf.AttrDataBitOffset)/8
			if field.has(dwarf.AttrBitSize) {
				mergeClass(classes, at, 1, integer)
			} else {
				classifyAt(classes, field.dataType(), at)
			}
		}
	case t.Tag == dwarf.TagArrayType && !t.has(attrVector):
		for at := 0; at < size; at += sizeOf(t.dataType()) {
			classifyAt(classes, t.dataType(), offset+at)
		}
	case offset%alignOf(t) != 0, encoding == encodingComplex && size > 16 && !isExtended(t):
		mergeClass(classes, offset, size, memory)
	case floating && isExtended(t):
		mergeClass(classes, offset, size, x87)
	case encoding == encodingComplex:
		mergeClass(classes, offset, size, sse)
	case floating || t.has(attrVector):
		mergeClass(classes, offset, size, sseUp)
		mergeClass(classes, offset, 1, sse)
	default:
		mergeClass(classes, offset, size, integer)
	}
}

// isExtended tells the 80-bit floating types from the 128-bit ones of the same size.
func isExtended(t *entry) bool {
	return alignOf(t) == 16 && !strings.Contains(t.name(), "128")
}

func mergeClass(classes []class, offset, size int, c class) {
	for i := offset / eightbyte; i <= (offset+size-1)/eightbyte && i < len(classes); i++ {
		if old := classes[i]; old != c && max(old, c) == x87 && min(old, c) != noClass {
			classes[i] = memory
		} else {
			classes[i] = max(old, c)
		}
	}
}

func count(classes []class, c class) (n int) {
	for _, each := range classes {
		if each == c {
			n++
		}
	}
	return n
}

// addParam assigns the next locations to a parameter of type t.
func addParam(params *signature.Params, t *entry) {
	classes, size, align := []class{integer}, eightbyte, eightbyte
	if !byReference(t) {
		classes, size, align = classify(t), sizeOf(t), max(alignOf(t), eightbyte)
	}
	ints, vectors := params.Ints+count(classes, integer), params.Vectors+count(classes, sse)
	if count(classes, memory)+count(classes, x87) == 0 && ints <= signature.MaxInts && vectors <= signature.MaxVectors {
		params.Ints, params.Vectors = ints, vectors
		return
	}
	start := (params.Stack*eightbyte + align - 1) / align * align
	params.Stack = (start + size + eightbyte - 1) / eightbyte
}

// classifyReturn returns the registers that carry a result of type t, and whether
// the caller passes a hidden pointer for it.
func classifyReturn(t *entry) (results signature.Results, hidden bool) {
	classes := classify(t)
	switch {
	case byReference(t) || slices.Contains(classes, memory):
		return signature.Results{Ints: 1}, true
	case slices.Contains(classes, x87):
		return signature.Results{X87: true}, false
	}
	return signature.Results{Ints: count(classes, integer), Vectors: count(classes, sse)}, false
}
