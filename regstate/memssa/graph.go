package memssa

import (
	"slices"

	"hoist/x86/cfg"
)

// graph is a function's control flow with every edge made explicit. It keeps the function's
// block ids, and adds blocks without instructions after them.
type graph struct {
	blocks []cfg.Block // only Succs and Preds are set
	root   cfg.BlockID // leads to each entry from outside
	// The blocks from firstUnwinder stand for the unwinder, one on the way to each landing pad.
	firstUnwinder cfg.BlockID
	edges         [][]edge // by source block
	dom           *cfg.DomTree
}

type edge struct {
	to    cfg.BlockID
	input int32 // its index among the predecessors of to
}

// NumBlocks returns the number of blocks: the function's own, those that stand for the outside,
// for unresolved jumps and for the unwinder, and then the clones.
func (g *graph) NumBlocks() int { return len(g.blocks) }

// Preds returns the predecessors of a block, by exception edges too.
func (g *graph) Preds(b cfg.BlockID) []cfg.BlockID { return g.blocks[b].Preds }

// Succs returns the successors of a block, by exception edges too.
func (g *graph) Succs(b cfg.BlockID) []cfg.BlockID { return g.blocks[b].Succs }

// newGraph copies f's edges. Unresolved jumps reach the labels through one hub, which keeps the
// number of edges linear.
func newGraph(f *cfg.Func) graph {
	n := cfg.BlockID(len(f.Blocks))
	g := graph{blocks: make([]cfg.Block, n+2), root: n, firstUnwinder: n + 2}
	hub := n + 1
	for b := range n {
		g.blocks[b] = cfg.Block{Succs: slices.Clip(f.Blocks[b].Succs), Preds: slices.Clip(f.Blocks[b].Preds)}
	}
	unwinders := map[cfg.BlockID]cfg.BlockID{}
	for b := range n {
		if pad := f.Blocks[b].Pad; pad != cfg.NoBlock {
			if unwinders[pad] == 0 {
				unwinders[pad] = cfg.BlockID(len(g.blocks))
				g.blocks = append(g.blocks, cfg.Block{})
				g.addEdge(unwinders[pad], pad)
			}
			g.addEdge(b, unwinders[pad])
		}
		if f.Blocks[b].Exit == cfg.IndirectLocal {
			g.addEdge(b, hub)
		}
	}
	for _, entry := range f.Entries {
		if entry.Kind&cfg.Label != 0 && len(g.Preds(hub)) > 0 {
			g.addEdge(hub, entry.Block)
		}
	}
	g.connectRoot(f, hub)
	g.analyse()
	return g
}

// connectRoot adds edges to the entries from outside, and then to whatever they do not reach.
func (g *graph) connectRoot(f *cfg.Func, hub cfg.BlockID) {
	reached := make([]bool, len(g.blocks))
	var work []cfg.BlockID
	enter := func(entry cfg.BlockID) {
		g.addEdge(g.root, entry)
		for work = append(work, entry); len(work) > 0; {
			b := work[len(work)-1]
			if work = work[:len(work)-1]; !reached[b] {
				reached[b] = true
				work = append(work, g.Succs(b)...)
			}
		}
	}
	for _, entry := range f.Entries {
		if entry.Block == 0 || entry.Kind&(cfg.Called|cfg.CrossJump) != 0 {
			enter(entry.Block)
		}
	}
	for _, entry := range f.Entries {
		if !reached[entry.Block] {
			enter(entry.Block)
		}
	}
	if !reached[hub] {
		enter(hub)
	}
}

func (g *graph) addEdge(from, to cfg.BlockID) {
	g.blocks[from].Succs = append(g.blocks[from].Succs, to)
	g.blocks[to].Preds = append(g.blocks[to].Preds, from)
}

// analyse brings the edge indexes and the dominators up to date.
func (g *graph) analyse() {
	total := 0
	for b := range g.blocks {
		total += len(g.blocks[b].Succs)
	}
	space := make([]edge, total)
	g.edges = make([][]edge, len(g.blocks))
	for b := range g.blocks {
		g.edges[b], space = space[:0], space[len(g.blocks[b].Succs):]
	}
	for b := range g.blocks {
		for input, pred := range g.blocks[b].Preds {
			g.edges[pred] = append(g.edges[pred], edge{cfg.BlockID(b), int32(input)})
		}
	}
	g.dom = (&cfg.Func{Blocks: g.blocks, Entries: []cfg.Entry{{Block: g.root}}}).Dominators()
}
