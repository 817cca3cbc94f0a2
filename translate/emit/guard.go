package emit

import (
	"hoist/abi"
	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

// guardsAt returns the current copy's guards before an instruction: on the edge from a block, or with
// NoBlock on every path.
func (e *Emitter) guardsAt(id cfg.InstID, from cfg.BlockID) []memcheck.Guard {
	first, end := e.firstGuard[id], e.firstGuard[id+1]
	if first == end || !e.current.guarded {
		return nil
	}
	all := e.plan.Guards
	for first < end && all[first].From != from {
		first++
	}
	last := first
	for last < end && all[last].From == from {
		last++
	}
	return all[first:last]
}

// A site is where a batch of guards stands.
type site struct {
	fail asm.Label  // leads to the exact copy
	dead x86.RegSet // registers that the guards may overwrite
	// resumesSoon is set if the exact copy would soon come back, and so costs little more than a stub.
	resumesSoon bool
}

// pointAt returns what added code must keep before an instruction.
func (e *Emitter) pointAt(id cfg.InstID) memcheck.Point {
	point := e.plan.Points[id]
	if e.SpareDeadRegs {
		point.DeadRegs = 0
	}
	return point
}

// guardGroup emits the guards of one place, but for those that are fused with a load.
func (e *Emitter) guardGroup(group []memcheck.Guard, id cfg.InstID) {
	for batch := range memcheck.Batches(group) {
		if batch[0].Fusion == memcheck.Unfused {
			e.guardBatch(batch, id)
		}
	}
}

func (e *Emitter) guardBatch(batch []memcheck.Guard, id cfg.InstID) {
	point := e.pointAt(id)
	var used x86.RegSet
	for i := range batch {
		used |= batch[i].Regs()
	}
	s := site{fail: e.failLabel(id), dead: point.DeadRegs & x86.GPRs.Without(x86.RSP) &^ used}
	s.resumesSoon = batch[0].From == cfg.NoBlock && e.current.guarded && e.resumesSoon(id)
	e.keepingFlags(s, used, point.LiveFlags, func(s site) { e.unfusedGuards(batch, s) })
}

// keepingFlags emits tests that overwrite the flags and may fail, so that the live ones are kept either way.
func (e *Emitter) keepingFlags(s site, used x86.RegSet, live x86.Flags, emit func(site)) {
	if live&x86.StatusFlags == 0 {
		emit(s)
		return
	}
	onward, restore := s.fail, e.saveFlags(&s, used, live)
	s.fail = e.later(&e.stubs, func() {
		restore()
		e.Jmp(onward)
	})
	emit(s)
	restore()
}

func (e *Emitter) unfusedGuards(batch []memcheck.Guard, s site) {
	e.valueGuards(batch, s)
	for i := range batch {
		switch g := &batch[i]; g.Kind {
		case memcheck.Probe:
			e.probeGuard(g, s)
		case memcheck.NoCode:
			e.noCodeGuard(g, s)
		case memcheck.Align:
			e.count(abi.CountAlignments, 1)
			e.testAlignment(g, s.fail)
		}
	}
}

func (e *Emitter) testAlignment(g *memcheck.Guard, fail asm.Label) {
	e.Test(asm.R8(g.Reg), asm.Imm(int64(g.Modulus-1)))
	e.JccLong(x86.CondNE, fail)
}

// saveFlags keeps the flags in a register, by lahf and seto: pushf and popf are ten times slower.
func (e *Emitter) saveFlags(s *site, used x86.RegSet, live x86.Flags) (restore func()) {
	rax := asm.R64(x86.RAX)
	saved := x86.RAX
	var release func()
	if s.dead.Has(saved) {
		s.dead, release = s.dead.Without(saved), func() {}
	} else {
		var regs []x86.Reg
		regs, release = e.borrow(s, 1, used.With(x86.RAX))
		saved = regs[0]
		e.Mov(asm.R64(saved), rax)
	}
	e.flagsToRAX(live)
	if saved != x86.RAX {
		e.Xchg(rax, asm.R64(saved))
	}
	return func() {
		if saved != x86.RAX {
			e.Xchg(rax, asm.R64(saved))
		}
		e.flagsFromRAX(live)
		if saved != x86.RAX {
			e.Mov(rax, asm.R64(saved))
		}
		release()
	}
}

func (c *code) flagsToRAX(live x86.Flags) {
	c.Lahf()
	if live&x86.OF != 0 {
		c.Setcc(x86.CondO, asm.R8(x86.RAX))
	}
}

func (c *code) flagsFromRAX(live x86.Flags) {
	if live&x86.OF != 0 {
		c.Add(asm.R8(x86.RAX), asm.Imm(0x7f)) // overflows exactly if al is 1
	}
	c.Sahf()
}

// borrow finds n registers outside avoid: dead ones, or else live ones that it pushes.
// release gives them back and leaves the flags alone.
func (e *Emitter) borrow(s *site, n int, avoid x86.RegSet) (regs []x86.Reg, release func()) {
	var spilled x86.RegSet
	// Frames are found through rsp and rbp, so those keep their values.
	allowed := x86.GPRs &^ avoid &^ x86.Regs(x86.RSP, x86.RBP)
	for _, candidates := range []x86.RegSet{allowed & s.dead, allowed &^ s.dead} {
		for r := range candidates.All() {
			if len(regs) < n {
				regs = append(regs, r)
				spilled |= x86.Regs(r) &^ s.dead
			}
		}
	}
	s.dead &^= x86.Regs(regs...)
	return regs, e.spill(spilled)
}

// spill pushes registers and returns what pops them.
func (e *Emitter) spill(regs x86.RegSet) (release func()) {
	before := e.shift
	if regs != 0 {
		e.clearRedZone()
	}
	e.pushAll(regs)
	return func() {
		e.popAll(regs)
		e.lower(before - e.shift)
	}
}

func (e *Emitter) probeGuard(g *memcheck.Guard, s site) {
	if s.resumesSoon {
		e.probes(g.Mem, g.Offsets, s.fail)
		return
	}
	resume := e.NewLabel()
	e.probes(g.Mem, g.Offsets, e.later(&e.stubs, func() {
		e.queryAllocator(g)
		e.Jcc(x86.CondNE, resume)
		e.Jmp(s.fail)
	}))
	e.Bind(resume)
}

// queryAllocator sets ZF unless the allocator's metadata confirms the claim of a probe.
func (e *Emitter) queryAllocator(g *memcheck.Guard) {
	e.callThunk(newThunk(spanThunk, 0, uint64(g.Size)), g.Mem)
}

// probes goes to hit if the byte at any of the offsets from m is the poison.
func (e *Emitter) probes(m x86.Mem, offsets []int32, hit asm.Label) {
	e.count(abi.CountProbes, len(offsets))
	e.mark(abi.Probes)
	for _, offset := range offsets {
		e.probe(e.rebased(m, int64(offset)), hit)
	}
	e.mark(abi.Added)
}

// probe has a long branch wherever its target is: after a fault, the runtime reads the target from it.
func (e *Emitter) probe(m x86.Mem, hit asm.Label) {
	e.Cmp(asm.Byte(m), asm.Imm(abi.Poison))
	e.JccLong(x86.CondE, hit)
}
