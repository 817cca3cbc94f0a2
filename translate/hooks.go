package translate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"hoist/translate/rt"
	"hoist/translate/rt/module"
	"hoist/translate/rtlink"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

var allocatorFunctions = map[string]rtlink.Entry{
	"malloc": rtlink.Malloc, "calloc": rtlink.Calloc, "realloc": rtlink.Realloc, "free": rtlink.Free, "cfree": rtlink.Free,
	"memalign": rtlink.Memalign, "aligned_alloc": rtlink.Memalign, "posix_memalign": rtlink.PosixMemalign,
	"valloc": rtlink.Valloc, "pvalloc": rtlink.Pvalloc, "malloc_usable_size": rtlink.UsableSize,
	"free_sized": rtlink.Free, "free_aligned_sized": rtlink.Free,
}

// operators holds the replaceable forms of operator new and delete, by mangled name.
var operators = func() map[string]rtlink.Entry {
	const nothrow, aligned = "RKSt9nothrow_t", "St11align_val_t"
	names := map[string]rtlink.Entry{}
	for _, suffix := range []string{"", nothrow} {
		names["_Znwm"+suffix], names["_Znwm"+aligned+suffix] = rtlink.New, rtlink.NewAligned
		names["_Znam"+suffix], names["_Znam"+aligned+suffix] = rtlink.NewArray, rtlink.NewArrayAligned
	}
	for _, suffix := range []string{"", "m", nothrow, aligned, "m" + aligned, aligned + nothrow} {
		names["_ZdlPv"+suffix], names["_ZdaPv"+suffix] = rtlink.Delete, rtlink.DeleteArray
	}
	return names
}()

// contracts holds the C library's string functions that have hand-written versions.
var contracts = func() map[string]rt.Contract {
	names := map[string]rt.Contract{}
	for contract, list := range map[rt.Contract]string{
		rt.CopyMemory | rt.Bounded:              "memcpy memmove mempcpy __memcpy_chk __memmove_chk __mempcpy_chk",
		rt.SetMemory | rt.Bounded:               "memset __memset_chk",
		rt.SetMemory | rt.Bounded | rt.Wide:     "wmemset __wmemset_chk",
		rt.CompareMemory | rt.Bounded:           "memcmp bcmp __memcmpeq",
		rt.CompareMemory | rt.Bounded | rt.Wide: "wmemcmp",
		rt.FindByte:                             "rawmemchr",
		rt.FindByte | rt.Bounded:                "memchr",
		rt.FindByte | rt.Bounded | rt.Wide:      "wmemchr",
		rt.FindLastByte | rt.Bounded:            "memrchr",
		rt.Measure:                              "strlen strrchr",
		rt.Measure | rt.Wide:                    "wcslen wcsrchr",
		rt.Measure | rt.Bounded:                 "strnlen",
		rt.Measure | rt.Bounded | rt.Wide:       "wcsnlen",
		rt.FindChar:                             "strchr strchrnul",
		rt.FindChar | rt.Wide:                   "wcschr wcschrnul",
		rt.Compare:                              "strcmp",
		rt.Compare | rt.Wide:                    "wcscmp",
		rt.Compare | rt.Bounded:                 "strncmp",
		rt.Compare | rt.Bounded | rt.Wide:       "wcsncmp",
		rt.CompareFolded:                        "strcasecmp strcasecmp_l",
		rt.CompareFolded | rt.Bounded:           "strncasecmp strncasecmp_l",
		rt.Copy:                                 "strcpy stpcpy",
		rt.Copy | rt.Wide:                       "wcscpy wcpcpy",
		rt.Copy | rt.Bounded:                    "strncpy stpncpy",
		rt.Copy | rt.Bounded | rt.Wide:          "wcsncpy wcpncpy",
		rt.Append:                               "strcat",
		rt.Append | rt.Wide:                     "wcscat",
		rt.Append | rt.Bounded:                  "strncat",
		rt.Append | rt.Bounded | rt.Wide:        "wcsncat",
		rt.SpanIn:                               "strspn",
		rt.SpanNotIn:                            "strcspn strpbrk",
		rt.Search:                               "strstr",
	} {
		for name := range strings.FieldsSeq(list) {
			names[name] = contract
		}
	}
	return names
}()

func (j *job) defines(name string) bool {
	s := j.img.Lookup(name)
	return s != nil && s.Kind == image.Func
}

func (j *job) imports(names ...string) bool {
	return slices.ContainsFunc(j.img.Imports(), func(s *image.Symbol) bool { return slices.Contains(names, s.Name) })
}

func (j *job) isCLibrary() bool { return j.defines("__libc_start_main") && j.defines("malloc") }

// hooksOnly reports whether the image is a loader and nothing more, as glibc's is. Such a loader has
// private, nameless copies of the string functions that read ahead, so its accesses cannot be
// checked. Only its system calls are translated.
func (j *job) hooksOnly() bool { return j.role == Loader && !j.isCLibrary() }

func makesSystemCall(fn *cfg.Func) bool {
	return slices.ContainsFunc(fn.Insts, func(in x86.Inst) bool { return in.Op == x86.SYSCALL })
}

// hasAllocator tells a malloc from a wrapper that counts or traces calls of the C library's. A
// wrapper keeps running, because the program may depend on it, and it reaches ours in the end.
func (j *job) hasAllocator() bool {
	malloc := j.img.Lookup("malloc")
	if malloc == nil || !j.defines("free") || !malloc.Global && !j.isCLibrary() {
		return false
	}
	return j.isCLibrary() || !j.imports("__libc_malloc", "__libc_memalign", "__libc_calloc") &&
		(!j.imports("dlsym", "dlvsym") || j.imports("sbrk", "madvise"))
}

func (j *job) findHooks() error {
	if j.hooksOnly() {
		return nil
	}
	hasAllocator := j.hasAllocator()
	if j.role == Program && j.img.Interp == "" && !hasAllocator {
		return errors.New("its heap cannot be checked: it is statically linked and no symbol shows a malloc")
	}
	hasStandardOperators := j.role != Program && (hasAllocator || strings.HasPrefix(j.img.Soname, "libstdc++") || strings.HasPrefix(j.img.Soname, "libc++"))
	j.hookNames = map[x86.Addr]string{}
	for i := range j.img.Symbols {
		s := &j.img.Symbols[i]
		if !s.Defined || s.Kind != image.Func && s.Kind != image.IFunc {
			continue
		}
		if entry, ok := allocatorFunctions[s.Name]; ok && hasAllocator {
			if !j.hasEntryAt(s.Addr) {
				return fmt.Errorf("its %s cannot be replaced", s.Name)
			}
			j.Hooks.Replace(s.Addr, entry)
			j.nameHook(s.Addr, s.Name)
		}
		if entry, ok := operators[s.Name]; ok {
			if hasStandardOperators && j.hasEntryAt(s.Addr) && !j.sharesCode(s, entry) {
				j.Hooks.Precede(s.Addr, entry)
			} else {
				j.flags |= module.CustomNew
			}
		}
		if contract, ok := contracts[s.Name]; ok && j.isCLibrary() {
			for _, addr := range j.implementations(s) {
				j.Hooks.CheckByContract(addr, contract, j.reachedByJumps(j.Program.FuncAt(addr)))
				j.nameHook(addr, s.Name)
			}
		}
	}
	return nil
}

// nameHook keeps the most familiar of a hooked function's names, which is mostly the shortest.
func (j *job) nameHook(addr x86.Addr, name string) {
	if old := j.hookNames[addr]; old == "" || old == "bcmp" || name != "bcmp" && len(name) < len(old) {
		j.hookNames[addr] = name
	}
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

func (j *job) hasEntryAt(addr x86.Addr) bool {
	fn := j.Program.FuncAt(addr)
	return fn != nil && slices.ContainsFunc(fn.Entries, func(e cfg.Entry) bool { return e.Addr == addr })
}

// implementations returns the code that may run for a symbol: for an IFUNC, every function whose
// address its resolver takes.
func (j *job) implementations(s *image.Symbol) (addrs []x86.Addr) {
	if s.Kind == image.Func {
		addrs = append(addrs, s.Addr)
	} else if resolver := j.Program.FuncAt(s.Addr); resolver != nil {
		for _, in := range resolver.Insts {
			if in.Op == x86.LEA && in.Mem.Base == x86.RIP {
				addrs = append(addrs, x86.Addr(in.Mem.Disp))
			} else if in.Op == x86.MOV && in.Args[1].Kind == x86.KindImm && !j.img.PositionIndependent() {
				addrs = append(addrs, x86.Addr(in.Imm))
			}
		}
	}
	return slices.DeleteFunc(addrs, func(addr x86.Addr) bool { return !j.hasEntryAt(addr) })
}

// reachedByJumps returns a function and the code that it continues in, as hand-written string
// functions do. An exported function is not part of another.
func (j *job) reachedByJumps(start *cfg.Func) []*cfg.Func {
	reached := []*cfg.Func{start}
	add := func(addr x86.Addr) {
		fn := j.Program.FuncAt(addr)
		if fn == nil || slices.Contains(reached, fn) {
			return
		}
		for s := range j.img.SymbolsAt(addr) {
			if s.Exported || s.Name == "__chk_fail" {
				return
			}
		}
		reached = append(reached, fn)
	}
	for i := 0; i < len(reached); i++ {
		for _, block := range reached[i].Blocks {
			if block.Exit != cfg.TailCall {
				continue
			}
			if last := &reached[i].Insts[block.Last()]; last.Flow == x86.Jump || last.Flow == x86.Branch {
				add(last.Target())
			}
			if block.Next != 0 && block.Fall == cfg.NoBlock {
				add(block.Next)
			}
		}
	}
	return reached
}
