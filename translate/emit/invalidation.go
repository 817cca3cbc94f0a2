package emit

import (
	"slices"
	"unsafe"

	"hoist/abi"
	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
)

// noCodeGuard tests whether a span overlaps the watched code, with one comparison:
//
//	lea  rax, [last byte]
//	mov  rcx, [the address of the CodeSpan]
//	sub  rax, [rcx+Start]
//	mov  rcx, [rcx+Size]
//	add  rcx, size-1
//	cmp  rax, rcx
//	jb   exact
func (e *Emitter) noCodeGuard(g *memcheck.Guard, s site) {
	var watched abi.CodeSpan
	e.count(abi.CountInvalidations, 1)
	regs, release := e.borrow(&s, 2, g.Regs())
	last, limit, slack := asm.R64(regs[0]), asm.R64(regs[1]), int64(g.Size-1)
	e.Lea(last, asm.Ptr(e.rebased(g.Mem, slack)))
	e.Mov(limit, asm.At(e.Extern(slotSymbol(abi.WatchedCode)).Expr()))
	e.Sub(last, asm.Qword(asm.Base(regs[1], int64(unsafe.Offsetof(watched.Start)))))
	e.Mov(limit, asm.Qword(asm.Base(regs[1], int64(unsafe.Offsetof(watched.Size)))))
	e.Add(limit, asm.Imm(slack))
	e.Cmp(last, limit)
	release()
	e.JccLong(x86.CondB, s.fail)
}

// rangeLeaf returns the leaf that decides a Range guard.
func (e *Emitter) rangeLeaf() abi.Entry {
	if e.plan.Invalidation != memcheck.ByProtection {
		return abi.Writable
	}
	return abi.Addressable
}

// checkInvalidation tells the runtime of an access that is about to touch the watched code. One
// whose bytes are hard to name counts as touching them all.
func (e *Emitter) checkInvalidation(id cfg.InstID, a x86.Access) {
	variant, size := e.flagsVariant(id), uint64(a.Size)
	if variant != keepsFlags {
		e.count(abi.CountInvalidations, 1)
	}
	if a.Write {
		variant |= writes
	}
	switch a.Shape {
	case x86.Plain, x86.Masked, x86.Compressed:
	case x86.Repeated:
		if variant |= counted; a.Mem.Addr32 || e.setsDirection() {
			size = 0
		}
	default:
		size = 0
	}
	if size == 0 || a.Mem.Base != x86.RIP && !fits32(a.Mem.Disp) {
		a.Mem, size = x86.Mem{}, 0
	}
	e.callThunk(newThunk(codeThunk, variant, size), a.Mem)
}

func (e *Emitter) setsDirection() bool {
	return slices.ContainsFunc(e.fn.Insts, func(in x86.Inst) bool { return in.Op == x86.STD })
}

// touchCode is the body of a codeThunk.
func (c *code) touchCode(t Thunk, done asm.Label) {
	loadSize := func() {
		switch size := asm.Imm(int64(uint32(t))); {
		case uint32(t) == 0:
			c.Mov(asm.R64(x86.RBX), asm.Imm(-1))
		case t.is(counted):
			c.Imul3(asm.R64(x86.RBX), asm.R64(x86.RCX), size)
		default:
			c.Mov(asm.R32(x86.RBX), size)
		}
	}
	saved := c.runtime.Leaf(abi.MissesCode).Clobbers
	c.pushAll(saved)
	loadSize()
	c.callLeaf(abi.MissesCode)
	c.popAll(saved)
	c.Jcc(x86.CondNE, done)

	saved = x86.Regs(x86.RBX, x86.RCX)
	c.pushAll(saved)
	loadSize()
	c.Mov(asm.R32(x86.RCX), asm.Imm(int64(t>>48)&int64(writes)))
	c.callRuntime(abi.TouchCode)
	c.popAll(saved)
}
