package emit

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/asm"
)

// The code of this file stands at the entry of a string function, as that of contracts.go does.

// stringsRead returns the arguments whose characters decide what a function does, and the register that limits them.
func stringsRead(contract abi.Contract) (pointers x86.RegSet, limit x86.Reg) {
	if contract&abi.Bounded != 0 {
		limit = x86.RDX
	}
	switch contract &^ (abi.Bounded | abi.Wide) {
	case abi.Measure:
		if limit != x86.NoReg {
			limit = x86.RSI
		}
		return x86.Regs(x86.RDI), limit
	case abi.FindByte, abi.FindChar:
		return x86.Regs(x86.RDI), limit
	case abi.Copy:
		return x86.Regs(x86.RSI), limit
	case abi.CompareMemory, abi.Compare, abi.CompareFolded, abi.Append, abi.SpanIn, abi.SpanNotIn, abi.Search, abi.SearchFolded:
		return x86.Regs(x86.RDI, x86.RSI), limit
	}
	return 0, limit
}

// testShortStrings goes on if the function can only read within 32 bytes of each pointer, and those that it can read have no mark.
func (e *Emitter) testShortStrings(contract abi.Contract, unsure asm.Label) {
	pointers, limit := stringsRead(contract)
	kind := contract &^ abi.Bounded
	if pointers != 0 && (contract&abi.Wide != 0 || kind == abi.Append) {
		e.Jmp(unsure)
		return
	}
	ends, marks := asm.R32(x86.R10), asm.R32(lastByte)
	for pointer := range pointers.All() {
		e.Xor(ends, ends)
		if limit != x86.NoReg {
			long := e.NewLabel()
			e.Lea(asm.R64(lastByte), asm.Ptr(asm.Base(limit, -1)))
			e.Cmp(asm.R64(lastByte), asm.Imm(2*xmmSize))
			e.Jcc(x86.CondAE, long)
			e.Bts(ends, asm.R32(lastByte))
			e.Bind(long)
		}
		if kind != abi.CompareMemory && kind != abi.FindByte {
			e.startVectors(pointer, unsure)
			e.findZeros(x86.Mem{Base: pointer})
			e.Or(ends, asm.R32(lastByte))
		} else {
			e.Test(ends, ends)
		}
		e.JccLong(x86.CondE, unsure)
		e.mark(abi.Added)
		e.findZeros(x86.Mem{Base: pointer, Seg: x86.GS})
		e.Lea(asm.R32(middleByte), asm.Ptr(asm.Base(x86.R10, -1)))
		e.Xor(ends, asm.R32(middleByte))
		e.Not(marks)
		e.Test(marks, ends)
		e.Jcc(x86.CondNE, unsure)
	}
}

// copyShadow has a function such as memcpy copy the shadow, before it copies the bytes.
func (e *Emitter) copyShadow(body asm.Label) {
	const unit, longest = 41, 1 << 20 // the bounds of what has a shadow are multiples of the first power of two
	done := e.NewLabel()
	byRuntime := e.later(&e.stubs, func() {
		e.callRuntime(abi.CopyShadow)
		e.Jmp(done)
	})
	if e.Definedness == memcheck.TrackOrigins {
		e.Jmp(byRuntime)
		e.Bind(done)
		return
	}
	var covered int64
	for i := range 64 {
		if abi.HasShadow(sys.Addr(i) << unit) {
			covered |= 1 << i
		}
	}
	rax, r11 := asm.R64(x86.RAX), asm.R64(x86.R11)
	e.Cmp(asm.R64(x86.RDX), asm.Imm(longest))
	e.Jcc(x86.CondAE, byRuntime)
	e.Mov(r11, asm.Imm(covered))
	for _, pointer := range []x86.Reg{x86.RDI, x86.RSI} {
		e.Mov(rax, asm.R64(pointer))
		e.Shr(rax, asm.Imm(unit))
		e.Cmp(asm.R32(x86.RAX), asm.Imm(64))
		e.Jcc(x86.CondAE, byRuntime)
		e.Bt(r11, rax)
		e.Jcc(x86.CondAE, byRuntime)
	}
	saved := x86.Regs(x86.RDI, x86.RSI, x86.RDX, x86.RCX, x86.RAX) // the last keeps the stack aligned
	e.pushAll(saved)
	e.Mov(rax, asm.Imm(abi.ShadowOffset))
	e.Add(asm.R64(x86.RDI), rax)
	e.Add(asm.R64(x86.RSI), rax)
	e.Mov(asm.R64(x86.RCX), asm.R64(x86.RDX)) // the size of the destination, for __memcpy_chk
	e.call(abi.OwnCall, 0, func() { e.Call(body) })
	e.popAll(saved)
	e.Bind(done)
}
