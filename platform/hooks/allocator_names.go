package hooks

import (
	"slices"
	"strings"

	"hoist/abi"
)

var allocatorFunctions = map[string]abi.Entry{
	"malloc": abi.Malloc, "calloc": abi.Calloc, "realloc": abi.Realloc, "free": abi.Free, "cfree": abi.Free,
	"memalign": abi.Memalign, "aligned_alloc": abi.AlignedAlloc, "posix_memalign": abi.PosixMemalign,
	"valloc": abi.Valloc, "pvalloc": abi.Pvalloc, "malloc_usable_size": abi.UsableSize,
	"free_sized": abi.FreeSized, "free_aligned_sized": abi.FreeAlignedSized,
}

// controls holds the functions by which a program trims glibc's heap or asks about it.
var controls = map[string]abi.Entry{"malloc_trim": abi.Trim, "mallinfo": abi.Info, "mallinfo2": abi.WideInfo}

// shapeOf adds the roles of a function's arguments to what it does. They are spelled p for the
// block, s for size, n for count, a for alignment, f for jemalloc's flags, and - for any other.
func shapeOf(does abi.Shape, arguments string) abi.Shape {
	for i, letter := range arguments {
		if role := strings.IndexRune("psnaf", letter); role >= 0 {
			does = does.With(abi.Role(role), i)
		}
	}
	return does
}

// shapes describes the entry points of jemalloc, tcmalloc and mimalloc. It must have each one that
// takes a block. One that only gives a block may be missing: that block is then not checked.
var shapes = func() map[string]abi.Shape {
	names := map[string]abi.Shape{}
	add := func(does abi.Shape, arguments, list string) {
		for name := range strings.FieldsSeq(list) {
			names[name] = shapeOf(does, arguments)
		}
	}
	add(0, "s", "malloc mi_malloc_small mi_new_nothrow tc_malloc_skip_new_handler")
	add(0, "ns", "mi_mallocn mi_new_n")
	add(0, "sa", "mi_malloc_aligned mi_new_aligned_nothrow")
	add(0, "as", "mi_memalign mi_aligned_alloc")
	add(0, "sf", "mallocx")
	add(abi.Zeroes, "s", "mi_zalloc mi_zalloc_small")
	add(abi.Zeroes, "ns", "calloc")
	add(abi.Zeroes, "sa", "mi_zalloc_aligned")
	add(abi.Zeroes, "nsa", "mi_calloc_aligned")
	add(0, "ps", "realloc mi_new_realloc")
	add(0, "psf", "rallocx")
	add(0, "pns", "mi_new_reallocn mi_reallocarray")
	add(abi.Zeroes, "pnsa", "mi_aligned_recalloc mi_aligned_offset_recalloc")
	add(abi.Duplicates, "", "strdup mi_strdup")
	add(abi.Duplicates, "-s", "strndup mi_strndup")
	add(abi.InOwnHeap, "", `mi_heap_malloc mi_heap_malloc_small mi_heap_mallocn mi_heap_zalloc mi_heap_calloc
		mi_heap_malloc_aligned mi_heap_zalloc_aligned mi_heap_calloc_aligned
		mi_heap_malloc_aligned_at mi_heap_zalloc_aligned_at mi_heap_calloc_aligned_at
		mi_heap_strdup mi_heap_strndup mi_heap_alloc_new mi_heap_alloc_new_n`)
	add(abi.Declines, "p", "get_defrag_hint")
	add(abi.Fits, "ps", "mi_expand mi__expand")
	add(abi.Rounds, "s", "nallocx")
	add(abi.Frees, "p", `free cfree vfree free_sized free_aligned_sized dallocx sdallocx
		mi_cfree mi_free_size mi_free_aligned mi_free_size_aligned`)
	add(abi.Measures, "p", "malloc_usable_size sallocx xallocx mi_malloc_size mi_malloc_usable_size MallocExtension_GetAllocatedSize")
	add(abi.Measures, "-p", "_ZN22TCMallocImplementation16GetAllocatedSizeEPKv")
	for _, resize := range []struct {
		does            abi.Shape
		name, arguments string
	}{{0, "realloc", "ps"}, {0, "reallocf", "ps"}, {0, "reallocn", "pns"}, {abi.Zeroes, "rezalloc", "ps"}, {abi.Zeroes, "recalloc", "pns"}} {
		for suffix, more := range map[string]string{"": "", "_aligned": "a", "_aligned_at": "a"} {
			add(resize.does|abi.KeepsEmpty, resize.arguments+more, "mi_"+resize.name+suffix)
			add(resize.does|abi.KeepsEmpty|abi.InOwnHeap, "-"+resize.arguments+more, "mi_heap_"+resize.name+suffix)
		}
	}
	for name, entry := range operators {
		switch entry {
		case abi.New, abi.NewArray:
			add(0, "s", name)
		case abi.NewAligned, abi.NewArrayAligned:
			add(0, "sa", name)
		default:
			add(abi.Frees, "p", name)
		}
	}
	return names
}()

// jemallocPrefixes are put before jemalloc's names when it is built to run beside the C library's malloc.
var jemallocPrefixes = []string{"", "je_", "_rjem_"}

// isAllocatorInterface recognises the functions that allocators offer beside those that we hook.
func isAllocatorInterface(name string) bool {
	starts := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	holds := func(part string) bool { return strings.Contains(name, part) }
	return operators[name] != "" ||
		slices.ContainsFunc([]string{"mall", "reallocarray", "mcheck", "mi_", "tc_", "je_", "_rjem_"}, starts) ||
		slices.ContainsFunc([]string{"tcmalloc", "TCMalloc", "MallocExtension", "MallocHook"}, holds)
}
