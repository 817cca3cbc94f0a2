package cfg

import (
	"cmp"
	"slices"

	"hoist/x86"
)

// use says what an executable byte is for. A byte with no use is data, or code that runs as it is.
type use uint8

const (
	inFunc   use = 1 << iota // part of an instruction of a Func
	padding                  // never executed or read
	target                   // control may arrive here other than from the byte before
	pinned                   // read as data, or shared by overlapping instructions
	reserved                 // not padding or data, though in no Func: a PLT, a skipped function, executed padding
)

// maxPatchRoom is more than any jump needs.
const maxPatchRoom = 16

// PatchRoom returns how many bytes from addr may be overwritten, up to 16, without touching another
// entry, a branch target that can still be reached, a return address, skipped code or data. Padding counts as room.
func (p *Program) PatchRoom(addr x86.Addr) int { return p.roomUpTo(addr, maxPatchRoom) }

// MaxShadow bounds Shadow.
const MaxShadow = 256

// Shadow is PatchRoom for an entry, but up to MaxShadow if all its function's jumps have known targets.
func (p *Program) Shadow(entry x86.Addr) int {
	if slices.ContainsFunc(p.FuncAt(entry).Blocks, func(b Block) bool { return b.Exit == IndirectLocal }) {
		return p.PatchRoom(entry)
	}
	return p.roomUpTo(entry, MaxShadow)
}

func (p *Program) roomUpTo(addr x86.Addr, limit int) int {
	for n := range limit {
		u := p.uses.get(addr + x86.Addr(n))
		if u&(inFunc|padding) == 0 || u&pinned != 0 || n > 0 && u&target != 0 {
			return n
		}
	}
	return limit
}

// Padding returns, in order, the runs of padding within a range that nothing executes or reads.
// Padding counts as room for the entry before it, so a caller that builds islands there must
// keep them clear of its own patches.
func (p *Program) Padding(within Range) []Range {
	return runs(&p.uses, within, func(u use) bool { return u == padding })
}

// runs returns the longest ranges within another whose bytes all satisfy a condition.
func runs(uses *byteMap[use], within Range, wanted func(use) bool) []Range {
	if within = overlap(within, Range{Start: uses.start, End: uses.start + x86.Addr(len(uses.bytes))}); within.Size() == 0 {
		return nil
	}
	var found []Range
	for i, u := range uses.in(within) {
		switch addr := within.Start + x86.Addr(i); {
		case !wanted(u):
		case len(found) > 0 && found[len(found)-1].End == addr:
			found[len(found)-1].End++
		default:
			found = append(found, Range{Start: addr, End: addr + 1})
		}
	}
	return found
}

// mapUses accounts for every executable byte, and lists those that are skipped.
func (r *recovery) mapUses(p *Program) {
	p.uses = newByteMap[use](r.img)
	r.parallel(len(p.Funcs), func(_ *explorer, i int) { p.markFunc(p.Funcs[i]) })
	for _, reg := range r.regions {
		if reg.plt || reg.unit.skip != "" {
			p.uses.addRange(reg.Range, reserved)
		}
		if !reg.plt && reg.unit.skip != "" {
			p.Skipped = append(p.Skipped, Skipped{reg.Range, r.img.NameAt(reg.Start), reg.unit.skip})
		}
	}
	for _, f := range p.Funcs {
		p.markFallsOut(f)
	}
	var rest []Range
	for _, code := range r.img.Code() {
		rest = append(rest, runs(&p.uses, code, func(u use) bool { return u&(inFunc|reserved) == 0 })...)
	}
	leftovers := make([]leftover, len(rest))
	r.parallel(len(rest), func(e *explorer, i int) { leftovers[i] = e.classify(rest[i]) })
	for _, l := range leftovers {
		p.uses.addRange(l.padding, padding)
		for _, addr := range l.targets {
			p.uses.add(addr, target)
		}
		if l.unknown.Size() > 0 {
			p.Skipped = append(p.Skipped, Skipped{l.unknown, r.img.NameAt(l.unknown.Start), NotCode})
		}
	}
	slices.SortFunc(p.Skipped, func(a, b Skipped) int { return cmp.Compare(a.Start, b.Start) })
	r.markReferences(p)
}

// markFunc touches only the function's own bytes.
func (p *Program) markFunc(f *Func) {
	sealed := f.isSealed()
	for b := range f.Blocks {
		insts := f.BlockInsts(BlockID(b))
		bytes := p.uses.in(Range{Start: insts[0].Addr, End: insts[len(insts)-1].End()})
		for i, u := range bytes {
			if bytes[i] |= inFunc; u&inFunc != 0 {
				bytes[i] |= pinned
			}
		}
		for i := range insts[1:] {
			if insts[i].IsCall() {
				bytes[insts[i].End()-insts[0].Addr] |= target
			}
		}
		if b == 0 || !sealed && !f.onlyFallenInto(BlockID(b)) {
			bytes[0] |= target
		}
	}
}

// isSealed reports whether no original instruction can run once a jump stands at the function's
// start. That rules out other entries, jumps that may land anywhere, and restarted system calls.
func (f *Func) isSealed() bool {
	return len(f.Entries) == 1 && !slices.ContainsFunc(f.Insts, func(in x86.Inst) bool { return in.Flow == x86.IndirectJump || in.Op == x86.SYSCALL })
}

// onlyFallenInto reports whether a block is reached only by a branch that is not taken.
func (f *Func) onlyFallenInto(b BlockID) bool {
	if preds := f.Blocks[b].Preds; len(preds) == 1 && f.EntryAt(b) == nil {
		pred := &f.Blocks[preds[0]]
		return pred.Fall == b && pred.Taken != b && f.Insts[pred.Last()].Flow == x86.Branch
	}
	return false
}

// markFallsOut reserves the padding through which control falls out of a function.
func (p *Program) markFallsOut(f *Func) {
	for i := range f.Blocks {
		if b := &f.Blocks[i]; b.Exit == TailCall && b.Next != 0 && b.Fall == NoBlock {
			p.uses.addRange(Range{Start: f.Insts[b.Last()].End(), End: b.Next}, reserved)
		}
	}
}

// markReferences protects what other code is seen to enter or to read.
func (r *recovery) markReferences(p *Program) {
	for i, known := range r.evidence.bytes {
		if known&(entered|pointed|accessed) == 0 {
			continue
		}
		p.uses.bytes[i] |= target
		if known&accessed != 0 {
			// The size is not known, but a constant ends where a function starts.
			for j := i; j < min(i+wordSize, len(p.uses.bytes)) && (j == i || !r.startsFunction(p.uses.start+x86.Addr(j))); j++ {
				p.uses.bytes[j] |= pinned
			}
		}
	}
}

func (r *recovery) startsFunction(addr x86.Addr) bool {
	fde := r.img.Unwind.Find(addr)
	return r.evidence.has(addr, declared|called) || fde != nil && fde.Start == addr
}

// leftover is a run of bytes outside all functions' instructions.
type leftover struct {
	padding Range
	unknown Range
	targets []x86.Addr // of the branches in unknown, if that may be code
}

// classify splits a run into leading padding and the rest. Data could start with the bytes of
// a nop, so padding that does not fill the run counts only up to an aligned address.
func (e *explorer) classify(run Range) leftover {
	unread := run
	if i := slices.IndexFunc(e.evidence.in(run), func(k evidence) bool { return k&(pointed|accessed) != 0 }); i >= 0 {
		unread.End = run.Start + x86.Addr(i)
	}
	end := e.skipPadding(unread)
	l := leftover{padding: Range{Start: run.Start, End: end}}
	if end == run.End {
		return l
	}
	if end != unread.End {
		l.padding.End = max(run.Start, end-end%functionAlignment)
	}
	rest := Range{Start: end, End: run.End}
	if isZeros(e.img.Bytes(rest)) && unread == run {
		return l
	}
	// A long run is data, or else code whose targets are not worth the memory to find.
	const maxSwept = 1 << 16
	l.unknown = rest
	if rest.Size() > maxSwept {
		return l
	}
	e.swept = e.appendSweep(e.swept[:0], rest)
	insts := e.swept
	if e.looksLikeCode(insts, rest) {
		if !slices.ContainsFunc(insts, func(in x86.Inst) bool { return !isFiller(&in) }) {
			return leftover{padding: l.padding}
		}
		for i := range insts {
			if addr, _ := destination(&insts[i], nil); addr != 0 {
				l.targets = append(l.targets, addr)
			}
		}
	}
	return l
}
