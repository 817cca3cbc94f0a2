package cfg

import (
	"cmp"
	"slices"

	"hoist/internal/spill"
	"hoist/x86"
	"hoist/x86/unwind"
)

// region is a range of code that holds one function, one cold part, or something to leave alone.
type region struct {
	Range
	fde  *unwind.FDE
	plt  bool
	skip Reason
	unit *unit

	// The results of a linear sweep. Exploration takes ownership of insts.
	insts           []x86.Inst
	mentions        []mention
	leaves          bool // control may leave other than by a direct jump or a call that does not return
	jumpsIndirectly bool
	// If the region ends in a call: its return address, and where it goes.
	finalCall, finalCallee, finalSlot x86.Addr
}

// mention is a reference by an instruction to code outside its region, or to any code as a value.
type mention struct {
	addr        x86.Addr
	kind        evidence
	conditional bool
}

func (r *recovery) addRegions(regions []*region) {
	if len(regions) == 0 {
		return
	}
	r.regions = append(r.regions, regions...)
	slices.SortFunc(r.regions, func(a, b *region) int { return cmp.Compare(a.Start, b.Start) })
	r.starts = r.starts[:0]
	for _, reg := range r.regions {
		r.starts = append(r.starts, reg.Start)
	}
	for _, reg := range regions {
		r.evidence.add(reg.Start, boundary)
		r.evidence.add(reg.End, boundary)
	}
}

// regionBefore returns the index of the last region that starts at or before addr, or -1.
func (r *recovery) regionBefore(addr x86.Addr) int {
	i, found := slices.BinarySearch(r.starts, addr)
	if found {
		return i
	}
	return i - 1
}

func (r *recovery) regionAt(addr x86.Addr) *region {
	if i := r.regionBefore(addr); i >= 0 && r.regions[i].Contains(addr) {
		return r.regions[i]
	}
	return nil
}

// freeFrom returns the code from addr up to the next region. It is empty if a region holds addr,
// or if addr is not in the code.
func (r *recovery) freeFrom(addr x86.Addr) Range {
	code := r.img.Code()
	c := lastAtOrBefore(len(code), addr, func(i int) x86.Addr { return code[i].Start })
	i := r.regionBefore(addr)
	switch {
	case c < 0 || !code[c].Contains(addr) || i >= 0 && r.regions[i].Contains(addr):
		return Range{Start: addr, End: addr}
	case i+1 < len(r.regions):
		return Range{Start: addr, End: min(code[c].End, r.regions[i+1].Start)}
	}
	return Range{Start: addr, End: code[c].End}
}

// gaps returns the code that no region holds.
func (r *recovery) gaps() []Range {
	var gaps []Range
	regions := r.regions
	for _, rest := range r.img.Code() {
		for ; len(regions) > 0 && regions[0].Start < rest.End; regions = regions[1:] {
			gaps = append(gaps, Range{Start: rest.Start, End: regions[0].Start})
			rest.Start = regions[0].End
		}
		gaps = append(gaps, rest)
	}
	return slices.DeleteFunc(gaps, func(gap Range) bool { return gap.Start >= gap.End })
}

// unwoundRegions makes a region of each FDE. FDEs that overlap make one, which is skipped.
func (r *recovery) unwoundRegions() []*region {
	var regions []*region
	for i := range r.img.Unwind.FDEs {
		fde := &r.img.Unwind.FDEs[i]
		span := r.freeFrom(fde.Start)
		span.End = min(span.End, fde.End)
		if span.Start >= span.End {
			continue
		}
		if n := len(regions); n > 0 && regions[n-1].End > span.Start {
			last := regions[n-1]
			last.End, last.skip = max(last.End, span.End), BadUnwind
			continue
		}
		regions = append(regions, &region{Range: span, fde: fde})
	}
	return regions
}

// claim makes regions of the free code at addresses that control is certain to reach.
func (r *recovery) claim(starts []x86.Addr) []*region {
	slices.Sort(starts)
	var regions []*region
	for _, start := range slices.Compact(starts) {
		if span := r.freeFrom(start); span.Size() > 0 {
			if n := len(regions); n > 0 {
				regions[n-1].End = min(regions[n-1].End, start)
			}
			regions = append(regions, &region{Range: span})
		}
	}
	return regions
}

// sweepRegions sweeps a likely cold part into the space after its body, which saves a copy when
// they are joined.
func (r *recovery) sweepRegions() {
	var groups [][]*region
	for rest := slices.DeleteFunc(r.inRecordOrder(), func(reg *region) bool { return reg.skip != "" && reg.fde == nil }); len(rest) > 0; {
		n := 1
		for n < min(len(rest), 3) && rest[n].Start < rest[n-1].Start {
			n++
		}
		groups, rest = append(groups, rest[:n]), rest[n:]
	}
	r.parallel(len(groups), func(e *explorer, i int) {
		e.swept = e.swept[:0]
		var counts []int
		for _, reg := range groups[i] {
			before := len(e.swept)
			e.swept = e.appendSweep(e.swept, reg.Range)
			counts = append(counts, len(e.swept)-before)
		}
		space := spill.Clone(r.scratch, e.swept)
		for k, reg := range groups[i] {
			reg.insts, space = space[:counts[k]], space[counts[k]:]
			r.summarize(reg)
		}
	})
	r.noteMentions(r.regions)
}

func (r *recovery) noteMentions(regions []*region) {
	for _, reg := range regions {
		for _, m := range reg.mentions {
			if m.kind == pointed || m.kind == guessed {
				r.notePointer(pointer{target: m.addr, kind: m.kind})
			}
			r.evidence.add(m.addr, m.kind)
			if m.kind == pointed && reg.fde != nil {
				r.evidence.add(m.addr, pointedFromFDE)
			}
		}
	}
}

// appendSweep decodes a range from start to end, stepping over the bytes that do not decode.
func (e *explorer) appendSweep(insts []x86.Inst, span Range) []x86.Inst {
	code := e.img.Bytes(span)
	for offset := 0; offset < len(code); {
		in, err := e.decoder.Decode(code[offset:], span.Start+x86.Addr(offset))
		if err != nil {
			offset++
			continue
		}
		insts = append(insts, in)
		offset += int(in.Len)
	}
	return insts
}

// summarize finds the region's mentions, and whether control leaves it.
func (r *recovery) summarize(reg *region) {
	mentions := make([]mention, 0, 64)
	next := reg.Start
	for i := range reg.insts {
		in := &reg.insts[i]
		reg.leaves = reg.leaves || in.Addr != next
		next = in.End()
		switch in.Flow {
		case x86.Call:
			mentions = append(mentions, mention{addr: in.Target(), kind: called})
		case x86.Jump, x86.Branch:
			if !reg.Contains(in.Target()) {
				mentions = append(mentions, mention{in.Target(), jumpedTo, in.Flow == x86.Branch})
			}
		case x86.Return, x86.IndirectJump:
			reg.jumpsIndirectly = reg.jumpsIndirectly || in.Flow == x86.IndirectJump
			reg.leaves = reg.leaves || r.calleeEvidence(in)&neverReturns == 0
		default:
			if addr, kind := r.operandAddress(in); kind != 0 && r.evidence.covers(addr) {
				mentions = append(mentions, mention{addr: addr, kind: kind})
			}
		}
	}
	reg.mentions = slices.Clone(mentions)
	last := lastReal(reg.insts)
	reg.leaves = reg.leaves || next != reg.End || last == nil || !mayEndCode(last)
	if last != nil && last.IsCall() {
		reg.finalCall = last.End()
		reg.finalCallee, reg.finalSlot = destination(last, r.stubs)
	}
}

func isPadding(in *x86.Inst) bool { return in.Op == x86.NOP || in.Op == x86.INT3 }

// isFiller reports whether compilers put such an instruction where control never comes.
func isFiller(in *x86.Inst) bool { return isPadding(in) || in.Flow == x86.Stop }

// mayEndCode reports whether the bytes after an instruction need not be its successor.
func mayEndCode(in *x86.Inst) bool { return in.Flow != x86.Next && in.Flow != x86.Branch }

// lastReal returns the last instruction that is not padding, or nil.
func lastReal(insts []x86.Inst) *x86.Inst {
	for i := len(insts) - 1; i >= 0; i-- {
		if !isPadding(&insts[i]) {
			return &insts[i]
		}
	}
	return nil
}

// looksLikeCode reports whether swept instructions cover a range and are all plausible in a program.
func (r *recovery) looksLikeCode(insts []x86.Inst, span Range) bool {
	next := span.Start
	code := r.img.Bytes(span)
	for i := range insts {
		in := &insts[i]
		if in.Addr != next || in.End() > span.End || in.IsOpaque() || isImplausible(code[in.Addr-span.Start:][:in.Len]) || r.evidence.has(in.Addr, accessed) {
			return false
		}
		// A call to zero is one to a weak symbol that was left undefined.
		if direct := in.Flow == x86.Call || in.Flow == x86.Jump || in.Flow == x86.Branch; direct && in.Target() != 0 && !r.evidence.covers(in.Target()) {
			return false
		}
		next = in.End()
	}
	return next == span.End
}

// isImplausible recognises encodings that are common in data and absent from user programs:
// zeros, port input and output, far returns and interrupt control.
func isImplausible(code []byte) bool {
	switch code[0] {
	case 0x00:
		return code[1] == 0
	case 0xe4, 0xe5, 0xe6, 0xe7, 0xec, 0xed, 0xee, 0xef, 0xca, 0xcb, 0xcf, 0xf1, 0xfa, 0xfb:
		return true
	}
	return false
}
