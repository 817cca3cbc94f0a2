package emit

import (
	"slices"

	"hoist/internal/sys"
	"hoist/x86/cfg"
)

// alignLoop aligns a block that a later one branches back to, if the compiler did. A loop of a
// few instructions can take a quarter longer if it lies in two cache lines.
func (e *Emitter) alignLoop(b cfg.BlockID) {
	const loopAlignment, maxPadding = 16, 10
	preds := e.fn.Blocks[b].Preds
	if b == e.part.FirstBlock || e.part.Cold || e.fn.BlockAddr(b)%8 != 0 || len(preds) == 0 || slices.Max(preds) < b {
		return
	}
	e.AlignMax(loopAlignment, maxPadding)
	if size, tight := e.tightLoop(b, slices.Max(preds)); tight {
		e.AlignMax(sys.CacheLine, size-1)
	}
}

// tightLoop returns the size of some blocks, if they fit in a cache line and have no guards or calls.
func (e *Emitter) tightLoop(first, last cfg.BlockID) (size int, tight bool) {
	for id := e.fn.Blocks[first].First; id < e.fn.Blocks[last].End; id++ {
		in := &e.fn.Insts[id]
		if size += int(in.Len); size > sys.CacheLine || in.IsCall() || len(e.guardsAt(id, cfg.NoBlock)) > 0 {
			return 0, false
		}
	}
	return size, true
}
