package platform

import (
	"debug/elf"
	"slices"
	"strings"

	"hoist/x86"
	"hoist/x86/image"
)

// A name alone proves nothing: programs have their own functions called log and valloc. This file
// decides when a symbol is the C library's function of that name.

// BelongsToAllocator reports whether a symbol with a name of the malloc family is that function.
func BelongsToAllocator(img *image.Image, symbol *image.Symbol) bool {
	isStandard := slices.Contains([]string{"malloc", "calloc", "realloc", "aligned_alloc", "free"}, symbol.Name)
	if !symbol.Defined {
		return isStandard || isImportFromCLibrary(img, symbol)
	}
	malloc := img.Lookup("malloc")
	if malloc == nil || img.Lookup("free") == nil {
		return false
	}
	if malloc.Global {
		return symbol.Global
	}
	return isStandard && img.Lookup("__libc_start_main") != nil // -static-pie makes the whole C library local
}

// isImportFromCLibrary goes by the symbol's version. musl has none, so there no other library may be needed.
func isImportFromCLibrary(img *image.Image, symbol *image.Symbol) bool {
	onlyMusl := len(img.Needed) == 1 && (img.Needed[0] == "libc.so" || strings.HasPrefix(img.Needed[0], "libc.musl-"))
	return onlyMusl || strings.HasPrefix(symbol.Version, "GLIBC_")
}

// LeadsToCLibrary reports whether a slot holds the C library's function. That includes
// the slots by which glibc chooses among its own versions of a function.
func LeadsToCLibrary(img *image.Image, slot x86.Addr, symbol *image.Symbol) bool {
	if !symbol.Defined {
		return isImportFromCLibrary(img, symbol)
	}
	holdsGlibc := img.Soname == "libc.so.6" || img.Soname == "libm.so.6" || len(img.Needed) == 0 && !img.IsLibrary()
	reloc := img.RelocAt(slot)
	return holdsGlibc && reloc != nil && reloc.Type == elf.R_X86_64_IRELATIVE
}

// IsBuiltin recognises the functions whose meaning compilers take for granted too, and which
// neither free nor synchronise.
func IsBuiltin(name string) bool {
	switch name = strings.TrimSuffix(strings.TrimPrefix(name, "__"), "_chk"); name {
	case "memcpy", "memmove", "memset", "memcmp", "memcmpeq", "memchr", "mempcpy", "memrchr", "rawmemchr", "bcmp", "bzero",
		"strlen", "strnlen", "strcmp", "strncmp", "strchr", "strrchr", "strchrnul", "strstr", "index", "rindex",
		"strcpy", "strncpy", "stpcpy", "stpncpy", "strcat", "strncat", "strspn", "strcspn", "strpbrk",
		"strcasecmp", "strncasecmp", "tolower", "toupper", "abs", "labs", "llabs",
		"wcslen", "wcsnlen", "wcscmp", "wcsncmp", "wcschr", "wcsrchr", "wcscpy",
		"wmemcpy", "wmemmove", "wmemset", "wmemcmp", "wmemchr",
		"errno_location", "ctype_b_loc", "ctype_tolower_loc", "ctype_toupper_loc":
		return true
	}
	return isMathFunction(name) || isMathFunction(strings.TrimSuffix(name, "f")) || isMathFunction(strings.TrimSuffix(name, "l"))
}

func isMathFunction(name string) bool {
	switch name {
	case "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
		"exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logb", "ilogb", "pow", "sqrt", "cbrt", "hypot",
		"erf", "erfc", "ceil", "floor", "trunc", "round", "lround", "llround", "rint", "lrint", "llrint", "nearbyint",
		"fabs", "fmod", "remainder", "fmin", "fmax", "fdim", "fma", "copysign", "nextafter",
		"frexp", "ldexp", "scalbn", "modf", "sincos":
		return true
	}
	return false
}
