package verify

import (
	"slices"

	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/cfg"
)

// needs holds what may yet be read, by the program or by a guard.
type needs struct {
	regs  x86.RegSet
	flags x86.Flags
}

func (n needs) with(m needs) needs { return needs{n.regs | m.regs, n.flags | m.flags} }

// checkPoints proves that the code of a guard, by using what a Point allows, destroys nothing.
func (p *proof) checkPoints() error {
	atStart := make([]needs, len(p.fn.Blocks))
	var atLabels needs
	for changed := true; changed; {
		changed = false
		for _, b := range slices.Backward(p.dom.Order) {
			// Needs only grow, so a flaw that shows before they settle is real.
			n, err := p.needsThrough(b, p.needsAtEnd(b, atStart, atLabels))
			if err != nil {
				return err
			}
			changed, atStart[b] = changed || n != atStart[b], n
		}
		for _, e := range p.fn.Entries {
			if first := p.fn.Blocks[e.Block].First; !p.plan.Points[first].Resume {
				return p.flaw(first, "an entry is not a point of resumption")
			}
			if e.Kind&cfg.Label != 0 {
				atLabels = atLabels.with(atStart[e.Block])
			}
		}
	}
	return nil
}

func (p *proof) needsAtEnd(b cfg.BlockID, atStart []needs, atLabels needs) (n needs) {
	block := &p.fn.Blocks[b]
	switch block.Exit {
	case cfg.Return:
		n.flags = p.summaries.Of(p.fn).FlagsOut
	case cfg.TailCall, cfg.IndirectTail:
		n.flags = p.summaries.At(p.fn, block.Last()).FlagsIn
	case cfg.IndirectLocal:
		n = atLabels
	}
	if block.Exit != cfg.NoExit {
		n.regs = x86.GPRs
	}
	for _, succ := range block.Succs {
		first, end := p.guardsAt(p.fn.Blocks[succ].First, b)
		n = n.with(atStart[succ]).with(needs{regs: readBy(p.plan.Guards[first:end]) | p.readByBounds(p.fn.Blocks[succ].First, b)})
	}
	return n
}

func (p *proof) needsThrough(b cfg.BlockID, n needs) (needs, error) {
	block := &p.fn.Blocks[b]
	for id := block.Last(); id >= block.First; id-- {
		in, point := &p.fn.Insts[id], p.plan.Points[id]
		n = needs{n.regs&^in.Writes | in.Reads, n.flags&^in.FlagsKilled | in.FlagsRead | p.calls[id].FlagsIn}
		if n.regs = n.regs.With(x86.RSP); in.IsCall() || isTrap(in) {
			n.regs = x86.GPRs
		}
		first, end := p.guardsAt(id, cfg.NoBlock)
		n.regs |= readBy(p.plan.Guards[first:end]) | readBy(p.reentries[id]) | p.readByBounds(id, cfg.NoBlock)
		onEdges := readBy(p.plan.Guards[p.firstGuard[id]:first])
		if lost := (n.regs | onEdges) & x86.GPRs & point.DeadRegs; lost != 0 {
			return n, p.flaw(id, "the registers %v are called dead, but an instruction or a guard reads them", lost)
		}
		if lost := n.flags & x86.StatusFlags &^ point.LiveFlags; lost != 0 {
			return n, p.flaw(id, "the flags %v are called dead, but are read", lost)
		}
	}
	return n, nil
}

func readBy(guards []memcheck.Guard) (regs x86.RegSet) {
	for i := range guards {
		regs |= guards[i].Regs()
	}
	return regs
}
