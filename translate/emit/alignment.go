package emit

import (
	"hoist/abi"
	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

// checkAlignment tests the alignment of one access in place.
func (e *Emitter) checkAlignment(id cfg.InstID, access x86.Access) {
	demand := memcheck.NaturalAlignment(&e.fn.Insts[id], &access)
	variant := e.flagsVariant(id)
	if variant != keepsFlags {
		e.count(abi.CountAlignments, 1)
	}
	m := access.Mem
	if m.Seg == x86.FS {
		variant |= threadRelative
	}
	if access.Shape == x86.Repeated {
		variant |= counted
	}
	m.Seg = x86.NoSeg
	thunk := newThunk(alignedThunk, variant, useOf(access, access.Size)|uint64(demand)<<32)
	call := func() {
		e.prepareThunk(func() {
			if m.Base == x86.RIP {
				e.Lea(asm.R64(x86.RAX), asm.At(e.Abs(x86.Addr(m.Disp)).Expr()))
			} else {
				e.Lea(asm.R64(x86.RAX), asm.Ptr(e.rebased(m, 0)))
			}
		}, thunk)
	}
	baseDecides := m.Base.IsGPR() && m.Disp%int64(demand) == 0 && (m.Index == x86.NoReg || int(m.Scale) >= demand)
	if !baseDecides || thunk.is(keepsFlags) || e.exactness[id] == compact {
		call()
		return
	}
	resume := e.NewLabel()
	e.Test(asm.R8(m.Base), asm.Imm(int64(demand-1)))
	e.JccLong(x86.CondNE, e.later(&e.stubs, func() {
		call()
		e.Jmp(resume)
	}))
	e.Bind(resume)
}

// filterAligned is the filter of an alignedThunk. It leaves the whole address in rax.
func (c *code) filterAligned(t Thunk, done asm.Label) {
	if t.is(counted) {
		c.Test(asm.R64(x86.RCX), asm.R64(x86.RCX))
		c.Jcc(x86.CondE, done)
	}
	if t.is(threadRelative) {
		c.Add(asm.R64(x86.RAX), asm.Qword(x86.Mem{Seg: x86.FS}))
	}
	c.Test(asm.R8(x86.RAX), asm.Imm(t.demand()-1))
	c.Jcc(x86.CondE, done)
}
