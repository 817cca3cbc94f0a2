package translate

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"

	"hoist/translate/elfout"
	"hoist/translate/rt/module"
	"hoist/x86"
	"hoist/x86/image"
)

// metadata is what the runtime reads of a module.
type metadata struct {
	header module.Header
	parts  map[module.Addr][]byte
}

func (j *job) metadata(fragments []placedFragment, l *layout) *metadata {
	m := &metadata{parts: map[module.Addr][]byte{}}
	table := func(count int, contents []byte) module.Table {
		addr := module.Addr(l.reserve(uint64(len(contents))+1, 8).Start)
		m.parts[addr] = contents
		return module.Table{Addr: addr, Count: uint64(count)}
	}
	var index, rows []byte
	for _, f := range fragments {
		for _, entry := range f.Rows.Index {
			index = binary.LittleEndian.AppendUint64(index, uint64(f.addr)+uint64(entry.Start))
			index = binary.LittleEndian.AppendUint64(index, uint64(len(rows))+entry.Offset)
		}
		rows = append(rows, f.Rows.Data...)
	}
	symbols, names := j.functionNames()
	encodedSymbols, _ := binary.Append(nil, binary.LittleEndian, symbols)

	start := l.next
	m.header = module.Header{
		Magic: module.Magic, Flags: j.flags, Low: module.Addr(j.img.Span().Start),
		Index:   table(len(index)/binary.Size(module.IndexEntry{}), index),
		Rows:    table(len(rows), rows),
		Symbols: table(len(symbols), encodedSymbols),
		Names:   table(len(names), names),
		Entry:   module.Addr(j.img.Entry),
	}
	if j.role == Program {
		m.header.Interpreter = table(len(j.img.Interp), []byte(j.img.Interp))
	}
	if s := j.img.Lookup("__errno_location"); s != nil && j.isCLibrary() {
		m.header.ErrnoFor = module.Addr(s.Addr)
	}
	l.name(".hoist.map", image.Range{Start: start, End: l.next}, false)
	return m
}

// functionNames lists the functions that have names. A stripped C library has none for its many
// versions of each string function, so those go by the name of what they implement.
func (j *job) functionNames() (symbols []module.Symbol, names []byte) {
	add := func(start x86.Addr, size uint64, name string) {
		symbols = append(symbols, module.Symbol{Start: module.Addr(start), Size: uint32(size), Name: uint32(len(names))})
		names = append(append(names, name...), 0)
	}
	for _, fn := range j.Program.Funcs {
		if name := cmp.Or(j.hookNames[fn.Entry], fn.Name); name != "" {
			for _, part := range fn.Parts {
				add(part.Start, part.Size(), name)
			}
		}
	}
	for _, skipped := range j.Program.Skipped {
		if skipped.Name != "" {
			add(skipped.Start, skipped.Size(), skipped.Name)
		}
	}
	slices.SortStableFunc(symbols, func(a, b module.Symbol) int { return cmp.Compare(a.Start, b.Start) })
	return symbols, names
}

func (m *metadata) write(segment elfout.Segment) {
	m.header.Self = module.Addr(segment.Addr)
	m.header.End = m.header.Self + module.Addr(len(segment.Bytes))
	binary.Encode(segment.Bytes, binary.LittleEndian, m.header)
	for addr, contents := range m.parts {
		copy(segment.Bytes[addr-m.header.Self:], contents)
	}
}

// IsTranslation reports whether an image is hoist's own output.
func IsTranslation(img *image.Image) bool {
	return slices.ContainsFunc(img.Progs, func(p elf.ProgHeader) bool {
		start := img.At(x86.Addr(p.Vaddr))
		return p.Type == elf.PT_LOAD && len(start) >= 8 && binary.LittleEndian.Uint64(start) == module.Magic
	})
}
