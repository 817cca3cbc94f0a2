package memcheck

import (
	"slices"

	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// Invalidation says how a program is kept from changing translated code unnoticed.
type Invalidation uint8

// The choices.
const (
	ByProtection Invalidation = iota // no check: the translator protects the pages
	CheckStores
	// CheckAccesses checks loads too, for a translator that patches code which the program may read and change.
	CheckAccesses
)

// Covers reports whether an access needs a check.
func (v Invalidation) Covers(a *x86.Access) bool {
	return v == CheckAccesses || v == CheckStores && a.Write
}

// maxMerged is how far from its first access one guard reaches.
const maxMerged = 1 << 10

// An invalidator proves that stores miss the code. Its guard reads no memory, so it may claim bytes
// that are never written: one serves every store near it through the same pointer, and leaves a
// loop in which that pointer is fixed. A Range guard serves the stores that it covers.
//
//	                           ; no-code [rdi], 20 bytes
//	1:  mov [rdi], eax         ; no check
//	    mov [rsp+rcx], eax     ; no check
//	    jz  1b
//	    mov [rdi+16], eax      ; no check
type invalidator struct {
	*draft
	prog  *cfg.Program
	loops *loopSurvey

	open     []int32 // by site: 0 if it is settled; else 1 more than the next open one with its root, or -1
	first    []int32 // by root: 1 more than its first open site
	known    factList
	knownOut []factList // by block
	stored   factStore
	buffer   []x86.Access
}

func (iv *invalidator) run(dr *draft, prog *cfg.Program, loops *loopSurvey) {
	if dr.plan.Invalidation == ByProtection {
		return
	}
	iv.draft, iv.prog, iv.loops = dr, prog, loops
	iv.open, iv.first = reuse.Zeroed(iv.open, len(iv.sites)), reuse.Zeroed(iv.first, iv.state.NumValues())
	for i, s := range slices.Backward(iv.sites) {
		verdict, isOpen := iv.verdictWithoutGuard(i)
		if iv.plan.Accesses[i].Invalidation = verdict; isOpen {
			if iv.open[i], iv.first[s.root] = iv.first[s.root], int32(i+1); iv.open[i] == 0 {
				iv.open[i] = -1
			}
		}
	}
	iv.knownOut, iv.stored = reuse.Zeroed(iv.knownOut, len(iv.fn.Blocks)), iv.stored[:0]
	for _, b := range iv.state.Dom.Order {
		iv.enter(b)
		for id := iv.fn.Blocks[b].First; id < iv.fn.Blocks[b].End; id++ {
			for i := iv.insts[id].firstSite; i < iv.insts[id+1].firstSite; i++ {
				if iv.open[i] != 0 {
					iv.cover(i)
				}
			}
			// A call that may free may also load a library, or make code writable.
			if iv.insts[id].frees {
				iv.known = iv.known[:0]
			}
		}
		iv.knownOut[b] = iv.stored.keep(iv.known)
	}
}

// verdictWithoutGuard settles an access that needs no guard of its own, or can have none.
func (iv *invalidator) verdictWithoutGuard(i int) (v Verdict, isOpen bool) {
	listed := &iv.plan.Accesses[i]
	iv.buffer = iv.fn.Insts[listed.Inst].Accesses(iv.buffer[:0])
	a, d := &iv.buffer[listed.Index], listed.Descriptor
	isDirect, reason := regstate.DirectSpace(a) != regstate.Unknown, ReasonSpace
	if isDirect {
		reason = ReasonDirect
	}
	staysInOperand := a.Shape == x86.Plain || a.Shape == x86.Masked || a.Shape == x86.Compressed
	switch {
	case !iv.plan.Invalidation.Covers(a):
		return Verdict{Guard: NoGuard}, false
	case iv.on.Has(reason) && (d.Space == regstate.Stack || d.Space == regstate.StackArg || d.Space == regstate.ThreadLocal),
		iv.on.Has(reason) && staysInOperand && d.Exact && !d.Space.MayBeHeap() && iv.holdsNoCode(x86.Addr(d.Offset), a.Size):
		return Verdict{Discharged, reason, NoGuard}, false
	case listed.Address.Guard != NoGuard && iv.guards[listed.Address.Guard].Kind == Range:
		return Verdict{Covered, listed.Address.Reason, listed.Address.Guard}, false
	}
	return Verdict{InPlace, NoReason, NoGuard},
		staysInOperand && !isDirect && !a.Mem.Addr32 && max(a.Mem.Disp, -a.Mem.Disp) < maxDisplacement
}

// holdsNoCode reports whether some bytes lie in the image, but in none of its functions or the padding between them.
func (iv *invalidator) holdsNoCode(start x86.Addr, size int) bool {
	span, end := iv.prog.Image.Span(), start+x86.Addr(size)
	for a := start; a < end; a++ {
		if !span.Contains(a) || iv.prog.FuncAt(a) != nil {
			return false
		}
	}
	return iv.prog.Padding(cfg.Range{Start: start, End: end}) == nil
}

// enter keeps the facts that come by every edge from the same guard, which therefore dominates b.
func (iv *invalidator) enter(b cfg.BlockID) {
	iv.known = iv.known[:0]
	loop := iv.state.Loops.Of[b]
	if !iv.on.Has(ReasonAvailable) || iv.state.IsEntry(b) || iv.state.IsHeader(b) && (iv.loops.of[loop].frees || iv.state.Loops.Loops[loop].Irreducible) {
		return
	}
	isFirst := true
	for _, pred := range iv.fn.Blocks[b].Preds {
		switch {
		case iv.state.IsBackEdge(pred, b):
		case isFirst:
			iv.known, isFirst = append(iv.known, iv.knownOut[pred]...), false
		default:
			iv.known = slices.DeleteFunc(iv.known, func(f fact) bool { return !slices.Contains(iv.knownOut[pred], f) })
		}
	}
	if iv.state.IsHeader(b) && iv.on.Has(ReasonInvariant) && iv.loops.of[loop].guardable {
		iv.hoist(loop, b)
	}
}

// hoist guards, on the way into a loop, the accesses in it whose roots do not change.
func (iv *invalidator) hoist(loop cfg.LoopID, header cfg.BlockID) {
	pred, ok := iv.loops.soleEntry(loop)
	if blocks := iv.state.Loops.Loops[loop].Blocks; ok && len(blocks) <= maxLoopSites {
		at := iv.edge(pred, header)
		for i, s := range iv.sitesIn(blocks) {
			if iv.open[i] == 0 || len(iv.known) == maxFacts || iv.known.covering(s.extent) != nil || !iv.state.Invariant(s.root, loop) {
				continue
			}
			wanted := iv.cluster(i)
			if mem, ok := iv.state.Operand(iv.state.AtEnd(pred), iv.usable(at), s.root, int64(wanted.lo)); ok && fitsGuard(mem) {
				iv.guard(at, mem, wanted, ReasonInvariant, i)
			}
		}
	}
}

func fitsGuard(m x86.Mem) bool { return m.Base != x86.RIP && max(m.Disp, -m.Disp) < maxDisplacement }

func (iv *invalidator) cover(i int32) {
	s, verdict := &iv.sites[i], &iv.plan.Accesses[i].Invalidation
	here := place{s.inst, cfg.NoBlock}
	if f := iv.known.covering(s.extent); f != nil {
		g := &iv.guards[f.guard]
		reason := ReasonAvailable
		switch origin := &iv.sites[g.Origin]; {
		case g.From != cfg.NoBlock:
			reason = g.Reason
		case origin.block == s.block && origin.contains(s.extent):
			reason = ReasonRepeat
		case origin.block == s.block:
			reason = ReasonMerge
		}
		if iv.on.Has(reason) {
			if *verdict = (Verdict{Covered, reason, f.guard}); g.Origin == i {
				verdict.Fate = Guarded
			}
			iv.relyOnRange(here, f.proof)
			return
		}
	}
	if iv.latestGuard(s) == s.inst {
		wanted, mem := iv.cluster(i), s.mem
		mem.Disp += int64(wanted.lo - s.lo)
		*verdict = Verdict{Guarded, NoReason, iv.guard(here, mem, wanted, NoReason, i)}
	}
}

// cluster returns the bytes of site i and of the later open sites near it, on any path.
func (iv *invalidator) cluster(i int32) extent {
	const maxSites = 64
	s := &iv.sites[i]
	wanted := s.extent
	for n, next := 0, iv.open[i]; next > 0 && n < maxSites && iv.on.Has(ReasonMerge); n, next = n+1, iv.open[next-1] {
		if other := iv.sites[next-1].extent; other.hull(s.extent).size() <= maxMerged {
			wanted = wanted.hull(other)
		}
	}
	return wanted
}

// guard does not join its fact to those near it, since code may fit in any gap.
func (iv *invalidator) guard(at place, mem x86.Mem, wanted extent, reason Reason, origin int32) GuardID {
	p := iv.addGuard(at, Guard{Kind: NoCode, Reason: reason, Origin: origin, Mem: mem, Size: wanted.size()})
	if len(iv.known) == maxFacts {
		iv.known = slices.Delete(iv.known, 0, 1)
	}
	iv.known = append(iv.known, fact{wanted, p})
	return p.guard
}

// PlanInvalidation returns a plan that makes no checks but those of invalidation.
func (w *Worker) PlanInvalidation(f *cfg.Func) *Plan {
	if w.invalidating == nil {
		p := *w.planner
		p.options.Policy, p.options.Definedness, p.options.Objects, p.pools, p.onlyInvalidation = Lenient, IgnoreUndefined, nil, false, true
		w.invalidating = p.NewWorker()
	}
	return w.invalidating.Plan(f)
}
