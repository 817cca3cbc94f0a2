package elfout

import (
	"debug/elf"
	"encoding/binary"
	"slices"
)

const (
	sectionHeaderSize = 64
	symbolSize        = 24
)

type stringTable []byte

func (t *stringTable) add(s string) uint32 {
	offset := len(*t)
	*t = append(append(*t, s...), 0)
	return uint32(offset)
}

// sectionTail returns the end of the file: the symbols, the names, and last the section headers.
func (f *File) sectionTail(l layout) (tail []byte, count int) {
	names := stringTable{0}
	headers := f.originalSections(l, &names)
	firstAdded := len(headers)
	for _, s := range f.Sections {
		flags := elf.SHF_ALLOC
		if s.Code {
			flags |= elf.SHF_EXECINSTR
		}
		headers = append(headers, elf.Section64{
			Name: names.add(s.Name), Type: uint32(elf.SHT_PROGBITS), Flags: uint64(flags),
			Addr: uint64(s.Start), Off: f.offset(l, s.Start), Size: s.Size(), Addralign: 1,
		})
	}
	if f.isProgram() {
		headers = append(headers, f.listSection(l, &names))
	}
	appendTable := func(name string, header elf.Section64, contents func() []byte) {
		header.Name, header.Off = names.add(name), l.tail+uint64(len(tail))
		data := contents()
		header.Size = uint64(len(data))
		headers = append(headers, header)
		tail = append(append(tail, data...), make([]byte, -len(data)&7)...)
	}
	for _, s := range f.Unloaded {
		appendTable(s.Name, elf.Section64{Type: uint32(elf.SHT_PROGBITS), Addralign: 1}, func() []byte { return s.Bytes })
	}
	symbolNames := stringTable{0}
	appendTable(".symtab", elf.Section64{
		Type: uint32(elf.SHT_SYMTAB), Link: uint32(len(headers) + 1), Info: uint32(len(f.Symbols) + len(f.Variables) + 1), Addralign: 8, Entsize: symbolSize,
	}, func() []byte { return f.symbolTable(firstAdded, &symbolNames) })
	strings := elf.Section64{Type: uint32(elf.SHT_STRTAB), Addralign: 1}
	appendTable(".strtab", strings, func() []byte { return symbolNames })
	appendTable(".shstrtab", strings, func() []byte { return names })
	return append(tail, encode(headers)...), len(headers)
}

// originalSections keeps the loaded sections, each at its old index. The build id goes, or tools
// would take the original's debug file, which knows nothing of the translated code, for ours.
func (f *File) originalSections(l layout, names *stringTable) []elf.Section64 {
	headers := make([]elf.Section64, 1, len(f.Original.Sections)+1)
	kept := 1
	for i, s := range f.Original.Sections {
		if i == 0 || i >= int(elf.SHN_LORESERVE)/2 {
			continue
		}
		headers = append(headers, elf.Section64{})
		if s.Flags&elf.SHF_ALLOC == 0 || s.Name == ".note.gnu.build-id" {
			continue
		}
		name := s.Name
		// By these two names gdb would find the loader's list of libraries, in place of ours.
		hidden := f.isProgram() && (name == ".dynamic" || name == ".interp")
		if hidden || slices.ContainsFunc(f.Sections, func(added Section) bool { return added.Name == name }) {
			name = ".original" + name
		}
		if int(s.Link) >= len(f.Original.Sections) || f.Original.Sections[s.Link].Flags&elf.SHF_ALLOC == 0 {
			s.Link = 0
		}
		headers[i] = elf.Section64{
			Name: names.add(name), Type: uint32(s.Type), Flags: uint64(s.Flags), Addr: s.Addr, Off: s.Offset + l.original,
			Size: s.Size, Link: s.Link, Info: s.Info, Addralign: s.Addralign, Entsize: s.Entsize,
		}
		kept = i + 1
	}
	return headers[:kept]
}

func (f *File) symbolTable(firstAdded int, names *stringTable) []byte {
	table := make([]byte, symbolSize, (len(f.Symbols)+1)*symbolSize)
	add := func(name string, kind elf.SymType, section elf.SectionIndex, addr, size uint64) {
		table = binary.LittleEndian.AppendUint32(table, names.add(name))
		table = append(table, elf.ST_INFO(elf.STB_LOCAL, kind), 0)
		table = binary.LittleEndian.AppendUint16(table, uint16(section))
		table = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(table, addr), size)
	}
	for _, s := range f.Symbols {
		section := slices.IndexFunc(f.Sections, func(section Section) bool { return section.Contains(s.Start) })
		add(s.Name, elf.STT_FUNC, elf.SectionIndex(firstAdded+section), uint64(s.Start), s.Size())
	}
	for _, s := range f.Variables {
		if int(s.Section) >= firstAdded {
			s.Section = elf.SHN_ABS
		}
		add(s.Name, elf.STT_OBJECT, s.Section, s.Value, s.Size)
	}
	if f.isProgram() {
		table = append(table, encode(f.listSymbol(firstAdded+len(f.Sections), names))...)
	}
	return table
}
