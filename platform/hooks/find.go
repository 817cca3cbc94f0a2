package hooks

import (
	"bytes"
	"errors"
	"slices"

	"hoist/abi"
	"hoist/platform"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// Options give what cannot be read from the image.
type Options struct {
	// IsLoader marks the file that a program names as its loader, whatever its symbols.
	IsLoader bool
	// NoChecks keeps the allocator and the string functions as they are.
	NoChecks bool
	// Substitutes runs the functions that the image has for Valgrind, in place of their originals.
	Substitutes bool
	// Allocator serves a statically linked program in which no symbol shows a malloc.
	Allocator Allocator
}

// ErrHiddenAllocator is the error for a program that needs Options.Allocator.
var ErrHiddenAllocator = errors.New("its heap cannot be checked: it is statically linked and no symbol shows a malloc (see --allocator)")

// Find returns the hooks of a program. After an error they still serve to analyse it.
func Find(prog *cfg.Program, options Options) (*Set, error) {
	h := &finder{prog: prog, img: prog.Image, options: options, Set: Set{
		At: map[x86.Addr]Hook{}, Names: map[x86.Addr]string{}, LeftAlone: map[cfg.FuncID]string{}, byContract: map[cfg.FuncID]abi.Contract{},
	}}
	return &h.Set, h.find()
}

// Default is Find with no options, for callers that only analyse a program.
func Default(prog *cfg.Program) *Set {
	set, _ := Find(prog, Options{})
	return set
}

type finder struct {
	Set
	prog    *cfg.Program
	img     *image.Image
	options Options
}

func (h *finder) defines(name string) bool { return platform.Defines(h.img, name) }

func (h *finder) imports(names ...string) bool {
	return slices.ContainsFunc(h.img.Imports(), func(s *image.Symbol) bool { return slices.Contains(names, s.Name) })
}

func (h *finder) find() error {
	isLoader := h.options.IsLoader || h.img.IsLoader()
	if isLoader && !platform.IsCLibrary(h.img) {
		h.Flags |= abi.Loader
		return nil
	}
	if isLoader && h.defines("open") {
		h.At[h.img.Lookup("open").Addr] = Hook{Kind: Preceded, Entry: abi.OpenLibrary}
	}
	if slices.ContainsFunc(h.prog.Skipped, isGoCode) {
		h.Flags |= abi.HasGo
	}
	h.Opener = h.libraryOpener()
	h.hookSymbolizers()
	if h.options.NoChecks {
		return nil
	}
	if h.options.Substitutes {
		h.hookSubstitutes()
	}
	if platform.IsCLibrary(h.img) {
		h.hookStringFunctions()
	}
	if malloc := h.img.Lookup("malloc"); malloc != nil && malloc.Inferred || h.needsAllocator() && !platform.IsCLibrary(h.img) {
		h.skipStringFunctions()
	}
	h.hookGo()
	return h.hookAllocator()
}

// hookSymbolizers hooks the functions that name an address, since that may lie in translated code.
func (h *finder) hookSymbolizers() {
	for name, entry := range map[string]abi.Entry{
		"dladdr": abi.MapAddress, "dladdr1": abi.MapAddress,
		"backtrace_symbols": abi.MapAddresses, "backtrace_symbols_fd": abi.MapAddresses,
	} {
		if s := h.img.Lookup(name); h.defines(name) && s.Global && h.hasEntryAt(s.Addr) {
			h.At[s.Addr] = Hook{Kind: Adjusted, Entry: entry}
		}
	}
}

// nameHook keeps the most familiar of a hooked function's names, which is mostly the shortest.
func (h *finder) nameHook(addr x86.Addr, name string) {
	if old := h.Names[addr]; old == "" || old == "bcmp" || name != "bcmp" && len(name) < len(old) {
		h.Names[addr] = name
	}
}

func (h *finder) hasEntryAt(addr x86.Addr) bool {
	fn := h.prog.FuncAt(addr)
	return fn != nil && slices.ContainsFunc(fn.Entries, func(e cfg.Entry) bool { return e.Addr == addr })
}

// libraryOpener returns the function with which glibc's dlopen, in a static program, opens a file and
// examines its header, or nil. It may have no symbol, so it is found by one of its error messages.
func (h *finder) libraryOpener() *cfg.Func {
	if !platform.IsStatic(h.img) {
		return nil
	}
	message := h.img.FindText("ELF file ABI version invalid\x00")
	namesMessage := func(in x86.Inst) bool { return x86.Addr(in.Mem.Disp) == message || x86.Addr(in.Imm) == message }
	for _, fn := range h.prog.Funcs {
		if message != 0 && slices.ContainsFunc(fn.Insts, namesMessage) {
			return fn
		}
	}
	return nil
}

func isGoCode(s cfg.Skipped) bool { return s.Reason == cfg.GoCode }

// hookGo finds the routines by which Go code, which is not translated, executes a child and exits.
func (h *finder) hookGo() {
	for _, region := range h.prog.Skipped {
		if !isGoCode(region) {
			continue
		}
		text := h.img.Bytes(region.Range)
		if i := bytes.Index(text, []byte(platform.GoSyscallCode)); i >= 0 && platform.KnowsGoLayout(text) {
			h.GoSyscall = region.Start + x86.Addr(i)
		}
		if i := bytes.Index(text, []byte(platform.GoExitCode)); i >= 0 {
			h.GoExit = region.Start + x86.Addr(i)
		}
	}
}
