package memcheck

import (
	"slices"

	"hoist/internal/reuse"
	"hoist/x86/cfg"
)

// anticipation finds the bytes that are certain to be accessed, before any barrier, from the start of a block.
type anticipation struct {
	*analysis
	in      []factList // by block
	stored  factStore
	scratch factList
}

// run finds the accesses that every path makes, whose probes may therefore move to an edge.
// Nothing is anticipated over a back edge, so one sweep does it, and no root can be redefined
// on the way.
func (ap *anticipation) run(an *analysis) {
	ap.analysis = an
	ap.in = reuse.Zeroed(ap.in, len(ap.fn.Blocks))
	ap.stored = ap.stored[:0]
	for _, b := range slices.Backward(ap.state.Dom.Order) {
		ap.in[b] = ap.stored.keep(ap.anticipatedAtStart(b, ap.commonToSuccessors(b)))
	}
}

func (ap *anticipation) commonToSuccessors(b cfg.BlockID) (common factList) {
	block := &ap.fn.Blocks[b]
	if block.Exit != cfg.NoExit {
		return nil
	}
	for i, succ := range block.Succs {
		if ap.state.IsBackEdge(b, succ) || len(ap.in[succ]) == 0 {
			return nil
		}
		if i == 0 {
			common = ap.in[succ]
		} else {
			ap.scratch = ap.scratch[:0].appendCommon(common, ap.in[succ])
			common = ap.stored.keep(ap.scratch)
		}
	}
	return common
}

func (ap *anticipation) anticipatedAtStart(b cfg.BlockID, atEnd factList) factList {
	block := &ap.fn.Blocks[b]
	list, stop := ap.scratch[:0], block.First
	for stop < block.End && !ap.insts[stop].barrier {
		stop++
	}
	// The definition of a root kills what is anticipated about it.
	add := func(e extent) {
		if n := ap.state.Node(e.root); n.Block != b || ap.definedAtStart(e.root, b) {
			list = list.add(fact{e, unguarded})
		}
	}
	if stop == block.End {
		for _, f := range atEnd {
			add(f.extent)
		}
	}
	for i := ap.insts[min(stop+1, block.End)].firstSite - 1; i >= ap.insts[block.First].firstSite; i-- {
		if ap.sites[i].open {
			add(ap.sites[i].extent)
		}
	}
	ap.scratch = list
	return list
}
