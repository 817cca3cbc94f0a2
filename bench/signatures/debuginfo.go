package main

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"path/filepath"
)

// debugRoot is where Debian installs separate debug files.
const debugRoot = "/usr/lib/debug"

// openDebugFile returns the file that describes the binary at path: the binary
// itself, or the separate file that its build id names.
func openDebugFile(path string) (*elf.File, error) {
	file, err := elf.Open(path)
	if err != nil || file.Section(".debug_info") != nil {
		return file, err
	}
	defer file.Close()
	const noteHeader = 16 // three words and "GNU\0"
	note := sectionData(file, ".note.gnu.build-id")
	if len(note) < noteHeader+2 {
		return nil, fmt.Errorf("%s has neither DWARF nor a build id", path)
	}
	id := hex.EncodeToString(note[noteHeader:])
	file, err = elf.Open(filepath.Join(debugRoot, ".build-id", id[:2], id[2:]+".debug"))
	if err != nil {
		return nil, fmt.Errorf("%s: install its debug package: %w", path, err)
	}
	return file, nil
}

// sectionData returns a section's bytes, or nil if they cannot be had.
func sectionData(file *elf.File, name string) []byte {
	section := file.Section(name)
	if section == nil {
		return nil
	}
	data, _ := section.Data()
	return data
}

// debugInfo reads DWARF entries on demand.
type debugInfo struct {
	data    *dwarf.Data
	reader  *dwarf.Reader
	entries map[dwarf.Offset]*entry

	// dwz moves the entries and strings that binaries share to one more file.
	shared        *debugInfo
	sharedStrings []byte
}

func readDebugInfo(file *elf.File) (*debugInfo, error) {
	data, err := file.DWARF()
	if err != nil {
		return nil, err
	}
	info := &debugInfo{data: data, reader: data.Reader(), entries: map[dwarf.Offset]*entry{}}
	if link := sectionData(file, ".gnu_debugaltlink"); link != nil {
		shared, err := elf.Open(cString(link))
		if err != nil {
			return nil, err
		}
		defer shared.Close()
		info.sharedStrings = sectionData(shared, ".debug_str")
		if shared.Section(".debug_info") != nil {
			if info.shared, err = readDebugInfo(shared); err != nil {
				return nil, err
			}
		}
	}
	return info, nil
}

func cString(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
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
	d.reader.Seek(offset)
	raw, err := d.reader.Next()
	if err != nil || raw == nil {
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
		reader := e.info.reader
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
	switch field := e.field(attr); {
	case field == nil:
	case field.Class == dwarf.ClassReference:
		return e.info.at(field.Val.(dwarf.Offset))
	case field.Class == dwarf.ClassReferenceAlt && e.info.shared != nil:
		return e.info.shared.at(dwarf.Offset(field.Val.(int64)))
	}
	return nil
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
	e = e.holder(dwarf.AttrName)
	switch field := e.field(dwarf.AttrName); {
	case field == nil:
		return ""
	case field.Class == dwarf.ClassStringAlt:
		return cString(e.info.sharedStrings[field.Val.(int64):])
	default:
		return field.Val.(string)
	}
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
