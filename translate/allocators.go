package translate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"hoist/abi"
	"hoist/translate/emit"
	"hoist/translate/rtlink"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

var allocatorFunctions = map[string]rtlink.Entry{
	"malloc": rtlink.Malloc, "calloc": rtlink.Calloc, "realloc": rtlink.Realloc, "free": rtlink.Free, "cfree": rtlink.Free,
	"memalign": rtlink.Memalign, "aligned_alloc": rtlink.AlignedAlloc, "posix_memalign": rtlink.PosixMemalign,
	"valloc": rtlink.Valloc, "pvalloc": rtlink.Pvalloc, "malloc_usable_size": rtlink.UsableSize,
	"free_sized": rtlink.FreeSized, "free_aligned_sized": rtlink.FreeAlignedSized,
}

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
		case rtlink.New, rtlink.NewArray:
			add(0, "s", name)
		case rtlink.NewAligned, rtlink.NewArrayAligned:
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

// An Allocator gives the addresses of malloc and its companions in a program that has no symbols.
type Allocator map[string]x86.Addr

// ParseAllocator reads a list such as "malloc=0x401a00,free=0x401c20,realloc=0x401f00".
func ParseAllocator(list string) (Allocator, error) {
	if list == "" {
		return nil, nil
	}
	given := Allocator{}
	for item := range strings.SplitSeq(list, ",") {
		name, number, _ := strings.Cut(item, "=")
		addr, err := strconv.ParseUint(strings.TrimPrefix(number, "0x"), 16, 64)
		if err != nil || allocatorFunctions[name] == "" {
			return nil, fmt.Errorf("%q is not NAME=ADDRESS with a hexadecimal address and one of the names %s",
				item, strings.Join(slices.Sorted(maps.Keys(allocatorFunctions)), ", "))
		}
		given[name] = x86.Addr(addr)
	}
	if given["malloc"] == 0 || given["free"] == 0 {
		return nil, errors.New("an allocator needs at least malloc and free")
	}
	return given, nil
}

// hasAllocator tells a malloc from a wrapper that counts or traces calls of the C library's. A
// wrapper keeps running, because the program may depend on it, and it reaches ours in the end.
func (j *job) hasAllocator() bool {
	if j.isCLibrary() {
		return true
	}
	if malloc := j.img.Lookup("malloc"); malloc == nil || !malloc.Global || !j.defines("free") {
		return false
	}
	return j.defines("mallocx") || j.keepsOwnHeap() || j.isDebuggingAllocator() ||
		!j.imports("__libc_malloc", "__libc_memalign", "__libc_calloc") && (!j.imports("dlsym", "dlvsym") || j.imports("sbrk", "madvise"))
}

// isDebuggingAllocator recognises glibc's libc_malloc_debug, which passes calls on or serves them
// itself, as the environment says.
func (j *job) isDebuggingAllocator() bool { return j.defines("mprobe") && j.imports("sbrk", "__sbrk") }

// jemallocPrefix returns an index in jemallocPrefixes, or -1.
func (j *job) jemallocPrefix() int {
	return slices.IndexFunc(jemallocPrefixes, func(prefix string) bool { return j.defines(prefix + "mallocx") })
}

// keepsOwnHeap recognises the allocators that go on making some blocks themselves.
func (j *job) keepsOwnHeap() bool { return j.defines("tc_malloc") || j.defines("mi_malloc") }

// deletesByFree reports whether operator delete is the very code of free. Then
// operator new belongs to the allocator too, and need not call malloc.
func (j *job) deletesByFree() bool { return j.sameFunction("_ZdlPv", "free") }

func (j *job) sameFunction(a, b string) bool {
	return j.defines(a) && j.defines(b) && j.img.Lookup(a).Addr == j.img.Lookup(b).Addr
}

// needsAllocator reports whether the image is a whole program in which no symbol shows a malloc.
func (j *job) needsAllocator() bool {
	return j.role == Program && j.img.Interp == "" && !j.isLoader() && !j.hasAllocator()
}

// mayHideAllocator reports whether a program could have a malloc that no symbol shows: it is stripped,
// and its code, Go's aside, may ask the kernel for memory.
func (j *job) mayHideAllocator() bool {
	if j.img.Section(".symtab") != nil && j.img.NameAt(j.img.Entry) != "" && !j.defines("__libc_start_main") {
		return false
	}
	return slices.ContainsFunc(j.Program.Funcs, func(fn *cfg.Func) bool {
		for id := range cfg.InstID(len(fn.Insts)) {
			if fn.Insts[id].Op != x86.SYSCALL {
				continue
			}
			if number, known := emit.SyscallNumber(fn, id); !known || number == syscall.SYS_MMAP || number == syscall.SYS_BRK {
				return true
			}
		}
		return false
	})
}

// standardEntry returns the entry that stands for a function of the allocator, and treats odd
// arguments as that does.
func (j *job) standardEntry(name string) (entry rtlink.Entry, isStandard bool) {
	switch {
	case name == "realloc" && j.isMusl():
		return rtlink.ReallocToEmpty, true
	case (name == "memalign" || name == "aligned_alloc") && j.isMusl():
		return rtlink.MuslAlignedAlloc, true
	case name == "aligned_alloc" && j.sameFunction(name, "memalign"):
		return rtlink.Memalign, true
	case name == "memalign" && j.defines("mallocx"):
		return rtlink.AlignedAlloc, true
	case name == "mprobe" && j.isDebuggingAllocator():
		return rtlink.Probe, true
	}
	entry, isStandard = allocatorFunctions[name]
	return entry, isStandard
}

// A takeover is the hook of one of the allocator's functions: an entry that replaces it, or else a
// shape by which it is offered.
type takeover struct {
	*image.Symbol
	entry rtlink.Entry
	shape abi.Shape
}

func (j *job) hookAllocator() error {
	switch {
	case !j.needsAllocator():
	case j.options.Allocator != nil:
		return j.hookGivenAllocator()
	case j.mayHideAllocator():
		return Refusal("its heap cannot be checked: it is statically linked and no symbol shows a malloc (see --allocator)")
	default:
		j.lacksAllocator = true
	}
	takeovers := j.takeovers(j.keepsOwnHeap() || j.hasAllocator() && j.deletesByFree())
	switch inlined := j.findInlined(takeovers); {
	case inlined.taker != nil:
		j.inlinedIn, takeovers = inlined.taker, nil
	case inlined.giver != nil:
		takeovers = j.takeovers(true)
	}
	for _, t := range takeovers {
		if !j.hasEntryAt(t.Addr) {
			return fmt.Errorf("its %s cannot be replaced", t.Name)
		}
		if j.nameHook(t.Addr, t.Name); t.entry != "" {
			j.Hooks.Replace(t.Addr, t.entry)
		} else {
			j.Hooks.Offer(t.Addr, t.shape)
		}
	}
	j.hookOperators()
	return nil
}

// takeovers lists the allocator's functions. One that keeps its own heap must get its own blocks back.
func (j *job) takeovers(keepsOwnHeap bool) (list []takeover) {
	hasAllocator := j.hasAllocator()
	jemalloc := j.jemallocPrefix()
	isThirdParty := hasAllocator && (keepsOwnHeap || jemalloc == 0)
	for i := range j.img.Symbols {
		s := &j.img.Symbols[i]
		if !s.Defined || s.Kind != image.Func || j.isNamesake(s) {
			continue
		}
		name, isAllocators := s.Name, hasAllocator
		if jemalloc > 0 && strings.HasPrefix(name, jemallocPrefixes[jemalloc]) {
			name, isAllocators = name[len(jemallocPrefixes[jemalloc]):], true
		}
		if !isAllocators {
			continue
		}
		shape, hasShape := shapes[name]
		if entry, isStandard := j.standardEntry(name); isStandard && !(keepsOwnHeap && hasShape) {
			list = append(list, takeover{s, entry, shape})
		} else if hasShape && (isThirdParty || name != s.Name) && (keepsOwnHeap || shape&abi.Duplicates == 0) {
			if name == "malloc" && j.defines("tc_malloc") {
				shape |= abi.Primes
			}
			if name == "realloc" && j.defines("mi_malloc") {
				shape |= abi.KeepsEmpty
			}
			list = append(list, takeover{s, "", shape})
		}
	}
	return list
}

// isNamesake recognises a static function that only shares a name with part of the allocator.
func (j *job) isNamesake(s *image.Symbol) bool {
	malloc := j.img.Lookup("malloc")
	return !s.Global && allocatorFunctions[s.Name] != "" && malloc != nil && malloc.Global
}

// hookGivenAllocator leaves to the original any block that a function missing from the list has made.
func (j *job) hookGivenAllocator() error {
	for _, name := range slices.Sorted(maps.Keys(j.options.Allocator)) {
		addr := j.options.Allocator[name]
		if !j.hasEntryAt(addr) {
			return fmt.Errorf("no function starts at %v, which is given as its %s", addr, name)
		}
		if shape, hasShape := shapes[name]; hasShape {
			j.Hooks.Offer(addr, shape)
		} else {
			j.Hooks.Replace(addr, allocatorFunctions[name])
		}
		j.nameHook(addr, name)
	}
	return nil
}
