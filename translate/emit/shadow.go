package emit

import (
	"slices"

	"hoist/abi"
	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
	"hoist/x86/propagation"
)

// The code of this file spells a plan's ShadowOps. Each use of the shadow starts with the prefix gs,
// by which the runtime knows to skip it if the address is wild.

const xmmSize = 16

// shadowOps returns the Ops at an instruction.
func (e *Emitter) shadowOps(id cfg.InstID) []memcheck.ShadowOp {
	if e.shadow == nil {
		return nil
	}
	return e.shadow.Ops[e.firstOp[id]:e.firstOp[id+1]]
}

// mayTrack reports whether a test may lead to the tracking copy before an instruction.
func (e *Emitter) mayTrack(id cfg.InstID) bool {
	ops := e.shadowOps(id)
	return len(ops) > 0 && ops[0].Kind <= memcheck.Track
}

// testShadows emits the Ops that may lead to the tracking copy.
func (e *Emitter) testShadows(id cfg.InstID) {
	if !e.mayTrack(id) {
		return
	}
	ops, point := e.shadowOps(id), e.pointAt(id)
	s := site{fail: e.labelIn(e.tracking.bodies, id)}
	var used x86.RegSet
	for i := range ops {
		if used |= ops[i].Mem.Regs(); ops[i].Kind == memcheck.Track {
			e.Jmp(s.fail)
			return
		}
	}
	s.dead = point.DeadRegs &^ used
	e.keepingFlags(s, used, point.LiveFlags, func(s site) {
		for i := range ops {
			if ops[i].Kind == memcheck.TestShadow {
				e.testShadow(&ops[i], s)
			}
		}
	})
}

// inShadow calls use with a function that names the shadow at an offset from m. It may borrow a register meanwhile.
func (e *Emitter) inShadow(m x86.Mem, s site, use func(at func(offset, size int32) asm.Operand)) {
	if m.Seg == x86.FS {
		regs, release := e.borrow(&s, 1, m.Regs())
		defer release()
		e.Mov(asm.R64(regs[0]), asm.Ptr(x86.Mem{Seg: x86.FS}))
		if m.Base != x86.NoReg && m.Base != x86.RIP {
			e.Lea(asm.R64(regs[0]), asm.Ptr(x86.Mem{Base: m.Base, Index: regs[0], Scale: 1}))
		}
		m.Base, m.Addr32 = regs[0], false
	}
	m.Seg = x86.GS
	use(func(offset, size int32) asm.Operand {
		if m.Base == x86.RIP {
			return asm.PtrExpr(x86.Mem{Base: x86.RIP, Seg: x86.GS}, e.Abs(x86.Addr(m.Disp)+x86.Addr(offset)).Expr()).Sized(int(size))
		}
		return asm.Ptr(e.rebased(m, int64(offset))).Sized(int(size))
	})
}

// pieces yields offsets at which accesses of one size, at most widest, cover some bytes. The last may overlap the one before.
func pieces(bytes, widest int32, yield func(offset, size int32)) {
	size := widest
	for size > bytes {
		size /= 2
	}
	for offset := int32(0); offset < bytes; offset += size {
		yield(min(offset, bytes-size), size)
	}
}

// widestVector returns how many bytes the spare register may move at once at an instruction, or 8 if there is none.
func (e *Emitter) widestVector(id cfg.InstID) int32 {
	switch in := &e.fn.Insts[id]; {
	case e.shadow.Spare == x86.NoReg:
		return 8
	case e.usesVEX && slices.ContainsFunc(in.Args[:], func(arg x86.Operand) bool { return arg.Size > xmmSize && arg.Reg.IsVector() }):
		return 2 * xmmSize
	}
	return xmmSize
}

func (e *Emitter) testShadow(op *memcheck.ShadowOp, s site) {
	widest := int32(8)
	if e.usesVEX {
		widest = e.widestVector(op.Inst)
	}
	if op.Mem.Seg == x86.NoSeg && s.fail == e.tracking.bodies[op.Inst] { // so a fault of the load may lead there too
		e.mark(abi.Probes)
		defer e.mark(abi.Added)
	}
	pieces(op.Size, widest, func(offset, size int32) {
		spare := asm.Vector(e.shadow.Spare, int(max(size, xmmSize)))
		e.inShadow(op.Mem, s, func(at func(offset, size int32) asm.Operand) {
			switch {
			case size >= xmmSize && offset == 0:
				e.Vmovdqu(spare, at(offset, size))
			case size >= xmmSize:
				e.Vpor(spare, at(offset, size))
			case op.Bits != 0:
				e.Test(at(offset, size), asm.Imm(int64(op.Bits)))
			default:
				e.Cmp(at(offset, size), asm.Imm(0))
			}
		})
		if size >= xmmSize && offset+size < op.Size {
			return
		} else if size >= xmmSize {
			e.Vptest(spare, spare)
		}
		e.JccLong(x86.CondNE, s.fail)
	})
}

// moveVector loads or stores 4, 8, 16 or 32 bytes of a vector register. It keeps to the block's encoding, since to mix them is slow.
func (e *Emitter) moveVector(r x86.Reg, memory asm.Operand, size int32, loads bool) {
	dst, src := asm.Vector(r, int(max(size, xmmSize))), memory
	if !loads {
		dst, src = src, dst
	}
	moves := [2][3]func(dst, src asm.Operand){{e.Movd, e.Movq, e.Movups}, {e.Vmovd, e.Vmovq, e.Vmovdqu}}
	if e.usesVEX {
		moves[1][min(size/8, 2)](dst, src)
	} else {
		moves[0][min(size/8, 2)](dst, src)
	}
}

// updateShadows emits the Ops that stand between the checks and the instruction.
func (e *Emitter) updateShadows(id cfg.InstID) {
	for _, op := range e.shadowOps(id) {
		s := site{dead: e.pointAt(id).DeadRegs &^ op.Mem.Regs()}
		switch {
		case op.Kind == memcheck.MarkRedZone:
			e.markFrame(&op, e.plan.Points[id].LiveFlags)
		case op.Kind == memcheck.ClearReturn:
			e.clearShadow(&op, s)
		case e.current == e.tracking:
		case op.Kind == memcheck.Clear:
			e.clearShadow(&op, s)
		case op.Kind == memcheck.Fetch || op.Kind == memcheck.Put:
			e.inShadow(op.Mem, s, func(at func(offset, size int32) asm.Operand) {
				e.moveVector(op.Reg, at(0, op.Size), op.Size, op.Kind == memcheck.Fetch)
			})
		case op.Kind == memcheck.Show:
			e.showInstruction(id, 0, 0)
		}
	}
}

func (e *Emitter) clearShadow(op *memcheck.ShadowOp, s site) {
	widest, spare := e.widestVector(op.Inst), asm.XMM(e.shadow.Spare)
	switch {
	case min(widest, op.Size) < xmmSize:
	case e.usesVEX:
		e.Vzero(spare)
	default:
		e.Xorps(spare, spare)
	}
	e.inShadow(op.Mem, s, func(at func(offset, size int32) asm.Operand) {
		pieces(op.Size, widest, func(offset, size int32) {
			if size >= xmmSize {
				e.moveVector(e.shadow.Spare, at(offset, size), size, false)
			} else {
				e.Mov(at(offset, size), asm.Imm(0))
			}
		})
	})
}

// markGrowth follows an instruction that has lowered rsp.
func (e *Emitter) markGrowth(id cfg.InstID) {
	for _, op := range e.shadowOps(id) {
		if op.Kind == memcheck.MarkFrame {
			live := x86.StatusFlags
			if next := int(id) + 1; next < len(e.fn.Insts) && e.fn.Insts[next].Addr == e.fn.Insts[id].End() {
				live = e.plan.Points[next].LiveFlags
			}
			e.at(e.fn.Insts[id].End(), 0)
			e.markFrame(&op, live)
		}
	}
}

// unwrittenSymbol names a vector of abi.Unwritten.
var unwrittenSymbol = asm.Named("unwritten")

// markFrame fills part of a frame and its shadow with abi.Unwritten: in place, by a thunk, or by the runtime.
func (e *Emitter) markFrame(op *memcheck.ShadowOp, live x86.Flags) {
	const mostInPlace, mostByThunk = 4 * xmmSize, 4 << 10 // beyond that the runtime's rep stosb is quicker
	variant := thunkVariant(0)
	if live&x86.StatusFlags != 0 {
		variant = keepsFlags
	}
	widest := int32(4)
	if e.shadow.Spare != x86.NoReg && op.Size >= 8 {
		widest = xmmSize
	}
	switch {
	case op.Reg != x86.NoReg:
		e.checkWithOperand(newThunk(frameThunk, 0, 0), op.Mem, op.Reg, nil)
	case e.shadow.Origins || op.Size > mostByThunk:
		e.checkWithOperand(newThunk(frameThunk, 0, uint64(op.Bits)), op.Mem, x86.NoReg, func() { e.Mov(asm.R32(x86.RDX), asm.Imm(int64(op.Size))) })
	case op.Size > mostInPlace/xmmSize*widest:
		e.callThunk(newThunk(fillThunk, variant, uint64(op.Size)), op.Mem)
	default:
		if widest == xmmSize {
			e.moveVector(e.shadow.Spare, asm.At(e.Extern(unwrittenSymbol).Expr()), xmmSize, true)
		}
		pieces(op.Size, widest, func(offset, size int32) {
			for _, segment := range []x86.Segment{x86.NoSeg, x86.GS} {
				to := asm.Ptr(x86.Mem{Base: x86.RSP, Disp: op.Mem.Disp + int64(offset), Seg: segment}).Sized(int(size))
				if widest == xmmSize {
					e.moveVector(e.shadow.Spare, to, size, false)
				} else {
					e.Mov(to, asm.Imm(abi.Unwritten*0x01010101>>(32-8*size)))
				}
			}
		})
	}
}

// fill is the body of a fillThunk, which fills more than 16 bytes from rax.
func (c *code) fill(size int32) {
	const unrolled = 8 * xmmSize
	pattern, saved := asm.XMM(x86.V15), asm.Ptr(asm.Base(x86.RSP, -xmmSize))
	c.Movups(saved, pattern)
	c.Movups(pattern, asm.At(c.Extern(unwrittenSymbol).Expr()))
	store := func(from, bytes int32) {
		for _, segment := range []x86.Segment{x86.NoSeg, x86.GS} { // stores to one line are quicker in a row
			pieces(bytes, xmmSize, func(offset, _ int32) {
				c.Movups(asm.Ptr(x86.Mem{Base: x86.RAX, Disp: int64(from + offset), Seg: segment}), pattern)
			})
		}
	}
	if rounds := size / unrolled; rounds > 2 {
		count := asm.Dword(asm.Base(x86.RSP, -xmmSize-4))
		c.Mov(count, asm.Imm(int64(rounds)))
		loop := c.Here()
		store(0, unrolled)
		c.Sub(asm.R64(x86.RAX), asm.Imm(-unrolled))
		c.Dec(count)
		c.Jcc(x86.CondNE, loop)
		size -= rounds * unrolled
	}
	if size > 0 {
		store(min(size-xmmSize, 0), max(size, xmmSize))
	}
	c.Movups(pattern, saved)
}

// noteEncoding records whether a block has VEX instructions.
func (e *Emitter) noteEncoding(b cfg.BlockID) {
	e.usesVEX = e.shadow != nil && slices.ContainsFunc(e.fn.BlockInsts(b), func(in x86.Inst) bool { return propagation.IsVEX(&in) })
}
