package translate

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
	"unsafe"

	"hoist/abi"
	"hoist/internal/spill"
	"hoist/platform"
	"hoist/translate/elfout"
	"hoist/translate/emit"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// metadata is what the runtime reads of a module.
type metadata struct {
	header abi.Header
	parts  map[abi.Addr][]byte
}

func (j *job) metadata(fragments []placedFragment, linker *asm.Linker, l *layout) *metadata {
	m := &metadata{parts: map[abi.Addr][]byte{}}
	table := func(count int, contents []byte) abi.Table {
		addr := abi.Addr(l.reserve(uint64(len(contents))+1, 8).Start)
		m.parts[addr] = contents
		return abi.Table{Addr: addr, Count: uint64(count)}
	}
	var blocks, size int
	for _, f := range fragments {
		blocks, size = blocks+len(f.Rows.Index), size+len(f.Rows.Data)
	}
	index, rows := make([]abi.IndexEntry, 0, blocks), spill.Make[byte](j.Scratch, size)[:0]
	for _, f := range fragments {
		for _, entry := range f.Rows.Index {
			index = append(index, abi.IndexEntry{Start: abi.Addr(f.addr) + entry.Start, Offset: uint64(len(rows)) + entry.Offset})
		}
		rows = append(rows, f.Rows.Data...)
	}
	symbols, names := j.functionNames()
	objects := j.listObjects(fragments, names)
	patches, writable, demands := j.writePatches(linker), writablePages(j.img), j.demandTable(linker)

	notice, crossings, tracking := j.notice(), j.crossingTable(linker), linker.Section(emit.Tracking)

	if j.seesCodeAccesses() {
		j.flags |= abi.SeesCodeAccesses
	}
	start := l.next
	m.header = abi.Header{
		Magic: abi.Magic, Flags: j.flags, Low: abi.Addr(j.img.Span().Start),
		Index:     table(len(index), bytesOf(index)),
		Rows:      table(len(rows), rows),
		Symbols:   table(len(symbols), bytesOf(symbols)),
		Patches:   table(len(patches), bytesOf(patches)),
		Writable:  table(len(writable), bytesOf(writable)),
		Demands:   table(len(demands), bytesOf(demands)),
		Names:     table(len(objects.names), objects.names),
		Frames:    table(len(objects.frames), bytesOf(objects.frames)),
		Locals:    table(len(objects.locals), bytesOf(objects.locals)),
		Globals:   table(len(objects.globals), bytesOf(objects.globals)),
		Data:      objects.data,
		Crossings: table(len(crossings), bytesOf(crossings)),
		Tracking:  abi.Table{Addr: abi.Addr(tracking.Addr), Count: tracking.Size},
		Notice:    table(len(notice), []byte(notice)),
		Fuzzing:   j.fuzzingTable(linker, table),
		Entry:     abi.Addr(j.img.Entry),
	}
	if j.role == Program {
		m.header.Interpreter = table(len(j.img.Interp), []byte(j.img.Interp))
		m.header.RuntimePointers = table(len(j.Runtime.Pointers), bytesOf(j.Runtime.Pointers))
		m.header.RuntimeRules = table(len(j.Runtime.Rules), bytesOf(j.Runtime.Rules))
	}
	if fn := j.Hooks.Opener; fn != nil {
		m.header.Opener = abi.Table{Addr: abi.Addr(fn.Entry), Count: fn.Parts[0].Size()}
	}
	if j.options.Standalone && (j.role == Loader || j.img.IsLoader() || m.header.Opener.Count != 0) {
		folders := platform.SystemFolders(j.img)
		folder := folders[len(folders)-1]
		m.header.LastFolder = table(len(folder), []byte(folder))
	}
	if s := j.img.Lookup("__errno_location"); s != nil && platform.IsCLibrary(j.img) {
		m.header.ErrnoFor = abi.Addr(s.Addr)
	}
	l.name(".hoist.map", image.Range{Start: start, End: l.next}, false)
	return m
}

// bytesOf returns a table as the runtime will see it: in the memory layout of this very build.
func bytesOf[T any](table []T) []byte {
	var entry T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(table))), len(table)*int(unsafe.Sizeof(entry)))
}

// functionNames lists the functions. A stripped C library has none for its many
// versions of each string function, so those go by the name of what they implement.
func (j *job) functionNames() (symbols []abi.Symbol, names []byte) {
	add := func(start x86.Addr, size uint64, name string) {
		symbols = append(symbols, abi.Symbol{Start: abi.Addr(start), Size: uint32(size), Name: uint32(len(names))})
		names = append(append(names, name...), 0)
	}
	for _, fn := range j.Program.Funcs {
		for _, part := range fn.Parts {
			add(part.Start, part.Size(), cmp.Or(j.Hooks.Names[fn.Entry], fn.Name))
		}
	}
	for _, skipped := range j.Program.Skipped {
		if skipped.Name != "" || skipped.Reason == cfg.TextRelocation {
			add(skipped.Start, skipped.Size(), skipped.Name)
		}
	}
	slices.SortStableFunc(symbols, func(a, b abi.Symbol) int { return cmp.Compare(a.Start, b.Start) })
	return symbols, names
}

func (j *job) demandTable(linker *asm.Linker) (table []abi.Demand) {
	for i, unit := range j.units {
		for _, demand := range unit.Demands {
			demand.At = abi.Addr(linker.Addr(i, demand.Location))
			table = append(table, demand.Demand)
		}
	}
	slices.SortFunc(table, func(a, b abi.Demand) int { return cmp.Compare(a.At, b.At) })
	return table
}

// writablePages finds the pages of code that are loaded writable, and which of them hold variables too.
func writablePages(img *image.Image) (table []abi.WritablePages) {
	for _, code := range img.Code() {
		for page := code.Start &^ (elfout.PageSize - 1); page < code.End; page += elfout.PageSize {
			if !img.Writable(max(page, code.Start)) {
				continue
			}
			next := abi.WritablePages{Start: abi.Addr(page), End: abi.Addr(page + elfout.PageSize)}
			if holdsVariables(img, image.Range{Start: page, End: page + elfout.PageSize}) {
				next.HasData = 1
			}
			if last := len(table) - 1; last >= 0 && table[last].End >= next.Start && table[last].HasData == next.HasData {
				table[last].End = next.End
			} else {
				table = append(table, next)
			}
		}
	}
	return table
}

// holdsVariables assumes the worst of a file that has no section headers.
func holdsVariables(img *image.Image, r image.Range) bool {
	return len(img.Sections) == 0 || slices.ContainsFunc(img.Sections, func(s elf.SectionHeader) bool {
		return s.Flags&(elf.SHF_WRITE|elf.SHF_EXECINSTR) == elf.SHF_WRITE && x86.Addr(s.Addr) < r.End && x86.Addr(s.Addr+s.Size) > r.Start
	})
}

func (m *metadata) write(segment elfout.Segment) {
	m.header.Self = abi.Addr(segment.Addr)
	m.header.End = m.header.Self + abi.Addr(len(segment.Bytes))
	binary.Encode(segment.Bytes, binary.LittleEndian, m.header)
	for addr, contents := range m.parts {
		copy(segment.Bytes[addr-m.header.Self:], contents)
	}
}

// IsTranslation reports whether an image is hoist's own output.
func IsTranslation(img *image.Image) bool {
	return slices.ContainsFunc(img.Progs, func(p elf.ProgHeader) bool {
		start := img.At(x86.Addr(p.Vaddr))
		return p.Type == elf.PT_LOAD && len(start) >= 8 && binary.LittleEndian.Uint64(start) == abi.Magic
	})
}
