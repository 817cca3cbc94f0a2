package hooks

import (
	"slices"
	"strings"

	"hoist/abi"
	"hoist/x86"
	"hoist/x86/cfg"
)

// HasPools reports whether a module's client requests may make bytes inaccessible.
func HasPools(prog *cfg.Program) bool {
	// GLib only names the parts of blocks that it has from malloc, for the leak search. They have no
	// redzones, and go with their block.
	name, _, _ := strings.Cut(prog.Image.Soname, ".so")
	return name != "libglib-2.0" && name != "libgobject-2.0" && slices.ContainsFunc(prog.Funcs, mayHide)
}

// mayHide goes by the constants that a function with requests moves, among which are their codes.
// If it has no code at all, it takes them from its callers.
func mayHide(fn *cfg.Func) bool {
	if !slices.ContainsFunc(fn.Insts, func(in x86.Inst) bool { return in.Op == x86.REQUEST }) {
		return false
	}
	hasCode := false
	for i := range fn.Insts {
		if in := &fn.Insts[i]; in.Op == x86.MOV && in.Args[1].Kind == x86.KindImm {
			if abi.Request(in.Imm).MayHide() {
				return true
			}
			hasCode = hasCode || looksLikeRequest(uint32(in.Imm))
		}
	}
	return !hasCode
}

// looksLikeRequest holds for the codes of Valgrind's core, and for a tool's, which start with two capitals.
func looksLikeRequest(code uint32) bool {
	isCapital := func(c byte) bool { return 'A' <= c && c <= 'Z' }
	return 0x1000 < code && code < 0x2000 && code&0xf0 == 0 && code&0xf != 0 || isCapital(byte(code>>24)) && isCapital(byte(code>>16))
}
