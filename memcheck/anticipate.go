package memcheck

import (
	"slices"

	"hoist/internal/reuse"
	"hoist/regstate"
	"hoist/x86/cfg"
)

type anticipation struct {
	// The bytes that are certain to be accessed, before any stop, from each end of a block.
	anticipatedIn, anticipatedOut []factList
	anticipated                   factStore
	following                     []int32 // by root: scratch for linkNeighbours
}

// anticipate lets merging look past the end of a block, to the accesses that every path makes.
// Nothing is anticipated over a back edge, so one sweep does it, and no root can be redefined
// on the way.
//
//	    mov eax, [rdi]       ; probe bytes 0 and 7
//	    je  1f
//	    inc ecx
//	1:  mov edx, [rdi+4]     ; no check
func (w *Worker) anticipate() {
	n := len(w.fn.Blocks)
	w.anticipatedIn, w.anticipatedOut = reuse.Zeroed(w.anticipatedIn, n), reuse.Zeroed(w.anticipatedOut, n)
	w.anticipated = w.anticipated[:0]
	for _, b := range slices.Backward(w.state.Dom.Order) {
		w.anticipatedOut[b] = w.commonToSuccessors(b)
		w.anticipatedIn[b] = w.anticipated.keep(w.anticipatedAtStart(b))
	}
}

func (w *Worker) commonToSuccessors(b cfg.BlockID) (common factList) {
	block := &w.fn.Blocks[b]
	if block.Exit != cfg.NoExit {
		return nil
	}
	for i, succ := range block.Succs {
		if w.state.IsBackEdge(b, succ) || len(w.anticipatedIn[succ]) == 0 {
			return nil
		}
		if i == 0 {
			common = w.anticipatedIn[succ]
		} else {
			w.scratch = w.scratch[:0].appendCommon(common, w.anticipatedIn[succ])
			common = w.anticipated.keep(w.scratch)
		}
	}
	return common
}

func (w *Worker) anticipatedAtStart(b cfg.BlockID) factList {
	block := &w.fn.Blocks[b]
	list, stop := w.scratch[:0], block.First
	for stop < block.End && !w.insts[stop].stops {
		stop++
	}
	// Bytes whose root is defined in the block mean nothing at its start.
	add := func(e extent) {
		if n := w.state.Node(e.root); n.Block != b || w.definedAtStart(e.root, b) {
			list = list.add(fact{e, unguarded})
		}
	}
	if stop == block.End {
		for _, f := range w.anticipatedOut[b] {
			add(f.extent)
		}
	}
	for i := w.insts[min(stop+1, block.End)].firstSite - 1; i >= w.insts[block.First].firstSite; i-- {
		if w.sites[i].open {
			add(w.sites[i].extent)
		}
	}
	w.scratch = list
	return list
}

func (w *Worker) definedAtStart(v regstate.Value, b cfg.BlockID) bool {
	n := w.state.Node(v)
	return n.Op == regstate.OpPhi && n.Block == b
}
