// Package afl finds what a coverage-guided fuzzer needs in a binary: which edges to count, which
// values the input is compared with, and where main is.
package afl

import (
	"hoist/x86"
	"hoist/x86/cfg"
)

// A Counter numbers a byte of the fuzzer's map. Zero is none.
type Counter uint32

// BlockCounters says what is counted at a block: each arrival, and the two edges of its conditional branch.
type BlockCounters struct{ Arrival, Taken, Fall Counter }

// Place returns the counters of a function by block, numbered from next on, and the next number.
//
// The edges that a run has taken follow from its decisions: which entry it came in by, and which way
// each branch went. A decision needs no counter if it dominates the next branch, since it has then been
// made exactly if one of that branch's has. So these blocks have three counters, and not six:
//
//	entry ── a ─┬─ b ─┬─ [1] c ─┐
//	            │     └─ [2] ───┤
//	            └─ [3] ─────────┴─ d
//
// A jump table's edges cannot hold code, so those that share a target with other edges are counted with them.
func Place(fn *cfg.Func, next Counter) ([]BlockCounters, Counter) {
	p := placer{fn, fn.Dominators(), make([]BlockCounters, len(fn.Blocks)), next}
	for _, entry := range fn.Entries {
		p.countArrival(entry.Block)
	}
	for i := range fn.Blocks {
		b, block := cfg.BlockID(i), &fn.Blocks[i]
		if p.branches(b) {
			p.counters[b].Taken, p.counters[b].Fall = p.countEdge(b, block.Taken), p.countEdge(b, block.Fall)
		} else if block.Exit == cfg.TableJump {
			for _, target := range block.Succs {
				p.countArrival(target)
			}
		}
	}
	return p.counters, p.next
}

type placer struct {
	fn       *cfg.Func
	dom      *cfg.DomTree
	counters []BlockCounters
	next     Counter
}

func (p *placer) take() Counter {
	p.next++
	return p.next - 1
}

// branches reports whether a block ends in a conditional branch that has two destinations.
func (p *placer) branches(b cfg.BlockID) bool {
	block := &p.fn.Blocks[b]
	last := &p.fn.Insts[block.Last()]
	return last.Flow == x86.Branch && last.Target() != last.End()
}

// dominatesBranch reports whether b leads straight to a conditional branch that it dominates.
func (p *placer) dominatesBranch(b cfg.BlockID) bool {
	for !p.branches(b) {
		block := &p.fn.Blocks[b]
		if block.Exit != cfg.NoExit || len(block.Succs) != 1 || p.dom.Idom[block.Succs[0]] != b {
			return false
		}
		b = block.Succs[0]
	}
	return true
}

func (p *placer) countArrival(b cfg.BlockID) {
	if p.counters[b].Arrival == 0 && !p.dominatesBranch(b) {
		p.counters[b].Arrival = p.take()
	}
}

// countEdge returns the counter that must stand on the edge itself, if one must.
func (p *placer) countEdge(from, to cfg.BlockID) Counter {
	if to == cfg.NoBlock || p.dom.Idom[to] != from {
		return p.take()
	}
	preds := p.fn.Blocks[to].Preds
	if len(preds) == 1 {
		p.countArrival(to)
		return 0
	}
	for _, pred := range preds {
		if pred != from && !p.dom.Dominates(to, pred) {
			return p.take()
		}
	}
	if p.dominatesBranch(to) { // the only way into a loop
		return 0
	}
	return p.take()
}
