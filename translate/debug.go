package translate

import (
	"cmp"
	"debug/elf"
	"maps"
	"slices"

	"hoist/abi"
	"hoist/memcheck"
	"hoist/translate/dwarfout"
	"hoist/translate/elfout"
	"hoist/x86"
	"hoist/x86/debuginfo"
	"hoist/x86/image"
)

// Debug says what a translation offers a debugger, beyond the names of functions.
type Debug uint8

// The choices.
const (
	NoDWARF Debug = iota
	// QuickDWARF carries over the DWARF that is in the file itself, if there is so little that it costs no time to speak of.
	QuickDWARF
	// ForDebugger carries over all DWARF, from separate files too. The checks of a module that has any
	// stay at their accesses, so that no breakpoint is passed by, and overwrite no register that may hold a variable.
	ForDebugger
)

const quickDWARFSize = 256 << 10 // of .debug_info

// findDWARF opens the DWARF that is to be carried over, if there is any.
func (j *job) findDWARF() error {
	if j.options.Debug == QuickDWARF {
		i := slices.IndexFunc(j.img.Sections, func(s elf.SectionHeader) bool { return s.Name == ".debug_info" })
		if i < 0 {
			return nil
		} else if j.img.Sections[i].Size > quickDWARFSize {
			j.result.Summary.NoDWARF = "its DWARF is large; -g carries it over"
			return nil
		}
	} else if j.options.Debug == NoDWARF {
		return nil
	}
	source := debuginfo.Open(j.img.Path, debuginfo.SystemDir)
	if source.DWARF() == nil {
		source.Close()
		return nil
	}
	if j.source, j.KeepPlaces = source, true; j.options.Debug == ForDebugger {
		j.options.Checks.Level, j.options.Checks.LevelOf = memcheck.None, nil
		j.SpareDeadRegs = true
	}
	return nil
}

// addDWARF gives the file its DWARF. The translation is of use without, so a failure is only noted.
func (j *job) addDWARF(fragments []placedFragment) {
	if j.source == nil {
		return
	}
	defer j.source.Close()
	original := dwarfout.Sections{}
	for _, name := range dwarfout.Wanted {
		original[name] = j.source.Section(".debug_" + name)
	}
	rewritten, err := dwarfout.Rewrite(original, j.source.DWARF().Data, dwarfout.NewCodeMap(j.pieces(fragments), j.keptCode()))
	if err != nil {
		j.result.Summary.NoDWARF = err.Error()
		return
	}
	file := &j.result.file
	for _, name := range slices.Sorted(maps.Keys(rewritten)) {
		file.Unloaded = append(file.Unloaded, elfout.Unloaded{Name: ".debug_" + name, Bytes: rewritten[name]})
	}
	if link := j.source.SharedLink(); link != nil {
		file.Unloaded = append(file.Unloaded, elfout.Unloaded{Name: ".gnu_debugaltlink", Bytes: link})
	}
	file.Variables = j.source.Variables()
}

// debugName returns the name that a separate debug file has for a function, or "".
func (j *job) debugName(entry x86.Addr) string {
	if j.source == nil {
		return ""
	}
	return j.source.SymbolAt(entry)
}

// pieces lists all the new code that stands for some of the original.
func (j *job) pieces(fragments []placedFragment) (pieces []dwarfout.Piece) {
	add := func(start, end, origin x86.Addr, isHead bool) {
		if origin != 0 && (start < end || isHead) {
			pieces = append(pieces, dwarfout.Piece{Range: image.Range{Start: start, End: end}, Origin: origin, IsHead: isHead})
		}
	}
	for _, p := range j.patches { // gdb steps over a call that leads to code with no line
		add(p.at, p.at+x86.Addr(p.size), p.entry, false)
	}
	for _, f := range fragments {
		for _, p := range f.Places {
			start, end := f.addr+x86.Addr(p.Start), f.addr+x86.Addr(p.End)
			if p.Kind != abi.Call {
				add(start, end, p.Origin, p.IsHead)
				continue
			}
			// Callers' frames are looked up at the last byte of the call. GCC ends the ranges of the registers
			// that a call overwrites just before it.
			call, _ := x86.Decode(j.img.At(p.Origin), p.Origin)
			add(start, end-1, p.Origin, false)
			add(end-1, end, cmp.Or(call.End(), p.Origin+1)-1, false)
		}
	}
	return pieces
}

// keptCode lists the code that runs as it was.
func (j *job) keptCode() (kept []image.Range) {
	for id, fn := range j.Program.Funcs {
		if !j.Translated[id] || j.outcomes[id].failure != nil {
			for _, part := range fn.Parts {
				kept = append(kept, part.Range)
			}
		}
	}
	for _, skipped := range j.Program.Skipped {
		kept = append(kept, skipped.Range)
	}
	return kept
}
