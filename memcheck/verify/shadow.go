package verify

import (
	"slices"

	"hoist/memcheck"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/propagation"
)

// A shadowState is what holds of definedness at one point of the fast copy.
type shadowState struct {
	defined spans
	// cleared holds the bytes whose shadow has been cleared for stores that are still to come.
	cleared  spans
	narrowed []narrowTest
	// loose holds, by register, the bits that may be undefined, and carrier where a register's shadow is.
	loose   map[x86.Reg]uint64
	carrier map[x86.Reg]x86.Reg
}

// checkShadow proves that no undefined bit can be used outside the tracking copy, and that each store leaves its shadow right.
func (p *proof) checkShadow() error {
	shadow := p.plan.Shadow
	if shadow == nil {
		return nil
	}
	if n := len(p.fn.Insts); len(shadow.Live) != n || len(shadow.Relies) != n ||
		!slices.IsSortedFunc(shadow.Ops, func(a, b memcheck.ShadowOp) int { return int(a.Inst - b.Inst) }) {
		return p.flaw(0, "the plan for definedness is malformed")
	}
	atEnd := make([]spans, len(p.fn.Blocks))
	for _, b := range p.dom.Order {
		block, s := &p.fn.Blocks[b], shadowState{loose: map[x86.Reg]uint64{}, carrier: map[x86.Reg]x86.Reg{}}
		if p.fn.EntryAt(b) == nil {
			s.defined = slices.Clone(atEnd[block.Preds[0]])
			for _, pred := range block.Preds {
				s.defined = s.defined.common(atEnd[pred])
			}
		}
		for id := block.First; id < block.End; id++ {
			if err := p.shadowStep(&s, block, id); err != nil {
				return err
			}
		}
		for _, succ := range block.Succs {
			for r := range s.loose {
				if shadow.Live[p.fn.Blocks[succ].First].Has(r) && s.carrier[r] == x86.NoReg {
					return p.flaw(block.Last(), "%v may be undefined, and is read later", r)
				}
			}
		}
		atEnd[b] = s.defined
	}
	return nil
}

func (p *proof) shadowOpsAt(id cfg.InstID) []memcheck.ShadowOp {
	ops := p.plan.Shadow.Ops
	byInst := func(op memcheck.ShadowOp, id cfg.InstID) int { return int(op.Inst - id) }
	first, _ := slices.BinarySearchFunc(ops, id, byInst)
	end, _ := slices.BinarySearchFunc(ops, id+1, byInst)
	return ops[first:end]
}

// bytesOfOp finds an Op's bytes from the next access of the block that has the same registers.
func (p *proof) bytesOfOp(op *memcheck.ShadowOp, block *cfg.Block) (span, bool) {
	m := op.Mem
	for id := op.Inst; id < block.End; id++ {
		for i := p.firstAccess[id]; i < p.firstAccess[id+1]; i++ {
			other := p.accesses[i].Mem
			distance := m.Disp - other.Disp
			if other.Disp = m.Disp; other == m {
				return p.spanAt(p.addresses[i].shifted(distance), int64(op.Size)), true
			}
		}
		if growth, known := p.fn.Insts[id].StackGrowth(); known && m.Base == x86.RSP {
			m.Disp += growth
		} else if p.fn.Insts[id].Writes&m.Regs() != 0 {
			break
		}
	}
	return span{}, false
}

func (p *proof) shadowStep(s *shadowState, block *cfg.Block, id cfg.InstID) error {
	shadow, in := p.plan.Shadow, &p.fn.Insts[id]
	if !shadow.Relies[id] { // the tracking copy may come in here
		s.defined, s.cleared = nil, nil
	}
	if err := p.checkLive(block, id); err != nil {
		return err
	}
	var fetched, put x86.Reg
	isShown, forgets := false, p.interrupts(id)
	for _, op := range p.shadowOpsAt(id) {
		bytes, found := p.bytesOfOp(&op, block)
		switch op.Kind {
		case memcheck.TestShadow:
			if op.Bits == 0 && found {
				s.defined = s.defined.joined(bytes)
			} else if found {
				s.narrowed = append(s.narrowed, narrowTest{bytes, op.Bits})
			}
		case memcheck.Clear, memcheck.ClearReturn:
			if found {
				s.cleared = s.cleared.joined(bytes)
			}
		case memcheck.Fetch:
			fetched = op.Reg
		case memcheck.Put:
			put, forgets = op.Reg, true
		default:
			isShown, forgets = isShown || op.Kind == memcheck.Track || op.Kind == memcheck.Show, true
		}
	}
	if r := s.misused(in, put); r != x86.NoReg {
		return p.flaw(id, "%v may be undefined, and is used", r)
	}
	for i := p.firstAccess[id]; i < p.firstAccess[id+1] && !isShown; i++ {
		a, bytes := &p.accesses[i], p.bytesOf(int(i))
		isDefined := s.defined.covers(bytes)
		p.unpoisoned[i] = isDefined && a.Mem.Seg == x86.NoSeg
		switch {
		case a.Mem.Seg == x86.GS:
		case a.Read && fetched != x86.NoReg && in.Op != x86.PUSH:
			s.loose[in.Args[0].Reg], s.carrier[in.Args[0].Reg] = ^uint64(0), fetched
		case a.Read && !isDefined && fetched == x86.NoReg && !p.needsNoTest(block, id, int(i)) && !s.isNarrowed(in, bytes):
			return p.flaw(id, "the definedness of a load is not tested")
		}
		if a.Write && !isDefined && !s.cleared.covers(bytes) && put == x86.NoReg && !p.needsNoClear(id, int(i)) {
			return p.flaw(id, "the shadow of a store is not cleared")
		}
		if a.Write && put == x86.NoReg {
			s.defined = s.defined.joined(bytes)
		}
	}
	if in.Is(x86.ReadsMem) {
		s.cleared, s.narrowed = nil, slices.DeleteFunc(s.narrowed, func(t narrowTest) bool { return t.bytes.overlaps(p.bytesOf(int(p.firstAccess[id]))) })
	}
	if forgets {
		s.defined, s.cleared = nil, nil
	}
	return nil
}

// A narrowTest is a test of some bits, whose load is still to come.
type narrowTest struct {
	bytes span
	bits  uint32
}

// isNarrowed accepts a load of which only some bits have been tested, and records the others as loose.
func (s *shadowState) isNarrowed(in *x86.Inst, bytes span) bool {
	i := slices.IndexFunc(s.narrowed, func(t narrowTest) bool { return t.bytes.overlaps(bytes) && t.bytes.lo >= bytes.lo })
	if i < 0 || bytes.hi-bytes.lo > 8 {
		return false
	}
	loose := maskOf(uint8(bytes.hi-bytes.lo)) &^ (uint64(s.narrowed[i].bits) << (8 * (s.narrowed[i].bytes.lo - bytes.lo)))
	if in.Op == x86.TEST && in.Args[1].Kind == x86.KindImm {
		return uint64(in.Imm)&loose == 0
	}
	s.loose[in.Args[0].Reg] = loose
	return in.Op == x86.MOV || in.Op == x86.MOVZX
}

// misused follows the loose bits through an instruction, and returns a register whose loose bits matter to it.
func (s *shadowState) misused(in *x86.Inst, put x86.Reg) x86.Reg {
	for r, loose := range s.loose {
		first, masks := in.Args[0], in.Args[1].Kind == x86.KindImm && (in.Op == x86.TEST || in.Op == x86.AND)
		seen := maskOf(first.Size)
		if masks {
			seen &= uint64(in.Imm)
		}
		if first.High {
			seen <<= 8
		}
		switch {
		case !in.Reads.Has(r) || in.Op == x86.VZEROUPPER:
		case in.Mem.Regs().Has(r):
			return r
		case s.carrier[r] != x86.NoReg:
			if propagation.StoredRegister(in) != r || put != s.carrier[r] {
				return r
			}
		case first.Reg != r:
			return r
		case in.Op == x86.SHR && in.Args[1].Kind == x86.KindImm:
			s.loose[r] = loose >> (in.Imm & int64(max(8*first.Size, 32)-1))
			continue
		case !masks && in.Op != x86.TEST && in.Op != x86.CMP || loose&seen != 0:
			return r
		}
		if in.Writes.Has(r) || in.IsCall() {
			delete(s.loose, r)
			delete(s.carrier, r)
		}
	}
	return x86.NoReg
}

// checkLive proves that what an instruction reads, or leaves to the next, is among the registers that are tracked.
func (p *proof) checkLive(block *cfg.Block, id cfg.InstID) error {
	in := &p.fn.Insts[id]
	needed := propagation.Reads(in)
	if !in.IsCall() {
		needed |= p.liveAfter(block, id) &^ propagation.Writes(in)
	}
	if lost := needed &^ p.plan.Shadow.Live[id]; lost != 0 && in.Op != x86.VZEROUPPER {
		return p.flaw(id, "the definedness of %v is dropped, but matters", lost)
	}
	return nil
}

func (p *proof) liveAfter(block *cfg.Block, id cfg.InstID) (live x86.RegSet) {
	if id != block.Last() {
		return p.plan.Shadow.Live[id+1]
	}
	for _, succ := range block.Succs {
		live |= p.plan.Shadow.Live[p.fn.Blocks[succ].First]
	}
	return live
}

// needsNoTest accepts a load whose result nothing reads, and trusts the plan's word that one is of a constant or a return address.
func (p *proof) needsNoTest(block *cfg.Block, id cfg.InstID, access int) bool {
	in := &p.fn.Insts[id]
	return p.plan.Accesses[access].Definedness.Reason == memcheck.ReasonConstant || in.Op == x86.LEAVE ||
		in.Flow == x86.Next && propagation.Writes(in).Without(x86.RSP)&p.liveAfter(block, id) == 0 && (!in.Is(x86.WritesMem) || keepsValue(in))
}

func keepsValue(in *x86.Inst) bool {
	return in.Op == x86.OR && in.Args[1].Kind == x86.KindImm && in.Imm == 0
}

// needsNoClear accepts a return address, which the callee clears, and the saving of a register by a function that calls nothing.
func (p *proof) needsNoClear(id cfg.InstID, access int) bool {
	in, m := &p.fn.Insts[id], p.accesses[access].Mem
	return in.IsCall() || keepsValue(in) || m.Base != x86.RIP && max(m.Disp, -m.Disp) > 1<<30 ||
		in.Op == x86.PUSH && regstate.CalleeSaved.Has(in.Args[0].Reg) && !slices.ContainsFunc(p.fn.Insts, func(in x86.Inst) bool { return in.IsCall() })
}
