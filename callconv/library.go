package callconv

import (
	"debug/elf"
	"strings"

	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// allocatorSummary returns the contract of a function of the malloc family. hoist replaces these
// everywhere, so the name decides and the body does not matter.
func allocatorSummary(name string) (Summary, bool) {
	summary := Summary{Clobbers: callerSaved}
	switch name {
	case "malloc", "valloc", "pvalloc":
		summary.Fresh = Allocation{Size: x86.RDI, MayBeNull: true}
	case "calloc":
		summary.Fresh = Allocation{Size: x86.RSI, Count: x86.RDI, MayBeNull: true}
	case "aligned_alloc", "memalign":
		summary.Fresh = Allocation{Size: x86.RSI, MayBeNull: true}
	case "realloc":
		summary.Fresh, summary.MayFree = Allocation{Size: x86.RSI, MayBeNull: true}, true
	case "reallocarray":
		summary.Fresh, summary.MayFree = Allocation{Size: x86.RDX, Count: x86.RSI, MayBeNull: true}, true
	case "free", "cfree", "free_sized", "free_aligned_sized":
		summary.MayFree = true
	case "posix_memalign", "malloc_usable_size":
	default:
		return Summary{}, false
	}
	return summary, true
}

// slotSummary returns what is known of a function that the loader binds, whose code we cannot see.
func slotSummary(img *image.Image, callee cfg.Callee) Summary {
	if summary, ok := allocatorSummary(callee.Name); ok {
		return summary
	}
	summary := unknownCallee()
	switch callee.Name {
	case "_Znwm", "_Znam", "_ZnwmSt11align_val_t", "_ZnamSt11align_val_t":
		// A replacement or a new-handler may do anything, but C++ still demands a fresh block.
		summary.Fresh = Allocation{Size: x86.RDI}
	case "_ZnwmRKSt9nothrow_t", "_ZnamRKSt9nothrow_t":
		summary.Fresh = Allocation{Size: x86.RDI, MayBeNull: true}
	default:
		summary.MayFree = !isHarmlessBuiltin(img, callee.Slot)
	}
	return summary
}

// isHarmlessBuiltin reports whether a slot leads to one of the C library's functions whose
// meaning the compiler took for granted too, and which neither free nor synchronise.
func isHarmlessBuiltin(img *image.Image, slot x86.Addr) bool {
	symbol := img.SlotSymbol(slot)
	if symbol == nil {
		return false
	}
	fromGlibc := strings.HasPrefix(symbol.Version, "GLIBC_")
	if symbol.Defined {
		reloc := img.RelocAt(slot)
		static := len(img.Needed) == 0 && !img.IsLibrary()
		fromGlibc = img.Soname == "libc.so.6" || img.Soname == "libm.so.6" || static
		if !fromGlibc || reloc == nil || reloc.Type != elf.R_X86_64_IRELATIVE {
			return false
		}
	} else if symbol.Version != "" && !fromGlibc {
		return false
	}
	name := strings.TrimSuffix(strings.TrimPrefix(symbol.Name, "__"), "_chk")
	return isStandardBuiltin(name) || fromGlibc && isGlibcBuiltin(name)
}

func isStandardBuiltin(name string) bool {
	switch name {
	case "memcpy", "memmove", "memset", "memcmp", "memchr", "mempcpy", "memrchr",
		"strlen", "strnlen", "strcmp", "strncmp", "strchr", "strrchr", "strchrnul", "strstr",
		"strcpy", "strncpy", "strcat", "strncat", "strspn", "strcspn", "strpbrk",
		"strcasecmp", "strncasecmp", "tolower", "toupper", "abs", "labs", "llabs",
		"wcslen", "wcsnlen", "wcscmp", "wcsncmp", "wcschr", "wcsrchr", "wcscpy",
		"wmemcpy", "wmemmove", "wmemset", "wmemcmp", "wmemchr":
		return true
	}
	return isMathFunction(name) || isMathFunction(strings.TrimSuffix(name, "f")) || isMathFunction(strings.TrimSuffix(name, "l"))
}

// isGlibcBuiltin holds the names that C does not reserve, less any leading underscores.
func isGlibcBuiltin(name string) bool {
	switch name {
	case "errno_location", "ctype_b_loc", "ctype_tolower_loc", "ctype_toupper_loc", "memcmpeq",
		"stpcpy", "stpncpy", "rawmemchr", "bcmp", "bzero", "index", "rindex", "sincos", "sincosf", "sincosl":
		return true
	}
	return false
}

func isMathFunction(name string) bool {
	switch name {
	case "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
		"exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logb", "ilogb", "pow", "sqrt", "cbrt", "hypot",
		"erf", "erfc", "ceil", "floor", "trunc", "round", "lround", "llround", "rint", "lrint", "llrint", "nearbyint",
		"fabs", "fmod", "remainder", "fmin", "fmax", "fdim", "fma", "copysign", "nextafter",
		"frexp", "ldexp", "scalbn", "modf":
		return true
	}
	return false
}
