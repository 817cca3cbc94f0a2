package hooks

import (
	"debug/elf"
	"slices"
	"strings"

	"hoist/abi"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// contracts holds the C library's string functions that have hand-written versions.
var contracts = func() map[string]abi.Contract {
	names := map[string]abi.Contract{}
	for contract, list := range map[abi.Contract]string{
		abi.CopyMemory | abi.Bounded:               "memmove __memmove_chk",
		abi.CopyApartOrSame | abi.Bounded:          "memcpy __memcpy_chk",
		abi.CopyApart | abi.Bounded:                "mempcpy __mempcpy_chk",
		abi.SetMemory | abi.Bounded:                "memset __memset_chk",
		abi.SetMemory | abi.Bounded | abi.Wide:     "wmemset __wmemset_chk",
		abi.CompareMemory | abi.Bounded:            "memcmp bcmp __memcmpeq",
		abi.CompareMemory | abi.Bounded | abi.Wide: "wmemcmp",
		abi.FindByte:                          "rawmemchr",
		abi.FindByte | abi.Bounded:            "memchr",
		abi.FindByte | abi.Bounded | abi.Wide: "wmemchr",
		abi.FindLastByte | abi.Bounded:        "memrchr",
		abi.Measure:                           "strlen strrchr",
		abi.Measure | abi.Wide:                "wcslen wcsrchr",
		abi.Measure | abi.Bounded:             "strnlen",
		abi.Measure | abi.Bounded | abi.Wide:  "wcsnlen",
		abi.FindChar:                          "strchr strchrnul",
		abi.FindChar | abi.Wide:               "wcschr wcschrnul",
		abi.Compare:                           "strcmp",
		abi.Compare | abi.Wide:                "wcscmp",
		abi.Compare | abi.Bounded:             "strncmp",
		abi.Compare | abi.Bounded | abi.Wide:  "wcsncmp",
		abi.CompareFolded:                     "strcasecmp strcasecmp_l",
		abi.CompareFolded | abi.Bounded:       "strncasecmp strncasecmp_l",
		abi.Copy:                              "strcpy stpcpy",
		abi.Copy | abi.Wide:                   "wcscpy wcpcpy",
		abi.Copy | abi.Bounded:                "strncpy stpncpy",
		abi.Copy | abi.Bounded | abi.Wide:     "wcsncpy wcpncpy",
		abi.Append:                            "strcat",
		abi.Append | abi.Wide:                 "wcscat",
		abi.Append | abi.Bounded:              "strncat",
		abi.Append | abi.Bounded | abi.Wide:   "wcsncat",
		abi.SpanIn:                            "strspn",
		abi.SpanNotIn:                         "strcspn strpbrk",
		abi.Search:                            "strstr",
		abi.SearchFolded:                      "strcasestr",
	} {
		for name := range strings.FieldsSeq(list) {
			names[name] = contract
		}
	}
	return names
}()

func (h *finder) hookStringFunctions() {
	var copies []*image.Symbol
	for i := range h.img.Symbols {
		s := &h.img.Symbols[i]
		switch contract, ok := contracts[s.Name]; {
		case !ok || !s.Defined || s.Kind != image.Func && s.Kind != image.IFunc:
		case contract&^abi.Bounded == abi.CopyApartOrSame:
			copies = append(copies, s)
		default:
			for _, addr := range h.implementations(s) {
				h.checkByContract(addr, contract, s.Name)
			}
		}
	}
	for _, s := range copies {
		h.hookMemcpy(s)
	}
	h.hookBzero()
}

// hookBzero serves the versions of glibc whose bzero jumps into the middle of memset, past its
// check. Any other bzero is ordinary code that calls memset.
func (h *finder) hookBzero() {
	passesCheck := func(in x86.Inst) bool {
		if in.Flow != x86.Jump {
			return false
		}
		target := h.prog.FuncAt(in.Target())
		return target != nil && h.ByContract(target) && !h.Has(in.Target())
	}
	for _, name := range []string{"bzero", "__bzero"} {
		s := h.img.Lookup(name)
		if s == nil {
			continue
		}
		for _, addr := range h.implementations(s) {
			if slices.ContainsFunc(h.prog.FuncAt(addr).Insts, passesCheck) {
				h.checkByContract(addr, abi.ClearMemory, "bzero")
			}
		}
	}
}

func (h *finder) checkByContract(addr x86.Addr, contract abi.Contract, name string) {
	h.At[addr] = Hook{Kind: ByContract, Contract: contract}
	for _, fn := range h.reachedByJumps(h.prog.FuncAt(addr)) {
		h.byContract[fn.ID] = contract
	}
	h.nameHook(addr, name)
}

// hookMemcpy forbids overlap only to the calls that name memcpy, whose code is often memmove's too.
func (h *finder) hookMemcpy(s *image.Symbol) {
	contract, implementations := contracts[s.Name], h.implementations(s)
	if s.Kind == image.IFunc && h.hasEntryAt(s.Addr) {
		h.At[s.Addr] = Hook{Kind: Resolver, Contract: contract, Targets: implementations}
		h.nameHook(s.Addr, s.Name)
	}
	// glibc keeps the first version for old programs that rely on overlap.
	if s.Kind == image.IFunc || s.Version == "GLIBC_2.2.5" {
		contract = contracts["memmove"]
	}
	for _, addr := range implementations {
		if !h.Has(addr) {
			h.checkByContract(addr, contract, s.Name)
		}
	}
}

// skipStringFunctions leaves untranslated the string functions of a stripped glibc that read ahead. Those with
// no name have no contract, so they are recognised by their vector compares and shifts. Most are
// reached through an IFUNC. Before 2.26 some are not: those call nothing, and align a pointer down.
func (h *finder) skipStringFunctions() {
	has := func(fn *cfg.Func, mnemonics ...string) bool {
		return slices.ContainsFunc(fn.Insts, func(in x86.Inst) bool {
			name := strings.ToLower(in.Op.String())
			return slices.ContainsFunc(mnemonics, func(part string) bool { return strings.Contains(name, part) })
		})
	}
	readsAhead := func(fn *cfg.Func) bool { return has(fn, "pcmp", "ptest", "palignr") }
	roundsDown := func(in x86.Inst) bool {
		return in.Op == x86.AND && in.Args[0].Size == 8 && in.Args[0].Reg != x86.RSP && (in.Imm == -16 || in.Imm == -64)
	}
	readers := map[*cfg.Func]bool{}
	skip := func(code ...*cfg.Func) {
		for _, fn := range code {
			if readers[fn] = true; !h.ByContract(fn) {
				h.LeftAlone[fn.ID] = "a string function that reads ahead, and has no name to show what it may read"
			}
		}
	}
	isGlibc := false
	for _, r := range h.img.Relocs {
		if r.Type != elf.R_X86_64_IRELATIVE {
			continue
		}
		isGlibc = true
		for _, addr := range h.implementations(&image.Symbol{Kind: image.IFunc, Addr: x86.Addr(r.Addend)}) {
			if code := h.reachedByJumps(h.prog.FuncAt(addr)); slices.ContainsFunc(code, readsAhead) {
				skip(code...)
			}
		}
	}
	// The test could also match the program's own code, so it is not applied to later versions, which use AVX2.
	usesAVX2 := func(fn *cfg.Func) bool { return readers[fn] && has(fn, "vpminub") }
	if !isGlibc || slices.ContainsFunc(h.prog.Funcs, usesAVX2) {
		return
	}
	for _, fn := range h.prog.Funcs {
		if slices.ContainsFunc(fn.Insts, roundsDown) && has(fn, "pmovmskb") && !has(fn, "call") {
			skip(fn)
		}
	}
}

// implementations returns the code that may run for a symbol: for an IFUNC, every function whose
// address its resolver takes.
func (h *finder) implementations(s *image.Symbol) (addrs []x86.Addr) {
	if s.Kind == image.Func {
		addrs = append(addrs, s.Addr)
	} else if resolver := h.prog.FuncAt(s.Addr); resolver != nil {
		for _, in := range resolver.Insts {
			if in.Op == x86.LEA && in.Mem.Base == x86.RIP {
				addrs = append(addrs, x86.Addr(in.Mem.Disp))
			} else if in.Op == x86.MOV && in.Args[1].Kind == x86.KindImm && !h.img.PositionIndependent() {
				addrs = append(addrs, x86.Addr(in.Imm))
			}
		}
	}
	return slices.DeleteFunc(addrs, func(addr x86.Addr) bool { return !h.hasEntryAt(addr) })
}

// reachedByJumps returns a function and the code that it continues in, as hand-written string
// functions do. An exported function is not part of another.
func (h *finder) reachedByJumps(start *cfg.Func) []*cfg.Func {
	reached := []*cfg.Func{start}
	add := func(addr x86.Addr) {
		fn := h.prog.FuncAt(addr)
		if fn == nil || slices.Contains(reached, fn) {
			return
		}
		for s := range h.img.SymbolsAt(addr) {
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
