package verify

import (
	"slices"

	"hoist/x86"
	"hoist/x86/cfg"
)

// A loop spins if it leaves on a test of memory that it does not change itself, or of what a callee
// has read from shared memory. Whoever changed that memory may have freed a block first.

// Beyond these sizes a loop counts as working, not waiting.
const (
	maxSpinBlocks = 16
	maxSpinChain  = 3 // instructions, from the load to the test
)

// findSpinTests marks the branches by which a spinning loop ends.
func (p *proof) findSpinTests() {
	p.spinTests = map[cfg.InstID]bool{}
	for id, l := range p.loops.Loops {
		if len(l.Blocks) > maxSpinBlocks {
			continue
		}
		whole := p.spinLoop(l.Blocks)
		for _, exit := range p.loops.Exits(cfg.LoopID(id)) {
			if w, test := whole, p.decidingTest(exit.From); test != cfg.NoInst && w.repeats(test, maxSpinChain) && w.shared {
				p.spinTests[p.fn.Blocks[exit.From].Last()] = true
			}
		}
	}
}

// decidingTest returns the instruction that sets the flags for a block's conditional branch.
func (p *proof) decidingTest(b cfg.BlockID) cfg.InstID {
	block := &p.fn.Blocks[b]
	for id := block.Last(); id >= block.First && p.fn.Insts[block.Last()].Op == x86.JCC; id-- {
		if p.fn.Insts[id].FlagsWritten != 0 {
			return id
		}
	}
	return cfg.NoInst
}

// A spinLoop follows the inputs of a loop's exit tests.
type spinLoop struct {
	*proof
	changed x86.RegSet
	stores  []span
	shared  bool // one of the inputs is memory that another thread can write
}

func (p *proof) spinLoop(blocks []cfg.BlockID) spinLoop {
	w := spinLoop{proof: p}
	for _, b := range blocks {
		for id := p.fn.Blocks[b].First; id < p.fn.Blocks[b].End; id++ {
			w.changed |= p.changedBy(id)
			for i := p.firstAccess[id]; i < p.firstAccess[id+1]; i++ {
				if p.accesses[i].Write {
					w.stores = append(w.stores, p.bytesOf(i))
				}
			}
		}
	}
	return w
}

// repeats reports whether an instruction would do the same in every iteration, but for other threads.
func (w *spinLoop) repeats(id cfg.InstID, chain int) bool {
	in := &w.fn.Insts[id]
	if callee := w.calls[id]; callee.Loads && !callee.MayFree {
		w.shared = true
		return true
	}
	if chain == 0 || w.interrupts(id) || in.FlagsRead != 0 || in.Reads&^x86.GPRs != 0 {
		return false
	}
	inputs := in.Reads
	for i := w.firstAccess[id]; i < w.firstAccess[id+1]; i++ {
		// A callee, or a store through a pointer, may change the frame.
		shared := w.isShared(w.addresses[i])
		if w.accesses[i].Mem.Regs()&w.changed != 0 || !shared && len(w.stores) > 0 || slices.ContainsFunc(w.stores, w.bytesOf(i).overlaps) {
			return false
		}
		if w.shared = w.shared || shared; in.Op == x86.MOV {
			inputs = 0 // a narrow load keeps the rest of its register, but the test is not of that
		}
	}
	for r := range (inputs & w.changed).All() {
		source, first := id-1, w.fn.Blocks[w.fn.BlockOf(id)].First
		for source >= first && !w.changedBy(source).Has(r) {
			source--
		}
		if source < first || !w.repeats(source, chain-1) {
			return false
		}
	}
	return true
}

// isShared reports whether an address is that of a writable global, or may be in the heap.
func (p *proof) isShared(addr value) bool {
	if img := p.prog.Image; p.inImage(addr) {
		return img.Writable(x86.Addr(addr.offset)) && img.RelocAt(x86.Addr(addr.offset)) == nil
	}
	return p.originOf(addr).anywhere
}
