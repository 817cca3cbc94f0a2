package translate

import (
	"slices"
	"strings"

	"hoist/abi"
	"hoist/translate/rtlink"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// operators holds the replaceable forms of operator new and delete, by mangled name.
var operators = func() map[string]rtlink.Entry {
	const nothrow, aligned = "RKSt9nothrow_t", "St11align_val_t"
	names := map[string]rtlink.Entry{}
	for _, suffix := range []string{"", nothrow} {
		names["_Znwm"+suffix], names["_Znwm"+aligned+suffix] = rtlink.New, rtlink.NewAligned
		names["_Znam"+suffix], names["_Znam"+aligned+suffix] = rtlink.NewArray, rtlink.NewArrayAligned
		names["_ZdlPv"+suffix], names["_ZdlPv"+aligned+suffix] = rtlink.Delete, rtlink.DeleteAligned
		names["_ZdaPv"+suffix], names["_ZdaPv"+aligned+suffix] = rtlink.DeleteArray, rtlink.DeleteArrayAligned
	}
	names["_ZdlPvm"], names["_ZdlPvm"+aligned] = rtlink.DeleteSized, rtlink.DeleteSizedAligned
	names["_ZdaPvm"], names["_ZdaPvm"+aligned] = rtlink.DeleteArraySized, rtlink.DeleteArraySizedAligned
	return names
}()

// hookOperators puts the runtime before the C++ library's operators. Any others may do more than
// allocate, so then all the operators of the process run as they are, and end in malloc and free.
func (j *job) hookOperators() {
	var defined []*image.Symbol
	for i := range j.img.Symbols {
		if s := &j.img.Symbols[i]; s.Defined && s.Kind == image.Func && operators[s.Name] != "" {
			defined = append(defined, s)
		}
	}
	if len(defined) == 0 {
		return
	}
	isLibrarys := j.img.IsLibrary() && (j.hasAllocator() || strings.HasPrefix(j.img.Soname, "libstdc++") || strings.HasPrefix(j.img.Soname, "libc++"))
	areStandard := j.inlinedIn == nil && (isLibrarys || j.areLinkedIn(defined))
	var standard []*image.Symbol
	for _, s := range defined {
		if areStandard && j.hasEntryAt(s.Addr) && !j.Hooks.Has(s.Addr) && !j.sharesCode(s, operators[s.Name]) {
			standard = append(standard, s)
		} else {
			j.flags |= abi.CustomNew
		}
	}
	for _, s := range standard {
		j.Hooks.Precede(s.Addr, operators[s.Name])
	}
}

// areLinkedIn reports whether operators come from a static C++ library. A program's own may look
// the same, but can have been inlined, and its free would then pass for a mismatch. libc++'s are
// weak, which rules that out, and libstdc++ leaves its file's name.
func (j *job) areLinkedIn(defined []*image.Symbol) bool {
	fromLibstdcxx := slices.ContainsFunc(j.img.Symbols, func(s image.Symbol) bool { return s.Name == "new_op.o" || s.Name == "new_op.cc" })
	return !slices.ContainsFunc(defined, func(s *image.Symbol) bool {
		fn := j.Program.FuncAt(s.Addr)
		return !s.Weak && !fromLibstdcxx || fn == nil || !j.onlyAllocates(fn)
	})
}

// onlyAllocates reports whether an operator has no effect beyond what the standard's has.
func (j *job) onlyAllocates(fn *cfg.Func) bool {
	isExpected := func(name string) bool {
		return allocatorFunctions[name] != "" || strings.Contains(name, "operator_new") ||
			slices.ContainsFunc([]string{"_Zn", "_Zd", "_ZSt", "_ZNSt", "__cxa_", "_Unwind_", "__clang_call_terminate", "__popcount"},
				func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	for i := range fn.Insts {
		in := &fn.Insts[i]
		if _, isGlobal := j.globalOperand(in); isGlobal && in.Is(x86.WritesMem) {
			return false
		}
		callee := j.Program.Callee(in)
		if in.Flow == x86.Next || callee == (cfg.Callee{}) || callee.Func == fn || isExpected(callee.Name) {
			continue
		}
		if !slices.ContainsFunc(slices.Collect(j.img.SymbolsAt(callee.Addr)), func(s *image.Symbol) bool { return isExpected(s.Name) }) {
			return false
		}
	}
	return true
}

// sharesCode reports whether the linker has folded an operator with one that means something else.
func (j *job) sharesCode(s *image.Symbol, entry rtlink.Entry) bool {
	for alias := range j.img.SymbolsAt(s.Addr) {
		if other, ok := operators[alias.Name]; ok && other != entry || allocatorFunctions[alias.Name] != "" {
			return true
		}
	}
	return false
}
