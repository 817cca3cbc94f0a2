package memcheck

import (
	"slices"

	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/propagation"
)

// A carry is a load whose value only reaches stores of the same block. Its shadow travels beside it
// in a spare register, so padding and unions are copied without being tracked.
//
//	movq xmm15, gs:[src]
//	mov  rax, [src]
//	movq gs:[dst], xmm15
//	mov  [dst], rax
type carry struct {
	load, lastStore cfg.InstID
	carrier         x86.Reg
}

// findCarries lists the carries of a block, in order. No test stands within one, since the tracking copy would not know of it.
func (so *shadowOps) findCarries(block *cfg.Block) {
	so.carries = so.carries[:0]
	if so.spares == 0 || so.plan.Shadow.Origins || so.plan.Level == None {
		return
	}
	for id := block.First; id < block.End; id++ {
		if last, isCopy := so.onlyStored(id, block.End); isCopy {
			free := so.spares // of which the plan's Spare comes last
			for _, c := range so.carries {
				if c.lastStore >= id {
					free = free.Without(c.carrier)
				}
			}
			for r := range free.All() {
				so.carries = append(so.carries, carry{id, last, r})
				break
			}
		}
	}
	for n := -1; n != len(so.carries); { // a carry that is given up leaves a test and a clear within others
		n = len(so.carries)
		for i := n - 1; i >= 0; i-- {
			if so.isInterrupted(&so.carries[i]) {
				so.carries = slices.Delete(so.carries, i, i+1)
			}
		}
	}
}

// isInterrupted reports whether a test stands within a carry, or an Op that would overwrite its carrier.
func (so *shadowOps) isInterrupted(c *carry) bool {
	for id := c.load + 1; id < c.lastStore; id++ {
		in := &so.fn.Insts[id]
		isTested := in.Is(x86.ReadsMem) && so.carryOf(id) == nil && so.whyUntested(id, so.insts[id].firstSite) == NoReason
		mayUseSpare := in.Writes.Has(x86.RSP) || in.Is(x86.WritesMem) && so.carryInto(id) == nil || so.isMarked(id)
		if isTested || mayUseSpare && c.carrier == so.plan.Shadow.Spare {
			return true
		}
	}
	return false
}

func (so *shadowOps) carryOf(load cfg.InstID) *carry {
	for i := range so.carries {
		if so.carries[i].load == load {
			return &so.carries[i]
		}
	}
	return nil
}

// carryInto returns the carry whose value an instruction stores, or nil.
func (so *shadowOps) carryInto(store cfg.InstID) *carry {
	in := &so.fn.Insts[store]
	for i := range so.carries {
		if c := &so.carries[i]; c.load == store || c.load < store && store <= c.lastStore && propagation.StoredRegister(in) == so.fn.Insts[c.load].Args[0].Reg {
			return c
		}
	}
	return nil
}

func canCarry(in *x86.Inst) bool {
	size := uint8(8)
	if i := in.MemArg(); i >= 0 {
		size = in.Args[i].Size
	}
	return size >= 4 && size <= 32 && in.Mem.Seg == x86.NoSeg && !in.Mem.Addr32 && in.Mem.Disp == int64(int32(in.Mem.Disp))
}

// onlyStored reports whether an instruction loads a value that is only stored, and where for the last time.
func (so *shadowOps) onlyStored(load, end cfg.InstID) (last cfg.InstID, isCopy bool) {
	in := &so.fn.Insts[load]
	if !in.Is(x86.ReadsMem) || in.MemArg() < 0 || !canCarry(in) || so.whyUntested(load, so.insts[load].firstSite) != NoReason {
		return 0, false
	}
	if in.Op == x86.PUSH {
		return load, true
	}
	reg, size := propagation.LoadedRegister(in), in.Args[1].Size
	if reg == x86.NoReg {
		return 0, false
	}
	const farthest = 32
	for id := load + 1; id < min(end, load+farthest); id++ {
		use := &so.fn.Insts[id]
		if use.IsCall() || use.Op == x86.SYSCALL || use.Writes.Has(reg) || use.Op == x86.VZEROALL || use.Op == x86.VZEROUPPER {
			break
		}
		if !use.Reads.Has(reg) {
			continue
		}
		if propagation.StoredRegister(use) != reg || use.Mem.Regs().Has(reg) || !canCarry(use) || use.Args[0].Size > size {
			break
		}
		// A whole vector that has just been stored is not taken for an argument or a result as well.
		if after := so.demands.after[id]; !after.perhaps.Has(reg) || size >= 16 && !after.surely.Has(reg) {
			return id, true
		}
	}
	return 0, false
}
