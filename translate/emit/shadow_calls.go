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

// scanStrings goes on if no byte that decides what the function does has a mark. The shadow of poison
// is poison, so that also proves those bytes addressable.
func (e *Emitter) scanStrings(contract abi.Contract, unsure asm.Label) {
	pointers, _ := stringsRead(contract)
	switch contract &^ abi.Bounded {
	case abi.Compare, abi.CompareMemory:
		e.scan(contract, unsure, x86.RDI, x86.RSI)
	default:
		for pointer := range pointers.All() {
			e.scan(contract, unsure, pointer)
		}
	}
}

// scan walks strings two vectors at a time, to where the function stops. It gives up at the end of a page.
func (e *Emitter) scan(contract abi.Contract, unsure asm.Label, strings ...x86.Reg) {
	const offset, stride = x86.R9, 2 * xmmSize
	const longestGuess = 8 * stride // how far to go where the function may stop much sooner
	kind, stops, bits := contract&^abi.Bounded, asm.R32(x86.R10), asm.R32(lastByte)
	wanted, scratch := asm.XMM(x86.V11), asm.XMM(x86.V12)
	at := func(pointer x86.Reg, disp int64) x86.Mem {
		return x86.Mem{Base: pointer, Index: offset, Scale: 1, Disp: disp}
	}
	if kind == abi.FindByte || kind == abi.FindChar {
		e.Movzx(bits, asm.R8(x86.RSI))
		e.Mov(asm.R64(middleByte), asm.Imm(0x0101_0101_0101_0101))
		e.Imul(asm.R64(lastByte), asm.R64(middleByte))
		e.Movq(wanted, asm.R64(lastByte))
		e.Punpcklqdq(wanted, wanted)
	}
	e.Mov(asm.R64(offset), asm.Imm(-stride))
	next := e.Here()
	e.Add(asm.R64(offset), asm.Imm(stride))
	if kind == abi.CompareFolded || kind >= abi.SpanIn {
		e.Cmp(asm.R32(offset), asm.Imm(longestGuess))
		e.Jcc(x86.CondE, unsure)
	}
	e.Xor(stops, stops)
	if _, limit := stringsRead(contract); limit != x86.NoReg {
		far := e.NewLabel()
		e.Lea(asm.R64(lastByte), asm.Ptr(asm.Base(limit, -1)))
		e.Sub(asm.R64(lastByte), asm.R64(offset))
		e.Cmp(asm.R64(lastByte), asm.Imm(stride))
		e.Jcc(x86.CondAE, far)
		e.Bts(stops, bits)
		e.Bind(far)
	}
	for _, pointer := range strings {
		e.testPageEnd(at(pointer, 0), unsure)
	}
	e.mark(abi.Probes)
	e.findZerosOf(func(v asm.Operand, disp int64) { // v gets a zero at each stop
		e.Movdqu(v, asm.Ptr(at(strings[0], disp)))
		switch kind {
		case abi.FindByte:
			e.Pxor(v, wanted)
		case abi.FindChar:
			e.Movdqu(scratch, v)
			e.Pxor(scratch, wanted)
			e.Pminub(v, scratch)
		case abi.CompareMemory:
			e.Movdqu(scratch, asm.Ptr(at(strings[1], disp)))
			e.Pcmpeqb(v, scratch)
		case abi.Compare:
			e.Movdqu(scratch, asm.Ptr(at(strings[1], disp)))
			e.Pcmpeqb(v, scratch)
			e.Pminub(v, scratch)
		}
	})
	e.Or(stops, bits)
	e.findZerosOf(func(v asm.Operand, disp int64) {
		e.Pxor(v, v)
		for _, pointer := range strings {
			shadow := at(pointer, disp)
			shadow.Seg = x86.GS
			e.Movdqu(scratch, asm.Ptr(shadow))
			e.Por(v, scratch)
		}
	})
	read := asm.R32(middleByte) // the bytes up to the first stop
	e.Lea(read, asm.Ptr(asm.Base(x86.R10, -1)))
	e.Xor(read, stops)
	e.Not(bits)
	e.Test(bits, read)
	e.JccLong(x86.CondNE, unsure)
	e.mark(abi.Added)
	e.Test(stops, stops)
	e.Jcc(x86.CondE, next)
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
