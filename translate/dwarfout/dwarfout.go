// Package dwarfout rewrites a module's DWARF so that it describes the translated code.
//
// No entry changes its size, so every reference between entries stays valid. New abbreviations, range
// lists, location lists and line programs go at the ends of their sections, and the entries' offsets
// are pointed at them. Variables need nothing more: translated code has the original's registers and stack.
package dwarfout

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Sections holds the contents of DWARF sections, by their names after ".debug_".
type Sections map[string][]byte

// Wanted lists the sections that Rewrite uses or passes on. The others index the original's
// addresses, and a debugger can do without them.
var Wanted = []string{
	"abbrev", "addr", "info", "line", "line_str", "loc", "loclists", "macinfo", "macro", "ranges", "rnglists", "str", "str_offsets", "types",
}

// A rewriter reads in, and changes out.
type rewriter struct {
	in, out Sections
	code    *CodeMap
	data    *dwarf.Data // for the line programs
	tables  map[uint64]*abbrevTable
}

// Rewrite returns the sections for the translation. data is the same DWARF as in.
func Rewrite(in Sections, data *dwarf.Data, code *CodeMap) (out Sections, err error) {
	defer func() {
		if problem := recover(); problem != nil { // a read past the end, here or in debug/dwarf
			out, err = nil, fmt.Errorf("its DWARF is damaged: %v", problem)
		}
	}()
	w := &rewriter{in: in, out: maps.Clone(in), code: code, data: data, tables: map[uint64]*abbrevTable{}}
	for _, name := range []string{"abbrev", "addr", "info", "line", "loc", "loclists", "ranges", "rnglists"} {
		w.out[name] = slices.Clone(in[name])
	}
	for next := 0; next < len(in["info"]); {
		if next, err = w.rewriteUnit(next); err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(w.out, func(_ string, contents []byte) bool { return len(contents) == 0 })
	for _, contents := range w.out {
		if len(contents) > maxOffset {
			return nil, errors.New("its DWARF would outgrow 4 GB")
		}
	}
	return w.out, nil
}
