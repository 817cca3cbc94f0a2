package cfg

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"

	"hoist/x86"
	"hoist/x86/image"
)

// evidence is what is known of an address in the code. Most comes from linear sweeps, which
// may have taken data for instructions.
type evidence uint16

const (
	declared       evidence = 1 << iota // a function symbol, or code that the loader runs
	called                              // by a direct call
	jumpedTo                            // from another region
	pointed                             // by a relocation, a lea or an exported label
	pointedFromFDE                      // by a lea in a function with an FDE, so it is not a label inside one without
	guessed                             // by a number that may be an address, in an image with fixed addresses
	accessed                            // read or written as data
	boundary                            // a region starts or ends here
	entered                             // by a transfer
	neverReturns                        // a call to here does not return
	endsRegion                          // some call to here is the last instruction of its region
	returnsTwice

	referenced = declared | called | jumpedTo | pointed | guessed | accessed
)

// pointer is a mention of a code address as a value.
type pointer struct {
	target x86.Addr
	slot   x86.Addr // the word that holds it; zero for an operand
	kind   evidence // pointed or guessed
}

func (r *recovery) notePointer(p pointer) {
	if r.evidence.covers(p.target) {
		r.evidence.add(p.target, p.kind)
		r.pointers = append(r.pointers, p)
	}
}

// sortPointers keeps the pointers that may be labels, since they are not to the start of a function.
func (r *recovery) sortPointers() {
	r.pointers = slices.DeleteFunc(r.pointers, func(p pointer) bool { return r.evidence.has(p.target, declared|called) })
	slices.SortFunc(r.pointers, func(a, b pointer) int {
		return cmp.Or(cmp.Compare(a.target, b.target), cmp.Compare(a.slot, b.slot), cmp.Compare(a.kind, b.kind))
	})
	r.pointers = slices.Compact(r.pointers)
}

func (r *recovery) pointersInto(span Range) []pointer {
	rest := r.pointers[sort.Search(len(r.pointers), func(i int) bool { return r.pointers[i].target >= span.Start }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].target >= span.End })]
}

func isColdName(name string) bool { return strings.Contains(name, ".cold") }

// rootTransfers returns the ways into the code that the file declares.
func (r *recovery) rootTransfers() []transfer {
	img := r.img
	var roots []transfer
	for _, addr := range slices.Concat([]x86.Addr{img.Entry, img.Init, img.Fini}, img.PreinitArray, img.InitArray, img.FiniArray) {
		// Some linkers give a library the start of its text as an entry point, whatever is there.
		if addr != 0 && (addr != img.Entry || !img.IsLibrary() || img.Interp != "" || img.Unwind.Find(addr) == nil) {
			roots = append(roots, transfer{to: addr, kind: Loader})
		}
	}
	for i := range img.Symbols {
		if sym := &img.Symbols[i]; sym.Defined && (sym.Kind == image.Func || sym.Kind == image.IFunc) && !isColdName(sym.Name) {
			roots = append(roots, transfer{to: sym.Addr, kind: Named})
		}
	}
	return roots
}

func (r *recovery) noteSymbols() {
	for _, root := range r.rootTransfers() {
		r.evidence.add(root.to, declared)
	}
	for i := range r.img.Symbols {
		switch sym := &r.img.Symbols[i]; {
		case !sym.Defined:
		case sym.Kind == image.Object:
			r.evidence.add(sym.Addr, accessed)
		case sym.Kind == image.NoType && sym.Exported:
			r.notePointer(pointer{target: sym.Addr, kind: pointed})
		case sym.Kind == image.Func && sym.Global:
			r.evidence.add(sym.Addr, knownBehaviour(sym.Name))
		}
	}
}

func (r *recovery) noteDataPointers() {
	for i := range r.img.Relocs {
		reloc := &r.img.Relocs[i]
		if target, ok := r.img.Target(reloc); ok {
			r.notePointer(pointer{target, reloc.Addr, pointed})
		}
		if reloc.Type == elf.R_X86_64_JMP_SLOT || reloc.Type == elf.R_X86_64_GLOB_DAT {
			r.slots[reloc.Addr] = knownBehaviour(r.img.Symbols[reloc.Sym].Name)
		}
	}
	if r.img.PositionIndependent() {
		return
	}
	for _, span := range r.img.Data() {
		for slot, word := range r.img.Words(span) {
			r.notePointer(pointer{word, slot, guessed})
		}
	}
}

const wordSize = 8

// operandAddress returns the fixed address that an instruction uses other than as a branch
// target, and the evidence that this use gives.
func (r *recovery) operandAddress(in *x86.Inst) (x86.Addr, evidence) {
	switch m := &in.Mem; {
	case m.Base == x86.RIP && in.Op == x86.LEA && r.got != 0 && r.got == gotMadeAt(r.img, in.Addr):
	case m.Base == x86.RIP && in.Op == x86.LEA:
		return x86.Addr(m.Disp), pointed
	case r.img.PositionIndependent():
		if m.Base == x86.RIP {
			return x86.Addr(m.Disp), accessed
		}
		if isLinkedOffset(in) && r.got != 0 {
			return r.got + x86.Addr(in.Imm), pointed
		}
	case (in.Op == x86.MOV || in.Op == x86.PUSH || in.Op == x86.ADD) && in.Imm >= int64(r.img.Span().Start):
		return x86.Addr(in.Imm), guessed
	case in.Op == x86.LEA && m.Disp >= int64(r.img.Span().Start):
		return x86.Addr(m.Disp), guessed
	case m.Base == x86.RIP, m.Base == x86.NoReg && m.Disp > 0 && m.Seg == x86.NoSeg && in.HasAccess():
		return x86.Addr(m.Disp), accessed
	}
	return 0, 0
}
