package hooks

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"hoist/abi"
	"hoist/platform"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// hasAllocator tells a malloc from a wrapper that counts or traces calls of the C library's. A
// wrapper keeps running, because the program may depend on it, and it reaches ours in the end.
func (h *finder) hasAllocator() bool {
	if platform.IsCLibrary(h.img) {
		return true
	}
	if malloc := h.img.Lookup("malloc"); malloc == nil || !malloc.Global || !h.defines("free") {
		return false
	}
	return h.defines("mallocx") || h.keepsOwnHeap() || h.isDebuggingAllocator() ||
		!h.imports("__libc_malloc", "__libc_memalign", "__libc_calloc") && (!h.imports("dlsym", "dlvsym") || h.imports("sbrk", "madvise"))
}

// isDebuggingAllocator recognises glibc's libc_malloc_debug, which passes calls on or serves them
// itself, as the environment says.
func (h *finder) isDebuggingAllocator() bool {
	return h.defines("mprobe") && h.imports("sbrk", "__sbrk")
}

// isGlibcs reports whether the allocator is glibc's, in its usual form or its debugging one.
func (h *finder) isGlibcs() bool { return h.usesCLibrarysAllocator() || h.isDebuggingAllocator() }

// jemallocPrefix returns an index in jemallocPrefixes, or -1.
func (h *finder) jemallocPrefix() int {
	return slices.IndexFunc(jemallocPrefixes, func(prefix string) bool { return h.defines(prefix + "mallocx") })
}

// keepsOwnHeap recognises the allocators that go on making some blocks themselves.
func (h *finder) keepsOwnHeap() bool { return h.defines("tc_malloc") || h.defines("mi_malloc") }

// deletesByFree reports whether operator delete is the very code of free. Then
// operator new belongs to the allocator too, and need not call malloc.
func (h *finder) deletesByFree() bool { return h.sameFunction("_ZdlPv", "free") }

func (h *finder) sameFunction(a, b string) bool {
	return h.defines(a) && h.defines(b) && h.img.Lookup(a).Addr == h.img.Lookup(b).Addr
}

// needsAllocator reports whether the image is a whole program in which no symbol shows a malloc.
func (h *finder) needsAllocator() bool {
	return platform.IsStatic(h.img) && !h.hasAllocator()
}

// mayHideAllocator reports whether a program could have a malloc that no symbol shows: it is stripped,
// and its code, Go's aside, may ask the kernel for memory.
func (h *finder) mayHideAllocator() bool {
	if h.img.Section(".symtab") != nil && h.img.NameAt(h.img.Entry) != "" && !h.defines("__libc_start_main") {
		return false
	}
	return slices.ContainsFunc(h.prog.Funcs, func(fn *cfg.Func) bool {
		for id := range cfg.InstID(len(fn.Insts)) {
			if fn.Insts[id].Op != x86.SYSCALL {
				continue
			}
			if number, known := fn.SyscallNumber(id); !known || number == syscall.SYS_MMAP || number == syscall.SYS_BRK {
				return true
			}
		}
		return false
	})
}

// standardEntry returns the runtime entry that replaces a function of the allocator. It picks the
// variant that treats unusual arguments as this allocator does.
func (h *finder) standardEntry(name string) (entry abi.Entry, isStandard bool) {
	switch {
	case name == "realloc" && platform.IsMusl(h.img):
		return abi.ReallocToEmpty, true
	case (name == "memalign" || name == "aligned_alloc") && platform.IsMusl(h.img):
		return abi.MuslAlignedAlloc, true
	case name == "aligned_alloc" && h.sameFunction(name, "memalign"):
		return abi.Memalign, true
	case name == "memalign" && h.defines("mallocx"):
		return abi.AlignedAlloc, true
	case controls[name] != "" && h.isGlibcs():
		return controls[name], true
	case name == "mprobe" && h.isDebuggingAllocator():
		return abi.Probe, true
	}
	entry, isStandard = allocatorFunctions[name]
	return entry, isStandard
}

// An allocatorHook is the hook of one of the allocator's functions: a runtime entry that replaces it,
// or else the shape of its arguments, for an Offered hook.
type allocatorHook struct {
	*image.Symbol
	entry abi.Entry
	shape abi.Shape
}

func (h *finder) hookAllocator() error {
	switch {
	case !h.needsAllocator():
	case h.options.Allocator != nil:
		return h.hookGivenAllocator()
	case h.mayHideAllocator():
		return ErrHiddenAllocator
	default:
		h.LacksAllocator = true
	}
	allocatorHooks := h.allocatorHooks(h.keepsOwnHeap() || h.hasAllocator() && h.deletesByFree())
	switch inlined := h.findInlined(allocatorHooks); {
	case inlined.taker != nil:
		h.InlinedIn, allocatorHooks = inlined.taker, nil
	case inlined.giver != nil:
		allocatorHooks = h.allocatorHooks(true)
	}
	for _, t := range allocatorHooks {
		if !h.hasEntryAt(t.Addr) {
			return fmt.Errorf("its %s cannot be replaced", t.Name)
		}
		if h.nameHook(t.Addr, t.Name); t.entry != "" {
			h.At[t.Addr] = Hook{Kind: Replaced, Entry: t.entry}
		} else {
			h.At[t.Addr] = Hook{Kind: Offered, Shape: t.shape}
		}
	}
	if s := h.img.Lookup("mallopt"); s != nil && h.isGlibcs() && h.hasEntryAt(s.Addr) {
		h.At[s.Addr] = Hook{Kind: Adjusted, Entry: abi.Tune}
	}
	h.hookOperators()
	return nil
}

// allocatorHooks lists the allocator's functions. One that keeps its own heap must get its own blocks back.
func (h *finder) allocatorHooks(keepsOwnHeap bool) (list []allocatorHook) {
	hasAllocator := h.hasAllocator()
	jemalloc := h.jemallocPrefix()
	isThirdParty := hasAllocator && (keepsOwnHeap || jemalloc == 0)
	for i := range h.img.Symbols {
		s := &h.img.Symbols[i]
		if !s.Defined || s.Kind != image.Func || h.isNamesake(s) {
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
		if entry, isStandard := h.standardEntry(name); isStandard && !(keepsOwnHeap && hasShape) {
			list = append(list, allocatorHook{s, entry, shape})
		} else if hasShape && (isThirdParty || name != s.Name) && (keepsOwnHeap || shape&abi.Duplicates == 0) {
			if name == "malloc" && h.defines("tc_malloc") {
				shape |= abi.Primes
			}
			if name == "realloc" && h.defines("mi_malloc") {
				shape |= abi.KeepsEmpty
			}
			list = append(list, allocatorHook{s, "", shape})
		}
	}
	return list
}

// isNamesake recognises a static function that only shares a name with part of the allocator.
func (h *finder) isNamesake(s *image.Symbol) bool {
	malloc := h.img.Lookup("malloc")
	return !s.Global && allocatorFunctions[s.Name] != "" && malloc != nil && malloc.Global
}
