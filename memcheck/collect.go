package memcheck

import (
	"iter"

	"hoist/callconv"
	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// These bounds make sums of a few offsets fit in 32 bits.
const (
	maxOffset       = 1 << 28 // from a root
	maxDisplacement = 1<<31 - 1<<16
)

// inventory is what the passes know of the function's instructions and accesses.
type inventory struct {
	insts    []instFacts // by instruction, and one more
	sites    []site      // parallel to Plan.Accesses
	accesses []Access
	buffer   []x86.Access
}

type instFacts struct {
	firstSite int32
	// frees is set if a block may be freed before the next instruction, by this thread or by one
	// with which it synchronises. That ends all that is known about addressability.
	frees bool
	// stops is set if what follows is not certain to happen next, or may see a different heap.
	stops bool
	fresh callconv.Allocation
}

// site is the working state of an access.
type site struct {
	extent
	mem    x86.Mem
	addr   regstate.Value
	inst   cfg.InstID
	block  cfg.BlockID
	next   int32 // the next open site in the block that has this root, with no stop between; or 0
	open   bool  // no pass has settled it yet
	demand uint8 // the alignment that a guard has to prove, or 0
	write  bool
	masked bool // it may skip some of its bytes, so a range can cover it but a probe cannot
	last   bool // no stop lies between it and the end of its block
}

// extent is the bytes from root+lo up to, but not including, root+hi.
type extent struct {
	root   regstate.Value
	lo, hi int32
}

func (e extent) size() int32 { return e.hi - e.lo }

func (w *Worker) extentAt(addr regstate.Value, size int32) extent {
	root, offset := w.state.Split(addr)
	if offset < -maxOffset || offset > maxOffset {
		root, offset = addr, 0
	}
	return extent{root, int32(offset), int32(offset) + size}
}

// collect lists the accesses, and settles those that no pass can improve.
func (w *Worker) collect() {
	w.sites, w.accesses = w.sites[:0], w.accesses[:0]
	w.insts = reuse.Zeroed(w.insts, len(w.fn.Insts)+1)
	for b := range w.fn.Blocks {
		for id := w.fn.Blocks[b].First; id < w.fn.Blocks[b].End; id++ {
			w.insts[id] = w.factsOf(id)
			if in := &w.fn.Insts[id]; in.HasAccess() {
				w.buffer = in.Accesses(w.buffer[:0])
				for i := range w.buffer {
					w.addSite(cfg.BlockID(b), id, i)
				}
			}
		}
	}
	w.insts[len(w.fn.Insts)].firstSite = int32(len(w.sites))
	w.plan.Accesses = append([]Access(nil), w.accesses...)
}

func (w *Worker) factsOf(id cfg.InstID) instFacts {
	in, facts := &w.fn.Insts[id], instFacts{firstSite: int32(len(w.sites))}
	if in.IsCall() {
		summary := w.planner.summaries.At(w.fn, id)
		facts.frees, facts.stops, facts.fresh = summary.MayFree, true, summary.Fresh
	} else if regstate.MaySynchronise(in) {
		facts.frees, facts.stops = true, true
	}
	return facts
}

func (w *Worker) addSite(b cfg.BlockID, id cfg.InstID, index int) {
	a := &w.buffer[index]
	descriptor, addr := w.state.DescribeAccess(id, a)
	none := Verdict{Guard: NoGuard}
	verdict := none
	switch {
	case !regstate.DirectSpace(a).MayBeHeap():
		verdict.Fate, verdict.Reason = Discharged, ReasonDirect
	case a.Shape != x86.Plain || a.Mem.Addr32 || max(a.Mem.Disp, -a.Mem.Disp) > maxDisplacement:
		verdict.Fate = InPlace
	}
	alignment, invalidation := freeVerdicts(&w.fn.Insts[id], a)
	w.accesses = append(w.accesses, Access{id, uint8(index), descriptor, verdict, alignment, invalidation})
	w.sites = append(w.sites, site{
		extent: w.extentAt(addr, int32(a.Size)), mem: a.Mem, addr: addr, inst: id, block: b,
		open: verdict == none, write: a.Write,
		masked: verdict.Fate == InPlace && !a.Mem.Addr32 && (a.Shape == x86.Masked || a.Shape == x86.Compressed),
	})
}

// siteRange returns the indexes of a block's sites.
func (w *Worker) siteRange(b cfg.BlockID) (first, end int32) {
	block := &w.fn.Blocks[b]
	return w.insts[block.First].firstSite, w.insts[block.End].firstSite
}

// sitesIn yields the sites of some blocks.
func (w *Worker) sitesIn(blocks []cfg.BlockID) iter.Seq2[int32, *site] {
	return func(yield func(int32, *site) bool) {
		for _, b := range blocks {
			for i, end := w.siteRange(b); i < end; i++ {
				if !yield(i, &w.sites[i]) {
					return
				}
			}
		}
	}
}

// settle gives an access its verdict.
func (w *Worker) settle(i int32, fate Fate, pass Reason, guard GuardID) {
	w.sites[i].open, w.sites[i].masked = false, false
	w.plan.Accesses[i].Address = Verdict{fate, pass, guard}
}
