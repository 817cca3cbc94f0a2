package translate

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"hoist/abi"
	"hoist/internal/spill"
	"hoist/translate/elfout"
	"hoist/translate/emit"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/image"
	"hoist/x86/unwind"
)

// A placedFragment is a fragment with its address.
type placedFragment struct {
	*emit.Fragment
	unit int
	addr x86.Addr
}

// A layout hands out the addresses of the added segment.
type layout struct {
	next     x86.Addr
	sections []elfout.Section
}

func (l *layout) reserve(size, align uint64) image.Range {
	start := (l.next + x86.Addr(align-1)) &^ x86.Addr(align-1)
	l.next = start + x86.Addr(size)
	return image.Range{Start: start, End: l.next}
}

func (l *layout) name(name string, r image.Range, isCode bool) {
	if r.Size() > 0 {
		l.sections = append(l.sections, elfout.Section{Name: name, Range: r, Code: isCode})
	}
}

var codeSections = []string{emit.Hot, emit.Cold, emit.Slow, emit.Tracking}

// link builds the added segment: sizes, then addresses, then bytes.
func (j *job) link() error {
	// A function that could not be emitted runs its original code, which therefore cannot hold islands.
	if slices.ContainsFunc(j.outcomes, func(o outcome) bool { return o.failure != nil }) {
		if err := j.planPatches(); err != nil {
			return err
		}
	}
	objects := make([]*asm.Object, len(j.units))
	for i, unit := range j.units {
		objects[i] = unit.Object
	}
	linker := asm.Link(objects)
	start := elfout.FirstFreeAddr(j.img)
	l := &layout{next: start}
	l.reserve(uint64(binary.Size(abi.Header{})), 8)
	headers := l.reserve(uint64(elfout.HeaderSpace(j.img)), 8)
	place := func(section string, align uint64, isCode bool) image.Range {
		r := l.reserve(linker.Section(section).Size, align)
		linker.Place(section, r.Start)
		l.name(".hoist."+section, r, isCode)
		return r
	}
	for _, section := range codeSections {
		place(section, 64, true)
	}
	place(emit.Tables, 64, false)

	pointers, slots := place(emit.Pointers, elfout.PageSize, false), place(emit.Slots, 8, false)
	l.reserve(0, elfout.PageSize)
	if l.next-j.img.Span().Start > math.MaxInt32 || !j.img.PositionIndependent() && l.next > math.MaxInt32 {
		return fmt.Errorf("%w: with its translation it would span more than 2 GB", image.ErrTooLarge)
	}
	linker.Define(emit.HeaderSymbol, start)
	if err := linker.Resolve(); err != nil {
		return err
	}
	j.summarize()

	fragments := j.placeFragments(linker)
	frames, addresses := j.unwindTables(fragments, linker, l)
	tables := j.metadata(fragments, linker, l)
	if j.role == Loader {
		j.extendLoader(pointers.Start)
	}
	file := &j.result.file
	*file = elfout.File{
		Original: j.img, Scratch: j.Scratch, Patches: file.Patches, Entry: j.img.Entry, Headers: headers.Start, IsLoader: j.role == Loader, Sections: l.sections,
		Added:        elfout.Segment{Addr: start, Bytes: spill.Make[byte](j.Scratch, int(l.next-start))},
		UnwindHeader: partOf(addresses.Tables, frames.Header),
		Symbols:      j.symbols(fragments),
	}
	if j.role == Program {
		j.addRuntime(elfout.PageAlign(l.next))
		tables.header.Runtime = abi.Table{Addr: abi.Addr(file.Runtime.Addr), Count: j.Runtime.Size}
		for _, fn := range j.Runtime.Functions {
			addresses.Fragments = append(addresses.Fragments, file.Runtime.Addr+fn.Start)
		}
		file.Entry, _ = linker.Lookup(emit.StartSymbol)
		if j.flags&abi.Shadowed != 0 && j.img.PositionIndependent() {
			file.Span = uint64(abi.ProgramSpan)
		}
	}

	for _, section := range linker.Sections() {
		if err := linker.Write(section.Name, file.Added.Bytes[section.Addr-start:]); err != nil {
			return err
		}
	}
	if err := frames.Write(file.Added.Bytes[addresses.Tables-start:], addresses); err != nil {
		return err
	}
	tables.header.Pointers = abi.Table{Addr: abi.Addr(pointers.Start), Count: pointers.Size() / 8}
	tables.header.Slots = abi.Table{Addr: abi.Addr(slots.Start), Count: slots.Size() / 8}
	tables.header.Phdrs = abi.Table{Addr: abi.Addr(headers.Start), Count: uint64(elfout.HeaderCount(j.img))}
	tables.write(file.Added)
	j.addDWARF(fragments)
	return nil
}

// placeFragments lists the fragments in order of address.
func (j *job) placeFragments(linker *asm.Linker) (placed []placedFragment) {
	for _, section := range codeSections {
		for i, unit := range j.units {
			for f := range unit.Fragments {
				if fragment := &unit.Fragments[f]; fragment.Section == section {
					placed = append(placed, placedFragment{fragment, i, linker.Addr(i, fragment.Location)})
				}
			}
		}
	}
	return placed
}

func partOf(block x86.Addr, part unwind.Part) image.Range {
	return image.Range{Start: block + x86.Addr(part.Offset), End: block + x86.Addr(part.Offset+part.Size)}
}

// unwindTables lays out the tables. The runtime's functions come last, and have no addresses yet.
func (j *job) unwindTables(fragments []placedFragment, linker *asm.Linker, l *layout) (*unwind.Writer, unwind.Addresses) {
	at := unwind.Addresses{LandingPad: func(_ int, original x86.Addr) x86.Addr {
		if translated, ok := linker.Lookup(emit.EntrySymbol(original)); ok {
			return translated
		}
		return original
	}}
	var encoded []*unwind.Fragment
	encoded, at.Fragments = j.describeIslands()
	for _, f := range fragments {
		encoded, at.Fragments = append(encoded, f.Unwind), append(at.Fragments, f.addr)
	}
	if j.role == Program {
		for _, fn := range j.Runtime.Functions {
			encoded = append(encoded, fn.Unwind)
		}
	}
	writer := unwind.NewWriter(j.img.Unwind, encoded)
	at.Tables = l.reserve(writer.Size(), 8).Start
	l.name(".eh_frame_hdr", partOf(at.Tables, writer.Header), false)
	l.name(".eh_frame", partOf(at.Tables, writer.Frames), false)
	l.name(".gcc_except_table", partOf(at.Tables, writer.Exceptions), false)
	return writer, at
}

// symbols names the translated code for debuggers and profilers.
func (j *job) symbols(fragments []placedFragment) (symbols []elfout.Symbol) {
	for _, f := range fragments {
		name := f.Name
		if name == "" {
			owner := j.owners[f.unit]
			if name = cmp.Or(j.Hooks.Names[owner.Entry], owner.Name, j.debugName(owner.Entry), owner.String()); f.Section != emit.Hot {
				name += "." + f.Section
			}
		}
		symbols = append(symbols, elfout.Symbol{Name: name, Range: image.Range{Start: f.addr, End: f.addr + x86.Addr(f.Size)}})
	}
	return symbols
}

func (j *job) addRuntime(at x86.Addr) {
	file := &j.result.file
	file.Runtime = elfout.Segment{Addr: at, Bytes: j.Runtime.Image}
	file.RuntimeCode, file.RuntimeSize = j.Runtime.CodeSize, j.Runtime.Size
	code := image.Range{Start: at, End: at + x86.Addr(j.Runtime.CodeSize)}
	file.Sections = append(file.Sections, elfout.Section{Name: ".hoist.runtime", Range: code, Code: true})
	for _, fn := range j.Runtime.Functions {
		inFile := image.Range{Start: at + fn.Start, End: at + fn.End}
		file.Symbols = append(file.Symbols, elfout.Symbol{Name: fn.Name, Range: inFile})
	}
}
