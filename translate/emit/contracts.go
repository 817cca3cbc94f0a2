package emit

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/memcheck"
	"hoist/x86"
	"hoist/x86/asm"
)

// The code of this file stands at the entry of a string function. There is no red zone there yet,
// and rax, r9 to r11 and the vector registers hold no argument.

// A question is one that a leaf of the runtime answers about two arguments of a string function.
type question struct {
	leaf           abi.Entry
	pointer, other x86.Reg // other is NoReg for no limit
}

// questionsFor returns quick questions that prove a call sound if every answer is yes, or none if
// the contract has no such shortcut.
func questionsFor(contract abi.Contract) []question {
	limit := x86.NoReg
	if contract&abi.Bounded != 0 {
		limit = x86.RDX
	}
	sized := func(pointer x86.Reg) question { return question{abi.Addressable, pointer, x86.RDX} }
	terminated := func(pointer, limit x86.Reg) question { return question{abi.Terminated, pointer, limit} }
	switch contract {
	case abi.CopyMemory | abi.Bounded, abi.CopyApart | abi.Bounded, abi.CopyApartOrSame | abi.Bounded, abi.CompareMemory | abi.Bounded:
		return []question{sized(x86.RSI), sized(x86.RDI)}
	case abi.SetMemory | abi.Bounded, abi.FindByte | abi.Bounded, abi.FindLastByte | abi.Bounded:
		return []question{sized(x86.RDI)}
	case abi.ClearMemory:
		return []question{{abi.Addressable, x86.RDI, x86.RSI}}
	case abi.Measure, abi.FindChar:
		return []question{terminated(x86.RDI, x86.NoReg)}
	case abi.Measure | abi.Bounded:
		return []question{terminated(x86.RDI, x86.RSI)}
	case abi.Compare, abi.Compare | abi.Bounded, abi.CompareFolded, abi.CompareFolded | abi.Bounded, abi.SpanIn, abi.SpanNotIn,
		abi.Search, abi.SearchFolded:
		return []question{terminated(x86.RDI, limit), terminated(x86.RSI, limit)}
	case abi.Copy:
		return []question{{abi.CopyFits, x86.RDI, x86.RSI}}
	case abi.Copy | abi.Bounded:
		return []question{terminated(x86.RSI, limit), sized(x86.RDI)}
	}
	return nil
}

// checkCall checks a string function's arguments and falls into its body. Each of its steps is
// slower than the one before and runs only if that one was not sure: probes, questions, the contract.
func (e *Emitter) checkCall(contract abi.Contract, body asm.Label) {
	exact := func() {
		e.Mov(asm.R32(x86.RAX), asm.Imm(int64(contract)))
		e.callRuntime(abi.CheckContract)
	}
	questions := questionsFor(contract)
	if e.Definedness != memcheck.IgnoreUndefined && contract.Copies() {
		e.copyShadow(body)
	}
	if len(questions) == 0 || e.Pools {
		exact()
		return
	}
	decide := e.later(&e.stubs, func() {
		exact()
		e.Jmp(body)
	})
	strings, limit := stringsRead(contract)
	if strings != 0 && limit != x86.NoReg {
		e.Test(asm.R64(limit), asm.R64(limit))
		e.Jcc(x86.CondE, body) // nothing is read, so the pointers may lead nowhere
	}
	isScanned := strings != 0 && e.Definedness != memcheck.IgnoreUndefined
	if isScanned {
		e.scanStrings(contract, decide)
	}
	if e.Bounded {
		e.boundArguments(contract, questions, decide)
	}
	if isScanned && !contract.Writes() {
		return
	}
	kind := contract &^ abi.Bounded
	apart := kind == abi.CopyApart || kind == abi.CopyApartOrSame
	if apart || contract == abi.Copy|abi.Bounded {
		e.testDistance(decide)
	}
	unsure := e.later(&e.detours, func() {
		e.ask(questions)
		e.Jcc(x86.CondE, decide)
		e.Jmp(body)
	})
	switch last := questions[len(questions)-1]; {
	case apart || kind == abi.CopyMemory || kind == abi.SetMemory || kind == abi.CompareMemory:
		e.probeSized(questions, body, unsure)
	case last.leaf == abi.CopyFits:
		e.probeCopy(unsure)
	case last.leaf == abi.Terminated:
		for _, q := range questions {
			next := e.NewLabel()
			e.branchOnHeap(x86.CondNE, q.pointer, next)
			e.probeString(q.pointer, unsure)
			e.Bind(next)
		}
	default:
		e.Jmp(unsure)
	}
}

// resolveToChecks stands at the resolver of an IFUNC whose implementations also serve a function with
// a weaker contract, as memcpy's serve memmove. It returns the address of a check that leads to the chosen one.
func (e *Emitter) resolveToChecks(contract abi.Contract, implementations []x86.Addr, resolver asm.Label) {
	e.lower(8) // keeps the stack aligned
	e.call(abi.OwnCall, 0, func() { e.Call(resolver) })
	e.lower(-8)
	for _, addr := range implementations {
		check := e.later(&e.detours, func() {
			body := e.Extern(bodySymbol(addr))
			e.checkCall(contract, body)
			e.Jmp(body)
		})
		other := e.NewLabel()
		e.Lea(asm.R64(x86.RCX), asm.At(e.Abs(addr).Expr()))
		e.Cmp(asm.R64(x86.RAX), asm.R64(x86.RCX))
		e.Jcc(x86.CondNE, other)
		e.Lea(asm.R64(x86.RAX), asm.At(check.Expr()))
		e.Bind(other)
	}
	e.Ret()
}

// testDistance branches if the first two arguments are closer to each other than the third says.
func (e *Emitter) testDistance(close asm.Label) {
	e.Lea(asm.R64(x86.RAX), asm.Ptr(x86.Mem{Base: x86.RDI, Index: x86.RDX, Scale: 1}))
	e.Sub(asm.R64(x86.RAX), asm.R64(x86.RSI))
	e.Shr(asm.R64(x86.RAX), asm.Imm(1))
	e.Cmp(asm.R64(x86.RAX), asm.R64(x86.RDX))
	e.Jcc(x86.CondB, close)
}

// The probes below find the offsets of a span's last and middle bytes in these registers.
const lastByte, middleByte = x86.RAX, x86.R11

// shortSpan is the longest that its ends and its middle prove.
const shortSpan = 2*memcheck.Redzone + 1

func (e *Emitter) findMiddle() {
	e.Mov(asm.R32(middleByte), asm.R32(lastByte))
	e.Shr(asm.R32(middleByte), asm.Imm(1))
}

func (e *Emitter) probeShortSpan(pointer x86.Reg, unsure asm.Label) {
	e.probe(x86.Mem{Base: pointer}, unsure)
	e.probe(x86.Mem{Base: pointer, Index: middleByte, Scale: 1}, unsure)
	e.probe(x86.Mem{Base: pointer, Index: lastByte, Scale: 1}, unsure)
}

// probeSized serves the functions that may touch every one of rdx bytes. Probes spare them the
// blocks' records, which are seldom in the cache.
func (e *Emitter) probeSized(questions []question, body, unsure asm.Label) {
	longer := unsure
	for _, half := range []int64{4 * memcheck.Redzone, 2 * memcheck.Redzone} {
		tooLong := longer
		longer = e.later(&e.detours, func() {
			e.Cmp(asm.R64(lastByte), asm.Imm(2*half))
			e.Jcc(x86.CondA, tooLong)
			e.mark(abi.Probes)
			for _, q := range questions {
				for offset := int64(0); offset < half; offset += memcheck.Redzone {
					e.probe(x86.Mem{Base: q.pointer, Disp: offset}, unsure)
					e.probe(x86.Mem{Base: q.pointer, Index: lastByte, Scale: 1, Disp: -offset}, unsure)
				}
				e.probe(x86.Mem{Base: q.pointer, Disp: half}, unsure)
			}
			e.mark(abi.Added)
			e.Jmp(body)
		})
	}
	e.Lea(asm.R64(lastByte), asm.Ptr(asm.Base(x86.RDX, -1)))
	e.Cmp(asm.R64(lastByte), asm.Imm(shortSpan))
	e.Jcc(x86.CondAE, longer)
	e.findMiddle()
	e.mark(abi.Probes)
	for _, q := range questions {
		e.probeShortSpan(q.pointer, unsure)
	}
	e.mark(abi.Added)
}

// probeString proves a string that ends within two vectors, with no branch on its length. The NUL
// is not poison, and so is addressable.
func (e *Emitter) probeString(pointer x86.Reg, unsure asm.Label) {
	e.startVectors(pointer, unsure)
	e.findZeros(pointer)
	e.Jcc(x86.CondE, unsure)
	e.Tzcnt(asm.R32(lastByte), asm.R32(lastByte))
	e.findMiddle()
	e.probe(x86.Mem{Base: pointer}, unsure)
	e.probe(x86.Mem{Base: pointer, Index: middleByte, Scale: 1}, unsure)
	e.mark(abi.Added)
}

// startVectors starts probes that read two vectors at a pointer, unless those would cross a page.
func (e *Emitter) startVectors(pointer x86.Reg, unsure asm.Label) {
	e.testPageEnd(x86.Mem{Base: pointer}, unsure)
	e.mark(abi.Probes)
}

// testPageEnd branches if two vectors at m reach the end of their page.
func (e *Emitter) testPageEnd(m x86.Mem, reaches asm.Label) {
	e.Lea(asm.R32(lastByte), asm.Ptr(e.rebased(m, 2*xmmSize)))
	e.Test(asm.R32(lastByte), asm.Imm(sys.PageSize-2*xmmSize))
	e.Jcc(x86.CondE, reaches)
}

// findZeros sets a bit of lastByte for each zero in two vectors at a pointer, and ZF if there is none.
func (e *Emitter) findZeros(pointer x86.Reg) {
	e.findZerosOf(func(v asm.Operand, disp int64) { e.Movdqu(v, asm.Ptr(asm.Base(pointer, disp))) })
}

// findZerosOf is findZeros for the two vectors that load computes.
func (e *Emitter) findZerosOf(load func(v asm.Operand, disp int64)) {
	low, high, zero := asm.XMM(x86.V13), asm.XMM(x86.V14), asm.XMM(x86.V15)
	load(low, 0)
	load(high, xmmSize)
	e.Pxor(zero, zero)
	e.Pcmpeqb(low, zero)
	e.Pcmpeqb(high, zero)
	e.Pmovmskb(asm.R32(lastByte), low)
	e.Pmovmskb(asm.R32(middleByte), high)
	e.Shl(asm.R32(middleByte), asm.Imm(xmmSize))
	e.Or(asm.R32(lastByte), asm.R32(middleByte))
}

// probeCopy proves strcpy of a short string to a place that is not too near to overlap it.
func (e *Emitter) probeCopy(unsure asm.Label) {
	e.probeString(x86.RSI, unsure)
	distance := asm.R64(x86.R10)
	e.Lea(distance, asm.Ptr(asm.Base(x86.RDI, shortSpan-2)))
	e.Sub(distance, asm.R64(x86.RSI))
	e.Cmp(distance, asm.Imm(2*(shortSpan-2)))
	e.Jcc(x86.CondBE, unsure)
	e.mark(abi.Probes)
	e.probeShortSpan(x86.RDI, unsure)
	e.mark(abi.Added)
}

// ask sets ZF if any answer is no.
func (e *Emitter) ask(questions []question) {
	var saved x86.RegSet
	for _, q := range questions {
		saved |= e.runtime.Leaf(q.leaf).Clobbers
	}
	saved &^= x86.Regs(x86.RAX, x86.R9, x86.R10, x86.R11)
	frame := e.save(saved)
	unsound := e.NewLabel()
	for i, q := range questions {
		argument := func(r x86.Reg) asm.Operand {
			switch {
			case r == x86.NoReg:
				return asm.Imm(-1)
			case i > 0 && saved.Has(r):
				return frame.of(r)
			}
			return asm.R64(r)
		}
		if i > 0 {
			e.Jcc(x86.CondE, unsound)
		}
		e.Mov(asm.R64(x86.RAX), argument(q.pointer))
		e.Mov(asm.R64(x86.RBX), argument(q.other))
		e.callLeaf(q.leaf)
	}
	e.Bind(unsound)
	e.popAll(saved)
}
