package cfg

import (
	"bytes"
	"debug/elf"

	"hoist/x86"
)

// pltRegions finds the procedure linkage tables and lists their stubs.
func (r *recovery) pltRegions() []*region {
	var regions []*region
	add := func(span Range, stubs []Stub) {
		regions = append(regions, &region{Range: span, plt: true})
		r.stubs = append(r.stubs, stubs...)
	}
	named := map[Range]bool{}
	for _, name := range []string{".plt", ".plt.sec", ".plt.got", ".iplt"} {
		if s := r.img.Section(name); s != nil {
			named[Range{Start: x86.Addr(s.Addr), End: x86.Addr(s.Addr + s.Size)}] = true
		}
	}
	for _, gap := range r.gaps() {
		if named[gap] {
			_, stubs := r.parsePLT(gap)
			add(gap, stubs)
		} else if len(r.img.Sections) == 0 {
			r.searchPLT(gap, add)
		}
	}
	for _, stub := range r.stubs {
		r.evidence.add(stub.Addr, r.slots[stub.Slot])
	}
	return regions
}

// stubAlignment is the size of the smallest stub.
const stubAlignment = 8

// searchPLT finds tables by their instructions. A function that only jumps through the GOT looks
// like a stub, but its unwind entry leaves out the padding, and its slot is not bound lazily.
func (r *recovery) searchPLT(gap Range, found func(Range, []Stub)) {
	for addr := gap.Start + -gap.Start%stubAlignment; addr < gap.End; addr += stubAlignment {
		span := Range{Start: addr, End: gap.End}
		fde := r.img.Unwind.Find(addr)
		if fde != nil {
			span.End = min(span.End, fde.End)
		}
		if fde != nil && fde.Start != addr || !startsPLT(r.img.Bytes(span)) {
			continue
		}
		end, stubs := r.parsePLT(span)
		end -= end % stubAlignment
		for len(stubs) > 0 && stubs[len(stubs)-1].Addr >= end {
			pop(&stubs)
		}
		if fde != nil && end == fde.End || fde == nil && len(stubs) > 0 && r.isPLTSlot(stubs[0].Slot) {
			found(Range{Start: addr, End: end}, stubs)
		}
		addr = max(addr, end-stubAlignment)
	}
}

// startsPLT reports whether code starts with a push of, or a jump through, a word relative to rip.
func startsPLT(code []byte) bool {
	code = bytes.TrimPrefix(bytes.TrimPrefix(code, []byte("\xf3\x0f\x1e\xfa")), []byte("\xf2")) // endbr64, bnd
	return bytes.HasPrefix(code, []byte("\xff\x25")) || bytes.HasPrefix(code, []byte("\xff\x35"))
}

func (r *recovery) isPLTSlot(slot x86.Addr) bool {
	reloc := r.img.RelocAt(slot)
	return reloc.Type == elf.R_X86_64_JMP_SLOT || reloc.Type == elf.R_X86_64_IRELATIVE
}

// parsePLT reads as many instructions as belong in a table. It returns where they end, and the stubs.
func (r *recovery) parsePLT(span Range) (end x86.Addr, stubs []Stub) {
	start := span.Start // of the current stub
	end = start
	for addr := start; addr < span.End; {
		in, err := x86.Decode(r.img.Bytes(Range{Start: addr, End: span.End}), addr)
		if err != nil {
			break
		}
		addr = in.End()
		_, slot := destination(&in, nil)
		switch {
		case in.Flow == x86.IndirectJump && slot != 0:
			if r.img.RelocAt(slot) != nil {
				stubs = append(stubs, Stub{start, slot, r.img.SlotName(slot)})
			}
		case in.Flow == x86.Jump && in.Target() < in.Addr && span.Contains(in.Target()), isPadding(&in):
		case in.Op == x86.ENDBR64, in.Op == x86.PUSH, in.Op == x86.MOV && in.Args[0].Reg == x86.R11:
			continue
		case in.Flow == x86.Jump && len(r.img.Sections) > 0: // static tables hold jumps that are never run
		default:
			return end, stubs
		}
		start, end = addr, addr
	}
	return end, stubs
}
