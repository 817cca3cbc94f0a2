package signature

import (
	"debug/elf"
	"encoding/binary"
	"slices"

	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// A virtual function often ignores parameters that only its other overriders need, and has no
// direct caller to show them. Virtual tables, in the Itanium C++ ABI, tell which those are:
//
//	vtable:    offset to top | type info | function | function | ...
//	type info: its own vtable | name | base's type info (or flags, count, then base and offset pairs)

// A vtable is the functions of one class, or of one of its secondary bases.
type vtable struct {
	typeInfo  x86.Addr // zero without RTTI
	secondary bool
	slots     []*cfg.Func // nil for one that is pure or imported
}

type vtableReader struct {
	prog *cfg.Program
	img  *image.Image
}

// word returns the bytes at addr, as a number, unless the loader replaces them.
func (r vtableReader) word(addr x86.Addr) (value int64, ok bool) {
	data := r.img.At(addr)
	if len(data) < slotSize || r.img.RelocAt(addr) != nil {
		return 0, false
	}
	return int64(binary.LittleEndian.Uint64(data)), true
}

// pointer returns the place in the image that the word at addr points to, or zero.
func (r vtableReader) pointer(addr x86.Addr) x86.Addr {
	if reloc := r.img.RelocAt(addr); reloc != nil {
		target, _ := r.img.Target(reloc)
		return target
	}
	if value, _ := r.word(addr); !r.img.PositionIndependent() && r.img.Mapped(x86.Addr(value)) {
		return x86.Addr(value)
	}
	return 0
}

// slot returns the local function that a word points to, and whether it points to a function at all.
func (r vtableReader) slot(addr x86.Addr) (f *cfg.Func, ok bool) {
	target := r.pointer(addr)
	if target == 0 {
		reloc := r.img.RelocAt(addr)
		return nil, reloc != nil && reloc.Type == elf.R_X86_64_64 && reloc.Addend == 0 && r.img.Symbols[reloc.Sym].Kind != image.Object
	}
	if f := r.prog.FuncAt(target); f != nil && f.Entry == target {
		return f, true
	}
	return nil, r.prog.StubAt(target) != nil
}

// isTypeInfo looks for the mangled name that type information points to.
func (r vtableReader) isTypeInfo(addr x86.Addr) bool {
	if addr == 0 || r.img.Executable(addr) && r.prog.FuncAt(addr) != nil {
		return false
	}
	name := r.pointer(addr + slotSize)
	if text := r.img.At(name); name != 0 && len(text) > 0 && (r.img.RelocAt(addr) != nil || r.pointer(addr) != 0) {
		c := text[0]
		return c >= '1' && c <= '9' || c == 'N' || c == 'S' || c == 'Z' || c == '*'
	}
	return false
}

// primaryBase returns the type information of the base whose vtable a class extends, or zero.
func (r vtableReader) primaryBase(typeInfo x86.Addr) x86.Addr {
	const publicAtOffsetZero = 2
	if base := r.pointer(typeInfo + 2*slotSize); r.isTypeInfo(base) {
		return base
	}
	if flags, ok := r.word(typeInfo + 4*slotSize); ok && flags&^publicAtOffsetZero == 0 && r.isTypeInfo(r.pointer(typeInfo+3*slotSize)) {
		return r.pointer(typeInfo + 3*slotSize)
	}
	return 0
}

// tableAt reads the vtable whose header starts at addr. It has no slots if there is none.
func (r vtableReader) tableAt(addr x86.Addr, cxx bool) (table vtable) {
	const farthestBase = 1 << 20
	toTop, ok := r.word(addr)
	if !ok || toTop > 0 || toTop < -farthestBase {
		return table
	}
	table.secondary = toTop != 0
	if rtti, ok := r.word(addr + slotSize); !ok || rtti != 0 || !cxx {
		if table.typeInfo = r.pointer(addr + slotSize); !r.isTypeInfo(table.typeInfo) {
			return table
		}
	}
	for at := addr + 2*slotSize; ; at += slotSize {
		f, ok := r.slot(at)
		if !ok && (table.typeInfo == 0 || !r.isNullSlot(at)) {
			return table
		}
		table.slots = append(table.slots, f)
	}
}

// isNullSlot tells the empty slot that a pure function may have from the start of the next vtable.
func (r vtableReader) isNullSlot(at x86.Addr) bool {
	value, ok := r.word(at)
	return ok && value == 0 && !r.isTypeInfo(r.pointer(at+slotSize))
}

// usesCXX reports whether an image is linked with the C++ runtime. Without RTTI, nothing else
// tells a vtable from a C structure.
func usesCXX(img *image.Image) bool {
	return img.Lookup("_Znwm") != nil || slices.ContainsFunc(img.Imports(), func(s *image.Symbol) bool { return s.Name == "_Znwm" })
}

func (r vtableReader) tables() (tables []vtable) {
	cxx := usesCXX(r.img)
	for _, data := range r.img.Data() {
		for addr := (data.Start + slotSize - 1) &^ (slotSize - 1); addr+3*slotSize <= data.End; addr += slotSize {
			if table := r.tableAt(addr, cxx); len(table.slots) > 0 && r.img.ReadOnly(addr) {
				tables = append(tables, table)
				addr += x86.Addr(len(table.slots)+1) * slotSize
			}
		}
	}
	return tables
}

// An overrideSet is the overriders of one virtual function.
type overrideSet []*cfg.Func

// findOverrideSets puts every virtual function in at least one set.
func findOverrideSets(prog *cfg.Program) []overrideSet {
	r := vtableReader{prog, prog.Image}
	tables := r.tables()
	// A class has at most as many slots as the shortest table that extends its own.
	slots := map[x86.Addr]int{}
	lineages := make([][]x86.Addr, len(tables))
	for i, table := range tables {
		const deepest = 32
		for class := table.typeInfo; class != 0 && !table.secondary && len(lineages[i]) < deepest; class = r.primaryBase(class) {
			lineages[i] = append(lineages[i], class)
			if n, seen := slots[class]; !seen || len(table.slots) < n {
				slots[class] = len(table.slots)
			}
		}
	}
	type declaration struct {
		class x86.Addr
		slot  int
	}
	var overrideSets []overrideSet
	index := map[declaration]int{}
	for i, table := range tables {
		for slot, f := range table.slots {
			if f == nil {
				continue
			}
			first := declaration{slot: slot}
			for _, class := range lineages[i] {
				if slot < slots[class] {
					first.class = class
				}
			}
			if _, seen := index[first]; !seen || first.class == 0 {
				index[first], overrideSets = len(overrideSets), append(overrideSets, nil)
			}
			overrideSets[index[first]] = append(overrideSets[index[first]], f)
		}
	}
	return overrideSets
}

// shareAmongOverriders gives every virtual function its object and what the others of its set
// have. Identical code may serve several sets, so no function passes on what it receives.
func (in *inference) shareAmongOverriders(overrideSets []overrideSet) {
	params, results := make([]Params, len(overrideSets)), make([]Results, len(overrideSets))
	for i, members := range overrideSets {
		params[i].Ints = 1
		for _, f := range members {
			if r := in.routines[f.ID]; !r.Variadic {
				params[i], results[i] = params[i].union(r.Params), results[i].union(r.used)
			}
		}
		// An abstract class may have no table to say where its slots end. Members that need
		// different kinds of parameter are then taken to be unrelated.
		if !slices.ContainsFunc(members, func(f *cfg.Func) bool { return in.routines[f.ID].Params.with(0) == params[i] }) {
			params[i], results[i] = Params{Ints: 1}, Results{}
		}
	}
	for i, members := range overrideSets {
		for _, f := range members {
			if r := in.routines[f.ID]; !r.Variadic {
				in.growParams(r, params[i])
				in.useResults(r, results[i])
			}
		}
	}
}
