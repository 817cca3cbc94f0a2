package libc

import (
	"fmt"
	"slices"
	"strings"

	"hoist/x86/cfg"
	"hoist/x86/image"
)

// muslInner holds the functions of musl that its public ones only jump to, and which get their names.
var muslInner = map[string][]string{
	"malloc": {"__libc_malloc_impl", "__simple_malloc"}, "free": {"__libc_free"}, "realloc": {"__libc_realloc"}, "calloc": {"__libc_calloc"},
}

// Score recognises a stripped program, and lists what its unstripped twin shows to be wrong: a name that
// is not the function's, or none for a function of the allocator or an IFUNC of the string functions.
func Score(stripped, twin *image.Image) (faults []string, err error) {
	prog, err := cfg.Recover(stripped)
	if err != nil {
		return nil, err
	}
	symbols, err := Recognize(prog)
	if err != nil {
		return nil, err
	}
	for _, s := range symbols {
		isRight := func(alias *image.Symbol) bool {
			isVariant := strings.HasPrefix(alias.Name, "__"+s.Name+"_avx") || alias.Name == s.Name+"_ifunc"
			return alias.Name == s.Name || isVariant || slices.Contains(muslInner[s.Name], alias.Name)
		}
		if !slices.ContainsFunc(slices.Collect(twin.SymbolsAt(s.Addr)), isRight) {
			faults = append(faults, fmt.Sprintf("%s is taken for %s", twin.NameAt(s.Addr), s.Name))
		}
	}
	require := func(wanted *image.Symbol) {
		if !slices.ContainsFunc(symbols, func(s image.Symbol) bool { return s.Name == wanted.Name || s.Addr == wanted.Addr }) {
			faults = append(faults, wanted.Name+" is missed")
		}
	}
	for _, name := range []string{"malloc", "calloc", "realloc", "free", "aligned_alloc", "malloc_usable_size"} {
		if s := twin.Lookup(name); s != nil && (name == "malloc" || twin.Lookup("free") != nil) {
			require(s)
		}
	}
	for _, m := range models {
		for name := range strings.FieldsSeq(m.names) {
			if s := twin.Lookup(name); s != nil && s.Kind == image.IFunc {
				require(s)
			}
		}
	}
	return faults, nil
}
