package memcheck

import (
	"hoist/callconv/summary"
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

type instFacts struct {
	firstSite int32
	// frees is set if a block may be freed before the next instruction, by this thread or by one
	// with which it synchronises. That ends all that is known about addressability.
	frees bool
	// barrier is set if what follows is not certain to happen next, or may see a different heap.
	barrier bool
}

// site is the working state of an access.
type site struct {
	extent
	mem    x86.Mem
	addr   regstate.Value
	inst   cfg.InstID
	block  cfg.BlockID
	open   bool  // no pass has settled it yet
	demand uint8 // the alignment that a guard has to prove, or 0
	heap   bool  // it may touch the heap
	masked bool  // it may skip some of its bytes, so a range can cover it but a probe cannot
}

// extent is the bytes from root+lo up to, but not including, root+hi.
type extent struct {
	root   regstate.Value
	lo, hi int32
}

func (e extent) size() int32 { return e.hi - e.lo }

// A collector lists the accesses, and settles those that no later pass can improve.
type collector struct {
	*draft
	summaries *summary.Table
	accesses  []Access
	buffer    []x86.Access
}

func (co *collector) run(dr *draft, summaries *summary.Table) {
	co.draft, co.summaries = dr, summaries
	co.sites, co.accesses = co.sites[:0], co.accesses[:0]
	co.insts = reuse.Zeroed(co.insts, len(co.fn.Insts)+1)
	for b := range co.fn.Blocks {
		for id := co.fn.Blocks[b].First; id < co.fn.Blocks[b].End; id++ {
			co.insts[id] = co.factsOf(id)
			if in := &co.fn.Insts[id]; in.HasAccess() {
				co.buffer = in.Accesses(co.buffer[:0])
				for i := range co.buffer {
					co.addSite(cfg.BlockID(b), id, i)
				}
			}
		}
	}
	co.insts[len(co.fn.Insts)].firstSite = int32(len(co.sites))
	co.plan.Accesses = append([]Access(nil), co.accesses...)
}

func (co *collector) factsOf(id cfg.InstID) instFacts {
	in, facts := &co.fn.Insts[id], instFacts{firstSite: int32(len(co.sites))}
	if in.IsCall() {
		facts.frees, facts.barrier = co.summaries.At(co.fn, id).MayFree, true
	} else if regstate.MaySynchronise(in) {
		facts.frees, facts.barrier = true, true
	}
	return facts
}

func (co *collector) addSite(b cfg.BlockID, id cfg.InstID, index int) {
	a := &co.buffer[index]
	descriptor, addr := co.state.DescribeAccess(id, a)
	none := Verdict{Guard: NoGuard}
	verdict := none
	switch {
	case co.plan.OnlyInvalidation:
	case !regstate.DirectSpace(a).MayBeHeap():
		verdict.Fate, verdict.Reason = Discharged, ReasonDirect
	case a.Shape != x86.Plain || a.Mem.Addr32 || max(a.Mem.Disp, -a.Mem.Disp) > maxDisplacement:
		verdict.Fate = InPlace
	}
	alignment, invalidation := freeVerdicts(&co.fn.Insts[id], a)
	*reuse.Extend(&co.accesses) = Access{id, uint8(index), descriptor, verdict, alignment, invalidation, none}
	*reuse.Extend(&co.sites) = site{
		extent: co.extentAt(addr, int32(a.Size)), mem: a.Mem, addr: addr, inst: id, block: b,
		open: verdict == none && !co.plan.OnlyInvalidation, heap: descriptor.Space.MayBeHeap(),
		masked: verdict.Fate == InPlace && !a.Mem.Addr32 && (a.Shape == x86.Masked || a.Shape == x86.Compressed),
	}
}
