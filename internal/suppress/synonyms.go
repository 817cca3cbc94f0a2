package suppress

// Valgrind names a function of the C library by whichever symbol it has replaced, or has found first.

// isSynonym reports whether a pattern is another name for a function of the C library.
func isSynonym(pattern, function string) bool {
	return function != "" && usualName(pattern) == usualName(function)
}

func usualName(name string) string {
	switch name = bareName(name); name {
	case "clone3":
		return "clone"
	case "memcpy", "memcpy_chk", "memmove_chk", "bcopy":
		return "memmove"
	case "memset_chk", "bzero":
		return "memset"
	case "index":
		return "strchr"
	case "rindex":
		return "strrchr"
	case "bcmp", "memcmpeq":
		return "memcmp"
	case "aligned_alloc", "posix_memalign", "valloc", "pvalloc":
		return "memalign"
	case "reallocarray":
		return "realloc"
	case "cfree":
		return "free"
	}
	return name
}

// bareName takes from one of glibc's internal names its prefixes, and the instruction set of a version.
func bareName(name string) string {
	if !hasPrefix(name, "__") && !hasPrefix(name, "_IO_") {
		return name
	}
	for _, prefix := range [...]string{"__GI_", "_IO_", "new_", "__", "_", "libc_"} {
		if hasPrefix(name, prefix) {
			name = name[len(prefix):]
		}
	}
	for i := range len(name) {
		if rest := name[i:]; hasPrefix(rest, "_sse") || hasPrefix(rest, "_ssse") || hasPrefix(rest, "_avx") || hasPrefix(rest, "_evex") {
			return name[:i]
		}
	}
	return name
}
