package rtlink

import (
	"fmt"

	"hoist/abi"
	"hoist/internal/kernel"
	"hoist/translate/rtlink/extract"
	"hoist/x86"
	"hoist/x86/asm"
)

const vdsoStubTable = "hoist.vdsoStubs"

// vdsoStubs makes the code that stands before each function of the vDSO. Most callers pass their
// own stack, so a stub enters the runtime only if one of two arguments may point into the heap,
// or if what it writes must be defined.
func (b *builder) vdsoStubs() {
	const unitShift = 40 // the heap's bounds are multiples of this power of two
	var stubs []asm.Label
	for i := range kernel.VDSOFunctions {
		name := fmt.Sprint("hoist.vdsoStub", i)
		b.function(name)
		stubs = append(stubs, b.symbol(name))
		check := b.NewLabel()
		b.Cmp(asm.At(b.symbol(extract.Package+"/shadow.Enabled").Expr()).Sized(1), asm.Imm(0))
		b.Jcc(x86.CondNE, check)
		for _, pointer := range []asm.Operand{rdi, rsi} {
			b.Mov(rax, pointer)
			b.Shr(rax, asm.Imm(unitShift))
			b.Sub(rax, asm.Imm(int64(abi.HeapBase>>unitShift)))
			b.Cmp(rax, asm.Imm(int64((abi.HeapEnd-abi.HeapBase)>>unitShift)))
			b.Jcc(x86.CondB, check)
		}
		proceed := b.Here()
		b.JmpIndirect(asm.At(b.symbol(extract.Package + "/process.VDSOTargets").Plus(8 * int64(i))))
		b.Bind(check)
		b.Mov(rax, asm.Imm(int64(i)))
		b.Call(b.symbol(thunkName(abi.CheckVDSOCall)))
		b.Jmp(proceed)
	}
	b.Section(constantSection)
	b.AlignData(8)
	b.Global(asm.Named(vdsoStubTable))
	for _, stub := range stubs {
		b.Data64(stub.Expr())
	}
}
