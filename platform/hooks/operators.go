package hooks

import (
	"slices"
	"strings"

	"hoist/abi"
	"hoist/platform"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// operators holds the replaceable forms of operator new and delete, by mangled name.
var operators = func() map[string]abi.Entry {
	const nothrow, aligned = "RKSt9nothrow_t", "St11align_val_t"
	names := map[string]abi.Entry{}
	for _, suffix := range []string{"", nothrow} {
		names["_Znwm"+suffix], names["_Znwm"+aligned+suffix] = abi.New, abi.NewAligned
		names["_Znam"+suffix], names["_Znam"+aligned+suffix] = abi.NewArray, abi.NewArrayAligned
		names["_ZdlPv"+suffix], names["_ZdlPv"+aligned+suffix] = abi.Delete, abi.DeleteAligned
		names["_ZdaPv"+suffix], names["_ZdaPv"+aligned+suffix] = abi.DeleteArray, abi.DeleteArrayAligned
	}
	names["_ZdlPvm"], names["_ZdlPvm"+aligned] = abi.DeleteSized, abi.DeleteSizedAligned
	names["_ZdaPvm"], names["_ZdaPvm"+aligned] = abi.DeleteArraySized, abi.DeleteArraySizedAligned
	return names
}()

// hookOperators puts the runtime before the C++ library's operators. Any others may do more than
// allocate, so then all the operators of the process run as they are, and end in malloc and free.
func (h *finder) hookOperators() {
	var defined []*image.Symbol
	for i := range h.img.Symbols {
		if s := &h.img.Symbols[i]; s.Defined && s.Kind == image.Func && operators[s.Name] != "" {
			defined = append(defined, s)
		}
	}
	if len(defined) == 0 {
		return
	}
	isLibrarys := h.img.IsLibrary() && (h.hasAllocator() || platform.IsCxxLibrary(h.img))
	areStandard := h.InlinedIn == nil && (isLibrarys || h.areLinkedIn(defined))
	var standard []*image.Symbol
	for _, s := range defined {
		if areStandard && h.hasEntryAt(s.Addr) && !h.Has(s.Addr) && !h.sharesCode(s, operators[s.Name]) {
			standard = append(standard, s)
		} else {
			h.Flags |= abi.CustomNew
		}
	}
	for _, s := range standard {
		h.At[s.Addr] = Hook{Kind: Preceded, Entry: operators[s.Name]}
	}
}

// areLinkedIn reports whether operators come from a static C++ library. A program's own may look
// the same, but can have been inlined, and its free would then pass for a mismatch. libc++'s are
// weak, which rules that out, and libstdc++ leaves its file's name.
func (h *finder) areLinkedIn(defined []*image.Symbol) bool {
	fromLibstdcxx := slices.ContainsFunc(h.img.Symbols, func(s image.Symbol) bool { return s.Name == "new_op.o" || s.Name == "new_op.cc" })
	return !slices.ContainsFunc(defined, func(s *image.Symbol) bool {
		fn := h.prog.FuncAt(s.Addr)
		return !s.Weak && !fromLibstdcxx || fn == nil || !h.onlyAllocates(fn)
	})
}

// onlyAllocates reports whether an operator has no effect beyond what the standard's has.
func (h *finder) onlyAllocates(fn *cfg.Func) bool {
	isExpected := func(name string) bool {
		return allocatorFunctions[name] != "" || strings.Contains(name, "operator_new") ||
			slices.ContainsFunc([]string{"_Zn", "_Zd", "_ZSt", "_ZNSt", "__cxa_", "_Unwind_", "__clang_call_terminate", "__popcount"},
				func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	for i := range fn.Insts {
		in := &fn.Insts[i]
		if _, isGlobal := h.globalOperand(in); isGlobal && in.Is(x86.WritesMem) {
			return false
		}
		callee := h.prog.Callee(in)
		if in.Flow == x86.Next || callee == (cfg.Callee{}) || callee.Func == fn || isExpected(callee.Name) {
			continue
		}
		if !slices.ContainsFunc(slices.Collect(h.img.SymbolsAt(callee.Addr)), func(s *image.Symbol) bool { return isExpected(s.Name) }) {
			return false
		}
	}
	return true
}

// sharesCode reports whether the linker has folded an operator with one that means something else.
func (h *finder) sharesCode(s *image.Symbol, entry abi.Entry) bool {
	for alias := range h.img.SymbolsAt(s.Addr) {
		if other, ok := operators[alias.Name]; ok && other != entry || allocatorFunctions[alias.Name] != "" {
			return true
		}
	}
	return false
}
