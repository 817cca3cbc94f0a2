package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"hoist/callconv"
	"hoist/callconv/signature"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// A score compares the signatures recovered from one stripped binary with its DWARF.
type score struct {
	functions, assembly, clones int
	exactParams, tooMany        int
	rightResults                int
	calls, rightCalls           int
}

func (s *score) add(other score) {
	s.functions += other.functions
	s.assembly += other.assembly
	s.clones += other.clones
	s.exactParams += other.exactParams
	s.tooMany += other.tooMany
	s.rightResults += other.rightResults
	s.calls += other.calls
	s.rightCalls += other.rightCalls
}

// recoverStripped recovers signatures from a copy of the binary without symbols or DWARF.
func recoverStripped(path string) ([]signature.Function, error) {
	dir, err := os.MkdirTemp("", "signatures")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	stripped := filepath.Join(dir, "stripped")
	if out, err := exec.Command("strip", "--strip-all", "-o", stripped, path).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("strip %s: %w: %s", path, err, out)
	}
	img, err := image.Open(stripped)
	if err != nil {
		return nil, err
	}
	prog, err := cfg.Recover(img)
	if err != nil {
		return nil, err
	}
	return callconv.Recover(callconv.Summarize(prog)), nil
}

// scoreBinary scores every function that DWARF describes. One that was not found counts as wrong.
// It writes a line to misses for each mistake.
func scoreBinary(path string, misses io.Writer) (s score, err error) {
	prototypes, err := readPrototypes(path)
	if err != nil {
		return s, err
	}
	functions, err := recoverStripped(path)
	if err != nil {
		return s, err
	}
	for _, p := range prototypes {
		switch p.excluded {
		case assembly:
			s.assembly++
		case clone:
			s.clones++
		default:
			s.functions++
		}
	}
	for _, f := range functions {
		if p, ok := prototypes[uint64(f.Func.Entry)]; ok && p.excluded == included {
			s.addFunction(f, p, misses)
		}
		for _, call := range f.Calls {
			if p, ok := prototypes[uint64(call.Callee.Addr)]; ok && p.excluded == included {
				s.addCall(f.Func, call, p, misses)
			}
		}
	}
	return s, nil
}

func (s *score) addFunction(f signature.Function, p prototype, misses io.Writer) {
	want := p.signature
	switch {
	case f.Params == want.Params:
		s.exactParams++
	case want.Params.Covers(f.Params):
		fmt.Fprintf(misses, "too-few %v %s: got %v, want %v\n", f.Func.Entry, p.name, f.Params, want.Params)
	default:
		s.tooMany++
		fmt.Fprintf(misses, "too-many %v %s: got %v, want %v\n", f.Func.Entry, p.name, f.Params, want.Params)
	}
	if f.Results == want.Results {
		s.rightResults++
	} else {
		fmt.Fprintf(misses, "returns %v %s: got %v, want %v\n", f.Func.Entry, p.name, f.Results.Locations(), want.Results.Locations())
	}
}

// addCall scores a direct call. DWARF does not list the unnamed arguments of a variadic one, which
// is right if it is marked variadic and has all the named ones.
func (s *score) addCall(caller *cfg.Func, call signature.Call, p prototype, misses io.Writer) {
	s.calls++
	want := p.signature
	if want.Variadic && call.Variadic && call.Params.Covers(want.Params) || !want.Variadic && call.Params == want.Params {
		s.rightCalls++
	} else {
		fmt.Fprintf(misses, "call %v %s: got %v, want %v\n", caller.Insts[call.Inst].Addr, p.name, call.Params, want.Params)
	}
}
