package main

import (
	"fmt"
	"os"

	"github.com/ianlancetaylor/demangle"

	"hoist/x86/cfg"
	"hoist/x86/image"
)

// funcFlagUsage describes the --func flag of the commands that inspect a binary.
const funcFlagUsage = "only the function with this symbol `name`, or at this hexadecimal address"

// loadProgram recovers the code of the binary at path. It also returns the functions that a
// --func flag selects: all of them if it is empty.
func loadProgram(path, nameOrAddr string) (*cfg.Program, []*cfg.Func, error) {
	img, err := image.Open(path)
	if err != nil {
		return nil, nil, err
	}
	prog, err := cfg.Recover(img)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	if nameOrAddr == "" {
		return prog, prog.Funcs, nil
	}
	f, err := prog.Find(nameOrAddr)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return prog, []*cfg.Func{f}, nil
}

// displayName makes a symbol's name fit for a terminal: demangled, without C++ parameters, and escaped.
func displayName(symbol string) string {
	const maxLengthLog2 = 12 // substitutions let a short name stand for an enormous one
	return printable(demangle.Filter(symbol, demangle.NoParams, demangle.MaxLength(maxLengthLog2)))
}

// refuseToReplace fails if an output is the input, by any name.
func refuseToReplace(input string, outputs ...string) error {
	in, _ := os.Stat(input)
	for _, output := range outputs {
		if out, _ := os.Stat(output); os.SameFile(in, out) {
			return fmt.Errorf("%s is the input; choose another output", output)
		}
	}
	return nil
}
