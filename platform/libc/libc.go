// Package libc names the allocator and the string functions of a stripped static program that holds
// glibc or musl. The messages and tables that functions refer to say where to look, and an emulator
// then tries each candidate on arguments whose results tell the functions apart.
//
// A wrong name would change what a program does, so any doubt about the allocator gives no names at all.
package libc

import (
	"cmp"
	"errors"
	"slices"

	"hoist/internal/spill"
	"hoist/platform"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// Recover is cfg.Recover. For such a program, the result's Image has the names as symbols.
func Recover(img *image.Image) (*cfg.Program, error) { return RecoverInto(nil, img) }

// RecoverInto is to Recover as cfg.RecoverInto is to cfg.Recover.
func RecoverInto(scratch *spill.File, img *image.Image) (*cfg.Program, error) {
	prog, err := cfg.RecoverInto(scratch, img)
	if err != nil || !platform.IsStatic(img) || platform.Defines(img, "malloc") || platform.Defines(img, "__libc_start_main") {
		return prog, err
	}
	symbols, err := Recognize(prog)
	if err != nil {
		return prog, nil // it is refused as any program is whose allocator does not show
	}
	return cfg.RecoverInto(scratch, img.WithSymbols(symbols))
}

// A recognizer is the state of one call of Recognize.
type recognizer struct {
	references
	img     *image.Image
	isMusl  bool
	process *process // once the C library has started
	symbols []image.Symbol
}

// Recognize returns symbols for a program that has none, or why it cannot.
func Recognize(prog *cfg.Program) ([]image.Symbol, error) {
	r := &recognizer{references: findReferences(prog), img: prog.Image}
	allocator := r.glibcAllocator()
	if allocator == nil {
		allocator = r.muslAllocator()
	}
	if allocator == nil {
		return nil, errors.New("it has neither glibc's allocator nor musl's")
	}
	for _, step := range []func() error{r.start, func() error { return r.nameAllocator(allocator) }} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	r.nameStringFunctions()
	slices.SortStableFunc(r.symbols, func(a, b image.Symbol) int { return cmp.Compare(a.Addr, b.Addr) })
	return r.symbols, nil
}

func (r *recognizer) name(fn *cfg.Func, name string, kind image.SymbolKind) {
	r.symbols = append(r.symbols, image.Symbol{
		Name: name, Addr: fn.Entry, Size: fn.Parts[0].Size(), Kind: kind,
		Global: true, Weak: r.isMusl && name == "malloc", Defined: true, Inferred: true,
	})
}

// nameAt returns the name that a function has been given, or "".
func (r *recognizer) nameAt(entry x86.Addr) string {
	if i := slices.IndexFunc(r.symbols, func(s image.Symbol) bool { return s.Addr == entry }); i >= 0 {
		return r.symbols[i].Name
	}
	return ""
}

// addressOf returns the first function that has been given a name, or 0.
func (r *recognizer) addressOf(name string) x86.Addr {
	if i := slices.IndexFunc(r.symbols, func(s image.Symbol) bool { return s.Name == name }); i >= 0 {
		return r.symbols[i].Addr
	}
	return 0
}

// inLibrary reports whether a function is linked after the first of the C library's, as the program's own are not.
func (r *recognizer) inLibrary(fn *cfg.Func) bool {
	return fn.Entry >= r.addressOf("__libc_start_main")
}
