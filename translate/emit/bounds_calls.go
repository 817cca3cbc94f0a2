package emit

import (
	"slices"
	"unsafe"

	"hoist/abi"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/asm"
)

// The code of this file stands at the entry of a string function, as that of contracts.go does.

// variableLeaves holds, for each question about the heap, the leaf that answers it for variables.
var variableLeaves = map[abi.Entry]abi.Entry{abi.Addressable: abi.FitsVariable, abi.Terminated: abi.Ends, abi.CopyFits: abi.CopyStays}

// boundArguments stands at the entry of a string function. It goes to decide unless the arguments stay in their variables.
func (e *Emitter) boundArguments(contract abi.Contract, questions []question, decide asm.Label) {
	rax, done := asm.R64(x86.RAX), e.NewLabel()
	questions = slices.Clone(questions)
	for i := range questions {
		questions[i].leaf = variableLeaves[questions[i].leaf]
	}
	lookup := e.later(&e.detours, func() {
		e.count(abi.CountLookups, len(questions))
		e.ask(questions)
		e.Jcc(x86.CondE, decide)
		e.Jmp(done)
	})
	described := e.later(&e.detours, func() {
		for _, q := range questions {
			e.answerFromRecents(q, lookup)
		}
		e.Jmp(done)
	})
	e.count(abi.CountBounds, 1)
	e.loadRecents(x86.R11)
	e.Cmp(asm.Byte(asm.Base(x86.R11, int64(unsafe.Offsetof(abi.Recents{}.Known)))), asm.Imm(0))
	e.Jcc(x86.CondNE, described)
	for _, q := range questions {
		if contract.Writes() && q.leaf != abi.Ends {
			e.compareWith(nearStackTest(regstate.ExprOf(asm.Base(q.pointer, 0))), 0, site{dead: x86.Regs(x86.RAX, x86.R10)})
			e.Jcc(x86.CondBE, described)
		}
	}
	if contract.Writes() {
		e.Mov(rax, asm.R64(x86.RDI))
		e.Sub(rax, asm.Qword(asm.Base(x86.R11, int64(unsafe.Offsetof(abi.Recents{}.Data)))))
		e.Cmp(rax, asm.Qword(asm.Base(x86.R11, int64(unsafe.Offsetof(abi.Recents{}.DataSize)))))
		e.Jcc(x86.CondB, described)
	}
	e.Bind(done)
}

// branchOnHeap branches with CondE if a pointer is in the heap, and with CondNE if it is not. It overwrites rax.
func (e *Emitter) branchOnHeap(cond x86.Cond, pointer x86.Reg, target asm.Label) {
	e.compareWithHeap(regstate.ExprOf(asm.Base(pointer, 0)), 0, site{dead: x86.Regs(x86.RAX)})
	e.Jcc(cond, target)
}

// answerFromRecents goes on if what a question asks about is in the heap, or is short and in a variable that has been looked up.
func (e *Emitter) answerFromRecents(q question, lookup asm.Label) {
	const size = x86.R9 // of a string, with its NUL
	measure := func(pointer x86.Reg) {
		e.startVectors(pointer, lookup)
		e.findZeros(pointer)
		e.JccLong(x86.CondE, lookup)
		e.mark(abi.Added)
		e.Tzcnt(asm.R32(size), asm.R32(lastByte))
		e.Add(asm.R32(size), asm.Imm(1))
	}
	unlessInHeap := func(pointer x86.Reg, emit func()) {
		next := e.NewLabel()
		e.branchOnHeap(x86.CondE, pointer, next)
		emit()
		e.Bind(next)
	}
	test := func(pointer, length x86.Reg) {
		found := e.NewLabel()
		e.loadRecents(x86.R11)
		e.findRecent(byPage, pointer, x86.R11, x86.RAX)
		e.testRecent(pointer, length, x86.RAX, x86.R10, e.later(&e.detours, func() {
			e.findRecent(byWord, pointer, x86.R11, x86.RAX)
			e.testRecent(pointer, length, x86.RAX, x86.R10, lookup)
			e.Jmp(found)
		}))
		e.Bind(found)
	}
	switch q.leaf {
	case abi.FitsVariable:
		unlessInHeap(q.pointer, func() { test(q.pointer, q.other) })
	case abi.Ends:
		unlessInHeap(q.pointer, func() { measure(q.pointer); test(q.pointer, size) })
	case abi.CopyStays:
		measure(q.other)
		unlessInHeap(q.pointer, func() { test(q.pointer, size) })
		unlessInHeap(q.other, func() { test(q.other, size) })
	}
}
