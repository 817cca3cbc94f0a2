package debuginfo

import (
	"bytes"
	"debug/dwarf"
	"sync"
)

// DWARF is the entries of one file. Those that dwz has moved to a file that several modules
// share are reached through Follow and Text.
type DWARF struct {
	*dwarf.Data
	roots         []*dwarf.Entry // of the units
	info, abbrevs []byte
	shared        *DWARF
	sharedStrings []byte
}

// readDWARF unpacks only the sections that entries and lines need, and those side by side.
func readDWARF(file *elfFile) (*DWARF, error) {
	names := []string{"abbrev", "info", "line", "ranges", "str", "addr", "line_str", "str_offsets", "rnglists"}
	const basic = 5
	parts := make([][]byte, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() {
			defer ignorePanic()
			parts[i] = file.data(".debug_" + name)
		})
	}
	group.Wait()
	data, err := dwarf.New(parts[0], nil, nil, parts[1], parts[2], nil, parts[3], parts[4])
	for i := basic; i < len(names) && err == nil; i++ {
		err = data.AddSection(".debug_"+names[i], parts[i])
	}
	return &DWARF{Data: data, info: parts[1], abbrevs: parts[0]}, err
}

func readWithShared(file *elfFile, debugDirs []string) *DWARF {
	defer ignorePanic()
	if file == nil {
		return nil
	}
	d, err := readDWARF(file)
	if err != nil {
		return nil
	}
	for r := d.Reader(); ; r.SkipChildren() {
		entry, err := r.Next()
		if entry == nil || entry.Tag == 0 || err != nil {
			break
		}
		d.roots = append(d.roots, entry)
	}
	if shared := file.sharedFile(debugDirs); shared != nil {
		defer shared.Close()
		d.sharedStrings = shared.data(".debug_str")
		if data, err := readDWARF(shared); err == nil { // it may have only strings
			d.shared = data
		}
	}
	return d
}

// Follow returns the file and the offset of the entry that a field refers to. The file is nil if there is none.
func (d *DWARF) Follow(field *dwarf.Field) (*DWARF, dwarf.Offset) {
	switch {
	case field != nil && field.Class == dwarf.ClassReference:
		return d, field.Val.(dwarf.Offset)
	case field != nil && field.Class == dwarf.ClassReferenceAlt:
		return d.shared, dwarf.Offset(field.Val.(int64))
	}
	return nil, 0
}

// At returns the entry at an offset, or nil.
func (d *DWARF) At(offset dwarf.Offset) *dwarf.Entry {
	if d == nil {
		return nil
	}
	r := d.Reader()
	r.Seek(offset)
	entry, _ := r.Next()
	return entry
}

// Text returns an attribute that is a string, or "".
func (d *DWARF) Text(entry *dwarf.Entry, attribute dwarf.Attr) string {
	if field := entry.AttrField(attribute); field != nil && field.Class == dwarf.ClassStringAlt {
		text, _, _ := bytes.Cut(d.sharedStrings[min(field.Val.(int64), int64(len(d.sharedStrings))):], []byte{0})
		return string(text)
	}
	text, _ := entry.Val(attribute).(string)
	return text
}
