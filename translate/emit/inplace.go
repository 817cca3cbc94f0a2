package emit

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
	"hoist/x86/propagation"
)

// checkInPlace checks exactly those accesses of an instruction that the current copy has no guards for.
// Errors of address come before those of alignment.
func (e *Emitter) checkInPlace(id cfg.InstID) {
	e.checkBounds(id, cfg.NoBlock)
	e.checkAddresses(id)
	for i := e.firstAccess[id]; i < e.firstAccess[id+1]; i++ {
		if planned := &e.plan.Accesses[i]; e.current.makes(planned.Alignment) {
			e.accesses = e.fn.Insts[id].Accesses(e.accesses[:0])
			e.checkAlignment(id, e.accesses[planned.Index])
		}
		if planned := &e.plan.Accesses[i]; e.current.makes(planned.Invalidation) {
			e.accesses = e.fn.Insts[id].Accesses(e.accesses[:0])
			e.checkInvalidation(id, e.accesses[planned.Index])
		}
	}
}

// makes reports whether a copy makes a check in place.
func (c *funcCopy) makes(check memcheck.Verdict) bool {
	return check.Fate == memcheck.InPlace || !c.guarded && (check.Fate == memcheck.Guarded || check.Fate == memcheck.Covered)
}

func (e *Emitter) flagsVariant(id cfg.InstID) thunkVariant {
	if e.plan.Points[id].LiveFlags&x86.StatusFlags != 0 {
		return keepsFlags
	}
	return 0
}

func (e *Emitter) checkAddresses(id cfg.InstID) {
	first, end := e.firstAccess[id], e.firstAccess[id+1]
	in := &e.fn.Insts[id]
	for i := first; i < end; i++ {
		planned := &e.plan.Accesses[i]
		if !e.current.makes(planned.Address) {
			continue
		}
		e.accesses = in.Accesses(e.accesses[:0])
		access := e.accesses[planned.Index]
		// The heap is far above the first four gigabytes, and no instruction can know a block's address.
		if access.Mem.Addr32 || access.Mem.Base == x86.NoReg && !fits32(access.Mem.Disp) || access.Mem.Seg != x86.NoSeg || access.Size == 0 {
			continue
		}
		variant := e.flagsVariant(id)
		if !e.current.guarded && variant != keepsFlags {
			e.count(abi.CountExact, 1)
		}
		if e.plan.Pools {
			variant |= withPools
		}
		switch access.Shape {
		case x86.Plain, x86.Variable:
			if e.plan.Pools {
				e.checkWithPools(id, access, variant, planned.Descriptor.Space.MayBeHeap())
			} else {
				e.checkPlain(access, variant, e.exactness[id] == probed)
			}
		case x86.Repeated:
			e.checkRepeated(in, access, variant)
			return // one check covers both operands
		case x86.BitString:
			e.checkBit(in, access, variant)
		default:
			e.checkLanes(access, variant, e.pointAt(id).DeadRegs)
		}
	}
}

func useOf(access x86.Access, size int) uint64 {
	use := abi.NewUse(size, int(access.Lanes), 0)
	if access.Shape == x86.Gathered {
		use = abi.NewUse(size, int(access.Lanes), int(access.Mem.Scale))
	}
	if access.Write {
		use |= abi.Writes
	}
	if access.IndexSize == 8 {
		use |= abi.WideIndexes
	}
	return uint64(use)
}

func (e *Emitter) checkPlain(access x86.Access, variant thunkVariant, probeFirst bool) {
	access.Lanes = 0
	thunk := newThunk(plainThunk, variant, useOf(access, access.Size))
	if !probeFirst || variant != 0 || !fits32(access.Mem.Disp+int64(access.Size)) {
		e.callThunk(thunk, access.Mem)
		return
	}
	resume := e.NewLabel()
	e.probes(access.Mem, memcheck.RedzoneApart(int32(access.Size)), e.later(&e.stubs, func() {
		e.callThunk(thunk, access.Mem)
		e.Jmp(resume)
	}))
	e.Bind(resume)
}

// checkBit checks only the byte that holds the bit, as Valgrind does.
func (e *Emitter) checkBit(in *x86.Inst, access x86.Access, variant thunkVariant) {
	if number := in.Args[1]; number.Kind == x86.KindReg {
		e.checkWithOperand(newThunk(bitStringThunk, variant, useOf(access, access.Size)), access.Mem, number.Reg, nil)
		return
	}
	access.Mem.Disp += in.Imm >> 3 & int64(access.Size-1)
	access.Size = 1
	e.checkPlain(access, variant, true)
}

func (e *Emitter) checkRepeated(in *x86.Inst, access x86.Access, variant thunkVariant) {
	if e.setsDirection() {
		variant |= mayDescend
	}
	e.callThunk(newThunk(repeatedThunk, variant, uint64(abi.NewUse(access.Size, 0, 0))|uint64(propagation.RepeatOf(in))<<32), asm.Base(x86.RAX, 0))
}

// readMask gives a register a bit for each active lane. Bits above the lanes may be set too.
func (e *Emitter) readMask(access x86.Access, r x86.Reg) {
	mask, vector := asm.R32(r), asm.Vector(access.Mask, max(int(access.Elem)*int(access.Lanes), 16))
	switch {
	case access.Mask.IsMask() && access.Lanes > 16:
		e.Kmovq(asm.R64(r), asm.Mask(access.Mask))
	case access.Mask.IsMask():
		e.Kmovw(mask, asm.Mask(access.Mask))
	case !access.Mask.IsVector(): // maskmovq, whose mask is in the MMX file: take every lane
		e.Mov(asm.R64(r), asm.Imm(-1))
	case access.Elem == 1:
		e.Pmovmskb(mask, vector)
	case access.Elem == 4:
		e.Vmovmskps(mask, vector)
	default:
		e.Vmovmskpd(mask, vector)
	}
}

func (e *Emitter) checkLanes(access x86.Access, variant thunkVariant, dead x86.RegSet) {
	readMask := func() { e.readMask(access, x86.RDX) }
	kind, size := maskedThunk, int(access.Elem)
	switch {
	case access.Shape == x86.Gathered:
		e.checkGathered(access, variant, readMask)
		return
	case access.Shape == x86.Compressed:
		kind = compressedThunk
	case int(access.Lanes)*size > access.Size:
		kind, size = broadcastThunk, access.Size
	}
	exact := func() {
		e.checkWithOperand(newThunk(kind, variant, useOf(access, size)), access.Mem, x86.NoReg, readMask)
	}
	if variant != 0 || !fits32(access.Mem.Disp+int64(access.Size)) {
		exact()
		return
	}
	done := e.NewLabel()
	e.probeLanes(access, dead, done, e.later(&e.stubs, func() {
		exact()
		e.Jmp(done)
	}))
	e.Bind(done)
}

// probeLanes probes all lanes, if some lane is active and all lie in one page: then a probe faults only if the access does.
func (e *Emitter) probeLanes(access x86.Access, dead x86.RegSet, inactive, unsure asm.Label) {
	regs, release := e.borrow(&site{dead: dead}, 1, access.Mem.Regs())
	r, decided := asm.R64(regs[0]), e.NewLabel()
	e.Lea(r, e.addressOf(access.Mem))
	e.And(r, asm.Imm(sys.PageSize-1))
	e.Cmp(r, asm.Imm(int64(sys.PageSize-access.Size)))
	e.Jcc(x86.CondA, decided)
	if e.readMask(access, regs[0]); access.Lanes < 64 {
		e.Shl(r, asm.Imm(64-int64(access.Lanes)))
	}
	e.Neg(r) // never "above"
	e.Bind(decided)
	release()
	e.Jcc(x86.CondA, unsure)
	e.Jcc(x86.CondE, inactive)
	e.probes(access.Mem, memcheck.RedzoneApart(int32(access.Size)), unsure)
}

// checkGathered leaves the indexes on the stack, where the thunk's caller has pushed nothing else.
func (e *Emitter) checkGathered(access x86.Access, variant thunkVariant, readMask func()) {
	const largestVector = 64
	e.lower(redZone + largestVector)
	size := max(int(access.IndexSize)*int(access.Lanes), 16)
	top, indexes := asm.Ptr(asm.Base(x86.RSP, 0)), asm.Vector(access.Mem.Index, size)
	if size == largestVector || access.Mem.Index >= x86.V16 {
		e.Vmovdqu64(top, indexes)
	} else {
		e.Vmovdqu(top, indexes)
	}
	base := access.Mem
	base.Index, base.Scale = x86.NoReg, 0
	e.checkWithOperand(newThunk(gatheredThunk, variant, useOf(access, int(access.Elem))), base, x86.NoReg, readMask)
	e.lower(-e.shift)
}

// checkWithOperand calls a thunk that takes a second operand in rdx: a register, or what load puts there.
func (e *Emitter) checkWithOperand(thunk Thunk, m x86.Mem, reg x86.Reg, load func()) {
	release := e.spill(x86.Regs(x86.RDX))
	e.prepareThunk(func() {
		if load == nil {
			e.push(reg)
		}
		e.Lea(asm.R64(x86.RAX), e.addressOf(m))
		if load == nil {
			e.pop(x86.RDX)
		} else {
			load()
		}
	}, thunk)
	release()
}
