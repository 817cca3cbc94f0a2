package main

import (
	"fmt"
	"slices"

	"github.com/ianlancetaylor/demangle"

	"hoist/platform/libc"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// funcFlagUsage describes the --func flag of the commands that inspect a binary.
const funcFlagUsage = "only the function with this `name`, mangled or as it is shown, or at this hexadecimal address"

// loadProgram recovers the code of the binary at path. It also returns the functions that a
// --func flag selects: all of them if it is empty.
func loadProgram(path, nameOrAddr string) (*cfg.Program, []*cfg.Func, error) {
	img, err := image.Open(path)
	if err != nil {
		return nil, nil, err
	}
	prog, err := libc.Recover(img)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	if nameOrAddr == "" {
		return prog, prog.Funcs, nil
	}
	f, err := prog.Find(nameOrAddr)
	if err == nil {
		return prog, []*cfg.Func{f}, nil
	}
	// A name as the listings show it stands for all its overloads.
	funcs := slices.DeleteFunc(slices.Clone(prog.Funcs), func(f *cfg.Func) bool { return displayName(f.Name) != nameOrAddr })
	if len(funcs) == 0 {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return prog, funcs, nil
}

// displayName makes a symbol's name fit for a terminal: demangled, without C++ parameters, and escaped.
func displayName(symbol string) string {
	const maxLengthLog2 = 12 // substitutions let a short name stand for an enormous one
	return printable(demangle.Filter(symbol, demangle.NoParams, demangle.MaxLength(maxLengthLog2)))
}
