package asm_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/x86"
	"hoist/x86/asm"
)

func assertErrors(t *testing.T, err error, want ...string) {
	t.Helper()
	require.ErrorAs(t, err, new(asm.Errors))
	assert.Equal(t, want, strings.Split(err.Error(), "\n"))
}

func TestFinishReportsEveryMistake(t *testing.T) {
	a := newAssembler("f")
	top := a.Here()
	a.Jmp(a.NewLabel())
	a.Mov(asm.High(x86.RAX), asm.R8(x86.RSI))
	a.Add(asm.Ptr(x86.Mem{Base: x86.RAX, Index: x86.RBX, Scale: 2}), asm.Imm(1))
	a.Push(asm.R64(x86.V0))
	a.Bind(top)
	a.Bind(99)
	a.Align(3)
	a.Reserve(-1)
	a.Relocated([]byte{1, 2, 3}, 0, top.Expr())
	a.Insert(asm.NewSequence(1, probe))
	a.Insert(asm.NewSequence(0, func(a A, _ []asm.Label) { a.Nop(); a.Jcc(16, a.Here()) }))
	a.Cmp(asm.R8(x86.RAX), asm.Imm(256))
	a.Lea(asm.R64(x86.RAX), asm.Ptr(asm.Base(x86.RAX, 1<<31)))
	a.Reserve(300)
	a.Data8(a.Here().Minus(top))
	a.Call(0)
	object, err := a.Finish()
	assert.NotNil(t, object)
	assert.ErrorIs(t, err, asm.ErrOperand)
	assertErrors(t, err,
		"f:.text+0x5: cannot encode: mov high rax, rsi:8",
		"f:.text+0x5: cannot encode: add [rax+rbx*2+0x0], 0x1",
		"f:.text+0x5: cannot encode: push (invalid)",
		"f:.text+0x5: duplicate: label 1 already has a value",
		"f:.text+0x5: undefined: label 99 was not made by this assembler",
		"f:.text+0x5: cannot encode: alignment to 3 bytes",
		"f:.text+0x5: out of range: a reservation of -1 bytes",
		"f:.text+0x5: cannot encode: a field at offset 0 of 3 bytes",
		"f:.text+0x8: cannot encode: a sequence of 1 parameters with 0 arguments",
		"f:.text+0x9: cannot encode: jcc with condition 16",
		"f:.text+0x0: undefined: label 2 has no value",
		"f:.text+0x9: out of range: 0x100 does not fit a field of 8 bits",
		"f:.text+0xb: out of range: 0x80000000 does not fit a field of 32 bits",
		"f:.text+0x13e: out of range: 0x13e does not fit a field of 8 bits",
		"f:.text+0x13f: undefined: label 0 has no value")
}

func TestLimitNamesTheFirstItemThatCrosses(t *testing.T) {
	a := newAssembler("patch")
	a.Limit(8)
	a.Endbr64()
	a.Jmp(a.Abs(0x1000)) // it would fit if it were short
	a.Ret()
	_, err := a.Finish()
	assertErrors(t, err, "patch:.text+0x4: size limit: this item is the first to cross 8 bytes, of 10 in all")

	a.Reset(asm.Named("huge"), ".bss")
	a.Reserve(1 << 30)
	a.Reserve(1 << 30)
	_, err = a.Finish()
	assertErrors(t, err, "huge:.bss+0x0: size limit: 2147483648 bytes in one section of one object")
}

func TestResolveReportsEveryMistake(t *testing.T) {
	x, y, twice, missing := asm.Named("x"), asm.Named("y"), asm.Named("twice"), asm.Keyed("entry", 0x40)
	a := newAssembler("f")
	a.Global(twice)
	a.Export(x, a.Extern(y).Plus(1))
	a.Call(a.Extern(missing))
	a.Call(a.Extern(missing))
	a.Call(a.Extern(x)) // the cycle is reported once, not at each use
	a.Jmp(a.Abs(1 << 40))
	self := a.NewLabel()
	a.Define(self, self.Plus(1))
	f := finish(t, a)

	a.Reset(asm.Named("g"), ".text")
	a.Align(4)
	a.Ret()
	a.Global(twice)
	a.Export(y, a.Extern(x).Expr())
	a.Export(asm.Named("alias"), a.Extern(missing).Expr())
	a.Data64(asm.Const(0))
	a.Section(".lost")
	a.Ret()
	a.Section(".askew")
	a.AlignData(8)

	l := asm.Link([]*asm.Object{f, finish(t, a)})
	l.Place(".text", 0)
	l.Place(".askew", 0x1004)
	l.Limit(".text", 24)
	l.Define(x, 0)
	assertErrors(t, l.Resolve(),
		"g:.text+0x1: duplicate: twice is already defined at f:.text+0x0",
		"g:.text+0x4: size limit: twice is the first to cross 24 bytes, of 29 in all",
		"f:.text+0x0: duplicate: x is also given to the linker",
		"g:.lost+0x0: undefined: section .lost has no address",
		"g:.askew+0x0: out of range: section .askew at 0x1004 is not aligned to 8",
		"f:.text+0x0: cycle: x -> y -> x",
		"f:.text+0x14: cycle: label@0x6 -> label@0x6",
		"g:.text+0x1: undefined: entry@0x40",
		"f:.text+0x0: undefined: entry@0x40",
		"f:.text+0x5: undefined: entry@0x40",
		"f:.text+0xf: out of range: 0xffffffffec does not fit a field of 32 bits")
	assert.ErrorContains(t, l.Write(".text", make([]byte, 64)), "before its symbols are resolved")
}
