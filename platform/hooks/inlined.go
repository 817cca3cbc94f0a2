package hooks

import (
	"maps"
	"slices"
	"strings"

	"hoist/abi"
	"hoist/platform"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// An allocator that is linked with other code may have been inlined into it. Such a copy bypasses
// the hooks, and given one of our blocks it would look for the original allocator's metadata.
//
// Registers and layout differ between copies, but what they refer to does not. So a function of the
// program counts as holding a copy if it has most of the references of one of the allocator's entries.

// A reference is something that an instruction uses.
type reference struct {
	kind referenceKind
	addr x86.Addr
}

type referenceKind uint8

const (
	calls referenceKind = iota
	readsGlobal
	writesGlobal
	readsHeader // a negative offset from a pointer
)

type references map[reference]bool

// globalOperand returns the variable, of the process or the thread, that an instruction names.
func (h *finder) globalOperand(in *x86.Inst) (addr x86.Addr, isGlobal bool) {
	const canary = 0x28
	addr = x86.Addr(in.Mem.Disp)
	switch {
	case in.MemArg() < 0 || in.Op == x86.NOP || in.Flow != x86.Next:
		return 0, false
	case in.Mem.Seg == x86.FS:
		return addr, addr != canary && addr != 0
	}
	return addr, (in.Mem.Base == x86.RIP || !h.img.PositionIndependent()) && h.img.Writable(addr)
}

func (h *finder) referencesOf(fn *cfg.Func, refs references) {
	for i := range fn.Insts {
		in := &fn.Insts[i]
		if addr, isGlobal := h.globalOperand(in); isGlobal {
			if in.Is(x86.WritesMem) {
				refs[reference{writesGlobal, addr}] = true
			}
			if !in.Is(x86.WritesMem) || in.Is(x86.ReadsMem) {
				refs[reference{readsGlobal, addr}] = true
			}
		} else if in.Flow != x86.Next {
			if callee := h.prog.Callee(in).Func; callee != nil && callee != fn && !callee.NoReturn {
				refs[reference{calls, callee.Entry}] = true
			}
		} else if in.Is(x86.ReadsMem) && in.Mem.Disp < 0 && in.Mem.Index == x86.NoReg && in.Mem.Base.IsGPR() && in.Mem.Base != x86.RSP && in.Mem.Base != x86.RBP {
			refs[reference{readsHeader, x86.Addr(in.Mem.Disp)}] = true
		}
	}
}

// A fingerprint is the references of an entry of the allocator.
type fingerprint struct {
	references references
	takesBlock bool
}

// isIn reports whether a function with some references holds a copy. Constant arguments may have
// removed a part. Calls alone say little, so without a variable in common all must match.
func (f fingerprint) isIn(refs references) bool {
	shared, sharesVariable := 0, false
	for r := range f.references {
		if refs[r] {
			shared++
			sharesVariable = sharesVariable || r.kind == readsGlobal || r.kind == writesGlobal
		}
	}
	return shared == len(f.references) || sharesVariable && 4*shared >= 3*len(f.references)
}

// fingerprints returns those of the entries. It follows an entry that only forwards the call, since any
// other caller of its callee holds an inlined copy of it.
func (h *finder) fingerprints(allocatorHooks []allocatorHook, entries map[*cfg.Func]bool) (prints []fingerprint) {
	isPrivate := func(r reference) bool { return r.kind != calls || !entries[h.prog.FuncAt(r.addr)] }
	for _, t := range allocatorHooks {
		const deepest = 3
		for fn, depth := h.prog.FuncAt(t.Addr), 0; fn != nil && depth < deepest; depth++ {
			refs := references{}
			h.referencesOf(fn, refs)
			list := slices.Collect(maps.Keys(refs))
			passesOn := len(list) == 1 && list[0].kind == calls
			if slices.ContainsFunc(list, isPrivate) && (len(list) > 1 || passesOn) {
				prints = append(prints, fingerprint{refs, t.shape.Argument(abi.BlockRole) != 0 && usesArgument(fn)})
			}
			if fn = nil; passesOn && isPrivate(list[0]) {
				fn = h.prog.FuncAt(list[0].addr)
			}
		}
	}
	return prints
}

// usesArgument reports whether a function may do anything with its first argument.
func usesArgument(fn *cfg.Func) bool {
	return slices.ContainsFunc(fn.Insts, func(in x86.Inst) bool {
		return in.Reads.Has(x86.RDI) || in.Flow != x86.Next && in.Flow != x86.Return && fn.InstAt(in.Target()) == cfg.NoInst
	})
}

// reach returns the functions that some others call or take the address of, and so on, short of a boundary.
func (h *finder) reach(work []*cfg.Func, boundary map[*cfg.Func]bool) map[*cfg.Func]bool {
	reached := map[*cfg.Func]bool{}
	for len(work) > 0 {
		fn := work[len(work)-1]
		if work = work[:len(work)-1]; fn == nil || reached[fn] || boundary[fn] {
			continue
		}
		reached[fn] = true
		for i := range fn.Insts {
			switch in := &fn.Insts[i]; {
			case in.Flow != x86.Next:
				work = append(work, h.prog.Callee(in).Func)
			case in.Op == x86.LEA && in.Mem.Base == x86.RIP:
				work = append(work, h.prog.FuncAt(x86.Addr(in.Mem.Disp)))
			case in.Op == x86.MOV && in.Args[1].Kind == x86.KindImm && !h.img.PositionIndependent():
				work = append(work, h.prog.FuncAt(x86.Addr(in.Imm)))
			}
		}
	}
	return reached
}

// inlining names a function with an inlined entry that takes a block, as free does, and one with any inlined entry.
type inlining struct{ taker, giver *cfg.Func }

func (h *finder) findInlined(allocatorHooks []allocatorHook) (found inlining) {
	if len(allocatorHooks) == 0 || h.usesCLibrarysAllocator() {
		return found
	}
	entries := map[*cfg.Func]bool{}
	for _, t := range allocatorHooks {
		entries[h.prog.FuncAt(t.Addr)] = true
	}
	prints, program, refs := h.fingerprints(allocatorHooks, entries), h.outsideAllocator(entries), references{}
	for _, fn := range h.prog.Funcs {
		if !program[fn] {
			continue
		}
		clear(refs)
		h.referencesOf(fn, refs)
		for _, print := range prints {
			if !print.isIn(refs) {
				continue
			}
			if found.giver = fn; print.takesBlock {
				return inlining{fn, fn}
			}
		}
	}
	return found
}

// usesCLibrarysAllocator holds where the allocator was compiled with the C library, apart from any program.
func (h *finder) usesCLibrarysAllocator() bool {
	return platform.IsCLibrary(h.img) && (h.img.IsLibrary() || h.defines("_int_malloc") || platform.IsMusl(h.img) && h.defines("malloc") && h.img.Lookup("malloc").Weak)
}

// outsideAllocator returns the functions that the image's users lead to, without the allocator's own,
// which inline one another too. A large allocator has tables of them, as behind mallctl, so there
// a pointer in data does not count as leading to a function.
func (h *finder) outsideAllocator(entries map[*cfg.Func]bool) map[*cfg.Func]bool {
	malloc := h.img.Lookup("malloc")
	exportsAllocator := h.img.IsLibrary() && malloc != nil && malloc.Exported
	own, roots := slices.Collect(maps.Keys(entries)), []*cfg.Func{h.prog.FuncAt(h.img.Entry)}
	if !exportsAllocator && !h.keepsOwnHeap() && h.jemallocPrefix() < 0 {
		for _, fn := range h.prog.Funcs {
			if fn.Entries[0].Kind&cfg.Pointed != 0 {
				roots = append(roots, fn)
			}
		}
	}
	for i := range h.img.Symbols {
		switch s := &h.img.Symbols[i]; {
		case !s.Defined || s.Kind != image.Func:
		case isAllocatorInterface(s.Name) || exportsAllocator && strings.Contains(s.Name, "alloc"):
			own = append(own, h.prog.FuncAt(s.Addr))
		case s.Exported && h.img.IsLibrary() || s.Name == "main":
			roots = append(roots, h.prog.FuncAt(s.Addr))
		}
	}
	return h.reach(roots, h.reach(own, nil))
}
